//! The life of a report: request, work, get, cancel, rescue, redrive and expiry, on one DynamoDB table.
//!
//! Every change to a report is a pure function in `transitions`, stored by one conditional write in `lifecycle`.

mod cancel;
mod catalog_cache;
mod events;
mod expire;
mod failure;
mod get;
mod hashcode;
mod inline;
mod inputs;
mod lifecycle;
mod message;
mod metrics;
mod ports;
mod redrive;
mod report;
mod request;
mod settings;
mod store;
mod sweep;
mod transitions;
mod work;

pub use catalog_cache::CatalogCache;
pub use events::{ENQUEUE, WEBHOOK, WebhookPayload, message_group, subject_of, webhook_lane};
pub use failure::{Failure, RAISE_MEMORY, Reason, Unavailable, retry_after};
pub use get::{Filter, Found, MAX_WAIT};
pub use hashcode::Hashcode;
pub use inline::{InlineData, MAX_INLINE_ROWS, MAX_NESTING};
pub use lifecycle::{Adapters, Lifecycle};
pub use message::{Delivery, Disposition, Message};
pub use metrics::{Meter, Metric, NoMeter};
pub use ports::{Catalogs, DeadMessage, Download, Files, Generated, Generator, Job, Output, Queue, Secrets, Upload};
pub use redrive::Redriven;
pub use report::{FILES_PREFIX, Order, Outcome, Progress, Report, ReportFile, State, Status};
pub use reportq_outbox::causes;
pub use request::{Caller, Refusal, Request};
pub use settings::{Settings, setting};
pub use store::{Expiry, Store, decode_removed_row};
pub use sweep::Swept;
pub use work::Worker;
