//! Subqueries in expressions. One that reads the outer row, or that `in` searches, becomes a join.

use datafusion::{
    arrow::datatypes::DataType,
    functions_aggregate::expr_fn::{count, first_value, max},
    logical_expr::{Expr, Operator, ident, lit, not, when},
};
use sqlparser::ast::{self, BinaryOperator, UnaryOperator};

use super::{Binder, Relation, condition::parts_of_row};
use crate::{
    kernel,
    library::{Aggregation, Collector, Primitive},
    refusal::{OrRefuse, Result, refuse},
    tree::{JoinKind, Name, Node},
    value::{Kind, Value},
};

/// Rows that are to be joined to those of a select.
pub(super) struct Lookup {
    pub node: Node,
    kind: JoinKind,
    pub on: Expr,
}

/// The terms of a chain of `and`.
pub(super) fn terms(condition: &ast::Expr) -> Vec<&ast::Expr> {
    let (mut terms, mut pending) = (Vec::new(), vec![condition]);
    while let Some(term) = pending.pop() {
        match term {
            ast::Expr::BinaryOp { left, op: BinaryOperator::And, right } => pending.extend([&**right, &**left]),
            ast::Expr::Nested(inner) => pending.push(inner),
            _ => terms.push(term),
        }
    }
    terms
}

