//! Literals, parameters, and the types that casts name.

use bigdecimal::BigDecimal;
use datafusion::arrow::datatypes::DataType;
use sqlparser::ast::{self, ArrayElemTypeDef, CharacterLength, ExactNumberInfo, TimezoneInfo};

use super::Binder;
use crate::{
    data::decimal::{self, Decimal},
    library::{Library, Size, Target},
    params,
    refusal::{OrRefuse, Result, refuse},
    value::{Kind, Value},
};

/// The most bits that a `real` holds.
const REAL_BITS: u64 = 24;

impl Binder<'_> {
    pub(super) fn literal(&mut self, literal: &ast::ValueWithSpan) -> Result<Value> {
        use ast::Value::*;
        self.line = self.line.max(literal.span.start.line as usize);
        Ok(match &literal.value {
            Null => Value::null(),
            Boolean(flag) => Value::literal(*flag),
            Number(digits, _) => number(digits)?,
            SingleQuotedString(text)
            | EscapedStringLiteral(text)
            | UnicodeStringLiteral(text)
            | NationalStringLiteral(text) => Value::quoted(text),
            DollarQuotedString(text) => Value::quoted(&text.value),
            Placeholder(written) => params::value(self.run, self.library, written.trim_start_matches('$'))?,
            _ => refuse!("write text in single quotes, and bytes as `decode('ff', 'hex')`"),
        })
    }

    pub(super) fn interval(&mut self, interval: &ast::Interval) -> Result<Value> {
        let value = self.value(&interval.value)?;
        let Some(unit) = &interval.leading_field else { return self.library.convert(value, Kind::Interval) };
        let one = self.library.convert(Value::quoted(&format!("1 {unit}")), Kind::Interval)?;
        // PostgreSQL drops what is finer than the unit.
        let is_seconds = unit.to_string().starts_with("SECOND") && interval.leading_precision.is_none();
        let count = self.library.convert(value.clone(), if is_seconds { Kind::Float } else { Kind::Integer }).ok();
        let count = count.filter(|_| interval.last_field.is_none() && (is_seconds || value.scale() == 0));
        self.library.call(
            "*",
            [one, count.or_refuse("write the units inside the quotes, as in `interval '1.5 days 2 hours'`")?],
        )
    }
}

fn number(digits: &str) -> Result<Value> {
    if let Ok(whole) = digits.parse::<i64>() {
        return Ok(Value::literal(whole));
    }
    match digits.parse::<BigDecimal>().ok().filter(|_| digits.len() < 2000).as_ref().and_then(Decimal::exactly) {
        Some(exact) => Ok(Library::decimal_literal(exact)),
        None => crate::data::float::parse(digits).map(Value::literal),
    }
}

pub(super) fn target(written: &ast::DataType) -> Result<Target> {
    use ast::DataType::*;
    let length = |length: &Option<CharacterLength>| match length {
        Some(CharacterLength::IntegerLength { length, .. }) => Some(*length as usize),
        _ => None,
    };
    let precision = |digits: &Option<u64>| digits.map_or(Size::Any, |digits| Size::Precision(digits.min(6) as u16));
    let (kind, size) = match written {
        Bool | Boolean => (Kind::Boolean, Size::Any),
        TinyInt(_) => (Kind::Integer, Size::Storage(DataType::Int8)),
        SmallInt(_) | Int2(_) => (Kind::Integer, Size::Storage(DataType::Int16)),
        Int(_) | Integer(_) | Int4(_) => (Kind::Integer, Size::Storage(DataType::Int32)),
        BigInt(_) | Int8(_) => (Kind::Integer, Size::Any),
        Real | Float4 | Float(ExactNumberInfo::Precision(..=REAL_BITS)) => {
            (Kind::Float, Size::Storage(DataType::Float32))
        }
        Float(_) | Float8 | Double(_) | DoublePrecision => (Kind::Float, Size::Any),
        Numeric(size) | Decimal(size) | Dec(size) => (Kind::Numeric, decimal_size(size)?),
        Text | String(None) => (Kind::Text, Size::Any),
        Varchar(most) | CharacterVarying(most) | CharVarying(most) => {
            (Kind::Text, length(most).map_or(Size::Any, Size::AtMost))
        }
        Char(exact) | Character(exact) => (Kind::Text, Size::Exactly(length(exact).unwrap_or(1))),
        Uuid => (Kind::Text, Size::Uuid),
        Bytea => (Kind::Bytes, Size::Any),
        JSON => (Kind::Json, Size::Any),
        JSONB => (Kind::Jsonb, Size::Any),
        Date => (Kind::Date, Size::Any),
        Time(digits, TimezoneInfo::None | TimezoneInfo::WithoutTimeZone) => (Kind::Time, precision(digits)),
        Timestamp(digits, TimezoneInfo::Tz | TimezoneInfo::WithTimeZone) => (Kind::Instant, precision(digits)),
        Timestamp(digits, _) | Datetime(digits) => (Kind::Timestamp, precision(digits)),
        Interval { fields: None, precision: None } => (Kind::Interval, Size::Any),
        Array(ArrayElemTypeDef::SquareBracket(item, _)) if !matches!(**item, Array(_)) => {
            (Kind::Array, Size::Items(target(item)?.into()))
        }
        _ if written.to_string().eq_ignore_ascii_case("money") => {
            refuse!("there is no type `money`; cast to numeric(18,2), and give the column a `format`")
        }
        _ => refuse!(
            "there is no type `{written}`; the usual ones are text, integer, bigint, numeric, float, boolean, date, timestamp, timestamptz and interval"
        ),
    };
    Ok(Target { kind, size })
}

fn decimal_size(size: &ExactNumberInfo) -> Result<Size> {
    let (digits, scale) = match *size {
        ExactNumberInfo::None => return Ok(Size::Any),
        ExactNumberInfo::Precision(digits) => (digits, 0),
        ExactNumberInfo::PrecisionAndScale(digits, scale) => (digits, scale),
    };
    if !(1..=decimal::WIDE_DIGITS.into()).contains(&digits) || !(0..=digits as i64).contains(&scale) {
        refuse!("a decimal has 1 to {} digits, and no more places than digits", decimal::WIDE_DIGITS);
    }
    let storage = if digits <= decimal::NARROW_DIGITS.into() { DataType::Decimal128 } else { DataType::Decimal256 };
    Ok(Size::Storage(storage(digits as u8, scale as i8)))
}
