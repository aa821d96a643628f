use std::{env, fmt::Display, num::NonZero, str::FromStr, time::Duration};

use reportq_outbox::Policy;
use reportq_world::Backoff;

/// The `REPORTQ_*` variables that the lifecycle reads.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub get_retries: u32,
    pub get_pause: Duration,
    pub max_attempts: u32,
    pub retry_base: Duration,
    pub lease: Duration,
    pub max_active: usize,
    pub max_schedules: usize,
    /// In a day, for a caller that is not trusted.
    pub max_recipients: usize,
    pub max_output_bytes: u64,
    pub max_run_time: Duration,
    pub sweep_every: Duration,
    pub workers: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            get_retries: 5,
            get_pause: Duration::from_millis(100),
            max_attempts: 5,
            retry_base: Duration::from_secs(5),
            lease: Duration::from_secs(60),
            max_active: 1000,
            max_schedules: 1000,
            max_recipients: 1000,
            max_output_bytes: 50_000_000_000,
            max_run_time: Duration::from_secs(900),
            sweep_every: Duration::from_secs(1),
            workers: 4,
        }
    }
}

impl Settings {
    pub fn from_env() -> Result<Self, String> {
        let default = Self::default();
        Ok(Self {
            get_retries: setting("REPORTQ_GET_RETRIES")?.map_or(default.get_retries, NonZero::<u32>::get),
            get_pause: duration_setting("REPORTQ_GET_PAUSE", default.get_pause)?,
            max_attempts: setting("REPORTQ_MAX_ATTEMPTS")?.map_or(default.max_attempts, NonZero::<u32>::get),
            retry_base: duration_setting("REPORTQ_RETRY_BASE", default.retry_base)?,
            lease: duration_setting("REPORTQ_LEASE", default.lease)?,
            max_active: setting("REPORTQ_MAX_ACTIVE")?.map_or(default.max_active, NonZero::<usize>::get),
            max_schedules: setting("REPORTQ_MAX_SCHEDULES")?.unwrap_or(default.max_schedules),
            max_recipients: setting("REPORTQ_MAX_RECIPIENTS")?.unwrap_or(default.max_recipients),
            max_output_bytes: setting("REPORTQ_MAX_OUTPUT_BYTES")?
                .map_or(default.max_output_bytes, NonZero::<u64>::get),
            max_run_time: duration_setting("REPORTQ_MAX_RUN_TIME", default.max_run_time)?,
            sweep_every: duration_setting("REPORTQ_SWEEP_EVERY", default.sweep_every)?,
            workers: setting("REPORTQ_WORKERS")?.map_or(default.workers, NonZero::<usize>::get),
        })
    }

    pub fn outbox_policy(&self) -> Policy {
        Policy::with_retry_base(self.retry_base)
    }

    pub(crate) fn retry_backoff(&self) -> Backoff {
        self.outbox_policy().backoff
    }

    /// Often enough to keep the lease through two lost beats, to show progress, and to notice a cancel.
    pub(crate) fn heartbeat(&self) -> Duration {
        (self.lease / 3).min(Duration::from_secs(1))
    }
}

/// Parses an environment variable. An empty one is unset, as CloudFormation writes it.
pub fn setting<T: FromStr<Err: Display>>(name: &str) -> Result<Option<T>, String> {
    let Some(text) = env::var(name).ok().filter(|text| !text.trim().is_empty()) else { return Ok(None) };
    text.trim().parse().map(Some).map_err(|why| format!("{name} cannot be `{text}`: {why}"))
}

pub fn duration_setting(name: &str, default: Duration) -> Result<Duration, String> {
    let value = setting::<humantime::Duration>(name)?.map_or(default, Into::into);
    let allowed = Duration::from_millis(1)..=Duration::from_secs(30 * 24 * 3600);
    if allowed.contains(&value) { Ok(value) } else { Err(format!("{name} must be between 1ms and 30d")) }
}
