//! One column of a result, as people see it.

mod currency;

use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use reportq_catalog::{
    Fault, did_you_mean,
    presentation::{self, Affixes, Currency, DatePart, NumberPattern, Pattern, Total},
};

pub use self::currency::Currencies;
use crate::{
    language::Language,
    theme::{Color, Look},
    value::{
        Cells, ENGLISH_NAMES, Moment, NANOS_PER_SECOND, SECONDS_PER_DAY, Value, is_calendar_part, is_shown_negative,
        show_date, show_exactly, show_number, text_of,
    },
};

/// For a float in a currency that CLDR does not know.
const MAX_UNKNOWN_DECIMALS: usize = 8;
/// An average has this many more decimals than its column.
const AVERAGE_DECIMALS: i8 = 2;

#[derive(Clone)]
pub struct Column {
    /// Among the columns of the rows.
    pub place: usize,
    pub name: String,
    pub label: String,
    pub kind: Kind,
    pub pattern: Option<Pattern>,
    pub total: Option<Total>,
    pub currencies: Option<Arc<Currencies>>,
    /// Set in a pivot whose cells cannot be totalled as data rows are.
    pub partial: Option<Partial>,
    pub highlights: Vec<Highlight>,
    pub language: Arc<Language>,
    /// The same column in its language's `of_text`.
    pub of_text: Option<Arc<Self>>,
}

/// What a cell of a pivot is of its data rows.
#[derive(Clone, Copy, PartialEq)]
pub enum Partial {
    Count,
    /// With the places of its sum and its count.
    Average {
        sum: usize,
        count: usize,
        of: Kind,
    },
}

#[derive(Clone, Copy)]
pub struct Highlight {
    /// The place of its condition. With none, it holds in every row.
    pub condition: Option<usize>,
    pub look: Look,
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
    pub fn plain(field: &Field, place: usize, language: &Arc<Language>) -> Self {
        let (name, kind, language) = (field.name(), Kind::of(field.data_type()), language.clone());
        let (pattern, total, currencies, partial, highlights) = Default::default();
        let of_text = language.of_text.as_ref().map(|language| Self::plain(field, place, language).into());
        Self {
            place,
            name: name.into(),
            label: name.into(),
            kind,
            pattern,
            total,
            currencies,
            partial,
            highlights,
            language,
            of_text,
        }
    }

    /// All but the label, and a currency that is in another column.
    pub fn apply(&mut self, settings: &presentation::Column) -> Result<(), Fault> {
        let is_moment = matches!(self.kind, Kind::Date | Kind::Time | Kind::Timestamp | Kind::Unknown);
        match &settings.format {
            Some(Pattern::Number(_)) if !self.kind.is_number() => return Err(self.lacks("format", "numbers")),
            Some(Pattern::Date(_) | Pattern::Length(_)) if !is_moment => {
                return Err(self.lacks("format", "dates or times"));
            }
            Some(Pattern::Date(parts)) if self.kind == Kind::Time && parts.iter().any(is_calendar_part) => {
                return Err(self.lacks("format", "dates"));
            }
            _ => {}
        }
        if settings.total.is_some_and(|total| total != Total::Count) && !self.kind.is_number() {
            return Err(self.lacks("total", "numbers"));
        }
        if settings.currency.is_some() && !self.kind.is_number() {
            return Err(self.lacks("currency", "numbers"));
        }
        self.of_text.iter_mut().try_for_each(|column| Arc::make_mut(column).apply(settings))?;
        self.total = settings.total;
        self.pattern = settings.format.clone().map(|pattern| match pattern {
            Pattern::Number(number) => Pattern::Number(self.language.localize(number)),
            Pattern::Length(length) if self.language.is_for_spreadsheet => {
                let mut parts = self.language.dates.parts(self.sample_moment(), length);
                parts.retain(|part| !matches!(part, DatePart::Literal(mark) if is_direction_mark(*mark)));
                Pattern::Date(parts)
            }
            other => other,
        });
        if let Some(Currency::Fixed(code)) = &settings.currency {
            *self = self.in_currency(code);
        }
        Ok(())
    }

