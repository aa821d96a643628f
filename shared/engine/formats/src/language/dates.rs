//! A locale's dates and times, always in the Gregorian calendar.

use std::{fmt, sync::OnceLock};

use icu_calendar::Gregorian;
use icu_datetime::{
    FixedCalendarDateTimeFormatter,
    fieldsets::{
        builder::{DateFields, FieldSetBuilder},
        enums::CompositeDateTimeFieldSet,
    },
    input::{Date, DateTime, Time},
    options::{self, SubsecondDigits, TimePrecision},
    parts,
    pattern::{DateTimePattern, FixedCalendarDateTimeNames},
};
use icu_locale::{Locale, locale};
use reportq_catalog::presentation::{DatePart, Length};
use writeable::{Part, PartsWrite, TryWriteable, Writeable};

use crate::value::{Civil, DateNames, Moment, Value};

const HAS_DATA: &str = "any locale falls back to the root";
const ROOT_JANUARY: &str = "M01";
/// The time that a formatter shows: none, to the minute, to the second, and then with 3, 6 or 9 decimals.
const PRECISIONS: [Option<TimePrecision>; 6] = [
    None,
    Some(TimePrecision::Minute),
    Some(TimePrecision::Second),
    Some(TimePrecision::Subsecond(SubsecondDigits::S3)),
    Some(TimePrecision::Subsecond(SubsecondDigits::S6)),
    Some(TimePrecision::Subsecond(SubsecondDigits::S9)),
];

type Formatter = FixedCalendarDateTimeFormatter<Gregorian, CompositeDateTimeFieldSet>;

pub struct Dates {
    locale: Locale,
    /// By length, by whether it has the date, and by precision. Each is loaded on first use.
    formatters: Box<[[[OnceLock<Formatter>; PRECISIONS.len()]; 2]; 3]>,
    names: OnceLock<DateNames>,
}

impl Dates {
    /// A language whose months CLDR cannot name gets the English ones.
    pub fn new(locale: Locale) -> Self {
        let english = locale!("en");
        let locale =
            if locale != english && name_in(&locale, "MMMM", 0, 0, 0) == ROOT_JANUARY { english } else { locale };
        Self { locale, formatters: Box::default(), names: OnceLock::new() }
    }

    /// With no `length` it is medium, and keeps any fraction of a second. A year that ICU cannot show stays ISO.
    pub fn show(&self, value: Value<'_>, length: Option<Length>, out: &mut Vec<u8>) {
        let Some((moment, input)) = value.moment().and_then(|moment| Some((moment, input_of(moment)?))) else {
            return value.write(out);
        };
        let shown = self.formatter(value, moment, length).format(&input);
        out.extend_from_slice(shown.write_to_string().as_bytes());
    }

    fn formatter(&self, value: Value<'_>, moment: Moment, length: Option<Length>) -> &Formatter {
        let precision = match (value, length) {
            (Value::Date(_), _) => 0,
            (_, Some(Length::Short)) => 1,
            (_, Some(_)) => 2,
            (_, None) => {
                5 - [1000, 1_000_000, 1_000_000_000].iter().filter(|unit| moment.nanos.is_multiple_of(**unit)).count()
            }
        };
        let (length, has_date) = (length.unwrap_or(Length::Medium), !matches!(value, Value::Time(_)));
        self.formatters[length as usize][usize::from(has_date)][precision].get_or_init(|| {
            let mut fields = FieldSetBuilder::new();
            fields.length =
                Some([options::Length::Short, options::Length::Medium, options::Length::Long][length as usize]);
            fields.date_fields = has_date.then_some(DateFields::YMD);
            fields.time_precision = PRECISIONS[precision];
            let fields = fields.build_composite_datetime().expect("it has a date or a time");
            Formatter::try_new((&self.locale).into(), fields).expect(HAS_DATA)
        })
    }

