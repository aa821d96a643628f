//! Cancels queries at their server, since closing the socket would not stop one.

use std::{
    pin::pin,
    sync::{Arc, LazyLock, Mutex, PoisonError, Weak},
    time::Duration,
};

use futures::future::join_all;
use tokio::{
    sync::oneshot,
    time::{sleep, timeout},
};
use tokio_postgres::CancelToken;
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::task::TaskTracker;

const SETTLE_WITHIN: Duration = Duration::from_secs(3);
/// A cancel is repeated, since one that arrives before the query is lost.
const TRIES: usize = 5;
const PAUSE: Duration = Duration::from_millis(400);
const PAUSE_BEFORE_EXIT: Duration = Duration::from_millis(100);

static CONNECTIONS: LazyLock<TaskTracker> = LazyLock::new(TaskTracker::new);
static OPEN: Mutex<Vec<Weak<Canceller>>> = Mutex::new(Vec::new());

struct Canceller {
    token: CancelToken,
    tls: MakeRustlsConnect,
}

impl Canceller {
    async fn cancel(&self) {
        if !matches!(timeout(SETTLE_WITHIN, self.token.cancel_query(self.tls.clone())).await, Ok(Ok(()))) {
            tracing::warn!("a request to cancel a PostgreSQL query did not get through");
        }
    }
}

/// Drives a connection, and cancels its query if the sender of `finished` is dropped unsent.
pub(super) fn supervise(
    connection: impl Future + Send + 'static,
    finished: oneshot::Receiver<()>,
    token: CancelToken,
    tls: MakeRustlsConnect,
) {
    let canceller = Arc::new(Canceller { token, tls });
    let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
    open.retain(|other| other.strong_count() > 0);
    open.push(Arc::downgrade(&canceller));
    CONNECTIONS.spawn(async move {
        let mut connection = pin!(async { drop(connection.await) });
        let is_abandoned = tokio::select! {
            () = &mut connection => return,
            outcome = finished => outcome.is_err(),
        };
        for _ in 0..TRIES {
            if is_abandoned {
                canceller.cancel().await;
            }
            if timeout(PAUSE, &mut connection).await.is_ok() {
                return;
            }
        }
    });
}

/// Waits briefly for this process's connections to close, and for its dropped queries to be cancelled.
pub async fn settle() {
    CONNECTIONS.close();
    if timeout(SETTLE_WITHIN, CONNECTIONS.wait()).await.is_err() {
        tracing::debug!("a PostgreSQL connection is still open");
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
