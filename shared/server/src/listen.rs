//! Accepts connections, and closes those that stall.

use std::{io, net::SocketAddr, pin::pin, time::Duration};

use anyhow::{Context, Result, anyhow};
use axum::{
    Router,
    body::{Body, HttpBody},
    extract::{Request, State},
    middleware,
    serve::Listener,
};
use futures::{StreamExt, stream};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpStream},
    time::timeout,
};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

const LINGER: Duration = Duration::from_secs(5);
/// Above the minute for which load balancers keep an idle connection, so that they close it first.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);

pub async fn bind(address: SocketAddr) -> Result<TcpListener> {
    // The usual soft limit of 1,024 would let that many stalled connections shut everyone out.
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        tracing::warn!(%error, "the limit on open files stays as it is");
    }
    TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}; --listen chooses another address"))
}

/// Answers until a signal, and then for a moment more, for the answers that are under way.
pub async fn answer(mut listener: TcpListener, app: Router) -> Result<()> {
    let idle = reportq_reports::duration_setting("REPORTQ_IDLE_TIMEOUT", IDLE_TIMEOUT).map_err(|why| anyhow!(why))?;
    let app = app.layer(middleware::map_request_with_state(idle, time_body));
    let (connections, stopping, mut signal) = (TaskTracker::new(), CancellationToken::new(), pin!(stop_signal()));
    loop {
        tokio::select! {
            (socket, _) = Listener::accept(&mut listener) => {
                connections.spawn(converse(socket, app.clone(), idle, stopping.clone()));
            }
            () = &mut signal => break,
        }
    }
    drop(listener);
    stopping.cancel();
    connections.close();
    let _ = timeout(LINGER, connections.wait()).await;
    Ok(())
}

async fn converse(socket: TcpStream, app: Router, idle: Duration, stopping: CancellationToken) {
    let _ = socket.set_nodelay(true);
    let mut socket = TimeoutWriter::new(socket);
    socket.set_timeout(Some(idle));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(idle);
    let mut connection = pin!(http.serve_connection(TokioIo::new(Box::pin(socket)), TowerToHyperService::new(app)));
    if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

/// Ends a body whose next bytes do not come.
async fn time_body(State(idle): State<Duration>, request: Request) -> Request {
    if request.body().is_end_stream() {
        return request;
    }
    request.map(|body| {
        Body::from_stream(stream::try_unfold(body.into_data_stream(), move |mut rest| async move {
            let next = timeout(idle, rest.next()).await?.transpose().map_err(io::Error::other)?;
            Ok::<_, io::Error>(next.map(|bytes| (bytes, rest)))
        }))
    })
}

/// Ctrl-C or SIGTERM.
pub async fn stop_signal() {
    #[cfg(unix)]
    let terminated =
        async { tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()).ok()?.recv().await };
    #[cfg(not(unix))]
    let terminated = std::future::pending::<Option<()>>();
    tokio::select! {
        _ = tokio::signal::ctrl_c() => {}
        Some(()) = terminated => {}
    }
}
