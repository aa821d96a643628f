//! Learns one column's type from the server and from its values, and reads them.

use std::sync::Arc;

use chrono::{Offset, TimeZone};
use chrono_tz::Tz;
use datafusion::arrow::{
    array::BinaryArray,
    datatypes::{
        DataType, Date32Type, Decimal128Type, Decimal256Type, DurationMicrosecondType, Float64Type, Int64Type,
        Time64MicrosecondType, TimeUnit, TimestampMicrosecondType,
    },
};
use mysql_async::consts::{ColumnFlags, ColumnType};
use reportq_table::{Column, conform};

use super::value::{DAY_MICROS, Fields, integer};
use crate::database::{
    arrays::{self, Decoded, OUT_OF_RANGE, primitives, strings},
    block::Cell,
    rows::{ColumnReader, text_because_of},
};

const BINARY_CHARSET: u16 = 63;
/// The decimals of a float that declares none.
const NO_SCALE: usize = 31;
/// No byte of so few bits is the code of a digit.
const BITS_BELOW_DIGITS: u32 = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Integer,
    /// `bigint unsigned`
    Unsigned,
    /// Shown with zeros in front, as a code is.
    ZeroFilled {
        width: usize,
    },
    Bits {
        count: u32,
    },
    Real,
    Double,
    Decimal {
        digits: u8,
    },
    Date,
    DateTime,
    /// `timestamp`, which the session gives in UTC.
    Instant,
    Time,
    Text,
    Json,
    Bytes,
}

#[derive(Clone)]
pub(super) struct Reader {
    kind: Kind,
    /// Of a decimal, or of a second.
    places: usize,
    /// A value was met that the usual type has no place for: a zero date, a time outside a day, or over 38 digits.
    has_odd_value: bool,
}

impl Reader {
    pub fn new(column: &mysql_async::Column) -> Self {
        use ColumnType::*;
        let (flags, length, places) = (column.flags(), column.column_length(), column.decimals());
        let is_unsigned = flags.contains(ColumnFlags::UNSIGNED_FLAG);
        let kind = match column.column_type() {
            MYSQL_TYPE_YEAR => Kind::Integer,
            whole @ (MYSQL_TYPE_TINY | MYSQL_TYPE_SHORT | MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG | MYSQL_TYPE_LONGLONG) => {
                match whole {
                    _ if flags.contains(ColumnFlags::ZEROFILL_FLAG) => Kind::ZeroFilled { width: length as usize },
                    MYSQL_TYPE_LONGLONG if is_unsigned => Kind::Unsigned,
                    _ => Kind::Integer,
                }
            }
            MYSQL_TYPE_BIT => Kind::Bits { count: length },
            MYSQL_TYPE_FLOAT => Kind::Real,
            MYSQL_TYPE_DOUBLE => Kind::Double,
            // The length counts the point and the sign.
            MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL => {
                let digits = length.saturating_sub(u32::from(places > 0) + u32::from(!is_unsigned));
                Kind::Decimal { digits: digits.clamp(1, 38).max(places.into()) as u8 }
            }
            MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE => Kind::Date,
            MYSQL_TYPE_DATETIME | MYSQL_TYPE_DATETIME2 => Kind::DateTime,
            MYSQL_TYPE_TIMESTAMP | MYSQL_TYPE_TIMESTAMP2 => Kind::Instant,
            MYSQL_TYPE_TIME | MYSQL_TYPE_TIME2 => Kind::Time,
            MYSQL_TYPE_JSON => Kind::Json,
            MYSQL_TYPE_NULL => Kind::Text,
            _ if column.character_set() == BINARY_CHARSET => Kind::Bytes,
            _ => Kind::Text,
        };
        Self { kind, places: places.into(), has_odd_value: false }
    }

    fn data_type(&self, zone: Tz) -> DataType {
        match self.kind {
            Kind::Unsigned | Kind::Bits { count: 64.. } => DataType::Decimal128(20, 0),
            Kind::Integer | Kind::Bits { .. } => DataType::Int64,
            Kind::Real | Kind::Double => DataType::Float64,
            Kind::Decimal { .. } if self.has_odd_value => DataType::Decimal256(76, self.places as i8),
            Kind::Decimal { digits } => DataType::Decimal128(digits, self.places as i8),
            Kind::Date => DataType::Date32,
            Kind::DateTime => DataType::Timestamp(TimeUnit::Microsecond, None),
            Kind::Instant => conform::instant(TimeUnit::Microsecond, zone),
            Kind::Time if self.has_odd_value => DataType::Duration(TimeUnit::Microsecond),
            Kind::Time => DataType::Time64(TimeUnit::Microsecond),
            Kind::ZeroFilled { .. } | Kind::Text | Kind::Json => DataType::Utf8,
            Kind::Bytes => DataType::Binary,
        }
    }

    /// The server's count of an expression's digits is only a guess.
    #[inline]
    fn narrow_decimal(&self, cell: &[u8], digits: u8) -> Option<i128> {
        arrays::scaled(cell, self.places)
            .filter(|units| units.unsigned_abs() < POWERS_OF_TEN[usize::from(digits.min(38))])
    }

    fn moment_text(&self, cell: &[u8], zone: Tz) -> Option<String> {
        let (fields, places) = (Fields::new(cell)?, self.places.min(6));
        Some(match (self.kind, fields.moment()) {
            (Kind::Date, _) => fields.date_text(),
            (Kind::Instant, Some(moment)) if zone != Tz::UTC => {
                let offset = zone.offset_from_utc_datetime(&moment).fix();
                format!("{}{offset}", (moment + offset).format("%Y-%m-%d %H:%M:%S%.f"))
            }
            _ => fields.moment_text(places),
        })
    }
}

