use std::{sync::Arc, time::Duration};

use aws_sdk_dynamodb::types::TransactWriteItem;
use futures::{StreamExt, stream};
use reportq_dynamo as dynamo;
use reportq_dynamo::{StoreError, Written};
use reportq_world::World;
use serde_json::Value;

use crate::{Event, Handler, InvalidEvent, Policy, Relay, SendError, State, Tables, Ticket};

const MAX_ERROR_CHARS: usize = 1000;

#[derive(Clone)]
pub struct Outbox {
    pub(crate) tables: Tables,
    pub(crate) policy: Policy,
    pub(crate) world: Arc<dyn World>,
    handlers: Vec<Arc<dyn Handler>>,
    relay: Option<Arc<dyn Relay>>,
}

/// What became of one try at an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sent {
    Delivered,
    HandedOver,
    Unfinished,
    Failed,
    Dead,
    /// Someone else has it, or has sent it.
    Skipped,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    TryAgain,
    GiveUp,
}

impl Outbox {
    pub fn new(tables: Tables, policy: Policy, world: Arc<dyn World>) -> Self {
        Self { tables, policy, world, handlers: Vec::new(), relay: None }
    }

    pub fn with_handler(mut self, handler: Arc<dyn Handler>) -> Self {
        self.handlers.push(handler);
        self
    }

    pub fn with_relay(self, relay: Arc<dyn Relay>) -> Self {
        Self { relay: Some(relay), ..self }
    }

    pub fn event(&self, kind: &str, payload: Value) -> Result<Event, InvalidEvent> {
        let event = Event::new(kind, payload, &*self.world)?;
        // Sweepers wait a moment, since whoever commits it is about to send it.
        Ok(Event { due_at: event.due_at + self.policy.backoff.base, ..event })
    }

    /// The write that adds `event` to a transaction of the caller's. After the commit, call [`Self::dispatch`].
    pub fn stage(&self, event: &Event) -> TransactWriteItem {
        self.tables.insert(event)
    }

    /// Commits `writes` and `events` together, and sends the events if that succeeded.
    pub async fn commit(&self, mut writes: Vec<TransactWriteItem>, events: Vec<Event>) -> Result<Written, StoreError> {
        writes.extend(events.iter().map(|event| self.stage(event)));
        let written = self.write(writes).await?;
        if written == Written::Applied {
            self.dispatch(events).await;
        }
        Ok(written)
    }

    /// Sends committed events. It cannot fail: what is not sent stays pending, for the sweeper.
    pub async fn dispatch(&self, events: Vec<Event>) {
        let send = |event: Event| async move {
            let id = event.id.clone();
            if let Err(error) = self.route(event).await {
                tracing::warn!(event = id, %error, "a send was not recorded; the event stays pending");
            }
        };
        stream::iter(events).for_each_concurrent(self.policy.concurrency, send).await;
    }

    /// Sends an event that a [`Relay`] was handed.
    pub async fn deliver(&self, ticket: &Ticket) -> Result<Sent, StoreError> {
        let event = self.tables.get(State::Pending, &ticket.id).await?;
        let now = self.world.now();
        let is_free =
            |event: &Event| event.state == State::Pending && event.sending_until.is_none_or(|until| until <= now);
        let Some(event) = event.filter(|event| is_free(event) && event.retry_count == ticket.retry_count) else {
            return Ok(Sent::Skipped);
        };
        match self.hold(Event { sending_until: Some(now + self.send_timeout(&event)), ..event }).await? {
            Some(held) => self.send(held).await,
            None => Ok(Sent::Skipped),
        }
    }

    /// Sends an event now, whatever its state, with its pauses and patience reset. `None` if there is no such event.
    pub async fn resend(&self, id: &str) -> Result<Option<Event>, StoreError> {
        let Some(event) = self.find(id).await? else { return Ok(None) };
        let (now, was) = (self.world.now(), event.state);
        let revived = Event {
            state: State::Pending,
            ended_at: None,
            due_at: now + self.policy.backoff.base,
            sending_until: None,
            round: (now, event.retry_count),
            revision: event.revision + 1,
            ..event
        };
        let writes = match was {
            State::History => self.tables.move_from_history(&revived),
            State::Pending | State::Dead => vec![self.tables.replace(&revived)],
        };
        if self.write(writes).await? == Written::Applied {
            self.dispatch(vec![revived]).await;
        }
        self.find(id).await
    }

