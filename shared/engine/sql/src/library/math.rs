//! The functions of numbers.

use bigdecimal::{BigDecimal, ToPrimitive};
use datafusion::arrow::datatypes::DataType;

use super::{ANY, Library, align::whole_digits, arithmetic::same_size};
use crate::{
    data::{
        decimal::{self, Decimal, LOOSE_SCALE, OVERFLOW, Rounding},
        float::{self, DOUBLE_DIGITS},
    },
    kernel,
    refusal::{OrRefuse, Result, refuse},
    value::{
        Kind::{Float, Integer, Numeric},
        Places, Value,
    },
};

const NO_BUCKETS: &str = "`width_bucket` needs a count above zero, and two bounds that differ";

pub(super) fn register(library: &mut Library) {
    library.add("abs", |number: i64| number.checked_abs().or_refuse(OVERFLOW));
    library.add("abs", f64::abs);
    library.define("abs", [Numeric], |_, [number]| {
        Ok(same_size("abs", number, |number| Decimal::new(number.units.wrapping_abs(), number.scale)))
    });
    library.add("sign", |number: f64| if number == 0.0 { 0.0 } else { number.signum() });
    for kind in [Integer, Numeric] {
        library.define("sign", [kind], |library, [number]| {
            Ok(library
                .apply("sign", [number], |number: Decimal| number.units.signum().as_i128() as i64)?
                .of_kind(Numeric))
        });
    }
    register_rounding(library);
    register_powers(library);
    library.define("trim_scale", [Numeric], |library, [number]| library.with_least_places(number));
    library.add("width_bucket", |value: f64, low: f64, high: f64, count: i64| {
        let share =
            Some((value - low) / (high - low)).filter(|share| share.is_finite() && count > 0).or_refuse(NO_BUCKETS)?;
        Ok(if share < 0.0 {
            0
        } else {
            ((count as f64 * (value - low) / (high - low)) as i64).min(count).saturating_add(1)
        })
    });
    library.add("width_bucket", |value: Decimal, low: Decimal, high: Decimal, count: i64| {
        let (offset, span) = (value.plus(low.negated())?, high.plus(low.negated())?);
        (count > 0 && !span.is_zero()).then_some(()).or_refuse(NO_BUCKETS)?;
        let is_below = !offset.is_zero() && offset.units.is_negative() != span.units.is_negative();
        Ok(if is_below {
            0
        } else {
            offset.times(count.into())?.whole_quotient(span)?.to_integer()?.min(count).saturating_add(1)
        })
    });
    let trigonometry = [
        "acos", "acosh", "asin", "asinh", "atan", "atanh", "cbrt", "cos", "cosh", "cot", "degrees", "radians", "sin",
        "sinh", "tan", "tanh",
    ];
    for name in trigonometry {
        library.adopt(name, [Float]);
    }
    library.adopt("atan2", [Float; 2]);
    library.adopt("factorial", [Integer]);
    library.adopt("gcd", [Integer; 2]);
    library.adopt("lcm", [Integer; 2]);
    library.adopt("pi", []);
    library.adopt("random", []);
}

fn register_rounding(library: &mut Library) {
    let roundings = [
        ("round", Rounding::HalfAway),
        ("trunc", Rounding::TowardZero),
        ("floor", Rounding::Down),
        ("ceil", Rounding::Up),
    ];
    for (name, rounding) in roundings {
        for kind in [Integer, Numeric] {
            library
                .define(name, [kind], move |library, [number]| library.round(number, Value::literal(0_i64), rounding));
        }
    }
    for (name, rounding) in [roundings[0], roundings[1]] {
        library
            .define(name, [Numeric, Integer], move |library, [number, places]| library.round(number, places, rounding));
        library.define(name, [Integer; 2], move |library, [number, places]| library.round(number, places, rounding));
        // PostgreSQL asks for a cast to numeric here. This gives what that would.
        library.add(name, move |number: f64, places: i64| match Decimal::from_float(number, DOUBLE_DIGITS) {
            Ok(exact) if places < LOOSE_SCALE.into() => exact.rounded(places, rounding).map(Decimal::to_float),
            _ => Ok(number),
        });
    }
    library.add("round", f64::round);
    library.add("trunc", f64::trunc);
    library.add("floor", f64::floor);
    library.add("ceil", f64::ceil);
}

fn register_powers(library: &mut Library) {
    for (name, function) in [("exp", f64::exp as fn(f64) -> f64), ("ln", f64::ln), ("log", f64::log10)] {
        library.add(name, move |number: f64| float::checked(function(number), &[number]));
        library.add(name, move |number: Decimal| near(function(number.to_float()), number));
    }
    library.add("log", |base: Decimal, number: Decimal| near(number.to_float().ln() / base.to_float().ln(), number));
    library.add("log", |base: f64, number: f64| {
        near(number.ln() / base.ln(), Decimal::from_float(number, DOUBLE_DIGITS)?).map(Decimal::to_float)
    });
    library.add("sqrt", |number: f64| float::checked(number.sqrt(), &[number]));
    library.add("sqrt", square_root);
    library.add("power", |base: f64, exponent: f64| float::checked(base.powf(exponent), &[base, exponent]));
    library.add("power", power);
    library.define("^", [ANY, ANY], |library, operands| library.call("power", operands));
}

impl Library {
    fn round(&self, number: Value, places: Value, rounding: Rounding) -> Result<Value> {
        let (scale, per_row) = match places.constant_integer() {
            Some(constant) if constant > LOOSE_SCALE.into() => {
                refuse!("a number can be rounded to at most {LOOSE_SCALE} places")
            }
            Some(constant) => (constant.max(0) as i8, Places::AsStored),
            None => (number.scale(), Some(places.clone()).into()),
        };
        let storage = match scale {
            0 if number.storage.is_integer() => DataType::Int64,
            _ => decimal::storage(whole_digits(&number) + 1, scale, false),
        };
        let show = if per_row == Places::AsStored { Default::default() } else { number.notes.show };
        let round = move |number: Decimal, places: i64| number.rounded(places, rounding);
        Ok(kernel::map(&format!("{rounding:?}"), vec![number, places], storage, round).with_places(per_row).shown(show))
    }
}

/// A result that was worked out in floats, to the digits that are sure. That makes `log(2, 8)` exactly 3.
fn near(result: f64, argument: Decimal) -> Result<Decimal> {
    Decimal::from_float(float::checked(result, &[argument.to_float()])?, DOUBLE_DIGITS)
}

pub(super) fn square_root(number: Decimal) -> Result<Decimal> {
    let context = bigdecimal::Context::default().with_prec(decimal::NARROW_DIGITS).expect("the precision is not zero");
    let root = number.to_big().sqrt_with_context(&context);
    Decimal::from_big(&root.or_refuse("a negative number has no square root; leave such values out with `case`")?)
}

fn power(base: Decimal, exponent: Decimal) -> Result<Decimal> {
    let estimate = float::checked(base.to_float().powf(exponent.to_float()), &[base.to_float()])?;
    match Some(exponent.to_big()).filter(BigDecimal::is_integer).and_then(|exponent| exponent.to_i32()) {
        Some(whole) if estimate != 0.0 && !base.is_zero() => {
            Decimal::from_big(&base.trimmed().to_big().powi(whole.into()))
        }
        _ => near(estimate, base),
    }
}
