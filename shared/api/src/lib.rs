//! The HTTP routes. The host, Lambda or `reportq serve`, authenticates, and puts a `Caller` in the request's extensions.

mod body;
mod definitions;
mod extract;
mod openapi;
mod ops;
mod problem;
mod query_keys;
mod reports;
mod routes;
mod state;
mod typed;
pub mod view;

use std::sync::Arc;

use axum::{
    Router,
    extract::DefaultBodyLimit,
    http::{HeaderValue, StatusCode, header},
    middleware::{map_request_with_state, map_response},
    response::Response,
};
use reportq_reports::Lifecycle;

use crate::query_keys::QueryKeys;
pub use crate::{
    body::MAX_BODY_BYTES,
    problem::Problem,
    routes::{Routes, get_routes, openapi, ops_routes, request_routes},
    state::{GetApi, OpsApi, RequestApi},
    typed::openapi_for,
};

pub fn all_routes(lifecycle: &Lifecycle) -> Routes {
    let Lifecycle { requester, canceller, reader, redriver, .. } = lifecycle;
    request_routes(RequestApi { requester: requester.clone(), canceller: canceller.clone(), reader: reader.clone() })
        .merge(get_routes(GetApi { reader: reader.clone(), catalogs: requester.catalogs.clone() }))
        .merge(ops_routes(OpsApi { redriver: redriver.clone(), reader: reader.clone() }))
}

pub fn router(routes: Routes) -> Router {
    let (router, document) = routes.split_for_parts();
    router
        .route_layer(map_request_with_state(Arc::new(QueryKeys::of(&document)), query_keys::refuse_unknown))
        .fallback(async || Problem::new(StatusCode::NOT_FOUND, "no_route", "there is no such route"))
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "wrong_method", "this route does not take that method")
        })
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(map_response(keep_private))
}

/// An answer is one caller's, and may hold a signed link.
async fn keep_private(mut response: Response) -> Response {
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
