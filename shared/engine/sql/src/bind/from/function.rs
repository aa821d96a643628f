//! A function that gives rows, in `from`.

use std::sync::Arc;

use datafusion::{
    arrow::datatypes::{DataType, Field, Schema},
    functions_table::generate_series::{GenSeriesArgs, GenerateSeriesTable},
    logical_expr::{Operator, ident},
};
use sqlparser::ast::{self, TableAlias};

use crate::{
    bind::{
        Binder, Output, Relation,
        scope::{Column, Reach, Scope},
    },
    library::Library,
    refusal::{Result, refuse},
    tree::Node,
    value::Value,
};

/// The name of a series' column, where it has no alias.
const VALUE: &str = "value";

impl Binder<'_> {
    pub(super) fn function_rows(
        &mut self,
        name: &str,
        arguments: &[&ast::Expr],
        with_ordinality: bool,
        alias: Option<&TableAlias>,
        earlier: &Scope,
    ) -> Result<(Node, Scope)> {
        if !Library::gives_rows(name) && name != "range" {
            refuse!(
                "`{name}` gives no rows; in `from` use `generate_series` or `unnest`, and put other functions in the select list"
            );
        }
        let ((values, level), _) = self.within(earlier.clone(), |binder| {
            binder.within(Scope::default(), |binder| binder.values(arguments.iter().copied()))
        })?;
        let is_series = matches!(name, "generate_series" | "range");
        let own_name = alias.map_or(if is_series { VALUE } else { name }, |alias| &alias.name.value);
        let node = self.with_lookups(Node::OneRow, level.lookups)?;
        let relation = match name {
            "range" => self.range(node, values, with_ordinality, own_name)?,
            _ => self.rows_of_function(node, name, values, with_ordinality, own_name)?,
        };
        let (node, scope) = super::named(self.computed(relation)?, alias, Some(name.to_owned()))?;
        let first = &scope.columns[0];
        let other_names = [name, own_name, if is_series { VALUE } else { name }]
            .into_iter()
            .map(|name| Output::new(name, first.output.value.clone()));
        let mut others: Vec<_> =
            other_names.map(|output| Column { table: first.table.clone(), output, reach: Reach::ByName }).collect();
        others.sort_by(|a, b| a.output.key.cmp(&b.output.key));
        others.dedup_by(|a, b| a.output.key == b.output.key);
        Ok((node, Scope::new([scope.columns, others].concat(), scope.tables)))
    }

    fn rows_of_function(
        &self,
        node: Node,
        name: &str,
        arguments: Vec<Value>,
        with_ordinality: bool,
        own_name: &str,
    ) -> Result<Relation> {
        if let Some(series) =
            self.streamed_series(&arguments, own_name).filter(|_| name == "generate_series" && !with_ordinality)
        {
            return Ok(series);
        }
        let mut columns = self.library.rows_of(name, arguments)?;
        if with_ordinality {
            columns.push(self.library.ordinality(&columns)?);
        }
        let mut made = Vec::new();
        let outputs = columns.into_iter().map(|column| {
            let value = self.unnested(&column, &mut made);
            Output::new(column.name.unwrap_or(own_name), value)
        });
        let columns = outputs.collect();
        Ok(Relation {
            node: Node::Unnest {
                arrays: made.iter().map(|(name, _)| name.clone()).collect(),
                input: node.extend(made).into(),
            },
            columns,
        })
    }

    /// A series of integer constants is never held whole, so it may be of any length.
    fn streamed_series(&self, arguments: &[Value], own_name: &str) -> Option<Relation> {
        let (start, end, step) = match arguments.iter().map(Value::constant_integer).collect::<Option<Vec<_>>>()?[..] {
            [start, end] => (start, end, 1),
            [start, end, step] if step != 0 => (start, end, step),
            _ => return None,
        };
        let schema = Arc::new(Schema::new(vec![Field::new(VALUE, DataType::Int64, false)]));
        let table = GenerateSeriesTable::new(
            schema,
            GenSeriesArgs::Int64Args { start, end, step, include_end: true, name: "generate_series" },
        );
        let name = self.names.fresh();
        let columns = vec![Output::new(own_name, Value::new(ident(&name), DataType::Int64))];
        Some(Relation { node: Node::Scan { table: Arc::new(table), columns: vec![name] }, columns })
    }

    /// A series that starts at 0 unless told, and stops short of its end.
    fn range(&self, node: Node, mut bounds: Vec<Value>, with_ordinality: bool, own_name: &str) -> Result<Relation> {
        if bounds.len() == 1 {
            bounds.insert(0, Value::literal(0_i64));
        }
        let series = self.rows_of_function(node, "generate_series", bounds.clone(), with_ordinality, own_name)?;
        let is_short = self.library.compare(Operator::NotEq, series.columns[0].value.clone(), bounds.swap_remove(1))?;
        Ok(Relation { node: series.node.filter(vec![is_short]), ..series })
    }
}
