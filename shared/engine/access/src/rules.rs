//! Decides what protects a table: conditions that reportq applies, or policies that PostgreSQL must prove.

mod advice;
mod exact;
mod function;
mod implicit;
mod parent;
mod policy;
mod shared;

use reportq_catalog::{
    Definition, Mistake,
    access::{Rule, may_be_same_name, name_parts},
    name_key,
    table::{Source, Table},
};
use serde::{Deserialize, Serialize};

pub use self::policy::PolicyQuestion;
pub(crate) use self::{
    advice::{rule_in, rule_where, toml_key},
    parent::spellings,
};
use crate::{
    condition::{Condition, column_of},
    reads::{Read, mistake},
    schema::{CalledBy, Schema, StoredFunction, StoredTable, TablePath, last, schema_of},
};

/// The schemas of a database's own catalog, which may tell of other tenants' databases and queries.
const SYSTEM_SCHEMAS: [&str; 6] =
    ["information_schema", "mysql", "performance_schema", "pg_catalog", "pg_toast", "sys"];

/// How one read of a table is limited to the caller's rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Explanation {
    pub table: String,
    pub alias: Option<String>,
    /// The line in the definition's file.
    pub line: usize,
    pub rules: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Protection {
    /// A row must pass all of them.
    pub tests: Vec<Test>,
    pub policies: Vec<PolicyQuestion>,
    /// Why the table has this protection, in words for `reportq access explain`.
    pub reasons: Vec<String>,
}

pub(crate) enum Test {
    Where(Condition),
    /// The row's `column` is among the values of `key` in the rows of `parent` that pass `tests`.
    In {
        column: String,
        parent: TablePath,
        key: String,
        /// On MySQL, the collation of `key`, if `column` has another.
        collation: Option<String>,
        tests: Vec<Test>,
    },
}

/// All that is known about one query.
pub(crate) struct Rules<'a> {
    pub definition: &'a Definition,
    pub schema: &'a Schema,
    /// The name of the table whose `query` this is. It is `None` for a section's `sql`.
    pub database_table: Option<&'a str>,
    pub reads: &'a [Read],
    /// The reads in the definition's other queries of the same source, whose filters must agree with these.
    pub related: &'a [Read],
    /// Only `unfiltered` sections get the rows, so only the rules of `access.toml` apply.
    pub is_unfiltered: bool,
}

impl Explanation {
    pub(crate) fn new(read: &Read, table: &StoredTable, rules: Vec<String>) -> Self {
        let alias = read.alias.as_ref().map(|alias| alias.name.value.clone());
        Self { table: table.path.join("."), alias, line: read.place.line, rules }
    }
}

