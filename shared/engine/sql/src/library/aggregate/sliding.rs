//! Aggregates of floats over a frame that slides. DataFusion subtracts a row that leaves, which keeps its rounding
//! error: after 1e17 has passed, a sum of ones is zero. These only ever add.

use std::sync::Arc;

use datafusion::{
    arrow::{
        array::{ArrayRef, AsArray},
        datatypes::{DataType, Float64Type},
    },
    common::{Result, ScalarValue, internal_err},
    logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature, function::AccumulatorArgs},
};

/// The result for a frame that has rows.
type Formula = fn(Moments) -> Option<f64>;

/// By DataFusion's name for the function.
fn formula(name: &str) -> Option<Formula> {
    Some(match name {
        "sum" => |it| Some(it.sum_y),
        "var" => |it| it.of_sample(it.yy),
        "var_pop" => |it| Some(it.yy / it.count),
        "stddev" => |it| it.of_sample(it.yy).map(f64::sqrt),
        "stddev_pop" => |it| Some((it.yy / it.count).sqrt()),
        "covar_samp" => |it| it.of_sample(it.xy),
        "covar_pop" => |it| Some(it.xy / it.count),
        "corr" => |it| (it.xx != 0.0 && it.yy != 0.0).then(|| it.xy / (it.xx * it.yy).sqrt()),
        "regr_avgx" => |it| Some(it.mean_x),
        "regr_avgy" => |it| Some(it.mean_y),
        "regr_sxx" => |it| Some(it.xx),
        "regr_syy" => |it| Some(it.yy),
        "regr_sxy" => |it| Some(it.xy),
        "regr_slope" => Moments::slope,
        "regr_intercept" => |it| Some(it.mean_y - it.slope()? * it.mean_x),
        _ => return None,
    })
}

/// `function` is given floats. One that does not round is left as it is.
pub(crate) fn without_subtracting(function: Arc<AggregateUDF>) -> Arc<AggregateUDF> {
    if formula(function.name()).is_some() { Arc::new(Sliding(function).into()) } else { function }
}

/// Of some pairs `(y, x)`. The last three are sums of products of distances from the means.
#[derive(Clone, Copy, Debug, Default)]
struct Moments {
    count: f64,
    sum_y: f64,
    mean_x: f64,
    mean_y: f64,
    xx: f64,
    yy: f64,
    xy: f64,
}

impl Moments {
    fn of(y: f64, x: f64) -> Self {
        let spread = |value: f64| if value.is_finite() { 0.0 } else { f64::NAN };
        Self { count: 1.0, sum_y: y, mean_x: x, mean_y: y, xx: spread(x), yy: spread(y), xy: spread(x) + spread(y) }
    }

    fn plus(self, other: Self) -> Self {
        if self.count == 0.0 || other.count == 0.0 {
            return if self.count == 0.0 { other } else { self };
        }
        let (count, dx, dy) = (self.count + other.count, other.mean_x - self.mean_x, other.mean_y - self.mean_y);
        let (share, weight) = (other.count / count, self.count * other.count / count);
        Self {
            count,
            sum_y: self.sum_y + other.sum_y,
            mean_x: self.mean_x + dx * share,
            mean_y: self.mean_y + dy * share,
            xx: self.xx + other.xx + dx * dx * weight,
            yy: self.yy + other.yy + dy * dy * weight,
            xy: self.xy + other.xy + dx * dy * weight,
        }
    }

    fn of_sample(self, sum: f64) -> Option<f64> {
        (self.count > 1.0).then(|| sum / (self.count - 1.0))
    }

    fn slope(self) -> Option<f64> {
        (self.xx != 0.0).then(|| self.xy / self.xx)
    }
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

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Float64)
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let formula = formula(self.name()).expect("only such a function is wrapped");
        Ok(Box::new(Frame { formula, older: Vec::new(), newer: Vec::new(), all_newer: Moments::default() }))
    }
}

/// A queue made of two stacks, so that each row is added twice, however long the frame.
#[derive(Debug)]
struct Frame {
    formula: Formula,
    /// For each of the first rows, the moments from it to the last of them. The next to leave is on top.
    older: Vec<Moments>,
    newer: Vec<Moments>,
    all_newer: Moments,
}

impl Accumulator for Frame {
    /// A function of one value has it as both `y` and `x`.
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let [ys, xs] = [0, values.len() - 1].map(|at| values[at].as_primitive::<Float64Type>());
        for (y, x) in ys.iter().zip(xs) {
            let row = y.zip(x).map(|(y, x)| Moments::of(y, x)).unwrap_or_default();
            self.newer.push(row);
            self.all_newer = self.all_newer.plus(row);
        }
        Ok(())
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for _ in 0..values[0].len() {
            if self.older.is_empty() {
                for row in self.newer.drain(..).rev() {
                    self.older.push(row.plus(self.older.last().copied().unwrap_or_default()));
                }
                self.all_newer = Moments::default();
            }
            self.older.pop();
        }
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let all = self.older.last().copied().unwrap_or_default().plus(self.all_newer);
        Ok(Some(all).filter(|all| all.count > 0.0).and_then(self.formula).into())
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        internal_err!("a frame is never split")
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        internal_err!("a frame is never split")
    }

    fn size(&self) -> usize {
        (self.older.capacity() + self.newer.capacity()) * size_of::<Moments>()
    }
}
