//! The HTTP routes. The host, Lambda or `reportq serve`, authenticates, and puts a `Caller` in the request's extensions.

mod body;
mod definitions;
mod extract;
mod mail_links;
mod openapi;
mod ops;
mod privacy;
mod problem;
mod query_keys;
mod reports;
mod routes;
mod schedules;
mod state;
mod typed;
pub mod view;

use std::sync::Arc;

use axum::{
    Router,
    extract::DefaultBodyLimit,
    http::StatusCode,
    middleware::{map_request_with_state, map_response},
};
use reportq_reports::Lifecycle;

pub use crate::{
    body::MAX_BODY_BYTES,
    mail_links::mail_links,
    problem::Problem,
    routes::{Routes, get_routes, openapi, ops_routes, request_routes},
    state::{GetApi, OpsApi, RequestApi},
    typed::openapi_for,
};
use crate::{privacy::keep_private, query_keys::QueryKeys};

pub fn all_routes(lifecycle: &Lifecycle) -> Routes {
    let Lifecycle { requester, canceller, reader, redriver, book, .. } = lifecycle;
    request_routes(RequestApi {
        requester: requester.clone(),
        canceller: canceller.clone(),
        reader: reader.clone(),
        book: book.clone(),
    })
    .merge(get_routes(GetApi { reader: reader.clone(), book: book.clone() }))
    .merge(ops_routes(OpsApi { redriver: redriver.clone(), reader: reader.clone(), book: book.clone() }))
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
