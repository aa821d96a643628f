//! The operators on numbers. Integers and decimals are exact, or fail.

use datafusion::arrow::{
    array::{ArrayRef, Datum, new_empty_array},
    compute::kernels::numeric,
    datatypes::DataType,
    error::ArrowError,
};

use super::{
    ANY, Library,
    align::{constant_decimal, joint_show, whole_digits},
    cast::SHOWN_PLACES,
};
use crate::{
    data::{
        decimal::{self, BY_ZERO, Decimal, LOOSE_SCALE, OVERFLOW},
        float,
    },
    kernel,
    refusal::{OrRefuse, Refusal, Result, refuse},
    value::{
        Kind::{Integer, Numeric},
        Notes, Places, Show, Value,
    },
};

type ArrowKernel = fn(&dyn Datum, &dyn Datum) -> Result<ArrayRef, ArrowError>;

#[derive(Clone, Copy)]
struct Operation {
    symbol: &'static str,
    /// For integers and narrow decimals.
    arrow: ArrowKernel,
    wide: fn(Decimal, Decimal) -> Result<Decimal>,
}

const OPERATIONS: [Operation; 4] = [
    Operation { symbol: "+", arrow: numeric::add, wide: Decimal::plus },
    Operation { symbol: "-", arrow: numeric::sub, wide: |a, b| a.plus(b.negated()) },
    Operation { symbol: "*", arrow: numeric::mul, wide: Decimal::times },
    Operation { symbol: "%", arrow: numeric::rem, wide: Decimal::remainder },
];

pub(super) fn register(library: &mut Library) {
    for operation in OPERATIONS {
        library.define(operation.symbol, [Integer; 2], move |_, [a, b]| operation.by_arrow(a, b));
        library.define(operation.symbol, [Numeric; 2], move |library, [a, b]| library.exact(operation, a, b));
    }
    for kind in [Integer, Numeric] {
        library.define("/", [kind; 2], |library, [a, b]| library.divide(a, b));
    }
    library.add("+", |a: f64, b: f64| float::checked(a + b, &[a, b]));
    library.add("-", |a: f64, b: f64| float::checked(a - b, &[a, b]));
    library.add("*", |a: f64, b: f64| float::checked(a * b, &[a, b]));
    library.add("/", |a: f64, b: f64| float::checked((b != 0.0).then_some(a / b).or_refuse(BY_ZERO)?, &[a, b]));
    library.add("%", |a: f64, b: f64| (b != 0.0).then_some(a % b).or_refuse(BY_ZERO));
    library.add("-", |number: f64| -number);
    library.add("-", |number: i64| number.checked_neg().or_refuse(OVERFLOW));
    library.define("-", [Numeric], |_, [number]| Ok(same_size("-", number, Decimal::negated)));
    library.define("mod", [ANY, ANY], |library, operands| library.call("%", operands));
    library.define("div", [Integer; 2], |library, operands| {
        Ok(library.apply("div", operands, |a: i64, b: i64| a.checked_div(b).or_refuse(BY_ZERO))?.of_kind(Numeric))
    });
    library.define("div", [Numeric; 2], |_, operands| {
        Ok(kernel::map(
            "div",
            operands.into(),
            DataType::Decimal128(decimal::NARROW_DIGITS, 0),
            Decimal::whole_quotient,
        ))
    });
    library.add("&", |a: i64, b: i64| a & b);
    library.add("|", |a: i64, b: i64| a | b);
    library.add("#", |a: i64, b: i64| a ^ b);
    library.add("~", |number: i64| !number);
    // Further than this, the result depends on whether PostgreSQL would hold 32 bits or 64.
    const FAR_SHIFT: &str = "a shift must stay within 31 bits; multiply or divide by a power of 2 instead";
    library.add(">>", |a: i64, bits: i64| (0..32).contains(&bits).then(|| a >> bits).or_refuse(FAR_SHIFT));
    library.add("<<", |a: i64, bits: i64| {
        let shifted = (0..32).contains(&bits).then(|| a.checked_mul(1 << bits)).flatten();
        shifted.filter(|shifted| i32::try_from(*shifted).is_ok()).or_refuse(FAR_SHIFT)
    });
}

/// A function that changes neither the digits nor the places that a number may have.
pub(super) fn same_size(name: &str, number: Value, change: fn(Decimal) -> Decimal) -> Value {
    let notes = Notes { division: None, ..number.notes.clone() };
    let storage = number.storage.clone();
    kernel::map(name, vec![number], storage, move |number: Decimal| change(number)).with_notes(notes)
}

impl Operation {
    fn by_arrow(self, a: Value, b: Value) -> Result<Value> {
        let storage = (self.arrow)(&new_empty_array(&a.storage), &new_empty_array(&b.storage))?.data_type().clone();
        Ok(kernel::call(self.symbol, vec![a, b], storage, move |batch| {
            let result = (self.arrow)(&*batch.datum(0), &*batch.datum(1));
            result.map_err(|error| {
                Refusal::new(if matches!(error, ArrowError::DivideByZero) { BY_ZERO } else { OVERFLOW })
            })
        }))
    }
}

impl Library {
    /// `+`, `-`, `*` or `/`. Two reals give a real.
    pub fn arithmetic(&self, symbol: &str, a: Value, b: Value) -> Result<Value> {
        let are_reals = a.storage == DataType::Float32 && b.storage == DataType::Float32;
        let result = self.call(symbol, [a, b])?;
        if are_reals { self.store(result, &DataType::Float32) } else { Ok(result) }
    }