    pub async fn find(&self, id: &str) -> Result<Option<Event>, StoreError> {
        match self.tables.get(State::Pending, id).await? {
            None => self.tables.get(State::History, id).await,
            found => Ok(found),
        }
    }

    /// Keeps sweepers off `event` for the length of one send. `None` if it has changed since it was read.
    pub(crate) async fn hold(&self, event: Event) -> Result<Option<Event>, StoreError> {
        let held =
            Event { due_at: self.world.now() + self.send_timeout(&event), revision: event.revision + 1, ..event };
        Ok((self.write(vec![self.tables.replace(&held)]).await? == Written::Applied).then_some(held))
    }

    pub(crate) async fn route(&self, event: Event) -> Result<Sent, StoreError> {
        let Some((relay, lane)) = self.relay.as_ref().and_then(|relay| Some((relay, relay.lane(&event)?))) else {
            return self.send(event).await;
        };
        match relay.hand_over(&lane, Ticket { id: event.id.clone(), retry_count: event.retry_count }).await {
            Ok(()) => Ok(Sent::HandedOver),
            // Only its handler may give up on it.
            Err(error) => self.record_failure(event, error, Verdict::TryAgain).await,
        }
    }

    fn handler(&self, event: &Event) -> Option<&dyn Handler> {
        self.handlers.iter().find(|handler| handler.supports(&event.kind)).map(Arc::as_ref)
    }

    fn send_timeout(&self, event: &Event) -> Duration {
        self.handler(event).and_then(Handler::send_timeout).unwrap_or(self.policy.send_timeout)
    }

    async fn send(&self, event: Event) -> Result<Sent, StoreError> {
        let Some(handler) = self.handler(&event) else {
            let unsupported = SendError::Final(format!("no handler supports the type `{}`", event.kind));
            return self.record_failure(event, unsupported, Verdict::GiveUp).await;
        };
        let sent = tokio::time::timeout(self.send_timeout(&event), handler.send(&event)).await;
        let (now, event) = (self.world.now(), Event { sending_until: None, ..event });
        match sent.unwrap_or_else(|_| Err(SendError::transient("the handler took too long"))) {
            Ok(()) => {
                let sent = Event { state: State::History, ended_at: Some(now), ..event };
                // A refusal means that another sender has moved it already.
                let _ = self.write(self.tables.move_to_history(&sent, self.policy.keep_history_for)).await?;
                Ok(Sent::Delivered)
            }
            Err(SendError::Unfinished) => {
                let due = Event { due_at: now, round: (now, event.retry_count), revision: event.revision + 1, ..event };
                self.write(vec![self.tables.replace(&due)]).await.map(|_| Sent::Unfinished)
            }
            Err(error) => {
                let is_hopeless =
                    matches!(error, SendError::Final(_)) || now >= event.round.0 + self.policy.give_up_after;
                let has_given_up = is_hopeless && handler.give_up(&event, &error.to_string()).await.is_ok();
                self.record_failure(event, error, if has_given_up { Verdict::GiveUp } else { Verdict::TryAgain }).await
            }
        }
    }

    async fn record_failure(&self, event: Event, error: SendError, verdict: Verdict) -> Result<Sent, StoreError> {
        tracing::warn!(event = event.id, r#type = event.kind, %error, "an event was not sent");
        let (now, backoff) = (self.world.now(), self.policy.backoff);
        let asked = if let SendError::Transient { after, .. } = error { after } else { Duration::ZERO };
        let pause = (verdict == Verdict::TryAgain).then(|| {
            self.world.jitter(backoff.pause(event.retry_count - event.round.1)).max(asked).min(backoff.longest)
        });
        let failed = Event {
            state: if pause.is_some() { State::Pending } else { State::Dead },
            retry_count: event.retry_count + 1,
            last_retry_at: Some(now),
            last_error: Some(error.to_string().chars().take(MAX_ERROR_CHARS).collect()),
            ended_at: pause.is_none().then_some(now),
            due_at: now + pause.unwrap_or_default(),
            revision: event.revision + 1,
            ..event
        };
        Ok(match self.write(vec![self.tables.replace(&failed)]).await? {
            Written::Refused => Sent::Skipped,
            Written::Applied if pause.is_some() => Sent::Failed,
            Written::Applied => Sent::Dead,
        })
    }

    async fn write(&self, writes: Vec<TransactWriteItem>) -> Result<Written, StoreError> {
        dynamo::write(&self.tables.client, &*self.world, writes).await
    }
}
