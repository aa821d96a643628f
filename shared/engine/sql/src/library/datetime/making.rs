//! The present moment, and moments and intervals that are made from numbers.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc};
use datafusion::common::ScalarValue;

use crate::{
    data::{
        calendar::{MICROS_PER_HOUR, MICROS_PER_MINUTE, OUT_OF_RANGE, Zone},
        interval::Interval,
    },
    library::{ANY, Library},
    refusal::{OrRefuse, Result, refuse},
    value::{
        Kind::{Date, Float, Instant, Integer, Text, Time, Timestamp},
        Value,
    },
};

pub(super) fn register(library: &mut Library) {
    let now = Value::literal(ScalarValue::TimestampMicrosecond(
        Some(library.now.timestamp_micros()),
        Some(library.timezone.name().into()),
    ));
    let clocks = [
        ("now", Instant),
        ("statement_timestamp", Instant),
        ("transaction_timestamp", Instant),
        ("localtimestamp", Timestamp),
        ("current_date", Date),
        ("current_time", Time),
        ("localtime", Time),
    ];
    for (name, kind) in clocks {
        let now = now.clone();
        library.define(name, [], move |library, []| library.convert(now.clone(), kind));
    }

    library.add("make_date", date);
    library.add("make_time", time);
    let clock = [Integer, Integer, Integer, Integer, Integer, Float];
    library.define("make_timestamp", clock, |library, [year, month, day, hour, minute, second]| {
        library.call(
            "+",
            [library.call("make_date", [year, month, day])?, library.call("make_time", [hour, minute, second])?],
        )
    });
    library.define("make_timestamptz", clock, |library, parts| {
        library.convert(library.call("make_timestamp", parts)?, Instant)
    });
    library.define(
        "make_timestamptz",
        [Integer, Integer, Integer, Integer, Integer, Float, Text],
        |library, [parts @ .., zone]| {
            library.apply(
                "in zone",
                [library.call("make_timestamp", parts)?, zone],
                |clock: NaiveDateTime, zone: &str| Zone::parse(zone)?.instant(clock),
            )
        },
    );
    let interval = [Integer, Integer, Integer, Integer, Integer, Integer, Float];
    library.define("make_interval", interval, |library, [years, months, weeks, days, hours, minutes, seconds]| {
        let calendar = |years: i64, months: i64, weeks: i64, days: i64| {
            Some(Interval {
                months: years.checked_mul(12)?.checked_add(months)?,
                days: weeks.checked_mul(7)?.checked_add(days)?,
                micros: 0,
            })
        };
        let clock = |hours: i64, minutes: i64, seconds: f64| {
            let whole = hours.checked_mul(MICROS_PER_HOUR)?.checked_add(minutes.checked_mul(MICROS_PER_MINUTE)?)?;
            whole.checked_add(micros(seconds, 1e6).ok()?).map(Interval::of_micros)
        };
        let calendar =
            library.apply("calendar", [years, months, weeks, days], move |a: i64, b: i64, c: i64, d: i64| {
                calendar(a, b, c, d).or_refuse(OUT_OF_RANGE)
            })?;
        let clock = library.apply("clock", [hours, minutes, seconds], move |a: i64, b: i64, c: f64| {
            clock(a, b, c).or_refuse(OUT_OF_RANGE)
        })?;
        library.call("+", [calendar, clock])
    });

    let counts = [
        ("to_timestamp", 1e6),
        ("to_timestamp_seconds", 1e6),
        ("to_timestamp_millis", 1e3),
        ("to_timestamp_micros", 1.0),
        ("to_timestamp_nanos", 1e-3),
    ];
    for (name, micros_per_unit) in counts {
        library.add(name, move |count: f64| {
            DateTime::<Utc>::from_timestamp_micros(micros(count, micros_per_unit)?).or_refuse(OUT_OF_RANGE)
        });
        for kind in [Text, Instant] {
            library.define(name, [kind], |library, [moment]| library.convert(moment, Instant));
        }
    }
    library.define("to_date", [ANY], |library, [value]| library.convert(value, Date));
}

fn micros(count: f64, micros_per_unit: f64) -> Result<i64> {
    Some((count * micros_per_unit).round_ties_even())
        .filter(|micros| micros.abs() < 9e18)
        .map(|micros| micros as i64)
        .or_refuse(OUT_OF_RANGE)
}

fn date(year: i64, month: i64, day: i64) -> Result<NaiveDate> {
    let made = || {
        NaiveDate::from_ymd_opt(
            year.try_into().ok().filter(|year| *year > 0)?,
            month.try_into().ok()?,
            day.try_into().ok()?,
        )
    };
    made().map_or_else(
        || refuse!("there is no date {year}-{month:02}-{day:02}; add an interval to the first of the month instead"),
        Ok,
    )
}

fn time(hour: i64, minute: i64, second: f64) -> Result<NaiveTime> {
    let start = || NaiveTime::from_hms_opt(hour.try_into().ok()?, minute.try_into().ok()?, 0);
    match start().filter(|_| (0.0..60.0).contains(&second)) {
        Some(start) => Ok(start + TimeDelta::microseconds(micros(second, 1e6)?)),
        None => refuse!("there is no time {hour}:{minute:02}:{second:02}; use `make_interval` for a length of time"),
    }
}
