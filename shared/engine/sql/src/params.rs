//! Parameters enter the plan as typed values, and never as text of the SQL.

use chrono::{DateTime, NaiveDate};
use datafusion::{arrow::datatypes::DataType, common::ScalarValue};
use reportq_catalog::{Definition, Literal, Param, ParamType, Params, Value};
use reportq_table::Run;

use crate::{
    data::decimal::{Decimal, OVERFLOW},
    library::Library,
    refusal::{OrRefuse, Result},
    value::{self, Kind},
};

/// A value of the right type for each parameter, for planning without a request. `text` is for those with no example.
pub fn stand_ins(definition: &Definition, text: Option<&str>) -> Params {
    definition.params.iter().map(|(name, param)| (name.clone(), stand_in(param, text))).collect()
}

fn stand_in(param: &Param, text: Option<&str>) -> Value {
    let value = match (param.kind, param.default.iter().chain(param.choices.iter().flatten()).next()) {
        (ParamType::Text, Some(Literal::Text(example))) => Value::Text(example.clone()),
        (ParamType::Text, _) => text.map_or(Value::Null, |text| Value::Text(text.into())),
        (ParamType::Uuid, _) => Value::Text(uuid::Uuid::nil().to_string()),
        (ParamType::Integer, _) => Value::Integer(1),
        (ParamType::Decimal, _) => Value::Decimal(1.into()),
        (ParamType::Boolean, _) => Value::Boolean(true),
        (ParamType::Date, _) => Value::Date(NaiveDate::default()),
        (ParamType::Timestamp, _) => Value::Timestamp(DateTime::UNIX_EPOCH),
    };
    if param.list { Value::List(vec![value]) } else { value }
}

/// Text is like a quoted literal, and takes the type that its place asks for.
pub(crate) fn value(run: &Run, library: &Library, name: &str) -> Result<value::Value> {
    let (param, given) = run.definition.params.get(name).zip(run.params.get(name)).or_refuse("it has no value")?;
    let kind = match param.kind {
        ParamType::Text | ParamType::Uuid => Kind::Text,
        ParamType::Integer => Kind::Integer,
        ParamType::Decimal => Kind::Numeric,
        ParamType::Boolean => Kind::Boolean,
        ParamType::Date => Kind::Date,
        ParamType::Timestamp => Kind::Instant,
    };
    let single = |given: &Value| match given {
        Value::Null => library.convert(value::Value::null(), kind),
        Value::Decimal(number) => Decimal::exactly(number).map(Library::decimal_literal).or_refuse(OVERFLOW),
        other => {
            Ok(value::Value::literal(ScalarValue::try_from_string(other.to_string(), &kind.storage(run.timezone))?))
        }
    };
    let item = || single(&Value::Null).map(|null| null.storage);
    let mut value = match given {
        Value::List(items) if items.is_empty() => {
            value::Value::literal(ScalarValue::List(ScalarValue::new_list_nullable(&[], &item()?)))
        }
        Value::List(items) => library.array_of(items.iter().map(single).collect::<Result<_>>()?)?,
        Value::Null if param.list => value::Value::literal(ScalarValue::try_from(DataType::new_list(item()?, true))?),
        _ if param.kind == ParamType::Text => single(given)?.of_kind(Kind::Unknown),
        _ => single(given)?,
    };
    value.notes.is_uuid = param.kind == ParamType::Uuid;
    Ok(value)
}
