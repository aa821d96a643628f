//! Brings typed values to the types that the query sees.

use std::sync::Arc;

use chrono_tz::Tz;
use datafusion::arrow::{
    array::{Array, ArrayRef, RecordBatch, RecordBatchOptions},
    compute::{CastOptions, cast_with_options, kernels::cmp::distinct},
    datatypes::{DataType, SchemaRef, TimeUnit},
};
use reportq_catalog::{
    did_you_mean,
    table::{ColumnType, Table},
};

use crate::{Column, Result, SourceError, name};

/// The scale of a column declared as plain `decimal`, when its values have none of their own.
const OPEN_SCALE: i8 = 10;

/// Instants carry the request's zone, which is what makes a day the caller's day.
pub fn instant(unit: TimeUnit, zone: Tz) -> DataType {
    DataType::Timestamp(unit, Some(zone.name().into()))
}

/// The Arrow type of a declared column whose source has the type `found`.
pub fn declared(kind: &ColumnType, found: &DataType, zone: Tz) -> DataType {
    match (kind, found) {
        (ColumnType::Text, _) => DataType::Utf8,
        (ColumnType::Integer, _) => DataType::Int64,
        (ColumnType::Decimal(Some((digits, scale))), _) => DataType::Decimal128(*digits, *scale as i8),
        (ColumnType::Decimal(None), found) if found.is_decimal() => found.clone(),
        (ColumnType::Decimal(None), found) if found.is_integer() => DataType::Decimal128(20, 0),
        (ColumnType::Decimal(None), _) => DataType::Decimal128(38, OPEN_SCALE),
        (ColumnType::Float, _) => DataType::Float64,
        (ColumnType::Boolean, _) => DataType::Boolean,
        (ColumnType::Date, _) => DataType::Date32,
        (ColumnType::Timestamp, DataType::Timestamp(..)) => found.clone(),
        (ColumnType::Timestamp, DataType::Date32) => DataType::Timestamp(TimeUnit::Microsecond, None),
        (ColumnType::Timestamp, _) => instant(TimeUnit::Microsecond, zone),
        (ColumnType::Time, DataType::Time32(_) | DataType::Time64(_)) => found.clone(),
        (ColumnType::Time, _) => DataType::Time64(TimeUnit::Microsecond),
        (ColumnType::Duration, DataType::Duration(_) | DataType::Interval(_)) => found.clone(),
        (ColumnType::Duration, _) => DataType::Duration(TimeUnit::Microsecond),
    }
}

/// Whether a conversion may make two values equal, as it does `007` and `7`, or 7.0 and 7.2.
pub fn may_merge(from: &DataType, to: &DataType) -> bool {
    let is_whole = from.is_integer() || matches!(from, DataType::Decimal128(_, 0));
    !(from == to || from.is_null() || to.is_string() || (is_whole && (to.is_integer() || to.is_decimal())))
}

/// Whether a conversion may change which of two values is the greater. A conversion from text does not count.
pub fn changes_order(from: &DataType, to: &DataType) -> bool {
    let places = |data_type: &DataType| match data_type {
        DataType::Decimal128(_, scale) | DataType::Decimal256(_, scale) => *scale,
        _ if data_type.is_integer() => 0,
        _ => i8::MAX,
    };
    match (from, to) {
        _ if from == to || from.is_null() || from.is_string() => false,
        (_, DataType::Boolean) => false,
        (DataType::Date32 | DataType::Timestamp(..), DataType::Timestamp(..)) => false,
        _ if from.is_numeric() && to.is_numeric() => places(to) < places(from),
        _ => true,
    }
}

/// Whether a conversion may give a value the request's time zone, or find its day or time of day there.
pub fn depends_on_zone(from: &DataType, to: &DataType) -> bool {
    let is_instant = |data_type: &DataType| matches!(data_type, DataType::Timestamp(_, Some(_)));
    is_instant(from) != is_instant(to) && !from.is_null() && !to.is_string()
}