    /// The same order and punctuation as a spreadsheet's pattern. `sample` must have one digit in each field but the year.
    pub fn parts(&self, sample: Value<'_>, length: Length) -> Vec<DatePart> {
        let (moment, mut fields) = (sample.moment().expect("the sample is a date or a time"), Fields::default());
        let input = input_of(moment).expect("the sample is in our era");
        self.formatter(sample, moment, Some(length))
            .format(&input)
            .write_to_parts(&mut fields)
            .expect("it takes any write");
        let part = |(kind, text): (Option<Part>, String)| match (kind, text.chars().count()) {
            (Some(parts::YEAR), letters) => vec![DatePart::Year(letters)],
            (Some(parts::MONTH), letters) if text.parse::<u8>().is_ok() => vec![DatePart::Month(letters)],
            (Some(parts::MONTH), _) => vec![DatePart::Month(if length == Length::Long { 4 } else { 3 })],
            (Some(parts::DAY), letters) => vec![DatePart::Day(letters)],
            (Some(parts::HOUR), letters) => vec![DatePart::Hour(letters)],
            (Some(parts::MINUTE), letters) => vec![DatePart::Minute(letters)],
            (Some(parts::SECOND), letters) => vec![DatePart::Second(letters)],
            (Some(parts::DAY_PERIOD), _) => vec![DatePart::AmPm],
            _ => text.chars().map(DatePart::Literal).collect(),
        };
        fields.written.into_iter().flat_map(part).collect()
    }

    pub fn names(&self) -> &DateNames {
        self.names.get_or_init(|| {
            let name = |pattern, month, day, hour| name_in(&self.locale, pattern, month, day, hour);
            let months = |pattern| std::array::from_fn(|month| name(pattern, month, 0, 0));
            DateNames {
                months: ["MMM", "MMMM"].map(months),
                months_alone: ["LLL", "LLLL"].map(months),
                weekdays: ["ccc", "cccc"].map(|pattern| std::array::from_fn(|day| name(pattern, 0, day, 0))),
                halves: [3, 15].map(|hour| name("a", 0, 0, hour)),
            }
        })
    }
}

/// One field of a moment in 1970, which began on a Thursday, as `DateNames` does. Months and days count from 0.
fn name_in(locale: &Locale, field: &str, month: usize, day: usize, hour: u8) -> String {
    let pattern: DateTimePattern = field.parse().expect("it is one field");
    let date = Date::try_new_gregorian(1970, month as u8 + 1, day as u8 + 1).expect("it is early in a month");
    let input = DateTime { date, time: Time::try_new(hour, 0, 0, 0).expect("it is an hour") };
    let mut names = FixedCalendarDateTimeNames::<Gregorian>::try_new(locale.into()).expect(HAS_DATA);
    let shown = names.include_for_pattern(&pattern).expect(HAS_DATA).format(&input);
    shown.try_write_to_string().unwrap_or_else(|(_, text)| text).into_owned()
}

fn input_of(moment: Moment) -> Option<DateTime<Gregorian>> {
    let (Civil { year, month, day }, second) = (Civil::from_days(moment.days()), moment.second_of_day());
    let year = i32::try_from(year).ok().filter(|year| (1..=9999).contains(year))?;
    let time =
        Time::try_new((second / 3600) as u8, (second / 60 % 60) as u8, (second % 60) as u8, moment.nanos).ok()?;
    Some(DateTime { date: Date::try_new_gregorian(year, month as u8, day as u8).ok()?, time })
}

/// What ICU writes, cut into its fields and the text between them.
#[derive(Default)]
struct Fields {
    written: Vec<(Option<Part>, String)>,
    is_in_field: bool,
}

impl fmt::Write for Fields {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        match self.written.last_mut().filter(|_| self.is_in_field) {
            Some((_, field)) => field.push_str(text),
            None => self.written.push((None, text.to_owned())),
        }
        Ok(())
    }
}

impl PartsWrite for Fields {
    type SubPartsWrite = Self;

    fn with_part(&mut self, part: Part, mut write: impl FnMut(&mut Self) -> fmt::Result) -> fmt::Result {
        if self.is_in_field {
            return write(self);
        }
        self.written.push((Some(part), String::new()));
        self.is_in_field = true;
        let outcome = write(self);
        self.is_in_field = false;
        outcome
    }
}
