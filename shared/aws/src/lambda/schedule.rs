use std::time::Duration;

use lambda_runtime::{LambdaEvent, service_fn};
use reportq_reports::{Metric, Scheduler, Sweeper};
use serde::de::IgnoredAny;
use tokio::time::{Instant, sleep, timeout};

use super::{Error, time_left};

/// Between the passes over a `for_each` that is under way.
const PAUSE: Duration = Duration::from_secs(1);

pub async fn serve_sweeps(sweeper: Sweeper, scheduler: Scheduler) -> Result<(), Error> {
    let (sweeper, scheduler) = (&sweeper, &scheduler);
    lambda_runtime::run(service_fn(|event: LambdaEvent<IgnoredAny>| async move {
        // Every step of a sweep is safe to cut short; the next minute's goes on from there.
        let time = time_left(&event.context, Duration::from_secs(10));
        let (swept, ticked) =
            tokio::join!(timeout(time, sweep(sweeper)), timeout(time, tick(scheduler, Instant::now() + time * 9 / 10)));
        let health = sweeper.writer.outbox.health().await?;
        sweeper.writer.meter.record(&[
            (Metric::OldestQueuedReport, sweeper.longest_wait().await?.as_secs()),
            (Metric::OldestPendingEvent, health.oldest_pending.as_secs()),
            (Metric::DeadEvents, health.newly_dead as u64),
        ]);
        swept.unwrap_or(Ok(())).and(ticked.unwrap_or(Ok(())))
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

/// Stays for as long as a run has more to do, so that the workers are not left idle until the next minute.
async fn tick(scheduler: &Scheduler, until: Instant) -> Result<(), Error> {
    loop {
        let pass = scheduler.sweep().await;
        if !pass.is_busy || Instant::now() >= until {
            return if pass.errors == 0 {
                Ok(())
            } else {
                Err(format!("{} steps of schedules failed", pass.errors).into())
            };
        }
        sleep(PAUSE).await;
    }
}
