//! Reads reports for their callers.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use chrono::{DateTime, Utc};
use reportq_catalog::schedule::ID_PREFIX;
use reportq_dynamo::{Page, StoreError};
use reportq_failure::Unavailable;
use reportq_world::{Backoff, World};
use tokio::{
    sync::broadcast::{Receiver, Sender},
    time::{Instant, timeout_at},
};

use crate::{
    Caller, Download, Files, Hashcode, Report, Settings, Status, Store, inputs, paging::page,
    spec::CATALOG_OWNER_PREFIX, store::Entry,
};

/// API Gateway gives up at 30 seconds.
pub const MAX_WAIT: Duration = Duration::from_secs(25);
/// How far a slow read may run past the wait.
const LAST_READ: Duration = Duration::from_secs(3);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// For one page of a filtered list.
const ROWS_SEARCHED: usize = 500;

#[derive(Debug)]
pub enum Found {
    Report(Box<Report>),
    Expired,
    /// There is no such report, or it is another caller's.
    Nothing,
}

/// Which reports to list. Each part that is set must match exactly.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    pub report: Option<String>,
    pub status: Option<Status>,
    pub user: Option<String>,
    pub schedule: Option<String>,
}

impl Filter {
    fn matches(&self, report: &Report) -> bool {
        self.report.as_ref().is_none_or(|name| *name == report.spec.report)
            && self.status.is_none_or(|status| status == report.status())
            && (self.user.is_none() || self.user == report.spec.options.user)
            && self
                .schedule
                .as_ref()
                .is_none_or(|id| report.spec.scheduled.as_ref().is_some_and(|made| made.schedule == *id))
    }
}

/// Wakes the gets of this process when a report ends here, so that they need not wait out a pause.
#[derive(Clone)]
pub struct Endings(Sender<Hashcode>);

impl Default for Endings {
    fn default() -> Self {
        Self(Sender::new(1024))
    }
}

impl Endings {
    pub(crate) fn announce(&self, hashcode: Hashcode) {
        // It fails only when nobody is waiting.
        let _ = self.0.send(hashcode);
    }
}

#[derive(Clone)]
pub struct Reader {
    pub store: Store,
    pub files: Arc<dyn Files>,
    pub world: Arc<dyn World>,
    pub endings: Endings,
    pub settings: Settings,
}

impl Reader {
    /// Reads until the report has ended: for `wait` if given, and otherwise the set number of times.
    pub async fn get(&self, caller: &Caller, hashcode: Hashcode, wait: Option<Duration>) -> Result<Found, Unavailable> {
        let deadline = Instant::now() + wait.unwrap_or(MAX_WAIT).min(MAX_WAIT);
        let backoff = Backoff { base: self.settings.get_pause, longest: LONGEST_PAUSE };
        let mut endings = self.endings.0.subscribe();
        let (mut unfinished, mut reads) = (None, 0);
        loop {
            let read = timeout_at(deadline + LAST_READ, self.find_shown(caller, hashcode)).await;
            let read = read.unwrap_or_else(|_| Err(StoreError::new("no answer in time")));
            reads += 1;
            let is_last = Instant::now() >= deadline || (wait.is_none() && reads >= self.settings.get_retries);
            match read {
                Ok(Found::Report(report)) if !report.status().has_ended() && !is_last => unfinished = Some(report),
                Ok(found) => return Ok(found),
                Err(error) if is_last => return unfinished.map(Found::Report).ok_or(error.into()),
                Err(error) => tracing::warn!(%hashcode, %error, "a read failed"),
            }
            let wake_at = deadline.min(Instant::now() + backoff.pause(reads - 1));
            let _ = timeout_at(wake_at, until_ended(&mut endings, hashcode)).await;
        }
    }

    /// An operator also sees the reports of the catalog's schedules.
    async fn find_shown(&self, caller: &Caller, hashcode: Hashcode) -> Result<Found, StoreError> {
        let is_shown =
            |report: &Report| report.spec.owner == caller.id || (caller.operator && report.is_the_catalogs());
        found(&self.store, &*self.world, caller, hashcode, is_shown).await
    }

    /// The report's parameters as a JSON object. `None` if their file has gone, as it does when the report is deleted.
    pub async fn params_json(&self, report: &Report) -> Result<Option<Bytes>, Unavailable> {
        inputs::params_json(&*self.files, report).await
    }

    /// A freshly signed link to the report's file, if it has one.
    pub async fn link(&self, report: &Report) -> Result<Option<String>, Unavailable> {
        link(&*self.files, report, self.world.now()).await
    }

    /// The caller's reports that match, newest first. Rows that have expired or do not match can make a page short.
    pub async fn list(
        &self,
        caller: &Caller,
        filter: &Filter,
        cursor: Option<&str>,
        limit: usize,
    ) -> Result<Page<Report>, Unavailable> {
        let rows_to_read = if *filter == Filter::default() { limit } else { ROWS_SEARCHED.max(limit) };
        let owner = match &filter.schedule {
            Some(name) if caller.operator && !name.starts_with(ID_PREFIX) => {
                format!("{CATALOG_OWNER_PREFIX}{name:.100}")
            }
            _ => caller.id.clone(),
        };
        let entries = self.store.owned(&owner, cursor, rows_to_read + 1).await?;
        let now = self.world.now();
        let keep = |report: &Report| report.spec.owner == owner && report.is_served(now) && filter.matches(report);
        Ok(page(&self.store, entries, rows_to_read, limit, Entry::position, keep).await?)
    }
}

pub(crate) async fn link(
    files: &dyn Files,
    report: &Report,
    now: DateTime<Utc>,
) -> Result<Option<String>, Unavailable> {
    let Some(file) = report.file().cloned() else { return Ok(None) };
    // The report was served a moment ago, so at worst its last second has just begun.
    let valid_for = report.link_life(now).unwrap_or(Duration::from_secs(1));
    let download = Download { key: file.key, name: file.name, content_type: file.content_type, valid_for };
    files.link(&download).await.map(Some)
}

impl Report {
    pub fn is_the_catalogs(&self) -> bool {
        self.spec.owner.starts_with(CATALOG_OWNER_PREFIX)
    }

    /// Whether a caller who may see this report may have its file too. The error says why not.
    pub fn may_be_fetched_by(&self, caller: &Caller) -> Result<(), String> {
        match &self.submission.binding {
            _ if self.is_the_catalogs() && !caller.trusted => {
                Err("only a trusted operator gets the files of the catalog's schedules".into())
            }
            Some(binding) if !self.is_the_catalogs() => binding.check(caller),
            _ => Ok(()),
        }
    }
}

pub(crate) async fn find(
    store: &Store,
    world: &dyn World,
    caller: &Caller,
    hashcode: Hashcode,
) -> Result<Found, StoreError> {
    found(store, world, caller, hashcode, |report| report.spec.owner == caller.id).await
}

async fn found(
    store: &Store,
    world: &dyn World,
    caller: &Caller,
    hashcode: Hashcode,
    is_shown: impl Fn(&Report) -> bool,
) -> Result<Found, StoreError> {
    Ok(match store.get(hashcode).await?.filter(is_shown) {
        Some(report) if report.is_served(world.now()) => Found::Report(report.into()),
        Some(_) => Found::Expired,
        None if store.has_tombstone(hashcode, &caller.id).await? => Found::Expired,
        None => Found::Nothing,
    })
}

/// Also returns if this receiver fell behind, and so may have missed the ending.
async fn until_ended(endings: &mut Receiver<Hashcode>, hashcode: Hashcode) {
    while endings.recv().await.is_ok_and(|ended| ended != hashcode) {}
}
