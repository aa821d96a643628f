//! What can be told from the text of the functions that a plan calls, and of those that they call.

use std::collections::{BTreeMap, BTreeSet};

use reportq_catalog::name_key;
use reportq_table::Result;

use super::expression::CallWithText;
use crate::postgres::session::Session;

const DEFINITIONS: &str = "select proname::text, lower(pg_get_functiondef(oid)) from pg_proc \
    where lower(proname) = any(string_to_array($1, ',')) and prokind = 'f' and pronamespace <> 'pg_catalog'::regnamespace";

/// By folded name. Functions that share one count as one, and a name that no user's function has is empty.
#[derive(Default)]
pub(super) struct Functions(BTreeMap<String, Function>);

#[derive(Default)]
struct Function {
    /// In lower case.
    text: String,
    calls: BTreeSet<String>,
}

impl Functions {
    pub async fn load(&mut self, session: &Session, mut names: BTreeSet<String>) -> Result<()> {
        loop {
            names.retain(|name| !self.0.contains_key(name));
            if names.is_empty() {
                return Ok(());
            }
            let listed = Vec::from_iter(names.iter().cloned()).join(",");
            self.0.extend(std::mem::take(&mut names).into_iter().map(|name| (name, Function::default())));
            for row in session.rows(DEFINITIONS, &[&listed]).await? {
                let (function, text) = (self.0.entry(name_key(row.get(0))).or_default(), row.get::<_, &str>(1));
                function.text += text;
                function.calls.extend(calls_in(text));
                names.extend(function.calls.iter().cloned());
            }
        }
    }

    /// The functions that read one of the settings whatever their arguments, themselves or through others.
    pub fn readers(&self, settings: &[String]) -> BTreeSet<String> {
        let names = settings.iter().map(|name| format!("'{name}'"));
        let calls = self.calls_that_read(settings).into_iter().map(|call| format!("{}('{}'", call.function, call.text));
        let spellings: Vec<_> = names.chain(calls).collect();
        let reads = |text: &str| spellings.iter().any(|spelling| text.contains(spelling));
        let mut found = BTreeSet::new();
        while let Some((name, _)) = self.0.iter().find(|(name, function)| {
            !found.contains(*name) && (reads(&function.text) || !function.calls.is_disjoint(&found))
        }) {
            found.insert(name.clone());
        }
        found
    }

    /// The calls that read one of the settings through a function that takes its name, or the end of its name.
    pub fn calls_that_read(&self, settings: &[String]) -> BTreeSet<CallWithText> {
        let mut calls = BTreeSet::new();
        for (name, function) in &self.0 {
            for start in starts_of_computed_names(&function.text) {
                let ends = settings.iter().filter_map(|setting| setting.strip_prefix(start));
                calls.extend(ends.map(|end| CallWithText { function: name.clone(), text: end.to_owned() }));
            }
        }
        calls
    }

    /// Whether a function computes the name of a setting, and so may read any.
    pub fn may_read_any_setting(&self) -> bool {
        self.0.values().any(|function| starts_of_computed_names(&function.text).next().is_some())
    }
}

/// Every word before a bracket, since the text may be in any language.
fn calls_in(text: &str) -> impl Iterator<Item = String> {
    let before = text.split('(').map(|part| part.trim_end().trim_end_matches('"'));
    before
        .filter_map(|part| part.rsplit(|symbol: char| !(symbol.is_alphanumeric() || symbol == '_')).next())
        .map(name_key)
}

/// The fixed start of each setting's name that the text computes. It is `app.` for `current_setting('app.' || key)`, and
/// empty for `current_setting(key)`.
fn starts_of_computed_names(text: &str) -> impl Iterator<Item = &str> {
    let calls = text.split("current_setting").skip(1).filter_map(|rest| rest.trim_start().strip_prefix('('));
    calls.filter_map(|arguments| {
        let literal =
            arguments.trim_start_matches([' ', '(']).strip_prefix('\'').and_then(|rest| rest.split_once('\''));
        match literal {
            Some((_, rest)) if rest.trim_start_matches("::text").trim_start().starts_with([',', ')']) => None,
            Some((start, _)) => Some(start),
            None => Some(""),
        }
    })
}
