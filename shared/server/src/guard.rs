use std::sync::Arc;

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use http::header;
use reportq_api::Problem;
use url::Url;

use crate::Origin;

/// Where no token is asked for, a web page must not be able to call: neither from its own origin, nor by pointing its
/// own host name at loopback. Only the `listed` origins may.
pub async fn only_this_machine(State(listed): State<Arc<[Origin]>>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let Some(host) = header(header::HOST).filter(|host| is_loopback(host)) else {
        return Problem::forbidden("the Host header must name loopback").into_response();
    };
    let is_allowed =
        |origin: &str| origin.strip_prefix("http://") == Some(host) || listed.iter().any(|one| one.admits(origin));
    if !header(header::ORIGIN).is_none_or(is_allowed) {
        return Problem::forbidden("a page from another Origin may not call this server").into_response();
    }
    next.run(request).await
}

fn is_loopback(host: &str) -> bool {
    let Ok(url) = Url::parse(&format!("http://{host}")) else { return false };
    let is_only_a_host = !host.contains(['@', '/', '?', '#', '\\']);
    is_only_a_host && url.host().is_some_and(|host| reportq_client::is_loopback(&host))
}
