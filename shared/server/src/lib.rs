//! The server of `reportq serve`, and the web console.

mod callers;
mod console;
mod cors;
mod downloads;
mod guard;
mod listen;
mod proxy;

use std::{collections::BTreeMap, sync::Arc};

use axum::{Extension, Json, Router, middleware, routing::get};
use reportq_client::Connection;
use reportq_local::Node;
use reportq_reports::{Caller, Directory};

pub use crate::{
    callers::Callers,
    cors::Origin,
    listen::{answer, bind, stop_signal},
};

/// Who may call a local server.
pub enum Access {
    Tokens(Arc<Callers>),
    /// Whoever is on this machine, as this one caller.
    ThisMachine(Caller),
}

impl Access {
    pub fn directory(&self) -> Arc<dyn Directory> {
        match self {
            Self::Tokens(callers) => callers.clone(),
            Self::ThisMachine(caller) => Arc::new(caller.clone()),
        }
    }
}

/// The API, the console and the downloads of a local node.
pub fn local_app(node: &Node, access: Access, origins: &[Origin]) -> Router {
    let api = reportq_api::router(reportq_api::all_routes(&node.lifecycle));
    let app = api.merge(console::router()).merge(downloads::router(node.files.clone()));
    let app = match access {
        Access::Tokens(callers) => app.layer(middleware::map_request_with_state(callers, callers::identify)),
        Access::ThisMachine(caller) => {
            app.layer(Extension(caller)).layer(middleware::from_fn_with_state(origins.into(), guard::only_this_machine))
        }
    };
    // A mail's reader comes from anywhere, with the link's token alone.
    let app = app.merge(reportq_api::mail_links(node.mail_links()));
    // A load balancer has no token, and names the server by its address.
    let app = app.route("/health", get(async || Json(BTreeMap::from([("status", "ok")]))));
    if origins.is_empty() { app } else { app.layer(cors::layer(origins.into())) }
}

/// The console, with its calls passed on to a server or a stack.
pub fn console_app(connection: Connection) -> Router {
    proxy::router(connection)
        .merge(console::router())
        .layer(middleware::from_fn_with_state(Arc::default(), guard::only_this_machine))
}
