//! A transactional outbox on DynamoDB.
//!
//! An [`Event`] is written in the same transaction as the change that it tells of. After the commit, the [`Handler`]
//! that supports its type sends it, and it moves from the pending table to the history table. [`Outbox::sweep`]
//! sends again whatever failed or was never sent, so each event is sent at least once.
//!
//! `examples/process_completed.rs` shows the whole path.

mod event;
mod handler;
mod listing;
mod outbox;
mod policy;
mod sweep;
mod tables;

pub use event::{Event, InvalidEvent, State};
pub use handler::{Handler, Relay, SendError, Ticket};
pub use listing::Health;
pub use outbox::{Outbox, Sent};
pub use policy::Policy;
pub use sweep::EventsSwept;
pub use tables::Tables;
// A service that uses the outbox needs these to call it, and should need no other crate of ours.
pub use {
    reportq_dynamo::{Page, StoreError, Written},
    reportq_world::{Backoff, RealWorld, World},
};
