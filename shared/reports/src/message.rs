use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::Hashcode;

const FORMAT: u32 = 1;

/// What the queue carries: a pointer to a row, which alone says what is to be done.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    format: u32,
    pub hashcode: Hashcode,
    /// When we sent it. SQS's own redrive keeps this, and gives the message a new enqueue time.
    pub sent_at: DateTime<Utc>,
}

impl Message {
    pub fn new(hashcode: Hashcode, sent_at: DateTime<Utc>) -> Self {
        Self { format: FORMAT, hashcode, sent_at }
    }

    pub fn parse(body: &str) -> Option<Self> {
        serde_json::from_str(body).ok().filter(|message: &Self| message.format == FORMAT)
    }

    pub fn body(&self) -> String {
        serde_json::json!(self).to_string()
    }
}

/// One receipt of a message.
#[derive(Clone, Debug)]
pub struct Receipt {
    pub body: String,
    pub enqueued_at: DateTime<Utc>,
    pub first_received_at: DateTime<Utc>,
}

/// What the queue must do with a message that a worker has handled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disposition {
    Delete,
    RetryAfter(Duration),
    /// Refuse it until the queue's redrive policy moves it to the DLQ.
    DeadLetter,
}
