use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use reportq_dynamo::{Page, StoreError};

use crate::{
    Event, Outbox, State,
    tables::{END, Range, position},
};

const HEALTH_SAMPLE: usize = 1000;
const READ_AT_ONCE: usize = 10;
const DAY: Duration = Duration::from_secs(24 * 3600);

/// What an alarm watches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Health {
    pub oldest_pending: Duration,
    /// Those that died in the last day, up to 1,000. One that can never be resent must not hide later ones for good.
    pub newly_dead: usize,
}

impl Outbox {
    /// Newest first, in an order that no retry changes: pending events by when they were made, and others by their end.
    pub async fn list(&self, state: State, cursor: Option<&str>, limit: usize) -> Result<Page<Event>, StoreError> {
        let before = cursor.unwrap_or(END);
        if state == State::Pending {
            return self.list_pending(before, limit).await;
        }
        let mut items = self.tables.range(state, Range::NewestFirst { before }, limit + 1).await?;
        let more = items.len() > limit;
        items.truncate(limit);
        Ok(Page { next: items.last().filter(|_| more).map(position), items })
    }

    async fn list_pending(&self, before: &str, limit: usize) -> Result<Page<Event>, StoreError> {
        let mut ids = self.tables.pending_ids(before, limit + 1).await?;
        let more = ids.len() > limit;
        ids.truncate(limit);
        let next = ids.last().filter(|_| more).cloned();
        let reads = stream::iter(ids).map(|id| async move { self.tables.get(State::Pending, &id).await });
        let events: Vec<_> = reads.buffered(READ_AT_ONCE).try_collect().await?;
        Ok(Page { items: events.into_iter().flatten().filter(|event| event.state == State::Pending).collect(), next })
    }

    pub async fn health(&self) -> Result<Health, StoreError> {
        // The events that have failed longest have the longest pauses, and so are due last.
        let pending = self.tables.range(State::Pending, Range::NewestFirst { before: END }, HEALTH_SAMPLE).await?;
        let oldest = pending.iter().map(|event| event.round.0).min();
        let dead = self.list(State::Dead, None, HEALTH_SAMPLE).await?.items;
        Ok(Health {
            oldest_pending: oldest.and_then(|since| (self.world.now() - since).to_std().ok()).unwrap_or_default(),
            newly_dead: dead.iter().filter(|event| event.ended_at > Some(self.world.now() - DAY)).count(),
        })
    }
}
