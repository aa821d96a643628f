//! The table that a rule's `in` refers to.

use reportq_catalog::{
    Mistake,
    access::{Rule, may_be_same_name},
    name_key,
    table::Source,
};
use reportq_syntax::{DatabaseQuery, Dialect};
use sqlparser::ast::{Expr, Query, SelectItem, SetExpr, TableFactor, TableWithJoins};

use super::{Protection, Rules};
use crate::{
    filter::source_column,
    joins,
    reads::{self, Read, mistake},
    schema::{ForeignKey, StoredTable, TablePath, last, schema_of},
};

impl Rules<'_> {
    pub(super) fn protect_parent(
        &self,
        children: &[&TablePath],
        parent: &StoredTable,
        place: &Mistake,
    ) -> Result<Protection, Mistake> {
        let source = self.table_of(&parent.path).map(|table| &table.source).filter(|_| self.database_table.is_none());
        // A file may refer to the result of a database's query, to which the database has applied the rules.
        if source.is_some_and(|source| source.query().is_some()) {
            return Ok(Protection::default());
        }
        if self.rules_of(parent, place)?.is_empty() && self.is_in_shared_tables(&parent.path) {
            return Err(mistake(place, "has no rule and is in `shared_tables`, so `in` would not keep tenants apart"));
        }
        let protection = self.protect_below(children, parent, place)?;
        let is_filtered = !protection.filters.is_empty()
            || !protection.policies.is_empty()
            || self.is_the_tenants_own(&parent.path)
            || source.is_some_and(|source| !self.claims_in_key_condition(source).is_empty());
        if is_filtered {
            Ok(protection)
        } else {
            Err(mistake(place, "is not filtered, so `in` would let every tenant's rows through"))
        }
    }

    /// The table that `in` names as `name`, with its column `key`, in a rule for the `column` of `child`.
    pub(super) fn parent(
        &self,
        name: &[String],
        key: &str,
        child: &StoredTable,
        column: &str,
    ) -> Result<StoredTable, String> {
        let parent = match self.database_table {
            Some(_) => self.parent_in_database(name, key, child, column)?,
            None => self.parent_in_definition(name, key)?,
        };
        self.check_same_key_space(name, &parent, child)?;
        Ok(parent)
    }

    /// A key means something only in the place that gave it out. So a definition may not take the parent from one place
    /// and the child from another, unless the rule names that place.
    fn check_same_key_space(&self, name: &[String], parent: &StoredTable, child: &StoredTable) -> Result<(), String> {
        if self.is_the_tenants_own(&child.path) {
            return Ok(());
        }
        if self.is_the_tenants_own(&parent.path) {
            return Err(format!(
                "each tenant has its own `{0}`, in which keys may start again, but `{1}` has all tenants' rows. Give \
                 each tenant its own `{1}` too, or give that table a `where` rule",
                parent.name(),
                child.name()
            ));
        }
        let source = self.table_of(&parent.path).map(|table| &table.source);
        let mut needed = source.map_or(1, required_name_parts);
        if self.database_table.is_some() {
            let is_beside = parent.path[..parent.path.len() - 1] == child.path[..child.path.len() - 1];
            needed = if is_beside || self.schema.is_assumed { 1 } else { needed.min(parent.path.len()) };
        }
        let is_for_the_catalog =
            |rule: &Rule| !rule.is_in_definition && rule.parent_key().is_some_and(|(table, _)| table == name);
        if name.len() < needed && self.definition.rules().any(is_for_the_catalog) {
            let place = if needed == 3 { "DATABASE.SCHEMA" } else { "SCHEMA" };
            return Err(format!(
                "the definition chooses where `{0}` is, as by `schema`, `database` or `role`, and keys may differ from \
                 one place to the next. Write `{place}.{0}` after `in`, and in any `query` that gives a file its keys",
                parent.name()
            ));
        }
        Ok(())
    }

    fn parent_in_database(
        &self,
        name: &[String],
        key: &str,
        child: &StoredTable,
        column: &str,
    ) -> Result<StoredTable, String> {
        let mut found = spellings(name, child).filter_map(|name| self.schema.table(&name));
        let parent = found.next().ok_or_else(|| format!("the database has no table `{}`", name.join(".")))?;
        let is_elsewhere = |other: &StoredTable| schema_of(&other.path) != schema_of(&parent.path);
        if let Some(other) = found.find(|other| is_elsewhere(other) && !self.schema.is_assumed) {
            let [one, other] = [&parent.path, &other.path].map(|path| path.join("."));
            return Err(format!("that could be `{one}` or `{other}`; write the schema after `in`"));
        }
        match contradicting_key(child, column, &parent, key) {
            Some(declared) => Err(format!(
                "its foreign key leads from ({}) to {} ({}), so `in` could match another tenant's rows",
                declared.columns.join(", "),
                declared.table.join("."),
                declared.keys.join(", ")
            )),
            None => Ok(parent.into_owned()),
        }
    }

    /// The definition's table that the `in` of a file or a DynamoDB table refers to.
    fn parent_in_definition(&self, path: &[String], key: &str) -> Result<StoredTable, String> {
        let name = last(path);
        let lacking = || format!("the definition has no table `{name}`; add a [tables.{name}] section");
        let table = self.schema.found(&[name_key(name)]).ok_or_else(lacking)?;
        let source = &self.definition.tables[table.name()].source;
        if matches!(source, Source::Inline) {
            return Err(format!("the rows of `{name}` are inline, so the caller could choose any"));
        }
        let Some((dialect, text)) = Dialect::of(source).zip(source.query()) else {
            if path.len() > 1 {
                return Err(format!(
                    "`{}` is a database's table, and the definition's `{name}` is not",
                    path.join(".")
                ));
            }
            return Ok(table.clone());
        };
        let is_that_table = DatabaseQuery::parse(dialect, text).is_ok_and(|query| {
            let Some((qualifier, column)) = source_column(&query.tree, key) else { return false };
            let is_that_key = name_key(&column) == name_key(key);
            let is_that_read = |read: &Read| {
                // On Athena, `customer.id` may be a field of the column `customer`.
                let is_its_name = |name: &String| {
                    Some(name) == joins::called(&read.factor).as_ref() || *name == name_key(&read.name.join("."))
                };
                let is_its_column = qualifier.as_ref().is_none_or(is_its_name);
                is_its_column && read.name.len() == path.len() && may_be_same_name(&read.name, path)
            };
            let reads = reads::of_query(self.definition, table.name(), &query);
            is_that_key && selects_from_one_table(&query.tree) && matches!(&reads[..], [only] if is_that_read(only))
        });
        if !is_that_table {
            let stored = path.join(".");
            return Err(format!(
                "the `query` of `{name}` does not just select `{key}` from the database's `{stored}`. It must read that \
                 table alone, and give each expression an alias"
            ));
        }
        if self.is_in_shared_tables(path) {
            return Err(format!("`{name}` is in `shared_tables`, so `in` would filter nothing"));
        }
        Ok(table.clone())
    }

    fn is_in_shared_tables(&self, path: &[String]) -> bool {
        self.definition.filtering_claims().any(|(_, param)| self.lists_as_shared(param, path))
    }
}

