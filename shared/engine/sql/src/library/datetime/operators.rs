use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc};
use datafusion::common::ScalarValue;

use crate::{
    data::{
        calendar::{MICROS_PER_DAY, OUT_OF_RANGE},
        interval::Interval,
    },
    library::Library,
    refusal::OrRefuse,
    value::{
        Kind::{self, Date, Float, Instant, Integer, Time, Timestamp},
        Show,
    },
};

pub(super) fn register(library: &mut Library) {
    let zone = library.zone;
    library.add("+", |day: NaiveDate, days: i64| {
        TimeDelta::try_days(days).and_then(|days| day.checked_add_signed(days)).or_refuse(OUT_OF_RANGE)
    });
    library.add("+", |day: NaiveDate, time: NaiveTime| day.and_time(time));
    library.add("+", |clock: NaiveDateTime, interval: Interval| interval.after_clock(clock));
    library.add("+", move |instant: DateTime<Utc>, interval: Interval| interval.after_instant(instant, zone));
    library.add("+", |time: NaiveTime, interval: Interval| {
        time + TimeDelta::microseconds(interval.micros % MICROS_PER_DAY)
    });
    library.add("+", Interval::plus);
    library.define("+", [Date, Kind::Interval], |library, [day, interval]| {
        let is_whole_days = matches!(interval.constant(), Some(ScalarValue::IntervalMonthDayNano(Some(interval))) if interval.nanoseconds == 0);
        let clock = library.call("+", [library.convert(day, Timestamp)?, interval])?;
        if is_whole_days { library.convert(clock, Date) } else { Ok(clock) }
    });
    for kinds in [
        [Integer, Date],
        [Time, Date],
        [Kind::Interval, Date],
        [Kind::Interval, Timestamp],
        [Kind::Interval, Instant],
        [Kind::Interval, Time],
    ] {
        library.define("+", kinds, |library, [a, b]| library.call("+", [b, a]));
    }

    library.add("-", Interval::negated);
    for kinds in [
        [Date, Integer],
        [Date, Kind::Interval],
        [Timestamp, Kind::Interval],
        [Instant, Kind::Interval],
        [Time, Kind::Interval],
        [Kind::Interval; 2],
    ] {
        library.define("-", kinds, |library, [a, b]| library.call("+", [a, library.call("-", [b])?]));
    }
    library.add("-", |later: NaiveDate, earlier: NaiveDate| (later - earlier).num_days());
    library.define("-", [Timestamp; 2], |library, moments| {
        Ok(library.apply("-", moments, Interval::between)?.shown(Show::Hours))
    });
    library.define("-", [Instant; 2], |library, moments| {
        let between =
            |later: DateTime<Utc>, earlier: DateTime<Utc>| Interval::between(later.naive_utc(), earlier.naive_utc());
        Ok(library.apply("-", moments, between)?.shown(Show::Hours))
    });
    library.define("-", [Time; 2], |library, times| {
        let between =
            |later: NaiveTime, earlier: NaiveTime| (later - earlier).num_microseconds().map(Interval::of_micros);
        Ok(library.apply("-", times, between)?.shown(Show::Hours))
    });

    library.add("*", Interval::times);
    library.define("*", [Float, Kind::Interval], |library, [a, b]| library.call("*", [b, a]));
    library.add("/", Interval::divided);
}
