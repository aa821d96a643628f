//! A zone's offset from UTC, as chrono asks for it.

use std::fmt;

use chrono::{
    DateTime, Datelike, FixedOffset, LocalResult, NaiveDate, NaiveDateTime, NaiveTime, Offset, TimeZone, Timelike,
};
use jiff::{Timestamp, civil, tz::AmbiguousOffset};

use crate::Tz;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TzOffset {
    zone: Tz,
    east: FixedOffset,
    /// A moment at which the offset applies, by which its abbreviation is found.
    at: Timestamp,
}

impl Offset for TzOffset {
    fn fix(&self) -> FixedOffset {
        self.east
    }
}

/// The abbreviation, such as `CEST`.
impl fmt::Display for TzOffset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.zone.rules().to_offset_info(self.at).abbreviation())
    }
}

impl Tz {
    fn offset(self, east: jiff::tz::Offset, at: Timestamp) -> TzOffset {
        TzOffset { zone: self, east: FixedOffset::east_opt(east.seconds()).expect("an offset is under a day"), at }
    }

    fn offset_on_clock(self, east: jiff::tz::Offset, clock: &NaiveDateTime) -> TzOffset {
        self.offset(east, nearest(clock.and_utc().timestamp() - i64::from(east.seconds())))
    }

    /// `None` outside the years that jiff covers.
    fn readings(self, clock: &NaiveDateTime) -> Option<AmbiguousOffset> {
        let [month, day, hour, minute, second] =
            [clock.month(), clock.day(), clock.hour(), clock.minute(), clock.second()].map(|part| part as i8);
        let clock = civil::DateTime::new(clock.year().try_into().ok()?, month, day, hour, minute, second, 0).ok()?;
        Some(self.rules().to_ambiguous_timestamp(clock).offset())
    }
}

/// jiff ends with the year 9999, and chrono goes on.
fn nearest(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds).unwrap_or(if seconds < 0 { Timestamp::MIN } else { Timestamp::MAX })
}

impl TimeZone for Tz {
    type Offset = TzOffset;

    fn from_offset(offset: &TzOffset) -> Self {
        offset.zone
    }

    fn offset_from_local_date(&self, day: &NaiveDate) -> LocalResult<TzOffset> {
        LocalResult::Single(self.offset_from_utc_date(day))
    }

    fn offset_from_local_datetime(&self, clock: &NaiveDateTime) -> LocalResult<TzOffset> {
        let reading = |east| self.offset_on_clock(east, clock);
        match self.readings(clock) {
            Some(AmbiguousOffset::Unambiguous { offset }) => LocalResult::Single(reading(offset)),
            Some(AmbiguousOffset::Fold { before, after }) => LocalResult::Ambiguous(reading(before), reading(after)),
            Some(AmbiguousOffset::Gap { .. }) => LocalResult::None,
            None => LocalResult::Single(self.offset_from_utc_datetime(clock)),
        }
    }

    fn offset_from_utc_date(&self, day: &NaiveDate) -> TzOffset {
        self.offset_from_utc_datetime(&day.and_time(NaiveTime::MIN))
    }

    fn offset_from_utc_datetime(&self, moment: &NaiveDateTime) -> TzOffset {
        let at = nearest(moment.and_utc().timestamp());
        self.offset(self.rules().to_offset(at), at)
    }
}

/// The stretch that a zone's clocks skipped.
pub struct GapInfo {
    /// The first time that was skipped, with the offset before the change.
    pub begin: Option<(NaiveDateTime, TzOffset)>,
    /// The first moment after the change.
    pub end: Option<DateTime<Tz>>,
}

impl GapInfo {
    /// `None` if the zone's clocks did show this time.
    pub fn new(clock: &NaiveDateTime, zone: &Tz) -> Option<Self> {
        let AmbiguousOffset::Gap { before, after } = zone.readings(clock)? else { return None };
        let shortly_before = zone.offset_on_clock(after, clock).at;
        let change = zone.rules().following(shortly_before).next()?.timestamp();
        let end = DateTime::from_timestamp(change.as_second(), 0)?;
        let before = zone.offset(before, shortly_before);
        Some(Self { begin: Some((end.naive_utc() + before.east, before)), end: Some(end.with_timezone(zone)) })
    }
}
