//! `reportq serve` and `reportq console`.

mod callers;
mod downloads;
mod guard;
mod proxy;

use std::{net::SocketAddr, path::Path, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use axum::{Extension, Router, middleware, serve::ListenerExt};
use tokio::net::TcpListener;

use crate::{
    args::{Folders, LocalClaims, Target},
    client::Remote,
    console_assets, local, output,
};
use callers::Callers;

const LINGER: Duration = Duration::from_secs(5);

pub async fn serve(folders: &Folders, address: SocketAddr, callers: Option<&Path>, claims: &LocalClaims) -> Result<()> {
    let callers = callers.map(|file| Callers::read(file, !address.ip().is_loopback())).transpose()?;
    ensure!(
        callers.is_some() || address.ip().is_loopback(),
        "{address} is not a loopback address, and with no --callers anyone who reaches it would be an operator"
    );
    ensure!(
        callers.is_none() || claims.claims.is_empty(),
        "--claim is for the one caller of a server with no --callers"
    );
    local::require_catalog(folders)?;
    let node = local::open(folders, true).await?;
    for mistake in node.lifecycle.catalogs.current().await?.iter().flat_map(|catalog| catalog.mistakes()) {
        tracing::warn!("{mistake}");
    }

    let api = reportq_api::router(reportq_api::all_routes(), node.lifecycle.clone());
    let app = api.merge(console_assets::router()).merge(downloads::router(node.files.clone()));
    let app = match callers {
        Some(callers) => app.layer(middleware::map_request_with_state(Arc::new(callers), callers::identify)),
        None => app.layer(Extension(local::caller(claims))).layer(middleware::from_fn(guard::only_this_machine)),
    };
    let listener = bind(address).await?;
    let working = tokio::spawn(node.clone().run());
    let served = answer(listener, app).await;
    node.stop();
    working.await?;
    node.close().await;
    served
}

pub async fn console(target: &Target, address: SocketAddr) -> Result<()> {
    if target.is_local() {
        return serve(&target.folders, address, None, &target.claims).await;
    }
    ensure!(
        address.ip().is_loopback(),
        "{address} is not a loopback address, and the console calls with your credentials"
    );
    let remote = Remote::open(target).await?;
    remote.confirm_it_is_reportq().await?;
    let app = proxy::router(remote).merge(console_assets::router());
    answer(bind(address).await?, app.layer(middleware::from_fn(guard::only_this_machine))).await
}

async fn bind(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}; --listen chooses another address"))
}

/// Until a signal, and then for a moment more, for the answers that are under way.
async fn answer(listener: TcpListener, app: Router) -> Result<()> {
    output::print(format!("listening on http://{}", listener.local_addr()?))?;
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
