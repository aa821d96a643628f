use std::time::Duration;

/// Pauses that double from `base` until they reach `longest`.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    pub base: Duration,
    pub longest: Duration,
}

impl Backoff {
    /// The pause that follows `earlier` others.
    pub fn pause(&self, earlier: u32) -> Duration {
        self.base.saturating_mul(2u32.saturating_pow(earlier)).min(self.longest)
    }
}
