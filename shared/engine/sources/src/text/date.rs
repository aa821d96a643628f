//! Dates and times, as programs and people spell them.

use chrono::{
    Datelike, Days, Month, NaiveDate, NaiveTime, TimeDelta, Weekday,
    format::{Item, Parsed, StrftimeItems, parse_and_remainder},
};
use reportq_catalog::table::SERIAL_DATES;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// A date, and perhaps a time, before the column has settled which number is the day.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct WrittenDate {
    day_first: Option<NaiveDate>,
    month_first: Option<NaiveDate>,
    /// `03.04.2026`: every country that writes points puts the day first.
    has_points: bool,
    pub has_short_year: bool,
    pub time: Option<NaiveTime>,
    /// Seconds east of UTC.
    pub offset: Option<i32>,
}

impl WrittenDate {
    fn certain(date: NaiveDate) -> Self {
        Self { day_first: Some(date), month_first: Some(date), ..Self::default() }
    }

    pub fn date(&self, order: DateOrder) -> Option<NaiveDate> {
        if order == DateOrder::DayFirst { self.day_first } else { self.month_first }
    }

    pub fn has_two_readings(&self) -> bool {
        !self.has_points && self.day_first.zip(self.month_first).is_some_and(|(one, other)| one != other)
    }
}

pub(crate) enum DateFormat {
    Serial,
    Pattern(Vec<Item<'static>>),
}

impl DateFormat {
    pub fn new(format: &str) -> Self {
        match format {
            SERIAL_DATES => Self::Serial,
            pattern => Self::Pattern(StrftimeItems::new(pattern).map(Item::to_owned).collect()),
        }
    }

    fn read(&self, text: &str) -> Option<WrittenDate> {
        let Self::Pattern(items) = self else { return serial(text) };
        let mut parsed = Parsed::new();
        let rest = parse_and_remainder(&mut parsed, text, items.iter()).ok()?;
        if parsed.day().is_none() && parsed.ordinal().is_none() && parsed.timestamp().is_none() {
            parsed.set_day(1).ok()?;
        }
        if parsed.timestamp().is_some() {
            let moment = parsed.to_naive_datetime_with_offset(0).ok().filter(|_| rest.is_empty())?;
            return Some(WrittenDate {
                time: Some(moment.time()),
                offset: Some(0),
                ..WrittenDate::certain(moment.date())
            });
        }
        let date = WrittenDate::certain(parsed.to_naive_date().ok().filter(|date| date.year() >= 100)?);
        match parsed.to_naive_time() {
            Ok(time) => rest.is_empty().then_some(WrittenDate { time: Some(time), offset: parsed.offset(), ..date }),
            Err(_) if parsed.hour_mod_12().is_some() => None,
            Err(_) => Cursor(rest).time_of(date),
        }
    }
}

/// Days before March 1900 are left out, since spreadsheets disagree about them.
fn serial(text: &str) -> Option<WrittenDate> {
    let days: f64 = text.replace(',', ".").parse().ok().filter(|days| (61.0..2_958_466.0).contains(days))?;
    let date = NaiveDate::from_ymd_opt(1899, 12, 30)?.checked_add_days(Days::new(days as u64))?;
    let moment = date.and_time(NaiveTime::MIN) + TimeDelta::milliseconds((days.fract() * 86_400_000.0).round() as i64);
    Some(WrittenDate { time: (days.fract() > 0.0).then_some(moment.time()), ..WrittenDate::certain(moment.date()) })
}

pub(super) fn iso(text: &str) -> Option<NaiveDate> {
    NaiveDate::from_epoch_days(iso_days(text)?)
}

/// Since 1970. Every date of a large file comes through here twice, which is why it does not go by way of a `NaiveDate`.
#[inline(always)]
pub(super) fn iso_days(text: impl AsRef<[u8]>) -> Option<i32> {
    const DAYS_BEFORE_MONTH: [u32; 13] = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365];
    const DAYS_FROM_YEAR_0_TO_1970: i32 = 719_528;
    let &[a, b, c, d, b'-', e, f, b'-', g, h] = text.as_ref() else { return None };
    let digits = [a, b, c, d, e, f, g, h].map(|byte| u32::from(byte.wrapping_sub(b'0')));
    let [a, b, c, d, e, f, g, h] = digits;
    let (century, year_of_century, month, day) = (a * 10 + b, c * 10 + d, e * 10 + f, g * 10 + h);
    if !digits.iter().fold((1..=12).contains(&month), |so_far, digit| so_far & (*digit < 10)) {
        return None;
    }
    let is_leap = if year_of_century == 0 { century } else { year_of_century }.is_multiple_of(4);
    let before = |month: u32| DAYS_BEFORE_MONTH[month as usize - 1] + u32::from(is_leap & (month > 2));
    let year = 100 * century + year_of_century;
    let days = 365 * year + year.div_ceil(4) - year.div_ceil(100) + year.div_ceil(400) + before(month) + day;
    ((day > 0) & (day <= before(month + 1) - before(month))).then_some(days as i32 - 1 - DAYS_FROM_YEAR_0_TO_1970)
}

