//! Turns the ticks that have passed into runs, and puts a changed schedule in place without losing or repeating one.

use std::{collections::VecDeque, time::Duration};

use chrono::{DateTime, Utc};
use reportq_catalog::{Catalog, Lookup, schedule::CatchUp};
use reportq_dynamo::{StoreError, Written};

use super::{Run, runner::Runner, saved::Saved};
use crate::schedule_table::{Guard, Stored};

const CAUGHT_UP_WITHIN: Duration = Duration::from_secs(7 * 24 * 3600);
const MAX_CAUGHT_UP: usize = 100;
/// Earlier ones share a record, so that a month's outage of a schedule for every minute takes a moment to record.
const RECORDED_SINGLY: usize = 2 * MAX_CAUGHT_UP;

/// The run for the first of `ticks`, which have all passed. `may_run` of the last may still be run.
fn first_run(
    saved: &Saved,
    ticks: impl Iterator<Item = DateTime<Utc>>,
    may_run: usize,
    now: DateTime<Utc>,
) -> Option<Run> {
    let mut ticks = ticks.peekable();
    let run = Run::of_tick(saved, *ticks.peek()?);
    let (mut recent, mut earlier) = (VecDeque::new(), None);
    for tick in ticks {
        recent.push_back(tick);
        if recent.len() > RECORDED_SINGLY {
            earlier = recent.pop_front().map(|last| (earlier.map_or(1, |(count, _)| count + 1), last));
        }
    }
    let is_missed = recent.len() > may_run || run.tick + CAUGHT_UP_WITHIN < now;
    Some(match earlier.or(is_missed.then_some((1, run.tick))) {
        Some((count, last)) => run.missed(count, last),
        None => run,
    })
}

/// A report whose database reads its own clock would give today's rows under an earlier tick's name.
fn may_run(saved: &Saved, catalog: &Catalog) -> usize {
    let schedule = &saved.schedule;
    let mut reports = [&schedule.report].into_iter().chain(schedule.for_each.iter().map(|list| &list.report));
    let reads_a_clock = |name: &String| matches!(catalog.lookup(name), Lookup::Found(definition) if reportq_syntax::reads_a_clock(definition));
    if schedule.catch_up == CatchUp::Latest || reports.any(reads_a_clock) { 1 } else { MAX_CAUGHT_UP }
}

impl Runner {
    /// Gives each tick of `stored` up to `until` a run with the fields of `fields`. Gives the runs, and the schedule as it
    /// then stands, unless someone else has changed it and so goes on in our place.
    pub(super) async fn tick(
        &self,
        mut stored: Stored<Saved>,
        fields: &Saved,
        until: DateTime<Utc>,
        catalog: &Catalog,
    ) -> Result<(Option<Stored<Saved>>, Vec<Run>), StoreError> {
        let (writer, may_run, mut runs) = (self.writer(), may_run(fields, catalog), Vec::new());
        let (table, world) = (&writer.schedules, &*writer.world);
        while let Some(run) =
            first_run(fields, stored.value.ticks().take_while(|tick| *tick <= until), may_run, world.now())
        {
            let moved = Saved { cursor: run.span().1, ..stored.value.clone() };
            let moving = table.put(moved.record(), Guard::Stamp(&stored.stamp), world);
            // A schedule that was removed and then added again may have had this tick already.
            let written = match table.get::<Run>(run.key()).await? {
                Some(_) => writer.outbox.commit(vec![moving], Vec::new()).await?,
                None => self.save(None, &run, vec![moving], Vec::new(), Some(catalog)).await?,
            };
            runs.extend((written == Written::Applied).then_some(run));
            match table.get::<Saved>(stored.key.clone()).await? {
                Some(next) if next.value == moved => stored = next,
                _ => return Ok((None, runs)),
            }
        }
        Ok((Some(stored), runs))
    }

    /// The old timing holds up to `next.cursor`, and the new one from there.
    pub(super) async fn replace(
        &self,
        old: Option<Stored<Saved>>,
        next: Saved,
        catalog: &Catalog,
    ) -> Result<Written, StoreError> {
        let writer = self.writer();
        let old = match old {
            None => None,
            Some(old) => match self.tick(old, &next, next.cursor, catalog).await? {
                (None, _) => return Ok(Written::Refused),
                (settled, _) => settled,
            },
        };
        let next = Saved { cursor: old.as_ref().map_or(next.cursor, |old| next.cursor.max(old.value.cursor)), ..next };
        let guard = old.as_ref().map_or(Guard::Absent, |old| Guard::Stamp(&old.stamp));
        writer.outbox.commit(vec![writer.schedules.put(next.record(), guard, &*writer.world)], Vec::new()).await
    }
}
