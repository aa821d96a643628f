//! The one way that a report's row changes.

pub(crate) mod changes;

use std::{sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use reportq_dynamo::{StoreError, Written};
use reportq_outbox::{Event, Outbox};
use reportq_world::{Backoff, World};

use crate::{
    DeliveryStatus, Endings, Meter, Metric, Report, ScheduleTable, Status, Store, events, metrics,
    transitions::{Step, Wakeup},
};

/// Each lost race means that someone else moved the report on, so few are ever needed.
pub(crate) const WRITE_TRIES: u32 = 8;
const WRITE_BACKOFF: Backoff = Backoff { base: Duration::from_millis(20), longest: Duration::from_millis(500) };

#[derive(Clone)]
pub struct Writer {
    pub store: Store,
    pub schedules: ScheduleTable,
    /// With an `Enqueuer`, and with whatever sends or relays webhooks.
    pub outbox: Outbox,
    pub world: Arc<dyn World>,
    pub meter: Arc<dyn Meter>,
    pub endings: Endings,
}

/// What came of offering a step to a report.
pub(crate) enum Advanced {
    Moved(Report),
    /// The step did not apply to the report as it now stands.
    Unchanged(Report),
    Gone,
}

impl Advanced {
    pub fn report(self) -> Option<Report> {
        match self {
            Self::Moved(report) | Self::Unchanged(report) => Some(report),
            Self::Gone => None,
        }
    }
}

impl Writer {
    /// Applies `step` to the row as last seen, and stores the result, with its events,
    /// if the row is still that one. Otherwise it reads the row again, and offers `step` anew.
    pub(crate) async fn advance(
        &self,
        mut seen: Report,
        step: impl Fn(&Report, DateTime<Utc>) -> Option<Step>,
    ) -> Result<Advanced, StoreError> {
        let mut trouble = StoreError::new("the report keeps changing");
        for tries in 0..WRITE_TRIES {
            let now = self.world.now();
            let Some(Step { next, wakeup }) = step(&seen, now) else {
                return Ok(Advanced::Unchanged(seen));
            };
            let next = Report { revision: seen.revision + 1, ..next };
            let events = self.events_of(&seen, &next, wakeup, now);
            let writes = [self.store.replace(&seen, &next)].into_iter().chain(changes::write(self, &seen, &next));
            match self.outbox.commit(writes.collect(), events).await {
                Ok(Written::Applied) => return Ok(self.announce(&seen, next)),
                Ok(Written::Refused) => {}
                Err(error) => trouble = self.pause_after(error, tries).await,
            }
            match self.store.get(seen.hashcode).await {
                // The write was applied and its answer lost. The sweeper sends its events.
                Ok(Some(current)) if current == next => return Ok(self.announce(&seen, next)),
                Ok(Some(current)) => seen = current,
                Ok(None) => return Ok(Advanced::Gone),
                Err(error) => trouble = self.pause_after(error, tries).await,
            }
        }
        Err(trouble)
    }

    pub(crate) async fn pause_after(&self, error: StoreError, tries: u32) -> StoreError {
        tracing::warn!(%error, "the table did not answer");
        tokio::time::sleep(self.world.jitter(WRITE_BACKOFF.pause(tries))).await;
        error
    }

    fn events_of(&self, before: &Report, after: &Report, wakeup: Wakeup, now: DateTime<Utc>) -> Vec<Event> {
        let ending = events::webhook_for(after.status()).filter(|_| !before.status().has_ended());
        let webhooks = ending.into_iter().flat_map(|what| events::webhooks(&self.outbox, after, what, now));
        let stops = ending.into_iter().flat_map(|_| events::stops(&self.outbox, after, &after.queries));
        let deliveries = ending.into_iter().flat_map(|_| events::deliveries(&self.outbox, after));
        let failures = became(DeliveryStatus::Failed, before, after)
            .flat_map(|index| events::delivery_failed(&self.outbox, after, index, now));
        (wakeup == Wakeup::SendMessage)
            .then(|| events::enqueue(&self.outbox, after))
            .into_iter()
            .chain(webhooks)
            .chain(stops)
            .chain(deliveries)
            .chain(failures)
            .collect()
    }

    fn announce(&self, before: &Report, after: Report) -> Advanced {
        if before.status() != after.status() {
            let (hashcode, status) = (after.hashcode, after.status());
            let failure = after.last_failure.as_ref().filter(|_| status != Status::Running);
            let (code, detail) = failure.map(|reason| (reason.code.as_str(), reason.detail.as_str())).unzip();
            tracing::info!(%hashcode, report = after.spec.report, attempts = after.attempts, code, detail, "{}", status.name());
            self.meter.record(&metrics::of_change(before, &after));
            if status.has_ended() {
                self.endings.announce(hashcode);
            }
        }
        for (status, metric) in
            [(DeliveryStatus::Sent, Metric::Delivered), (DeliveryStatus::Failed, Metric::FailedDeliveries)]
        {
            for delivery in became(status, before, &after).map(|index| &after.deliveries[index]) {
                tracing::info!(hashcode = %after.hashcode, destination = delivery.destination, "delivery {}", status.name());
                self.meter.record(&[(metric, 1)]);
            }
        }
        Advanced::Moved(after)
    }
}

/// The indexes of the deliveries that have just come to `status`.
fn became(status: DeliveryStatus, before: &Report, after: &Report) -> impl Iterator<Item = usize> {
    let pairs = before.deliveries.iter().zip(&after.deliveries).enumerate();
    pairs.filter(move |(_, (was, is))| was.status != status && is.status == status).map(|(index, _)| index)
}