impl Rules<'_> {
    pub fn protect(&self, table: &StoredTable, place: &Mistake) -> Result<Protection, Mistake> {
        self.protect_below(&[], table, place)
    }

    /// `children` are the tables whose `in` has led here.
    fn protect_below(
        &self,
        children: &[&TablePath],
        table: &StoredTable,
        place: &Mistake,
    ) -> Result<Protection, Mistake> {
        if children.contains(&&table.path) {
            return Err(mistake(place, "is reached again by its own rule, through `in`"));
        }
        let rules = self.rules_of(table, place)?;
        let mut protection = Protection::default();
        if rules.is_empty() {
            protection = self.protect_without_a_rule(table, place)?;
        } else {
            self.check_unlimited(table, &rules)?;
        }
        self.check_heirs(table, &rules, place)?;
        self.check_system_table(table, &rules, place)?;
        for rule in rules {
            self.apply(rule, children, table, place, &mut protection)?;
        }
        let is_left_to_policies = protection.policies.iter().any(|question| question.table == table.path);
        if table.view.is_some() && !self.is_trusted_view(table) && !is_left_to_policies {
            let settings = self.tenant_settings().ok_or_else(|| self.untrusted_view(table, place))?;
            protection.policies.push(self.policy_question(table, settings, place)?);
        }
        Ok(protection)
    }

    fn apply(
        &self,
        rule: &Rule,
        children: &[&TablePath],
        table: &StoredTable,
        place: &Mistake,
        protection: &mut Protection,
    ) -> Result<(), Mistake> {
        let in_rule = |why: String| self.definition.rule_mistake(rule, &why);
        let origin = if rule.is_own { "[access]" } else { "access.toml" };
        protection.reasons.push(format!("{} = {rule}, in {origin}", rule.table));
        if let Some(text) = &rule.condition {
            let parameter = |name: &str| {
                let lacking =
                    || format!("the report does not ask for `${name}`; give it a parameter with that `claim`");
                self.definition.rule_parameter(rule, name).map(str::to_owned).ok_or_else(lacking)
            };
            let condition = Condition::parse(text, last(&rule.table_parts())).map_err(in_rule)?;
            let tests = condition.bind(table, parameter).and_then(|bound| self.exact_tests(bound, table));
            protection.tests.extend(tests.map_err(in_rule)?);
        }
        if rule.policy {
            let settings = self.tenant_settings().ok_or_else(|| self.policy_without_a_claim(place))?;
            protection.policies.push(self.policy_question(table, settings, place)?);
        }
        let Some(((name, key), column)) = rule.parent_key().zip(rule.column.as_ref()) else { return Ok(()) };
        let parent = self
            .parent(&name, &key, table, column)
            .map_err(|why| mistake(place, format!("has the rule {rule}, but {why}")))?;
        let parent_place = mistake(place, format!("takes its rows from `{}`, which", name.join(".")));
        let inherited = self.protect_parent(&[children, &[&table.path]].concat(), &parent, &parent_place)?;
        let collation = table.column(column).zip(parent.column(&key)).map(|(own, key)| self.key_collation(own, key));
        protection.tests.push(Test::In {
            collation: collation.transpose().map_err(in_rule)?.flatten(),
            column: column_of(table, column).map_err(in_rule)?,
            key: column_of(&parent, &key).map_err(in_rule)?,
            parent: parent.path,
            tests: inherited.tests,
        });
        protection.policies.extend(inherited.policies);
        protection.reasons.extend(inherited.reasons);
        Ok(())
    }

    /// At most one rule of `access.toml` and one of `[access]`. Where there are both, both apply.
    fn rules_of(&self, table: &StoredTable, place: &Mistake) -> Result<Vec<&Rule>, Mistake> {
        let mut rules: Vec<&Rule> = Vec::new();
        for rule in self.definition.rules().filter(|rule| !(rule.is_own && self.is_unfiltered)) {
            let name = rule.table_parts();
            if ![&table.path].into_iter().chain(&table.ancestors).any(|path| self.names(&name, path)) {
                continue;
            }
            match rules.iter().find(|other| other.is_own == rule.is_own) {
                Some(other) if !self.schema.is_assumed => {
                    let why = format!("has two rules, as `{}` and as `{}`; keep one", other.table, rule.table);
                    return Err(mistake(place, why));
                }
                _ => rules.push(rule),
            }
        }
        let is_namesake = |rule: &&Rule| !rule.is_own && name_key(&rule.table) == name_key(table.name());
        match self.definition.rules().find(is_namesake).filter(|_| rules.iter().all(|rule| rule.is_own)) {
            Some(rule) => Err(self.namesake(table, rule, place)),
            None => Ok(rules),
        }
    }

    /// Whether a name in the catalog stands for this table. It stands for the table that the database finds under it.
    /// Where the database finds none, it stands for a table of that name in any schema but another tenant's.
    fn names(&self, name: &[String], path: &[String]) -> bool {
        if !may_be_same_name(name, path) || (name.len() > path.len() && self.database_table.is_none()) {
            return false;
        }
        let in_lower_case: Vec<_> = name.iter().map(|part| part.to_lowercase()).collect();
        match self.schema.found(name).or_else(|| self.schema.found(&in_lower_case)) {
            Some(found) => found.path == path,
            None => name.len() > 1 || !self.is_in_another_tenants_schema(path),
        }
    }

    /// The table of the definition through which a stored table is read.
    fn table_of(&self, path: &[String]) -> Option<&Table> {
        self.definition.tables.get(self.database_table.unwrap_or(last(path)))
    }

    fn is_in_another_tenants_schema(&self, path: &[String]) -> bool {
        let tenancy = self.table_of(path).and_then(|table| table.tenancy.as_ref());
        let is_a_tenants =
            tenancy.zip(schema_of(path)).is_some_and(|(tenancy, name)| tenancy.may_be_a_tenants_schema(name));
        is_a_tenants && !self.is_the_tenants_own(path)
    }

    /// Whether the table is in a database, schema or path that the caller's tenant has to itself.
    fn is_the_tenants_own(&self, path: &[String]) -> bool {
        let Some(tenancy) = self.table_of(path).and_then(|table| table.tenancy.as_ref()) else { return false };
        match schema_of(path) {
            None => true,
            Some(_) if is_system_table(path) => false,
            Some(_) if self.has_a_database_of_its_own() || self.schema.is_assumed && tenancy.schema.is_none() => true,
            Some(schema) => {
                let own = tenancy
                    .schema
                    .as_ref()
                    .zip(tenancy.tenant.as_ref())
                    .map(|(name, tenant)| tenancy.fill(name, tenant));
                let is_own = own.as_ref().or(self.schema.default_schema.as_ref()).is_some_and(|own| own == schema);
                // Athena may have a database of the same name in another catalog.
                let is_in_reach = self.schema.found(&[last(path).to_owned()]).is_none_or(|found| found.path == path);
                is_own && schema != "public" && is_in_reach
            }
        }
    }

    /// A query on PostgreSQL cannot leave its database, as one on MySQL or Athena can.
    pub fn has_a_database_of_its_own(&self) -> bool {
        let table = self.database_table.map(|name| &self.definition.tables[name]);
        table.is_some_and(|table| {
            matches!(table.source, Source::Postgres(_))
                && table.tenancy.as_ref().is_some_and(|own| own.schema.is_none())
        })
    }

    fn is_trusted_view(&self, view: &StoredTable) -> bool {
        let is_listed = self.definition.trusted().any(|name| self.names(&name_parts(name), &view.path));
        is_listed || self.needs_no_trust(&view.path)
    }

    pub fn is_trusted_function(&self, path: &[String]) -> bool {
        let mut trusted = self.definition.trusted().map(|name| name_parts(name.trim_end_matches("()")));
        let is_found_bare = !self.needs_its_schema(path) && !self.is_in_another_tenants_schema(path);
        let is_listed = trusted.any(|name| may_be_same_name(&name, path) && (name.len() > 1 || is_found_bare));
        is_listed || self.needs_no_trust(path)
    }

    /// Whether the database is known not to find this function by its name alone.
    pub fn needs_its_schema(&self, function: &[String]) -> bool {
        let is_hidden = |known: &StoredFunction| {
            known.path == function && matches!(known.called_by, CalledBy::Name { is_visible: false, .. })
        };
        let default_schema = self.schema.default_schema.as_deref();
        self.schema.functions.iter().any(is_hidden)
            || default_schema.is_some_and(|own| Some(own) != schema_of(function))
    }

    /// In a tenant's own database, a view or a function can get round nothing unless a rule filters a table there.
    /// Without `access.toml`, `shared_tables` vouches for one too.
    fn needs_no_trust(&self, path: &[String]) -> bool {
        let is_here = |rule: &Rule| {
            !rule.shared
                && self.schema.tables.values().flatten().any(|table| may_be_same_name(&rule.table_parts(), &table.path))
        };
        let mut claims = self.definition.filtering_claims().peekable();
        let is_shared = claims.peek().is_some() && claims.all(|(_, param)| self.lists_as_shared(param, path));
        (self.has_a_database_of_its_own() && !self.definition.rules().any(is_here))
            || (is_shared && self.definition.access_file().is_none())
    }
}

/// An extension may put a view of the whole server in any schema, as `pg_stat_statements` does.
fn is_system_table(path: &[String]) -> bool {
    schema_of(path).is_some_and(|schema| SYSTEM_SCHEMAS.contains(&schema) || last(path).starts_with("pg_"))
}
