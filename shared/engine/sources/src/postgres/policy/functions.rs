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

/// The functions whose text names a table that the session's search path finds elsewhere than in `public`, though
/// `public` has one. Those with a search path of their own are left out.
const REDIRECTED: &str = r#"select proname::text, to_regclass(name[1])::text
    from pg_proc cross join regexp_matches(prosrc, '(?<![\w."])([a-z_]\w*|"\w+")(?![\w.("])', 'gi') as name
    where oid >= 16384 and lower(proname) = any(string_to_array($1, ',')) and to_regclass(name[1]) <> to_regclass('public.' || name[1])
        and coalesce(proconfig::text, '') not like '%search_path=%'"#;

/// The functions that have each folded name. A name that no user's function has is there too, with none.
#[derive(Default)]
pub(super) struct Functions(BTreeMap<String, Vec<Function>>);

struct Function {
    schema: String,
    /// The name alone finds it, without its schema.
    is_visible: bool,
    first_parameter: String,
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
                let mentions = Mentions::of(row.get(4));
                pending.extend(mentions.calls.iter().cloned());
                let function =
                    Function { schema: row.get(1), is_visible: row.get(2), first_parameter: row.get(3), mentions };
                self.0.entry(row.get(0)).or_default().push(function);
            }
        }
    }

    /// A function that would read another table than it does under the usual search path, with that table's name.
    pub async fn redirected(&self, session: &Session) -> Result<Option<(String, String)>> {
        if self.is_empty() {
            return Ok(None);
        }
        let names: Vec<_> = self.0.keys().map(String::as_str).collect();
        let rows = session.rows(REDIRECTED, &[&names.join(",")]).await?;
        Ok(rows.first().map(|row| (row.get(0), row.get(1))))
    }

    pub fn is_empty(&self) -> bool {
        self.0.values().all(Vec::is_empty)
    }

    /// The functions that each call may mean, by the name that the call writes.
    fn by_call(&self) -> BTreeMap<String, Vec<&Function>> {
        let mut found: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (name, functions) in &self.0 {
            // A caller with a `search_path` of its own may find a function that the session does not.
            let are_all_hidden = functions.iter().all(|function| !function.is_visible);
            for function in functions {
                found.entry(format!("{}.{name}", function.schema)).or_default().push(function);
                if function.is_visible || are_all_hidden {
                    found.entry(name.clone()).or_default().push(function);
                }
            }
        }
        found
    }
}

impl Function {
    /// The values of its first argument for which it reads one of these settings.
    fn keys_for<'a>(&self, settings: &'a [String]) -> BTreeSet<&'a str> {
        let is_first_parameter = |variable: &str| variable == "$1" || variable == self.first_parameter;
        let names = self.mentions.joined_settings.iter().filter(|joined| is_first_parameter(&joined.variable));
        names.flat_map(|joined| settings.iter().filter_map(|setting| setting.strip_prefix(&joined.start))).collect()
    }
}

impl Settings {
    /// A call counts only if every function that it may mean reads one of the settings.
    pub fn new(names: &[String], functions: &Functions) -> Self {
        let by_call = functions.by_call();
        let mut settings = Self { names: names.to_vec(), functions: BTreeSet::new(), calls: BTreeSet::new() };
        for (call, meant) in &by_call {
            let keys = meant.iter().map(|function| function.keys_for(names)).reduce(|common, own| &common & &own);
            let calls =
                keys.into_iter().flatten().map(|key| CallWithText { function: call.clone(), text: key.to_owned() });
            settings.calls.extend(calls);
        }
        while let Some((call, _)) = by_call.iter().find(|(call, meant)| {
            !settings.functions.contains(*call) && meant.iter().all(|function| settings.are_read_in(&function.mentions))
        }) {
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
