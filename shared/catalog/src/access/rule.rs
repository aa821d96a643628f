//! One table's rule, and the checks that need no SQL parser.

use std::fmt;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use crate::{Fault, did_you_mean, name, name_key};

/// Which of a table's rows a caller may see.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a rule such as { where = \"tenant_id = $tenant_id\" }")]
pub struct Rule {
    /// The table's name as it is written, perhaps with a schema.
    #[serde(skip)]
    pub table: String,
    /// The rule stands in a definition's `[access]`, and not in `access.toml`.
    #[serde(skip)]
    pub is_in_definition: bool,
    /// A condition on the table's own columns and the claims, such as "tenant_id = $tenant_id".
    #[serde(rename = "where")]
    pub condition: Option<String>,
    /// With `in`: the column that refers to the other table.
    pub column: Option<String>,
    /// Another table's key, such as "invoices.id". The caller sees the rows that refer to its rows of that table.
    #[serde(rename = "in")]
    pub parent: Option<String>,
    /// Every caller may see every row.
    #[serde(default)]
    pub shared: bool,
    /// PostgreSQL's row-level security filters the table, by a claim in `settings`.
    #[serde(default)]
    pub policy: bool,
}

/// The parts of a name such as `billing.invoices`, without any quotes around them.
pub fn name_parts(name: &str) -> Vec<String> {
    name.split('.').map(|part| part.trim().trim_matches(['"', '`']).to_owned()).collect()
}

/// Whether two names agree, in any letter case, in all the parts that both have.
pub fn may_be_same_name(left: &[String], right: &[String]) -> bool {
    left.iter().rev().zip(right.iter().rev()).all(|(left, right)| name_key(left) == name_key(right))
}

impl Rule {
    pub fn table_parts(&self) -> Vec<String> {
        name_parts(&self.table)
    }

    /// Whether the two let the same rows through, whichever tables they are for.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }

    /// The table and the column that `in` names.
    pub fn parent_key(&self) -> Option<(Vec<String>, String)> {
        let mut table = name_parts(self.parent.as_ref()?);
        let column = table.pop()?;
        (!table.is_empty()).then_some((table, column))
    }

    /// The names that `where` writes as `$name`, outside its strings.
    pub fn claims(&self) -> impl Iterator<Item = &str> {
        self.condition.iter().flat_map(|text| text.split('\'').step_by(2)).flat_map(name::parameters_in)
    }

    pub(crate) fn fault(&self, why: &str) -> Fault {
        Fault::at(&["tables", &self.table], format!("the rule for `{}`: {why}", self.table))
    }

    fn check_keys(&self) -> Result<(), &'static str> {
        let filters = self.condition.is_some() || self.parent.is_some() || self.policy;
        if self.column.is_some() != self.parent.is_some() {
            return Err("`column` and `in` go together, as in { column = \"invoice_id\", in = \"invoices.id\" }");
        }
        if self.parent.is_some() && self.parent_key().is_none() {
            return Err("`in` names a table and its column, as in \"invoices.id\"");
        }
        if self.shared && filters {
            return Err("a shared table is not filtered, so `shared` goes with no other key");
        }
        if !self.shared && !filters {
            return Err("it needs `where`, or `column` and `in`, or `policy`");
        }
        Ok(())
    }

    /// Follows `in` from table to table. A definition's own rule may end at a table that its query filters.
    fn check_parents(&self, rules: &[&Rule]) -> Result<(), String> {
        let mut child = self;
        for _ in 0..=rules.len() {
            let Some((table, _)) = child.parent_key() else { return Ok(()) };
            let exact = rules.iter().find(|rule| rule.table_parts() == table);
            let name = table.join(".");
            match exact.or_else(|| rules.iter().find(|rule| may_be_same_name(&rule.table_parts(), &table))) {
                Some(parent) if parent.shared => {
                    return Err(format!("`{name}` is shared, so `in` would filter nothing"));
                }
                Some(parent) => child = parent,
                None if self.is_in_definition => return Ok(()),
                None => {
                    let hint = did_you_mean(&name, rules.iter().map(|rule| &rule.table));
                    return Err(format!("`in` leads to `{name}`, which has no rule{hint}"));
                }
            }
        }
        Err("its `in` leads round in a loop, and never to a table with a `where`".into())
    }
}

/// A rule prints as the TOML value that would make it.
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let texts = [("where", &self.condition), ("column", &self.column), ("in", &self.parent)].into_iter();
        let texts = texts.filter_map(|(key, text)| Some(format!("{key} = {}", toml::Value::from(text.clone()?))));
        let flags = [("shared", self.shared), ("policy", self.policy)].into_iter().filter(|(_, is_set)| *is_set);
        let keys: Vec<_> = texts.chain(flags.map(|(key, _)| format!("{key} = true"))).collect();
        write!(f, "{{ {} }}", keys.join(", "))
    }
}

pub(super) fn named_rules<'de, D: Deserializer<'de>>(deserializer: D) -> Result<IndexMap<String, Rule>, D::Error> {
    let mut rules = IndexMap::<String, Rule>::deserialize(deserializer)?;
    rules.iter_mut().for_each(|(table, rule)| rule.table.clone_from(table));
    Ok(rules)
}

pub(super) fn own_rules<'de, D: Deserializer<'de>>(deserializer: D) -> Result<IndexMap<String, Rule>, D::Error> {
    let mut rules = named_rules(deserializer)?;
    rules.values_mut().for_each(|rule| rule.is_in_definition = true);
    Ok(rules)
}

/// `outer` are further rules that an `in` may lead to.
pub(crate) fn faults(
    rules: &IndexMap<String, Rule>,
    outer: &[&Rule],
    is_claim: impl Fn(&Rule, &str) -> bool,
) -> Vec<Fault> {
    let all: Vec<_> = outer.iter().copied().chain(rules.values()).collect();
    let mut spellings = IndexMap::new();
    let mut check = |rule: &Rule| {
        rule.check_keys()?;
        if let Some(other) = spellings.insert(name_key(&rule.table_parts().join(".")), rule.table.clone()) {
            return Err(format!("the table has a rule already, as `{other}`"));
        }
        match rule.claims().find(|name| !is_claim(rule, name)) {
            Some(name) if rule.is_in_definition => Err(format!("`${name}` is not a parameter with `claim`")),
            Some(name) => Err(format!(
                "`${name}` is not under [claims]. Use a name from there, or add `{name} = {{ type = \"text\" }}`"
            )),
            None => rule.check_parents(&all),
        }
    };
    rules.values().filter_map(|rule| check(rule).err().map(|why| rule.fault(&why))).collect()
}
