use std::fmt::Write;

use chrono::{DateTime, Datelike, NaiveDateTime, Utc};
use datafusion::arrow::temporal_conversions::time_to_time64us;

use super::{Case, Keyword, MONTHS, Part, Pattern, Syntax, WEEKDAYS};
use crate::{
    data::{
        calendar::{self, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND, OUT_OF_RANGE, Zone},
        interval::Interval,
    },
    refusal::{OrRefuse, Result, refuse},
};

const ROMAN_MONTHS: [&str; 12] = ["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII"];
const JULIAN_DAY_OF_1970: i64 = 2_440_588;
/// The longest name of a month, and of a day.
const NAME_WIDTH: usize = 9;

#[derive(Clone, Copy)]
pub enum Subject {
    Clock(NaiveDateTime),
    Instant(DateTime<Utc>, Zone),
    Interval(Interval),
}

/// A number with the digits that it is padded to, or a word with the width that it is padded to.
enum Piece {
    Number(i64, usize),
    Word(String, usize),
}

impl Pattern {
    /// `None` for an empty pattern, as in PostgreSQL.
    pub fn write(&self, subject: Subject) -> Result<Option<String>> {
        let clock = match subject {
            Subject::Clock(clock) => Some(clock),
            Subject::Instant(instant, zone) => Some(zone.clock(instant)?),
            Subject::Interval(_) => None,
        };
        let mut text = String::new();
        match &self.0 {
            Syntax::Postgres(parts) if parts.is_empty() => return Ok(None),
            Syntax::Postgres(parts) => {
                for part in parts {
                    match part {
                        Part::Literal(symbol) => text.push(*symbol),
                        Part::Keyword(keyword) => text += &keyword.finish(keyword.piece(subject, clock)?),
                    }
                }
            }
            Syntax::Strftime(items) => {
                let written = match subject {
                    Subject::Clock(clock) => write!(text, "{}", clock.format_with_items(items.iter())),
                    Subject::Instant(instant, zone) => {
                        write!(
                            text,
                            "{}",
                            instant.with_timezone(&zone.offset_at(instant)).format_with_items(items.iter())
                        )
                    }
                    Subject::Interval(_) => refuse!("an interval takes a pattern such as 'HH24:MI', with no `%`"),
                };
                written
                    .ok()
                    .or_refuse("the pattern asks for a zone, and the value has none; cast it to timestamptz")?;
            }
        }
        Ok(Some(text))
    }
}

impl Keyword {
    fn piece(self, subject: Subject, clock: Option<NaiveDateTime>) -> Result<Piece> {
        let parts = match (subject, clock) {
            (Subject::Interval(interval), _) => interval,
            (_, clock) => {
                let clock = clock.filter(|clock| clock.year() > 0).or_refuse(OUT_OF_RANGE)?;
                Interval { months: 0, days: clock.day().into(), micros: time_to_time64us(clock.time()) }
            }
        };
        let (year, month) =
            clock.map_or((parts.months / 12, parts.months % 12), |clock| (clock.year().into(), clock.month().into()));
        let piece = match self.name {
            "YYYY" => Some(Piece::Number(year, 4)),
            "YYY" | "YY" | "Y" => Some(last_digits(year, self.name.len())),
            "MM" => Some(Piece::Number(month, 2)),
            "DD" => Some(Piece::Number(parts.days, 2)),
            "FX" => Some(Piece::Word(String::new(), 0)),
            _ => self.of_time(parts.micros).or_else(|| self.of_date(clock?)).or_else(|| self.of_zone(subject)),
        };
        match piece {
            Some(piece) => Ok(piece),
            None => {
                refuse!("`{}` does not apply to an interval or a time; put plain words in double quotes", self.name)
            }
        }
    }

