//! Moves between instants and what a zone's clocks show.

use chrono::{DateTime, FixedOffset, LocalResult, NaiveDateTime, Offset, TimeDelta, TimeZone, Utc};
use chrono_tz::Tz;
use reportq_catalog::did_you_mean;

use crate::refusal::{OrRefuse, Result, refuse};

pub const OUT_OF_RANGE: &str = "a date, time or interval is out of range";
pub const MICROS_PER_SECOND: i64 = 1_000_000;
pub const MICROS_PER_MINUTE: i64 = 60 * MICROS_PER_SECOND;
pub const MICROS_PER_HOUR: i64 = 60 * MICROS_PER_MINUTE;
pub const MICROS_PER_DAY: i64 = 24 * MICROS_PER_HOUR;

/// PostgreSQL reads these as fixed offsets, though some are also the names of zones that have summer time.
const ABBREVIATIONS: [(i32, &[&str]); 15] = [
    (-10, &["hst"]),
    (-9, &["akst"]),
    (-8, &["pst", "akdt"]),
    (-7, &["mst", "pdt"]),
    (-6, &["cst", "mdt"]),
    (-5, &["est", "cdt"]),
    (-4, &["edt", "ast"]),
    (0, &["utc", "gmt", "z", "wet"]),
    (1, &["cet", "met", "bst"]),
    (2, &["cest", "eet", "sast"]),
    (3, &["eest"]),
    (8, &["hkt", "awst"]),
    (9, &["jst", "kst"]),
    (10, &["aest"]),
    (11, &["aedt"]),
];

#[derive(Clone, Copy, Debug)]
pub enum Zone {
    Named(Tz),
    Fixed(FixedOffset),
}

impl Zone {
    /// A name, an abbreviation, or an offset with ISO's sign.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        let abbreviated = || {
            let is_meant = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(text));
            Some(ABBREVIATIONS.iter().find(|(_, names)| is_meant(names))?.0 * 3600)
        };
        match (offset_seconds(text).or_else(abbreviated).and_then(FixedOffset::east_opt), Tz::find(text)) {
            (Some(offset), _) => Ok(Self::Fixed(offset)),
            (None, Some(named)) => Ok(Self::Named(named)),
            (None, None) => {
                let hint = did_you_mean(text, Tz::all().map(Tz::name));
                refuse!("'{text:.60}' is not a time zone such as 'Europe/Paris' or '+02:00'{hint}")
            }
        }
    }

    pub fn offset_at(self, instant: DateTime<Utc>) -> FixedOffset {
        match self {
            Self::Named(zone) => zone.offset_from_utc_datetime(&instant.naive_utc()).fix(),
            Self::Fixed(offset) => offset,
        }
    }

    pub fn clock(self, instant: DateTime<Utc>) -> Result<NaiveDateTime> {
        instant.naive_utc().checked_add_offset(self.offset_at(instant)).or_refuse(OUT_OF_RANGE)
    }

    /// A time that came twice is the later one. One that was skipped is read with the offset from before the change.
    pub fn instant(self, clock: NaiveDateTime) -> Result<DateTime<Utc>> {
        let offset = match self {
            Self::Fixed(offset) => offset,
            Self::Named(zone) => match zone.offset_from_local_datetime(&clock) {
                LocalResult::Single(offset) | LocalResult::Ambiguous(_, offset) => offset.fix(),
                LocalResult::None => self.offset_at((clock - TimeDelta::days(1)).and_utc()),
            },
        };
        Ok(clock.checked_sub_offset(offset).or_refuse(OUT_OF_RANGE)?.and_utc())
    }

    pub fn abbreviation(self, instant: DateTime<Utc>) -> String {
        match self {
            Self::Named(zone) => zone.offset_from_utc_datetime(&instant.naive_utc()).to_string(),
            Self::Fixed(offset) => offset_text(offset),
        }
    }
}

/// `+2`, `-0530` or `+05:30`.
fn offset_seconds(text: &str) -> Option<i32> {
    let (sign, rest) = text.strip_prefix('+').map(|rest| (1, rest)).or_else(|| Some((-1, text.strip_prefix('-')?)))?;
    rest.bytes().all(|byte| byte.is_ascii_digit() || byte == b':').then_some(())?;
    let parts: Vec<_> =
        if rest.len() == 4 && !rest.contains(':') { vec![&rest[..2], &rest[2..]] } else { rest.split(':').collect() };
    let numbers =
        parts.iter().map(|part| part.parse().ok().filter(|number| *number < 60)).collect::<Option<Vec<i32>>>()?;
    (numbers.len() <= 3)
        .then(|| sign * numbers.iter().zip([3600, 60, 1]).map(|(number, unit)| number * unit).sum::<i32>())
}

/// With minutes and seconds only where it has them.
pub fn offset_text(offset: FixedOffset) -> String {
    let text = offset.to_string();
    text.strip_suffix(":00").unwrap_or(&text).to_owned()
}

/// Hours, minutes and seconds, with no zeros at the end of the fraction.
pub fn clock_text(micros: u64) -> String {
    let seconds = micros / MICROS_PER_SECOND as u64;
    let fraction = format!(".{:06}", micros % MICROS_PER_SECOND as u64);
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    format!("{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}
