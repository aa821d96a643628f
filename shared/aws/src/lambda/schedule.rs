use std::time::Duration;

use lambda_runtime::{LambdaEvent, service_fn};
use reportq_reports::{Metric, Sweeper};
use serde::de::IgnoredAny;

use super::{Error, time_left};

pub async fn serve_sweeps(sweeper: Sweeper) -> Result<(), Error> {
    let sweeper = &sweeper;
    lambda_runtime::run(service_fn(|event: LambdaEvent<IgnoredAny>| async move {
        // Every step of a sweep is safe to cut short; the next minute's goes on from there.
        let swept = tokio::time::timeout(time_left(&event.context, Duration::from_secs(10)), sweep(sweeper)).await;
        let health = sweeper.writer.outbox.health().await?;
        sweeper.writer.meter.record(&[
            (Metric::OldestQueuedReport, sweeper.longest_wait().await?.as_secs()),
            (Metric::OldestPendingEvent, health.oldest_pending.as_secs()),
            (Metric::DeadEvents, health.newly_dead as u64),
        ]);
        swept.unwrap_or(Ok(()))
    }))
    .await
}

/// Fails if a step did, so that the alarm on function errors sees it.
async fn sweep(sweeper: &Sweeper) -> Result<(), Error> {
    loop {
        let swept = sweeper.sweep().await;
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