const POWERS_OF_TEN: [u128; 39] = {
    let (mut powers, mut at) = ([1; 39], 1);
    while at < powers.len() {
        powers[at] = powers[at - 1] * 10;
        at += 1;
    }
    powers
};

fn time_of_day(cell: &[u8]) -> Option<i64> {
    integer(cell).filter(|micros| (0..DAY_MICROS).contains(micros))
}

/// A stored `bit` is sent as its bytes, and a computed one sometimes as its digits.
pub(super) fn may_be_sent_two_ways(column: &mysql_async::Column) -> bool {
    column.column_type() == ColumnType::MYSQL_TYPE_BIT && column.column_length() > BITS_BELOW_DIGITS
}

fn bits(cell: &[u8], count: u32) -> Option<u64> {
    match cell {
        [b'0'..=b'9', ..] if count <= BITS_BELOW_DIGITS => str::from_utf8(cell).ok()?.parse().ok(),
        _ => Some(cell.iter().fold(0, |number, byte| number << 8 | u64::from(*byte))),
    }
}

impl ColumnReader for Reader {
    const WARNS_AT_THE_END: bool = true;

    fn measure(&mut self, cell: &[u8]) {
        self.has_odd_value |= match self.kind {
            Kind::Decimal { digits } => self.narrow_decimal(cell, digits).is_none(),
            Kind::Date | Kind::DateTime | Kind::Instant => {
                Fields::new(cell).and_then(|fields| fields.moment()).is_none()
            }
            Kind::Time => time_of_day(cell).is_none(),
            _ => false,
        };
    }

    fn column(&self, name: &str, zone: Tz) -> Column {
        match self.kind {
            Kind::Date | Kind::DateTime | Kind::Instant if self.has_odd_value => {
                text_because_of("a date that does not exist, such as `0000-00-00`", name, DataType::Utf8)
            }
            kind => Column { is_json: kind == Kind::Json, ..Column::new(name, self.data_type(zone)) },
        }
    }

    fn read(&self, cells: &[Cell], wanted: &DataType, zone: Tz) -> Decoded {
        let natural = &self.data_type(zone);
        let micros = |cell: &[u8]| Some(Fields::new(cell)?.moment()?.and_utc().timestamp_micros());
        let array = match self.kind {
            Kind::Text | Kind::Json => return arrays::texts(cells),
            Kind::ZeroFilled { width } => {
                return strings(cells, |cell| Some(format!("{:0width$}", integer(cell)? as u64).into()));
            }
            Kind::Date | Kind::DateTime | Kind::Instant if *wanted == DataType::Utf8 => {
                return strings(cells, |cell| self.moment_text(cell, zone).map(Into::into));
            }
            Kind::Bytes => return Ok(Arc::new(cells.iter().collect::<BinaryArray>())),
            Kind::Integer => primitives::<Int64Type>(cells, natural, integer),
            Kind::Unsigned => primitives::<Decimal128Type>(cells, natural, |cell| Some((integer(cell)? as u64).into())),
            Kind::Bits { count: count @ 64.. } => {
                primitives::<Decimal128Type>(cells, natural, |cell| bits(cell, count).map(i128::from))
            }
            Kind::Bits { count } => primitives::<Int64Type>(cells, natural, |cell| bits(cell, count)?.try_into().ok()),
            // A declared scale, as in `float(9,2)`, is the one that the server shows.
            Kind::Real | Kind::Double if self.places < NO_SCALE => primitives::<Float64Type>(cells, natural, |cell| {
                let real = cell.try_into().map(f32::from_le_bytes).map(f64::from);
                let number = real.or_else(|_| cell.try_into().map(f64::from_le_bytes)).ok()?;
                format!("{number:.*}", self.places).parse().ok()
            }),
            Kind::Real => primitives::<Float64Type>(cells, natural, |cell| {
                arrays::widened(f32::from_le_bytes(cell.try_into().ok()?))
            }),
            Kind::Double => {
                primitives::<Float64Type>(cells, natural, |cell| cell.try_into().ok().map(f64::from_le_bytes))
            }
            Kind::Decimal { .. } if self.has_odd_value => {
                primitives::<Decimal256Type>(cells, natural, |cell| arrays::scaled_wide(cell, self.places))
            }
            Kind::Decimal { digits } => {
                primitives::<Decimal128Type>(cells, natural, |cell| self.narrow_decimal(cell, digits))
            }
            Kind::Date => {
                primitives::<Date32Type>(cells, natural, |cell| Some(Fields::new(cell)?.date()?.to_epoch_days()))
            }
            Kind::DateTime | Kind::Instant => primitives::<TimestampMicrosecondType>(cells, natural, micros),
            Kind::Time if self.has_odd_value || matches!(wanted, DataType::Duration(_)) => {
                primitives::<DurationMicrosecondType>(cells, &DataType::Duration(TimeUnit::Microsecond), integer)
            }
            Kind::Time => primitives::<Time64MicrosecondType>(cells, natural, time_of_day),
        };
        array.map_err(|_| match self.kind {
            Kind::Date | Kind::DateTime | Kind::Instant => {
                "a date that does not exist; make it null in the query, as in `case when day > 0 then day end`".into()
            }
            _ => format!("{OUT_OF_RANGE}; cast it with `cast(… as char)` in the query"),
        })
    }
}
