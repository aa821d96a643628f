//! Learns one column's type from its values, and reads them.

use chrono_tz::Tz;
use datafusion::arrow::{
    array::ArrayRef,
    datatypes::{DataType, IntervalUnit, TimeUnit},
};
use reportq_table::{Column, Remark, Result, SourceError, conform};
use tokio_postgres::types::{self, Type};

use super::{block::Cell, decode, kind::Kind, numeric::Numeric};

/// Reads one column.
pub(super) struct Reader {
    stored: Type,
    /// Of the items, if the column is an array. `None` cannot be read.
    kind: Option<Kind>,
    is_array: bool,
    is_scale_declared: bool,
    whole: usize,
    scale: usize,
    /// A value such as `infinity` was met, which only text can hold.
    special: Option<&'static str>,
}

impl Reader {
    pub fn new(column: &tokio_postgres::Column) -> Self {
        let stored = column.type_().clone();
        let (item, is_array) =
            if let types::Kind::Array(item) = stored.kind() { (item, true) } else { (&stored, false) };
        let (kind, modifier) = (Kind::of(item), column.type_modifier() - 4);
        let (digits, scale) = ((modifier >> 16) as usize, (modifier & 0xffff) as usize);
        let is_scale_declared = kind == Some(Kind::Numeric) && modifier >= 0 && scale <= digits && digits <= 38;
        let (whole, scale) = if is_scale_declared { (digits - scale, scale) } else { (0, 0) };
        Self { stored, kind, is_array, is_scale_declared, whole, scale, special: None }
    }

    pub fn lacks_scale(&self) -> bool {
        self.kind == Some(Kind::Numeric) && !self.is_scale_declared
    }

    pub fn measure<'a>(&mut self, cells: impl Iterator<Item = Cell<'a>>) {
        let Some(kind @ (Kind::Numeric | Kind::Date | Kind::Time | Kind::Timestamp | Kind::Instant | Kind::Interval)) =
            self.kind
        else {
            return;
        };
        for cell in cells.flatten() {
            if self.is_array {
                decode::items(cell).into_iter().flatten().flatten().for_each(|item| self.measure_one(kind, item));
            } else {
                self.measure_one(kind, cell);
            }
        }
    }

    fn measure_one(&mut self, kind: Kind, bytes: &[u8]) {
        if let Some(word) = decode::special(kind, bytes) {
            self.special = Some(word);
        } else if let Some(number) = Numeric::new(bytes).filter(|_| self.lacks_scale()) {
            (self.whole, self.scale) = (self.whole.max(number.whole_digits()), self.scale.max(number.scale));
        }
    }

    pub fn column(&self, name: &str, zone: Tz, has_own_sql: bool) -> Column {
        let Some(kind) = self.kind else {
            let cast = if self.stored == Type::MONEY { "numeric" } else { "text" };
            let why = format!(
                "column `{name}` has the type {}, which cannot be read; write `{name}::{cast}` in the query",
                self.stored.name()
            );
            return Column { trouble: Some(SourceError::data(why)), ..Column::new(name, DataType::Utf8) };
        };
        let is_too_wide = self.whole + self.scale > 76;
        let cause = self
            .special
            .map(|word| format!("`{word}`"))
            .or_else(|| is_too_wide.then(|| "numbers of over 76 digits".into()));
        let item = if cause.is_some() { DataType::Utf8 } else { self.data_type(kind, zone) };
        let remark = cause.map(|cause| Remark {
            text: format!("column `{name}` holds {cause}, so it is text"),
            is_warning: has_own_sql,
        });
        let advice = "which has another order; leave such rows out, or sort, in the table's `query`";
        let unordered = remark.as_ref().map(|remark| SourceError::data(format!("{}, {advice}", remark.text)));
        Column {
            remark,
            unordered,
            ..Column::new(name, if self.is_array { DataType::new_list(item, true) } else { item })
        }
    }

    fn data_type(&self, kind: Kind, zone: Tz) -> DataType {
        match kind {
            Kind::Boolean => DataType::Boolean,
            Kind::Integer | Kind::Oid => DataType::Int64,
            Kind::Real | Kind::Double => DataType::Float64,
            Kind::Numeric => match self.whole + self.scale {
                digits if self.is_scale_declared => DataType::Decimal128(digits as u8, self.scale as i8),
                ..=38 => DataType::Decimal128(38, self.scale as i8),
                _ => DataType::Decimal256(76, self.scale.min(76) as i8),
            },
            Kind::Text | Kind::Padded | Kind::Jsonb | Kind::Uuid => DataType::Utf8,
            Kind::Bytes => DataType::Binary,
            Kind::Date => DataType::Date32,
            Kind::Time => DataType::Time64(TimeUnit::Microsecond),
            Kind::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
            Kind::Instant => conform::instant(TimeUnit::Microsecond, zone),
            Kind::Interval => DataType::Interval(IntervalUnit::MonthDayNano),
        }
    }

    /// The cells as `wanted`, or as a type that can be cast to it.
    pub fn read(&self, cells: &[Cell], wanted: &DataType, name: &str, zone: Tz) -> Result<ArrayRef> {
        let kind = self.kind.unwrap_or(Kind::Bytes);
        let natural = self.data_type(kind, zone);
        let values = |cells: &[Cell], wanted: &DataType| match wanted {
            DataType::Utf8 => decode::text(kind, cells, &natural),
            _ => decode::typed(kind, cells, &natural),
        };
        let array = match wanted {
            DataType::List(item) if self.is_array => decode::lists(cells, |items| values(items, item.data_type())),
            _ if self.is_array => decode::lists(cells, |items| values(items, wanted)),
            _ => values(cells, wanted),
        };
        array.map_err(|what| {
            SourceError::data(format!("column `{name}` holds {what}; write `{name}::text` in the query"))
        })
    }
}
