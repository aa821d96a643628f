//! A schedule as it is written, in TOML or JSON, and the checks that make a `Schedule` of it.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use serde::{Deserialize, de::IgnoredAny};

use super::{CatchUp, ForEach, IfEmpty, Schedule};
use crate::{Cron, Deliver, Format, InvalidField, Literal, ParamType, Value, fields};

/// Starts the id of a caller's schedule, and so never the name of a catalog's.
pub const ID_PREFIX: &str = "sch_";
const MAX_NAME_CHARS: usize = 64;
/// Each run keeps a copy.
const MAX_SCHEDULE_BYTES: usize = 32 * 1024;

/// `L` is a value as TOML or JSON gives it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, bound = "L: Deserialize<'de>")]
pub struct ScheduleKeys<L> {
    report: String,
    params: Option<BTreeMap<String, L>>,
    format: Option<String>,
    timezone: Option<String>,
    user: Option<String>,
    columns: Option<Vec<String>>,
    sort: Option<Vec<String>>,
    locale: Option<String>,
    filename: Option<String>,
    #[serde(default, deserialize_with = "fields::not_null")]
    claims: Option<BTreeMap<String, L>>,
    deliver: Option<Vec<Deliver>>,
    cron: Option<String>,
    starts_at: Option<L>,
    ends_at: Option<L>,
    paused: Option<bool>,
    catch_up: Option<CatchUp>,
    if_empty: Option<IfEmpty>,
    for_each: Option<ForEach<L>>,
    // What an answer adds, so that a caller can change that answer and send it back.
    id: Option<IgnoredAny>,
    #[serde(rename = "next_runs")]
    _next_runs: Option<IgnoredAny>,
    #[serde(rename = "lapses_at")]
    _lapses_at: Option<IgnoredAny>,
    #[serde(rename = "in_catalog")]
    _in_catalog: Option<IgnoredAny>,
}

impl<L: Into<Literal>> ScheduleKeys<L> {
    /// What can be checked without a catalog. The error has every wrong field.
    pub fn check(self) -> Result<Schedule, Vec<InvalidField>> {
        let mut invalid = Vec::new();
        let timezone =
            fields::read(&mut invalid, "timezone", self.timezone, |name| fields::zone(&name)).unwrap_or(Tz::UTC);
        let literals =
            |given: BTreeMap<String, L>| given.into_iter().map(|(name, value)| (name, value.into())).collect();
        let schedule = Schedule {
            report: self.report,
            params: self.params.map(literals).unwrap_or_default(),
            format: fields::read(&mut invalid, "format", self.format, |name| name.parse::<Format>())
                .unwrap_or_default(),
            timezone,
            user: fields::read(&mut invalid, "user", self.user, fields::user),
            columns: self.columns,
            sort: self.sort.into_iter().flatten().map(Into::into).collect(),
            locale: fields::read(&mut invalid, "locale", self.locale, |tag| tag.parse()),
            filename: self.filename,
            claims: self.claims.and_then(|given| fields::claims(literals(given)).map_err(|why| invalid.push(why)).ok()),
            deliver: self.deliver.unwrap_or_default(),
            cron: fields::read(&mut invalid, "cron", self.cron, |text| Cron::parse(&text)),
            starts_at: fields::read(&mut invalid, "starts_at", self.starts_at, |given| instant(given.into(), timezone)),
            ends_at: fields::read(&mut invalid, "ends_at", self.ends_at, |given| instant(given.into(), timezone)),
            paused: self.paused.unwrap_or_default(),
            catch_up: self.catch_up.unwrap_or_default(),
            if_empty: self.if_empty.unwrap_or_default(),
            for_each: self.for_each.map(|list| ForEach { report: list.report, params: literals(list.params) }),
        };
        invalid.extend(fault_of_the_whole(&schedule));
        if invalid.is_empty() { Ok(schedule) } else { Err(invalid) }
    }

    pub(super) fn check_in_file(self, name: &str) -> Result<Schedule, Vec<InvalidField>> {
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        if !is_plain || name.len() > MAX_NAME_CHARS || name.starts_with(ID_PREFIX) || self.id.is_some() {
            let why = format!(
                "it is the file's name, which has up to {MAX_NAME_CHARS} ASCII letters, digits, - and _, and does not start with {ID_PREFIX}"
            );
            return Err(vec![InvalidField::new("id", why)]);
        }
        self.check()
    }
}

fn fault_of_the_whole(schedule: &Schedule) -> Option<InvalidField> {
    if serde_json::to_vec(schedule).is_ok_and(|json| json.len() > MAX_SCHEDULE_BYTES) {
        return Some(InvalidField::new(
            "params",
            format!("the schedule is over the limit of {} KiB", MAX_SCHEDULE_BYTES / 1024),
        ));
    }
    let unpaused = Schedule { paused: false, ..schedule.clone() };
    let has_no_tick = schedule.cron.is_some() && unpaused.ticks_after(DateTime::UNIX_EPOCH).next().is_none();
    let is_reversed = schedule.starts_at.zip(schedule.ends_at).is_some_and(|(start, end)| end < start);
    (has_no_tick || is_reversed)
        .then(|| InvalidField::new("ends_at", "no tick falls between `starts_at` and this, so it can never fire"))
}

/// With no offset, it is in the schedule's zone.
fn instant(written: Literal, zone: Tz) -> Result<DateTime<Utc>, String> {
    match ParamType::Timestamp.read(&written, zone)? {
        Value::Timestamp(moment) => Ok(moment),
        _ => Err(format!("{written} is not a timestamp")),
    }
}
