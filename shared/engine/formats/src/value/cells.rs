mod nested;

use arrow::{
    array::{
        Array, ArrayRef, AsArray, ByteView, LargeStringArray, MAX_INLINE_VIEW_LEN, RecordBatch, StringArray,
        StringViewArray,
    },
    buffer::{BooleanBuffer, NullBuffer, ScalarBuffer},
    compute::{CastOptions, cast_with_options},
    datatypes::{
        ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, Decimal256Type, Float32Type, Float64Type, Int64Type,
        IntervalDayTimeType, IntervalMonthDayNano, IntervalMonthDayNanoType, IntervalUnit, IntervalYearMonthType,
        Time64NanosecondType, TimeUnit, UInt64Type,
    },
    error::ArrowError,
};
use chrono_tz::Tz;

use super::{Moment, NANOS_PER_SECOND, Padded, SECONDS_PER_DAY, Value, number, text_of};

/// One Arrow column, brought to one of a few layouts that are quick to read.
pub struct Cells {
    nulls: Option<NullBuffer>,
    layout: Layout,
}

enum Layout {
    Null,
    Boolean(BooleanBuffer),
    Integer(ScalarBuffer<i64>),
    Decimal(ScalarBuffer<i128>, i8),
    WideDecimal(LargeStringArray),
    Float(ScalarBuffer<f64>),
    Text(StringArray),
    LargeText(LargeStringArray),
    TextView(StringViewArray),
    Nested(LargeStringArray),
    Date(ScalarBuffer<i32>),
    DateInMillis(ScalarBuffer<i64>),
    Time(ScalarBuffer<i64>),
    Timestamp { ticks: ScalarBuffer<i64>, per_second: i64, zone: Option<Tz> },
    Duration { ticks: ScalarBuffer<i64>, per_second: i64 },
    Interval(Vec<IntervalMonthDayNano>),
    Union { children: Vec<Cells>, places: Vec<(usize, usize)> },
}

pub fn read_columns(batch: &RecordBatch, zone: Tz) -> Result<Vec<Cells>, ArrowError> {
    batch.columns().iter().map(|column| Cells::new(column, zone)).collect()
}

impl Cells {
    pub fn new(array: &dyn Array, zone: Tz) -> Result<Self, ArrowError> {
        match array.data_type() {
            // As views, the values of a dictionary are not copied for every row.
            DataType::Dictionary(_, values) if **values == DataType::Utf8 => {
                Self::new(&cast(array, &DataType::Utf8View)?, zone)
            }
            DataType::Dictionary(..) => {
                let dictionary = array.as_any_dictionary();
                Self::new(&arrow::compute::take(dictionary.values(), dictionary.keys(), None)?, zone)
            }
            DataType::RunEndEncoded(_, values) => Self::new(&cast(array, values.data_type())?, zone),
            _ => Ok(Self {
                nulls: array.nulls().filter(|nulls| nulls.null_count() > 0).cloned(),
                layout: layout(array, zone)?,
            }),
        }
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Value<'_> {
        if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            return Value::Null;
        }
        match &self.layout {
            Layout::Integer(numbers) => Value::Integer(numbers[row]),
            Layout::Decimal(units, scale) => Value::Decimal(units[row], *scale),
            Layout::Float(numbers) => Value::Float(numbers[row]),
            Layout::Text(texts) => Value::Text(texts.value(row)),
            Layout::TextView(texts) => Value::Text(texts.value(row)),
            Layout::Date(days) => Value::Date(days[row].into()),
            _ => self.get_less_common(row),
        }
    }

    /// `None` for a null, and for what is not text in one of the two common layouts.
    #[inline(always)]
    pub fn padded(&self, row: usize) -> Option<Padded<'_>> {
        let (buffer, start, length): (&[u8], _, _) = match &self.layout {
            _ if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) => return None,
            Layout::Text(texts) => {
                (texts.values(), texts.value_offsets()[row] as usize, texts.value_length(row) as usize)
            }
            Layout::TextView(texts) => match ByteView::from(texts.views()[row]) {
                // A short text is in its view, after its length.
                ByteView { length: length @ ..=MAX_INLINE_VIEW_LEN, .. } => {
                    (texts.views().inner(), row * size_of::<u128>() + size_of::<u32>(), length as usize)
                }
                view => (&texts.data_buffers()[view.buffer_index as usize], view.offset as usize, view.length as usize),
            },
            _ => return None,
        };
        Some(Padded { bytes: buffer.get(start..)?, length })
    }

    fn get_less_common(&self, row: usize) -> Value<'_> {
        match &self.layout {
            Layout::Boolean(flags) => Value::Boolean(flags.value(row)),
            Layout::WideDecimal(digits) => Value::WideDecimal(digits.value(row)),
            Layout::LargeText(texts) => Value::Text(texts.value(row)),
            Layout::Nested(texts) => Value::Nested(texts.value(row)),
            Layout::DateInMillis(millis) => Value::Date(millis[row].div_euclid(1000 * SECONDS_PER_DAY)),
            Layout::Time(nanos) => Value::Time(nanos[row]),
            Layout::Timestamp { ticks, per_second, zone } => {
                Value::Timestamp(Moment::new(ticks[row], *per_second, *zone))
            }
            Layout::Duration { ticks, per_second } => {
                Value::Duration(i128::from(ticks[row]) * i128::from(NANOS_PER_SECOND / per_second))
            }
            Layout::Interval(intervals) => Value::Interval(intervals[row]),
            Layout::Union { children, places } => children[places[row].0].get(places[row].1),
            Layout::Null => Value::Null,
            _ => unreachable!("`get` reads the common layouts"),
        }
    }
}