/// Applies `columns` to a source that has types of its own.
pub fn declare(columns: &mut [Column], table: &Table, zone: Tz) -> Result<()> {
    for (written, kind) in &table.columns {
        let Some(at) = columns.iter().position(|column| name::key(&column.name) == name::key(written)) else {
            return Err(undeclarable(written, columns));
        };
        let column = &mut columns[at];
        if matches!(kind, ColumnType::Time | ColumnType::Duration) && column.data_type.is_numeric() {
            let advice = "multiply it in the SQL, as in `n * interval '1 second'`";
            return Err(SourceError::data(format!(
                "column `{written}` holds numbers, which have no unit of time; {advice}"
            )));
        }
        let declared = declared(kind, &column.data_type, zone);
        column.merges_spellings = may_merge(&column.data_type, &declared);
        column.is_retyped = changes_order(&column.data_type, &declared);
        column.depends_on_zone = depends_on_zone(&column.data_type, &declared);
        column.data_type = declared;
        (column.remark, column.unordered, column.is_json) = (None, None, false);
        column.type_in_words = column.type_in_words.filter(|_| *kind == ColumnType::Decimal(None));
    }
    Ok(())
}

pub fn undeclarable(written: &str, columns: &[Column]) -> SourceError {
    let names: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
    let hint = did_you_mean(written, &names);
    SourceError::data(format!("`columns` names `{written}`, but the columns are {:.500}{hint}", names.join(", ")))
}

pub fn batch(schema: &SchemaRef, arrays: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let arrays = arrays.into_iter().zip(schema.fields()).map(|(array, field)| {
        convert(array, field.data_type()).map_err(|error| error.within(format_args!("column `{}`", field.name())))
    });
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(Arc::clone(schema), arrays.collect::<Result<_>>()?, &options)?)
}

/// A cast that fails where it would drop digits. Only a float, which was never exact, is rounded to a decimal.
fn convert(array: ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let from = array.data_type();
    if from == to {
        return Ok(array);
    }
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    let converted = cast_with_options(&array, to, &strict)?;
    // A number may be spelled in several ways, so text is compared by its value.
    let exact = if from.is_string() && to.is_decimal() {
        cast_with_options(&array, &DataType::Decimal256(76, 38), &strict)?
    } else {
        array
    };
    let from = exact.data_type();
    let may_drop_digits = (from.is_numeric() && to.is_integer()) || (from.is_decimal() && to.is_decimal());
    if may_drop_digits && distinct(&cast_with_options(&converted, from, &strict)?, &exact)?.true_count() > 0 {
        let advice = "declare more digits in `columns`, and round in the SQL";
        return Err(SourceError::data(format!("a value has more digits than the type {}; {advice}", describe(to))));
    }
    Ok(converted)
}

/// A type in the words that definitions use.
pub fn describe(data_type: &DataType) -> String {
    match data_type {
        DataType::Null => "empty".into(),
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => "text".into(),
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView => "bytes".into(),
        DataType::Decimal128(digits, scale) | DataType::Decimal256(digits, scale) => {
            format!("decimal({digits},{scale})")
        }
        DataType::Date32 | DataType::Date64 => "date".into(),
        DataType::Time32(_) | DataType::Time64(_) => "time".into(),
        DataType::Timestamp(_, None) => "timestamp".into(),
        DataType::Timestamp(_, Some(_)) => "timestamp with time zone".into(),
        DataType::Interval(_) | DataType::Duration(_) => "interval".into(),
        DataType::List(item) | DataType::LargeList(item) => format!("list of {}", describe(item.data_type())),
        DataType::Boolean => "boolean".into(),
        whole if whole.is_integer() => "integer".into(),
        float if float.is_floating() => "float".into(),
        DataType::FixedSizeList(item, _) => format!("list of {}", describe(item.data_type())),
        DataType::FixedSizeBinary(_) => "bytes".into(),
        DataType::Map(..) => "map".into(),
        _ => "record".into(),
    }
}
