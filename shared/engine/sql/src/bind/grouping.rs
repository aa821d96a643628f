//! `group by`, its grouping sets, and the aggregates over its groups.

mod keys;

use std::sync::Arc;

use datafusion::{
    arrow::{
        array::{Int64Array, RecordBatch},
        datatypes::DataType,
    },
    datasource::MemTable,
    functions::core::expr_fn::coalesce,
    functions_aggregate::expr_fn::{count, first_value},
    logical_expr::{Expr, expr::AggregateFunction, ident, lit, when},
};
use sqlparser::ast;

use super::{Binder, Output, Relation, call::Call, subquery::Lookup};
use crate::{
    kernel,
    library::{Aggregation, Collector, Primitive},
    refusal::{OrRefuse, Refusal, Result, refuse},
    tree::{JoinKind, Name, Node, unchanged, zero_where_missing},
    value::{Kind, Value},
};

#[derive(Default)]
pub(super) struct Grouping {
    /// Each key as it is written, and as the groups have it.
    keys: Vec<(ast::Expr, Value)>,
    key_columns: Vec<(Name, Expr)>,
    sets: Option<Sets>,
    /// Computed for each row, before the rows are grouped.
    inputs: Vec<(Name, Expr)>,
    lookups: Vec<Lookup>,
    position: Option<Name>,
    calls: Vec<(Name, Expr)>,
}

/// Each row is repeated for each set, with null for the keys that the set lacks.
struct Sets {
    /// The column that tells the set, by its position.
    name: Name,
    keys: Vec<Vec<usize>>,
}

impl Grouping {
    pub fn find(&self, signature: &ast::Expr) -> Option<&Value> {
        self.keys.iter().find(|(key, _)| key == signature).map(|(_, value)| value)
    }

    /// Whether it is worth making the signature of this expression.
    pub fn may_have(&self, expr: &ast::Expr) -> bool {
        super::scope::name_parts(expr).is_some()
            || self.keys.iter().any(|(key, _)| std::mem::discriminant(key) == std::mem::discriminant(expr))
    }

    pub fn key_for(&self, signature: &ast::Expr, column: &Output) -> Result<Value> {
        let advice =
            || format!("`{0}` is not among the keys of `group by`; add it to them, or write `min({0})`", column.header);
        self.find(signature).cloned().ok_or_else(|| Refusal::new(advice()))
    }
}

