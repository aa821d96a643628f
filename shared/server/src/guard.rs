use axum::{
    extract::Request,
    middleware::Next,
    response::{IntoResponse, Response},
};
use http::header;
use reportq_api::Problem;
use url::Url;

/// Where no token is asked for, a web page must not be able to call: neither from its own origin, nor by pointing its
/// own host name at loopback.
pub async fn only_this_machine(request: Request, next: Next) -> Response {
    let headers = request.headers();
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let Some(host) = header(header::HOST).filter(|host| is_loopback(host)) else {
        return Problem::forbidden("the Host header must name loopback").into_response();
    };
    if header(header::ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
        return Problem::forbidden("a page from another Origin may not call this server").into_response();
    }
    next.run(request).await
}

fn is_loopback(host: &str) -> bool {
    let Ok(url) = Url::parse(&format!("http://{host}")) else { return false };
    let is_only_a_host = !host.contains(['@', '/', '?', '#', '\\']);
    is_only_a_host && url.host().is_some_and(|host| reportq_client::is_loopback(&host))
}
