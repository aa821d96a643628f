use std::{cmp::Ordering, collections::BTreeMap, ops::Range};

use bigdecimal::{BigDecimal, RoundingMode};
use reportq_catalog::presentation::Total;

use crate::{
    column::{Column, Kind, Partial},
    value::{Cells, Value, text_of, tidy},
};

/// More than a format shows of an average, so that only the format rounds it.
const SPARE_DECIMALS: i64 = 20;

/// A column's running total. Amounts in different currencies are never added, so they have one for each code.
#[derive(Clone, Default)]
pub struct Tallies(pub BTreeMap<Option<String>, Tally>);

/// The running total of one column. Whole numbers and decimals are exact at any size.
#[derive(Clone, Default)]
pub struct Tally {
    pub count: i64,
    value: Option<Number>,
    /// The sum of the values without their signs, which bounds the error of a spreadsheet that adds them.
    pub magnitude: f64,
    /// Spreadsheets disagree on whether such a cell counts.
    pub has_empty_text: bool,
}

#[derive(Clone)]
enum Number {
    /// With their scale. Most totals never leave 128 bits.
    Units(i128, i8),
    Wide(BigDecimal),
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
    Units(i128, i8),
    Digits(String),
    Float(f64),
}

impl Figure {
    pub fn value(&self) -> Value<'_> {
        match self {
            Self::None => Value::Null,
            Self::Count(count) => Value::Integer(*count),
            Self::Units(units, scale) => Value::Decimal(*units, *scale),
            Self::Digits(digits) => Value::WideDecimal(digits),
            Self::Float(number) => Value::Float(*number),
        }
    }
}

impl Tallies {
    pub fn of(column: &Column, cells: &[Cells], rows: Range<usize>) -> Self {
        let Some(total) = column.total else { return Self::default() };
        let Some(currencies) = column.currencies.as_ref().filter(|_| total != Total::Count) else {
            return Self(BTreeMap::from([(None, Tally::of(column, cells, rows))]));
        };
        let mut rows_by_code = BTreeMap::<_, Vec<_>>::new();
        for row in rows.filter(|row| cells[column.place].get(*row) != Value::Null) {
            rows_by_code.entry(currencies.code(cells, row)).or_default().push(row);
        }
        let tally = |rows: Vec<usize>| Tally::of(column, cells, rows.iter().copied());
        Self(rows_by_code.into_iter().map(|(code, rows)| (Some(code.into_owned()), tally(rows))).collect())
    }

    pub fn merge(&mut self, column: &Column, later: &Self) {
        let Some(total) = column.combined_by() else { return };
        for (code, later) in &later.0 {
            self.0.entry(code.clone()).or_default().merge(total, later);
        }
    }
}

impl Tally {
    fn of(column: &Column, cells: &[Cells], rows: impl Iterator<Item = usize> + Clone) -> Self {
        let Some(Partial::Average { sum, count, .. }) = column.partial else {
            return Self::of_values(column.combined_by().unwrap_or(Total::Count), &cells[column.place], rows);
        };
        let counted = |row| if let Value::Integer(count) = cells[count].get(row) { count } else { 0 };
        Self { count: rows.clone().map(counted).sum(), ..Self::of_values(Total::Sum, &cells[sum], rows) }
    }

    fn of_values(total: Total, cells: &Cells, rows: impl Iterator<Item = usize>) -> Self {
        let (mut tally, mut small, mut scale, mut small_magnitude) = (Self::default(), None::<i128>, 0, 0_u128);
        for value in rows.map(|row| cells.get(row)).filter(|value| !matches!(value, Value::Null)) {
            tally.count += 1;
            let units = match value {
                _ if total == Total::Count => {
                    tally.has_empty_text |= matches!(value, Value::Text(""));
                    continue;
                }
                Value::Integer(number) => number.into(),
                Value::Decimal(units, own_scale) => {
                    scale = own_scale;
                    units
                }
                other => {
                    tally.take_less_common(total, other);
                    continue;
                }
            };
            small_magnitude = small_magnitude.saturating_add(units.unsigned_abs());
            match small.map_or(Some(units), |so_far| combine_units(total, so_far, units)) {
                Some(combined) => small = Some(combined),
                None => tally.take(total, Number::Units(units, scale).widened()),
            }
        }
        if let Some(units) = small {
            tally.take(total, Number::Units(units, scale));
            tally.magnitude += small_magnitude as f64 / 10f64.powi(scale.into());
        }
        tally
    }

