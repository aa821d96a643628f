use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::Event;

/// Sends the events of the types that it supports. It may be given an event more than once.
#[async_trait]
pub trait Handler: Send + Sync {
    fn supports(&self, kind: &str) -> bool;

    async fn send(&self, event: &Event) -> Result<(), SendError>;

    /// For sends that need longer than the policy allows.
    fn send_timeout(&self) -> Option<Duration> {
        None
    }

    /// Called before an event becomes dead. If this fails, the event stays pending.
    async fn give_up(&self, _event: &Event, _reason: &str) -> Result<(), SendError> {
        Ok(())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum SendError {
    /// Worth another try, no sooner than `after`.
    #[error("{reason}")]
    Transient { reason: String, after: Duration },
    /// No later try can succeed, so the event is dead at once.
    #[error("{0}")]
    Final(String),
    /// It got somewhere, and has more to do. The next sweep goes on, and this counts as no failure.
    #[error("it is not finished yet")]
    Unfinished,
}

impl SendError {
    pub fn transient(reason: impl ToString) -> Self {
        Self::Transient { reason: reason.to_string(), after: Duration::ZERO }
    }
}

/// Takes slow events away from whoever commits or sweeps them, to be sent elsewhere by [`crate::Outbox::deliver`].
///
/// It need not be reliable: the event stays pending until it has been sent.
#[async_trait]
pub trait Relay: Send + Sync {
    /// The lane of an event that this relay carries. A slow lane must not hold up another.
    fn lane(&self, event: &Event) -> Option<String>;

    async fn hand_over(&self, lane: &str, ticket: Ticket) -> Result<(), SendError>;
}

/// Stands for one try at one event. A ticket for a try that is over does nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Ticket {
    pub id: String,
    pub retry_count: u32,
}
