//! The life of a report, on one DynamoDB table.
//!
//! Every change to a report is a pure function in `transitions`, stored by the one conditional write in `writer`. Each
//! use has a type that holds only what it needs: `Requester`, `Reader`, `Canceller`, `Worker`, `Sweeper`, `Redriver`
//! and `Cleaner`, and for schedules and deliveries `ScheduleBook`, `Scheduler` and `Deliverer`.

mod admission;
mod caller;
mod cancel;
mod catalog_cache;
mod clean_up;
mod delivery;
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
mod schedule;
mod schedule_table;
mod settings;
mod spec;
mod store;
mod sweep;
mod transitions;
mod work;
mod writer;

pub use admission::{Refusal, Request};
pub use caller::{Binding, Caller, sender};
pub use cancel::Canceller;
pub use catalog_cache::{CatalogCache, open_catalog};
pub use clean_up::Cleaner;
pub use delivery::{
    Courier, Deliverer, FILE_LINKS, Letter, MailLinks, Parcel, Placed, PublicUrl, UNSUBSCRIBE_LINKS, Unsubscription,
};
pub use events::{
    DELIVER, ENQUEUE, Enqueuer, STOP_QUERY, StopPayload, WEBHOOK, WebhookPayload, message_group, relay_lane, subject_of,
};
pub use external::{ExternalQueries, ExternalQuery, KnownQueries};
pub use hashcode::{FILES_PREFIX, Hashcode};
pub use inline::{InlineData, MAX_INLINE_ROWS, MAX_NESTING};
pub use lifecycle::{Adapters, Lifecycle};
pub use message::{Disposition, Message, Receipt};
pub use metrics::{Meter, Metric, NoMeter};
pub use ports::{
    Catalogs, Chunk, DeadMessage, Download, Files, Generated, Generation, Generator, Job, Output, Queue, Secrets,
    Upload,
};
pub use read::{Endings, Filter, Found, MAX_WAIT, Reader};
pub use redrive::{Redriven, Redriver};
pub use report::{Delivery, DeliveryStatus, Outcome, Progress, Reason, Report, ReportFile, State, Status};
pub use request::Requester;
pub use row::decode_removed_row;
pub use schedule::{
    Author, Counts, Directory, FailedRow, Listed, Pass, Run, RunStatus, ScheduleBook, ScheduleError, Scheduler,
    check_columns, check_schedule,
};
pub use schedule_table::ScheduleTable;
pub use settings::{Settings, duration_setting, setting};
pub use spec::{Options, Scheduled, Spec, StoredParams};
pub use store::{Expiry, Store};
pub use sweep::{Sweeper, Swept};
pub use work::Worker;
pub use writer::Writer;