impl Binder<'_> {
    /// Like [`Self::column_for`], but an expression that is there already is not added again.
    pub(super) fn shared_column(&self, expr: Expr, made: &mut Vec<(Name, Expr)>) -> Expr {
        match made.iter().find(|(_, known)| *known == expr && !expr.is_volatile()) {
            Some((name, _)) => ident(name),
            None => self.column_for(expr, made),
        }
    }

    /// Groups by `value`, and gives it as the groups have it.
    fn add_key(&self, grouping: &mut Grouping, value: Value) -> Result<Value> {
        let typed =
            if value.storage.is_null() { self.library.convert(value.clone(), Kind::Boolean)? } else { value.clone() };
        let key = self.library.equality_key(typed.clone())?;
        let is_own_key = key.expr == typed.expr;
        let column = self.column_for(key.expr, &mut grouping.key_columns);
        if is_own_key {
            return Ok(if value.storage.is_null() { Value::null() } else { value.picked(column) });
        }
        // Equal intervals, and equal JSON, may be spelled differently. The group has one of the spellings.
        let any = self.column_for(
            first_value(self.column_for(typed.expr, &mut grouping.inputs), Vec::new()),
            &mut grouping.calls,
        );
        Ok(value.picked(when(column.is_not_null(), any).end()?))
    }

    pub(super) fn distinct(&self, relation: Relation) -> Result<Relation> {
        self.grouped_by_all(relation, Vec::new())
    }

    pub(super) fn grouped_by_all(&self, relation: Relation, calls: Vec<(Name, Expr)>) -> Result<Relation> {
        let mut grouping = Grouping { calls, ..Grouping::default() };
        let key = |output: Output| Ok(Output { value: self.add_key(&mut grouping, output.value)?, ..output });
        let columns = relation.columns.into_iter().map(key).collect::<Result<_>>()?;
        Ok(Relation { node: self.grouped(relation.node, grouping)?, columns })
    }

    pub(super) fn grouped(&self, node: Node, grouping: Grouping) -> Result<Node> {
        let Grouping { mut key_columns, sets, mut inputs, lookups, position, mut calls, .. } = grouping;
        let node = self.with_lookups(node.numbered(position), lookups)?;
        if key_columns.is_empty() && calls.is_empty() {
            calls.push((self.names.fresh(), count(lit(1_i64))));
        }
        let mut keys: Vec<_> = key_columns.iter().map(|(name, _)| name.clone()).collect();
        let Some(sets) = sets else {
            return Ok(Node::Aggregate { input: node.extend(inputs).extend(key_columns).into(), keys, calls });
        };
        let (set, every) = (self.names.fresh(), (0..sets.keys.len() as i64).map(Value::literal).collect());
        for (at, (_, key)) in key_columns.iter_mut().enumerate() {
            *key =
                when(is_among(&set, sets.having(|keys| keys.contains(&at))), self.column_for(key.clone(), &mut inputs))
                    .end()?;
        }
        inputs.push((set.clone(), self.library.array_of(every)?.expr));
        let repeated =
            Node::Unnest { input: node.extend(inputs).into(), arrays: vec![set.clone()] }.extend(key_columns);
        let kept: Vec<_> = unchanged(keys.clone()).collect();
        keys.push(set.clone());
        let groups = Node::Aggregate { input: repeated.into(), keys, calls: calls.clone() };
        // A set with no keys has its row even if there are no rows to group.
        let (total, totals) = (self.names.fresh(), Int64Array::from(sets.having(<[_]>::is_empty)));
        let totals = RecordBatch::try_from_iter([(&total, Arc::new(totals) as _)])?;
        let totals = Node::Scan {
            table: Arc::new(MemTable::try_new(totals.schema(), vec![vec![totals]])?),
            columns: vec![total.clone()],
        };
        let joined = totals.join(groups, JoinKind::Full, ident(&total).eq(ident(&set)));
        Ok(zero_where_missing(
            joined,
            [kept, vec![(sets.name, coalesce(vec![ident(set), ident(total)]))]].concat(),
            &calls,
        ))
    }

    pub(super) fn aggregate(&mut self, call: &Call) -> Result<Value> {
        let advice =
            "an aggregate cannot stand in `where`, `on`, `group by` or another aggregate; use `having`, or a subquery";
        let mut grouping = self.level().grouping.take().or_refuse(advice)?;
        // Its arguments see the rows, and not the groups.
        let level = self.level();
        std::mem::swap(&mut level.lookups, &mut grouping.lookups);
        let set_aside = (level.windows.take(), level.arrays_to_unnest.take());
        let bound = self.aggregation(call);
        let level = self.level();
        std::mem::swap(&mut level.lookups, &mut grouping.lookups);
        (level.windows, level.arrays_to_unnest) = set_aside;

        let result = bound.and_then(|(aggregation, filter)| {
            self.refuse_outer_aggregate(&aggregation)?;
            let mut collector = OverGroups { binder: self, grouping: &mut grouping, filter };
            self.library.aggregate(aggregation, &mut collector)
        });
        self.level().grouping = Some(grouping);
        result
    }

    /// With its `filter`.
    pub(super) fn aggregation<'c>(&mut self, call: &'c Call) -> Result<(Aggregation<'c>, Option<Expr>)> {
        let arguments = self.values(call.arguments.iter().copied())?;
        let mut filters =
            Vec::from_iter(call.function.filter.as_ref().map(|filter| self.condition(filter)).transpose()?);
        filters.extend(arguments.first().filter(|_| call.ignores_nulls).map(|value| value.expr.clone().is_not_null()));
        let is_within_group = !call.function.within_group.is_empty();
        let order = self.keys_of_call(if is_within_group { &call.function.within_group } else { call.order })?;
        let aggregation =
            Aggregation { name: &call.name, arguments, is_distinct: call.is_distinct, order, is_within_group };
        Ok((aggregation, filters.into_iter().reduce(Expr::and)))
    }

    /// In PostgreSQL, such a call aggregates the rows of the enclosing query.
    fn refuse_outer_aggregate(&self, call: &Aggregation) -> Result<()> {
        let read: Vec<_> = call.arguments.iter().flat_map(|value| value.expr.column_refs()).collect();
        let outer = self.levels[..self.levels.len() - 1].iter().flat_map(|level| &level.scope.columns);
        let outer: Vec<_> = outer.filter_map(|column| column.output.value.expr.try_as_col()).collect();
        if !read.is_empty() && read.iter().all(|column| outer.contains(column)) {
            refuse!("the aggregate reads only columns of the enclosing query; move it there");
        }
        Ok(())
    }

    /// `grouping(a, b)`: a bit for each key, which is set where the row's set lacks it.
    pub(super) fn grouping_bits(&mut self, call: &Call) -> Result<Value> {
        let level = self.levels.last().expect("a call is bound within a level");
        let grouping =
            level.grouping.as_ref().or_refuse("`grouping` needs a `group by`, and cannot stand inside an aggregate")?;
        let position =
            |key: &&ast::Expr| grouping.keys.iter().position(|(known, _)| *known == level.scope.signature(key));
        let asked = call.arguments.iter().map(position).collect::<Option<Vec<_>>>().filter(|asked| asked.len() < 32);
        let asked = asked.or_refuse("the arguments of `grouping` must be keys of `group by`")?;
        let Some(sets) = &grouping.sets else { return Ok(Value::literal(0_i64)) };
        let bits: Vec<i64> = sets
            .keys
            .iter()
            .map(|keys| asked.iter().fold(0, |bits, key| 2 * bits + i64::from(!keys.contains(key))))
            .collect();
        self.library.apply(
            &format!("grouping {bits:?}"),
            [Value::new(ident(&sets.name), DataType::Int64)],
            move |set: i64| bits[set as usize],
        )
    }
}

