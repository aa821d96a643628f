//! Which views and functions the catalog vouches for.

use reportq_catalog::{
    access::{Rule, may_be_same_name, name_parts},
    name_key,
};
use reportq_syntax::Dialect;

use super::{Rules, parent::required_name_parts};
use crate::{
    calls::refused_call_in,
    condition::Condition,
    schema::{CalledBy, Origin, StoredFunction, StoredTable, TablePath, View, is_system_table, last, schema_of},
};

impl Rules<'_> {
    /// `table` is a view or a foreign table.
    pub(super) fn is_trusted(&self, table: &StoredTable) -> bool {
        let is_ambiguous = self.hides_a_view_in_public(table);
        let mut trusted = self.definition.trusted().map(|name| name_parts(name));
        let is_listed = trusted.any(|name| self.refers_to(&name, &table.path) && (name.len() > 1 || !is_ambiguous));
        is_listed || self.is_vouched_for_as_shared(&table.path) || self.views_stay_in_own_database()
    }

    pub fn is_trusted_function(&self, path: &[String]) -> bool {
        let for_functions = self.definition.trusted().filter(|name| !self.names_a_view(name));
        let mut trusted = for_functions.map(|name| name_parts(name.trim_end_matches("()")));
        let is_found_bare = !self.needs_its_schema(path) && !self.is_in_another_tenants_schema(path);
        let is_listed = trusted.any(|name| may_be_same_name(&name, path) && (name.len() > 1 || is_found_bare));
        is_listed || self.is_vouched_for_as_shared(path)
    }

    /// A function of the user's may read the session's zone, or tables by names that a definition's schema changes. Where
    /// the definition chooses the schema, `trusted` must name that too.
    pub(super) fn check_functions_of_rule(&self, condition: &Condition, table: &StoredTable) -> Result<(), String> {
        let called = condition.functions();
        let unquoted = name_key(&condition.write(Dialect::Postgres, "")?.replace(['"', ' '], ""));
        let chooses_schema = !self.is_the_tenants_own(&table.path)
            && self.table_of(&table.path).is_some_and(|declared| required_name_parts(&declared.source) > 1);
        for function in self.schema.functions.iter().filter(|function| function.origin == Origin::User) {
            let is_hidden = matches!(function.called_by, CalledBy::Name { is_visible: false, .. });
            let full_name = function.path.join(".");
            let is_called = called.contains(&name_key(last(&function.path)))
                && (!is_hidden || unquoted.contains(&name_key(&full_name)));
            let has_full_name = self.definition.trusted().any(|name| name.trim_end_matches("()") == full_name);
            if is_called && !(has_full_name || (!chooses_schema && self.is_trusted_function(&function.path))) {
                return Err(format!(
                    "it calls `{full_name}()`, a function of your database. If that gives the same answer in every time \
                     zone and with this definition's schema, add \"{full_name}\" to `trusted` {}",
                    self.where_to_trust()
                ));
            }
        }
        Ok(())
    }

    /// Such a name in `trusted` vouches only for the view or foreign table. A function of that name is written with `()`.
    pub fn names_a_view(&self, name: &str) -> bool {
        self.schema.found(&name_parts(name)).is_some_and(|table| table.view.is_some() || table.is_foreign)
    }

    /// Whether its name alone does not find this function, or was vouched for only in each tenant's own place.
    pub fn needs_its_schema(&self, function: &[String]) -> bool {
        let is_hidden = |known: &StoredFunction| {
            known.path == function && matches!(known.called_by, CalledBy::Name { is_visible: false, .. })
        };
        let default_schema = self.schema.default_schema.as_deref();
        let users_own = self.schema.functions.iter().filter(|known| known.origin == Origin::User);
        let mut named_alike = users_own.map(|known| &known.path).filter(|path| last(path) == last(function));
        self.schema.functions.iter().any(is_hidden)
            || self.hides_one_in_public(function, named_alike.find(|path| schema_of(path) == Some("public")))
            || self.may_be_in_one_tenants_place(function)
            || (default_schema.is_none() && self.dialect() == Some(Dialect::MySql) && !self.schema.is_assumed)
            || default_schema.is_some_and(|own| Some(own) != schema_of(function))
    }

    pub(super) fn hides_a_view_in_public(&self, view: &StoredTable) -> bool {
        let in_public = self.schema.found(&["public".to_owned(), view.name().to_owned()]);
        self.hides_one_in_public(&view.path, in_public.map(|other| &other.path))
    }

    /// A definition's schema or search path could move a name in `trusted` from the view or function that was reviewed to
    /// another. Each tenant's own schema is meant to have a copy.
    fn hides_one_in_public(&self, path: &[String], in_public: Option<&TablePath>) -> bool {
        in_public.is_some_and(|other| other != path) && !self.is_the_tenants_own(path)
    }

    /// Without `access.toml`, `shared_tables` vouches for a view or a function.
    fn is_vouched_for_as_shared(&self, path: &[String]) -> bool {
        let mut claims = self.definition.filtering_claims().peekable();
        let is_shared = claims.peek().is_some() && claims.all(|(_, param)| self.lists_as_shared(param, path));
        is_shared && self.definition.access_file().is_none()
    }

    /// In a tenant's own database, views need no `trusted` entry if the query reaches only plain tables that no rule filters.
    fn views_stay_in_own_database(&self) -> bool {
        // A view's members do not include the system's tables, whose names all start with `pg_`.
        let stays = |view: &View| {
            let mut words = view.text.split(|c: char| !c.is_alphanumeric() && c != '_');
            view.functions.is_empty()
                && refused_call_in(&view.text).is_none()
                && !words.any(|word| word.starts_with("pg_"))
        };
        let is_plain = |table: &StoredTable| {
            let filters_it = |rule: &Rule| !rule.shared && may_be_same_name(&rule.table_parts(), &table.path);
            !table.is_foreign
                && !is_system_table(&table.path)
                && table.view.as_ref().is_none_or(stays)
                && !self.definition.rules().any(filters_it)
        };
        self.has_a_database_of_its_own() && self.schema.tables.values().flatten().all(is_plain)
    }
}
