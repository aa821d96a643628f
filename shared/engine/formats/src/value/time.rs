use std::{io::Write, sync::LazyLock};

use arrow::datatypes::IntervalMonthDayNano;
use chrono::{DateTime, Offset, TimeZone};
use chrono_tz::Tz;

use super::write_integer;

pub const SECONDS_PER_DAY: i64 = 86_400;
pub const NANOS_PER_SECOND: i64 = 1_000_000_000;
/// The calendar repeats every 400 years.
const DAYS_PER_ERA: i64 = 146_097;
const DAYS_PER_FOUR_YEARS: u32 = 1461;
const DAYS_FROM_MARCH_0000_TO_1970: i64 = 719_468;

/// What a clock on the wall reads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    /// Since that clock read 1970.
    pub seconds: i64,
    pub nanos: u32,
    /// Seconds ahead of UTC, unless the timestamp has no zone.
    pub offset: Option<i32>,
}

impl Moment {
    /// A timestamp with no zone is never shifted.
    #[inline]
    pub fn new(ticks: i64, per_second: i64, zone: Option<Tz>) -> Self {
        let seconds = ticks.div_euclid(per_second);
        let nanos = (ticks.rem_euclid(per_second) * (NANOS_PER_SECOND / per_second)) as u32;
        let offset = zone.map(|zone| offset_at(seconds, zone));
        Self { seconds: seconds.saturating_add(offset.unwrap_or(0).into()), nanos, offset }
    }

    pub fn days(self) -> i64 {
        self.seconds.div_euclid(SECONDS_PER_DAY)
    }

    pub fn second_of_day(self) -> u32 {
        self.seconds.rem_euclid(SECONDS_PER_DAY) as u32
    }

    pub fn write(self, separator: u8, out: &mut Vec<u8>) {
        let second = self.second_of_day();
        let ([h0, h1], [m0, m1], [s0, s1]) = (pair(second / 3600), pair(second / 60 % 60), pair(second % 60));
        write_date(self.days(), out);
        out.extend_from_slice(&[separator, h0, h1, b':', m0, m1, b':', s0, s1]);
        write_fraction(self.nanos, out);
    }

    pub fn write_offset(self, out: &mut Vec<u8>) {
        let Some(offset) = self.offset else { return };
        let seconds = offset.unsigned_abs();
        let ([h0, h1], [m0, m1], [s0, s1]) = (pair(seconds / 3600), pair(seconds / 60 % 60), pair(seconds % 60));
        let text = [if offset < 0 { b'-' } else { b'+' }, h0, h1, b':', m0, m1, b':', s0, s1];
        out.extend_from_slice(if seconds.is_multiple_of(60) { &text[..6] } else { &text });
    }
}

fn offset_at(seconds: i64, zone: Tz) -> i32 {
    if zone == Tz::UTC {
        return 0;
    }
    DateTime::from_timestamp(seconds, 0)
        .map_or(0, |at| zone.offset_from_utc_datetime(&at.naive_utc()).fix().local_minus_utc())
}

pub struct Civil {
    pub year: i64,
    pub month: u32,
    pub day: u32,
}

impl Civil {
    /// Arrow's dates reach further than chrono's. Years are counted from March, so that a leap day ends its year.
    #[inline(always)]
    pub fn from_days(days: i64) -> Self {
        let days = days + DAYS_FROM_MARCH_0000_TO_1970;
        let (era, day_of_era) = (days.div_euclid(DAYS_PER_ERA), days.rem_euclid(DAYS_PER_ERA) as u32);
        // In quarter days, centuries and years each have one length.
        let (century, day_of_century) = split_quarters(day_of_era, DAYS_PER_ERA as u32);
        let (year, day_of_year) = split_quarters(day_of_century, DAYS_PER_FOUR_YEARS);
        // From March on, every five months have 153 days.
        let fifths = 5 * day_of_year + 2;
        let (month, day) = (fifths / 153 + 3, fifths % 153 / 5 + 1);
        let year = 400 * era + i64::from(100 * century + year);
        if month > 12 { Self { year: year + 1, month: month - 12, day } } else { Self { year, month, day } }
    }
}

#[inline(always)]
fn split_quarters(days: u32, quarters_per_part: u32) -> (u32, u32) {
    let quarters = 4 * days + 3;
    (quarters / quarters_per_part, quarters % quarters_per_part / 4)
}

#[inline(always)]
const fn pair(number: u32) -> [u8; 2] {
    [b'0' + (number / 10) as u8, b'0' + (number % 10) as u8]
}