impl Sets {
    fn having(&self, test: impl Fn(&[usize]) -> bool) -> Vec<i64> {
        (0..).zip(&self.keys).filter(|(_, keys)| test(keys)).map(|(set, _)| set).collect()
    }
}

fn is_among(set: &str, sets: Vec<i64>) -> Expr {
    ident(set).in_list(sets.into_iter().map(lit).collect(), false)
}

impl Binder<'_> {
    /// A primitive's arguments and filter as columns. What may fail is computed only for the rows that `filter` keeps.
    pub(super) fn as_columns(
        &self,
        primitive: &Primitive,
        filter: Option<&Expr>,
        made: &mut Vec<(Name, Expr)>,
    ) -> Result<(Vec<Expr>, Option<Expr>)> {
        let mut column = |expr: &Expr| {
            Ok(match filter {
                _ if expr.as_literal().is_some() => expr.clone(),
                Some(filter) if kernel::may_fail(expr) => {
                    self.shared_column(when(filter.clone(), expr.clone()).end()?, made)
                }
                _ => self.shared_column(expr.clone(), made),
            })
        };
        let arguments = primitive.arguments.iter().map(|argument| column(&argument.expr)).collect::<Result<_>>()?;
        let own = primitive.filter.as_ref().map(column).transpose()?;
        Ok((
            arguments,
            filter.map(|filter| self.shared_column(filter.clone(), made)).into_iter().chain(own).reduce(Expr::and),
        ))
    }
}

struct OverGroups<'a> {
    binder: &'a Binder<'a>,
    grouping: &'a mut Grouping,
    filter: Option<Expr>,
}

impl Collector for OverGroups<'_> {
    fn collect(&mut self, primitive: Primitive) -> Result<Expr> {
        let inputs = &mut self.grouping.inputs;
        let (arguments, filter) = self.binder.as_columns(&primitive, self.filter.as_ref(), inputs)?;
        let order = primitive
            .order
            .iter()
            .map(|key| key.with_expr(self.binder.shared_column(key.expr.clone(), inputs)))
            .collect();
        let call = AggregateFunction::new_udf(
            primitive.function,
            arguments,
            primitive.is_distinct,
            filter.map(Box::new),
            order,
            None,
        );
        Ok(self.binder.shared_column(Expr::AggregateFunction(call), &mut self.grouping.calls))
    }

    fn position(&mut self) -> Option<Value> {
        let name = self.grouping.position.get_or_insert_with(|| self.binder.names.fresh());
        Some(Value::new(ident(name.clone()), DataType::Int64))
    }
}
