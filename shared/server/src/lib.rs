//! The server of `reportq serve`, and the web console.

mod callers;
mod console;
mod downloads;
mod guard;
mod listen;
mod proxy;

use std::sync::Arc;

use axum::{Extension, Router, middleware};
use reportq_client::Connection;
use reportq_local::Node;
use reportq_reports::Caller;

pub use crate::{
    callers::Callers,
    listen::{answer, bind, stop_signal},
};

/// Who may call a local server.
pub enum Access {
    Tokens(Callers),
    /// Whoever is on this machine, as this one caller.
    ThisMachine(Caller),
}

/// The API, the console and the downloads of a local node.
pub fn local_app(node: &Node, access: Access) -> Router {
    let api = reportq_api::router(reportq_api::all_routes(&node.lifecycle));
    let app = api.merge(console::router()).merge(downloads::router(node.files.clone()));
    match access {
        Access::Tokens(callers) => app.layer(middleware::map_request_with_state(Arc::new(callers), callers::identify)),
        Access::ThisMachine(caller) => {
            app.layer(Extension(caller)).layer(middleware::from_fn(guard::only_this_machine))
        }
    }
}

/// The console, with its calls passed on to a server or a stack.
pub fn console_app(connection: Connection) -> Router {
    proxy::router(connection).merge(console::router()).layer(middleware::from_fn(guard::only_this_machine))
}
