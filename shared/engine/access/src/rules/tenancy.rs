//! Which tables a tenant has to itself, where each has its own database, schema or path.

use reportq_catalog::{Mistake, access::Rule, table::Source};

use super::Rules;
use crate::{
    reads::mistake,
    schema::{StoredTable, is_system_table, last, schema_of},
};

impl Rules<'_> {
    /// Whether the table's schema fits any of the catalog's patterns, and is not the caller's own.
    pub(super) fn is_in_another_tenants_schema(&self, path: &[String]) -> bool {
        let fits_a_pattern = schema_of(path).is_some_and(|schema| self.definition.may_be_a_tenants_schema(schema));
        fits_a_pattern && !self.is_the_tenants_own(path)
    }

    /// Whether a schema or a database fits any of the patterns, and is not the one that has the caller's own tables.
    pub(super) fn may_be_another_tenants(&self, place: &str) -> bool {
        self.is_in_another_tenants_schema(&[place.to_owned(), String::new()])
    }

    /// Whether the table is in a database, schema or path that the caller's tenant has to itself.
    pub(super) fn is_the_tenants_own(&self, path: &[String]) -> bool {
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

    /// A query on PostgreSQL cannot name another database, as one on MySQL or Athena can.
    pub fn has_a_database_of_its_own(&self) -> bool {
        let table = self.database_table.map(|name| &self.definition.tables[name]);
        table.is_some_and(|table| {
            matches!(table.source, Source::Postgres(_))
                && table.tenancy.as_ref().is_some_and(|own| own.schema.is_none())
        })
    }

    /// Whether a table or a function is reached by a fixed secret, database or schema that could be one tenant's.
    pub(super) fn may_be_in_one_tenants_place(&self, path: &[String]) -> bool {
        let Some(table) = self.database_table.filter(|_| !self.is_the_tenants_own(path)) else { return false };
        let mut places = schema_of(path).into_iter().chain(self.schema.session_places.iter().map(String::as_str));
        places.any(|name| self.may_be_another_tenants(name)) || self.definition.names_one_tenants_source(table)
    }

    /// A rule that ignores the tenant may be written for the tables of each tenant's own database. It must not stand in
    /// for that separation when a definition reads one tenant's database by a fixed name.
    pub(super) fn check_rule_is_for_this_source(
        &self,
        table: &StoredTable,
        rules: &[&Rule],
        place: &Mistake,
    ) -> Result<(), Mistake> {
        let is_elsewhere = self.database_table.is_some() && !self.is_the_tenants_own(&table.path);
        // A shared table is the one in `public` or in the default schema, unless that place could be a tenant's.
        let is_usual =
            schema_of(&table.path) == Some("public") || self.schema.found(&[table.name().to_owned()]).is_some();
        let is_known = self.schema.is_assumed || (is_usual && !self.may_be_in_one_tenants_place(&table.path));
        let may_be_for_others = |rule: &&Rule| {
            let is_for_this_table = rule.is_in_definition || rule.table_parts().len() > 1 || (rule.shared && is_known);
            !is_for_this_table
        };
        let ignores_tenant = !rules.iter().any(|rule| self.definition.tells_the_tenant(rule));
        if self.definition.catalog.has_per_tenant_databases
            && is_elsewhere
            && ignores_tenant
            && rules.iter().any(may_be_for_others)
        {
            let why = "is outside the tenant's own database or schema, and its rule does not read the tenant's claim. \
                       If that rule is meant for this table, write the rule's name with the schema";
            return Err(mistake(place, why));
        }
        Ok(())
    }
}
