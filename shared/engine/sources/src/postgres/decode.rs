//! PostgreSQL's binary values as Arrow arrays. An error says what the column holds that it cannot.

use std::{borrow::Cow, sync::Arc};

use datafusion::arrow::{
    array::{ArrayRef, AsArray, BinaryArray, BooleanArray, ListArray, StringArray},
    buffer::OffsetBuffer,
    compute::cast,
    datatypes::{
        ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, Field, Float64Type, Int64Type, IntervalMonthDayNano,
        IntervalMonthDayNanoType, Time64MicrosecondType, TimestampMicrosecondType,
    },
};
use fallible_iterator::FallibleIterator;
use uuid::Uuid;

use super::{kind::Kind, numeric::Numeric};
use crate::database::{
    arrays::{self, Decoded, OUT_OF_RANGE},
    block::Cell,
};

/// From 1970, where Arrow counts from, to 2000, where PostgreSQL does.
const EPOCH_DAYS: i32 = 10_957;
const DAY_MICROS: i64 = 86_400_000_000;

fn integer(bytes: &[u8]) -> Option<i64> {
    match *bytes {
        [a, b] => Some(i16::from_be_bytes([a, b]).into()),
        [a, b, c, d] => Some(i32::from_be_bytes([a, b, c, d]).into()),
        _ => bytes.try_into().ok().map(i64::from_be_bytes),
    }
}

/// The word for a value that Arrow's type has no place for.
pub(super) fn special(kind: Kind, bytes: &[u8]) -> Option<&'static str> {
    let endless =
        |value: i64, most: i64| (value == most).then_some("infinity").or((value == -most - 1).then_some("-infinity"));
    match kind {
        Kind::Numeric => Numeric::new(bytes)?.special(),
        Kind::Date => endless(integer(bytes)?, i32::MAX.into()),
        Kind::Timestamp | Kind::Instant => endless(integer(bytes)?, i64::MAX),
        Kind::Interval => endless(integer(bytes.get(..8)?)?, i64::MAX),
        Kind::Time => (integer(bytes)? == DAY_MICROS).then_some("24:00:00"),
        _ => None,
    }
}

pub(super) fn typed(kind: Kind, cells: &[Cell], data_type: &DataType) -> Decoded {
    let column = Primitives { kind, cells, data_type };
    let finite = |bytes: &[u8]| integer(bytes).filter(|_| special(kind, bytes).is_none());
    match (kind, data_type) {
        (Kind::Boolean, _) => {
            Ok(Arc::new(cells.iter().map(|cell| cell.map(|bytes| bytes != [0])).collect::<BooleanArray>()))
        }
        (Kind::Integer, _) => column.read::<Int64Type>(integer),
        (Kind::Oid, _) => column.read::<Int64Type>(|bytes| Some(u32::from_be_bytes(bytes.try_into().ok()?).into())),
        (Kind::Real, _) => {
            column.read::<Float64Type>(|bytes| arrays::widened(f32::from_be_bytes(bytes.try_into().ok()?)))
        }
        (Kind::Double, _) => column.read::<Float64Type>(|bytes| bytes.try_into().ok().map(f64::from_be_bytes)),
        (Kind::Numeric, DataType::Decimal128(_, scale)) => {
            column.read::<Decimal128Type>(|bytes| Numeric::new(bytes)?.scaled(*scale as usize))
        }
        (Kind::Numeric, wide) => cast(&text(kind, cells, wide)?, wide)
            .map_err(|error| error.to_string())
            .and_then(|array| complete(array, cells)),
        (Kind::Text | Kind::Padded | Kind::Json | Kind::Jsonb | Kind::Uuid, _) => text(kind, cells, data_type),
        (Kind::Bytes, _) => Ok(Arc::new(cells.iter().collect::<BinaryArray>())),
        (Kind::Date, _) => column.read::<Date32Type>(|bytes| (finite(bytes)? as i32).checked_add(EPOCH_DAYS)),
        (Kind::Time, _) => column.read::<Time64MicrosecondType>(finite),
        (Kind::Timestamp | Kind::Instant, _) => column
            .read::<TimestampMicrosecondType>(|bytes| finite(bytes)?.checked_add(i64::from(EPOCH_DAYS) * DAY_MICROS)),
        (Kind::Interval, _) => column.read::<IntervalMonthDayNanoType>(|bytes| {
            let (micros, days, months) =
                (integer(bytes.get(..8)?)?, integer(bytes.get(8..12)?)?, integer(bytes.get(12..)?)?);
            Some(IntervalMonthDayNano::new(months as i32, days as i32, micros.checked_mul(1000)?))
        }),
    }
}

