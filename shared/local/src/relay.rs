use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, PoisonError},
};

use async_trait::async_trait;
use reportq_outbox::{Event, Outbox, Relay, SendError, Ticket};
use reportq_reports::relay_lane;
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

/// Sends webhooks and deliveries on tasks of their own, a few at a time for each receiver or destination.
pub(crate) struct LocalRelay {
    /// The one that has their handlers. It comes later, since a delivery commits events that are relayed in turn.
    outbox: Mutex<Option<Outbox>>,
    at_once: usize,
    tasks: TaskTracker,
    lanes: Mutex<HashMap<String, Arc<Semaphore>>>,
    /// The sweeper hands an event over again while it waits in a slow lane.
    waiting: Arc<Mutex<HashSet<Ticket>>>,
}

impl LocalRelay {
    pub fn new(at_once: usize, tasks: TaskTracker) -> Self {
        Self { outbox: Mutex::default(), at_once, tasks, lanes: Mutex::default(), waiting: Arc::default() }
    }

    /// The outbox holds this relay in turn, so neither is dropped until it is taken away.
    pub fn send_with(&self, outbox: Option<Outbox>) {
        *self.outbox.lock().unwrap_or_else(PoisonError::into_inner) = outbox;
    }
}

#[async_trait]
impl Relay for LocalRelay {
    fn lane(&self, event: &Event) -> Option<String> {
        relay_lane(event)
    }

    async fn hand_over(&self, lane: &str, ticket: Ticket) -> Result<(), SendError> {
        let outbox = self.outbox.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let outbox = outbox.ok_or_else(|| SendError::transient("the relay has stopped"))?;
        if !self.waiting.lock().unwrap_or_else(PoisonError::into_inner).insert(ticket.clone()) {
            return Ok(());
        }
        let mut lanes = self.lanes.lock().unwrap_or_else(PoisonError::into_inner);
        let lane = lanes.entry(lane.to_owned()).or_insert_with(|| Semaphore::new(self.at_once).into()).clone();
        let waiting = self.waiting.clone();
        self.tasks.spawn(async move {
            let _turn = lane.acquire().await;
            if let Err(error) = outbox.deliver(&ticket).await {
                tracing::warn!(event = ticket.id, %error, "the event stays pending");
            }
            waiting.lock().unwrap_or_else(PoisonError::into_inner).remove(&ticket);
        });
        Ok(())
    }
}