    fn exact(&self, operation: Operation, a: Value, b: Value) -> Result<Value> {
        let multiplies = operation.symbol == "*";
        if multiplies && (undoes(&a, &b) || undoes(&b, &a)) {
            refuse!(
                "`/` keeps the fraction, so this gives back the dividend; write `div(a, n) * n` to round down to a multiple"
            );
        }
        let notes = Notes {
            show: joint_show([&a, &b].into_iter()),
            places: self.places_after(multiplies, &a, &b)?,
            is_whole: a.is_whole() && b.is_whole(),
            ..Notes::default()
        };
        let finest = a.scale().max(b.scale());
        let scale = if multiplies { a.scale().saturating_add(b.scale()).min(finest.max(LOOSE_SCALE)) } else { finest };
        let is_wide = [&a, &b].iter().any(|number| matches!(number.storage, DataType::Decimal256(..)));
        let whole =
            if multiplies { whole_digits(&a) + whole_digits(&b) } else { whole_digits(&a).max(whole_digits(&b)) + 1 };
        let result = match decimal::storage(whole, scale, is_wide) {
            _ if a.storage.is_integer() && b.storage.is_integer() => operation.by_arrow(a, b)?,
            DataType::Decimal128(..) if !is_wide && scale < LOOSE_SCALE => {
                operation.by_arrow(self.as_decimal(a)?, self.as_decimal(b)?)?
            }
            wide => {
                kernel::map(operation.symbol, vec![a, b], wide, move |a: Decimal, b: Decimal| (operation.wide)(a, b))
            }
        };
        Ok(result.of_kind(Numeric).with_notes(notes))
    }

    pub(super) fn as_decimal(&self, number: Value) -> Result<Value> {
        let storage = if number.storage.is_decimal() {
            return Ok(number);
        } else {
            decimal::storage(whole_digits(&number), 0, false)
        };
        self.store(number, &storage)
    }

    fn places_after(&self, multiplies: bool, a: &Value, b: &Value) -> Result<Places> {
        if a.notes.places == Places::AsStored && b.notes.places == Places::AsStored {
            return Ok(Places::AsStored);
        }
        let Some((a, b)) = a.places().zip(b.places()) else { return Ok(Places::Unknown) };
        let places =
            if multiplies { self.call("+", [a, b]) } else { self.apply("more", [a, b], |a: i64, b: i64| a.max(b)) };
        Ok(Some(places?).into())
    }

    /// Keeps the fraction: whether a file's column is whole numbers is chance, so it must not change a quotient.
    fn divide(&self, dividend: Value, divisor: Value) -> Result<Value> {
        let is_whole = dividend.is_whole() && divisor.is_whole();
        let division = is_whole.then(|| Box::new([dividend.expr.clone(), divisor.expr.clone()]));
        let ending =
            constant_decimal(&divisor).and_then(places_of_inverse).filter(|_| dividend.scale() <= SHOWN_PLACES);
        let show = joint_show([&dividend, &divisor].into_iter());
        let (storage, show) = match ending {
            Some(places) => (decimal::storage(decimal::NARROW_DIGITS.into(), dividend.scale() + places, false), show),
            None if show == Show::AsStored => (decimal::LOOSE, Show::Places(dividend.scale().max(SHOWN_PLACES))),
            None => (decimal::LOOSE, show),
        };
        let places = match show {
            Show::Places(places) => Some(Value::literal(i64::from(places))).into(),
            _ if ending.is_some() => Places::AsStored,
            _ => Some(Value::literal(i64::from(SHOWN_PLACES))).into(),
        };
        let quotient = match ending.zip(constant_decimal(&divisor)) {
            Some((_, constant)) => {
                let inverse = Self::decimal_literal(Decimal::from(1).divided(constant)?.trimmed());
                kernel::map("*", vec![dividend, inverse], storage, Decimal::times)
            }
            None => kernel::map("/", vec![dividend, divisor], storage, Decimal::divided),
        };
        Ok(quotient.with_notes(Notes { show, places, is_whole, division, ..Notes::default() }))
    }

    /// An average: the sum divided by the count.
    pub(super) fn mean(&self, sum: Value, count: Value) -> Result<Value> {
        if !matches!(sum.kind, Integer | Numeric) {
            return self.call("/", [sum, count]);
        }
        let has_decimals = sum.storage.is_decimal();
        let places = match sum.places() {
            Some(own) => Some(self.apply(
                "places of a mean",
                [sum.clone(), count.clone(), own],
                |sum: Decimal, count: Decimal, own: i64| i64::from(sum.trimmed().quotient_places(count)).max(own),
            )?),
            None => None,
        };
        let mean = self.call("/", [sum, count])?;
        let show = if has_decimals { mean.notes.show } else { Show::Float };
        Ok(mean.with_notes(Notes { show, places: places.into(), ..Notes::default() }))
    }
}

fn undoes(quotient: &Value, factor: &Value) -> bool {
    factor.is_whole() && quotient.notes.division.as_ref().is_some_and(|division| division[1] == factor.expr)
}

/// The places that dividing by a constant such as 100 or 0.5 adds, where the quotient always ends.
fn places_of_inverse(divisor: Decimal) -> Option<i8> {
    let inverse = Decimal::from(1).divided(divisor).ok()?.trimmed();
    let is_exact = inverse.times(divisor).ok()?.plus(Decimal::from(-1)).ok()?.is_zero();
    (is_exact && inverse.scale <= SHOWN_PLACES).then_some(inverse.scale)
}
