//! One select: which rows it keeps, and what each of its columns is made from.

use std::{collections::BTreeSet, ops::ControlFlow};

use reportq_catalog::name_key;
use sqlparser::ast::{
    BinaryOperator, Distinct, Expr, Function, GroupByExpr, Ident, NamedWindowExpr, OrderBy, OrderByKind, Select,
    SelectFlavor, SelectItem, SelectItemQualifiedWildcardKind, Value, WindowType, visit_expressions,
};

use super::{
    Tracer,
    condition::operands,
    expression::is_total,
    from::Clauses,
    joins::Key,
    relation::{Column, Lineage, Relation},
};
use crate::parse::{contains, last_part, parameters_in};

impl Tracer<'_> {
    pub(super) fn select(&mut self, select: &Select, order: Option<&OrderBy>) -> Relation {
        self.scopes.push(Vec::new());
        let (mut relation, before_having) = self.rows(select);
        if select.flavor == SelectFlavor::FromFirstNoSelect {
            self.add_all_columns(None, &mut relation);
        }
        for item in &select.projection {
            self.add_item(item, select, &mut relation);
        }
        self.add_keys(select, order, &mut relation);
        self.note_merges(select, &relation, &before_having);
        self.scopes.pop();
        relation
    }

    /// Also gives the tables that are still unfiltered when the rows are grouped.
    fn rows(&mut self, select: &Select) -> (Relation, BTreeSet<String>) {
        let mut clauses = Clauses::default();
        for tree in &select.from {
            self.add_joined(tree, &mut clauses);
        }
        if let Some(condition) = &select.selection {
            self.apply_condition(condition, &mut clauses);
        }
        let unfiltered = self.scope().into_iter().filter(|id| clauses.joins.is_unfiltered(*id));
        let before_having = unfiltered.flat_map(|id| self.inputs[id].relation.rows.unfiltered.clone()).collect();
        // A condition on an aggregate comes too late: other callers' rows are in the group already.
        let on_groups = select.having.iter().flat_map(|having| operands(having, &BinaryOperator::And));
        for condition in on_groups.filter(|part| !contains(*part, is_total)) {
            self.apply_condition(condition, &mut clauses);
        }

        let (scope, Clauses { joins, parameters, compared, is_correlated_by_claim_column }) = (self.scope(), clauses);
        let mut rows = Lineage { parameters, is_filtered: joins.has_filter, ..Lineage::default() };
        for id in &scope {
            let mut input = self.inputs[*id].relation.rows.clone();
            if !joins.is_unfiltered(*id) {
                input.unfiltered.clear();
            }
            rows.add(&input);
        }
        let correlated_with = &compared - &scope;
        (Relation { rows, correlated_with, is_correlated_by_claim_column, ..Relation::default() }, before_having)
    }

    fn add_item(&mut self, item: &SelectItem, select: &Select, relation: &mut Relation) {
        let (expr, name) = match item {
            SelectItem::ExprWithAlias { expr, alias } => (expr, Some(alias)),
            SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAliases { expr, .. } => (expr, own_name(expr)),
            SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..) => {
                let table = match item {
                    SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), _) => Some(name),
                    _ => None,
                };
                // What `* replace (…)` computes.
                relation.columns.extend(Some(self.read(item).into_column(None)).filter(reads_unfiltered_rows));
                relation.rows.parameters.extend(parameters_in(item));
                return self.add_all_columns(table.map(|name| name_key(&last_part(name))), relation);
            }
        };
        let mut column = self.read(expr).into_column(name);
        // A filter further out keeps this caller's rows, but the window has seen everyone's.
        if self.has_window_across_callers(expr, select) {
            column.lineage.unfiltered.extend(relation.rows.unfiltered.iter().cloned());
        }
        if contains(expr, makes_rows) {
            relation.rows.parameters.extend(column.lineage.parameters.iter().cloned());
        }
        relation.columns.push(column);
    }

    /// Picking the latest row of each id with `row_number` is common, and shows no value of another row.
    fn has_window_across_callers(&mut self, expr: &Expr, select: &Select) -> bool {
        let is_across = |part: &Expr| {
            let Expr::Function(Function { over: Some(window), name, .. }) = part else {
                return ControlFlow::Continue(());
            };
            let keys = partition(window, select);
            let numbers_rows = last_part(name).eq_ignore_ascii_case("row_number") && !keys.is_empty();
            let names = Vec::from_iter(keys.iter().flat_map(|key| self.read(key).names));
            if numbers_rows || self.key_of(&names) == Key::ClaimColumn {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        };
        visit_expressions(expr, is_across).is_break()
    }

    fn add_all_columns(&self, table: Option<String>, relation: &mut Relation) {
        let inputs = self.scope().into_iter().map(|id| &self.inputs[id]);
        for input in inputs.filter(|input| table.as_ref().is_none_or(|table| input.name == *table)) {
            relation.columns.extend(input.relation.columns.iter().cloned());
            relation.has_unknown_columns |= input.relation.has_unknown_columns;
        }
    }

    /// The clauses that group, sort and thin out the rows. They may name the select's own columns.
    fn add_keys(&mut self, select: &Select, order: Option<&OrderBy>, relation: &mut Relation) {
        let mut keys: Vec<_> = select.having.iter().chain(&select.qualify).collect();
        match &select.group_by {
            GroupByExpr::Expressions(grouped, _) => keys.extend(grouped),
            GroupByExpr::All(_) => relation.depend_on_every_column(),
        }
        match &select.distinct {
            Some(Distinct::On(distinct)) => keys.extend(distinct),
            Some(Distinct::Distinct) => relation.depend_on_every_column(),
            Some(Distinct::All) | None => {}
        }
        match order.map(|order| &order.kind) {
            Some(OrderByKind::Expressions(sorted)) => keys.extend(sorted.iter().map(|key| &key.expr)),
            Some(OrderByKind::All(_)) => relation.depend_on_every_column(),
            None => {}
        }
        for key in keys {
            let named = columns_named_by(key, relation).flat_map(|column| column.lineage.parameters.iter().cloned());
            relation.rows.parameters.extend(Vec::from_iter(named));
            relation.rows.parameters.extend(self.read(key).lineage.parameters);
        }
        relation.rows.parameters.extend(self.read(&select.named_window).lineage.parameters);
    }
}

