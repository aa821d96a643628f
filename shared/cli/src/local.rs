//! Wires local mode together.

use std::{fs, net::SocketAddr, sync::Arc};

use anyhow::{Result, anyhow};
use reportq_aws::QueryStopper;
use reportq_catalog::ManifestError;
use reportq_delivery::Post;
use reportq_engine::Engine;
use reportq_local::{EnvSecrets, LinkKind, Node, NodeOptions};
use reportq_reports::{Caller, PublicUrl, Settings};
use reportq_webhooks::Webhooks;
use reportq_world::RealWorld;

use crate::args::{DEFAULT_ADDRESS, Folders, GivenClaims};

pub fn require_catalog(folders: &Folders) -> Result<()> {
    if folders.catalog().join("reports").is_dir() {
        Ok(())
    } else {
        Err(ManifestError::NotACatalog(folders.catalog()).into())
    }
}

/// What a command opens the state folder for.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    /// At this address.
    Serve(SocketAddr),
    Run,
    Other,
}

pub async fn open(folders: &Folders, purpose: Use) -> Result<Arc<Node>> {
    let listening = if let Use::Serve(address) = purpose { Some(address) } else { None };
    let state = folders.state();
    let is_new = !state.exists();
    if is_new {
        // A mistyped folder must not get a state folder of its own.
        require_catalog(folders)?;
    }
    let address = listening.map_or(DEFAULT_ADDRESS.to_owned(), |address| address.to_string());
    let secrets = Arc::new(EnvSecrets);
    let engine = Engine::from_env(secrets.clone()).map_err(|why| anyhow!(why))?;
    if purpose == Use::Run {
        engine.warm_up();
    }
    let node = Node::open(NodeOptions {
        catalog: folders.catalog(),
        state: state.clone(),
        settings: Settings::from_env().map_err(|why| anyhow!(why))?,
        link_kind: if listening.is_some() { LinkKind::Signed } else { LinkKind::Paths },
        generator: Arc::new(engine),
        courier: Arc::new(Post::new(secrets.clone())),
        public_url: PublicUrl::from_env()
            .map_err(|why| anyhow!(why))?
            .unwrap_or(PublicUrl::Local(format!("http://{address}"))),
        handlers: vec![Arc::new(Webhooks::new(secrets, Arc::new(RealWorld))), Arc::new(QueryStopper)],
    })
    .await?;
    if is_new {
        fs::write(state.join(".gitignore"), "*\n")?;
    }
    Ok(node)
}

/// Whoever can open the state folder, or reach a server that has no `--callers`.
pub fn caller(given: &GivenClaims) -> Caller {
    Caller { id: "local".into(), claims: given.by_name(), operator: true, trusted: true }
}
