//! Decides what protects a table: conditions that reportq applies, or policies that PostgreSQL must prove.

mod advice;
mod comparison;
mod exact;
mod extra_conditions;
mod function;
mod implicit;
mod other_tables;
mod parent;
mod policy;
mod reading;
mod settings;
mod shared;
mod tenancy;
mod time_zone;
mod trust;
mod unread_claims;

use reportq_catalog::{
    Definition, Mistake,
    access::{Rule, may_be_same_name},
    table::Table,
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
    schema::{Schema, StoredTable, TablePath, last, schema_of},
};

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
    pub filters: Vec<RowFilter>,
    pub policies: Vec<PolicyQuestion>,
    /// Why the table has this protection, in words for `reportq access explain`.
    pub reasons: Vec<String>,
}

pub(crate) enum RowFilter {
    Where(Condition),
    /// The row's `column` is among the values of `key` in the rows of `parent` that pass `filters`.
    In {
        column: String,
        parent: TablePath,
        key: String,
        /// On MySQL, the collation of `key`, if `column` has another.
        collation: Option<String>,
        filters: Vec<RowFilter>,
    },
}

/// Decides the rules for the tables of one query.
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
        if rules.iter().all(|rule| rule.is_in_definition) && !self.is_the_tenants_own(&table.path) {
            self.check_tenant_is_known(place, || {
                format!("has no access rule in access.toml. {}", self.rule_to_add(table))
            })?;
        }
        let mut protection = Protection::default();
        if rules.is_empty() {
            protection = self.protect_without_a_rule(table, place)?;
        } else {
            self.check_rules_without_tenant(table, &rules)?;
            self.protect_by_unread_claims(&rules, table, place, &mut protection)?;
        }
        self.check_rule_is_for_this_source(table, &rules, place)?;
        self.check_child_tables(table, &rules, place)?;
        self.check_system_table(table, &rules, place)?;
        self.check_foreign_table(table, place)?;
        for rule in rules {
            self.apply(rule, children, table, place, &mut protection)?;
        }
        if table.view.is_some() && !self.is_trusted(table) {
            // A filter on a view comes too late for its totals, and the policies may not leave out the same rows.
            if !protection.filters.is_empty() {
                return Err(self.untrusted_view(table, place));
            }
            if protection.policies.is_empty() {
                let questions = self.questions_by_tenant(table, place)?;
                protection.policies.extend(questions.ok_or_else(|| self.untrusted_view(table, place))?);
            }
        }
        Ok(protection)
    }

    /// A query's filter, an `[access]` rule and a policy count only if they read the tenant's claim. So `access.toml`
    /// must say which claim that is.
    fn check_tenant_is_known(&self, place: &Mistake, why: impl Fn() -> String) -> Result<(), Mistake> {
        if self.definition.is_tenant_in_doubt() {
            let advice = "Or say which claim tells tenants apart, with `tenant = \"…\"` at the top of access.toml. It cannot be a list";
            return Err(mistake(place, format!("{}. {advice}", why())));
        }
        Ok(())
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
        let origin = if rule.is_in_definition { "[access]" } else { "access.toml" };
        protection.reasons.push(format!("{} = {rule}, in {origin}", rule.table));
        if let Some(text) = &rule.condition {
            let parameter = |name: &str| {
                let lacking =
                    || format!("the report does not ask for `${name}`; give it a parameter with that `claim`");
                self.definition.rule_parameter(rule, name).map(str::to_owned).ok_or_else(lacking)
            };
            let condition = Condition::parse(text, last(&rule.table_parts())).map_err(in_rule)?;
            if let Some(call) = condition.session_dependent_call().filter(|_| self.database_table.is_some()) {
                let why = format!("`{call}` may depend on the definition's settings or role; write a claim, with `$`");
                return Err(in_rule(why));
            }
            self.check_functions_of_rule(&condition, table).map_err(in_rule)?;
            let filters = condition.bind(table, parameter).and_then(|bound| self.exact_filters(bound, table));
            protection.filters.extend(filters.map_err(in_rule)?);
        }
        if rule.policy {
            let questions = self.questions_by_tenant(table, place)?;
            protection.policies.extend(questions.ok_or_else(|| self.policy_without_a_claim(place))?);
        }
        let Some(((name, key), column)) = rule.parent_key().zip(rule.column.as_ref()) else { return Ok(()) };
        let parent = self
            .parent(&name, &key, table, column)
            .map_err(|why| mistake(place, format!("has the rule {rule}, but {why}")))?;
        let parent_place = mistake(place, format!("takes its rows from `{}`, which", name.join(".")));
        let inherited = self.protect_parent(&[children, &[&table.path]].concat(), &parent, &parent_place)?;
        let collation = table.column(column).zip(parent.column(&key)).map(|(own, key)| self.key_collation(own, key));
        protection.filters.push(RowFilter::In {
            collation: collation.transpose().map_err(in_rule)?.flatten(),
            column: column_of(table, column).map_err(in_rule)?,
            key: column_of(&parent, &key).map_err(in_rule)?,
            parent: parent.path,
            filters: inherited.filters,
        });
        protection.policies.extend(inherited.policies);
        protection.reasons.extend(inherited.reasons);
        Ok(())
    }

    /// At most one rule of `access.toml` and one of `[access]`. Where there are both, both apply.
    fn rules_of(&self, table: &StoredTable, place: &Mistake) -> Result<Vec<&Rule>, Mistake> {
        let mut rules: Vec<&Rule> = Vec::new();
        let mut withheld = Vec::new();
        for rule in self.definition.rules().filter(|rule| !(rule.is_in_definition && self.is_unfiltered)) {
            if !self.is_rule_of(rule, &table.path) {
                if !table.ancestors.iter().any(|path| self.is_rule_of(rule, path)) {
                    continue;
                }
                if !self.is_handed_down(rule, table) {
                    withheld.push(rule);
                    continue;
                }
            }
            match rules.iter().find(|other| other.is_in_definition == rule.is_in_definition) {
                Some(other) if !self.schema.is_assumed => {
                    let why = format!("has two rules, as `{}` and as `{}`; keep one", other.table, rule.table);
                    return Err(mistake(place, why));
                }
                _ => rules.push(rule),
            }
        }
        let is_replaced = |rule: &Rule| rules.iter().any(|own| own.is_in_definition == rule.is_in_definition);
        if let Some(rule) = withheld.iter().find(|rule| !rule.shared && !is_replaced(rule)) {
            let why = format!(
                "inherits from `{}`, whose rule does not hold in a schema that may be another tenant's. Give it a rule \
                 of its own, under the name \"{}\"",
                rule.table,
                table.path.join(".")
            );
            return Err(mistake(place, why));
        }
        let has_same_name = |rule: &&Rule| {
            let name = rule.table_parts();
            let may_be_meant = name.len() == 1 || (name.len() > table.path.len() && self.database_table.is_some());
            !rule.is_in_definition && may_be_meant && may_be_same_name(&name, &table.path)
        };
        match self.definition.rules().find(has_same_name).filter(|_| rules.iter().all(|rule| rule.is_in_definition)) {
            Some(rule) => Err(self.in_other_schema(table, rule, place)),
            None => Ok(rules),
        }
    }

    /// Whether a parent's rule holds for its partition or child table too.
    fn is_handed_down(&self, rule: &Rule, child: &StoredTable) -> bool {
        if self.is_in_another_tenants_schema(&child.path) {
            return self.definition.holds_across_tenants_places(rule);
        }
        // That a parent's rows are shared says nothing of a table that only inherits its columns.
        child.is_partition || !rule.shared
    }

    /// A rule whose name leads to no table holds for one of that name in any schema, if its `where` reads the tenant's
    /// claim. Any other rule could open a table that its author did not mean.
    fn is_rule_of(&self, rule: &Rule, path: &[String]) -> bool {
        let name = rule.table_parts();
        let holds_in_any_schema = || {
            name.len() == 1
                && may_be_same_name(&name, path)
                && self.found_in_any_case(&name).is_none()
                && !self.is_in_another_tenants_schema(path)
                && self.definition.holds_across_tenants_places(rule)
        };
        self.refers_to(&name, path) || holds_in_any_schema()
    }

    /// Whether a name in the catalog stands for this table. It stands for the table that the database finds under it.
    /// Where the database finds none, a name without a schema stands for the table in `public`.
    fn refers_to(&self, name: &[String], path: &[String]) -> bool {
        if !may_be_same_name(name, path) || (name.len() > path.len() && self.database_table.is_none()) {
            return false;
        }
        match self.found_in_any_case(name) {
            Some(found) => found.path == path,
            None if self.schema.is_assumed => name.len() > 1 || !self.is_in_another_tenants_schema(path),
            None if name.len() == 1 => schema_of(path).is_none_or(|schema| schema == "public"),
            // PostgreSQL finds nothing under a name that starts with another database's.
            None => name.len() <= path.len(),
        }
    }

    fn found_in_any_case(&self, name: &[String]) -> Option<&StoredTable> {
        let in_lower_case: Vec<_> = name.iter().map(|part| part.to_lowercase()).collect();
        self.schema.found(name).or_else(|| self.schema.found(&in_lower_case))
    }

    /// The table of the definition through which a stored table is read.
    fn table_of(&self, path: &[String]) -> Option<&Table> {
        self.definition.tables.get(self.database_table.unwrap_or(last(path)))
    }
}
