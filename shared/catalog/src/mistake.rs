use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, OnceLock},
};

use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};

use crate::{
    secret::{USE_A_SECRET, holds_credentials},
    suggest::meant_type,
};

/// Something wrong in a catalog, with the place to mend it.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Mistake {
    pub file: String,
    pub line: usize,
    pub message: String,
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line, self.message)
    }
}

/// A mistake that is known by its key, before its line is looked up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// Dotted keys from the checked section down; an array's items go by their index.
    pub keys: Vec<String>,
    pub message: String,
}

impl Fault {
    pub fn at(keys: &[&str], message: impl Into<String>) -> Self {
        Self { keys: keys.iter().map(ToString::to_string).collect(), message: message.into() }
    }

    pub fn under(mut self, section: &[&str]) -> Self {
        self.keys.splice(0..0, section.iter().map(ToString::to_string));
        self
    }
}

/// The text of a TOML file, which turns keys into lines.
#[derive(Clone, Debug, Default)]
pub(crate) struct TomlFile {
    pub file: String,
    pub text: String,
    /// Where each value begins, by its keys. It is filled when a line is first asked for.
    offsets: OnceLock<Arc<BTreeMap<Vec<String>, usize>>>,
}

impl TomlFile {
    pub fn new(file: impl Into<String>, text: &str) -> Self {
        Self { file: file.into(), text: text.to_owned(), offsets: OnceLock::new() }
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Mistake> {
        toml::from_str(&self.text).map_err(|error| {
            let line = self.line_at(error.span().map_or(0, |span| span.start));
            // The parser quotes a value that it cannot use.
            let message = if holds_credentials(error.message()) { USE_A_SECRET } else { error.message() };
            Mistake { file: self.file.clone(), line, message: format!("{message}{}", meant_word(message)) }
        })
    }

    /// The key that a line sets, and the parts of the nearest header above it.
    pub fn key_under_header(&self, line: usize) -> Option<(Vec<String>, &str)> {
        let key = self.text.lines().nth(line - 1)?.split(['=', '.']).next()?.trim();
        let headers = self.text.lines().take(line - 1).filter(|above| above.trim_start().starts_with('['));
        let header = headers.filter_map(|header| header.parse::<toml::Table>().ok()).last()?;
        let levels = std::iter::successors(header.iter().next(), |(_, inner)| inner.as_table()?.iter().next());
        Some((levels.map(|(part, _)| part.clone()).collect(), key))
    }

    /// Also if the file does not parse.
    pub fn has_on_top(&self, key: &str) -> bool {
        !DeTable::parse(&self.text).is_ok_and(|root| !root.get_ref().contains_key(key))
    }

    pub fn locate(&self, fault: Fault) -> Mistake {
        Mistake { file: self.file.clone(), line: self.line_at(self.offset_of(&fault.keys)), message: fault.message }
    }

    /// The line on which the string at `keys` has its first character.
    pub fn first_line_of_string(&self, keys: &[&str]) -> usize {
        let offset = self.offset_of(keys);
        let value = &self.text[offset..];
        let opens_a_block = ["\"\"\"", "'''"]
            .iter()
            .filter_map(|quotes| value.strip_prefix(quotes))
            .any(|rest| rest.starts_with(['\n', '\r']));
        self.line_at(offset) + usize::from(opens_a_block)
    }

    /// Where the value of the longest prefix of `keys` that the file has begins.
    fn offset_of(&self, keys: &[impl AsRef<str>]) -> usize {
        let offsets = self.offsets.get_or_init(|| {
            let mut offsets = BTreeMap::new();
            if let Ok(root) = DeTable::parse(&self.text) {
                add_offsets(&DeValue::Table(root.into_inner()), &[], &mut offsets);
            }
            Arc::new(offsets)
        });
        let keys: Vec<_> = keys.iter().map(|key| key.as_ref().to_owned()).collect();
        (1..=keys.len()).rev().find_map(|length| offsets.get(&keys[..length]).copied()).unwrap_or(0)
    }

    fn line_at(&self, offset: usize) -> usize {
        1 + self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
    }
}

fn add_offsets(value: &DeValue, keys: &[String], offsets: &mut BTreeMap<Vec<String>, usize>) {
    let children: Vec<_> = match value {
        DeValue::Table(table) => table.iter().map(|(key, child)| (key.get_ref().to_string(), child)).collect(),
        DeValue::Array(items) => items.iter().enumerate().map(|(index, child)| (index.to_string(), child)).collect(),
        _ => Vec::new(),
    };
    for (key, child) in children {
        let keys = [keys, &[key]].concat();
        add_offsets(child.get_ref(), &keys, offsets);
        offsets.insert(keys, child.span().start);
    }
}

/// For the parser's "unknown variant `a`, expected one of `b`, `c`".
fn meant_word(message: &str) -> String {
    let quoted: Vec<_> = message.split('`').skip(1).step_by(2).collect();
    match &quoted[..] {
        [typed, known @ ..] if message.starts_with("unknown variant") => meant_type(typed, known),
        _ => String::new(),
    }
}
