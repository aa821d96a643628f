//! `union`, `intersect`, `except` and `values`.

use std::sync::Arc;

use datafusion::{
    arrow::{
        array::{RecordBatch, RecordBatchOptions},
        datatypes::{DataType, Field, Schema},
    },
    common::ScalarValue,
    datasource::MemTable,
    functions_aggregate::expr_fn::count,
    logical_expr::{Expr, ident, lit},
};
use sqlparser::ast::{self, SetExpr, SetOperator, SetQuantifier};

use super::{Binder, Output, Relation, scope::Scope};
use crate::{
    library::{Library, Purpose},
    refusal::{Result, refuse},
    tree::{Name, Node},
    value::{Places, Value},
};

/// The columns that several arms share, and each arm's expressions for them.
struct Stacked {
    values: Vec<Value>,
    names: Vec<Name>,
    arms: Vec<Vec<Expr>>,
}

impl Binder<'_> {
    /// A long chain leans to the left, so it is walked in a loop, and its unions are made at once.
    pub(super) fn set_operation(&mut self, mut first: &SetExpr) -> Result<Relation> {
        let mut later = Vec::new();
        while let SetExpr::SetOperation { left, op, set_quantifier, right } = first {
            later.push((*op, *set_quantifier, &**right));
            first = left;
        }
        later.reverse();
        let mut relation = self.body(first)?;
        for run in later.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1) && a.0 == SetOperator::Union) {
            let (operator, quantifier, _) = run[0];
            let mut arms = vec![relation];
            for (_, _, arm) in run {
                arms.push(self.body(arm)?);
            }
            if matches!(quantifier, SetQuantifier::ByName | SetQuantifier::AllByName | SetQuantifier::DistinctByName) {
                match_by_name(&mut arms);
            }
            let keeps_repeats = matches!(quantifier, SetQuantifier::All | SetQuantifier::AllByName);
            relation = match operator {
                SetOperator::Union if keeps_repeats => self.union(arms)?,
                SetOperator::Union => self.distinct(self.union(arms)?)?,
                _ => self.counted(arms, operator == SetOperator::Intersect, keeps_repeats)?,
            };
        }
        Ok(relation)
    }

    fn stack(&self, rows: Vec<Vec<Value>>) -> Result<Stacked> {
        let width = rows[0].len();
        if let Some(other) = rows.iter().find(|row| row.len() != width) {
            refuse!("one part gives {width} columns and another {}; they must give as many", other.len());
        }
        let mut stacked = Stacked { values: Vec::new(), names: Vec::new(), arms: vec![Vec::new(); rows.len()] };
        for at in 0..width {
            let aligned = self.library.align(rows.iter().map(|row| row[at].clone()).collect(), Purpose::Combine)?;
            let mut add = |each: &[Value]| {
                stacked.arms.iter_mut().zip(each).for_each(|(arm, value)| arm.push(value.expr.clone()));
                stacked.names.push(self.names.fresh());
                ident(&stacked.names[stacked.names.len() - 1])
            };
            let value = if aligned[0].storage.is_null() {
                Value::null()
            } else {
                let notes = Library::joint_notes(&aligned, |places| Ok(Places::PerRow(add(&places).into())))?;
                aligned[0].picked(add(&aligned)).with_notes(notes)
            };
            stacked.values.push(value);
        }
        Ok(stacked)
    }

    fn union(&self, mut arms: Vec<Relation>) -> Result<Relation> {
        if arms.len() == 1 {
            return Ok(arms.remove(0));
        }
        let Stacked { values, names, arms: exprs } = self.stack(arms.iter().map(Relation::values).collect())?;
        let columns =
            arms[0].columns.iter().zip(values).map(|(output, value)| Output { value, ..output.clone() }).collect();
        let arms = arms
            .into_iter()
            .zip(exprs)
            .map(|(arm, exprs)| Arc::new(arm.node.project(names.iter().cloned().zip(exprs).collect())));
        Ok(Relation { node: Node::Union { arms: arms.collect() }, columns })
    }

    /// One part of a recursive query, in the types of these columns.
    pub(super) fn arm(&self, relation: Relation, columns: &[Value]) -> Result<Node> {
        let typed = relation.values().into_iter().zip(columns).filter(|(_, like)| !like.storage.is_null());
        let made = typed.map(|(value, like)| Ok((like.expr.to_string(), self.library.convert_like(value, like)?.expr)));
        Ok(relation.node.project(made.collect::<Result<_>>()?))
    }

    /// `intersect` or `except`, from how often each side has a row.
    fn counted(&self, mut arms: Vec<Relation>, intersects: bool, keeps_repeats: bool) -> Result<Relation> {
        for (side, arm) in arms.iter_mut().enumerate() {
            let marks = [0, 1].map(|marked| Value::literal(ScalarValue::Boolean((side == marked).then_some(true))));
            arm.columns.extend(marks.map(|mark| Output::new("", mark)));
        }
        let mut both = self.union(arms)?;
        let marks = both.columns.split_off(both.columns.len() - 2);
        let calls: Vec<_> = marks.into_iter().map(|mark| (self.names.fresh(), count(mark.value.expr))).collect();
        let [left, right] = [0, 1].map(|side| Value::new(ident(&calls[side].0), DataType::Int64));
        let mut relation = self.grouped_by_all(both, calls)?;
        let copies = move |left: i64, right: i64| match (intersects, keeps_repeats) {
            (true, _) => left.min(right),
            (false, true) => left - right,
            (false, false) => i64::from(right == 0),
        };
        let copies = self.library.apply(&format!("copies {intersects} {keeps_repeats}"), [left, right], copies)?;
        relation.node = if keeps_repeats {
            let (name, series) = (
                self.names.fresh(),
                self.library.rows_of("generate_series", vec![Value::literal(1_i64), copies])?.remove(0),
            );
            Node::Unnest {
                input: relation.node.extend(vec![(name.clone(), series.array.expr)]).into(),
                arrays: vec![name],
            }
        } else {
            relation.node.filter(vec![copies.expr.gt(lit(0_i64))])
        };
        Ok(relation)
    }

    pub(super) fn rows_of_values(&mut self, values: &ast::Values) -> Result<Relation> {
        let name = |(at, value)| Output::new(&format!("column{}", at + 1), value);
        let mut rows = Vec::new();
        for row in &values.rows {
            let (cells, level) = self.within(Scope::default(), |binder| binder.values(row.iter()))?;
            rows.push(Relation {
                node: self.with_lookups(Node::OneRow, level.lookups)?,
                columns: cells.into_iter().enumerate().map(name).collect(),
            });
        }
        let stacked = self.stack(rows.iter().map(Relation::values).collect())?;
        if stacked.arms.iter().flatten().any(|cell| cell.as_literal().is_none()) {
            return self.union(rows);
        }
        let cells = |at: usize| {
            ScalarValue::iter_to_array(stacked.arms.iter().filter_map(move |row| row[at].as_literal().cloned()))
        };
        let arrays = (0..stacked.names.len()).map(cells).collect::<Result<Vec<_>, _>>()?;
        let fields =
            stacked.names.iter().zip(&arrays).map(|(name, array)| Field::new(name, array.data_type().clone(), true));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let batch = RecordBatch::try_new_with_options(
            schema.clone(),
            arrays,
            &RecordBatchOptions::new().with_row_count(Some(rows.len())),
        )?;
        let node =
            Node::Scan { table: Arc::new(MemTable::try_new(schema, vec![vec![batch]])?), columns: stacked.names };
        Ok(Relation { node, columns: stacked.values.into_iter().enumerate().map(name).collect() })
    }
}

/// Gives every arm the columns of all, with null for those that it lacks.
fn match_by_name(arms: &mut [Relation]) {
    let mut all: Vec<Output> = Vec::new();
    for output in arms.iter().flat_map(|arm| &arm.columns) {
        if !all.iter().any(|known| known.key == output.key) {
            all.push(Output { value: Value::null(), ..output.clone() });
        }
    }
    for arm in arms {
        arm.columns = all
            .iter()
            .map(|blank| arm.columns.iter().find(|own| own.key == blank.key).unwrap_or(blank).clone())
            .collect();
    }
}
