//! The functions and operators of dates, times and intervals.

mod making;
mod operators;

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc};
use datafusion::arrow::datatypes::DataType;

use super::{ANY, Library};
use crate::{
    data::{
        calendar::{OUT_OF_RANGE, Zone},
        date_pattern::{self, Subject},
        decimal::{self, Decimal},
        field::Field,
        float::DOUBLE_DIGITS,
        interval::Interval,
        number_pattern,
    },
    kernel,
    refusal::{OrRefuse, Result, refuse},
    value::{
        Kind::{self, Date, Instant, Text, Time, Timestamp},
        Places, Show, Value,
    },
};

pub(super) fn register(library: &mut Library) {
    making::register(library);
    operators::register(library);
    for kind in [Timestamp, Instant, Date, Time, Kind::Interval] {
        library.define("extract ", [Text, kind], |library, [field, value]| library.extract(field, value));
        library.define("date_part", [Text, kind], |library, [field, value]| {
            let part = library.extract(field, value)?;
            if part.scale() > 0 { library.convert(part, Kind::Float) } else { Ok(part) }
        });
    }
    register_cuts(library);
    register_zones(library);
    register_patterns(library);
    let zone = library.zone;
    library.add("age", Interval::age);
    library.add("age", move |later: DateTime<Utc>, earlier: DateTime<Utc>| -> Result<_> {
        Ok(Interval::age(zone.clock(later)?, zone.clock(earlier)?))
    });
    for kind in [Timestamp, Instant] {
        library
            .define("age", [kind], |library, [since]| library.call("age", [library.call("current_date", [])?, since]));
    }
    let justifications: [(_, fn(_) -> _); 3] = [
        ("justify_hours", Interval::hours_as_days),
        ("justify_days", Interval::days_as_months),
        ("justify_interval", Interval::justified),
    ];
    for (name, justify) in justifications {
        library.define(name, [Kind::Interval], move |library, interval| {
            Ok(library.apply(name, interval, move |interval: Interval| justify(interval))?.shown(Show::AsStored))
        });
    }
}

impl Library {
    fn extract(&self, field: Value, value: Value) -> Result<Value> {
        let Some(name) = field.constant_text() else {
            return if field.is_null() {
                self.convert(Value::null(), Kind::Numeric)
            } else {
                refuse!("the part of a date must be a constant or a parameter, such as 'month'")
            };
        };
        let (field, zone, name) = (Field::parse(name)?, self.zone, name.to_lowercase());
        let scale = if value.kind == Date { 0 } else { field.scale() };
        let storage = if scale == 0 { DataType::Int64 } else { decimal::storage(19, scale, false) };
        let part = match value.kind {
            Date => kernel::map(&name, vec![value], storage, move |day: NaiveDate| field.of_clock(day.into())),
            Time => kernel::map(&name, vec![value], storage, move |time: NaiveTime| field.of_time(time)),
            Timestamp => kernel::map(&name, vec![value], storage, move |clock: NaiveDateTime| field.of_clock(clock)),
            Instant => {
                kernel::map(&name, vec![value], storage, move |instant: DateTime<Utc>| field.of_instant(instant, zone))
            }
            _ => kernel::map(&name, vec![value], storage, move |interval: Interval| field.of_interval(interval)),
        };
        Ok(part.shown(if scale == 0 { Show::AsStored } else { Show::Float }))
    }

    /// Calls the helper `name`, once a constant argument has been found good.
    fn define_checked<const N: usize>(
        &mut self,
        name: &'static str,
        takes: [Kind; N],
        checked: usize,
        check: fn(&str) -> Result<()>,
        helper: &'static str,
    ) {
        self.define(name, takes, move |library, arguments| {
            arguments[checked].constant_text().map_or(Ok(()), check)?;
            library.call(helper, arguments)
        });
    }
}

fn register_cuts(library: &mut Library) {
    let zone = library.zone;
    for kind in [Timestamp, Instant, Kind::Interval] {
        library.define_checked("date_trunc", [Text, kind], 0, |name| Field::parse(name).map(drop), "cut at");
    }
    library.add("cut at", |field: &str, clock: NaiveDateTime| Field::parse(field)?.cut_clock(clock));
    library.add("cut at", move |field: &str, instant: DateTime<Utc>| Field::parse(field)?.cut_instant(instant, zone));
    library.add("cut at", |field: &str, interval: Interval| Field::parse(field)?.cut_interval(interval));
    library.add("date_trunc", |field: &str, instant: DateTime<Utc>, zone: &str| {
        Field::parse(field)?.cut_instant(instant, Zone::parse(zone)?)
    });

    library.add("date_bin", bin);
    library.add("date_bin", move |stride: Interval, instant: DateTime<Utc>, origin: DateTime<Utc>| {
        match stride.micros {
            0 => zone.instant(bin(stride, zone.clock(instant)?, zone.clock(origin)?)?),
            _ => Ok(bin(stride, instant.naive_utc(), origin.naive_utc())?.and_utc()),
        }
    });
    let origin = DateTime::UNIX_EPOCH.naive_utc();
    library.add("date_bin", move |stride: Interval, clock: NaiveDateTime| bin(stride, clock, origin));
    library.add("date_bin", move |stride: Interval, instant: DateTime<Utc>| match stride.micros {
        0 => zone.instant(bin(stride, zone.clock(instant)?, origin)?),
        _ => Ok(bin(stride, instant.naive_utc(), origin)?.and_utc()),
    });
}

