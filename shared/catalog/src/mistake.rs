use std::fmt;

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
}

impl TomlFile {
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
        let Ok(root) = DeTable::parse(&self.text) else { return 0 };
        let root = DeValue::Table(root.into_inner());
        let (mut value, mut offset) = (&root, 0);
        for key in keys {
            let key = key.as_ref();
            let child = value.get(key).or_else(|| value.get(key.parse::<usize>().ok()?));
            let Some(child) = child else { break };
            (value, offset) = (child.get_ref(), child.span().start);
        }
        offset
    }

    fn line_at(&self, offset: usize) -> usize {
        1 + self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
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
