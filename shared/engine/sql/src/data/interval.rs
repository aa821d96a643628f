//! Lengths of time: months, days and microseconds, each kept apart.

mod parse;

use std::fmt;

use chrono::{DateTime, Datelike, Months, NaiveDateTime, TimeDelta, Utc};
use datafusion::arrow::datatypes::IntervalMonthDayNano;

use super::{
    calendar::{self, MICROS_PER_DAY, OUT_OF_RANGE, Zone},
    decimal::BY_ZERO,
};
use crate::refusal::{OrRefuse, Result, refuse};

pub const DAYS_PER_MONTH: i64 = 30;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Interval {
    pub months: i64,
    pub days: i64,
    pub micros: i64,
}

impl From<IntervalMonthDayNano> for Interval {
    fn from(stored: IntervalMonthDayNano) -> Self {
        Self { months: stored.months.into(), days: stored.days.into(), micros: stored.nanoseconds / 1000 }
    }
}

impl Interval {
    pub fn of_micros(micros: i64) -> Self {
        Self { micros, ..Self::default() }
    }

    /// Arrow holds 292 years of hours. More are carried into days.
    pub fn to_arrow(self) -> Result<IntervalMonthDayNano> {
        let held = if self.micros.checked_mul(1000).is_some() { self } else { self.hours_as_days() };
        let parts = held.months.try_into().ok().zip(held.days.try_into().ok());
        parts.map(|(months, days)| IntervalMonthDayNano::new(months, days, held.micros * 1000)).or_refuse(OUT_OF_RANGE)
    }

    /// In microseconds, by which intervals compare.
    pub fn length(self) -> i128 {
        i128::from(self.months * DAYS_PER_MONTH + self.days) * i128::from(MICROS_PER_DAY) + i128::from(self.micros)
    }

    pub fn between(later: NaiveDateTime, earlier: NaiveDateTime) -> Result<Self> {
        Ok(Self::of_micros((later - earlier).num_microseconds().or_refuse(OUT_OF_RANGE)?).hours_as_days())
    }

    /// In years, months and days, as people give an age.
    pub fn age(later: NaiveDateTime, earlier: NaiveDateTime) -> Self {
        if later < earlier {
            return Self::age(earlier, later).negated();
        }
        let mut age = Self {
            months: i64::from(later.year() - earlier.year()) * 12 + i64::from(later.month())
                - i64::from(earlier.month()),
            days: i64::from(later.day()) - i64::from(earlier.day()),
            micros: (later.time() - earlier.time()).num_microseconds().unwrap_or(0),
        };
        if age.micros < 0 {
            (age.days, age.micros) = (age.days - 1, age.micros + MICROS_PER_DAY);
        }
        if age.days < 0 {
            (age.months, age.days) = (age.months - 1, age.days + i64::from(earlier.num_days_in_month()));
        }
        age
    }

    pub fn negated(self) -> Self {
        Self { months: -self.months, days: -self.days, micros: -self.micros }
    }

    pub fn plus(self, other: Self) -> Result<Self> {
        let add = |a: i64, b: i64| a.checked_add(b).or_refuse(OUT_OF_RANGE);
        Ok(Self {
            months: add(self.months, other.months)?,
            days: add(self.days, other.days)?,
            micros: add(self.micros, other.micros)?,
        })
    }

    pub fn times(self, factor: f64) -> Result<Self> {
        Self::from_fractions(self.months as f64 * factor, self.days as f64 * factor, self.micros as f64 * factor)
    }

    pub fn divided(self, divisor: f64) -> Result<Self> {
        if divisor == 0.0 {
            refuse!("{BY_ZERO}");
        }
        Self::from_fractions(self.months as f64 / divisor, self.days as f64 / divisor, self.micros as f64 / divisor)
    }

    /// A part of a month becomes days, and a part of a day becomes time. Nothing moves the other way.
    fn from_fractions(months: f64, days: f64, micros: f64) -> Result<Self> {
        if !(months.abs() < i32::MAX.into() && days.abs() < i32::MAX.into() && micros.abs() < 9e18) {
            refuse!("{OUT_OF_RANGE}");
        }
        let to_millionths = |number: f64| (number * 1e6).round_ties_even() / 1e6;
        let days_of_month = to_millionths(months.fract() * DAYS_PER_MONTH as f64);
        let seconds = to_millionths((days.fract() + days_of_month - days_of_month.trunc()) * 86_400.0);
        Ok(Self {
            months: months as i64,
            days: days as i64 + days_of_month as i64 + (seconds / 86_400.0) as i64,
            micros: (micros + seconds % 86_400.0 * 1e6).round_ties_even() as i64,
        })
    }

    pub fn hours_as_days(self) -> Self {
        let total = Self { months: 0, ..self }.length();
        let day = i128::from(MICROS_PER_DAY);
        Self { days: (total / day) as i64, micros: (total % day) as i64, ..self }
    }

    pub fn days_as_months(self) -> Self {
        let total = self.months * DAYS_PER_MONTH + self.days;
        Self { months: total / DAYS_PER_MONTH, days: total % DAYS_PER_MONTH, ..self }
    }

    pub fn justified(self) -> Self {
        Self { months: 0, days: self.months * DAYS_PER_MONTH + self.days, ..self }.hours_as_days().days_as_months()
    }

    /// A day that the month lacks becomes its last.
    pub fn after_clock(self, clock: NaiveDateTime) -> Result<NaiveDateTime> {
        let moved = || {
            let months = Months::new(self.months.unsigned_abs().try_into().ok()?);
            let clock =
                if self.months < 0 { clock.checked_sub_months(months) } else { clock.checked_add_months(months) };
            clock?
                .checked_add_signed(TimeDelta::try_days(self.days)?)?
                .checked_add_signed(TimeDelta::microseconds(self.micros))
        };
        moved().or_refuse(OUT_OF_RANGE)
    }

    /// Months and days are counted on the zone's clock, and the rest in real time.
    pub fn after_instant(self, mut instant: DateTime<Utc>, zone: Zone) -> Result<DateTime<Utc>> {
        let none = Self::default();
        for step in [Self { months: self.months, ..none }, Self { days: self.days, ..none }] {
            if step != none {
                instant = zone.instant(step.after_clock(zone.clock(instant)?)?)?;
            }
        }
        instant.checked_add_signed(TimeDelta::microseconds(self.micros)).or_refuse(OUT_OF_RANGE)
    }
}

/// Such as `1 year 2 mons -3 days +04:05:06`.
impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut parts, mut plus) = (Vec::new(), "");
        for (count, unit) in [(self.months / 12, "year"), (self.months % 12, "mon"), (self.days, "day")] {
            if count != 0 {
                parts.push(format!(
                    "{}{count} {unit}{}",
                    if count > 0 { plus } else { "" },
                    if count == 1 { "" } else { "s" }
                ));
                plus = if count < 0 { "+" } else { "" };
            }
        }
        if self.micros != 0 || parts.is_empty() {
            parts.push(format!(
                "{}{}",
                if self.micros < 0 { "-" } else { plus },
                calendar::clock_text(self.micros.unsigned_abs())
            ));
        }
        f.write_str(&parts.join(" "))
    }
}