    /// 2 January 2026 at 03:04:05.
    fn sample_moment(&self) -> Value<'static> {
        let (days, seconds) = (20_455, 3 * 3600 + 4 * 60 + 5);
        match self.kind {
            Kind::Time => Value::Time(seconds * NANOS_PER_SECOND),
            Kind::Timestamp => Value::Timestamp(Moment::new(days * SECONDS_PER_DAY + seconds, 1, None)),
            _ => Value::Date(days),
        }
    }

    /// The decimals are the currency's own, unless the column has a `format`.
    fn in_currency(&self, code: &str) -> Self {
        let own_decimals =
            if let Kind::Exact(scale) = self.kind { scale.max(0) as usize } else { MAX_UNKNOWN_DECIMALS };
        let mut pattern = self.language.numbers.currency(code, own_decimals);
        if let Some(Pattern::Number(format)) = &self.pattern {
            let NumberPattern { min_decimals, max_decimals, group, colors, .. } = *format;
            pattern = NumberPattern { min_decimals, max_decimals, colors, group: group.and(pattern.group), ..pattern };
        }
        if self.language.is_for_spreadsheet {
            pattern.negative.iter_mut().chain([&mut pattern.affixes]).for_each(drop_direction_marks);
        }
        Self { pattern: Some(Pattern::Number(pattern)), currencies: None, ..self.clone() }
    }

    /// With no `format`, a whole number may well be an id or a year, unless it is added up.
    fn is_quantity(&self) -> bool {
        !matches!(self.kind, Kind::Exact(..=0)) || matches!(self.combined_by(), Some(Total::Sum | Total::Average))
    }

    /// How its cells make its total.
    pub fn combined_by(&self) -> Option<Total> {
        self.total.map(|total| if self.partial == Some(Partial::Count) { Total::Sum } else { total })
    }

    /// The column as its total sees it: a count is a plain number whatever it counts, and an average has more decimals.
    pub fn of_total(&self) -> Self {
        let kind = if let Some(Partial::Average { of, .. }) = self.partial { of } else { self.kind };
        match (self.total, kind) {
            (None, _) => Self { kind: Kind::Text, pattern: None, currencies: None, ..self.clone() },
            (Some(Total::Count), _) => Self { kind: Kind::Exact(0), pattern: None, currencies: None, ..self.clone() },
            (Some(Total::Average), Kind::Exact(scale)) => Self {
                kind: Kind::Exact(scale.max(0) + AVERAGE_DECIMALS),
                currencies: self.currencies.as_ref().map(|currencies| currencies.moved_to(currencies.source)),
                ..self.clone()
            },
            _ => self.clone(),
        }
    }

    pub fn has_looks(&self) -> bool {
        !self.highlights.is_empty()
            || matches!(&self.pattern, Some(Pattern::Number(pattern)) if pattern.colors != [None; 2])
    }

    /// What its highlights make of a cell.
    #[inline]
    pub fn highlighted(&self, cells: &[Cells], row: usize) -> Look {
        let holds = |highlight: &&Highlight| {
            highlight.condition.is_none_or(|place| cells[place].get(row) == Value::Boolean(true))
        };
        self.highlights.iter().filter(holds).fold(Look::default(), |look, highlight| look.under(highlight.look))
    }

    /// As in Excel, the colour of its format goes before that of a highlight.
    pub fn look(&self, cells: &[Cells], row: usize) -> Look {
        self.highlighted(cells, row).under(Look::colored(self.color_of(cells[self.place].get(row))))
    }

    /// What its format gives a value, as with `[Red]`.
    pub fn color_of(&self, value: Value<'_>) -> Option<Color> {
        let Some(Pattern::Number(pattern)) = &self.pattern else { return None };
        let is_colored = pattern.colors != [None; 2] && value != Value::Null;
        Some(is_colored.then(|| pattern.colors[usize::from(is_shown_negative(value, pattern))])??.color())
    }

    pub fn lacks(&self, key: &str, wanted: &str) -> Fault {
        let advice = "cast it in the SQL, or give its type in the table's `columns`";
        Fault::at(
            &[key],
            format!("this `{key}` is for {wanted}, which the column `{}` does not hold; {advice}", self.name),
        )
    }

    /// Appends its cell in `row`, as a person reads it.
    #[inline]
    pub fn show_cell(&self, cells: &[Cells], row: usize, out: &mut Vec<u8>) {
        let value = cells[self.place].get(row);
        match &self.currencies {
            None => self.show(value, out),
            Some(currencies) => currencies.column(self, &currencies.code(cells, row)).show(value, out),
        }
    }

    /// Its cell in `row`, for a heading or a label. A spreadsheet cannot put text in its reader's language.
    pub fn label_of(&self, cells: &[Cells], row: usize) -> String {
        match self.of_text.as_ref().filter(|_| self.currencies.is_none() && self.kind != Kind::Text) {
            Some(column) => text_of(|out| column.show(cells[self.place].get(row), out)).replace(is_direction_mark, ""),
            None => text_of(|out| self.show_cell(cells, row, out)),
        }
    }

    #[inline]
    pub fn show(&self, value: Value<'_>, out: &mut Vec<u8>) {
        let Language { numbers, dates, .. } = &*self.language;
        match (&self.pattern, self.language.writes_cells()) {
            (None, false) => value.write(out),
            (None, true) if value.approximate().is_some() => {
                show_exactly(value, if self.is_quantity() { numbers.grouped() } else { numbers.ungrouped() }, out);
            }
            (None, true) => dates.show(value, None, out),
            (Some(Pattern::Number(pattern)), _) => show_number(value, pattern, out),
            (Some(Pattern::Date(parts)), false) => show_date(value, parts, &ENGLISH_NAMES, None, out),
            (Some(Pattern::Date(parts)), true) => {
                show_date(value, parts, dates.names(), numbers.grouped().digits.as_ref(), out)
            }
            (Some(Pattern::Length(length)), _) => dates.show(value, Some(*length), out),
        }
    }
}

/// A spreadsheet lays out a format by itself, and these would jumble it.
fn is_direction_mark(c: char) -> bool {
    matches!(c, '\u{200e}' | '\u{200f}' | '\u{61c}')
}

fn drop_direction_marks(affixes: &mut Affixes) {
    for text in [&mut affixes.prefix, &mut affixes.suffix] {
        text.retain(|c| !is_direction_mark(c));
    }
}
