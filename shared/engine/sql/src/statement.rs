//! A parsed query, and what can be told of it before any table is open.

use std::{
    collections::{HashMap, HashSet},
    ops::ControlFlow,
    sync::Arc,
};

use reportq_access::{columns_for_rules, tables_for_rules};
use reportq_catalog::{Definition, Section, access::Rule};
use reportq_syntax::{parse_sql, placeholder};
use reportq_table::{
    Located, SourceError,
    name::{self, Wanted},
};
use sqlparser::ast::{
    Expr, Ident, JoinConstraint, JoinOperator, Query, Select, SelectFlavor, SelectItem, TableFactor, Visit, Visitor,
    visit_expressions,
};

pub struct Statement {
    pub section: Arc<Section>,
    query: Box<Query>,
    found: Found,
}

/// Every name is folded.
#[derive(Default)]
struct Found {
    identifiers: HashSet<String>,
    /// How often each table or `with` name is read from.
    relations: HashMap<String, usize>,
    aliases: HashMap<String, String>,
    has_wildcard: bool,
    /// A subquery that reads the outer row, or that `not in` searches, may go through rows twice.
    has_lookup: bool,
}

impl Found {
    /// The rules read columns and tables that the query may not name.
    fn add_access_rules(&mut self, definition: &Definition, section: &Section) {
        let tables = tables_for_rules(definition, section, self.relations.keys().cloned());
        self.identifiers.extend(columns_for_rules(definition, section, &tables));
        let has_parent = |rule: &Rule| rule.parent.is_some() && tables.contains(&name::key(&rule.table));
        self.has_lookup |= definition.rules().any(has_parent);
        tables.into_iter().for_each(|table| _ = self.relations.entry(table).or_insert(1));
    }
}

impl Statement {
    pub fn of(definition: &Definition, section: &Arc<Section>) -> Result<Self, Located> {
        let query = parse_sql(definition, section)
            .map_err(|error| Located { error: SourceError::sql(error.message), line: error.line })?;
        let mut finder = Finder { definition, found: Found::default() };
        match query.visit(&mut finder) {
            ControlFlow::Break(mistake) => Err(mistake),
            ControlFlow::Continue(()) => {
                let mut found = finder.found;
                found.add_access_rules(definition, section);
                Ok(Self { section: section.clone(), query, found })
            }
        }
    }

    pub(crate) fn query(&self) -> &Query {
        &self.query
    }

    pub fn reads(&self, table: &str) -> bool {
        self.found.relations.contains_key(&name::key(table))
    }

    /// A `with` query that is named twice reads its tables twice, so any repeat counts.
    pub fn may_reread(&self) -> bool {
        self.found.has_lookup || self.found.relations.values().any(|count| *count > 1)
    }

    pub fn wanted(&self) -> Wanted {
        if self.found.has_wildcard { Wanted::All } else { Wanted::Keys(self.found.identifiers.clone()) }
    }

    pub fn has_wildcard(&self) -> bool {
        self.found.has_wildcard
    }

    pub(crate) fn names(&self, key: &str) -> bool {
        self.found.identifiers.contains(key)
    }

    pub(crate) fn table_called(&self, alias: &str) -> Option<&str> {
        self.found.aliases.get(alias).map(String::as_str)
    }
}

struct Finder<'a> {
    definition: &'a Definition,
    found: Found,
}

fn is_natural(operator: &JoinOperator) -> bool {
    use JoinOperator::*;
    matches!(operator, Join(on) | Inner(on) | Left(on) | LeftOuter(on) | Right(on) | RightOuter(on) | FullOuter(on) if *on == JoinConstraint::Natural)
}

/// A function in `from` that does so runs for each row before it.
fn names_a_column(function: &TableFactor) -> bool {
    let is_name = |expr: &Expr| matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_));
    visit_expressions(function, |expr| if is_name(expr) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        .is_break()
}

impl Visitor for Finder<'_> {
    type Break = Located;

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Located> {
        // Each step of a recursive query reads its tables again.
        self.found.has_lookup |= query.with.as_ref().is_some_and(|with| with.recursive);
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<Located> {
        let is_star = |item: &SelectItem| matches!(item, SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..));
        let mut joins = select.from.iter().flat_map(|table| &table.joins);
        self.found.has_wildcard |= select.flavor == SelectFlavor::FromFirstNoSelect
            || select.projection.iter().any(is_star)
            || joins.any(|join| is_natural(&join.join_operator));
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<Located> {
        match factor {
            TableFactor::Table { name, alias, args: None, .. }
                if let Some(table) = name.0.last().and_then(|part| part.as_ident()) =>
            {
                let key = name::key(&table.value);
                *self.found.relations.entry(key.clone()).or_default() += 1;
                self.found.has_wildcard |= alias.as_ref().is_some_and(|alias| !alias.columns.is_empty());
                if self.definition.tables.keys().any(|written| name::key(written) == key) {
                    self.found
                        .aliases
                        .insert(alias.as_ref().map_or(key.clone(), |alias| name::key(&alias.name.value)), key);
                }
            }
            TableFactor::NestedJoin { .. } => self.found.has_wildcard = true,
            TableFactor::Derived { lateral: false, .. } => {}
            TableFactor::Table { .. } if !names_a_column(factor) => {}
            _ => self.found.has_lookup = true,
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_ident(&mut self, ident: &Ident) -> ControlFlow<Located> {
        self.found.identifiers.insert(name::key(&ident.value));
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<Located> {
        self.found.has_lookup |= match expr {
            Expr::Function(call) => matches!(call.args, sqlparser::ast::FunctionArguments::Subquery(_)),
            _ => matches!(expr, Expr::Subquery(_) | Expr::InSubquery { .. } | Expr::Exists { .. }),
        };
        match placeholder(expr).filter(|(name, _)| !self.definition.params.contains_key(*name)) {
            Some((name, line)) => ControlFlow::Break(Located {
                error: reportq_table::undeclared(name, self.definition),
                line: Some(line),
            }),
            None => ControlFlow::Continue(()),
        }
    }
}
