//! The filters that must know of nulls, exact decimals and the reader's language.

use std::sync::{Arc, LazyLock};

use arrow::datatypes::{DataType, Field};
use bigdecimal::RoundingMode;
use minijinja::{Environment, Error, ErrorKind, State, UndefinedBehavior, Value as Jinja, value::Kwargs};
use reportq_catalog::presentation::{self, Currency, Pattern};

use super::{
    arithmetic::{as_float, charge, compare, is_number, operate},
    values::{Decimal, When, as_decimal, as_text, exact, invalid},
};
use crate::{
    column::Column,
    language::Language,
    value::{Value, text_of},
};

const MAX_STEPS_IN_FILTER: u64 = 20_000_000;
const MAX_PLACES: i32 = 100;

fn defined(value: &Jinja) -> Result<&Jinja, Error> {
    if value.is_undefined() { Err(ErrorKind::UndefinedError.into()) } else { Ok(value) }
}

fn items(state: &State<'_, '_>, list: &Jinja) -> Result<Vec<Jinja>, Error> {
    let items: Vec<_> = defined(list)?.try_iter()?.checked().collect::<Result<_, _>>()?;
    items.iter().try_for_each(|item| defined(item).map(drop))?;
    state.consume_fuel(items.len() as u64).map(|()| items)
}

/// The field of an item that a filter goes by, or the item itself.
fn key_of(item: &Jinja, attribute: Option<&str>) -> Result<Jinja, Error> {
    let step = |item: Jinja, name: &str| match name.parse() {
        _ if item.is_none() => Ok(item),
        Ok(index) => item.get_item_by_index(index),
        Err(_) => item.get_attr(name),
    };
    let key = attribute.iter().flat_map(|path| path.split('.')).try_fold(item.clone(), step)?;
    defined(&key).cloned()
}

/// What a value goes through before it reaches one of the engine's own filters.
#[derive(Clone, Copy, PartialEq)]
pub enum Intake {
    Text,
    /// A list, without its nulls.
    Values,
    /// The same, for a filter that picks the least or the greatest.
    OrderedValues,
    /// A list with its nulls, to be put in order.
    Ordered,
    Float,
    Whole,
    /// A pattern, and the values for it.
    Printf,
}

/// Calls the engine's filter `name` on `arguments`, of which the first is the value.
pub fn call_prepared(
    state: &State<'_, '_>,
    name: &str,
    intake: Intake,
    mut arguments: Vec<Jinja>,
) -> Result<Jinja, Error> {
    let value = defined(arguments.first().ok_or(ErrorKind::MissingArgument)?)?.clone();
    let attribute = arguments
        .iter()
        .filter(|argument| argument.is_kwargs())
        .find_map(|named| named.get_attr("attribute").ok()?.to_str());
    arguments[0] = match intake {
        Intake::Float | Intake::Whole if value.is_none() => return Ok(value),
        Intake::Text => as_text(&value)?.as_ref().into(),
        Intake::Values | Intake::OrderedValues | Intake::Ordered => {
            prepare_list(state, &value, attribute.as_deref(), intake)?
        }
        Intake::Float => as_float(&value).map_or(value, Jinja::from),
        Intake::Whole => match value.downcast_object_ref() {
            Some(Decimal(number)) => exact(number.with_scale_round(0, RoundingMode::Down)),
            None => value,
        },
        Intake::Printf => {
            arguments = arguments.into_iter().map(for_printf).collect::<Result<_, _>>()?;
            value
        }
    };
    match call_own(state, name, &arguments)? {
        // Where every item was a null.
        nothing if nothing.is_undefined() => Ok(().into()),
        made => charge(state, made.as_str().map_or(0, str::len)).map(|()| made),
    }
}

/// The engine does not hand out a filter, so they are called in a second one, at the cost of this one's steps.
fn call_own(state: &State<'_, '_>, name: &str, arguments: &[Jinja]) -> Result<Jinja, Error> {
    static UNCHANGED: LazyLock<Environment<'static>> = LazyLock::new(|| {
        let mut jinja = Environment::new();
        jinja.set_undefined_behavior(UndefinedBehavior::Strict);
        jinja.set_fuel(Some(MAX_STEPS_IN_FILTER));
        jinja
    });
    let mut own = UNCHANGED.empty_state();
    let made = own.apply_filter(name, arguments)?;
    state.consume_fuel(own.fuel_levels().map_or(0, |(used, _)| used)).map(|()| made)
}

fn prepare_list(state: &State<'_, '_>, list: &Jinja, attribute: Option<&str>, intake: Intake) -> Result<Jinja, Error> {
    let (mut kept, mut first_key) = (Vec::new(), None);
    for item in items(state, list)? {
        let key = key_of(&item, attribute.and_then(|paths| paths.split(',').next()))?;
        if intake != Intake::Values && !key.is_none() {
            compare(first_key.get_or_insert_with(|| key.clone()), &key)?;
        }
        kept.extend((intake == Intake::Ordered || !key.is_none()).then_some(item));
    }
    // Jinja orders decimals only among themselves.
    let has_decimal =
        intake != Intake::Values && kept.iter().any(|item| item.downcast_object_ref::<Decimal>().is_some());
    let convert = |item: Jinja| {
        as_decimal(&item).filter(|_| has_decimal).map_or(item, |number| Jinja::from_object(Decimal(number)))
    };
    Ok(kept.into_iter().map(convert).collect())
}

/// A pattern takes floats, so a decimal that no float has the digits of is refused.
fn for_printf(value: Jinja) -> Result<Jinja, Error> {
    match value.downcast_object_ref() {
        Some(Decimal(number)) if number.normalized().digits() > f64::DIGITS.into() => {
            Err(invalid("`format` would lose digits of this number; use `| number(\"0.00\")`"))
        }
        Some(_) => Ok(as_float(&value).into()),
        None if value.is_none() => Ok("".into()),
        None => Ok(value),
    }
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
        let addend = key_of(&item, attribute)?;
        if addend.is_none() { Ok(sum) } else { operate(state, "+", &sum, &addend) }
    })
}

/// As Jinja's: a text that is little longer than `length` stays whole, and no word is cut unless that is asked for.
pub fn truncate(
    value: &Jinja,
    length: Option<usize>,
    cuts_words: Option<bool>,
    end: Option<&str>,
) -> Result<String, Error> {
    const LEEWAY: usize = 5;
    let (text, length, end) = (as_text(value)?, length.unwrap_or(255), end.unwrap_or("..."));
    if text.chars().count() <= length.saturating_add(LEEWAY) {
        return Ok(text.into_owned());
    }
    let start: String = text.chars().take(length.saturating_sub(end.chars().count())).collect();
    let whole_words = start.rsplit_once(' ').filter(|_| cuts_words != Some(true));
    Ok(format!("{}{end}", whole_words.map_or(start.as_str(), |(words, _)| words)))
}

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
    // A length is for the date alone. A format with hours shows the time.
    let shown = match (shown, &format) {
        (Value::Timestamp(moment), Some(Pattern::Length(_))) => Value::Date(moment.days()),
        _ => shown,
    };
    let mut column = Column::plain(&Field::new("", data_type, true), 0, language);
    let currency = currency.map(|code| Currency::Fixed(code.trim().to_uppercase()));
    column
        .apply(&presentation::Column { format, currency, ..presentation::Column::default() })
        .map_err(|fault| invalid(fault.message))?;
    Ok(text_of(|out| column.show(shown, out)))
}
