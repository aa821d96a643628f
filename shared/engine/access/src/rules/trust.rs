//! Which views and functions the catalog vouches for.

use reportq_catalog::access::{Rule, may_be_same_name, name_parts};

use super::Rules;
use crate::schema::{CalledBy, StoredFunction, StoredTable, schema_of};

impl Rules<'_> {
    pub(super) fn is_trusted_view(&self, view: &StoredTable) -> bool {
        let is_listed = self.definition.trusted().any(|name| self.refers_to(&name_parts(name), &view.path));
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

    /// In a tenant's own database, a view or a function needs no `trusted` entry if no rule filters a table there,
    /// and nothing leads out of it. Without `access.toml`, `shared_tables` vouches for one too.
    fn needs_no_trust(&self, path: &[String]) -> bool {
        let is_here = |rule: &Rule| {
            !rule.shared
                && self.schema.tables.values().flatten().any(|table| may_be_same_name(&rule.table_parts(), &table.path))
        };
        let mut claims = self.definition.filtering_claims().peekable();
        let is_shared = claims.peek().is_some() && claims.all(|(_, param)| self.lists_as_shared(param, path));
        let is_enclosed = self.has_a_database_of_its_own() && !self.schema.can_reach_other_databases;
        (is_enclosed && !self.definition.rules().any(is_here)) || (is_shared && self.definition.access_file().is_none())
    }
}
