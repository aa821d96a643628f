//! Decides how a column is read, or says why that cannot be decided.

use datafusion::arrow::datatypes::{DataType, TimeUnit};
use reportq_catalog::table::{ColumnType, DecimalMark};
use reportq_table::{Column, Remark, SourceError, conform};

use super::{
    Rules,
    date::{self, DateOrder},
    evidence::{Dates, Evidence, Example, Fit, Tally},
};

const MAX_DIGITS: usize = 38;
/// Leaves room to add and multiply within 38 digits.
const USUAL_DIGITS: usize = 18;
const FLOAT_DIGITS: usize = 17;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Reading {
    /// No row has a value, so the column takes whichever type the query needs.
    Empty,
    Text,
    /// Declared as text, so not even its accents are touched.
    Verbatim,
    Boolean,
    Integer(DecimalMark),
    Decimal {
        mark: DecimalMark,
        digits: u8,
        scale: u8,
    },
    /// Whole numbers and fractions that each fit 38 digits, but not together.
    WideDecimal {
        mark: DecimalMark,
        scale: u8,
    },
    Float(DecimalMark),
    Time,
    Duration,
    Date(DateOrder),
    Timestamp {
        order: DateOrder,
        unit: TimeUnit,
        is_instant: bool,
    },
}

impl Reading {
    /// Whether two of the column's values that differ as text may be read as one.
    pub fn may_merge(&self, evidence: &Evidence) -> bool {
        match self {
            Self::Empty | Self::Verbatim => false,
            Self::Text => evidence.has_loose_accents,
            // A currency sign shows that these are amounts, in which it is normal to group digits.
            Self::Decimal { mark, scale: scale @ 1.., .. } => {
                let found = evidence.numbers.fit(*mark);
                let has_other_spelling = evidence.numbers.has_other_spelling && evidence.numbers.currencies.is_empty();
                has_other_spelling || found.has_uneven_zeros() || found.scale > usize::from(*scale)
            }
            Self::Integer(_) | Self::Decimal { .. } => {
                evidence.numbers.has_other_spelling || evidence.numbers.with_point.scale > 0
            }
            _ => true,
        }
    }

    pub fn data_type(&self, rules: &Rules) -> DataType {
        match *self {
            Self::Empty => DataType::Null,
            Self::Text | Self::Verbatim => DataType::Utf8,
            Self::Boolean => DataType::Boolean,
            Self::Integer(_) => DataType::Int64,
            Self::Decimal { digits, scale, .. } => DataType::Decimal128(digits, scale as i8),
            Self::WideDecimal { scale, .. } => DataType::Decimal256(2 * MAX_DIGITS as u8, scale as i8),
            Self::Float(_) => DataType::Float64,
            Self::Time => DataType::Time64(TimeUnit::Microsecond),
            Self::Duration => DataType::Duration(TimeUnit::Microsecond),
            Self::Date(_) => DataType::Date32,
            Self::Timestamp { unit, is_instant: true, .. } => conform::instant(unit, rules.zone),
            Self::Timestamp { unit, .. } => DataType::Timestamp(unit, None),
        }
    }
}

pub(super) fn decide(
    name: &str,
    evidence: &Evidence,
    declared: Option<ColumnType>,
    rules: &Rules,
) -> (Column, Reading) {
    let mut choice = TypeChoice { name, evidence, rules, trouble: None, remark: None };
    if declared != Some(ColumnType::Float) {
        choice.object(
            &evidence.rounded,
            "is too large for a workbook's number to keep its last digits; store it as text in the workbook, or declare \
             the column as \"float\" in `columns`",
        );
    }
    let reading = match declared {
        Some(kind) => choice.declared(kind),
        None => choice.undeclared(),
    };
    let unordered = if reading == Reading::Text { choice.doubt_about_order() } else { None };
    let column = Column {
        trouble: choice.trouble,
        remark: choice.remark,
        unordered,
        ..Column::new(name, reading.data_type(rules))
    };
    (column, reading)
}

