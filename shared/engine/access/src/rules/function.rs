//! The rules for a function of the database that gives rows.

use reportq_catalog::{
    Mistake,
    access::{Rule, may_be_same_name},
};

use super::{Protection, Rules};
use crate::{
    reads::{Read, mistake},
    schema::{Origin, StoredColumn, StoredFunction, StoredTable, TablePath},
};

impl Rules<'_> {
    pub(super) fn rules_of_function(&self, name: &[String]) -> Vec<&Rule> {
        self.definition.rules().filter(|rule| may_be_same_name(&rule.table_parts(), name)).collect()
    }

    /// Whether the function's rows look like those that a rule filters, by their type or by a tenant's column.
    fn gives_tenants_rows(&self, function: &StoredFunction) -> bool {
        let is_filtered = |table: &TablePath| self.rules_of_function(table).iter().any(|rule| !rule.shared);
        function.nested_tables.iter().any(is_filtered) || self.tenant_column_of(&function.result).is_some()
    }

    /// Whether the function may be called only in `from`, where a rule can reach its rows.
    pub fn must_be_in_from(&self, function: &StoredFunction) -> bool {
        let has_rule = self.rules_of_function(&function.path).iter().any(|rule| !rule.shared);
        function.origin == Origin::User && (has_rule || self.gives_tenants_rows(function))
    }

    /// The protection of a call in `from`. Gives `None` for a built-in function that has no rule.
    pub fn protect_function(&self, read: &Read) -> Result<Option<Protection>, Mistake> {
        let Read { name, place, .. } = read;
        let rules = self.rules_of_function(name);
        let is_called =
            |function: &&StoredFunction| function.origin == Origin::User && may_be_same_name(&function.path, name);
        let called: Vec<_> = self.schema.functions.iter().filter(is_called).collect();
        if let Some(rule) = rules.iter().find(|rule| rule.policy) {
            return Err(self.definition.rule_mistake(rule, "a function has no policies; give it a `where`"));
        }
        if let Some(rule) = rules.iter().find(|rule| rule.parent.is_some()) {
            let why = "reportq cannot check the types of a function's keys, so its rule cannot have `in`. Let it return \
                       the tenant's column, and give it a `where`";
            return Err(self.definition.rule_mistake(rule, why));
        }
        if !rules.is_empty() && rules.iter().all(|rule| rule.is_in_definition) {
            self.check_tenant_is_known(place, || "has a rule only under [access]. Move it to access.toml".into())?;
        }
        if !called.is_empty() {
            self.check_record(read, &rules)?;
        }
        for function in &called {
            let rows = StoredTable { path: function.path.clone(), ..function.result.clone() };
            if let Some(unread) = self.unread_claims(&rules, &rows).first() {
                return Err(unread.mistake(place));
            }
            let is_by_tenant = rules.iter().any(|rule| !rule.shared) && self.rules_keep_tenants_apart(&rows, &rules);
            if self.gives_tenants_rows(function) && !is_by_tenant {
                let rule = self.rule_to_add(&StoredTable { path: name.to_vec(), ..rows });
                let why = format!("is a function that gives tenants' rows, so it needs a rule by tenant too. {rule}");
                return Err(mistake(place, why));
            }
        }
        let mut protection = Protection::default();
        // Only the database knows which overload it will call, so the rules must suit each, and all are applied.
        let mut results: Vec<_> = called.iter().map(|function| function.result.columns.clone()).collect();
        if results.is_empty() {
            results.push(Vec::new());
        }
        for columns in results {
            let rows = StoredTable { columns, ..StoredTable::named(name.to_vec()) };
            rules.iter().try_for_each(|rule| self.apply(rule, &[], &rows, place, &mut protection))?;
        }
        if rules.is_empty() {
            protection
                .reasons
                .push("none: the function is trusted, and the caller gets every row that it gives".into());
        }
        Ok((!rules.is_empty() || !called.is_empty()).then_some(protection))
    }

    /// The query names the columns of a function that returns `record`, by their position. So no rule can tell which is
    /// the tenant's, and such a function may give only shared rows.
    fn check_record(&self, read: &Read, rules: &[&Rule]) -> Result<(), Mistake> {
        let defined = read.alias.iter().flat_map(|alias| &alias.columns).filter(|column| column.data_type.is_some());
        let columns: Vec<_> =
            defined.map(|column| StoredColumn { name: column.name.value.clone(), ..StoredColumn::default() }).collect();
        let rows = StoredTable { columns, ..StoredTable::named(read.name.clone()) };
        let is_shared = !rules.is_empty() && rules.iter().all(|rule| rule.shared) && self.check_shared(&rows).is_ok();
        if rows.columns.is_empty() || is_shared {
            return Ok(());
        }
        let why = "is a function that returns `record`, whose columns no rule can rely on. Declare it with `returns \
                   table (…)`, and give it a rule";
        Err(mistake(&read.place, why))
    }
}
