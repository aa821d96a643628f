//! Dates and times as text, in the spellings that have one reading.

use chrono::{DateTime, Datelike, Days, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc};
use datafusion::arrow::temporal_conversions::time_to_time64us;

use super::calendar::{self, MICROS_PER_DAY, MICROS_PER_SECOND, OUT_OF_RANGE, Zone};
use crate::refusal::{OrRefuse, Result, refuse};

const SPELLINGS: [&str; 9] =
    ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%B %d, %Y", "%B %d %Y", "%d %B %Y", "%d-%B-%Y", "%Y-%B-%d", "%B-%d-%Y"];

pub struct Written {
    pub day: NaiveDate,
    pub clock: NaiveDateTime,
    pub zone: Option<Zone>,
}

impl Written {
    /// `now` is what the request's clock shows.
    pub fn parse(text: &str, now: NaiveDateTime) -> Result<Self> {
        let trimmed = text.trim();
        let read = || {
            let (day, rest) = date(trimmed).or_else(|| named_day(trimmed, now.date()))?;
            let (micros, zone) = match rest.strip_prefix(['T', 't', ' ']) {
                Some(rest) => time_and_zone(rest)?,
                None => rest.is_empty().then_some((0, None))?,
            };
            Some(Self { day, clock: day.and_time(NaiveTime::MIN) + TimeDelta::microseconds(micros), zone })
        };
        match read() {
            Some(written) => Ok(written),
            None if trimmed.eq_ignore_ascii_case("now") => Ok(Self { day: now.date(), clock: now, zone: None }),
            None => refuse!(
                "'{text:.60}' is not a date such as '2026-01-31' or '2026-01-31 09:30'; read other spellings with `to_date` or `to_timestamp`"
            ),
        }
    }

    pub fn instant(&self, request_zone: Zone) -> Result<DateTime<Utc>> {
        self.zone.unwrap_or(request_zone).instant(self.clock)
    }
}

fn date(text: &str) -> Option<(NaiveDate, &str)> {
    if text.bytes().take_while(u8::is_ascii_digit).count() == 8 {
        return Some((NaiveDate::parse_from_str(&text[..8], "%Y%m%d").ok()?, &text[8..]));
    }
    let mut readings = SPELLINGS.iter().filter_map(|spelling| NaiveDate::parse_and_remainder(text, spelling).ok());
    // A short year could as well be a day.
    readings.find(|(day, _)| day.year() >= 1000 || (day.year() > 0 && text.starts_with(&format!("{:04}", day.year()))))
}

fn named_day(text: &str, today: NaiveDate) -> Option<(NaiveDate, &str)> {
    let (word, rest) = text.split_at(text.find(' ').unwrap_or(text.len()));
    let day = match word.to_lowercase().as_str() {
        "today" => today,
        "tomorrow" => today + Days::new(1),
        "yesterday" => today - Days::new(1),
        _ => return None,
    };
    Some((day, rest))
}

/// Microseconds since midnight, up to a whole day.
fn time_and_zone(text: &str) -> Option<(i64, Option<Zone>)> {
    let text = text.trim_start();
    let (digits, rest) =
        text.split_at(text.bytes().take_while(|byte| byte.is_ascii_digit() || b":.".contains(byte)).count());
    let (mut hour, minute, second): (u32, u32, f64) = match digits.split(':').collect::<Vec<_>>()[..] {
        [hour, minute] => (hour.parse().ok()?, minute.parse().ok()?, 0.0),
        [hour, minute, second] => (hour.parse().ok()?, minute.parse().ok()?, second.parse().ok()?),
        _ => return None,
    };
    let mut rest = rest.trim_start();
    let (word, after) = rest.split_at(rest.find(' ').unwrap_or(rest.len()));
    if let Some(half) = ["am", "pm"].iter().position(|half| half.eq_ignore_ascii_case(word)) {
        (hour <= 12).then_some(())?;
        (hour, rest) = (hour % 12 + 12 * half as u32, after.trim_start());
    }
    (hour <= 24 && minute < 60 && second <= 60.0).then_some(())?;
    let micros = i64::from(hour * 3600 + minute * 60) * MICROS_PER_SECOND + (second * 1e6).round_ties_even() as i64;
    let zone = if rest.is_empty() { None } else { Some(Zone::parse(rest).ok()?) };
    (micros <= MICROS_PER_DAY).then_some((micros, zone))
}

pub fn parse_time(text: &str) -> Result<NaiveTime> {
    let after_date = date(text.trim()).map_or(text.trim(), |(_, rest)| rest.trim_start_matches('T'));
    match time_and_zone(after_date).filter(|(micros, _)| *micros < MICROS_PER_DAY) {
        Some((micros, _)) => Ok(NaiveTime::MIN + TimeDelta::microseconds(micros)),
        None => refuse!("'{text:.60}' is not a time of day such as '09:30' or '23:59:59'"),
    }
}

pub fn date_text(day: NaiveDate) -> Result<String> {
    (day.year() > 0).then(|| format!("{:04}-{:02}-{:02}", day.year(), day.month(), day.day())).or_refuse(OUT_OF_RANGE)
}

pub fn time_text(time: NaiveTime) -> String {
    calendar::clock_text(time_to_time64us(time).unsigned_abs())
}

pub fn timestamp_text(clock: NaiveDateTime) -> Result<String> {
    Ok(format!("{} {}", date_text(clock.date())?, time_text(clock.time())))
}

pub fn instant_text(instant: DateTime<Utc>, zone: Zone) -> Result<String> {
    Ok(timestamp_text(zone.clock(instant)?)? + &calendar::offset_text(zone.offset_at(instant)))
}