fn layout(array: &dyn Array, zone: Tz) -> Result<Layout, ArrowError> {
    use DataType::*;
    Ok(match array.data_type() {
        Null => Layout::Null,
        Boolean => Layout::Boolean(array.as_boolean().values().clone()),
        Int8 | Int16 | Int32 | Int64 | UInt8 | UInt16 | UInt32 => Layout::Integer(values::<Int64Type>(array)?),
        UInt64 => Layout::Decimal(values::<UInt64Type>(array)?.iter().map(|number| i128::from(*number)).collect(), 0),
        Float16 | Float32 => Layout::Float(values::<Float32Type>(array)?.iter().copied().map(number::widen).collect()),
        Float64 => Layout::Float(values::<Float64Type>(array)?),
        Decimal32(digits, scale) | Decimal64(digits, scale) => {
            layout(&cast(array, &Decimal128(*digits, *scale))?, zone)?
        }
        Decimal128(_, scale) => Layout::Decimal(array.as_primitive::<Decimal128Type>().values().clone(), *scale),
        Decimal256(_, scale) => {
            let units = array.as_primitive::<Decimal256Type>();
            Layout::WideDecimal(texts(array, |row, out| {
                number::write_scaled(&units.value(row).to_string(), *scale, out)
            }))
        }
        Utf8 => Layout::Text(array.as_string().clone()),
        LargeUtf8 => Layout::LargeText(array.as_string().clone()),
        Utf8View => Layout::TextView(array.as_string_view().clone()),
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Layout::LargeText(
            cast(array, &LargeBinary)?.as_binary::<i64>().iter().map(|bytes| bytes.map(hex::encode)).collect(),
        ),
        Date32 => Layout::Date(values::<Date32Type>(array)?),
        Date64 => Layout::DateInMillis(values::<Int64Type>(array)?),
        Time32(_) | Time64(_) => Layout::Time(values::<Time64NanosecondType>(array)?),
        Timestamp(unit, own_zone) => Layout::Timestamp {
            ticks: values::<Int64Type>(array)?,
            per_second: per_second(*unit),
            zone: own_zone.as_ref().map(|_| zone),
        },
        Duration(unit) => Layout::Duration { ticks: values::<Int64Type>(array)?, per_second: per_second(*unit) },
        Interval(unit) => Layout::Interval((0..array.len()).map(|row| interval(array, *unit, row)).collect()),
        Union(..) => union(array, zone)?,
        _ => {
            let nested = nested::Nested::new(array, zone)?;
            Layout::Nested(texts(array, |row, out| nested.write(row, out)))
        }
    })
}

/// Fails where Arrow's default would put a null.
pub fn cast(array: &dyn Array, to: &DataType) -> Result<ArrayRef, ArrowError> {
    cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })
}

fn values<T: ArrowPrimitiveType>(array: &dyn Array) -> Result<ScalarBuffer<T::Native>, ArrowError> {
    Ok(cast(array, &T::DATA_TYPE)?.as_primitive::<T>().values().clone())
}

fn texts(array: &dyn Array, write: impl Fn(usize, &mut Vec<u8>)) -> LargeStringArray {
    (0..array.len()).map(|row| array.is_valid(row).then(|| text_of(|out| write(row, out)))).collect()
}

fn per_second(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => NANOS_PER_SECOND,
    }
}

fn interval(array: &dyn Array, unit: IntervalUnit, row: usize) -> IntervalMonthDayNano {
    match unit {
        IntervalUnit::YearMonth => {
            IntervalMonthDayNano::new(array.as_primitive::<IntervalYearMonthType>().value(row), 0, 0)
        }
        IntervalUnit::DayTime => {
            let interval = array.as_primitive::<IntervalDayTimeType>().value(row);
            IntervalMonthDayNano::new(0, interval.days, i64::from(interval.milliseconds) * 1_000_000)
        }
        IntervalUnit::MonthDayNano => array.as_primitive::<IntervalMonthDayNanoType>().value(row),
    }
}

fn union(array: &dyn Array, zone: Tz) -> Result<Layout, ArrowError> {
    let union = array.as_union();
    let ids: Vec<i8> = union.fields().iter().map(|(id, _)| id).collect();
    let child_of = |row| ids.iter().position(|id| *id == union.type_id(row)).expect("Arrow checks a union's type ids");
    Ok(Layout::Union {
        children: ids.iter().map(|id| Cells::new(union.child(*id), zone)).collect::<Result<_, _>>()?,
        places: (0..union.len()).map(|row| (child_of(row), union.value_offset(row))).collect(),
    })
}