/// A lenient cast leaves a null where it fails.
fn complete(array: ArrayRef, cells: &[Cell]) -> Decoded {
    let is_complete = array.null_count() == cells.iter().filter(|cell| cell.is_none()).count();
    if is_complete { Ok(array) } else { Err(OUT_OF_RANGE.into()) }
}

struct Primitives<'a> {
    kind: Kind,
    cells: &'a [Cell<'a>],
    data_type: &'a DataType,
}

impl Primitives<'_> {
    fn read<T: ArrowPrimitiveType>(&self, read: impl Fn(&[u8]) -> Option<T::Native>) -> Decoded {
        arrays::primitives::<T>(self.cells, self.data_type, read).map_err(|bytes| {
            special(self.kind, bytes).map_or(OUT_OF_RANGE.into(), |word| format!("`{word}`, which only text can"))
        })
    }
}

/// `natural` is the type that the values would otherwise have.
pub(super) fn text(kind: Kind, cells: &[Cell], natural: &DataType) -> Decoded {
    let spell: fn(&[u8]) -> Option<Cow<str>> = match kind {
        Kind::Text | Kind::Json => return arrays::texts(cells),
        Kind::Padded => |bytes| str::from_utf8(bytes).ok().map(|text| text.trim_end_matches(' ').into()),
        Kind::Jsonb => |bytes| arrays::utf8(bytes.strip_prefix(&[1])?),
        Kind::Uuid => |bytes| Some(Uuid::from_slice(bytes).ok()?.to_string().into()),
        Kind::Numeric => |bytes| Some(Numeric::new(bytes)?.text().into()),
        Kind::Bytes => |bytes| Some(format!("\\x{}", hex::encode(bytes)).into()),
        _ => return text_with_specials(kind, cells, natural),
    };
    arrays::strings(cells, spell)
}

fn text_with_specials(kind: Kind, cells: &[Cell], natural: &DataType) -> Decoded {
    let ordinary: Vec<_> = cells.iter().map(|cell| cell.filter(|bytes| special(kind, bytes).is_none())).collect();
    let texts = cast(&typed(kind, &ordinary, natural)?, &DataType::Utf8).map_err(|error| error.to_string())?;
    let merged =
        texts.as_string::<i32>().iter().zip(cells).map(|(text, cell)| text.or_else(|| special(kind, (*cell)?)));
    complete(Arc::new(merged.collect::<StringArray>()), cells)
}

/// `None` for an array of several dimensions.
pub(super) fn items(bytes: &[u8]) -> Option<Vec<Cell<'_>>> {
    let array = postgres_protocol::types::array_from_sql(bytes).ok()?;
    (array.dimensions().count().ok()? <= 1).then(|| array.values().collect().ok())?
}

pub(super) fn lists(cells: &[Cell], read: impl Fn(&[Cell]) -> Decoded) -> Decoded {
    let (mut all, mut lengths) = (Vec::new(), Vec::with_capacity(cells.len()));
    for cell in cells {
        let items = cell.map_or(Some(Vec::new()), items).ok_or("an array of several dimensions")?;
        lengths.push(items.len());
        all.extend(items);
    }
    let values = read(&all)?;
    let field = Arc::new(Field::new_list_field(values.data_type().clone(), true));
    Ok(Arc::new(ListArray::new(
        field,
        OffsetBuffer::from_lengths(lengths),
        values,
        Some(cells.iter().map(Option::is_some).collect()),
    )))
}
