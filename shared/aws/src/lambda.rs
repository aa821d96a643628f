//! One event loop for each kind of trigger.

mod http;
mod queues;
mod schedule;
mod stream;

use std::time::{Duration, SystemTime};

pub use http::serve_http;
use lambda_runtime::Context;
pub use lambda_runtime::Error;
pub use queues::{serve_jobs, serve_relay};
pub use schedule::serve_sweeps;
use serde_json::json;
pub use stream::serve_removals;
use tracing_subscriber::EnvFilter;

use crate::Stack;

/// Starts JSON logs, and finds the stack's resources.
pub async fn start() -> Result<Stack, Error> {
    let filter = EnvFilter::try_from_env("REPORTQ_LOG")
        .unwrap_or_else(|_| EnvFilter::new("warn,reportq=info,lambda_runtime=info"));
    tracing_subscriber::fmt().json().flatten_event(true).with_span_list(false).with_env_filter(filter).init();
    Ok(Stack::from_env().await?)
}

/// The time until `margin` before the function is killed.
fn time_left(context: &Context, margin: Duration) -> Duration {
    /// `cargo lambda watch` gives the timeout itself, and not a time since the epoch.
    const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 3600);
    let left = match Duration::from_millis(context.deadline) {
        timeout if timeout < LONGEST_TIMEOUT => timeout,
        _ => context.deadline().duration_since(SystemTime::now()).unwrap_or_default(),
    };
    left - margin.min(left / 4)
}

/// A partial batch response.
fn failures(identifiers: impl IntoIterator<Item = Option<String>>) -> serde_json::Value {
    let failures: Vec<_> = identifiers.into_iter().map(|id| json!({ "itemIdentifier": id })).collect();
    json!({ "batchItemFailures": failures })
}
