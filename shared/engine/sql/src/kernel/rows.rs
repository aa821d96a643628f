//! Lets a function of SQL be written as a closure over one row's values. Its Rust types give its SQL types.

use std::sync::Arc;

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use datafusion::arrow::{
    array::{
        Array, ArrayRef, AsArray, BinaryArray, BooleanArray, Date32Array, Decimal128Array, Decimal256Array,
        Float64Array, Int64Array, IntervalMonthDayNanoArray, ListArray, StringArray, Time64MicrosecondArray,
        TimestampMicrosecondArray,
    },
    buffer::{NullBuffer, OffsetBuffer},
    datatypes::{
        DataType, Date32Type, Decimal128Type, Decimal256Type, Float64Type, Int64Type, IntervalMonthDayNanoType,
        Time64MicrosecondType, TimestampMicrosecondType, i256,
    },
    temporal_conversions::{time_to_time64us, time64us_to_time},
};

use super::Batch;
use crate::{
    data::{
        calendar::OUT_OF_RANGE,
        decimal::{self, Decimal},
        interval::Interval,
        json::Json,
    },
    refusal::{OrRefuse, Result, refuse},
    value::Kind,
};

/// Arrow's offsets have 32 bits.
const MAX_BATCH_BYTES: usize = i32::MAX as usize;

pub(crate) trait Argument: 'static {
    const KIND: Kind;
    type Borrowed<'a>;

    /// `None` makes the function's result null.
    fn read(array: &ArrayRef, row: usize) -> Result<Option<Self::Borrowed<'_>>>;
}

macro_rules! argument {
    ($type:ty, $borrowed:ty, $kind:ident, |$array:ident, $row:ident| $read:expr) => {
        impl Argument for $type {
            const KIND: Kind = Kind::$kind;
            type Borrowed<'a> = $borrowed;

            #[inline]
            fn read($array: &ArrayRef, $row: usize) -> Result<Option<Self::Borrowed<'_>>> {
                Ok(if $array.is_null($row) { None } else { Some($read) })
            }
        }
    };
}

argument!(bool, bool, Boolean, |array, row| array.as_boolean().value(row));
argument!(i64, i64, Integer, |array, row| array.as_primitive::<Int64Type>().value(row));
argument!(f64, f64, Float, |array, row| array.as_primitive::<Float64Type>().value(row));
argument!(&'static str, &'a str, Text, |array, row| text(array, row));
argument!(&'static [u8], &'a [u8], Bytes, |array, row| array.as_binary::<i32>().value(row));
argument!(Json, Json, Jsonb, |array, row| Json::parse(text(array, row))?);
argument!(Decimal, Decimal, Numeric, |array, row| match array.data_type() {
    DataType::Decimal128(_, scale) => {
        Decimal::new(i256::from_i128(array.as_primitive::<Decimal128Type>().value(row)), *scale)
    }
    DataType::Decimal256(_, scale) => Decimal::new(array.as_primitive::<Decimal256Type>().value(row), *scale),
    _ => array.as_primitive::<Int64Type>().value(row).into(),
});
argument!(NaiveDate, NaiveDate, Date, |array, row| {
    NaiveDate::from_epoch_days(array.as_primitive::<Date32Type>().value(row)).or_refuse(OUT_OF_RANGE)?
});
argument!(NaiveTime, NaiveTime, Time, |array, row| {
    time64us_to_time(array.as_primitive::<Time64MicrosecondType>().value(row)).or_refuse(OUT_OF_RANGE)?
});
argument!(NaiveDateTime, NaiveDateTime, Timestamp, |array, row| instant(array, row)?.naive_utc());
argument!(DateTime<Utc>, DateTime<Utc>, Instant, |array, row| instant(array, row)?);
argument!(Interval, Interval, Interval, |array, row| {
    array.as_primitive::<IntervalMonthDayNanoType>().value(row).into()
});
argument!(Vec<Option<String>>, Vec<Option<String>>, Array, |array, row| {
    let items = array.as_list::<i32>().value(row);
    (0..items.len()).map(|at| items.is_valid(at).then(|| text(&items, at).to_owned())).collect()
});

#[inline]
fn text(array: &ArrayRef, row: usize) -> &str {
    match array.data_type() {
        DataType::Utf8View => array.as_string_view().value(row),
        _ => array.as_string::<i32>().value(row),
    }
}

#[inline]
fn instant(array: &ArrayRef, row: usize) -> Result<DateTime<Utc>> {
    DateTime::from_timestamp_micros(array.as_primitive::<TimestampMicrosecondType>().value(row)).or_refuse(OUT_OF_RANGE)
}

/// For a function that is called with null too.
impl<A: Argument> Argument for Option<A> {
    const KIND: Kind = A::KIND;
    type Borrowed<'a> = Option<A::Borrowed<'a>>;

    fn read(array: &ArrayRef, row: usize) -> Result<Option<Self::Borrowed<'_>>> {
        A::read(array, row).map(Some)
    }
}

/// What a function gives for one row.
pub(crate) trait Item: Sized + 'static {
    const KIND: Kind;

    fn array(items: Vec<Option<Self>>, storage: &DataType) -> Result<ArrayRef>;
}

macro_rules! item {
    ($type:ty, $kind:ident, |$items:ident, $storage:pat_param| $array:expr) => {
        impl Item for $type {
            const KIND: Kind = Kind::$kind;

            fn array($items: Vec<Option<Self>>, $storage: &DataType) -> Result<ArrayRef> {
                Ok(Arc::new($array))
            }
        }
    };
}

