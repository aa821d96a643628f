//! A schedule as the table holds it, with how far its ticks have been dealt with.

use std::time::Duration;

use chrono::{DateTime, Utc};
use reportq_catalog::{
    Claims, JsonLiteral,
    schedule::{Schedule, ScheduleKeys},
};
use serde::{Deserialize, Deserializer, Serialize, de::Error};

use crate::schedule_table::{Key, Record, Work};

/// Whose the catalog's schedules are. No caller's id is a bare word but `local`.
pub(super) const CATALOG: &str = "catalog";

/// A person's access can end without reportq hearing of it.
const TOKENS_LAST: Duration = Duration::from_secs(90 * 24 * 3600);

/// The caller who saved a schedule, as it was then.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author {
    pub id: String,
    pub claims: Claims,
    pub saved_at: DateTime<Utc>,
}

impl Author {
    fn lapses_at(&self) -> Option<DateTime<Utc>> {
        self.id.starts_with("jwt:").then(|| self.saved_at + TOKENS_LAST)
    }
}

/// Stored as it is, so a name here never changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Saved {
    pub id: String,
    /// `None` for the catalog's.
    pub author: Option<Author>,
    #[serde(deserialize_with = "from_json")]
    pub schedule: Schedule,
    /// Its file has this mistake now. It keeps its ticks, and each of them fails.
    pub mistake: Option<String>,
    /// Every tick up to here has a run, or passed while the schedule was paused.
    pub cursor: DateTime<Utc>,
}

fn from_json<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Schedule, D::Error> {
    ScheduleKeys::<JsonLiteral>::deserialize(deserializer)?.check().map_err(|invalid| D::Error::custom(&invalid[0]))
}

pub(super) fn key(owner: &str, id: &str) -> Key {
    Key::new("schedules", owner, id)
}

impl Saved {
    pub fn key(&self) -> Key {
        key(self.author.as_ref().map_or(CATALOG, |author| &author.id), &self.id)
    }

    pub fn lapses_at(&self) -> Option<DateTime<Utc>> {
        self.author.as_ref()?.lapses_at()
    }

    /// Those that have no run yet. The first after a lapse is the last, and its failure tells of the lapse.
    pub fn ticks(&self) -> impl Iterator<Item = DateTime<Utc>> {
        let (mut previous, lapse) = (self.cursor, self.lapses_at());
        self.schedule.ticks_after(self.cursor).take_while(move |tick| {
            let before = std::mem::replace(&mut previous, *tick);
            lapse.is_none_or(|lapse| before < lapse)
        })
    }

    pub fn record(&self) -> Record {
        let record = Record::new(self.key(), self)
            .asking_for(self.schedule.format)
            .due(self.ticks().next().map(|tick| (Work::Ticks, tick)));
        if self.author.is_some() { record.listed() } else { record }
    }
}