pub(super) fn read_iso(text: &str) -> Option<WrittenDate> {
    let (date, rest) = text.split_at_checked(10)?;
    Cursor(rest).time_of(WrittenDate::certain(iso(date)?))
}

pub(super) fn read(text: &str, format: Option<&DateFormat>) -> Option<WrittenDate> {
    let text = text.trim();
    if let Some(format) = format {
        // Beside the declared spelling, only those with one reading are taken.
        let is_certain = |date: &WrittenDate| !date.has_short_year && date.day_first == date.month_first;
        return format.read(text).or_else(|| read_iso(text)).or_else(|| read(text, None).filter(is_certain));
    }
    read_iso(text).or_else(|| {
        let after_weekday = text.split_once([',', ' ']).filter(|(word, _)| word.parse::<Weekday>().is_ok());
        let mut cursor = Cursor(after_weekday.map_or(text, |(_, rest)| rest.trim_start()));
        let date = cursor.date().filter(|date| date.day_first.or(date.month_first).is_some())?;
        cursor.time_of(date)
    })
}

/// The values of `date_format` that read this date, whose year comes last, in one of these orders.
pub(super) fn formats_for(text: &str, orders: &[DateOrder]) -> Vec<String> {
    let is_part = |symbol: char| symbol.is_ascii_alphanumeric();
    let format = |order: &DateOrder| {
        let has_month_name = text.split(|symbol| !is_part(symbol)).take(4).any(|word| word.parse::<Month>().is_ok());
        let mut numbers = match order {
            _ if has_month_name => &["%d"][..],
            DateOrder::DayFirst => &["%d", "%m"],
            DateOrder::MonthFirst => &["%m", "%d"],
        }
        .iter();
        let mut format = String::new();
        for piece in text.trim().split_inclusive(|symbol| !is_part(symbol)) {
            let (part, separator) = piece.split_at(piece.trim_end_matches(|symbol| !is_part(symbol)).len());
            format += match (part.parse::<Weekday>().is_ok(), part.parse::<u32>().is_ok(), part.len()) {
                (_, _, 0) => "",
                (true, _, length) => {
                    if length == 3 {
                        "%a"
                    } else {
                        "%A"
                    }
                }
                (_, false, length) => {
                    if length == 3 {
                        "%b"
                    } else {
                        "%B"
                    }
                }
                (_, true, length) => match numbers.next() {
                    Some(field) => field,
                    None => return Some(format + if length == 2 { "%y" } else { "%Y" }),
                },
            };
            format += separator;
        }
        None
    };
    let mut formats: Vec<_> =
        orders.iter().filter_map(format).filter(|format| DateFormat::new(format).read(text.trim()).is_some()).collect();
    formats.dedup();
    // `26-03-09` may as well have its year first.
    let year_first =
        formats.first().filter(|format| format.ends_with("%y") && format.contains("%m")).and_then(|format| {
            let separator = format.get(2..format.len().checked_sub(2)?)?.split('%').next()?;
            Some(["%y", "%m", "%d"].join(separator))
                .filter(|format| DateFormat::new(format).read(text.trim()).is_some())
        });
    formats.extend(year_first);
    formats
}

