//! A claim is compared letter for letter. But MySQL groups and joins rows by their column's collation, to which `acme`
//! may be `ACME`, so rows that meet before the claim has filtered them may be those of two callers.

use std::collections::{BTreeMap, BTreeSet};

use reportq_catalog::{Definition, ParamType, name_key};
use sqlparser::ast::Query;

use super::joins::loose_joins;
use crate::{
    Dialect, TableName,
    parse::filtered_queries,
    queries::TableQuery,
    table_names::Named,
    trace::{Comparisons, comparisons, is_shared},
};

/// Each view that a query reads, itself or through another, and its definition. That is empty if the server hides it.
pub type Views = BTreeMap<TableName, String>;

/// It is a mistake unless the server says that those columns are compared exactly.
#[derive(Debug)]
pub struct LooseComparison {
    pub parameter: String,
    /// Folded.
    pub columns: BTreeSet<String>,
    pub holders: Holders,
    /// What goes wrong, and how to mend it.
    pub why: String,
    pub line: Option<usize>,
}

/// What may have the columns.
#[derive(Debug)]
pub enum Holders {
    Tables(BTreeSet<TableName>),
    /// A view, or with `None` the table's own query, of which only the result is known.
    Unread(Option<TableName>),
    /// It is a mistake whatever the collation.
    Any,
}

pub fn loose_comparisons(definition: &Definition, table: &str, views: &Views) -> Vec<LooseComparison> {
    filtered_queries(definition).flat_map(|(_, sql)| under_sql(definition, &sql, table, views)).collect()
}

fn under_sql(definition: &Definition, sql: &Query, table: &str, views: &Views) -> Vec<LooseComparison> {
    let tables = TableQuery::of_all(definition);
    let Some((_, query)) = tables.iter().find(|(name, _)| *name == table) else { return Vec::new() };
    let views = Vec::from_iter(views.iter().map(|(name, text)| (name, TableQuery::parse(Dialect::MySql, text))));
    let parsed = views.iter().filter_map(|(name, view)| Some((name.written.as_str(), parsed(view)?))).collect();
    let mut found = Vec::new();
    for (claim, param) in &definition.params {
        if param.claim.is_none() || !param.filters || is_shared(param, table) {
            continue;
        }
        let comparisons = comparisons(definition, sql, &tables, claim, &parsed);
        let finder = Finder { claim, claimed: comparisons.claimed_columns() };
        let private = views.iter().filter(|(name, _)| !is_shared(param, &name.name));
        let queries =
            Vec::from_iter([(None, query)].into_iter().chain(private.map(|(name, view)| (Some(*name), view))));
        found.extend(finder.ungrouped(&comparisons, table));
        if param.kind != ParamType::Text {
            continue;
        }
        found.extend(finder.merges(&comparisons, table, &queries));
        found.extend(queries.iter().flat_map(|(view, query)| finder.joins(*view, query)));
    }
    found
}

fn parsed(query: &TableQuery) -> Option<&Query> {
    if let TableQuery::Parsed(query) = query { Some(query) } else { None }
}

fn tables_of(query: &TableQuery) -> BTreeSet<TableName> {
    parsed(query).map(|query| Named::in_query(query).tables).unwrap_or_default()
}

struct Finder<'a> {
    claim: &'a str,
    claimed: BTreeSet<String>,
}

impl Finder<'_> {
    fn ungrouped(&self, comparisons: &Comparisons, table: &str) -> Option<LooseComparison> {
        let mut merges = comparisons.merges.iter().filter(|merge| merge.table == table);
        let (merge, column) = merges.find_map(|merge| Some((merge, merge.ungrouped(&self.claimed)?)))?;
        let place = merge.view.as_ref().map(|view| format!(" in the view `{view}`")).unwrap_or_default();
        let why = format!(
            "the rows{place} are grouped before `${0}` filters them, and not by `{column}`, so a group may hold other \
             callers' rows. Compare `{column}` with `${0}` in a `where` that comes first",
            self.claim
        );
        Some(self.found(BTreeSet::new(), Holders::Any, why, None))
    }

    fn merges(
        &self,
        comparisons: &Comparisons,
        table: &str,
        queries: &[(Option<&TableName>, &TableQuery)],
    ) -> Vec<LooseComparison> {
        let (claim, all) = (self.claim, BTreeSet::from_iter(queries.iter().flat_map(|(_, query)| tables_of(query))));
        let merges = comparisons.merges.iter().filter(|merge| merge.table == table).map(|merge| {
            let holders =
                all.iter().filter(|table| merge.inputs.iter().any(|input| name_key(input) == name_key(&table.name)));
            let (place, advice) = match &merge.view {
                Some(view) => (format!(" in the view `{view}`"), "Read the view's tables in `query`, and compare"),
                None => (String::new(), "Compare"),
            };
            let why = format!(
                "`{}`{place} joins the rows of such callers before `${claim}` filters them. {advice} the column with \
                 `${claim}` in a `where` that comes first",
                merge.clause
            );
            let columns = merge.keys.as_ref().map_or_else(|| self.claimed.clone(), |keys| keys & &self.claimed);
            self.found(columns, Holders::Tables(holders.cloned().collect()), why, None)
        });
        merges.collect()
    }

    fn joins(&self, view: Option<&TableName>, query: &TableQuery) -> Vec<LooseComparison> {
        let Some(parsed) = parsed(query) else { return vec![self.unread(view, query)] };
        let place = view.map(|view| format!(" in the view `{}`", view.name)).unwrap_or_default();
        let joins = loose_joins(parsed, self.claim, &self.claimed).into_iter().map(|join| {
            let why = format!(
                "`{}`{place} may pair the rows of such callers. Compare each table's column with `${}` itself in \
                 `query`, and join by the other keys",
                join.written, self.claim
            );
            let columns = self.claimed.iter().cloned().chain(join.columns).collect();
            self.found(columns, Holders::Tables(tables_of(query)), why, view.is_none().then_some(join.line))
        });
        joins.collect()
    }

    fn unread(&self, view: Option<&TableName>, query: &TableQuery) -> LooseComparison {
        let doubt = "reportq cannot tell whether such callers' rows are grouped or joined";
        let why = match (view, query) {
            (Some(view), TableQuery::Unparsed { error, .. }) => format!(
                "{doubt} in the view `{}`, which it cannot parse ({}). Read the view's tables in `query`",
                view.name, error.message
            ),
            (Some(view), _) => format!(
                "{doubt} in the view `{}`. Grant `show view` on it and `select` on its tables, or read those in `query`",
                view.name
            ),
            (None, TableQuery::Unparsed { error, .. }) => format!(
                "{doubt}, because it cannot parse line {} of the `query` ({}). Respell that part",
                error.line.unwrap_or(1),
                error.message
            ),
            (None, _) => format!("{doubt} in this `query`. Write it as a `select`"),
        };
        self.found(self.claimed.clone(), Holders::Unread(view.cloned()), why, None)
    }

    fn found(&self, columns: BTreeSet<String>, holders: Holders, why: String, line: Option<usize>) -> LooseComparison {
        LooseComparison { parameter: self.claim.to_owned(), columns, holders, why, line }
    }
}
