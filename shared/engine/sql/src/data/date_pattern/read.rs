//! Stricter than PostgreSQL: text that does not follow the pattern is refused, and never guessed at.

use chrono::{
    FixedOffset, NaiveTime, Weekday,
    format::{ParseResult, Parsed, parse},
};

use super::{Keyword, MONTHS, Part, Pattern, Syntax, WEEKDAYS};
use crate::{
    data::{calendar::Zone, moment::Written},
    refusal::{Result, refuse},
};

impl Pattern {
    pub fn read(&self, text: &str) -> Result<Written> {
        let mut reader = Reader { rest: text, fields: Parsed::new() };
        let followed = match &self.0 {
            Syntax::Postgres(parts) => reader.parts(parts),
            Syntax::Strftime(items) => parse(&mut reader.fields, text, items.iter()).ok(),
        };
        match followed.and_then(|()| written(reader.fields)) {
            Some(written) => Ok(written),
            None => {
                refuse!("'{text:.60}' is not a date that follows the pattern, such as 'DD/MM/YYYY' for '31/01/2026'")
            }
        }
    }
}

/// What was left out is the first of its kind.
fn written(mut fields: Parsed) -> Option<Written> {
    let zone = fields.offset().and_then(FixedOffset::east_opt).map(Zone::Fixed);
    if fields.timestamp().is_some() {
        let clock = fields.to_naive_datetime_with_offset(0).ok()?;
        return Some(Written { day: clock.date(), clock, zone: Some(Zone::Fixed(FixedOffset::east_opt(0)?)) });
    }
    // A field that is set already refuses another value, which is what is wanted here.
    if fields.isoweek().is_some() {
        let _ = fields.set_weekday(Weekday::Mon);
    } else {
        let _ = fields.year().or(fields.year_mod_100()).is_none().then(|| fields.set_year(1));
        let _ = fields.ordinal().is_none().then(|| (fields.set_month(1), fields.set_day(1)));
    }
    let _ = (fields.set_ampm(false), fields.set_hour12(12), fields.set_minute(0), fields.set_second(0));
    let (day, time): (_, NaiveTime) = (fields.to_naive_date().ok()?, fields.to_naive_time().ok()?);
    Some(Written { day, clock: day.and_time(time), zone })
}

type Setter = fn(&mut Parsed, i64) -> ParseResult<()>;

struct Reader<'a> {
    rest: &'a str,
    fields: Parsed,
}

impl Reader<'_> {
    fn parts(&mut self, parts: &[Part]) -> Option<()> {
        for (at, part) in parts.iter().enumerate() {
            match part {
                _ if self.rest.is_empty() => break,
                Part::Literal(symbol) if symbol.is_alphanumeric() => self.rest = self.rest.strip_prefix(*symbol)?,
                // Any separator stands for any other, but a sign belongs to the zone that follows.
                Part::Literal(_) => {
                    let before_zone = matches!(parts.get(at + 1), Some(Part::Keyword(Keyword { name: "TZH", .. })));
                    let is_separator =
                        |symbol: char| !(symbol.is_alphanumeric() || before_zone && "+-".contains(symbol));
                    self.rest = self.rest.strip_prefix(is_separator).unwrap_or(self.rest);
                }
                Part::Keyword(keyword) => {
                    self.rest = self.rest.trim_start();
                    self.keyword(*keyword)?.ok()?;
                    self.rest = self.rest.get(if keyword.ordinal.is_some() { 2 } else { 0 }..)?;
                }
            }
        }
        // A time after a date's pattern is passed over, but not the rest of a number.
        (!self.rest.starts_with(|symbol: char| symbol.is_ascii_digit())).then_some(())
    }

    /// With the count of its digits.
    fn number(&mut self, most_digits: usize) -> Option<(i64, u32)> {
        let digits;
        (digits, self.rest) =
            self.rest.split_at(self.rest.bytes().take(most_digits).take_while(u8::is_ascii_digit).count());
        Some((digits.parse().ok()?, digits.len() as u32))
    }

    /// The position of the word that comes next.
    fn word<'w>(&mut self, words: impl IntoIterator<Item = &'w str>) -> Option<i64> {
        let starts = |word: &str| self.rest.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        let (position, word) = (0..).zip(words).find(|(_, word)| starts(word))?;
        self.rest = &self.rest[word.len()..];
        Some(position)
    }

    fn keyword(&mut self, keyword: Keyword) -> Option<ParseResult<()>> {
        let (value, set): (i64, Setter) = match keyword.name {
            "YYYY" => (self.number(4).filter(|(_, digits)| *digits == 4)?.0, Parsed::set_year),
            "YY" => (self.number(2)?.0, Parsed::set_year_mod_100),
            "IYYY" => (self.number(4)?.0, Parsed::set_isoyear),
            "IW" => (self.number(2)?.0, Parsed::set_isoweek),
            "ID" => {
                let weekday = Weekday::try_from(u8::try_from(self.number(1)?.0 - 1).ok()?).ok()?;
                return Some(self.fields.set_weekday(weekday));
            }
            "MM" => (self.number(2)?.0, Parsed::set_month),
            "MONTH" => (self.word(MONTHS)? + 1, Parsed::set_month),
            "MON" => (self.word(MONTHS.map(|name| &name[..3]))? + 1, Parsed::set_month),
            "DD" => (self.number(2)?.0, Parsed::set_day),
            "DDD" => (self.number(3)?.0, Parsed::set_ordinal),
            "DAY" => (self.word(WEEKDAYS)?, |_, _| Ok(())),
            "DY" => (self.word(WEEKDAYS.map(|name| &name[..3]))?, |_, _| Ok(())),
            "HH24" => (self.number(2)?.0, Parsed::set_hour),
            "HH" | "HH12" => (self.number(2)?.0, Parsed::set_hour12),
            "AM" | "PM" => (self.word(["am", "pm"])?, |fields, half| fields.set_ampm(half == 1)),
            "A.M." | "P.M." => (self.word(["a.m.", "p.m."])?, |fields, half| fields.set_ampm(half == 1)),
            "MI" => (self.number(2)?.0, Parsed::set_minute),
            "SS" => (self.number(2).filter(|(second, _)| *second < 60)?.0, Parsed::set_second),
            "MS" | "US" | "FF3" | "FF6" => {
                let (fraction, digits) = self.number(if matches!(keyword.name, "MS" | "FF3") { 3 } else { 6 })?;
                (fraction * 10_i64.pow(9 - digits), Parsed::set_nanosecond)
            }
            "TZH" => {
                let sign = 1 - 2 * self.word(["+", "-"])?;
                let hours = self.number(2)?.0;
                self.rest = self.rest.strip_prefix(':').unwrap_or(self.rest);
                (sign * (hours * 3600 + self.number(2).map_or(0, |(minutes, _)| minutes * 60)), Parsed::set_offset)
            }
            "TZM" | "FX" => return Some(Ok(())),
            _ => return None,
        };
        Some(set(&mut self.fields, value))
    }
}
