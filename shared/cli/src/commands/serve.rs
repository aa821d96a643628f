//! `reportq serve` and `reportq console`.

use std::{net::SocketAddr, path::Path};

use anyhow::{Result, ensure};
use reportq_client::Connection;
use reportq_server::{Access, Callers, Origin, answer, bind, console_app, local_app};
use tokio::net::TcpListener;

use super::check::schedule_mistakes;
use crate::{
    args::{Folders, GivenClaims, Target},
    local, output,
};

pub async fn serve(
    folders: &Folders,
    address: SocketAddr,
    callers: Option<&Path>,
    cors: &[Origin],
    claims: &GivenClaims,
) -> Result<()> {
    let callers = callers.map(|file| Callers::read(file, !address.ip().is_loopback())).transpose()?;
    ensure!(
        callers.is_some() || address.ip().is_loopback(),
        "{address} is not a loopback address, and with no --callers anyone who reaches it would be an operator"
    );
    ensure!(
        callers.is_none() || claims.claims.is_empty(),
        "--claim is for the one caller of a server with no --callers"
    );
    ensure!(
        callers.is_some() || !cors.iter().any(Origin::is_wildcard),
        "with no --callers, a wildcard in --cors would make every web page that you visit an operator; name the origin"
    );
    local::require_catalog(folders)?;
    let listener = bind(address).await?;
    let node = local::open(folders, local::Use::Serve(listener.local_addr()?)).await?;
    if let Some(catalog) = node.lifecycle.requester.catalogs.current().await? {
        catalog
            .mistakes()
            .cloned()
            .chain(schedule_mistakes(&catalog, &[]))
            .for_each(|mistake| tracing::warn!("{mistake}"));
    }

    let access =
        callers.map_or_else(|| Access::ThisMachine(local::caller(claims)), |callers| Access::Tokens(callers.into()));
    announce(&listener)?;
    let working = tokio::spawn(node.clone().run(access.directory()));
    let app = local_app(&node, access, cors);
    let served = answer(listener, app).await;
    node.stop();
    working.await?;
    node.close().await;
    served
}

pub async fn console(target: &Target, address: SocketAddr) -> Result<()> {
    if target.is_local() {
        return serve(&target.folders, address, None, &[], &target.claims).await;
    }
    ensure!(
        address.ip().is_loopback(),
        "{address} is not a loopback address, and the console calls with your credentials"
    );
    target.refuse_remote_claims()?;
    let connection = Connection::open(&target.endpoint()).await?;
    connection.confirm_it_is_reportq().await?;
    let listener = bind(address).await?;
    announce(&listener)?;
    answer(listener, console_app(connection)).await
}

fn announce(listener: &TcpListener) -> Result<()> {
    output::print(format!("listening on http://{}", listener.local_addr()?))
}
