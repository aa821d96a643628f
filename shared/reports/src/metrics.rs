#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    Requested,
    Reused,
    QueueWait,
    RunTime,
    Rows,
    Bytes,
    Succeeded,
    Failed,
    Retried,
    FailedRuns,
    MissedTicks,
    Delivered,
    FailedDeliveries,
    OldestQueuedReport,
    OldestPendingEvent,
    DeadEvents,
}

impl Metric {
    /// As CloudWatch names it.
    pub fn unit(self) -> &'static str {
        match self {
            Self::QueueWait | Self::RunTime => "Milliseconds",
            Self::OldestQueuedReport | Self::OldestPendingEvent => "Seconds",
            Self::Bytes => "Bytes",
            _ => "Count",
        }
    }
}

pub trait Meter: Send + Sync {
    fn record(&self, values: &[(Metric, u64)]);
}

pub struct NoMeter;

impl Meter for NoMeter {
    fn record(&self, _: &[(Metric, u64)]) {}
}

/// What a stored change of state adds to the metrics.
pub(crate) fn of_change(before: &crate::Report, after: &crate::Report) -> Vec<(Metric, u64)> {
    use crate::{State, Status};
    let millis = |span: chrono::TimeDelta| span.num_milliseconds().max(0) as u64;
    match (&before.state, after.status()) {
        (State::Queued { not_before, .. }, Status::Running) => {
            Vec::from_iter(after.started_at.map(|at| (Metric::QueueWait, millis(at - not_before))))
        }
        (State::Running { .. }, Status::Succeeded) => {
            let run_time = after.finished_at().zip(after.started_at).map_or(0, |(end, start)| millis(end - start));
            let progress = after.progress;
            vec![
                (Metric::Succeeded, 1),
                (Metric::RunTime, run_time),
                (Metric::Rows, progress.rows),
                (Metric::Bytes, progress.bytes),
            ]
        }
        (State::Running { .. }, Status::Failed) => vec![(Metric::Failed, 1)],
        (State::Running { .. }, Status::Queued) => vec![(Metric::Retried, 1)],
        _ => Vec::new(),
    }
}