item!(bool, Boolean, |items, _| BooleanArray::from(items));
item!(i64, Integer, |items, _| Int64Array::from(items));
item!(f64, Float, |items, _| Float64Array::from(items));
item!(String, Text, |items, _| StringArray::from(within_batch(items)?));
item!(Vec<u8>, Bytes, |items, _| BinaryArray::from_iter(within_batch(items)?));
item!(Json, Jsonb, |items, _| StringArray::from(within_batch(each(items, |json| Ok(json.to_string()))?)?));
item!(NaiveDate, Date, |items, _| Date32Array::from(each(items, |day| Ok(day.to_epoch_days()))?));
item!(NaiveTime, Time, |items, _| Time64MicrosecondArray::from(each(items, |time| Ok(time_to_time64us(time)))?));
item!(Interval, Interval, |items, _| IntervalMonthDayNanoArray::from(each(items, Interval::to_arrow)?));
item!(NaiveDateTime, Timestamp, |items, _| {
    TimestampMicrosecondArray::from(each(items, |clock| Ok(clock.and_utc().timestamp_micros()))?)
});
item!(DateTime<Utc>, Instant, |items, storage| {
    TimestampMicrosecondArray::from(each(items, |at| Ok(at.timestamp_micros()))?).with_data_type(storage.clone())
});

/// Rounds to the storage's scale.
impl Item for Decimal {
    const KIND: Kind = Kind::Numeric;

    fn array(items: Vec<Option<Self>>, storage: &DataType) -> Result<ArrayRef> {
        let (digits, scale) = decimal::size_of(storage);
        let units = |number: Self| number.fitted(digits, scale);
        Ok(match storage {
            DataType::Decimal256(..) => {
                Arc::new(Decimal256Array::from(each(items, units)?).with_data_type(storage.clone()))
            }
            DataType::Decimal128(..) => {
                let narrow = each(items, |number| Ok(units(number)?.as_i128()))?;
                Arc::new(Decimal128Array::from(narrow).with_data_type(storage.clone()))
            }
            _ => Arc::new(Int64Array::from(each(items, Self::to_integer)?)),
        })
    }
}

impl<T: Item> Item for Vec<Option<T>> {
    const KIND: Kind = Kind::Array;

    fn array(lists: Vec<Option<Self>>, storage: &DataType) -> Result<ArrayRef> {
        let DataType::List(field) = storage else { unreachable!("an array is stored as a list") };
        let offsets = OffsetBuffer::from_lengths(lists.iter().map(|list| list.as_ref().map_or(0, Vec::len)));
        let nulls = NullBuffer::from_iter(lists.iter().map(Option::is_some));
        let items = T::array(lists.into_iter().flatten().flatten().collect(), field.data_type())?;
        Ok(Arc::new(ListArray::try_new(field.clone(), offsets, items, Some(nulls))?))
    }
}

fn each<T, U>(items: Vec<Option<T>>, convert: impl Fn(T) -> Result<U>) -> Result<Vec<Option<U>>> {
    items.into_iter().map(|item| item.map(&convert).transpose()).collect()
}

fn within_batch<T: AsRef<[u8]>>(items: Vec<Option<T>>) -> Result<Vec<Option<T>>> {
    if items.iter().flatten().map(|item| item.as_ref().len()).sum::<usize>() > MAX_BATCH_BYTES {
        refuse!("a function's results pass the limit of 2 GiB for one batch of rows");
    }
    Ok(items)
}

/// An item, perhaps missing, perhaps refused.
pub(crate) trait Outcome {
    type Item: Item;

    fn settle(self) -> Result<Option<Self::Item>>;
}

macro_rules! outcome {
    ($type:ty, $settle:expr) => {
        impl<T: Item> Outcome for $type {
            type Item = T;

            #[inline]
            fn settle(self) -> Result<Option<T>> {
                $settle(self)
            }
        }
    };
}

outcome!(T, |item| Ok(Some(item)));
outcome!(Option<T>, Ok);
outcome!(Result<T>, |item: Result<T>| item.map(Some));
outcome!(Result<Option<T>>, std::convert::identity);

/// `Types` only tells the implementations apart.
pub(crate) trait RowFunction<Types>: Send + Sync + 'static {
    const TAKES: &'static [Kind];
    const RETURNS: Kind;

    fn run(&self, batch: &Batch, storage: &DataType) -> Result<ArrayRef>;
}

macro_rules! row_function {
    ($($argument:ident $value:ident $position:literal),+) => {
        // The first bound lets the types be inferred, and the second lets the closure borrow from a batch.
        impl<F, R: Outcome, $($argument: Argument),+> RowFunction<(R, $($argument),+)> for F
        where
            F: Fn($($argument),+) -> R + for<'a> Fn($($argument::Borrowed<'a>),+) -> R + Send + Sync + 'static,
        {
            const TAKES: &'static [Kind] = &[$($argument::KIND),+];
            const RETURNS: Kind = R::Item::KIND;

            fn run(&self, batch: &Batch, storage: &DataType) -> Result<ArrayRef> {
                #[inline]
                fn apply<R, $($argument),+>(row: impl Fn($($argument),+) -> R, ($($value,)+): ($($argument,)+)) -> R {
                    row($($value),+)
                }
                let mut items = Vec::with_capacity(batch.rows);
                for row in 0..batch.rows {
                    items.push(match ($(batch.read::<$argument>($position, row)?,)+) {
                        ($(Some($value),)+) => apply(self, ($($value,)+)).settle()?,
                        _ => None,
                    });
                }
                Item::array(items, storage)
            }
        }
    };
}

row_function!(A a 0);
row_function!(A a 0, B b 1);
row_function!(A a 0, B b 1, C c 2);
row_function!(A a 0, B b 1, C c 2, D d 3);
