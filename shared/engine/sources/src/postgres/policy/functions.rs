//! What can be told from the text of the functions that a plan calls, and of those that they call.

use std::collections::{BTreeMap, BTreeSet};

use reportq_table::Result;

use super::expression::{CallWithText, Mentions, unqualified};
use crate::postgres::session::Session;

/// A function that is written with `begin atomic` or `return` has no `prosrc`.
const DEFINITIONS: &str = "select lower(proname), lower(nspname), pg_function_is_visible(p.oid), \
    lower(coalesce(proargnames[1], '')), lower(coalesce(nullif(prosrc, ''), pg_get_functiondef(p.oid))) \
    from pg_proc p join pg_namespace n on n.oid = pronamespace \
    where lower(proname) = any(string_to_array($1, ',')) and prokind = 'f' and nspname <> 'pg_catalog'";

/// The functions that have each folded name. A name that no user's function has is there too, with none.
#[derive(Default)]
pub(super) struct Functions(BTreeMap<String, Vec<Function>>);

struct Function {
    schema: String,
    /// The name alone finds it, without its schema.
    is_visible: bool,
    first_parameter: String,
    /// The body, in lower case.
    text: String,
    mentions: Mentions,
}

/// The ways of reading some settings.
pub(super) struct Settings {
    names: Vec<String>,
    /// The functions that read one of them whatever their arguments, by each name that finds them.
    functions: BTreeSet<String>,
    /// The calls that read one of them through a function that is given its name, or the end of its name.
    calls: BTreeSet<CallWithText>,
}

impl Functions {
    pub async fn load(&mut self, session: &Session, calls: &BTreeSet<String>) -> Result<()> {
        let mut pending = calls.clone();
        loop {
            let names = pending.iter().map(|call| unqualified(call).to_owned());
            let names: Vec<_> = names.filter(|name| !self.0.contains_key(name)).collect();
            if names.is_empty() {
                return Ok(());
            }
            let rows = session.rows(DEFINITIONS, &[&names.join(",")]).await?;
            self.0.extend(names.into_iter().map(|name| (name, Vec::new())));
            for row in rows {
                let text: String = row.get(4);
                let mentions = Mentions::of(&text);
                pending.extend(mentions.calls.iter().cloned());
                let function = Function {
                    schema: row.get(1),
                    is_visible: row.get(2),
                    first_parameter: row.get(3),
                    text,
                    mentions,
                };
                self.0.entry(row.get(0)).or_default().push(function);
            }
        }
    }

    /// Whether any of the functions might read this setting. In doubt, the answer is yes.
    pub fn may_read(&self, setting: &str) -> bool {
        let literal = format!("'{setting}'");
        self.0
            .values()
            .flatten()
            .any(|function| function.text.contains(&literal) || function.mentions.computes_a_setting)
    }

    /// Each function, under each name by which a call surely means it.
    fn by_call(&self) -> Vec<(String, &Function)> {
        let mut found = Vec::new();
        for (name, functions) in &self.0 {
            for function in functions {
                found.push((format!("{}.{name}", function.schema), function));
                // A caller with a `search_path` of its own may find a function that the session does not.
                if function.is_visible || functions.iter().all(|other| other.schema == function.schema) {
                    found.push((name.clone(), function));
                }
            }
        }
        found
    }
}

impl Settings {
    pub fn new(names: &[String], functions: &Functions) -> Self {
        let functions = functions.by_call();
        let mut settings = Self { names: names.to_vec(), functions: BTreeSet::new(), calls: BTreeSet::new() };
        for (call, function) in &functions {
            let is_first_parameter = |variable: &str| variable == "$1" || variable == function.first_parameter;
            for joined in function.mentions.joined_settings.iter().filter(|joined| is_first_parameter(&joined.variable))
            {
                let ends = names.iter().filter_map(|name| name.strip_prefix(&joined.start));
                settings.calls.extend(ends.map(|end| CallWithText { function: call.clone(), text: end.to_owned() }));
            }
        }
        while let Some((call, _)) = functions
            .iter()
            .find(|(call, function)| !settings.functions.contains(call) && settings.are_read_in(&function.mentions))
        {
            settings.functions.insert(call.clone());
        }
        settings
    }

    /// Whether the text surely reads one of the settings.
    pub fn are_read_in(&self, mentions: &Mentions) -> bool {
        self.names.iter().any(|name| mentions.settings.contains(name))
            || !self.functions.is_disjoint(&mentions.calls)
            || !self.calls.is_disjoint(&mentions.calls_with_text)
    }
}
