//! Changes how a value is held, and not what it is.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use datafusion::{
    arrow::{
        array::{ArrayRef, AsArray, RecordBatch},
        datatypes::{DataType, Field, Int64Type, Schema, TimeUnit},
    },
    common::{DFSchema, ScalarValue},
    logical_expr::{cast, ident, lit},
};

use super::Library;
use crate::{
    data::{
        calendar::OUT_OF_RANGE,
        decimal::{self, Decimal},
        interval::Interval,
    },
    kernel,
    refusal::{OrRefuse, Result},
    value::{Kind, Show, Value},
};

/// An expression over one value, ready to run over any array of such values.
pub(super) struct Compiled {
    pub result: Value,
    pub run: Box<dyn Fn(ArrayRef) -> Result<ArrayRef> + Send + Sync>,
}

impl Library {
    pub fn store(&self, value: Value, storage: &DataType) -> Result<Value> {
        let expr = match value.constant() {
            _ if value.storage == *storage => return Ok(value),
            _ if value.is_null() => lit(ScalarValue::try_from(storage)?),
            Some(constant) => lit(constant.cast_to(storage)?),
            None => cast(value.expr, storage.clone()),
        };
        Ok(Value { expr, storage: storage.clone(), ..value })
    }

    /// A source may hold a kind in many ways. Functions are written for these few.
    pub fn in_usual_storage(&self, value: Value) -> Result<Value> {
        let usual = match (value.kind, &value.storage) {
            (Kind::Unknown | Kind::Record, _) | (Kind::Text, DataType::Utf8View) => return Ok(value),
            (Kind::Numeric, DataType::Decimal128(..) | DataType::Decimal256(..)) => return Ok(value),
            (Kind::Numeric, DataType::UInt64) => DataType::Decimal128(20, 0),
            (Kind::Numeric, _) => DataType::Int64,
            (Kind::Array, _) => DataType::new_list(value.item_storage(), true),
            (kind, _) => kind.storage(self.timezone),
        };
        self.store(value, &usual)
    }

    /// As the file gets it.
    pub fn for_output(&self, value: Value) -> Result<Value> {
        let zone = self.zone;
        match value.notes.show {
            _ if value.storage.is_null() => self.convert(value, Kind::Text),
            Show::AsStored => Ok(value),
            Show::Float => self.convert(value, Kind::Float),
            Show::Clock => self.apply("clock", [value], move |instant: DateTime<Utc>| zone.clock(instant)),
            Show::Places(places) => {
                let storage = decimal::storage(decimal::NARROW_DIGITS.into(), places, false);
                Ok(kernel::map("shown", vec![value], storage, |number: Decimal| number))
            }
            Show::Hours if matches!(value.storage, DataType::Duration(_)) => Ok(value),
            Show::Hours => {
                let micros = |interval: Interval| i64::try_from(interval.length()).ok().or_refuse(OUT_OF_RANGE);
                let (micros, hours) =
                    (self.apply("micros", [value], micros)?, DataType::Duration(TimeUnit::Microsecond));
                Ok(kernel::call("hours", vec![micros], hours, |batch| {
                    let micros = batch.arrays[0].as_primitive::<Int64Type>();
                    Ok(Arc::new(micros.reinterpret_cast::<datafusion::arrow::datatypes::DurationMicrosecondType>()))
                }))
            }
        }
    }

    /// `like` gives the type of the value that `build` starts from.
    pub(super) fn compile(&self, like: &Value, build: impl FnOnce(Value) -> Result<Value>) -> Result<Compiled> {
        const INPUT: &str = "input";
        let result = build(like.picked(ident(INPUT)))?;
        let schema = Arc::new(Schema::new(vec![Field::new(INPUT, like.storage.clone(), true)]));
        let physical = self.session.create_physical_expr(result.expr.clone(), &DFSchema::try_from(schema.clone())?)?;
        let run = move |input: ArrayRef| {
            let batch = RecordBatch::try_new(schema.clone(), vec![input])?;
            Ok(physical.evaluate(&batch)?.into_array(batch.num_rows())?)
        };
        Ok(Compiled { result, run: Box::new(run) })
    }
}