struct TypeChoice<'a> {
    name: &'a str,
    evidence: &'a Evidence,
    rules: &'a Rules,
    trouble: Option<SourceError>,
    remark: Option<Remark>,
}

impl<'a> TypeChoice<'a> {
    fn about(&self, example: &Example, finding: &str) -> String {
        format!("{}: {} in column `{}` {finding}", example.place, self.rules.quote(&example.text), self.name)
    }

    fn object(&mut self, tally: &Tally, finding: &str) {
        if let (None, Some(example)) = (&self.trouble, &tally.first) {
            self.trouble = Some(SourceError::data(self.about(example, finding)));
        }
    }

    fn text_because(&mut self, tally: &Tally, finding: &str, is_warning: bool) -> Reading {
        let finding = format!("{finding}, so the column is text");
        self.remark = tally.first.as_ref().map(|example| Remark { text: self.about(example, &finding), is_warning });
        Reading::Text
    }

    fn declared(&mut self, kind: ColumnType) -> Reading {
        match kind {
            ColumnType::Text => Reading::Verbatim,
            ColumnType::Boolean => Reading::Boolean,
            ColumnType::Integer => Reading::Integer(self.mark()),
            ColumnType::Float => Reading::Float(self.mark()),
            ColumnType::Decimal(Some((digits, scale))) => Reading::Decimal { mark: self.mark(), digits, scale },
            ColumnType::Decimal(None) => {
                let mark = self.mark();
                decimal(mark, self.evidence.numbers.fit(mark))
            }
            ColumnType::Time => Reading::Time,
            ColumnType::Duration => Reading::Duration,
            ColumnType::Date => Reading::Date(self.order()),
            ColumnType::Timestamp => timestamp(self.order(), &self.evidence.dates),
        }
    }

    fn undeclared(&mut self) -> Reading {
        let evidence = self.evidence;
        let (values, numbers, dates) = (evidence.values(), evidence.numbers.all.count, evidence.dates.all.count);
        if values == 0 {
            if evidence.markers == 0 { Reading::Empty } else { Reading::Text }
        } else if evidence.booleans.count == values {
            Reading::Boolean
        } else if numbers > 0 && numbers + evidence.non_finite.count == values {
            self.numbers()
        } else if dates == values {
            self.dates()
        } else if evidence.clocks.count == values {
            if evidence.has_durations { Reading::Duration } else { Reading::Time }
        } else {
            self.mixture()
        }
    }

    /// As text, 13:00 comes before 6:05, and 12 before 9.
    fn doubt_about_order(&self) -> Option<SourceError> {
        let Evidence { numbers, dates, clocks, measures, .. } = self.evidence;
        let (values, alike) = (self.evidence.values(), [&numbers.all, &dates.all, clocks, &measures.all]);
        let sorts_as_text = (numbers.all.count == values && numbers.have_one_length())
            || (measures.all.count == values && !measures.is_uneven);
        let is_like_values = 3 * alike.iter().map(|tally| tally.count).sum::<usize>() >= values;
        let example = alike
            .into_iter()
            .max_by_key(|tally| tally.count)?
            .first
            .as_ref()
            .filter(|_| is_like_values && !sorts_as_text)?;
        let kind = match (date::time_of_day(&example.text), date::duration(&example.text)) {
            (None, None) if measures.all.first.as_ref().is_some_and(|first| first.text == example.text) => {
                "\"text\" and take its value in the SQL with `replace` and a cast, as a date with `date_format`"
            }
            (None, None) => "a number or a date",
            (Some(_), None) => "\"time\"",
            _ => "\"time\" or \"duration\"",
        };
        let advice = format!(
            "declare it in `columns`: as {kind}, with any other words in `nulls`, or as \"text\" for the order of text"
        );
        Some(SourceError::data(
            self.about(
                example,
                &format!("looks like a value, but the column is text, which has another order; {advice}"),
            ),
        ))
    }