/// The days from 1970 to 2099 repeat every four years, so they are looked up and not worked out.
#[inline(always)]
pub fn write_date(days: i64, out: &mut Vec<u8>) {
    const DAYS_TO_2100: i64 = 47_482;
    static YEARS: [[u8; 4]; 130] = {
        let (mut years, mut at) = ([[0; 4]; 130], 0);
        while at < years.len() {
            let ([y0, y1], [y2, y3]) = (pair((1970 + at as u32) / 100), pair((1970 + at as u32) % 100));
            years[at] = [y0, y1, y2, y3];
            at += 1;
        }
        years
    };
    /// For each day of the first four years: how many years have passed, and the rest of its text.
    static DAYS: LazyLock<Vec<(u8, [u8; 6])>> = LazyLock::new(|| {
        let entry = |Civil { year, month, day }| {
            let ([m0, m1], [d0, d1]) = (pair(month), pair(day));
            ((year - 1970) as u8, [b'-', m0, m1, b'-', d0, d1])
        };
        (0..DAYS_PER_FOUR_YEARS.into()).map(Civil::from_days).map(entry).collect()
    });
    if !(0..DAYS_TO_2100).contains(&days) {
        return write_any_date(days, out);
    }
    let (years, rest) = &DAYS[days as usize % DAYS_PER_FOUR_YEARS as usize];
    out.extend_from_slice(&YEARS[4 * (days as usize / DAYS_PER_FOUR_YEARS as usize) + usize::from(*years)]);
    out.extend_from_slice(rest);
}

fn write_any_date(days: i64, out: &mut Vec<u8>) {
    let Civil { year, month, day } = Civil::from_days(days);
    if !(0..=9999).contains(&year) {
        return write!(out, "{year:+05}-{month:02}-{day:02}").expect("a Vec takes any write");
    }
    let ([y0, y1], [y2, y3]) = (pair(year as u32 / 100), pair(year as u32 % 100));
    let ([m0, m1], [d0, d1]) = (pair(month), pair(day));
    out.extend_from_slice(&[y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1]);
}

/// None, 3, 6 or 9 digits: as many as the value needs.
fn write_fraction(nanos: u32, out: &mut Vec<u8>) {
    let groups = [nanos / 1_000_000, nanos / 1000 % 1000, nanos % 1000];
    let Some(last) = groups.iter().rposition(|group| *group > 0) else { return };
    out.push(b'.');
    for group in &groups[..=last] {
        let [tens, ones] = pair(group % 100);
        out.extend_from_slice(&[b'0' + (group / 100) as u8, tens, ones]);
    }
}

/// Hours, minutes and seconds, where the hours may pass 24.
pub fn write_duration(nanos: i128, out: &mut Vec<u8>) {
    let per_second = NANOS_PER_SECOND as u128;
    let (seconds, fraction) = ((nanos.unsigned_abs() / per_second) as u64, (nanos.unsigned_abs() % per_second) as u32);
    let ([m0, m1], [s0, s1]) = (pair((seconds / 60 % 60) as u32), pair((seconds % 60) as u32));
    out.extend((nanos < 0).then_some(b'-'));
    out.extend((seconds < 36_000).then_some(b'0'));
    write_integer((seconds / 3600) as i64, out);
    out.extend_from_slice(&[b':', m0, m1, b':', s0, s1]);
    write_fraction(fraction, out);
}

/// Such as `1 year 2 months 3 days 04:05:06`, which SQL reads back.
pub fn write_interval(interval: IntervalMonthDayNano, out: &mut Vec<u8>) {
    let counts = [(interval.months / 12, "year"), (interval.months % 12, "month"), (interval.days, "day")];
    let start = out.len();
    for (count, unit) in counts.into_iter().filter(|(count, _)| *count != 0) {
        write!(out, "{count} {unit}{} ", if count.unsigned_abs() == 1 { "" } else { "s" })
            .expect("a Vec takes any write");
    }
    if interval.nanoseconds != 0 || out.len() == start {
        write_duration(interval.nanoseconds.into(), out);
    } else {
        out.pop();
    }
}

#[cfg(test)]
mod tests {
    use chrono::{NaiveDate, TimeDelta};

    use super::write_date;
    use crate::value::text_of;

    #[test]
    fn every_day_around_those_that_are_looked_up_is_right() {
        for days in -1_000..50_000 {
            assert_eq!(
                text_of(|out| write_date(days, out)),
                (NaiveDate::default() + TimeDelta::days(days)).to_string()
            );
        }
    }
}
