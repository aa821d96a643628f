//! The outbox events of a report: the message that starts it, and what its end sets off.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use reportq_catalog::WebhookEvent;
use reportq_outbox::{Event, Handler, Outbox, SendError};
use reportq_world::World;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{DeliveryStatus, ExternalQueries, Hashcode, Message, Queue, Report, Status, report::Receiver};

pub const ENQUEUE: &str = "report.enqueue";
pub const WEBHOOK: &str = "report.webhook";
pub const DELIVER: &str = "report.deliver";
/// All scheduled reports take one caller's turns at the workers, so that they never crowd out a person's export.
const SCHEDULES_GROUP: &str = "schedules";
pub const STOP_QUERY: &str = "report.stop_query";

#[derive(Serialize, Deserialize)]
struct EnqueuePayload {
    hashcode: Hashcode,
    /// Whose turn at the workers it takes.
    owner: String,
    /// The definition's name, for operators. An older event may lack it.
    report: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WebhookPayload {
    pub url: String,
    /// The secret's name, never its value.
    pub secret: String,
    pub body: serde_json::Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StopPayload {
    pub hashcode: Hashcode,
    pub report: String,
    pub query: String,
    pub region: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct DeliverPayload {
    pub hashcode: Hashcode,
    pub index: usize,
    report: String,
    destination: String,
}

/// A name for `text` that SQS takes as a message group.
pub fn message_group(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..16])
}

/// Each receiver and each destination has a lane of its own, so that a slow one holds up no other.
pub fn relay_lane(event: &Event) -> Option<String> {
    match event.kind.as_str() {
        WEBHOOK => Some(message_group(event.payload["url"].as_str().unwrap_or_default())),
        DELIVER => Some(message_group(event.payload["destination"].as_str().unwrap_or_default())),
        STOP_QUERY => Some(message_group(STOP_QUERY)),
        _ => None,
    }
}

/// The part of an event's payload that has the `hashcode` and `report` that it is about.
pub fn subject_of(event: &Event) -> &serde_json::Value {
    if event.kind == WEBHOOK { &event.payload["body"]["data"] } else { &event.payload }
}

fn event(outbox: &Outbox, kind: &str, payload: impl Serialize) -> Event {
    outbox.event(kind, json!(payload)).expect("a report's events have a type and a small payload")
}

pub(crate) fn enqueue(outbox: &Outbox, report: &Report) -> Event {
    let owner = if report.spec.scheduled.is_some() { SCHEDULES_GROUP } else { &report.spec.owner }.to_owned();
    event(
        outbox,
        ENQUEUE,
        EnqueuePayload { hashcode: report.hashcode, owner, report: Some(report.spec.report.clone()) },
    )
}

/// For a report that is about to be stored for the first time.
pub(crate) fn of_new(outbox: &Outbox, report: &Report) -> Vec<Event> {
    match webhook_for(report.status()) {
        Some(ending) => webhooks(outbox, report, ending, report.created_at),
        None => vec![enqueue(outbox, report)],
    }
}

/// One event for each delivery of a report that has just succeeded.
pub(crate) fn deliveries(outbox: &Outbox, report: &Report) -> Vec<Event> {
    let pending =
        report.deliveries.iter().enumerate().filter(|(_, delivery)| delivery.status == DeliveryStatus::Pending);
    let events = pending.filter_map(|(index, delivery)| {
        let (hashcode, destination) = (report.hashcode, delivery.destination.clone());
        let mut event =
            event(outbox, DELIVER, DeliverPayload { hashcode, index, report: report.spec.report.clone(), destination });
        event.id = report.delivery_id(index)?;
        Some(event)
    });
    events.collect()
}

pub(crate) fn delivery_failed(outbox: &Outbox, report: &Report, index: usize, at: DateTime<Utc>) -> Vec<Event> {
    let (delivery, mut data) = (&report.deliveries[index], webhook_data(report));
    data["delivery"] = json!({ "id": report.delivery_id(index), "destination": delivery.destination, "to": delivery.to, "error": delivery.error });
    tell(outbox, &report.submission.receivers, WebhookEvent::DeliveryFailed, at, data)
}

/// One event for each of `queries` that is still running, now that `report` has no use for it.
pub(crate) fn stops(outbox: &Outbox, report: &Report, queries: &ExternalQueries) -> Vec<Event> {
    let running = queries.values().filter(|query| query.is_running).filter_map(|query| {
        let (hashcode, report) = (report.hashcode, report.spec.report.clone());
        Some(StopPayload { hashcode, report, query: query.id.clone()?, region: query.region.clone() })
    });
    running.map(|payload| event(outbox, STOP_QUERY, payload)).collect()
}

pub(crate) fn webhook_for(status: Status) -> Option<WebhookEvent> {
    match status {
        Status::Succeeded => Some(WebhookEvent::Succeeded),
        Status::Failed => Some(WebhookEvent::Failed),
        Status::Cancelled => Some(WebhookEvent::Cancelled),
        Status::Queued | Status::Running => None,
    }
}

pub(crate) fn webhooks(outbox: &Outbox, report: &Report, what: WebhookEvent, at: DateTime<Utc>) -> Vec<Event> {
    let mut data = webhook_data(report);
    match (what, &report.last_failure) {
        (WebhookEvent::Expired, _) => data["status"] = "expired".into(),
        (WebhookEvent::Failed, Some(reason)) => {
            data["error"] = json!({ "code": reason.code, "redrivable": report.is_dead_letter() })
        }
        _ => {}
    }
    tell(outbox, &report.submission.receivers, what, at, data)
}

fn webhook_data(report: &Report) -> serde_json::Value {
    let mut data = json!({
        "hashcode": report.hashcode,
        "status": report.status().name(),
        "report": report.spec.report,
        "format": report.spec.options.format,
        "caller": report.spec.owner,
        "user": report.spec.options.user,
    });
    if let Some(scheduled) = &report.spec.scheduled {
        (data["schedule"], data["tick"]) = (json!(scheduled.schedule), json!(scheduled.tick));
    }
    data
}

/// One event for each receiver that listens for `what`.
pub(crate) fn tell(
    outbox: &Outbox,
    receivers: &[Receiver],
    what: WebhookEvent,
    at: DateTime<Utc>,
    data: serde_json::Value,
) -> Vec<Event> {
    let body = json!({ "type": what.name(), "timestamp": at, "data": data });
    let listeners = receivers.iter().filter(|receiver| receiver.events.iter().any(|name| name == what.name()));
    listeners
        .map(|receiver| WebhookPayload {
            url: receiver.url.clone(),
            secret: receiver.secret.clone(),
            body: body.clone(),
        })
        .map(|payload| event(outbox, WEBHOOK, payload))
        .collect()
}

/// The outbox's handler that puts a report on the queue.
pub struct Enqueuer {
    pub queue: Arc<dyn Queue>,
    pub world: Arc<dyn World>,
}

#[async_trait]
impl Handler for Enqueuer {
    fn supports(&self, kind: &str) -> bool {
        kind == ENQUEUE
    }

    async fn send(&self, event: &Event) -> Result<(), SendError> {
        let payload = EnqueuePayload::deserialize(&event.payload).map_err(|why| SendError::Final(why.to_string()))?;
        let message = Message::new(payload.hashcode, self.world.now());
        self.queue.send(&message, &message_group(&payload.owner)).await.map_err(SendError::transient)
    }
}