    /// Among codes a word is one more code. Among amounts or dates it is a fault, and would turn them all to text.
    fn mixture(&mut self) -> Reading {
        let Evidence { numbers, dates, words, booleans, non_finite, .. } = self.evidence;
        let is_most = |count: usize| count * 2 > self.evidence.values();
        let first_of = |tallies: [&'a Tally; 4]| tallies.into_iter().find(|tally| tally.count > 0).unwrap_or(words);
        let advice = "mend it, list it in `nulls`, or declare the column as \"text\" in `columns`";
        if dates.all.count > numbers.all.count && dates.short_years.count < dates.all.count {
            let stray = first_of([words, &numbers.all, booleans, non_finite]);
            if !is_most(dates.all.count) {
                return self.text_because(stray, "is not a date", false);
            }
            self.object(stray, &format!("is not a date like the others; {advice}"));
            return self.dates();
        }
        if numbers.all.count == 0 || numbers.codes > 0 {
            return Reading::Text;
        }
        let stray = first_of([words, &dates.all, booleans, non_finite]);
        let is_error_value =
            stray.first.as_ref().is_some_and(|stray| stray.text.starts_with('#') && stray.text.ends_with(['!', '?']));
        let are_amounts = numbers.with_point.scale + numbers.with_comma.scale > 0 && numbers.quoted < numbers.all.count;
        if is_error_value || (are_amounts && is_most(numbers.all.count)) {
            self.object(stray, &format!("is not a number like the others; {advice}"));
            return Reading::Float(DecimalMark::Point);
        }
        self.text_because(stray, "is not a number", is_most(numbers.all.count) && numbers.quoted < numbers.all.count)
    }

    fn numbers(&mut self) -> Reading {
        let numbers = &self.evidence.numbers;
        let are_whole = numbers.with_point.scale + numbers.with_comma.scale == 0;
        if numbers.codes > 0 || numbers.spaced == numbers.all.count {
            return self.text_because(&numbers.all, "is among codes, such as those that start with a zero", false);
        }
        if are_whole
            && numbers.bare_exponents > 0
            && (numbers.has_bare_capital || numbers.bare_exponents == numbers.all.count)
        {
            return self.text_because(&numbers.all, "is among values such as 12E3, which may be codes", false);
        }
        if are_whole && numbers.quoted == numbers.all.count {
            return self.text_because(&numbers.all, "is a string", false);
        }
        if numbers.currencies.len() > 1 {
            return self.text_because(&numbers.all, "is among amounts in several currencies", false);
        }
        let mark = self.mark();
        let fit = numbers.fit(mark);
        if numbers.serials == numbers.all.count && fit.whole == 5 && names_a_date(self.name) {
            let advice = "declare the column in `columns`, as a number, or as \"date\" or \"timestamp\" with `date_format = \"excel\"`";
            self.object(&numbers.all, &format!("looks like a spreadsheet's number for a date; {advice}"));
        }
        let is_too_wide = fit.whole + fit.scale > MAX_DIGITS;
        if self.evidence.non_finite.count > 0 || ((fit.is_rough || is_too_wide) && fit.significant <= FLOAT_DIGITS) {
            Reading::Float(mark)
        } else if is_too_wide && fit.whole.max(fit.scale) <= MAX_DIGITS {
            Reading::WideDecimal { mark, scale: fit.scale as u8 }
        } else if is_too_wide {
            self.text_because(&numbers.all, "is among numbers that need over 38 digits", fit.scale > 0)
        } else if fit.scale == 0 && !fit.is_beyond_integer {
            Reading::Integer(mark)
        } else {
            decimal(mark, fit)
        }
    }

    fn mark(&mut self) -> DecimalMark {
        let numbers = &self.evidence.numbers;
        let (not_point, not_comma) = (&numbers.with_point.misfits, &numbers.with_comma.misfits);
        if let Some(mark) = self.rules.mark {
            self.object(&numbers.fit(mark).misfits, "does not go with `decimal_mark`");
            return mark;
        }
        match (&not_point.first, &not_comma.first) {
            (None, None) => self.object(&numbers.two_ways, "has two readings; set `decimal_mark` to \".\" or \",\""),
            (None, Some(_)) => {}
            (Some(_), None) => return DecimalMark::Comma,
            (Some(_), Some(other)) => {
                let (text, place) = (self.rules.quote(&other.text), &other.place);
                let advice = "mend one, or declare the column as \"text\" in `columns`";
                self.object(not_point, &format!("has a decimal comma, but {text} ({place}) has a point; {advice}"));
            }
        }
        DecimalMark::Point
    }

    fn dates(&mut self) -> Reading {
        let (dates, order) = (&self.evidence.dates, self.order());
        if dates.with_offset.count < dates.all.count {
            let advice = "declare the column as \"timestamp\" in `columns` to read those in the request's time zone";
            self.object(&dates.with_offset, &format!("has an offset and other values have none; {advice}"));
        }
        if dates.has_times { timestamp(order, dates) } else { Reading::Date(order) }
    }

    fn order(&mut self) -> DateOrder {
        let dates = &self.evidence.dates;
        let or_text = "or declare the column as \"text\" in `columns`";
        self.object(&dates.off_format, &format!("does not go with `date_format`; mend one, {or_text}"));
        self.object(
            &dates.short_years,
            &format!("has a year of two digits; set `date_format`{}, {or_text}", formats_of(dates, &dates.short_years)),
        );
        match (&dates.not_day_first.first, &dates.not_month_first.first) {
            (None, None) => self.object(
                &dates.two_ways,
                &format!("has two readings; set `date_format`{}", formats_of(dates, &dates.two_ways)),
            ),
            (None, Some(_)) => {}
            (Some(_), None) => return DateOrder::MonthFirst,
            (Some(_), Some(other)) => {
                let (text, place) = (self.rules.quote(&other.text), &other.place);
                let finding =
                    format!("has the month first, but {text} ({place}) has the day first; mend one, {or_text}");
                self.object(&dates.not_day_first, &finding);
            }
        }
        DateOrder::DayFirst
    }
}

/// Those that read the tally's example, and that no other value of the column rules out.
fn formats_of(dates: &Dates, tally: &Tally) -> String {
    let orders = [(DateOrder::DayFirst, &dates.not_day_first), (DateOrder::MonthFirst, &dates.not_month_first)];
    let open: Vec<_> = orders.into_iter().filter(|(_, against)| against.count == 0).map(|(order, _)| order).collect();
    let formats = tally.first.as_ref().map(|example| date::formats_for(&example.text, &open)).unwrap_or_default();
    if formats.is_empty() { String::new() } else { format!(" to \"{}\"", formats.join("\" or \"")) }
}

fn names_a_date(name: &str) -> bool {
    let lower = name.to_lowercase();
    let words: Vec<_> = lower.split(|symbol: char| !symbol.is_alphanumeric()).collect();
    let is_date_word =
        |word: &&str| matches!(*word, "date" | "datetime" | "timestamp" | "datum" | "fecha" | "日期" | "日付");
    let is_a_total = words.iter().any(|word| matches!(*word, "to" | "per" | "id" | "key"));
    name.ends_with("Date")
        || (!is_a_total && (words.iter().any(is_date_word) || matches!(words[..], ["day"] | [_, "at" | "on"])))
}

fn decimal(mark: DecimalMark, fit: &Fit) -> Reading {
    let digits = if fit.whole + fit.scale <= USUAL_DIGITS { USUAL_DIGITS } else { MAX_DIGITS };
    Reading::Decimal { mark, digits: digits as u8, scale: fit.scale.min(MAX_DIGITS) as u8 }
}

fn timestamp(order: DateOrder, dates: &Dates) -> Reading {
    let unit = if dates.has_nanos { TimeUnit::Nanosecond } else { TimeUnit::Microsecond };
    Reading::Timestamp { order, unit, is_instant: dates.with_offset.count > 0 }
}
