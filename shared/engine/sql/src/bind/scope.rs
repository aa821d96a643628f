//! Finds the column that a name means.

use std::{collections::HashMap, ops::ControlFlow};

use reportq_catalog::did_you_mean;
use sqlparser::ast::{self, Ident, VisitMut, VisitorMut};

use super::{Binder, Missing, Output, key_of};
use crate::{
    refusal::{Refusal, Result, refuse},
    value::Value,
};

/// Marks an identifier that holds a column's position in its scope. No SQL can spell one.
const POSITION_QUOTE: char = '\0';

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Everywhere,
    /// A key of `using`, which the joined key stands for unless its table is named.
    Qualified,
    /// A second name for a column, which `*` leaves out.
    ByName,
}

#[derive(Clone)]
pub(super) struct Column {
    pub table: Option<String>,
    pub output: Output,
    pub reach: Reach,
}

#[derive(Clone, Default)]
pub(super) struct Scope {
    pub columns: Vec<Column>,
    pub tables: Vec<String>,
    positions: HashMap<String, Vec<usize>>,
}

impl Scope {
    pub fn new(columns: Vec<Column>, tables: Vec<String>) -> Self {
        let mut positions: HashMap<_, Vec<_>> = HashMap::new();
        for (at, column) in columns.iter().enumerate() {
            positions.entry(column.output.key.clone()).or_default().push(at);
        }
        Self { columns, tables, positions }
    }

    pub fn of(table: Option<String>, outputs: Vec<Output>) -> Self {
        let columns =
            outputs.into_iter().map(|output| Column { table: table.clone(), output, reach: Reach::Everywhere });
        Self::new(columns.collect(), table.into_iter().collect())
    }

    pub fn beside(self, other: Self) -> Result<Self> {
        if let Some(table) = other.tables.iter().find(|table| self.tables.contains(table)) {
            refuse!("two tables here are called `{table}`; give one an alias");
        }
        Ok(Self::new([self.columns, other.columns].concat(), [self.tables, other.tables].concat()))
    }

    pub fn find(&self, qualifier: Option<&str>, key: &str) -> Result<Option<usize>> {
        let is_meant = |at: &&usize| match qualifier {
            Some(_) => self.columns[**at].table.as_deref() == qualifier,
            None => self.columns[**at].reach != Reach::Qualified,
        };
        let mut found: Vec<_> = self.positions.get(key).into_iter().flatten().filter(is_meant).copied().collect();
        if found.iter().any(|at| self.columns[*at].reach != Reach::ByName) {
            found.retain(|at| self.columns[*at].reach != Reach::ByName);
        }
        match found[..] {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            [first, second, ..] => match (&self.columns[first].table, &self.columns[second].table) {
                (Some(a), Some(b)) if a != b => {
                    refuse!("several tables have this column; write `{a}.{key}` or `{b}.{key}`")
                }
                _ => refuse!("several columns have this name; give them aliases"),
            },
        }
    }

    /// An expression in a form that is equal for two spellings of one thing, such as `(o.qty)` and `QTY`.
    pub fn signature(&self, expr: &ast::Expr) -> ast::Expr {
        let mut signature = expr.clone();
        let _ = signature.visit(&mut Respell { scope: self, subqueries: 0 });
        signature
    }
}

pub(super) fn by_position(at: usize) -> ast::Expr {
    ast::Expr::Identifier(Ident { quote_style: Some(POSITION_QUOTE), ..Ident::new(at.to_string()) })
}

pub(super) fn is_position(expr: &ast::Expr) -> bool {
    name_parts(expr).and_then(position_in).is_some()
}

fn position_in(parts: &[Ident]) -> Option<usize> {
    parts.first().filter(|ident| ident.quote_style == Some(POSITION_QUOTE))?.value.parse().ok()
}

pub(super) fn name_parts(expr: &ast::Expr) -> Option<&[Ident]> {
    match expr {
        ast::Expr::Identifier(ident) => Some(std::slice::from_ref(ident)),
        ast::Expr::CompoundIdentifier(parts) => Some(parts),
        _ => None,
    }
}

struct Respell<'a> {
    scope: &'a Scope,
    /// A subquery's names are its own.
    subqueries: usize,
}

