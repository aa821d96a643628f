//! Wires local mode together.

use std::{fs, sync::Arc};

use anyhow::{Result, anyhow};
use reportq_aws::QueryStopper;
use reportq_catalog::ManifestError;
use reportq_engine::Engine;
use reportq_local::{EnvSecrets, LinkKind, Node, NodeOptions};
use reportq_reports::{Caller, Settings};
use reportq_webhooks::Webhooks;
use reportq_world::RealWorld;

use crate::args::{Folders, GivenClaims};

pub fn require_catalog(folders: &Folders) -> Result<()> {
    if folders.catalog().join("reports").is_dir() {
        Ok(())
    } else {
        Err(ManifestError::NotACatalog(folders.catalog()).into())
    }
}

pub async fn open(folders: &Folders, link_kind: LinkKind) -> Result<Arc<Node>> {
    let state = folders.state();
    let is_new = !state.exists();
    if is_new {
        // A mistyped folder must not get a state folder of its own.
        require_catalog(folders)?;
    }
    let secrets = Arc::new(EnvSecrets);
    let node = Node::open(NodeOptions {
        catalog: folders.catalog(),
        state: state.clone(),
        settings: Settings::from_env().map_err(|why| anyhow!(why))?,
        link_kind,
        generator: Arc::new(Engine::from_env(secrets.clone()).map_err(|why| anyhow!(why))?),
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
