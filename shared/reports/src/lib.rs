//! The life of a report, on one DynamoDB table.
//!
//! Every change to a report is a pure function in `transitions`, stored by the one conditional write in `writer`. Each
//! use has a type that holds only what it needs: `Requester`, `Reader`, `Canceller`, `Worker`, `Sweeper`, `Redriver`
//! and `Cleaner`.

mod admission;
mod cancel;
mod catalog_cache;
mod clean_up;
mod events;
mod external;
mod hashcode;
mod inline;
mod inputs;
mod lifecycle;
mod message;
mod metrics;
mod paging;
mod ports;
mod read;
mod redrive;
mod reopen;
mod report;
mod request;
mod row;
mod settings;
mod spec;
mod store;
mod sweep;
mod transitions;
mod work;
mod writer;

pub use admission::{Caller, Refusal, Request};
pub use cancel::Canceller;
pub use catalog_cache::CatalogCache;
pub use clean_up::Cleaner;
pub use events::{
    ENQUEUE, Enqueuer, STOP_QUERY, StopPayload, WEBHOOK, WebhookPayload, message_group, relay_lane, subject_of,
};
pub use external::{ExternalQueries, ExternalQuery, KnownQueries};
pub use hashcode::{FILES_PREFIX, Hashcode};
pub use inline::{InlineData, MAX_INLINE_ROWS, MAX_NESTING};
pub use lifecycle::{Adapters, Lifecycle};
pub use message::{Delivery, Disposition, Message};
pub use metrics::{Meter, Metric, NoMeter};
pub use ports::{
    Catalogs, Chunk, DeadMessage, Download, Files, Generated, Generation, Generator, Job, Output, Queue, Secrets,
    Upload,
};
pub use read::{Endings, Filter, Found, MAX_WAIT, Reader};
pub use redrive::{Redriven, Redriver};
pub use report::{Outcome, Progress, Reason, Report, ReportFile, State, Status};
pub use request::Requester;
pub use row::decode_removed_row;
pub use settings::{Settings, duration_setting, setting};
pub use spec::{Options, Spec, StoredParams};
pub use store::{Expiry, Store};
pub use sweep::{Sweeper, Swept};
pub use work::Worker;
pub use writer::Writer;
