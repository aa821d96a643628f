use std::{cmp::Ordering, collections::BTreeMap};

use bigdecimal::{BigDecimal, RoundingMode};
use reportq_catalog::presentation::Total;

use crate::{
    column::Kind,
    value::{Cells, Value},
};

/// An average has this many more decimals than its column.
const AVERAGE_DECIMALS: i64 = 2;

/// A column's running total. Amounts in different currencies are never added, so they have one for each code.
pub type Tallies = BTreeMap<Option<String>, Tally>;

/// The running total of one column. Whole numbers and decimals are exact at any size.
#[derive(Default)]
pub struct Tally {
    count: i64,
    value: Option<Number>,
}

pub enum Number {
    Exact(BigDecimal),
    /// A sum keeps what rounding took from it, so that the error does not grow with the rows.
    Float {
        value: f64,
        lost: f64,
    },
}

/// A finished total.
pub enum Figure {
    None,
    Count(i64),
    Exact(String),
    Float(f64),
}

impl Figure {
    pub fn value(&self) -> Value<'_> {
        match self {
            Self::None => Value::Null,
            Self::Count(count) => Value::Integer(*count),
            Self::Exact(digits) => Value::WideDecimal(digits),
            Self::Float(number) => Value::Float(*number),
        }
    }
}

impl Tally {
    pub fn of(total: Total, kind: Kind, cells: &Cells, rows: impl Iterator<Item = usize>) -> Self {
        let mut tally = Self::default();
        // Most columns never leave 128 bits, and then a piece costs one big number.
        let mut small: Option<i128> = None;
        let scale = if let Kind::Exact(scale) = kind { scale.into() } else { 0 };
        let exact = |units: i128| Number::Exact(BigDecimal::new(units.into(), scale));
        for value in rows.map(|row| cells.get(row)).filter(|value| !matches!(value, Value::Null)) {
            tally.count += 1;
            let mut take_small =
                |units: i128| match small.map_or(Some(units), |so_far| combine_small(total, so_far, units)) {
                    Some(combined) => small = Some(combined),
                    None => tally.take(total, exact(units)),
                };
            match value {
                _ if total == Total::Count => {}
                Value::Integer(number) => take_small(number.into()),
                Value::Decimal(units, _) => take_small(units),
                Value::WideDecimal(digits) => {
                    tally.take(total, Number::Exact(digits.parse().expect("a decimal's digits")))
                }
                Value::Float(value) => tally.take(total, Number::Float { value, lost: 0.0 }),
                _ => {}
            }
        }
        if let Some(units) = small {
            tally.take(total, exact(units));
        }
        tally
    }

    pub fn merge(&mut self, total: Total, later: Self) {
        self.count += later.count;
        if let Some(number) = later.value {
            self.take(total, number);
        }
    }

    fn take(&mut self, total: Total, next: Number) {
        self.value = Some(match (self.value.take(), next) {
            (Some(Number::Exact(so_far)), Number::Exact(next)) => Number::Exact(match total {
                Total::Min => so_far.min(next),
                Total::Max => so_far.max(next),
                _ => so_far + next,
            }),
            (Some(Number::Float { value: a, lost: lost_a }), Number::Float { value: b, lost: lost_b }) => {
                combine_floats(total, a, b, lost_a + lost_b)
            }
            (_, first) => first,
        });
    }

    pub fn finish(&self, total: Total, kind: Kind) -> Figure {
        let scale = if let Kind::Exact(scale) = kind { scale.max(0).into() } else { 0 };
        match (total, &self.value) {
            (Total::Count, _) => Figure::Count(self.count),
            (_, None) => Figure::None,
            (Total::Average, Some(Number::Exact(sum))) => {
                let average = (sum / self.count).with_scale_round(scale + AVERAGE_DECIMALS, RoundingMode::HalfUp);
                Figure::Exact(average.to_plain_string())
            }
            (_, Some(Number::Exact(number))) => Figure::Exact(number.with_scale(scale).to_plain_string()),
            (Total::Average, Some(Number::Float { value, lost })) => {
                Figure::Float(tidy((value + lost) / self.count as f64))
            }
            (Total::Sum, Some(Number::Float { value, lost })) => Figure::Float(tidy(value + lost)),
            (_, Some(Number::Float { value, .. })) => Figure::Float(*value),
        }
    }
}

fn combine_small(total: Total, a: i128, b: i128) -> Option<i128> {
    match total {
        Total::Min => Some(a.min(b)),
        Total::Max => Some(a.max(b)),
        _ => a.checked_add(b),
    }
}

fn combine_floats(total: Total, a: f64, b: f64, lost: f64) -> Number {
    let (value, error) = match (total, a.total_cmp(&b)) {
        (Total::Min, Ordering::Less) | (Total::Max, Ordering::Greater) => (a, 0.0),
        (Total::Min | Total::Max, _) => (b, 0.0),
        _ if !(a + b).is_finite() => (a + b, 0.0),
        _ if a.abs() >= b.abs() => (a + b, (a - (a + b)) + b),
        _ => (a + b, (b - (a + b)) + a),
    };
    Number::Float { value, lost: lost + error }
}

/// Past 15 digits a sum of floats is noise: 0.1 and 0.2 make 0.3.
fn tidy(number: f64) -> f64 {
    format!("{number:.14e}").parse().unwrap_or(number)
}
