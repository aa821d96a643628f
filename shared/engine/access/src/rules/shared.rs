//! Refuses to show a table to every caller if the database shows that its rows belong to tenants.

use reportq_catalog::{
    Mistake,
    access::{Rule, may_be_same_name},
    name_key,
};

use super::Rules;
use crate::{
    claims::names_of_tenant,
    condition::Condition,
    predicate::{Form, Predicate},
    reads::ReadKind,
    schema::{StoredTable, TablePath, last, schema_of},
};

/// A column that a rule or a query compares with the tenant's claim.
pub(super) struct TenantColumn {
    pub table: TablePath,
    pub column: String,
}

impl Rules<'_> {
    /// Rules that do not tell the tenant show one tenant's rows to another, so the table must be fit to be shared.
    pub(super) fn check_rules_without_tenant(&self, table: &StoredTable, rules: &[&Rule]) -> Result<(), Mistake> {
        let Some(rule) = rules.first() else { return Ok(()) };
        let in_rule = |why: String| self.definition.rule_mistake(rule, &why);
        if rules.iter().all(|rule| rule.shared) {
            return self.check_shared(table).map_err(in_rule);
        }
        if self.rules_keep_tenants_apart(table, rules) {
            return Ok(());
        }
        self.check_shared(table).map_err(|why| in_rule(format!("it does not read the tenant's claim, and {why}")))
    }

    /// Whether these rules are enough for a table that has tenants' rows. Only `access.toml`, or a definition without
    /// one, may limit a table by another claim alone.
    pub(super) fn rules_keep_tenants_apart(&self, table: &StoredTable, rules: &[&Rule]) -> bool {
        let has_the_last_word = |rule: &Rule| !rule.is_in_definition || self.definition.access_file().is_none();
        let reads_a_claim = |rule: &Rule| rule.parent.is_some() || rule.claims().next().is_some();
        // `tenant_id is null` picks the rows that belong to no tenant. A function could pick any, by a setting.
        let reads_tenants_column = |rule: &Rule| {
            let condition = rule.condition.as_ref().and_then(|text| Condition::parse(text, table.name()).ok());
            let found = condition.zip(self.tenant_column_of(table));
            found.is_some_and(|(condition, found)| {
                condition.columns().any(|name| name_key(name) == name_key(&found.column))
                    && condition.functions().is_empty()
            })
        };
        let is_meant = |rule: &&Rule| {
            self.definition.tells_the_tenant(rule)
                || (has_the_last_word(rule) && (reads_a_claim(rule) || reads_tenants_column(rule)))
        };
        rules.iter().any(is_meant) || self.is_the_tenants_own(&table.path)
    }

    pub(super) fn check_shared(&self, table: &StoredTable) -> Result<(), String> {
        let name = table.path.join(".");
        if let Some(found) = self.tenant_column_of(table) {
            let evidence = if found.table == table.path {
                "is named like the tenant's claim or compared with it".to_owned()
            } else {
                format!("tells the tenant in `{}`", found.table.join("."))
            };
            let column = found.column;
            return Err(format!(
                "`{name}` cannot be shared, since its column `{column}` {evidence}. Filter it by that column too"
            ));
        }
        let is_shared = |child: &[String]| {
            let names_it = |rule: &Rule| {
                let parts = rule.table_parts();
                may_be_same_name(&parts, child) && (parts.len() > 1 || schema_of(child) == schema_of(&table.path))
            };
            self.definition.rules().any(|rule| rule.shared && names_it(rule))
        };
        if let Some(child) = table.child_tables.iter().find(|child| !is_shared(child)) {
            let child = child.join(".");
            return Err(format!(
                "`{name}` cannot be shared, since it has the rows of `{child}`, which inherits from it and is not shared"
            ));
        }
        let tenant_columns = self.tenant_columns();
        let belongs_to_tenants = |path: &[String]| {
            let is_indirect = |rule: &Rule| rule.parent.is_some() || rule.policy;
            tenant_columns.iter().any(|found| may_be_same_name(&found.table, path))
                || self.definition.rules().any(|rule| is_indirect(rule) && may_be_same_name(&rule.table_parts(), path))
        };
        match table.foreign_keys.iter().find(|key| belongs_to_tenants(&key.table)) {
            Some(key) => Err(format!(
                "`{name}` cannot be shared, since it has a foreign key to `{}`, whose rows belong to tenants. Give it \
                 a rule, such as {}",
                last(&key.table),
                self.rule_through(key)
            )),
            None => Ok(()),
        }
    }

    /// A column of this table that has the name of another table's tenant column, or of the tenant's claim.
    pub(super) fn tenant_column_of(&self, table: &StoredTable) -> Option<TenantColumn> {
        // A query's filter is the weakest evidence, since it may be the very error that is being reported.
        let first_of = |known| self.candidates_in(table, known).into_iter().next();
        first_of(self.tenant_columns_of_rules()).or_else(|| first_of(self.tenant_columns_of_filters()))
    }

    /// Finds the columns of this table that may tell its tenant. Each is named like a `known` column or like the
    /// tenant's claim, and is not a primary key.
    pub(super) fn candidates_in(&self, table: &StoredTable, known: Vec<TenantColumn>) -> Vec<TenantColumn> {
        let is_key = |found: &TenantColumn| is_primary_key(self.schema.found(&found.table), &found.column);
        let names = names_of_tenant(self.definition);
        let named_alike = names.map(|name| TenantColumn { table: table.path.clone(), column: name.to_owned() });
        known
            .into_iter()
            .chain(named_alike)
            .filter(|found| table.column(&found.column).is_some() && !is_key(found))
            .collect()
    }

    /// The tables that must be described to learn whether their tenant column is their primary key.
    pub fn keys_to_check(&self) -> Vec<TablePath> {
        let described = || self.schema.tables.values().flatten();
        let is_shared = |table: &&StoredTable| {
            self.definition.rules().any(|rule| rule.shared && may_be_same_name(&rule.table_parts(), &table.path))
        };
        described()
            .filter(is_shared)
            .filter_map(|table| self.tenant_column_of(table))
            .map(|found| found.table)
            .collect()
    }

    /// Where the catalog names no tenant, any claim that is compared by `=` counts as the tenant's.
    pub(super) fn tenant_columns_of_rules(&self) -> Vec<TenantColumn> {
        let tenant = self.definition.tenant_claim();
        let mut found = Vec::new();
        for rule in self.definition.rules() {
            let table = rule.table_parts();
            let is_by_tenant = |predicate: &Predicate| match tenant {
                Some(tenant) => {
                    let mut claims = predicate.parameters.iter().map(|name| self.claim_in_rule(rule, name));
                    predicate.is_by_key() && claims.any(|claim| claim == Some(tenant))
                }
                None => predicate.is_by_key() && predicate.form == Form::Equality,
            };
            let parsed = rule.condition.iter().flat_map(|text| Condition::parse(text, last(&table)));
            let predicates = parsed.flat_map(|condition| condition.predicates).filter(is_by_tenant);
            let columns = predicates.flat_map(|predicate| predicate.columns);
            found.extend(columns.map(|column| TenantColumn { table: table.clone(), column }));
        }
        found
    }

    /// The columns that a rule or a query's filter compares with the tenant's claim.
    pub(super) fn tenant_columns(&self) -> Vec<TenantColumn> {
        self.tenant_columns_of_rules().into_iter().chain(self.tenant_columns_of_filters()).collect()
    }

    fn tenant_columns_of_filters(&self) -> Vec<TenantColumn> {
        let tenant = self.definition.tenant_claim();
        let mut found = Vec::new();
        for read in self.reads.iter().chain(self.related).filter(|read| read.kind == ReadKind::Table) {
            let Some(table) = self.schema.found(&read.name) else { continue };
            let is_listed = |claim: &str| {
                let mut declared = self.definition.filtering_claims().map(|(_, param)| param);
                declared.any(|param| param.claim.as_deref() == Some(claim) && self.lists_as_shared(param, &table.path))
            };
            let filters = read.filters.iter().filter(|filter| {
                let is_tenants = match tenant {
                    Some(tenant) => filter.claim == tenant,
                    None => self
                        .definition
                        .filtering_claims()
                        .any(|(_, param)| !param.list && param.claim.as_ref() == Some(&filter.claim)),
                };
                is_tenants && table.column(&filter.column).is_some() && !is_listed(&filter.claim)
            });
            found
                .extend(filters.map(|filter| TenantColumn { table: read.name.clone(), column: filter.column.clone() }));
        }
        found
    }

    /// The claim that `$name` stands for in a rule, even if this report does not carry it.
    fn claim_in_rule(&self, rule: &Rule, name: &str) -> Option<&str> {
        match self.definition.rule_parameter(rule, name) {
            Some(parameter) => self.definition.params[parameter].claim.as_deref(),
            None => self.definition.access_file()?.claim(name),
        }
    }
}

/// Files and Athena have no keys to ask about, so `id` always counts as one.
pub(super) fn is_primary_key(table: Option<&StoredTable>, column: &str) -> bool {
    let declared = table.and_then(|table| table.primary_key.as_deref());
    [declared, Some("id")].into_iter().flatten().any(|key| name_key(key) == name_key(column))
}
