//! Passes the console's calls to a stack or a server, with the operator's credentials.

use std::sync::Arc;

use axum::{
    Router,
    body::{Body, Bytes},
    extract::{DefaultBodyLimit, State},
    response::Response,
    routing::any,
};
use http::{Method, StatusCode, Uri};
use reportq_api::{MAX_BODY_BYTES, Problem};
use reportq_client::Connection;

pub fn router(remote: Connection) -> Router {
    [
        "/reports",
        "/reports/{*rest}",
        "/schedules",
        "/schedules/{*rest}",
        "/ops/{*rest}",
        "/definitions",
        "/openapi.json",
    ]
    .into_iter()
    .fold(Router::new(), |router, path| router.route(path, any(forward)))
    .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
    .with_state(Arc::new(remote))
}

async fn forward(
    State(remote): State<Arc<Connection>>,
    method: Method,
    uri: Uri,
    body: Bytes,
) -> Result<Response, Problem> {
    let path = uri.path_and_query().map_or("/", |path| path.as_str());
    match remote.send(method, path, body).await {
        // On a 401 the page would ask for a token, which this proxy does not pass on.
        Ok(answer) if answer.status() == StatusCode::UNAUTHORIZED => {
            Err(Problem::forbidden("the server wants a valid token; start `reportq console` again with --token"))
        }
        Ok(answer) => Ok(answer.map(Body::from)),
        Err(error) => Err(Problem::new(StatusCode::BAD_GATEWAY, "unreachable", format!("{error:#}"))),
    }
}
