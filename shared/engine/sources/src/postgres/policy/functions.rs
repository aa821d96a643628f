//! What can be told from the text of the functions that a plan calls, and of those that they call.

use std::collections::{BTreeMap, BTreeSet};

use reportq_catalog::name_key;
use reportq_table::Result;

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

    /// The functions that may read one of the settings, themselves or through others.
    pub fn readers(&self, settings: &[String]) -> BTreeSet<String> {
        let reads = |text: &str| {
            settings.iter().any(|name| text.contains(&format!("'{name}'"))) || computes_a_settings_name(text)
        };
        let mut found = BTreeSet::new();
        while let Some((name, _)) = self.0.iter().find(|(name, function)| {
            !found.contains(*name) && (reads(&function.text) || !function.calls.is_disjoint(&found))
        }) {
            found.insert(name.clone());
        }
        found
    }
}

/// Every word before a bracket, since the text may be in any language.
fn calls_in(text: &str) -> impl Iterator<Item = String> {
    let before = text.split('(').map(|part| part.trim_end().trim_end_matches('"'));
    before
        .filter_map(|part| part.rsplit(|symbol: char| !(symbol.is_alphanumeric() || symbol == '_')).next())
        .map(name_key)
}

/// As in `current_setting('app.' || key)`.
fn computes_a_settings_name(text: &str) -> bool {
    let mut calls = text.split("current_setting").skip(1).filter_map(|rest| rest.trim_start().strip_prefix('('));
    calls.any(|arguments| {
        let after_name = arguments.trim_start().strip_prefix('\'').and_then(|rest| rest.split_once('\''));
        !after_name.is_some_and(|(_, rest)| rest.trim_start_matches("::text").trim_start().starts_with([',', ')']))
    })
}
