//! One Lambda invocation, which can be killed or frozen whole, heartbeat and all.

use std::{
    future::{pending, poll_fn},
    pin::pin,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Poll, ready},
    time::Duration,
};

use tokio::time::{Instant, sleep_until};

use crate::lock;

tokio::task_local! {
    static CURRENT: Arc<Process>;
}

#[derive(Default)]
pub struct Process {
    killed: AtomicBool,
    frozen_until: Mutex<Option<Instant>>,
    /// A fault has struck it, so it may not have been able to clean up.
    pub was_struck: AtomicBool,
}

impl Process {
    /// Gives `None` if it was killed.
    pub async fn run<T>(work: impl Future<Output = T>) -> Option<T> {
        let process = Arc::new(Self::default());
        let mut work = Box::pin(CURRENT.scope(process.clone(), work));
        let mut thaw = pin!(sleep_until(Instant::now()));
        poll_fn(|context| {
            if let Some(until) = lock(&process.frozen_until).filter(|until| *until > Instant::now()) {
                thaw.as_mut().reset(until);
                ready!(thaw.as_mut().poll(context));
            }
            let polled = work.as_mut().poll(context);
            if process.killed.load(Relaxed) { Poll::Ready(None) } else { polled.map(Some) }
        })
        .await
    }

    /// Outside [`Self::run`], one that nothing else knows.
    pub fn current() -> Arc<Self> {
        CURRENT.try_with(Arc::clone).unwrap_or_default()
    }

    pub async fn kill<T>() -> T {
        let process = Self::current();
        process.was_struck.store(true, Relaxed);
        process.killed.store(true, Relaxed);
        pending().await
    }

    pub async fn freeze(span: Duration) {
        let until = Instant::now() + span;
        *lock(&Self::current().frozen_until) = Some(until);
        sleep_until(until).await;
    }
}
