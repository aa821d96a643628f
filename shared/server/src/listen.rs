use std::{net::SocketAddr, time::Duration};

use anyhow::{Context, Result};
use axum::{Router, serve::ListenerExt};
use tokio::net::TcpListener;

const LINGER: Duration = Duration::from_secs(5);

pub async fn bind(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}; --listen chooses another address"))
}

/// Answers until a signal, and then for a moment more, for the answers that are under way.
pub async fn answer(listener: TcpListener, app: Router) -> Result<()> {
    let listener = listener.tap_io(|connection| _ = connection.set_nodelay(true));
    let lingered = async {
        stop_signal().await;
        tokio::time::sleep(LINGER).await;
    };
    tokio::select! {
        served = axum::serve(listener, app).with_graceful_shutdown(stop_signal()) => Ok(served?),
        () = lingered => Ok(()),
    }
}

async fn stop_signal() {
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
