use chrono::{DateTime, Utc};
use reportq_world::World;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const MAX_PAYLOAD_BYTES: usize = 256 * 1024;

/// Something that happened, and that must be told at least once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// The same on every try, so a receiver can drop repeats.
    pub id: String,
    #[serde(rename = "type")]
    pub kind: String,
    /// Stored as text, since DynamoDB would reorder a map's keys and limits nesting.
    #[serde(with = "serde_with::As::<serde_with::json::JsonString>")]
    pub payload: Value,
    pub state: State,
    /// Sends that have failed.
    pub retry_count: u32,
    pub last_retry_at: Option<DateTime<Utc>>,
    pub last_error: Option<String>,
    pub started_at: DateTime<Utc>,
    /// When it was sent, or given up.
    pub ended_at: Option<DateTime<Utc>>,
    /// When a sweeper next takes it, while it is pending.
    pub due_at: DateTime<Utc>,
    /// Until then a relay's sender has it, and a second ticket does nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) sending_until: Option<DateTime<Utc>>,
    /// When it was committed or last resent by hand, and its `retry_count` then: pauses and patience start there.
    pub(crate) round: (DateTime<Utc>, u32),
    /// Counts writes; each is conditional on the one before.
    pub(crate) revision: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Pending,
    History,
    Dead,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidEvent {
    #[error("an event needs a type")]
    NoType,
    #[error("an event needs a payload")]
    NoPayload,
    #[error("an event's payload may have {MAX_PAYLOAD_BYTES} bytes at most")]
    PayloadTooLarge,
}

impl Event {
    pub(crate) fn new(kind: &str, payload: Value, world: &dyn World) -> Result<Self, InvalidEvent> {
        if kind.trim().is_empty() {
            return Err(InvalidEvent::NoType);
        }
        if payload.is_null() || payload.as_str().is_some_and(|text| text.trim().is_empty()) {
            return Err(InvalidEvent::NoPayload);
        }
        if payload.to_string().len() > MAX_PAYLOAD_BYTES {
            return Err(InvalidEvent::PayloadTooLarge);
        }
        let now = world.now();
        Ok(Self {
            // It starts with the time, so that ids sort by age.
            id: format!("evt_{:012x}{:04x}{:016x}", now.timestamp_millis(), world.random() as u16, world.random()),
            kind: kind.to_owned(),
            payload,
            state: State::Pending,
            retry_count: 0,
            last_retry_at: None,
            last_error: None,
            started_at: now,
            ended_at: None,
            due_at: now,
            sending_until: None,
            round: (now, 0),
            revision: 0,
        })
    }
}
