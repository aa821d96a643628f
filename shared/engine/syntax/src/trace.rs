//! Follows a query from its tables to its result, to learn which parameters the result depends on, and which tables
//! reach it without being filtered by a claim.
//!
//! A table is filtered if a condition compares its columns with the claim, or joins it by a key to a table that is filtered.
//! The columns of a file or a database table are not known here, so a bare name may belong to any of them.

mod condition;
mod expression;
mod from;
mod joins;
mod merges;
mod relation;
mod select;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use reportq_catalog::{
    Definition, Param, name_key,
    table::{PostgresSource, Source},
};
use sqlparser::ast::{ObjectName, Query, SetExpr, SetOperator, SetQuantifier};

use self::relation::{Column, Input, InputId, Relation};
pub(crate) use self::{merges::Comparisons, relation::Lineage};
use crate::{
    Policies, Protected,
    parse::{last_part, parameters_in},
    queries::TableQuery,
};

/// The lineage of the whole result. `claim` is the parameter that should filter it.
pub(crate) fn trace(
    definition: &Definition,
    sql: &Query,
    tables: &[(&str, TableQuery)],
    claim: Option<&str>,
    policies: &Policies,
) -> Lineage {
    follow(definition, sql, tables, claim, policies, &BTreeMap::new()).0
}

/// `views` are MySQL's, by their names as written.
pub(crate) fn comparisons(
    definition: &Definition,
    sql: &Query,
    tables: &[(&str, TableQuery)],
    claim: &str,
    views: &BTreeMap<&str, &Query>,
) -> Comparisons {
    follow(definition, sql, tables, Some(claim), &Policies::new(), views).1
}

pub(crate) fn is_shared(claim: &Param, table: &str) -> bool {
    claim.shared_tables.iter().any(|name| name_key(name.rsplit('.').next().unwrap_or(name)) == name_key(table))
}

fn follow(
    definition: &Definition,
    sql: &Query,
    tables: &[(&str, TableQuery)],
    claim: Option<&str>,
    policies: &Policies,
    views: &BTreeMap<&str, &Query>,
) -> (Lineage, Comparisons) {
    let pass = |known| {
        let (named, inputs, scopes, subqueries, found, comparisons) = Default::default();
        let mut tracer = Tracer {
            definition,
            claim,
            known,
            found,
            is_recursing: false,
            session: None,
            mysql_table: None,
            views,
            view: None,
            comparisons,
            named,
            inputs,
            scopes,
            subqueries,
        };
        tracer.named =
            tables.iter().map(|(name, query)| (name_key(name), tracer.table(name, query, policies))).collect();
        ((tracer.query(sql).whole(), tracer.comparisons), tracer.found)
    };
    // A filter anywhere in the query tells how its table must be filtered everywhere else.
    let (first, found) = pass(ClaimColumns::default());
    if found.columns.is_empty() { first } else { pass(found).0 }
}

/// The columns that some condition compares with the claim itself, and the tables known to have one. Names are folded.
#[derive(Default)]
struct ClaimColumns {
    columns: BTreeSet<String>,
    tables: BTreeSet<String>,
}

/// The settings under which a PostgreSQL table's query runs.
struct Session<'a> {
    source: &'a PostgresSource,
    /// `None` unless the claim is among them.
    protected: Option<Protected>,
    /// The query's own text reads the claim's setting.
    reads_claim: bool,
}

struct Tracer<'a> {
    definition: &'a Definition,
    claim: Option<&'a str>,
    /// What the first pass found, and what this one has so far.
    known: ClaimColumns,
    found: ClaimColumns,
    /// In a recursive query, a table is joined to its own filtered rows.
    is_recursing: bool,
    session: Option<Session<'a>>,
    /// The table whose query this is, if MySQL runs it.
    mysql_table: Option<String>,
    views: &'a BTreeMap<&'a str, &'a Query>,
    /// The view whose definition this is.
    view: Option<String>,
    comparisons: Comparisons,
    /// The definition's tables and the `with` queries in reach, by folded name. A later one hides an earlier one.
    named: Vec<(String, Relation)>,
    /// Every item of every `from` so far.
    inputs: Vec<Input>,
    /// The inputs whose columns can be named here, with those of the innermost query last.
    scopes: Vec<Vec<InputId>>,
    /// A condition is read several times, which would otherwise multiply with each level of nesting.
    subqueries: HashMap<*const Query, Relation>,
}