impl VisitorMut for Respell<'_> {
    type Break = ();

    fn pre_visit_query(&mut self, _: &mut ast::Query) -> ControlFlow<()> {
        self.subqueries += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut ast::Query) -> ControlFlow<()> {
        self.subqueries -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_ident(&mut self, ident: &mut Ident) -> ControlFlow<()> {
        ident.value = key_of(ident);
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut ast::Expr) -> ControlFlow<()> {
        let position = match name_parts(expr).filter(|parts| self.subqueries == 0 && position_in(parts).is_none()) {
            Some([column]) => self.scope.find(None, &column.value).ok().flatten(),
            Some([table, column]) => self.scope.find(Some(&table.value), &column.value).ok().flatten(),
            _ => None,
        };
        match (position, &mut *expr) {
            // The two keys of an inner join's `using` are one column.
            (Some(at), _) => {
                let own = &self.scope.columns[at].output;
                let mut namesakes = self.scope.positions[&own.key].iter().copied();
                *expr = by_position(
                    namesakes
                        .find(|other| self.scope.columns[*other].output.value.expr == own.value.expr)
                        .unwrap_or(at),
                );
            }
            (_, ast::Expr::Nested(inner)) => *expr = std::mem::replace(inner, by_position(0)),
            (_, ast::Expr::Cast { kind: kind @ ast::CastKind::DoubleColon, .. }) => *kind = ast::CastKind::Cast,
            _ => {}
        }
        ControlFlow::Continue(())
    }
}

impl Binder<'_> {
    pub(super) fn column(&mut self, parts: &[Ident]) -> Result<Value> {
        let innermost = self.levels.len() - 1;
        if let Some(at) = position_in(parts) {
            return self.column_at(innermost, at);
        }
        self.line = parts[0].span.start.line as usize;
        let keys: Vec<_> = parts.iter().map(key_of).collect();
        for depth in (0..=innermost).rev() {
            let scope = &self.levels[depth].scope;
            let is_qualified = keys.len() > 1 && scope.tables.contains(&keys[0]);
            let (qualifier, key) = if is_qualified { (Some(keys[0].as_str()), &keys[1]) } else { (None, &keys[0]) };
            let fields = &parts[1 + usize::from(is_qualified)..];
            let found = scope.find(qualifier, key)?;
            // `a.b` is a field of the column `a` only if that has fields.
            let has_fields =
                |at: &usize| is_qualified || fields.is_empty() || scope.columns[*at].output.value.storage.is_nested();
            match found.filter(has_fields) {
                Some(at) => {
                    let column =
                        self.column_at(depth, at).or_else(|ungrouped| self.aliased(&keys).unwrap_or(Err(ungrouped)))?;
                    return fields
                        .iter()
                        .try_fold(column, |record, field| self.subscript(record, Value::quoted(&field.value)));
                }
                None if is_qualified => break,
                None if depth == innermost
                    && let Some(value) = self.aliased(&keys) =>
                {
                    return value;
                }
                None => {}
            }
        }
        Err(self.no_column(&keys))
    }

    fn column_at(&self, depth: usize, at: usize) -> Result<Value> {
        let level = &self.levels[depth];
        let output = &level.scope.columns[at].output;
        match &level.grouping {
            Some(grouping) => grouping.key_for(&level.scope.signature(&by_position(at)), output),
            None => Ok(output.value.clone()),
        }
    }

    /// The item of the select list that has this alias. Its own expression sees no aliases.
    fn aliased(&mut self, keys: &[String]) -> Option<Result<Value>> {
        let at = self.level().aliases.iter().position(|(alias, _)| std::slice::from_ref(alias) == keys)?;
        let aliases = std::mem::take(&mut self.level().aliases);
        let value = self.value(&aliases[at].1);
        self.level().aliases = aliases;
        Some(value)
    }

    fn no_column(&mut self, keys: &[String]) -> Refusal {
        let (qualifier, key) = (keys.len().checked_sub(2).map(|at| keys[at].clone()), &keys[keys.len() - 1]);
        let scopes = || self.levels.iter().rev().map(|level| &level.scope);
        let tables: Vec<_> = scopes().flat_map(|scope| &scope.tables).map(String::as_str).collect();
        if let Some(table) = qualifier.as_deref().filter(|table| !tables.contains(table)) {
            let message = format!(
                "no table is called `{table}` here, only {}{}",
                tables.join(", "),
                did_you_mean(table, &tables)
            );
            return Refusal::new(message).on_line(self.line);
        }
        let columns =
            scopes().flat_map(|scope| &scope.columns).filter(|column| qualifier.is_none() || column.table == qualifier);
        let known: Vec<_> = columns
            .filter(|column| column.reach != Reach::ByName)
            .map(|column| column.output.header.as_str())
            .collect();
        let listed =
            if known.is_empty() { String::new() } else { format!("; the columns are {:.600}", known.join(", ")) };
        let message = format!("there is no column `{}` here{listed}{}", keys.join("."), did_you_mean(key, &known));
        self.missing = Some(Missing { qualifier, key: key.clone(), is_join_key: false });
        Refusal::new(message).on_line(self.line)
    }
}
