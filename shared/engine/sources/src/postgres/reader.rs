//! Learns one column's type from its values, and reads them.

use chrono_tz::Tz;
use datafusion::arrow::datatypes::{DataType, IntervalUnit, TimeUnit};
use reportq_table::{Column, conform};
use tokio_postgres::types::{self, Type};

use super::{decode, kind::Kind, numeric::Numeric};
use crate::database::{
    arrays::Decoded,
    block::Cell,
    rows::{ColumnReader, text_because_of},
};

#[derive(Clone)]
pub(super) struct Reader {
    /// Of the items, if the column is an array.
    stored: Type,
    /// `None` where the server must convert the values.
    kind: Option<Kind>,
    is_array: bool,
    /// Only a value tells this, and such a column is read as text.
    has_several_dimensions: bool,
    is_scale_declared: bool,
    whole: usize,
    scale: usize,
    /// A value such as `infinity` was met, which only text can hold.
    special: Option<&'static str>,
}

impl Reader {
    pub fn new(column: &tokio_postgres::Column) -> Self {
        let (stored, is_array) = match column.type_().kind() {
            // These are written in other ways than an array is.
            _ if [Type::BOX_ARRAY, Type::INT2_VECTOR, Type::OID_VECTOR].contains(column.type_()) => {
                (column.type_().clone(), false)
            }
            types::Kind::Array(item) => (item.clone(), true),
            _ => (column.type_().clone(), false),
        };
        // An array of JSON is one JSON value, so that its items are nested too.
        let kind = Kind::of(&stored).filter(|kind| !(is_array && matches!(kind, Kind::Json | Kind::Jsonb)));
        let modifier = column.type_modifier() - 4;
        let (digits, scale) = ((modifier >> 16) as usize, (modifier & 0xffff) as usize);
        let is_scale_declared = kind == Some(Kind::Numeric) && modifier >= 0 && scale <= digits && digits <= 38;
        let (whole, scale) = if is_scale_declared { (digits - scale, scale) } else { (0, 0) };
        Self { stored, kind, is_array, has_several_dimensions: false, is_scale_declared, whole, scale, special: None }
    }

    pub fn needs_conversion(&self) -> bool {
        self.kind.is_none() || self.has_several_dimensions
    }

    /// The SQL that gives `column` in a form that can be read.
    pub fn conversion(&self, column: &str, money_scale: &str) -> String {
        let brackets = if self.is_array { "[]" } else { "" };
        // `format` writes what `psql` shows, which a cast to text does not always. `is null` would hold for a row of nulls.
        let text = format!("case when num_nulls({column}) = 0 then format('%s', {column}) end");
        match &self.stored {
            _ if !self.needs_conversion() => column.to_owned(),
            _ if self.has_several_dimensions => text,
            item if matches!(Kind::of(item), Some(Kind::Json | Kind::Jsonb)) => format!("to_json({column})"),
            &Type::MONEY => format!("{column}::numeric(19, {money_scale}){brackets}"),
            _ => format!("({text})::text{brackets}"),
        }
    }

    fn measure_one(&mut self, kind: Kind, bytes: &[u8]) {
        if let Some(word) = decode::special(kind, bytes) {
            self.special = Some(word);
        } else if let Some(number) = Numeric::new(bytes).filter(|_| self.needs_every_value()) {
            (self.whole, self.scale) = (self.whole.max(number.whole_digits()), self.scale.max(number.scale));
        }
    }

    fn data_type(&self, zone: Tz) -> DataType {
        match self.kind.unwrap_or(Kind::Text) {
            Kind::Boolean => DataType::Boolean,
            Kind::Integer | Kind::Oid => DataType::Int64,
            Kind::Real | Kind::Double => DataType::Float64,
            Kind::Numeric => match self.whole + self.scale {
                digits if self.is_scale_declared => DataType::Decimal128(digits as u8, self.scale as i8),
                ..=38 => DataType::Decimal128(38, self.scale as i8),
                _ => DataType::Decimal256(76, self.scale.min(76) as i8),
            },
            Kind::Text | Kind::Padded | Kind::Json | Kind::Jsonb | Kind::Uuid => DataType::Utf8,
            Kind::Bytes => DataType::Binary,
            Kind::Date => DataType::Date32,
            Kind::Time => DataType::Time64(TimeUnit::Microsecond),
            Kind::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
            Kind::Instant => conform::instant(TimeUnit::Microsecond, zone),
            Kind::Interval => DataType::Interval(IntervalUnit::MonthDayNano),
        }
    }
}

impl ColumnReader for Reader {
    fn measure(&mut self, cell: &[u8]) {
        let kind = self.kind.unwrap_or(Kind::Text);
        if !self.is_array {
            return self.measure_one(kind, cell);
        }
        match decode::items(cell) {
            Some(items) => items.into_iter().flatten().for_each(|item| self.measure_one(kind, item)),
            None => self.has_several_dimensions = true,
        }
    }

    /// A bare `numeric` gets its scale from its values.
    fn needs_every_value(&self) -> bool {
        self.kind == Some(Kind::Numeric) && !self.is_scale_declared
    }

    fn needs_new_query(&self) -> bool {
        self.has_several_dimensions
    }

    fn column(&self, name: &str, zone: Tz) -> Column {
        let whole_type = |item| if self.is_array { DataType::new_list(item, true) } else { item };
        match self.special {
            Some(word) => text_because_of(&format!("`{word}`"), name, whole_type(DataType::Utf8)),
            None if self.whole + self.scale > 76 => {
                text_because_of("numbers of over 76 digits", name, whole_type(DataType::Utf8))
            }
            None => Column {
                is_json: matches!(self.kind, Some(Kind::Json | Kind::Jsonb)),
                ..Column::new(name, whole_type(self.data_type(zone)))
            },
        }
    }

    fn read(&self, cells: &[Cell], wanted: &DataType, zone: Tz) -> Decoded {
        let (kind, natural) = (self.kind.unwrap_or(Kind::Text), self.data_type(zone));
        let values = |cells: &[Cell], wanted: &DataType| match wanted {
            DataType::Utf8 => decode::text(kind, cells, &natural),
            _ => decode::typed(kind, cells, &natural),
        };
        let array = match wanted {
            DataType::List(item) if self.is_array => decode::lists(cells, |items| values(items, item.data_type())),
            _ if self.is_array => decode::lists(cells, |items| values(items, wanted)),
            _ => values(cells, wanted),
        };
        array.map_err(|what| format!("{what}; cast it with `::text` in the query"))
    }
}