/// `9:30`, `21:30:15.25` or `9:30 PM`.
pub(super) fn time_of_day(text: &str) -> Option<NaiveTime> {
    let mut cursor = Cursor(text.trim());
    cursor.time().filter(|_| cursor.0.is_empty())
}

/// The microseconds of `120:00` or `-1:30:15.25`, where the first number is hours.
pub(super) fn duration(text: &str) -> Option<i64> {
    let (text, sign) = text.trim().strip_prefix('-').map_or((text.trim(), 1), |rest| (rest, -1));
    let (hours, rest) = text.split_once(':')?;
    let within_hour = time_of_day(&format!("0:{rest}")).filter(|_| rest.ends_with(char::is_numeric))? - NaiveTime::MIN;
    Some(sign * (TimeDelta::hours(Cursor(hours).whole_number()?.into()) + within_hour).num_microseconds()?)
}

struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn take_while(&mut self, keep: impl Fn(&u8) -> bool) -> &'a str {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.bytes().take_while(keep).count());
        taken
    }

    /// A number of `least` to `most` digits.
    fn number(&mut self, least: usize, most: usize) -> Option<u32> {
        let digits = self.take_while(u8::is_ascii_digit);
        digits.parse().ok().filter(|_| (least..=most).contains(&digits.len()))
    }

    fn whole_number(mut self) -> Option<u32> {
        self.number(1, 9).filter(|_| self.0.is_empty())
    }

    fn symbol(&mut self, symbols: &[char]) -> Option<char> {
        let symbol = self.0.chars().next().filter(|symbol| symbols.contains(symbol))?;
        self.0 = &self.0[symbol.len_utf8()..];
        Some(symbol)
    }

    fn skip(&mut self, symbols: &[char]) {
        self.0 = self.0.trim_start_matches(symbols);
    }

    fn word(&mut self, word: &str) -> bool {
        let split = self.0.split_at_checked(word.len()).filter(|(start, _)| start.eq_ignore_ascii_case(word));
        split.map(|(_, rest)| self.0 = rest).is_some()
    }

    fn month(&mut self) -> Option<u32> {
        let name = self.take_while(u8::is_ascii_alphabetic);
        let month = if name.eq_ignore_ascii_case("sept") { Month::September } else { name.parse().ok()? };
        self.skip(&[' ', '-', '/', '.', ',']);
        Some(month.number_from_month())
    }

    /// The year, and whether it had only two digits.
    fn year(&mut self) -> Option<(i32, bool)> {
        let digits = self.take_while(u8::is_ascii_digit);
        match (digits.len(), digits.parse().ok()?) {
            (4, year @ 1000..) => Some((year, false)),
            (2, year) => Some((2000 + year, true)),
            _ => None,
        }
    }

    fn date(&mut self) -> Option<WrittenDate> {
        match self.0.bytes().take_while(u8::is_ascii_digit).count() {
            0 => {
                let (month, day) = (self.month()?, self.number(1, 2)?);
                self.symbol(&[' ', ',', '-'])?;
                self.skip(&[' ']);
                self.with_year(month, day)
            }
            4 => self.year_first(),
            _ => self.year_last(),
        }
    }

    fn with_year(&mut self, month: u32, day: u32) -> Option<WrittenDate> {
        let (year, has_short_year) = self.year()?;
        Some(WrittenDate { has_short_year, ..WrittenDate::certain(NaiveDate::from_ymd_opt(year, month, day)?) })
    }

    /// With the year first, the month always comes next, whatever stands between them.
    fn year_first(&mut self) -> Option<WrittenDate> {
        let (year, separator) = (self.year()?.0, self.symbol(&['-', '/', '.', '_', ' ', '年', '년'])?);
        self.skip(&[' ']);
        let month = if self.0.starts_with(|letter: char| letter.is_ascii_alphabetic()) {
            self.month()?
        } else {
            let month = self.number(1, 2)?;
            self.symbol(&if separator.is_ascii() { [separator; 2] } else { ['月', '월'] })?;
            self.skip(&[' ']);
            month
        };
        let day = self.number(1, 2)?;
        self.symbol(&['日', '일', '.']);
        NaiveDate::from_ymd_opt(year, month, day).map(WrittenDate::certain)
    }

    fn year_last(&mut self) -> Option<WrittenDate> {
        let (first, separator) = (self.number(1, 2)?, self.symbol(&['-', '/', '.', ' '])?);
        if self.0.trim_start().starts_with(|letter: char| letter.is_ascii_alphabetic()) {
            self.skip(&[' ']);
            let month = self.month()?;
            return self.with_year(month, first);
        }
        let second = self.number(1, 2)?;
        self.symbol(&[separator]).filter(|separator| *separator != ' ')?;
        let (year, has_short_year) = self.year()?;
        Some(WrittenDate {
            day_first: NaiveDate::from_ymd_opt(year, second, first),
            month_first: NaiveDate::from_ymd_opt(year, first, second),
            has_points: separator == '.',
            has_short_year,
            ..WrittenDate::default()
        })
    }

    /// Reads to the end: nothing, or a time with perhaps an offset.
    fn time_of(mut self, date: WrittenDate) -> Option<WrittenDate> {
        if self.0.is_empty() {
            return Some(date);
        }
        self.symbol(&['T', 't', ' ', ','])?;
        self.skip(&[' ']);
        let time = Some(self.time()?);
        self.skip(&[' ']);
        let offset = if self.0.is_empty() { None } else { Some(self.offset()?) };
        self.0.is_empty().then_some(WrittenDate { time, offset, ..date })
    }

    fn time(&mut self) -> Option<NaiveTime> {
        let hour = self.number(1, 2)?;
        self.symbol(&[':'])?;
        let minute = self.number(2, 2)?;
        let second = if self.symbol(&[':']).is_some() { self.number(2, 2)? } else { 0 };
        let mut nanos = 0;
        if self.symbol(&['.', ',']).is_some() {
            let before = self.0.len();
            nanos = self.number(1, 9)? * 10_u32.pow((9 - (before - self.0.len())) as u32);
        }
        self.skip(&[' ', '\u{202f}']);
        let hour = match (self.word("am"), self.word("pm")) {
            (false, false) => hour,
            (_, is_late) if hour <= 12 => hour % 12 + 12 * u32::from(is_late),
            _ => return None,
        };
        NaiveTime::from_hms_nano_opt(hour, minute, second, nanos)
    }

    fn offset(&mut self) -> Option<i32> {
        if (self.word("z") || self.word("utc") || self.word("gmt")) && self.0.is_empty() {
            return Some(0);
        }
        let sign = if self.symbol(&['+', '-'])? == '+' { 1 } else { -1 };
        let (hours, minutes) = if self.0.len() == 4 && !self.0.contains(':') {
            self.number(4, 4).map(|both| (both / 100, both % 100))?
        } else {
            (self.number(1, 2)?, if self.symbol(&[':']).is_some() { self.number(2, 2)? } else { 0 })
        };
        (hours < 24 && minutes < 60).then_some(sign * (hours * 3600 + minutes * 60) as i32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_iso_date_is_the_calendars() {
        for year in [0, 1, 1600, 1899, 1900, 1969, 1970, 2000, 2023, 2024, 2100, 9999] {
            for (month, day) in (0..=13).flat_map(|month| (0..=32).map(move |day| (month, day))) {
                let text = format!("{year:04}-{month:02}-{day:02}");
                assert_eq!(iso(&text), NaiveDate::from_ymd_opt(year, month, day), "{text}");
            }
        }
    }
}
