//! The table that a rule's `in` refers to.

use reportq_catalog::{Mistake, name_key, table::Source};
use reportq_syntax::{DatabaseQuery, Dialect};

use super::{Protection, Rules};
use crate::{
    filter::source_column,
    reads::{self, mistake},
    schema::{StoredTable, TablePath, last},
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
        let protection = self.protect_below(children, parent, place)?;
        let is_filtered = !protection.tests.is_empty()
            || !protection.policies.is_empty()
            || self.is_the_tenants_own(&parent.path)
            || source.is_some_and(|source| !self.claims_in_key_condition(source).is_empty());
        if is_filtered {
            Ok(protection)
        } else {
            Err(mistake(place, "is not filtered, so `in` would let every tenant's rows through"))
        }
    }

    /// A name without a schema that the database does not find by itself is looked for beside the child.
    pub(super) fn parent(&self, name: &[String], key: &str, child: &StoredTable) -> Result<StoredTable, String> {
        if self.database_table.is_none() {
            return self.parent_in_definition(last(name), key);
        }
        let found = spellings(name, child).find_map(|name| self.schema.table(&name));
        found.map(|table| table.into_owned()).ok_or_else(|| format!("the database has no table `{}`", name.join(".")))
    }

    /// The definition's table that the `in` of a file or a DynamoDB table refers to.
    fn parent_in_definition(&self, name: &str, key: &str) -> Result<StoredTable, String> {
        let lacking = || format!("the definition has no table `{name}`; add a [tables.{name}] section");
        let table = self.schema.found(&[name_key(name)]).ok_or_else(lacking)?;
        let source = &self.definition.tables[table.name()].source;
        if matches!(source, Source::Inline) {
            return Err(format!("the rows of `{name}` are inline, so the caller could choose any"));
        }
        if let Some((dialect, text)) = Dialect::of(source).zip(source.query()) {
            let is_that_table = DatabaseQuery::parse(dialect, text).is_ok_and(|query| {
                let shown = source_column(&query.tree, key);
                let is_that_key = shown.is_some_and(|(_, column)| name_key(&column) == name_key(key));
                let reads = reads::of_query(self.definition, table.name(), &query);
                is_that_key && matches!(&reads[..], [only] if only.is_of(name))
            });
            if !is_that_table {
                return Err(format!(
                    "the `query` of `{name}` does not just select `{key}` from the database's `{name}`"
                ));
            }
        }
        Ok(table.clone())
    }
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
