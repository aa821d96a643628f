use std::{
    collections::BTreeMap,
    sync::{Mutex, atomic::Ordering::Relaxed},
    time::Duration,
};

use chrono::{DateTime, Utc};
use reportq_failure::Unavailable;
use reportq_world::World;
use tokio::time::{Instant, sleep};

use crate::{LEASE, lock, process::Process};

/// The clock and the dice of one run. Everything that happens follows from the seed.
pub struct Faults {
    start: Instant,
    dice: Mutex<fastrand::Rng>,
    /// The chance of each kind of fault at each place where it can strike.
    rate: Mutex<f64>,
    struck: Mutex<BTreeMap<&'static str, u64>>,
    calls: Mutex<Vec<String>>,
}

impl Faults {
    pub fn new(seed: u64) -> Self {
        let dice = fastrand::Rng::with_seed(seed).into();
        Self { start: Instant::now(), dice, rate: Mutex::default(), struck: Mutex::default(), calls: Mutex::default() }
    }

    pub fn set_rate(&self, rate: f64) {
        *lock(&self.rate) = rate;
    }

    pub fn below(&self, bound: u64) -> u64 {
        lock(&self.dice).u64(..bound)
    }

    pub fn up_to(&self, span: Duration) -> Duration {
        Duration::from_millis(1 + self.below(span.as_millis() as u64))
    }

    /// Whether the fault `kind` strikes now, at `weight` times the rate.
    pub fn strikes(&self, kind: &'static str, weight: f64) -> bool {
        let strikes = lock(&self.dice).f64() < *lock(&self.rate) * weight;
        if strikes {
            *lock(&self.struck).entry(kind).or_default() += 1;
            Process::current().was_struck.store(true, Relaxed);
        }
        strikes
    }

    pub fn struck(&self) -> BTreeMap<&'static str, u64> {
        lock(&self.struck).clone()
    }

    /// The calls to DynamoDB, SQS and S3 since this was last asked.
    pub fn take_calls(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.calls))
    }

    /// Makes a call to a service, with all that can go wrong before it and after it.
    pub async fn around<T>(&self, call: &str, effect: impl FnOnce() -> T) -> Result<T, Unavailable> {
        lock(&self.calls).push(call.to_owned());
        self.hazard("error").await?;
        let answer = effect();
        self.hazard("lost answer").await?;
        Ok(answer)
    }

    async fn hazard(&self, error: &'static str) -> Result<(), Unavailable> {
        sleep(self.up_to(Duration::from_millis(10))).await;
        if self.strikes("crash", 0.3) {
            return Process::kill().await;
        }
        if self.strikes("pause past the lease", 0.3) {
            Process::freeze(LEASE + self.up_to(LEASE * 10)).await;
        }
        if self.strikes(error, 1.0) { Err(Unavailable::new("injected", error)) } else { Ok(()) }
    }
}

impl World for Faults {
    fn now(&self) -> DateTime<Utc> {
        DateTime::from_timestamp_millis(1_800_000_000_000 + self.start.elapsed().as_millis() as i64)
            .expect("it is in range")
    }

    fn random(&self) -> u64 {
        lock(&self.dice).u64(..)
    }
}
