use futures::{StreamExt, stream};
use reportq_dynamo::StoreError;

use crate::{
    Event, Outbox, Sent, State,
    tables::{END, Range, position_of_time},
};

const EVENTS_PER_PASS: usize = 500;

/// The counts of one pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EventsSwept {
    pub sent: usize,
    pub failed: usize,
    pub dead: usize,
    /// Events whose tables did not answer.
    pub errors: usize,
    /// The pass was full and got somewhere, so another should follow at once.
    pub more: bool,
}

impl Outbox {
    /// Sends the events that are due. Several sweepers may run at once.
    pub async fn sweep(&self) -> Result<EventsSwept, StoreError> {
        let before = position_of_time(self.world.now()) + END;
        let due = self.tables.range(State::Pending, Range::OldestFirst { before: &before }, EVENTS_PER_PASS).await?;
        let (mut swept, was_full) = (EventsSwept::default(), due.len() == EVENTS_PER_PASS);
        let mut outcomes =
            stream::iter(due).map(|event| self.send_due(event)).buffer_unordered(self.policy.concurrency);
        while let Some(outcome) = outcomes.next().await {
            match outcome {
                Ok(Sent::Delivered | Sent::HandedOver | Sent::Unfinished) => swept.sent += 1,
                Ok(Sent::Failed) => swept.failed += 1,
                Ok(Sent::Dead) => swept.dead += 1,
                Ok(Sent::Skipped) => {}
                Err(error) => {
                    tracing::warn!(%error, "an event stays pending");
                    swept.errors += 1;
                }
            }
        }
        Ok(EventsSwept { more: was_full && swept.sent + swept.failed + swept.dead > 0, ..swept })
    }

    async fn send_due(&self, event: Event) -> Result<Sent, StoreError> {
        // The hold is conditional, so a stale entry in the index sends nothing.
        match self.hold(event).await? {
            Some(held) => self.route(held).await,
            None => Ok(Sent::Skipped),
        }
    }
}
