use std::time::Duration;

use lambda_runtime::{LambdaEvent, service_fn};
use reportq_reports::{Lifecycle, Metric};
use serde::de::IgnoredAny;

use super::{Error, time_left};
use crate::Stack;

pub async fn serve_sweeps(stack: Stack) -> Result<(), Error> {
    let lifecycle = &*stack.lifecycle();
    lambda_runtime::run(service_fn(|event: LambdaEvent<IgnoredAny>| async move {
        // Every step of a sweep is safe to cut short; the next minute's goes on from there.
        let swept = tokio::time::timeout(time_left(&event.context, Duration::from_secs(10)), sweep(lifecycle)).await;
        let health = lifecycle.outbox.health().await?;
        lifecycle.meter.record(&[
            (Metric::OldestQueuedReport, lifecycle.longest_wait().await?.as_secs()),
            (Metric::OldestPendingEvent, health.oldest_pending.as_secs()),
            (Metric::DeadEvents, health.newly_dead as u64),
        ]);
        swept.unwrap_or(Ok(()))
    }))
    .await
}

/// Fails if a step did, so that the alarm on function errors sees it.
async fn sweep(lifecycle: &Lifecycle) -> Result<(), Error> {
    loop {
        let swept = lifecycle.sweep().await;
        tracing::info!(events = swept.events, rescued = swept.rescued, errors = swept.errors, "swept");
        if !swept.more {
            return if swept.errors == 0 {
                Ok(())
            } else {
                Err(format!("{} steps of the sweep failed", swept.errors).into())
            };
        }
    }
}
