//! Lengths of time. Arrow compares intervals field by field, so that `1 day` would exceed `25 hours`.

use std::sync::Arc;

use datafusion::{
    arrow::{
        array::AsArray,
        compute::cast,
        datatypes::{
            DataType, DurationMicrosecondType, IntervalMonthDayNano, IntervalMonthDayNanoType, IntervalUnit, TimeUnit,
        },
    },
    common::Result,
    logical_expr::{ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility},
};

const INTERVAL: DataType = DataType::Interval(IntervalUnit::MonthDayNano);
const NANOS_PER_DAY: i128 = 86_400_000_000_000;

pub(crate) fn is_span(kind: &DataType) -> bool {
    matches!(kind, DataType::Interval(_) | DataType::Duration(_))
}

/// An interval or a duration as whole days and the rest. As in PostgreSQL, a month counts 30 days.
pub(crate) fn in_days(span: Expr) -> Expr {
    ScalarUDF::from(InDays(Signature::any(1, Volatility::Immutable))).call(vec![span])
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct InDays(Signature);

fn split(nanos: i128) -> IntervalMonthDayNano {
    let days = (nanos / NANOS_PER_DAY).clamp(i32::MIN.into(), i32::MAX.into());
    IntervalMonthDayNano::new(0, days as i32, (nanos % NANOS_PER_DAY) as i64)
}

impl ScalarUDFImpl for InDays {
    fn name(&self) -> &str {
        "in_days"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(INTERVAL)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let spans = call.args[0].to_array(call.number_rows)?;
        let even = if let DataType::Duration(_) = spans.data_type() {
            cast(&spans, &DataType::Duration(TimeUnit::Microsecond))?
                .as_primitive::<DurationMicrosecondType>()
                .unary::<_, IntervalMonthDayNanoType>(|micros| split(i128::from(micros) * 1000))
        } else {
            cast(&spans, &INTERVAL)?.as_primitive::<IntervalMonthDayNanoType>().unary(|span| {
                let days = i128::from(span.months) * 30 + i128::from(span.days);
                split(days * NANOS_PER_DAY + i128::from(span.nanoseconds))
            })
        };
        Ok(ColumnarValue::Array(Arc::new(even)))
    }
}
