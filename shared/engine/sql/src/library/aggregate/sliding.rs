//! Aggregates of floats over a frame that slides. DataFusion subtracts a row that leaves, which keeps its rounding
//! error: after 1e17 has passed, a sum of ones is zero. These never subtract.

use std::{collections::VecDeque, sync::Arc};

use datafusion::{
    arrow::{
        array::{ArrayRef, AsArray, Float64Array},
        datatypes::{DataType, Float64Type},
    },
    common::{Result, ScalarValue, internal_err},
    logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature, function::AccumulatorArgs},
    physical_expr::aggregate::{AggregateExprBuilder, AggregateFunctionExpr},
};

/// `function` takes floats. A sum is cheap to keep up; any other is worked out again for each frame, as in PostgreSQL.
pub(crate) fn without_subtracting(function: Arc<AggregateUDF>) -> Arc<AggregateUDF> {
    Arc::new(Sliding(function).into())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Sliding(Arc<AggregateUDF>);

impl AggregateUDFImpl for Sliding {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        self.0.return_type(types)
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let way = match self.0.name() {
            "sum" => Way::Sum { older: Vec::new(), newer: None },
            _ => {
                let builder = AggregateExprBuilder::new(self.0.clone(), call.exprs.to_vec());
                Way::Afresh(builder.schema(Arc::new(call.schema.clone())).alias(call.name).build()?.into())
            }
        };
        Ok(Box::new(Frame { columns: vec![VecDeque::new(); call.exprs.len()], way }))
    }
}

#[derive(Debug)]
struct Frame {
    columns: Vec<VecDeque<Option<f64>>>,
    way: Way,
}

#[derive(Debug)]
enum Way {
    /// `older` has the sums of the frame's first rows, each from one row on, with the next to leave last.
    /// `newer` is the sum of the rest.
    Sum {
        older: Vec<Option<f64>>,
        newer: Option<f64>,
    },
    Afresh(Box<AggregateFunctionExpr>),
}

fn plus(a: Option<f64>, b: Option<f64>) -> Option<f64> {
    a.into_iter().chain(b).reduce(|a, b| a + b)
}

impl Accumulator for Frame {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.columns
            .iter_mut()
            .zip(values)
            .for_each(|(column, values)| column.extend(values.as_primitive::<Float64Type>()));
        if let Way::Sum { newer, .. } = &mut self.way {
            *newer = values[0].as_primitive::<Float64Type>().iter().fold(*newer, plus);
        }
        Ok(())
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for _ in 0..values[0].len() {
            if let Way::Sum { older, newer } = &mut self.way {
                if older.is_empty() {
                    self.columns[0]
                        .iter()
                        .rev()
                        .for_each(|value| older.push(plus(*value, older.last().copied().flatten())));
                    *newer = None;
                }
                older.pop();
            }
            self.columns.iter_mut().for_each(|column| _ = column.pop_front());
        }
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        match &self.way {
            Way::Sum { older, newer } => Ok(plus(older.last().copied().flatten(), *newer).into()),
            Way::Afresh(function) => {
                let mut accumulator = function.create_accumulator()?;
                let columns = self.columns.iter().map(|column| Arc::new(Float64Array::from_iter(column)) as ArrayRef);
                accumulator.update_batch(&columns.collect::<Vec<_>>())?;
                accumulator.evaluate()
            }
        }
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        internal_err!("a frame is never split")
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        internal_err!("a frame is never split")
    }

    fn size(&self) -> usize {
        self.columns.iter().map(|column| 2 * column.capacity() * size_of::<Option<f64>>()).sum()
    }
}
