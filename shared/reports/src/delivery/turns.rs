//! Where a file may replace another, reports take turns at its path, and an earlier one never replaces a later one.
//! Ticks that are caught up are made at once, and so end in any order.

use std::time::Duration;

use chrono::{DateTime, Utc};
use reportq_dynamo::{StoreError, Written};
use serde::{Deserialize, Serialize};

use crate::{
    Writer,
    schedule_table::{Guard, Key, Record},
    spec::digest,
};

/// Longer than a delivery is tried and may be sent again.
const REMEMBERED_FOR: Duration = Duration::from_secs(100 * 24 * 3600);

/// Stored as it is, so a name here never changes.
#[derive(Serialize, Deserialize)]
struct Holder {
    delivery: String,
    asked_at: DateTime<Utc>,
    until: DateTime<Utc>,
}

pub(super) enum Turn {
    Ours,
    NotYet,
    Overtaken,
}

pub(super) struct Contender<'a> {
    pub writer: &'a Writer,
    pub path: String,
    pub delivery: String,
    pub asked_at: DateTime<Utc>,
}

impl Contender<'_> {
    /// Holds the path for `span` from now, so a span of zero gives it up.
    pub async fn hold(&self, span: Duration) -> Result<Turn, StoreError> {
        let Writer { schedules, outbox, world, .. } = self.writer;
        let (key, now) = (Key::new("path", &digest(&self.path), "-"), world.now());
        let last = schedules.get::<Holder>(key.clone()).await?;
        match last.as_ref().map(|stored| &stored.value).filter(|other| other.delivery != self.delivery) {
            Some(other) if other.asked_at > self.asked_at => return Ok(Turn::Overtaken),
            Some(other) if other.until > now => return Ok(Turn::NotYet),
            _ => {}
        }
        let holder = Holder { delivery: self.delivery.clone(), asked_at: self.asked_at, until: now + span };
        let guard = last.as_ref().map_or(Guard::Absent, |stored| Guard::Stamp(&stored.stamp));
        let write = schedules.put(Record::new(key, &holder).until(Some(now + REMEMBERED_FOR)), guard, &**world);
        Ok(if outbox.commit(vec![write], Vec::new()).await? == Written::Applied { Turn::Ours } else { Turn::NotYet })
    }
}
