//! Which totals a sheet can work out for itself.
//!
//! `SUBTOTAL` skips other subtotals only if they are formulas too. Whatever makes a group's total a value here also
//! makes one of every total around it, so nothing is counted twice.

use std::ops::Range;

use reportq_catalog::presentation::Total;

use super::{cell::shown_decimals, names::column_letters};
use crate::{
    column::{Column, Kind},
    value::Value,
    view::{Figure, Tally, TotalsRow},
};

/// Excel keeps 15 digits.
const MAX_UNITS: f64 = 1e15;
/// Each addition of floats is off by up to one part in twice this, and the errors grow with the root of their number.
const FLOAT_UNITS: f64 = (1_u64 << 52) as f64;

pub struct Formula {
    pub text: String,
    /// What it gives, where that is not the row's own figure.
    pub cached: Option<Figure>,
}

/// Over `rows` of the sheet. `None` where a formula would not give the exact total.
pub fn subtotal(row: &TotalsRow<'_>, index: usize, rows: &Range<u64>) -> Option<Formula> {
    let (column, tally) = (row.column(index), row.whole_tally(index)?);
    let total = column.combined_by().filter(|_| row.value(index) != Value::Null && !rows.is_empty())?;
    // These numbers, and not those from 101, also take in the rows of a group that is folded away.
    let function = match total {
        // An average of a pivot's averages is not that of its data rows.
        Total::Average if column.partial.is_some() => return None,
        Total::Average => 1,
        Total::Count => 3,
        Total::Max => 4,
        Total::Min => 5,
        Total::Sum => 9,
    };
    let letters = column_letters(index + 1);
    is_exact(&column, total, tally).then(|| Formula {
        text: format!("SUBTOTAL({function},{letters}{}:{letters}{})", rows.start, rows.end - 1),
        cached: (total == Total::Average).then(|| tally.unrounded_average()),
    })
}

/// A number that is kept as text is past these bounds by itself.
fn is_exact(column: &Column, total: Total, tally: &Tally) -> bool {
    let own_decimals = if let Kind::Exact(scale) = column.kind { scale.max(0) as usize } else { usize::MAX };
    let units = tally.magnitude * 10f64.powi(own_decimals.min(shown_decimals(column)) as i32);
    match total {
        Total::Count => !tally.has_empty_text,
        Total::Min | Total::Max => units < MAX_UNITS,
        // Whole numbers of this size add up with no error at all.
        _ if own_decimals == 0 => units < MAX_UNITS,
        _ => units < MAX_UNITS && units * (tally.count as f64).sqrt() < FLOAT_UNITS,
    }
}
