//! The filters that must know of nulls, exact decimals and the reader's language.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use bigdecimal::{RoundingMode, ToPrimitive};
use minijinja::{
    Error, ErrorKind, State, Value as Jinja,
    value::{Kwargs, Rest, ValueOrKwargs},
};
use reportq_catalog::presentation::{self, Currency, Pattern};

use super::{
    arithmetic::{as_float, is_number, operate},
    values::{Decimal, When, as_decimal, as_text, exact, invalid},
};
use crate::{
    column::Column,
    language::Language,
    value::{Value, text_of},
};

const MAX_PLACES: i32 = 100;

fn defined(value: &Jinja) -> Result<&Jinja, Error> {
    if value.is_undefined() { Err(ErrorKind::UndefinedError.into()) } else { Ok(value) }
}

fn items(state: &State<'_, '_>, list: &Jinja) -> Result<Vec<Jinja>, Error> {
    let items: Vec<_> = defined(list)?.try_iter()?.checked().collect::<Result<_, _>>()?;
    items.iter().try_for_each(|item| defined(item).map(drop))?;
    state.consume_fuel(items.len() as u64).map(|()| items)
}

pub fn text(value: &Jinja) -> Result<Jinja, Error> {
    if value.as_str().is_some() { Ok(value.clone()) } else { as_text(value).map(|text| text.as_ref().into()) }
}

/// Leaves out the nulls.
pub fn texts(state: &State<'_, '_>, list: &Jinja) -> Result<Vec<Jinja>, Error> {
    Ok(items(state, list)?.into_iter().filter(|item| !item.is_none()).collect())
}

/// Jinja orders decimals only among themselves.
pub fn comparable(state: &State<'_, '_>, list: &Jinja) -> Result<Vec<Jinja>, Error> {
    let items = items(state, list)?;
    let has_decimal = items.iter().any(|item| item.downcast_object_ref::<Decimal>().is_some());
    let convert = |item: Jinja| {
        as_decimal(&item).filter(|_| has_decimal).map_or(item, |number| Jinja::from_object(Decimal(number)))
    };
    Ok(items.into_iter().map(convert).collect())
}

pub fn float(value: &Jinja) -> Jinja {
    as_float(value).map_or_else(|| value.clone(), Jinja::from)
}

pub fn whole(value: &Jinja) -> Jinja {
    value
        .downcast_object_ref()
        .map_or_else(|| value.clone(), |Decimal(number)| exact(number.with_scale_round(0, RoundingMode::Down)))
}

/// Also for a null.
pub fn default(value: &Jinja, other: Option<Jinja>, is_for_any_false: Option<bool>) -> Result<Jinja, Error> {
    match value.is_undefined() || value.is_none() || (is_for_any_false == Some(true) && !value.is_true()) {
        true => other.ok_or_else(|| invalid("`default` needs a value, as in `| default(\"none given\")`")),
        false => Ok(value.clone()),
    }
}

pub fn abs(value: &Jinja) -> Result<Jinja, Error> {
    match defined(value)?.downcast_object_ref() {
        Some(Decimal(number)) => Ok(exact(number.abs())),
        None if value.is_none() => Ok(value.clone()),
        None => minijinja::filters::abs(value.clone()),
    }
}

/// A decimal's halves go away from zero, as in a column's format.
pub fn round(value: &Jinja, places: Option<i32>, method: Option<&str>, named: Kwargs) -> Result<Jinja, Error> {
    let Some(Decimal(number)) = defined(value)?.downcast_object_ref() else {
        return if value.is_none() {
            Ok(value.clone())
        } else {
            minijinja::filters::round(value.clone(), places, method, named)
        };
    };
    let places = places.or(named.get("precision")?).unwrap_or(0).clamp(-MAX_PLACES, MAX_PLACES);
    let mode = match method.or(named.get("method")?) {
        None | Some("common") => RoundingMode::HalfUp,
        Some("ceil") => RoundingMode::Ceiling,
        Some("floor") => RoundingMode::Floor,
        Some(_) => return Err(invalid("the method of `round` is common, ceil or floor")),
    };
    named.assert_all_used().map(|()| exact(number.with_scale_round(places.into(), mode)))
}

/// Leaves out the nulls.
pub fn sum(state: &State<'_, '_>, list: &Jinja, attribute: Option<&str>, named: Kwargs) -> Result<Jinja, Error> {
    let (attribute, start) = (attribute.or(named.get("attribute")?), named.get::<Option<Jinja>>("start")?);
    named.assert_all_used()?;
    items(state, list)?.into_iter().try_fold(start.unwrap_or(0.into()), |sum, item| {
        let addend =
            attribute.iter().flat_map(|path| path.split('.')).try_fold(item, |item, name| item.get_attr(name))?;
        if addend.is_none() { Ok(sum) } else { operate(state, "+", &sum, &addend) }
    })
}

/// Its patterns take floats, so a decimal that no float has the digits of is refused.
pub fn format(state: &mut State<'_, '_>, pattern: &Jinja, values: Rest<ValueOrKwargs>) -> Result<Jinja, Error> {
    let convert = |value: Jinja| match value.downcast_object_ref() {
        Some(Decimal(number)) if number.normalized().digits() > f64::DIGITS.into() => {
            Err(invalid("`format` would lose digits of this number; use `| number(\"0.00\")`"))
        }
        Some(Decimal(number)) => Ok(number.to_f64().into()),
        None if value.is_none() => Ok("".into()),
        None => Ok(value),
    };
    let values = values.into_values().into_iter().map(convert).collect::<Result<Vec<Jinja>, _>>()?;
    let arguments: Vec<_> = [pattern.clone()].into_iter().chain(values).collect();
    state.apply_filter(PRINTF, &arguments)
}

/// The engine's own `format`.
pub const PRINTF: &str = "_printf";

/// The filters `number`, `money` and `date`, which show a value as a column with these settings would.
pub fn show(
    language: &Arc<Language>,
    value: &Jinja,
    format: Option<&str>,
    currency: Option<&str>,
) -> Result<String, Error> {
    let digits = as_decimal(defined(value)?)
        .filter(|_| !value.is_number() || value.is_integer())
        .map(|number| (number.to_plain_string(), number));
    let (shown, data_type) = match (&digits, value.downcast_object_ref()) {
        (Some((digits, number)), _) => {
            (Value::WideDecimal(digits), DataType::Decimal256(76, number.fractional_digit_count().clamp(0, 76) as i8))
        }
        (_, Some(When(when))) => (*when, DataType::Null),
        _ if is_number(value) => (Value::Float(value.clone().try_into()?), DataType::Float64),
        _ if value.is_none() => return Ok(String::new()),
        _ => {
            return Err(invalid(
                "only a number or a date takes a format; `shown` holds text, and `rows` the values themselves",
            ));
        }
    };
    let format = format.map(|format| Pattern::try_from(format.to_owned())).transpose().map_err(invalid)?;
    if (matches!(format, Some(Pattern::Number(_))) || currency.is_some()) != is_number(value) {
        return Err(invalid(if is_number(value) {
            "a number takes `number` or `money`, with a format for numbers"
        } else {
            "a date takes `date`, with a format for dates"
        }));
    }
    let mut column = Column::plain(&Field::new("", data_type, true), 0, language);
    let currency = currency.map(|code| Currency::Fixed(code.trim().to_uppercase()));
    column
        .apply(&presentation::Column { format, currency, ..presentation::Column::default() })
        .map_err(|fault| invalid(fault.message))?;
    Ok(text_of(|out| column.show(shown, out)))
}
