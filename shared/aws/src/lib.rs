//! The lifecycle's adapters for SQS, S3 and Secrets Manager, and what every Lambda's `main` needs.

mod athena;
mod catalogs;
mod config;
mod files;
mod identity;
pub mod lambda;
mod metrics;
mod queue;
mod secrets;
mod stack;

pub use athena::QueryStopper;
pub use catalogs::{Published, S3Catalogs};
pub use config::{s3_client, sdk_config};
pub use files::S3Files;
pub use queue::SqsQueue;
use reportq_failure::{Unavailable, causes};
pub use secrets::SecretsManager;
pub use stack::Stack;

/// Names the call that failed and why, without the raw response that the SDK's own display adds.
fn failed<E: std::error::Error>(call: &'static str) -> impl Fn(E) -> Unavailable {
    move |error| Unavailable::new(call, causes(&error))
}
