//! The sweeper's part: one pass over the ticks and runs that are due.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use futures::{StreamExt, stream};
use reportq_catalog::Catalog;
use reportq_dynamo::{StoreError, Written};
use reportq_failure::Unavailable;

use super::{
    Directory, Run, RunStatus,
    runner::Runner,
    saved::{self, CATALOG, Saved},
};
use crate::{
    Requester,
    schedule_table::{Guard, Key, Record, Work},
    writer::changes,
};

const RECORDS_IN_A_PASS: usize = 200;
const RECORDS_AT_ONCE: usize = 8;
/// A new schedule is noticed within this, unless nothing sweeps. Then it starts when something does.
const NOTICED_WITHIN: Duration = Duration::from_secs(5 * 60);

#[derive(Clone)]
pub struct Scheduler(Runner);

/// The counts of one pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pass {
    pub ticks: usize,
    /// Steps that failed, and that the next pass will try again.
    pub errors: usize,
    /// A `for_each` is under way, or the pass was full, so another should follow soon.
    pub is_busy: bool,
}

impl Scheduler {
    pub fn new(requester: Requester, directory: Arc<dyn Directory>) -> Self {
        Self(Runner { requester, directory })
    }

    /// Trouble with one schedule never keeps the others waiting.
    pub async fn sweep(&self) -> Pass {
        let mut pass = Pass::default();
        let mut runs = BTreeSet::new();
        if let Some(catalog) = pass.note(self.follow_catalog().await).flatten() {
            let ticking = stream::iter(self.due(Work::Ticks, &mut pass).await).map(|key| self.tick(key, &catalog));
            for ticked in ticking.buffer_unordered(RECORDS_AT_ONCE).collect::<Vec<_>>().await {
                let made = pass.note(ticked).unwrap_or_default();
                pass.ticks += made.len();
                // The index may not have them yet.
                runs.extend(made.iter().filter(|run| run.status() != RunStatus::Missed).map(Run::key));
            }
        }
        runs.extend(self.due(Work::Starts, &mut pass).await);
        runs.extend(
            self.due(Work::Changes, &mut pass)
                .await
                .iter()
                .map(changes::run_of)
                .map(|(schedule, run)| super::run::key(schedule, run)),
        );
        runs.extend(self.due(Work::Rows, &mut pass).await);
        let turns = stream::iter(runs).map(|key| self.0.advance(key)).buffer_unordered(RECORDS_AT_ONCE);
        for turn in turns.collect::<Vec<_>>().await {
            let is_under_way = |run: Run| run.counts.is_some() && !run.status().has_ended();
            pass.is_busy |=
                pass.note(turn).is_some_and(|turn| turn.was_cut_short || turn.run.is_some_and(is_under_way));
        }
        pass
    }

    /// Moves one run on, for a command that must start no other.
    pub async fn advance(&self, schedule: &str, run: &str) -> Result<Option<Run>, Unavailable> {
        Ok(self.0.advance(super::run::key(schedule, run)).await?.run)
    }

    async fn due(&self, work: Work, pass: &mut Pass) -> Vec<Key> {
        let writer = self.0.writer();
        let keys =
            pass.note(writer.schedules.due(work, writer.world.now(), RECORDS_IN_A_PASS).await).unwrap_or_default();
        pass.is_busy |= keys.len() == RECORDS_IN_A_PASS;
        keys
    }

    async fn tick(&self, key: Key, catalog: &Catalog) -> Result<Vec<Run>, StoreError> {
        let Some(stored) = self.0.writer().schedules.get::<Saved>(key).await? else { return Ok(Vec::new()) };
        let fields = stored.value.clone();
        Ok(self.0.tick(stored, &fields, self.0.writer().world.now(), catalog).await?.1)
    }

    /// Brings the table's copies of the catalog's schedules up to date. Gives the catalog once they are, since no tick
    /// may go by a copy that is not.
    async fn follow_catalog(&self) -> Result<Option<Arc<Catalog>>, Unavailable> {
        let (writer, catalogs) = (self.0.writer(), &self.0.requester.catalogs);
        let (table, marker) = (&writer.schedules, Key::new("version", CATALOG, "-"));
        let followed = table.get::<String>(marker.clone()).await?;
        let Some(catalog) = catalogs.current().await? else { return Ok(None) };
        if followed.as_ref().is_some_and(|version| version.value == catalog.version) {
            return Ok(Some(catalog));
        }
        let mut copies = table.after::<Saved>(saved::key(CATALOG, ""), usize::MAX).await?;
        // Each write depends on a copy that was read while this version was current, so a slow sweeper undoes nothing.
        if catalogs.current().await?.is_none_or(|again| again.version != catalog.version) {
            return Ok(None);
        }
        let mut writes = Vec::new();
        for (id, file) in &catalog.schedules {
            let old = copies.iter().position(|copy| copy.key.name == *id).map(|at| copies.swap_remove(at));
            let (schedule, mistake) = match (&file.schedule, &old) {
                (Ok(schedule), _) => (schedule.clone(), None),
                (Err(mistakes), Some(old)) => (old.value.schedule.clone(), mistakes.first().map(ToString::to_string)),
                (Err(_), None) => continue,
            };
            if old.as_ref().is_none_or(|old| (&old.value.schedule, &old.value.mistake) != (&schedule, &mistake)) {
                let since = self.switch_time(catalogs.changed_at(id).await?, old.is_none());
                writes.push(
                    self.0
                        .replace(
                            old,
                            Saved { id: id.clone(), author: None, schedule, mistake, cursor: since },
                            &catalog,
                        )
                        .await?,
                );
            }
        }
        for removed in copies {
            writes.push(
                writer.outbox.commit(vec![table.delete(removed.key, Guard::Stamp(&removed.stamp))], Vec::new()).await?,
            );
        }
        if writes.contains(&Written::Refused) {
            return Ok(None);
        }
        let guard = followed.as_ref().map_or(Guard::Absent, |version| Guard::Stamp(&version.stamp));
        let marking = table.put(Record::new(marker, &catalog.version), guard, &*writer.world);
        Ok((writer.outbox.commit(vec![marking], Vec::new()).await? == Written::Applied).then_some(catalog))
    }

    fn switch_time(&self, changed_at: Option<DateTime<Utc>>, is_new: bool) -> DateTime<Utc> {
        let now = self.0.writer().world.now();
        changed_at.filter(|moment| !is_new || *moment >= now - NOTICED_WITHIN).map_or(now, |moment| moment.min(now))
    }
}

impl Pass {
    fn note<T>(&mut self, outcome: Result<T, impl std::error::Error>) -> Option<T> {
        self.errors += usize::from(outcome.is_err());
        outcome.inspect_err(|error| tracing::warn!(%error, "a step of a schedule failed")).ok()
    }
}
