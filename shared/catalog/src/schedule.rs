//! A schedule: a request with a clock.

mod keys;

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

pub use self::keys::{ID_PREFIX, ScheduleKeys};
use crate::{Claims, Cron, Deliver, Fault, Format, InvalidField, Literal, Locale, Mistake, SortKey, mistake::TomlFile};

/// The columns of a `for_each` list that set a field of the request.
pub const LIST_FIELDS: [&str; 4] = ["to", "locale", "timezone", "filename"];

/// It serializes as the JSON that `ScheduleKeys` reads, which is both what callers see and what is stored.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Schedule {
    pub report: String,
    pub params: BTreeMap<String, Literal>,
    pub format: Format,
    pub timezone: Tz,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub columns: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sort: Vec<SortKey>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub locale: Option<Locale>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filename: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claims: Option<Claims>,
    pub deliver: Vec<Deliver>,
    /// With none, it runs only by hand.
    pub cron: Option<Cron>,
    pub starts_at: Option<DateTime<Utc>>,
    pub ends_at: Option<DateTime<Utc>>,
    pub paused: bool,
    pub catch_up: CatchUp,
    pub if_empty: IfEmpty,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub for_each: Option<ForEach<Literal>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CatchUp {
    #[default]
    All,
    Latest,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum IfEmpty {
    #[default]
    Send,
    Skip,
}

/// The report whose rows each get a report.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ForEach<Value> {
    pub report: String,
    #[serde(default = "BTreeMap::new")]
    pub params: BTreeMap<String, Value>,
}

impl Schedule {
    /// Its ticks from just after `moment`, in order.
    pub fn ticks_after(&self, moment: DateTime<Utc>) -> impl Iterator<Item = DateTime<Utc>> {
        let from = self.starts_at.map_or(moment, |start| moment.max(start - TimeDelta::nanoseconds(1)));
        let next =
            |after: &DateTime<Utc>| self.cron.as_ref().filter(|_| !self.paused)?.next_after(*after, self.timezone);
        std::iter::successors(next(&from), next).take_while(|tick| self.ends_at.is_none_or(|end| *tick <= end))
    }
}

/// A file under `schedules/`.
#[derive(Debug)]
pub struct ScheduleFile {
    pub schedule: Result<Schedule, Vec<Mistake>>,
    document: TomlFile,
}

impl ScheduleFile {
    pub(crate) fn parse(name: &str, document: TomlFile) -> Self {
        let schedule = document.parse::<ScheduleKeys<Literal>>().map_err(|mistake| vec![mistake]).and_then(|keys| {
            keys.check_in_file(name).map_err(|invalid| invalid.iter().map(|field| locate(&document, field)).collect())
        });
        Self { schedule, document }
    }

    pub(crate) fn unreadable(mistake: Mistake) -> Self {
        Self { schedule: Err(vec![mistake]), document: TomlFile::default() }
    }

    /// Gives a wrong field the file and line of its key.
    pub fn locate(&self, field: &InvalidField) -> Mistake {
        locate(&self.document, field)
    }
}

fn locate(document: &TomlFile, field: &InvalidField) -> Mistake {
    let keys = Vec::from_iter(field.field.split(['.', '[', ']']).filter(|key| !key.is_empty()));
    document.locate(Fault::at(&keys, field.to_string()))
}
