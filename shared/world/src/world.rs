use std::time::Duration;

use chrono::{DateTime, SubsecRound, Utc};

/// The clock and the source of ids, injected so that a simulation can replay a run from its seed.
pub trait World: Send + Sync {
    /// The time in whole milliseconds, which is how it is stored.
    fn now(&self) -> DateTime<Utc>;

    /// Unguessable outside tests.
    fn random(&self) -> u64;

    /// Between half of `pause` and all of it, so that what failed together does not return together.
    fn jitter(&self, pause: Duration) -> Duration {
        let fraction = 0.5 + (self.random() % 1001) as f64 / 2000.0;
        Duration::from_millis((pause.as_millis() as f64 * fraction) as u64)
    }
}

pub struct RealWorld;

impl World for RealWorld {
    #[expect(clippy::disallowed_methods, reason = "the one place that reads the clock")]
    fn now(&self) -> DateTime<Utc> {
        Utc::now().trunc_subsecs(3)
    }

    fn random(&self) -> u64 {
        getrandom::u64().expect("the operating system provides random numbers")
    }
}
