//! The parts of a date, a time or an interval, which `extract` reads and `date_trunc` cuts at.

use chrono::{DateTime, Datelike, Days, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc};
use datafusion::arrow::temporal_conversions::time_to_time64us;
use strum::{EnumString, IntoStaticStr};

use super::{
    calendar::{MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND, OUT_OF_RANGE, Zone},
    decimal::Decimal,
    interval::{DAYS_PER_MONTH, Interval},
};
use crate::refusal::{OrRefuse, Refusal, Result, refuse};

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Field {
    Microsecond,
    Millisecond,
    Second,
    Minute,
    Hour,
    Day,
    Week,
    Month,
    Quarter,
    Year,
    Decade,
    Century,
    Millennium,
    Dow,
    Isodow,
    Doy,
    Isoyear,
    Epoch,
    Timezone,
    TimezoneHour,
    TimezoneMinute,
}

use Field::*;

impl Field {
    pub fn parse(name: &str) -> Result<Self> {
        name.parse().or_else(|_| name.trim_end_matches(['s', 'S']).parse()).map_err(|_| {
            Refusal::new(format!(
                "'{name:.40}' is not a part of a date; write year, quarter, month, week, day, dow, doy, hour, minute, second or epoch"
            ))
        })
    }

    /// The decimals that the field has.
    pub fn scale(self) -> i8 {
        match self {
            Second | Epoch => 6,
            Millisecond => 3,
            _ => 0,
        }
    }

    fn not_of<T>(self, what: &str) -> Result<T> {
        refuse!("'{}' does not apply to {what}", <&str>::from(self))
    }

    /// The length of a field of the clock.
    fn micros(self) -> Option<i64> {
        let sizes = [
            (Microsecond, 1),
            (Millisecond, 1000),
            (Second, MICROS_PER_SECOND),
            (Minute, MICROS_PER_MINUTE),
            (Hour, MICROS_PER_HOUR),
        ];
        sizes.into_iter().find(|(field, _)| *field == self).map(|(_, size)| size)
    }

    fn of_micros(self, micros: i64) -> Option<Decimal> {
        Some(match self {
            Microsecond | Millisecond | Second => Decimal::new((micros % MICROS_PER_MINUTE).into(), self.scale()),
            Minute => (micros / MICROS_PER_MINUTE % 60).into(),
            Hour => (micros / MICROS_PER_HOUR).into(),
            Epoch => Decimal::new(micros.into(), self.scale()),
            _ => return None,
        })
    }

    pub fn of_time(self, time: NaiveTime) -> Result<Decimal> {
        self.of_micros(time_to_time64us(time)).map_or_else(|| self.not_of("a time of day"), Ok)
    }

    #[inline]
    pub fn of_clock(self, clock: NaiveDateTime) -> Result<Decimal> {
        let year = Some(i64::from(clock.year())).filter(|year| *year > 0).or_refuse(OUT_OF_RANGE)?;
        Ok(Decimal::from(match self {
            Day => clock.day().into(),
            Week => clock.iso_week().week().into(),
            Month => clock.month().into(),
            Quarter => clock.quarter().into(),
            Year => year,
            Decade => year / 10,
            Century => (year + 99) / 100,
            Millennium => (year + 999) / 1000,
            Dow => clock.weekday().num_days_from_sunday().into(),
            Isodow => clock.weekday().number_from_monday().into(),
            Doy => clock.ordinal().into(),
            Isoyear => clock.iso_week().year().into(),
            Epoch => return Ok(Decimal::new(clock.and_utc().timestamp_micros().into(), self.scale())),
            Timezone | TimezoneHour | TimezoneMinute => return self.not_of("a timestamp with no zone"),
            Microsecond | Millisecond | Second | Minute | Hour => return self.of_time(clock.time()),
        }))
    }

    pub fn of_instant(self, instant: DateTime<Utc>, zone: Zone) -> Result<Decimal> {
        let offset = || i64::from(zone.offset_at(instant).local_minus_utc());
        match self {
            Epoch => self.of_clock(instant.naive_utc()),
            Timezone => Ok(offset().into()),
            TimezoneHour => Ok((offset() / 3600).into()),
            TimezoneMinute => Ok((offset() / 60 % 60).into()),
            _ => self.of_clock(zone.clock(instant)?),
        }
    }

    pub fn of_interval(self, interval: Interval) -> Result<Decimal> {
        let Interval { months, days, micros } = interval;
        Ok(Decimal::from(match self {
            Day => days,
            Month => months % 12,
            Quarter => months % 12 / 3 + 1,
            Year => months / 12,
            Decade => months / 120,
            Century => months / 1200,
            Millennium => months / 12_000,
            Epoch => {
                // Here a year has 365.25 days.
                let quarter_days = months / 12 * 1461 + 4 * (months % 12 * DAYS_PER_MONTH + days);
                let days =
                    Decimal::from(quarter_days).times(Decimal::new((MICROS_PER_DAY / 4).into(), self.scale()))?;
                return days.plus(Decimal::new(micros.into(), self.scale()));
            }
            _ => return self.of_micros(micros).map_or_else(|| self.not_of("an interval"), Ok),
        }))
    }

    pub fn cut_clock(self, clock: NaiveDateTime) -> Result<NaiveDateTime> {
        if let Some(size) = self.micros() {
            return Ok(clock - TimeDelta::microseconds(time_to_time64us(clock.time()) % size));
        }
        let (day, year) = (clock.date(), clock.year());
        let first_of = |year, month| NaiveDate::from_ymd_opt(year, month, 1);
        let start = match self {
            Day => Some(day),
            Week => day.checked_sub_days(Days::new(day.weekday().num_days_from_monday().into())),
            Month => first_of(year, day.month()),
            Quarter => first_of(year, day.quarter() * 3 - 2),
            Year => first_of(year, 1),
            Decade => first_of(year - year % 10, 1),
            Century => first_of(year - (year - 1) % 100, 1),
            Millennium => first_of(year - (year - 1) % 1000, 1),
            _ => return self.not_of("`date_trunc`"),
        };
        Ok(start.or_refuse(OUT_OF_RANGE)?.and_time(NaiveTime::MIN))
    }

    /// Within a day the offset is kept, which tells apart the two hours of a clock change.
    pub fn cut_instant(self, instant: DateTime<Utc>, zone: Zone) -> Result<DateTime<Utc>> {
        let zone = if self.micros().is_some() { Zone::Fixed(zone.offset_at(instant)) } else { zone };
        zone.instant(self.cut_clock(zone.clock(instant)?)?)
    }

    pub fn cut_interval(self, interval: Interval) -> Result<Interval> {
        let months = match (self, self.micros()) {
            (_, Some(size)) => return Ok(Interval { micros: interval.micros / size * size, ..interval }),
            (Day, _) => return Ok(Interval { micros: 0, ..interval }),
            (Month, _) => 1,
            (Quarter, _) => 3,
            (Year, _) => 12,
            (Decade, _) => 120,
            (Century, _) => 1200,
            _ => return self.not_of("an interval"),
        };
        Ok(Interval { months: interval.months / months * months, ..Interval::default() })
    }
}