/// The select's own columns that a key names, by their positions or their aliases.
pub(super) fn columns_named_by<'a>(key: &'a Expr, relation: &'a Relation) -> impl Iterator<Item = &'a Column> {
    let is_named = move |(column, position): &(&Column, usize)| match key {
        Expr::Value(value) => matches!(&value.value, Value::Number(digits, _) if digits.parse() == Ok(*position)),
        _ => contains(key, |part| matches!(part, Expr::Identifier(name) if column.name == Some(name_key(&name.value)))),
    };
    relation.columns.iter().zip(1..).filter(is_named).map(|(column, _)| column)
}

fn reads_unfiltered_rows(column: &Column) -> bool {
    !column.lineage.unfiltered.is_empty()
}

/// The name that a column with no alias goes by.
fn own_name(expr: &Expr) -> Option<&Ident> {
    match expr {
        Expr::Identifier(name) => Some(name),
        Expr::CompoundIdentifier(path) => path.last(),
        Expr::Cast { expr, .. } | Expr::Nested(expr) => own_name(expr),
        Expr::Function(call) => call.name.0.last()?.as_ident(),
        _ => None,
    }
}

pub(super) fn partition<'a>(window: &'a WindowType, select: &'a Select) -> &'a [Expr] {
    let base = match window {
        WindowType::WindowSpec(window) if !window.partition_by.is_empty() => return &window.partition_by,
        WindowType::WindowSpec(window) => window.window_name.as_ref(),
        WindowType::NamedWindow(name) => Some(name),
    };
    match select.named_window.iter().find(|named| Some(&named.0) == base).map(|named| &named.1) {
        Some(NamedWindowExpr::WindowSpec(window)) => &window.partition_by,
        _ => &[],
    }
}

/// In a select list, such a function repeats the row for each of its values.
fn makes_rows(expr: &Expr) -> bool {
    matches!(expr, Expr::Function(call) if ["unnest", "generate_series"].contains(&last_part(&call.name).to_lowercase().as_str()))
}