    fn take_less_common(&mut self, total: Total, value: Value<'_>) {
        self.magnitude += value.approximate().map_or(0.0, f64::abs);
        match value {
            Value::WideDecimal(digits) => self.take(total, Number::Wide(digits.parse().expect("a decimal's digits"))),
            Value::Float(value) => self.take(total, Number::Float { value, lost: 0.0 }),
            _ => {}
        }
    }

    fn merge(&mut self, total: Total, later: &Self) {
        self.count += later.count;
        self.magnitude += later.magnitude;
        self.has_empty_text |= later.has_empty_text;
        if let Some(number) = &later.value {
            self.take(total, number.clone());
        }
    }

    fn take(&mut self, total: Total, next: Number) {
        self.value = Some(match (self.value.take(), next) {
            (None, first) => first,
            (Some(Number::Units(so_far, scale)), Number::Units(next, _))
                if let Some(units) = combine_units(total, so_far, next) =>
            {
                Number::Units(units, scale)
            }
            (Some(Number::Float { value: a, lost: lost_a }), Number::Float { value: b, lost: lost_b }) => {
                combine_floats(total, a, b, lost_a + lost_b)
            }
            (Some(so_far), next) => Number::Wide(match total {
                Total::Min => so_far.exact().min(next.exact()),
                Total::Max => so_far.exact().max(next.exact()),
                _ => so_far.exact() + next.exact(),
            }),
        });
    }

    /// `column` is as [`Column::of_total`] gives it.
    pub fn finish(&self, column: &Column) -> Figure {
        match column.combined_by() {
            Some(Total::Count) => Figure::Count(self.count),
            Some(Total::Average) => self.average(column),
            Some(Total::Sum) => self.sum(),
            _ => self.value.as_ref().map_or(Figure::None, Number::figure),
        }
    }

    pub fn sum(&self) -> Figure {
        match &self.value {
            Some(Number::Float { value, lost }) => Figure::Float(tidy(value + lost)),
            other => other.as_ref().map_or(Figure::None, Number::figure),
        }
    }

    /// It has its column's decimals, unless rounding to those would change what the column's format shows.
    fn average(&self, column: &Column) -> Figure {
        let (Some(sum), Kind::Exact(scale)) = (&self.value, column.kind) else { return self.unrounded_average() };
        let mean = sum.exact() / self.count;
        let [short, long] = [i64::from(scale), i64::from(scale) + SPARE_DECIMALS]
            .map(|scale| Figure::Digits(mean.with_scale_round(scale, RoundingMode::HalfUp).to_plain_string()));
        let shown = |figure: &Figure| text_of(|out| column.show(figure.value(), out));
        if column.pattern.is_none() || shown(&short) == shown(&long) { short } else { long }
    }

    /// As a spreadsheet works it out.
    pub fn unrounded_average(&self) -> Figure {
        let sum = match &self.value {
            Some(Number::Float { value, lost }) => Some(value + lost),
            _ => self.sum().value().approximate(),
        };
        sum.map_or(Figure::None, |sum| Figure::Float(tidy(sum / self.count as f64)))
    }
}

impl Number {
    fn exact(&self) -> BigDecimal {
        match self {
            Self::Units(units, scale) => BigDecimal::new((*units).into(), (*scale).into()),
            Self::Wide(number) => number.clone(),
            Self::Float { .. } => unreachable!("a column holds floats or exact numbers, and never both"),
        }
    }

    fn widened(self) -> Self {
        Self::Wide(self.exact())
    }

    fn figure(&self) -> Figure {
        match self {
            Self::Units(units, scale) => Figure::Units(*units, *scale),
            Self::Wide(number) => Figure::Digits(number.to_plain_string()),
            Self::Float { value, .. } => Figure::Float(*value),
        }
    }
}

fn combine_units(total: Total, a: i128, b: i128) -> Option<i128> {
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
