//! Division that keeps the fraction. Whether a file's column is whole numbers is chance, so it must not change a quotient.

use std::sync::Arc;

use datafusion::{
    arrow::{
        array::{ArrayRef, AsArray, Decimal128Array, Float64Array},
        compute::{CastOptions, cast_with_options, kernels::numeric, try_binary},
        datatypes::{DataType, Decimal128Type, Float64Type, i256},
        error::ArrowError,
    },
    common::{Result, ScalarValue, plan_err},
    logical_expr::{ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility},
};
use reportq_table::conform::describe;

/// `avg(x)` is parsed into a call of this with `sum(x)` and `count(x)`.
pub(crate) const MEAN: &str = "reportq_mean";
const QUOTIENT_SCALE: i8 = 12;
const MAX_DIGITS: u8 = 38;

pub(crate) fn mean() -> Arc<ScalarUDF> {
    Arc::new(Divide::new(true, None).into())
}

pub(super) fn divide(dividend: Expr, divisor: Expr) -> Expr {
    ScalarUDF::from(Divide::new(false, exact_places(&divisor))).call(vec![dividend, divisor])
}

/// The places that dividing by a constant such as 100 or 0.5 adds, where the quotient always ends.
fn exact_places(divisor: &Expr) -> Option<i8> {
    let (digits, scale) = match divisor {
        Expr::Literal(ScalarValue::Int64(Some(whole)), _) => (i128::from(*whole), 0),
        Expr::Literal(ScalarValue::Decimal128(Some(digits), _, scale), _) => (*digits, *scale),
        _ => return None,
    };
    let places = (0..=QUOTIENT_SCALE).find(|places| 10_i128.pow(*places as u32).checked_rem(digits) == Some(0))?;
    Some((places - scale).max(0))
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Divide {
    is_mean: bool,
    exact_places: Option<i8>,
    signature: Signature,
}

impl Divide {
    fn new(is_mean: bool, exact_places: Option<i8>) -> Self {
        Self { is_mean, exact_places, signature: Signature::any(2, Volatility::Immutable) }
    }
}

impl ScalarUDFImpl for Divide {
    fn name(&self) -> &str {
        if self.is_mean { MEAN } else { "divide" }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        let is_number = |kind: &DataType| kind.is_numeric() || kind.is_null();
        let (dividend, divisor) = (&types[0], &types[1]);
        match dividend {
            DataType::Duration(_) | DataType::Interval(_) if divisor.is_integer() => Ok(dividend.clone()),
            _ if !types.iter().all(is_number) => {
                plan_err!("cannot divide {} by {}", describe(dividend), describe(divisor))
            }
            _ if types.iter().any(DataType::is_floating) || (self.is_mean && !dividend.is_decimal()) => {
                Ok(DataType::Float64)
            }
            _ => {
                let scale = self
                    .exact_places
                    .map_or(scale_of(dividend).max(QUOTIENT_SCALE), |places| scale_of(dividend) + places);
                Ok(DataType::Decimal128(MAX_DIGITS, scale.min(MAX_DIGITS as i8)))
            }
        }
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let (dividends, divisors) =
            (call.args[0].to_array(call.number_rows)?, call.args[1].to_array(call.number_rows)?);
        let quotients = match call.return_type() {
            DataType::Float64 => floats(&dividends, &divisors),
            DataType::Decimal128(_, scale) => decimals(&dividends, &divisors, *scale),
            DataType::Interval(_) => numeric::div(&dividends, &convert(&divisors, &DataType::Float64)?),
            duration => convert(
                &numeric::div(&convert(&dividends, &DataType::Int64)?, &convert(&divisors, &DataType::Int64)?)?,
                duration,
            ),
        };
        Ok(quotients?.into())
    }
}

fn scale_of(kind: &DataType) -> i8 {
    use DataType::{Decimal32, Decimal64, Decimal128, Decimal256};
    match kind {
        Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) | Decimal256(_, scale) => (*scale).max(0),
        _ => 0,
    }
}

fn convert(array: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })
}

fn by_zero() -> ArrowError {
    ArrowError::ComputeError("division by zero; write `a / nullif(b, 0)` to get an empty cell there".into())
}

fn floats(dividends: &ArrayRef, divisors: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    let (dividends, divisors) = (convert(dividends, &DataType::Float64)?, convert(divisors, &DataType::Float64)?);
    let quotient = |dividend: f64, divisor: f64| if divisor == 0.0 { Err(by_zero()) } else { Ok(dividend / divisor) };
    let quotients: Float64Array =
        try_binary(dividends.as_primitive::<Float64Type>(), divisors.as_primitive::<Float64Type>(), quotient)?;
    Ok(Arc::new(quotients))
}

fn decimals(dividends: &ArrayRef, divisors: &ArrayRef, scale: i8) -> Result<ArrayRef, ArrowError> {
    let widen = |array: &ArrayRef| convert(array, &DataType::Decimal128(MAX_DIGITS, scale_of(array.data_type())));
    let shift = scale - scale_of(dividends.data_type()) + scale_of(divisors.data_type());
    let factor = i256::from_i128(10).checked_pow(shift.max(0) as u32);
    let too_long = || ArrowError::ComputeError("a quotient has over 38 digits; cast a side to double".into());
    let (dividends, divisors) = (widen(dividends)?, widen(divisors)?);
    let quotients: Decimal128Array = try_binary(
        dividends.as_primitive::<Decimal128Type>(),
        divisors.as_primitive::<Decimal128Type>(),
        |dividend, divisor| {
            if divisor == 0 {
                Err(by_zero())
            } else {
                factor.and_then(|factor| rounded(dividend, factor, divisor)).ok_or_else(too_long)
            }
        },
    )?;
    Ok(Arc::new(quotients.with_precision_and_scale(MAX_DIGITS, scale)?))
}

/// `dividend * factor / divisor`, with a half rounded away from zero.
fn rounded(dividend: i128, factor: i256, divisor: i128) -> Option<i128> {
    let (size, by) = (dividend.checked_abs()?, divisor.checked_abs()?);
    let narrow =
        factor.to_i128().and_then(|factor| size.checked_mul(factor)?.checked_add(by / 2)).map(|scaled| scaled / by);
    let wide = || {
        i256::from_i128(size)
            .checked_mul(factor)?
            .checked_add(i256::from_i128(by / 2))?
            .checked_div(i256::from_i128(by))?
            .to_i128()
    };
    let quotient = narrow.or_else(wide).filter(|quotient| *quotient < 10_i128.pow(MAX_DIGITS.into()))?;
    Some(quotient * dividend.signum() * divisor.signum())
}
