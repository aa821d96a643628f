//! The HTTP routes. The host, Lambda or `reportq serve`, authenticates, and puts a `Caller` in the request's extensions.

mod body;
mod definitions;
mod extract;
mod openapi;
mod ops;
mod problem;
mod query_keys;
mod reports;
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
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::query_keys::QueryKeys;

pub use body::MAX_BODY_BYTES;
pub use openapi::document as openapi;
pub use problem::Problem;

/// A group of routes. Each Lambda serves one, and `reportq serve` all.
pub type Routes = OpenApiRouter<Arc<Lifecycle>>;

pub fn request_routes() -> Routes {
    Routes::new().routes(routes!(reports::request)).routes(routes!(reports::cancel)).routes(routes!(reports::delete))
}

pub fn get_routes() -> Routes {
    Routes::new()
        .routes(routes!(reports::get))
        .routes(routes!(reports::list))
        .routes(routes!(definitions::definitions))
        .routes(routes!(openapi::openapi))
}

pub fn ops_routes() -> Routes {
    Routes::new()
        .routes(routes!(ops::dead_letters))
        .routes(routes!(ops::redrive))
        .routes(routes!(ops::events))
        .routes(routes!(ops::event))
        .routes(routes!(ops::resend))
}

pub fn all_routes() -> Routes {
    request_routes().merge(get_routes()).merge(ops_routes())
}

pub fn router(routes: Routes, lifecycle: Arc<Lifecycle>) -> Router {
    let (router, document) = routes.split_for_parts();
    router
        .route_layer(map_request_with_state(Arc::new(QueryKeys::of(&document)), query_keys::refuse_unknown))
        .fallback(async || Problem::new(StatusCode::NOT_FOUND, "no_route", "there is no such route"))
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "wrong_method", "this route does not take that method")
        })
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(map_response(keep_private))
        .with_state(lifecycle)
}

/// An answer is one caller's, and may hold a signed link.
async fn keep_private(mut response: Response) -> Response {
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
