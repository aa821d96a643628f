use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use reportq_failure::Unavailable;

use crate::{
    Cleaner, Expiry, Settings, State, Writer,
    store::{ACTIVE_SHARDS, DEAD_SHARD, ENDED_SHARD, Entry, TOMBSTONE_SHARD},
    writer::Advanced,
};

const ROWS_PER_SHARD: usize = 200;
const ROWS_AT_ONCE: usize = 8;
/// A redriven report is old and has only just been queued, so the oldest one alone would not tell.
const QUEUED_SAMPLE: usize = 100;

/// The counts of one pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Swept {
    pub events: usize,
    pub rescued: usize,
    pub expired: usize,
    /// Steps that failed, and that the next pass will try again.
    pub errors: usize,
    /// The pass was full, so another should follow at once.
    pub more: bool,
}

#[derive(Clone)]
pub struct Sweeper {
    pub writer: Writer,
    /// Needed only where the table has no TTL, and the sweeper removes what has expired.
    pub cleaner: Option<Cleaner>,
    pub settings: Settings,
}

impl Sweeper {
    /// One pass over all that is overdue. Trouble with one item never keeps the others waiting.
    pub async fn sweep(&self) -> Swept {
        let mut swept = Swept::default();
        for shard in ACTIVE_SHARDS {
            swept.rescued += self.each_due(shard, &mut swept, |entry| self.rescue(entry)).await;
        }
        match self.writer.outbox.sweep().await {
            Ok(pass) => {
                swept = Swept {
                    events: pass.sent,
                    errors: swept.errors + pass.errors,
                    more: swept.more || pass.more,
                    ..swept
                }
            }
            Err(error) => swept.note(&error),
        }
        if let Some(cleaner) = self.cleaner.as_ref().filter(|_| self.writer.store.expiry == Expiry::Sweeper) {
            for shard in [ENDED_SHARD, DEAD_SHARD] {
                swept.expired += self.each_due(shard, &mut swept, |entry| self.remove_expired(entry, cleaner)).await;
            }
            self.each_due(TOMBSTONE_SHARD, &mut swept, |entry| self.remove_tombstone(entry)).await;
        }
        swept
    }

    /// How long a report has been ready for a worker, at most. SQS's own figure leaves out messages that were retried.
    pub async fn longest_wait(&self) -> Result<Duration, Unavailable> {
        let oldest_first = stream::iter(self.writer.store.all_active().await?);
        let rows = oldest_first.map(|(hashcode, _)| self.writer.store.get(hashcode)).buffered(ROWS_AT_ONCE);
        let ready_since = rows.try_filter_map(async |row| match row.map(|report| report.state) {
            Some(State::Queued { not_before, .. }) => Ok(Some(not_before)),
            _ => Ok(None),
        });
        let ready_since: Vec<_> = ready_since.take(QUEUED_SAMPLE).try_collect().await?;
        Ok(ready_since
            .into_iter()
            .min()
            .and_then(|since| (self.writer.world.now() - since).to_std().ok())
            .unwrap_or_default())
    }

    /// Counts the entries for which `act` did something.
    async fn each_due<Acted>(&self, shard: &str, swept: &mut Swept, act: impl Fn(Entry) -> Acted) -> usize
    where
        Acted: Future<Output = Result<bool, Unavailable>>,
    {
        let entries =
            self.writer.store.due(shard, self.writer.world.now(), ROWS_PER_SHARD).await.unwrap_or_else(|error| {
                swept.note(&error);
                Vec::new()
            });
        let was_full = entries.len() == ROWS_PER_SHARD;
        let outcomes: Vec<_> = stream::iter(entries).map(act).buffer_unordered(ROWS_AT_ONCE).collect().await;
        outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).for_each(|error| swept.note(error));
        let done = outcomes.iter().filter(|outcome| matches!(outcome, Ok(true))).count();
        swept.more |= was_full && done > 0;
        done
    }

    async fn rescue(&self, entry: Entry) -> Result<bool, Unavailable> {
        let Some(report) = self.writer.store.follow(&entry).await? else { return Ok(false) };
        Ok(matches!(
            self.writer.advance(report, |report, now| report.rescue(&self.settings, now)).await?,
            Advanced::Moved(_)
        ))
    }

    async fn remove_expired(&self, entry: Entry, cleaner: &Cleaner) -> Result<bool, Unavailable> {
        let expired =
            self.writer.store.follow(&entry).await?.filter(|report| report.has_expired(self.writer.world.now()));
        let Some(report) = expired else { return Ok(false) };
        // The row goes last, so that a crash leaves it for the next pass.
        cleaner.clean_up(&report).await?;
        let _ = self.writer.outbox.commit(vec![self.writer.store.remove(&report)], vec![]).await?;
        Ok(true)
    }

    async fn remove_tombstone(&self, entry: Entry) -> Result<bool, Unavailable> {
        let _ = self.writer.outbox.commit(vec![self.writer.store.remove_tombstone(&entry)], vec![]).await?;
        Ok(true)
    }
}

impl Swept {
    fn note(&mut self, error: &dyn std::error::Error) {
        tracing::warn!(%error, "a step of the sweep failed");
        self.errors += 1;
    }
}
