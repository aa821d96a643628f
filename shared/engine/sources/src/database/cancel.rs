//! Cancels queries at their server, since closing the socket would not stop one.

use std::{
    sync::{Arc, LazyLock, Mutex, PoisonError, Weak},
    time::Duration,
};

use async_trait::async_trait;
use futures::future::join_all;
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;

const SETTLE_WITHIN: Duration = Duration::from_secs(3);
const PAUSE_BEFORE_EXIT: Duration = Duration::from_millis(100);

static SUPERVISORS: LazyLock<TaskTracker> = LazyLock::new(TaskTracker::new);
static OPEN: Mutex<Vec<Weak<Canceller>>> = Mutex::new(Vec::new());

#[async_trait]
pub trait Cancel: Send + Sync + 'static {
    /// Gives whether the server got the request.
    async fn send(&self) -> bool;
}

pub struct Canceller(Box<dyn Cancel>);

impl Canceller {
    pub async fn cancel(&self) {
        if timeout(SETTLE_WITHIN, self.0.send()).await != Ok(true) {
            tracing::warn!("a request to cancel a database's query did not get through");
        }
    }
}

/// Runs the task that sees a connection to its end. Until then, the process's own end cancels its query too.
pub fn supervise<Task>(request: impl Cancel, task: impl FnOnce(Arc<Canceller>) -> Task)
where
    Task: Future<Output = ()> + Send + 'static,
{
    let canceller = Arc::new(Canceller(Box::new(request)));
    let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
    open.retain(|other| other.strong_count() > 0);
    open.push(Arc::downgrade(&canceller));
    SUPERVISORS.spawn(task(canceller));
}

/// Waits briefly for this process's connections to close, and for its dropped queries to be cancelled.
pub async fn settle() {
    SUPERVISORS.close();
    if timeout(SETTLE_WITHIN, SUPERVISORS.wait()).await.is_err() {
        tracing::debug!("a database connection is still open");
    }
}

/// For a process that is about to end. It needs none of the threads that run the queries.
pub async fn cancel_queries() {
    let open = Vec::from_iter(OPEN.lock().unwrap_or_else(PoisonError::into_inner).iter().filter_map(Weak::upgrade));
    let cancel_twice = async |canceller: Arc<Canceller>| {
        canceller.cancel().await;
        sleep(PAUSE_BEFORE_EXIT).await;
        canceller.cancel().await;
    };
    // With its parent dead, nobody else would end this process.
    let _ = timeout(SETTLE_WITHIN, join_all(open.into_iter().map(cancel_twice))).await;
}
