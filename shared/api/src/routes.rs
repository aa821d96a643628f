use std::sync::Arc;

use axum::Json;
use serde_json::Value;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{GetApi, OpsApi, RequestApi, definitions, extract::Authenticated, ops, reports, schedules};

pub type Routes = OpenApiRouter;

pub fn request_routes(api: RequestApi) -> Routes {
    request_paths().with_state(Arc::new(api))
}

pub fn get_routes(api: GetApi) -> Routes {
    get_paths().with_state(Arc::new(api))
}

pub fn ops_routes(api: OpsApi) -> Routes {
    ops_paths().with_state(Arc::new(api))
}

/// The OpenAPI document of every route.
pub fn openapi() -> Value {
    crate::openapi::document([request_paths().into_openapi(), get_paths().into_openapi(), ops_paths().into_openapi()])
}

fn request_paths() -> OpenApiRouter<Arc<RequestApi>> {
    OpenApiRouter::new()
        .routes(routes!(reports::request))
        .routes(routes!(reports::cancel))
        .routes(routes!(reports::delete))
        .routes(routes!(schedules::create))
        .routes(routes!(schedules::replace))
        .routes(routes!(schedules::delete))
        .routes(routes!(schedules::run))
}

fn get_paths() -> OpenApiRouter<Arc<GetApi>> {
    OpenApiRouter::new()
        .routes(routes!(reports::get))
        .routes(routes!(reports::list))
        .routes(routes!(schedules::list))
        .routes(routes!(schedules::get))
        .routes(routes!(schedules::runs))
        .routes(routes!(definitions::definitions))
        .routes(routes!(document))
}

fn ops_paths() -> OpenApiRouter<Arc<OpsApi>> {
    OpenApiRouter::new()
        .routes(routes!(ops::dead_letters))
        .routes(routes!(ops::redrive))
        .routes(routes!(ops::events))
        .routes(routes!(ops::event))
        .routes(routes!(ops::resend))
        .routes(routes!(schedules::list_all))
        .routes(routes!(schedules::delete_any))
}

/// This document
#[utoipa::path(get, path = "/openapi.json", operation_id = "getOpenApi", responses(
    (status = 200, description = "OpenAPI 3.1", body = Object),
))]
async fn document(_: Authenticated) -> Json<Value> {
    Json(openapi())
}