    fn of_time(self, micros: i64) -> Option<Piece> {
        let (hours, fraction) = (micros / MICROS_PER_HOUR, micros % MICROS_PER_SECOND);
        let half = usize::from(hours % 24 >= 12);
        Some(match self.name {
            "HH24" => Piece::Number(hours, 2),
            "HH" | "HH12" => Piece::Number(if hours % 12 == 0 { 12 } else { hours % 12 }, 2),
            "MI" => Piece::Number(micros / MICROS_PER_MINUTE % 60, 2),
            "SS" => Piece::Number(micros / MICROS_PER_SECOND % 60, 2),
            "SSSS" | "SSSSS" => Piece::Number(micros / MICROS_PER_SECOND, 0),
            "AM" | "PM" => self.word(["AM", "PM"][half], 0),
            "A.M." | "P.M." => self.word(["A.M.", "P.M."][half], 0),
            name => {
                let digits: usize = match name {
                    "MS" => 3,
                    "US" => 6,
                    _ => name.strip_prefix("FF")?.parse().ok()?,
                };
                Piece::Word(format!("{:0digits$}", fraction / 10_i64.pow(6 - digits as u32)), 0)
            }
        })
    }

    fn of_date(self, clock: NaiveDateTime) -> Option<Piece> {
        let (month, weekday) = (clock.month0() as usize, clock.weekday().num_days_from_sunday());
        let (year, week) = (i64::from(clock.year()), clock.iso_week());
        let number = |value: u32, digits| Piece::Number(value.into(), digits);
        Some(match self.name {
            "MONTH" => self.word(MONTHS[month], NAME_WIDTH),
            "MON" => self.word(&MONTHS[month][..3], 0),
            "RM" => self.word(ROMAN_MONTHS[month], 4),
            "DAY" => self.word(WEEKDAYS[weekday as usize], NAME_WIDTH),
            "DY" => self.word(&WEEKDAYS[weekday as usize][..3], 0),
            "AD" | "BC" => self.word("AD", 0),
            "A.D." | "B.C." => self.word("A.D.", 0),
            "D" => number(weekday + 1, 0),
            "ID" => number(clock.weekday().number_from_monday(), 0),
            "DDD" => number(clock.ordinal(), 3),
            "IDDD" => number(week.week0() * 7 + clock.weekday().number_from_monday(), 3),
            "W" => number(clock.day0() / 7 + 1, 0),
            "WW" => number(clock.ordinal0() / 7 + 1, 2),
            "IW" => number(week.week(), 2),
            "Q" => number(clock.quarter(), 0),
            "IYYY" => Piece::Number(week.year().into(), 4),
            "IYY" | "IY" | "I" => last_digits(week.year().into(), self.name.len()),
            "Y,YYY" => Piece::Word(format!("{},{:03}", year / 1000, year % 1000), 0),
            "CC" => Piece::Number((year + 99) / 100, 2),
            "J" => Piece::Number(i64::from(clock.date().to_epoch_days()) + JULIAN_DAY_OF_1970, 0),
            _ => return None,
        })
    }

    fn of_zone(self, subject: Subject) -> Option<Piece> {
        let (offset, name) = match subject {
            Subject::Instant(instant, zone) => {
                (calendar::offset_text(zone.offset_at(instant)), zone.abbreviation(instant))
            }
            Subject::Clock(_) => ("+00".to_owned(), String::new()),
            Subject::Interval(_) => return None,
        };
        let text = match self.name {
            "TZ" if self.case == Case::Lower => &name.to_lowercase(),
            "TZ" => &name,
            "TZH" => &offset[..3],
            "TZM" => offset.get(4..6).unwrap_or("00"),
            _ => offset.get(..6).unwrap_or(&offset),
        };
        Some(Piece::Word(text.to_owned(), 0))
    }

    fn word(self, word: &str, width: usize) -> Piece {
        Piece::Word(self.case.apply(word), width)
    }

    fn finish(self, piece: Piece) -> String {
        let padded = |width| if self.is_trimmed { 0 } else { width };
        match piece {
            Piece::Word(word, width) => format!("{word:0$}", padded(width)),
            Piece::Number(number, digits) => {
                // PostgreSQL counts the sign of a number of days among its digits.
                let width = padded(digits + usize::from(number < 0 && self.name != "DD"));
                let suffix = self.ordinal.map(|case| case.apply(ordinal_suffix(number))).unwrap_or_default();
                format!("{number:0width$}{suffix}")
            }
        }
    }
}

fn last_digits(year: i64, digits: usize) -> Piece {
    Piece::Number(year % 10_i64.pow(digits as u32), digits)
}

fn ordinal_suffix(number: i64) -> &'static str {
    match (number.abs() % 100 / 10, number.abs() % 10) {
        (1, _) | (_, 0 | 4..) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        _ => "rd",
    }
}