impl Binder<'_> {
    pub(super) fn with_lookups(&self, node: Node, lookups: Vec<Lookup>) -> Result<Node> {
        lookups.into_iter().try_fold(node, |node, lookup| {
            Ok(node.join_correlated(&lookup.node, lookup.kind, lookup.on, &self.names)?.into_lookup())
        })
    }

    /// The plain terms come first, so that fewer rows are looked up.
    pub(super) fn filtered(&mut self, node: Node, condition: Option<&ast::Expr>) -> Result<Node> {
        let (mut plain, mut later) = (Vec::new(), Vec::new());
        for term in condition.map(terms).unwrap_or_default() {
            let before = self.level().lookups.len();
            let bound = self.filter_term(term);
            let bound = self.blame(term, bound)?;
            if self.level().lookups.len() == before { plain.extend(bound) } else { later.extend(bound) }
        }
        let lookups = std::mem::take(&mut self.level().lookups);
        Ok(self.with_lookups(node.filter(plain), lookups)?.filter(later))
    }

    /// `None` for a term that a join alone carries out.
    fn filter_term(&mut self, term: &ast::Expr) -> Result<Option<Expr>> {
        let (node, on, is_negated) = match term {
            ast::Expr::InSubquery { expr, subquery, negated: false } => {
                let (relation, on, _) = self.matches(expr, Operator::Eq, subquery)?;
                (relation.node, on, false)
            }
            ast::Expr::Exists { subquery, negated } => (self.query(subquery)?.node, lit(true), *negated),
            ast::Expr::UnaryOp { op: UnaryOperator::Not, expr }
                if let ast::Expr::Exists { subquery, negated } = &**expr =>
            {
                (self.query(subquery)?.node, lit(true), !negated)
            }
            _ => return self.condition(term).map(Some),
        };
        if on == lit(true) && node.outer_columns().is_empty() {
            return self.has_rows(node).map(|exists| Some(if is_negated { not(exists) } else { exists }));
        }
        self.level().lookups.push(Lookup { node, kind: if is_negated { JoinKind::Anti } else { JoinKind::Semi }, on });
        Ok(None)
    }

    pub(super) fn exists(&mut self, subquery: &ast::Query) -> Result<Expr> {
        let node = self.query(subquery)?.node;
        self.has_rows(node)
    }

    fn has_rows(&mut self, node: Node) -> Result<Expr> {
        if !node.outer_columns().is_empty() {
            return Ok(self.mark(node, lit(true)));
        }
        let first = Node::Limit { input: node.into(), skip: 0, fetch: Some(1) };
        Ok(self.aggregated(first, count(lit(1_i64)))?.gt(lit(0_i64)))
    }

    fn mark(&mut self, node: Node, on: Expr) -> Expr {
        let name = self.names.fresh();
        self.level().lookups.push(Lookup { node, kind: JoinKind::Mark(name.clone()), on });
        ident(name)
    }

    fn aggregated(&mut self, input: Node, call: Expr) -> Result<Expr> {
        let name = self.names.fresh();
        self.of_one_row(
            Node::Aggregate { input: input.into(), keys: Vec::new(), calls: vec![(name.clone(), call)] },
            ident(name),
        )
    }

    /// An expression over a node that has exactly one row.
    fn of_one_row(&mut self, node: Node, expr: Expr) -> Result<Expr> {
        let alone = node.clone().project(vec![(self.names.fresh(), expr.clone())]);
        if alone.outer_columns().is_empty() {
            let stand_in = self.planner.scalar(&alone)?;
            self.lineage.planned_apart.push(node);
            self.lineage.subqueries.insert(stand_in.clone(), expr);
            return Ok(stand_in);
        }
        self.level().lookups.push(Lookup { node, kind: JoinKind::Inner, on: lit(true) });
        Ok(expr)
    }

    /// The subquery, the condition that one of its rows matches, and what is compared with them.
    fn matches(
        &mut self,
        row: &ast::Expr,
        operator: Operator,
        subquery: &ast::Query,
    ) -> Result<(Relation, Expr, Vec<Value>)> {
        let (own, relation) = (self.values(parts_of_row(row))?, self.query(subquery)?);
        let on = self.compare_rows(operator, own.clone(), relation.values())?;
        Ok((relation, on, own))
    }

    /// `row operator any (subquery)`, which is null where nothing matches but something might.
    pub(super) fn any_of(&mut self, row: &ast::Expr, operator: Operator, subquery: &ast::Query) -> Result<Expr> {
        let (relation, on, own) = self.matches(row, operator, subquery)?;
        let is_found = self.mark(relation.node.clone(), on.clone());
        let is_unknown = match (&own[..], &relation.columns[..]) {
            ([own], [column]) => {
                let mut made = Vec::new();
                let is_null = self.column_for(column.value.expr.clone().is_null(), &mut made);
                // Null if there are no rows.
                let has_null = self.aggregated(relation.node.project(made), max(is_null))?;
                has_null.clone().is_true().or(has_null.is_not_null().and(own.expr.clone().is_null()))
            }
            _ => self.mark(relation.node, on.is_null()),
        };
        Ok(when(is_found, lit(true)).when(not(is_unknown), lit(false)).end()?)
    }

    fn one_column(&mut self, subquery: &ast::Query) -> Result<(Node, Value)> {
        let relation = self.query(subquery)?;
        let mut relation = self.computed(relation)?;
        match relation.columns.len() {
            1 => Ok((relation.node, relation.columns.remove(0).value)),
            count => refuse!("the subquery gives {count} columns where one value is wanted; select one, or join it"),
        }
    }

    pub(super) fn scalar(&mut self, subquery: &ast::Query) -> Result<Value> {
        let (node, value) = self.one_column(subquery)?;
        if value.storage.is_null() {
            return Ok(value);
        } else if node.has_one_row() {
            return Ok(value.picked(self.of_one_row(node, value.expr.clone())?));
        }
        let mut calls = Vec::new();
        let first = value.picked(self.column_for(first_value(value.expr.clone(), Vec::new()), &mut calls));
        let rows = Value::new(self.column_for(count(lit(1_i64)), &mut calls), DataType::Int64);
        let only = kernel::call("only row", vec![first, rows], value.storage.clone(), |batch| {
            for row in 0..batch.rows {
                let advice = "a subquery gives several rows where one value is wanted; add `order by … limit 1`, or an aggregate";
                (batch.read::<i64>(1, row)? <= Some(1)).then_some(()).or_refuse(advice)?;
            }
            batch.full(0)
        });
        kernel::locate(&only.expr, self.line);
        Ok(value.picked(self.of_one_row(Node::Aggregate { input: node.into(), keys: Vec::new(), calls }, only.expr)?))
    }

    /// `array(subquery)`, which is empty where there are no rows.
    pub(super) fn array_of_rows(&mut self, subquery: &ast::Query) -> Result<Value> {
        let (node, value) = self.one_column(subquery)?;
        let mut rows = OverRows { binder: self, position: self.names.fresh(), calls: Vec::new() };
        let call = Aggregation {
            name: "array_agg",
            arguments: vec![value],
            is_distinct: false,
            order: Vec::new(),
            is_within_group: false,
        };
        let array = self.library.aggregate(call, &mut rows)?;
        let all =
            Node::Aggregate { input: node.numbered(Some(rows.position)).into(), keys: Vec::new(), calls: rows.calls };
        let array = array.picked(self.of_one_row(all, array.expr.clone())?);
        self.library.call("coalesce", [array, self.library.array_of(Vec::new())?.of_kind(Kind::Array)])
    }
}

struct OverRows<'a> {
    binder: &'a Binder<'a>,
    position: Name,
    calls: Vec<(Name, Expr)>,
}

impl Collector for OverRows<'_> {
    fn collect(&mut self, primitive: Primitive) -> Result<Expr> {
        let call = primitive.function.call(primitive.arguments.into_iter().map(|argument| argument.expr).collect());
        Ok(self.binder.column_for(call, &mut self.calls))
    }

    fn position(&mut self) -> Option<Value> {
        Some(Value::new(ident(&self.position), DataType::Int64))
    }
}
