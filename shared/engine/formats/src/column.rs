//! One column of a result, as people see it.

mod show;

use arrow::datatypes::{DataType, Field};
use reportq_catalog::{
    Fault, did_you_mean,
    presentation::{self, Pattern, Total},
};

pub use self::show::{grouped, show_number, total_mark};
use crate::value::Value;

#[derive(Clone)]
pub struct Column {
    pub name: String,
    pub label: String,
    pub kind: Kind,
    pub pattern: Option<Pattern>,
    pub total: Option<Total>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// SQL could not tell, as every value is null.
    Unknown,
    Boolean,
    /// Whole numbers and decimals, with their scale.
    Exact(i8),
    Float,
    Date,
    Time,
    Timestamp,
    Duration,
    Text,
}

impl Kind {
    pub fn of(data_type: &DataType) -> Self {
        use DataType::*;
        match data_type {
            Dictionary(_, values) => Self::of(values),
            RunEndEncoded(_, values) => Self::of(values.data_type()),
            Null => Self::Unknown,
            Boolean => Self::Boolean,
            Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) | Decimal256(_, scale) => {
                Self::Exact(*scale)
            }
            Date32 | Date64 => Self::Date,
            Time32(_) | Time64(_) => Self::Time,
            Timestamp(..) => Self::Timestamp,
            Duration(_) | Interval(_) => Self::Duration,
            _ if data_type.is_integer() => Self::Exact(0),
            _ if data_type.is_floating() => Self::Float,
            _ => Self::Text,
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Exact(_) | Self::Float | Self::Unknown)
    }

    pub fn aligns_right(self) -> bool {
        matches!(self, Self::Exact(_) | Self::Float | Self::Duration)
    }
}

/// The columns with this name or, if there are none, with this name in another letter case. Never empty.
pub fn find(columns: &[Column], name: &str) -> Result<Vec<usize>, String> {
    let matching = |is_match: &dyn Fn(&str) -> bool| {
        let found: Vec<_> = (0..columns.len()).filter(|index| is_match(&columns[*index].name)).collect();
        Some(found).filter(|found| !found.is_empty())
    };
    matching(&|other| other == name)
        .or_else(|| matching(&|other| other.to_lowercase() == name.to_lowercase()))
        .ok_or_else(|| {
            let names: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
            format!("the result has no column `{name}`, only {:.300}{}", names.join(", "), did_you_mean(name, &names))
        })
}

impl Column {
    pub fn plain(field: &Field) -> Self {
        let name = field.name();
        Self { name: name.into(), label: name.into(), kind: Kind::of(field.data_type()), pattern: None, total: None }
    }

    pub fn apply(&mut self, settings: &presentation::Column) -> Result<(), Fault> {
        let is_moment = matches!(self.kind, Kind::Date | Kind::Time | Kind::Timestamp | Kind::Unknown);
        match &settings.format {
            Some(Pattern::Number(_)) if !self.kind.is_number() => return Err(self.lacks("format", "numbers")),
            Some(Pattern::Date(_)) if !is_moment => return Err(self.lacks("format", "dates or times")),
            Some(Pattern::Date(parts)) if self.kind == Kind::Time && parts.iter().any(show::is_calendar_part) => {
                return Err(self.lacks("format", "dates"));
            }
            _ => {}
        }
        if settings.total.is_some_and(|total| total != Total::Count) && !self.kind.is_number() {
            return Err(self.lacks("total", "numbers"));
        }
        self.label = settings.label.clone().unwrap_or_else(|| self.name.clone());
        (self.pattern, self.total) = (settings.format.clone(), settings.total);
        Ok(())
    }

    pub fn lacks(&self, key: &str, wanted: &str) -> Fault {
        let advice = "cast it in the SQL, or give its type in the table's `columns`";
        Fault::at(
            &[key],
            format!("this `{key}` is for {wanted}, which the column `{}` does not hold; {advice}", self.name),
        )
    }

    /// Appends a value as a person reads it.
    #[inline]
    pub fn show(&self, value: Value<'_>, out: &mut Vec<u8>) {
        match &self.pattern {
            None => value.write(out),
            Some(Pattern::Number(pattern)) => show_number(value, pattern, out),
            Some(Pattern::Date(parts)) => show::show_date(value, parts, out),
        }
    }
}