/// The start of the stride that `clock` falls in.
fn bin(stride: Interval, clock: NaiveDateTime, origin: NaiveDateTime) -> Result<NaiveDateTime> {
    if stride.length() <= 0 || (stride.months != 0 && (stride.days, stride.micros) != (0, 0)) {
        refuse!("the stride of `date_bin` must be above zero, and either whole months or have none");
    }
    if stride.months == 0 {
        let past = Interval::between(clock, origin)?.length().rem_euclid(stride.length());
        return clock.checked_sub_signed(TimeDelta::microseconds(past as i64)).or_refuse(OUT_OF_RANGE);
    }
    let months = i64::from(clock.year() - origin.year()) * 12 + i64::from(clock.month()) - i64::from(origin.month());
    let start = |strides: i64| Interval { months: strides * stride.months, ..stride }.after_clock(origin);
    let strides = months.div_euclid(stride.months);
    if start(strides)? > clock { start(strides - 1) } else { start(strides) }
}

fn register_zones(library: &mut Library) {
    for kind in [Instant, Timestamp] {
        library.define_checked("timezone", [Text, kind], 0, |name| Zone::parse(name).map(drop), "at time zone");
    }
    library.add("at time zone", |zone: &str, instant: DateTime<Utc>| Zone::parse(zone)?.clock(instant));
    library.add("at time zone", |zone: &str, clock: NaiveDateTime| Zone::parse(zone)?.instant(clock));
    let fixed = |offset: Interval| {
        let seconds = i32::try_from(offset.length() / 1_000_000).ok();
        seconds
            .and_then(chrono::FixedOffset::east_opt)
            .map(Zone::Fixed)
            .or_refuse("a zone's offset must be under a day")
    };
    library.add("timezone", move |offset: Interval, instant: DateTime<Utc>| fixed(offset)?.clock(instant));
    library.add("timezone", move |offset: Interval, clock: NaiveDateTime| fixed(offset)?.instant(clock));
    library.define("date", [ANY], |library, [value]| library.convert(value, Date));
}

fn register_patterns(library: &mut Library) {
    let zone = library.zone;
    for kind in [Instant, Timestamp, Kind::Interval, Time] {
        library.define_checked(
            "to_char",
            [kind, Text],
            1,
            |pattern| date_pattern::Pattern::of(pattern).map(drop),
            "by pattern",
        );
    }
    for kind in [Kind::Integer, Kind::Numeric, Kind::Float] {
        library.define_checked(
            "to_char",
            [kind, Text],
            1,
            |pattern| number_pattern::Pattern::of(pattern).map(drop),
            "by pattern",
        );
    }
    let write = |subject, pattern: &str| date_pattern::Pattern::of(pattern)?.write(subject);
    library.add("by pattern", move |instant: DateTime<Utc>, pattern: &str| {
        write(Subject::Instant(instant, zone), pattern)
    });
    library.add("by pattern", move |clock: NaiveDateTime, pattern: &str| write(Subject::Clock(clock), pattern));
    library.add("by pattern", move |interval: Interval, pattern: &str| write(Subject::Interval(interval), pattern));
    library.add("by pattern", move |time: NaiveTime, pattern: &str| {
        let micros = (time - NaiveTime::MIN).num_microseconds().unwrap_or(0);
        let as_clock = Subject::Clock(NaiveDate::default().and_time(time));
        write(if pattern.contains('%') { as_clock } else { Subject::Interval(Interval::of_micros(micros)) }, pattern)
    });
    library.add("by pattern", |number: i64, pattern: &str| number_pattern::Pattern::of(pattern)?.write(number.into()));
    library.add("by pattern", |number: Decimal, pattern: &str| number_pattern::Pattern::of(pattern)?.write(number));
    library.add("by pattern", |number: f64, pattern: &str| {
        number_pattern::Pattern::of(pattern)?.write_float(number, DOUBLE_DIGITS)
    });

    library.add("to_date", |text: &str, pattern: &str| {
        date_pattern::Pattern::of(pattern)?.read(text).map(|written| written.day)
    });
    library.add("to_timestamp", move |text: &str, pattern: &str| {
        date_pattern::Pattern::of(pattern)?.read(text)?.instant(zone)
    });
    library.define("to_number", [Text; 2], |library, arguments| {
        let read = |text: &str, pattern: &str| number_pattern::Pattern::of(pattern)?.read(text);
        let places = library.apply("places", arguments.clone(), move |text: &str, pattern: &str| {
            read(text, pattern).map(|number| i64::from(number.scale))
        })?;
        library.parses_text_as.set(Some(Kind::Numeric));
        Ok(library.apply("to_number", arguments, read)?.with_places(Places::from(Some(places))))
    });
}
