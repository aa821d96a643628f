use std::time::Duration;

use reportq_world::Backoff;

const HOUR: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, Debug)]
pub struct Policy {
    /// Events sent at once.
    pub concurrency: usize,
    pub backoff: Backoff,
    /// An event that has failed for this long is dead.
    pub give_up_after: Duration,
    /// A send that takes longer has failed. Until then, sweepers leave the event to its sender.
    pub send_timeout: Duration,
    pub keep_history_for: Duration,
}

impl Policy {
    pub fn with_retry_base(base: Duration) -> Self {
        Self {
            concurrency: 5,
            backoff: Backoff { base, longest: 6 * HOUR },
            give_up_after: 72 * HOUR,
            send_timeout: Duration::from_secs(20),
            keep_history_for: 7 * 24 * HOUR,
        }
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self::with_retry_base(Duration::from_secs(5))
    }
}
