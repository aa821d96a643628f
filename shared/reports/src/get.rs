use std::time::Duration;

use chrono::{DateTime, Utc};
use futures::{StreamExt, TryStreamExt, stream};
use reportq_outbox::{Backoff, Page, StoreError};
use tokio::{
    sync::broadcast::Receiver,
    time::{Instant, timeout_at},
};

use crate::{Caller, Download, Hashcode, Lifecycle, Report, Status, Unavailable, store::Entry};

/// API Gateway gives up at 30 seconds.
pub const MAX_WAIT: Duration = Duration::from_secs(25);
/// How far a slow read may run past the wait.
const LAST_READ: Duration = Duration::from_secs(3);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const LINKS_LAST: Duration = Duration::from_secs(10 * 60);
const ROWS_READ_AT_ONCE: usize = 10;
/// For one page of a filtered list.
const ROWS_SEARCHED: usize = 500;
/// Lambda refuses an answer over 6 MB, and quoting can double its size.
const PAGE_BYTES: usize = 1 << 20;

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
}

impl Filter {
    fn matches(&self, report: &Report) -> bool {
        self.report.as_ref().is_none_or(|name| *name == report.order.report)
            && self.status.is_none_or(|status| status == report.status())
            && (self.user.is_none() || self.user == report.order.user)
    }
}

impl Report {
    /// How long a link made now may last, in the whole seconds that S3 counts. `None` if that is no time at all.
    pub(crate) fn link_life(&self, now: DateTime<Utc>) -> Option<Duration> {
        let left = u64::try_from((self.expires_at()? - now).num_seconds()).ok()?;
        (left > 0).then(|| Duration::from_secs(left).min(LINKS_LAST))
    }

    fn is_served(&self, now: DateTime<Utc>) -> bool {
        if self.file().is_some() { self.link_life(now).is_some() } else { !self.has_expired(now) }
    }
}

impl Lifecycle {
    /// Reads until the report has ended: for `wait` if given, and otherwise the set number of times.
    pub async fn get(&self, caller: &Caller, hashcode: Hashcode, wait: Option<Duration>) -> Result<Found, Unavailable> {
        let deadline = Instant::now() + wait.unwrap_or(MAX_WAIT).min(MAX_WAIT);
        let backoff = Backoff { base: self.settings.get_pause, longest: LONGEST_PAUSE };
        let mut endings = self.endings.subscribe();
        let (mut unfinished, mut reads) = (None, 0);
        loop {
            let read = timeout_at(deadline + LAST_READ, self.find(caller, hashcode)).await;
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

    pub(crate) async fn find(&self, caller: &Caller, hashcode: Hashcode) -> Result<Found, StoreError> {
        Ok(match self.store.get(hashcode).await?.filter(|report| report.owner == caller.id) {
            Some(report) if report.is_served(self.world.now()) => Found::Report(report.into()),
            Some(_) => Found::Expired,
            None if self.store.has_tombstone(hashcode, &caller.id).await? => Found::Expired,
            None => Found::Nothing,
        })
    }

    /// A freshly signed link to the report's file, if it has one.
    pub async fn link(&self, report: &Report) -> Result<Option<String>, Unavailable> {
        let Some(file) = report.file().cloned() else { return Ok(None) };
        // The report was served a moment ago, so at worst its last second has just begun.
        let valid_for = report.link_life(self.world.now()).unwrap_or(Duration::from_secs(1));
        let download = Download { key: file.key, name: file.name, content_type: file.content_type, valid_for };
        self.files.link(&download).await.map(Some)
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
        let entries = self.store.owned(&caller.id, cursor, rows_to_read + 1).await?;
        let now = self.world.now();
        let keep = |report: &Report| report.owner == caller.id && report.is_served(now) && filter.matches(report);
        Ok(self.page(entries, rows_to_read, limit, Entry::position, keep).await?)
    }

    /// Up to `limit` of the rows behind the first `rows_to_read` of `entries`. One more entry shows that a next page exists.
    pub(crate) async fn page(
        &self,
        entries: Vec<Entry>,
        rows_to_read: usize,
        limit: usize,
        cursor_of: fn(&Entry) -> String,
        keep: impl Fn(&Report) -> bool,
    ) -> Result<Page<Report>, StoreError> {
        let (mut items, mut bytes) = (Vec::new(), 0);
        let reads = stream::iter(entries.clone())
            .take(rows_to_read)
            .map(|entry| async move { self.store.follow(&entry).await });
        let mut rows = reads.buffered(ROWS_READ_AT_ONCE);
        for (entry, count) in entries.iter().zip(1..) {
            if let Some(report) = rows.try_next().await?.flatten().filter(&keep) {
                bytes += report.order.params_bytes() + report.warnings.iter().map(String::len).sum::<usize>();
                items.push(report);
            }
            if count < entries.len() && (count == rows_to_read || items.len() == limit || bytes >= PAGE_BYTES) {
                return Ok(Page { items, next: Some(cursor_of(entry)) });
            }
        }
        Ok(Page { items, next: None })
    }
}

/// Also returns if this receiver fell behind, and so may have missed the ending.
async fn until_ended(endings: &mut Receiver<Hashcode>, hashcode: Hashcode) {
    while endings.recv().await.is_ok_and(|ended| ended != hashcode) {}
}
