//! Finds the columns whose values tell whose a row is, so that the sources can read them exactly.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::ControlFlow,
};

use reportq_catalog::{Definition, Mistake, ParamType, name_key};
use reportq_syntax::parse_sql;
use sqlparser::ast::{Select, SelectItem, Visit, Visitor};

use crate::{
    condition::Condition,
    filter::columns_in,
    reads::{self, Read, mistake},
    rules::check_file_column,
    schema::{StoredTable, last},
};

/// The folded names of a table's columns that a rule or a query's filter compares with a claim, that `in` matches, or
/// that could set the tenant if the report were the list of a `for_each`.
pub fn identifying_columns(definition: &Definition, table: &str) -> BTreeSet<String> {
    let in_list = columns_that_may_set_tenant(definition).into_keys();
    if !definition.is_restricted() {
        return in_list.collect();
    }
    let mut columns: Vec<_> =
        reads::filters_in_sql(definition, table).into_iter().map(|filter| filter.column).collect();
    for rule in definition.rules() {
        if name_key(&rule.table) == name_key(table) {
            let parsed = rule.condition.iter().flat_map(|text| Condition::parse(text, &rule.table));
            columns.extend(parsed.flat_map(|condition| condition.comparisons).map(|comparison| comparison.column));
            columns.extend(rule.column.clone());
        }
        let in_this_table = rule.parent_key().filter(|(parent, _)| name_key(last(parent)) == name_key(table));
        columns.extend(in_this_table.map(|(_, key)| key));
    }
    columns.iter().map(|column| name_key(column)).chain(in_list).collect()
}

/// A list that read two tenants as one would have the report of one sent to the other.
pub(crate) fn check_tenants_stay_apart<'a>(
    definition: &Definition,
    tables: impl Iterator<Item = (&'a Read, &'a StoredTable)>,
) -> Result<(), Mistake> {
    let columns = columns_that_may_set_tenant(definition);
    for (read, table) in tables {
        for (column, kind) in columns.iter().filter_map(|(name, kind)| Some((table.column(name)?, *kind))) {
            let unfit = |why| mistake(&read.place, format!("has tenants that cannot be told apart: {why}"));
            check_file_column(column, kind).map_err(unfit)?;
        }
    }
    Ok(())
}

/// The list of a `for_each` sets the tenant by a column that is named like its parameter. This gives the folded name of
/// each column that the SQL could make one from, as `id` in `select id as tenant_id`, with the type of the claim.
fn columns_that_may_set_tenant(definition: &Definition) -> BTreeMap<String, ParamType> {
    let mut columns = BTreeMap::new();
    let mut pending: Vec<_> = definition.catalog_names.tenant_parameters.clone().into_iter().collect();
    // A pack of several sections is not one list.
    let [section] = &definition.sections[..] else { return columns };
    let mut aliases = Aliases::default();
    if !pending.is_empty()
        && let Ok(query) = parse_sql(definition, section)
    {
        let _ = query.visit(&mut aliases);
    }
    while let Some((name, kind)) = pending.pop() {
        if columns.insert(name.clone(), kind).is_none() {
            let of_this_name = aliases.made_from.iter().filter(|(alias, _)| *alias == name);
            pending.extend(of_this_name.map(|(_, column)| (column.clone(), kind)));
        }
    }
    columns
}

#[derive(Default)]
struct Aliases {
    /// Each alias in a select's list, paired with each column in its expression.
    made_from: Vec<(String, String)>,
}

impl Visitor for Aliases {
    type Break = ();

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        for item in &select.projection {
            if let SelectItem::ExprWithAlias { expr, alias } = item {
                self.made_from.extend(columns_in(expr).into_iter().map(|column| (name_key(&alias.value), column)));
            }
        }
        ControlFlow::Continue(())
    }
}