impl Tracer<'_> {
    fn table(&mut self, name: &str, query: &TableQuery, policies: &Policies) -> Relation {
        if let Source::Postgres(source) = &self.definition.tables[name].source {
            let claim = self.claim.filter(|claim| source.bound_settings().any(|(_, parameter)| parameter == claim));
            let answer =
                |claim: &str| policies.get(&(name.to_owned(), claim.to_owned())).map(|answer| answer.protected.clone());
            let protected = claim.map(|claim| answer(claim).unwrap_or(Protected::Everything));
            self.session = Some(Session { source, protected, reads_claim: false });
        }
        self.mysql_table = matches!(self.definition.tables[name].source, Source::MySql(_)).then(|| name.to_owned());
        let mut relation = match query {
            TableQuery::Parsed(query) => self.query(query),
            TableQuery::Inline => Relation::of_unknown_columns(),
            _ => self.stored(name),
        };
        self.mysql_table = None;
        match query {
            TableQuery::KeyCondition(parameters) => {
                relation.rows.parameters.clone_from(parameters);
                if self.claim.is_some_and(|claim| parameters.contains(claim)) {
                    relation.rows.filter();
                }
            }
            TableQuery::Unparsed { parameters, .. } | TableQuery::Writes { parameters } => {
                relation.rows.parameters.clone_from(parameters);
            }
            _ => {}
        }
        if let Some(Session { source, protected, reads_claim }) = self.session.take() {
            relation.rows.parameters.extend(source.bound_settings().map(|(_, parameter)| parameter.clone()));
            relation.rows.is_filtered |= reads_claim || protected == Some(Protected::Everything);
        }
        if self.is_shared(name) {
            relation.lineages().for_each(|lineage| lineage.unfiltered.clear());
        }
        relation
    }

    /// All the rows of a file or a database table, or all that its policy lets through.
    fn stored(&self, name: &str) -> Relation {
        let mut relation = Relation::of_unknown_columns();
        relation.rows.unfiltered.extend((!self.is_shared(name)).then(|| name.to_owned()));
        if self.session.iter().flat_map(|session| &session.protected).any(|protected| protected.covers(name)) {
            relation.rows.filter();
        }
        relation
    }

    /// A table that has a column for the claim is not filtered by a join on any other: two tenants may share a `sku`.
    fn has_claim_column(&self, table: &str) -> bool {
        self.known.tables.contains(&name_key(table)) && !self.is_recursing
    }

    fn is_shared(&self, table: &str) -> bool {
        self.claim.is_some_and(|claim| is_shared(&self.definition.params[claim], table))
    }

    fn query(&mut self, query: &Query) -> Relation {
        let outside = self.named.len();
        for table in query.with.iter().flat_map(|with| &with.cte_tables) {
            let name = name_key(&table.alias.name.value);
            // The recursive arm reads what the first arm gives.
            if let SetExpr::SetOperation { left, .. } = &*table.query.body
                && query.with.as_ref().is_some_and(|with| with.recursive)
            {
                let first = self.body(left, None).renamed(&table.alias);
                self.named.push((name.clone(), first));
                self.is_recursing = true;
            }
            let relation = self.query(&table.query).renamed(&table.alias);
            self.is_recursing = false;
            self.named.push((name, relation));
        }
        let mut relation = self.body(&query.body, Some(query));
        relation.rows.parameters.extend(parameters_in(&query.limit_clause));
        relation.rows.parameters.extend(parameters_in(&query.fetch));
        self.named.truncate(outside);
        relation
    }

    /// `around` has the `order by` that applies to this body.
    fn body(&mut self, body: &SetExpr, around: Option<&Query>) -> Relation {
        let order = around.and_then(|query| query.order_by.as_ref());
        let mut relation = match body {
            SetExpr::Select(select) => return self.select(select, order),
            SetExpr::Query(query) => self.query(query),
            SetExpr::SetOperation { .. } => self.set_operation(body),
            SetExpr::Values(values) => {
                let rows = values.rows.iter().map(|row| Relation {
                    columns: row.iter().map(|value| self.read(value).into_column(None)).collect(),
                    ..Relation::default()
                });
                rows.reduce(Relation::followed_by).unwrap_or_default()
            }
            SetExpr::Table(table) => self.by_name(table.table_name.as_deref().unwrap_or_default(), false),
            SetExpr::Insert(_) | SetExpr::Update(_) | SetExpr::Delete(_) | SetExpr::Merge(_) => {
                Relation::of_unknown_columns()
            }
        };
        if let Some(order) = order {
            relation.rows.parameters.extend(parameters_in(order));
            relation.depend_on_every_column();
        }
        relation
    }

    /// A long chain leans to the left, so it is walked in a loop and not by recursion.
    fn set_operation(&mut self, mut first: &SetExpr) -> Relation {
        let mut later = Vec::new();
        while let SetExpr::SetOperation { left, op, set_quantifier, right } = first {
            later.push((op, set_quantifier, right));
            first = left;
        }
        let mut relation = self.body(first, None);
        for (operator, quantifier, arm) in later.into_iter().rev() {
            relation = relation.followed_by(self.body(arm, None));
            if (operator, quantifier) != (&SetOperator::Union, &SetQuantifier::All) {
                relation.depend_on_every_column();
                let clause = match operator {
                    SetOperator::Union => "union",
                    SetOperator::Intersect => "intersect",
                    SetOperator::Except | SetOperator::Minus => "except",
                };
                self.note_merge(clause, relation.source_columns(), &relation.rows.unfiltered);
            }
        }
        relation
    }

    /// A view whose definition is known is followed as a subquery is.
    fn table_or_view(&mut self, written: &ObjectName) -> Relation {
        let (name, has_schema) = (last_part(written), written.0.len() > 1);
        let is_hidden = !has_schema && self.named.iter().any(|(known, _)| *known == name_key(&name));
        let is_followed = self.mysql_table.is_some() && !is_hidden && !self.is_shared(&name);
        let Some(view) = self.views.get(written.to_string().as_str()).copied().filter(|_| is_followed) else {
            return self.by_name(&name, has_schema);
        };
        let outside = (std::mem::take(&mut self.named), std::mem::take(&mut self.scopes), self.view.replace(name));
        let relation = self.query(view);
        (self.named, self.scopes, self.view) = outside;
        relation
    }

    /// In a database, a name with a schema is never a `with` query. In `sql`, it can only be one of the definition's.
    fn by_name(&self, name: &str, has_schema: bool) -> Relation {
        let key = name_key(name);
        let found = self.named.iter().rfind(|(known, _)| *known == key).filter(|_| !has_schema);
        found.map_or_else(|| self.stored(name), |(_, relation)| relation.clone())
    }

    /// The inputs that a column's name may refer to, and the columns of theirs that are known to have that name.
    fn resolve(&self, qualifier: Option<&str>, name: &str) -> (Vec<InputId>, Vec<&Column>) {
        let (mut owners, mut columns) = (Vec::new(), Vec::new());
        for scope in self.scopes.iter().rev() {
            let is_meant = |id: &InputId| qualifier.is_none_or(|qualifier| self.inputs[*id].name == qualifier);
            let meant = || scope.iter().copied().filter(is_meant);
            let known: Vec<_> = meant().filter(|id| self.inputs[*id].columns_called(name).next().is_some()).collect();
            columns.extend(known.iter().flat_map(|id| self.inputs[*id].columns_called(name)));
            if owners.is_empty() {
                let may_have_it = |id: &InputId| qualifier.is_some() || self.inputs[*id].relation.has_unknown_columns;
                owners = if known.is_empty() { meant().filter(may_have_it).collect() } else { known };
            }
        }
        (owners, columns)
    }
}