/// How many parts a table's name needs, so that it means one table whatever the definition writes beside its secret.
pub(super) fn required_name_parts(source: &Source) -> usize {
    match source {
        Source::Files(_) | Source::DynamoDb(_) | Source::Inline => 1,
        Source::Postgres(source) if source.connection.database.is_some() => 3,
        Source::Postgres(source) => {
            let has_search_path = source.settings.keys().any(|name| name.eq_ignore_ascii_case("search_path"));
            // The usual search path starts with the schema that is named like the role.
            if source.schema.is_some() || has_search_path || source.role.is_some() { 2 } else { 1 }
        }
        Source::MySql(source) if source.connection.database.is_some() => 2,
        Source::MySql(_) => 1,
        Source::Athena(source) if source.place.catalog.is_some() => 3,
        Source::Athena(_) => 2,
    }
}

/// Whether the query's `from` is one name, with no join and no other names for its columns, and each expression has an alias.
fn selects_from_one_table(query: &Query) -> bool {
    let SetExpr::Select(select) = &*query.body else { return false };
    let [TableWithJoins { relation: TableFactor::Table { alias, args: None, .. }, joins }] = &select.from[..] else {
        return false;
    };
    // A database names an expression without an alias itself, and may give it the key's name.
    let is_unnamed = |item: &SelectItem| match item {
        SelectItem::UnnamedExpr(expr) => !matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_)),
        _ => false,
    };
    query.with.is_none()
        && !select.projection.iter().any(is_unnamed)
        && joins.is_empty()
        && alias.as_ref().is_none_or(|alias| alias.columns.is_empty())
}

/// A foreign key which shows that `column` does not name one row of `parent` by its `key`.
fn contradicting_key<'a>(
    child: &'a StoredTable,
    column: &str,
    parent: &StoredTable,
    key: &str,
) -> Option<&'a ForeignKey> {
    let is = |name: &String, other: &str| name_key(name) == name_key(other);
    let pairs = |declared: &ForeignKey, from: &str, to: &str| {
        declared.columns.iter().zip(&declared.keys).any(|(own, other)| is(own, from) && is(other, to))
    };
    let is_unique = parent.primary_key.as_ref().is_some_and(|primary| is(primary, key));
    let agrees = |declared: &ForeignKey| {
        declared.table == parent.path && pairs(declared, column, key) && (declared.columns.len() == 1 || is_unique)
    };
    // A table of memberships refers back to the users whose rule it is in.
    let refers_back = |declared: &ForeignKey| declared.table == child.path && pairs(declared, key, column);
    if child.foreign_keys.iter().any(agrees) || parent.foreign_keys.iter().any(refers_back) {
        return None;
    }
    let is_primary_key = child.primary_key.as_ref().is_some_and(|primary| is(primary, column));
    let mut to_that_name = child.foreign_keys.iter().filter(|declared| last(&declared.table) == parent.name());
    to_that_name.find(|declared| is_primary_key || declared.columns.iter().any(|own| is(own, column)))
}

/// The names under which the table that a rule calls `name` may be found, in the order in which they are tried.
pub(crate) fn spellings(name: &[String], beside: &StoredTable) -> impl Iterator<Item = TablePath> + use<> {
    let in_lower_case: Vec<_> = name.iter().map(|part| part.to_lowercase()).collect();
    let mut all = vec![name.to_vec(), in_lower_case];
    if let ([_], Some((_, schema))) = (name, beside.path.split_last()) {
        all.extend(all.clone().into_iter().map(|name| [schema, &name].concat()));
    }
    all.into_iter()
}
