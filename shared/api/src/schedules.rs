use std::sync::Arc;

use axum::{
    Json,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
};
use reportq_catalog::{
    JsonLiteral,
    schedule::{Schedule, ScheduleKeys},
};

use crate::{
    GetApi, OpsApi, Problem, RequestApi,
    body::JsonObject,
    extract::{Authenticated, IdInPath, Operator, QueryString},
    view::{Page, RunView, ScheduleFields, ScheduleSchema, ScheduleSummary, ScheduleView, Viewer},
};

type Body = JsonObject<ScheduleKeys<JsonLiteral>>;

fn checked(body: Body) -> Result<Schedule, Problem> {
    body.0.check().map_err(Problem::all_invalid)
}

fn page_of<Item, View>(page: reportq_dynamo::Page<Item>, view: impl Fn(Item) -> View) -> Json<Page<View>> {
    Json(Page { items: page.items.into_iter().map(view).collect(), next: page.next })
}

/// Make a schedule
///
/// It runs under the claims that the caller has now.
#[utoipa::path(post, path = "/schedules", operation_id = "createSchedule", tag = "schedules", request_body = ScheduleFields, responses(
    (status = 201, description = "The schedule", body = ScheduleSchema, headers(("Location" = String))),
    (status = 400, description = "A field is wrong"),
    (status = 403, description = "The caller could not make this request, or uses `for_each` and is not trusted"),
    (status = 404, description = "There is no such definition"),
    (status = 413, description = "The body is too large"),
    (status = 422, description = "The definition has a mistake"),
    (status = 429, description = "The caller has too many schedules"),
))]
pub(crate) async fn create(
    State(app): State<Arc<RequestApi>>,
    who: Authenticated,
    body: Body,
) -> Result<impl IntoResponse, Problem> {
    let listed = app.book.create(&app.requester, &who.caller, checked(body)?).await?;
    Ok((
        StatusCode::CREATED,
        [(header::LOCATION, format!("/schedules/{}", listed.id))],
        Json(ScheduleView::from(listed)),
    ))
}

/// Replace a schedule's fields
///
/// It then runs under the claims that the caller has now.
#[utoipa::path(put, path = "/schedules/{id}", operation_id = "replaceSchedule", tag = "schedules", request_body = ScheduleFields, params(("id" = String, Path)), responses(
    (status = 200, description = "The schedule", body = ScheduleSchema),
    (status = 400, description = "A field is wrong"),
    (status = 403, description = "The caller could not make this request, or the schedule is the catalog's"),
    (status = 404, description = "Unknown or another caller's, or there is no such definition"),
    (status = 413, description = "The body is too large"),
    (status = 422, description = "The definition has a mistake"),
))]
pub(crate) async fn replace(
    State(app): State<Arc<RequestApi>>,
    who: Authenticated,
    path: IdInPath,
    body: Body,
) -> Result<Json<ScheduleView>, Problem> {
    Ok(Json(app.book.replace(&app.requester, &who.caller, &path.0, checked(body)?).await?.into()))
}

/// Remove a schedule
///
/// The reports that it has made go on.
#[utoipa::path(delete, path = "/schedules/{id}", operation_id = "deleteSchedule", tag = "schedules", params(("id" = String, Path)), responses(
    (status = 204, description = "Removed"),
    (status = 403, description = "It is the catalog's"),
    (status = 404, description = "Unknown, or another caller's"),
))]
pub(crate) async fn delete(
    State(app): State<Arc<RequestApi>>,
    who: Authenticated,
    path: IdInPath,
) -> Result<StatusCode, Problem> {
    app.book.delete(&app.requester.writer, &who.caller, &path.0).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Run a schedule now, even if it is paused
#[utoipa::path(post, path = "/schedules/{id}/run", operation_id = "runSchedule", tag = "schedules", params(("id" = String, Path)), responses(
    (status = 202, description = "The run", body = RunView),
    (status = 400, description = "The current catalog refuses one of its fields"),
    (status = 403, description = "The caller no longer has the claims that it was saved with"),
    (status = 404, description = "Unknown, or another caller's"),
    (status = 422, description = "It or its definition has a mistake"),
))]
pub(crate) async fn run(
    State(app): State<Arc<RequestApi>>,
    who: Authenticated,
    path: IdInPath,
) -> Result<(StatusCode, Json<RunView>), Problem> {
    let run = app.book.run_now(&app.requester, &who.caller, &path.0).await?;
    Ok((StatusCode::ACCEPTED, Json(RunView::new(run, Viewer::of(&who.caller)))))
}

/// List the caller's schedules
///
/// For an operator, the catalog's come first.
#[utoipa::path(get, path = "/schedules", operation_id = "listSchedules", tag = "schedules", params(
    ("cursor" = Option<String>, Query), ("limit" = Option<u32>, Query, minimum = 1, maximum = 100),
), responses(
    (status = 200, description = "One page", body = Page<ScheduleSchema>),
))]
pub(crate) async fn list(
    State(app): State<Arc<GetApi>>,
    who: Authenticated,
    query: QueryString,
) -> Result<Json<Page<ScheduleView>>, Problem> {
    Ok(page_of(app.book.list(&who.caller, query.cursor()?, query.limit()?).await?, Into::into))
}

/// Get a schedule
#[utoipa::path(get, path = "/schedules/{id}", operation_id = "getSchedule", tag = "schedules", params(("id" = String, Path)), responses(
    (status = 200, description = "The schedule", body = ScheduleSchema),
    (status = 404, description = "Unknown, or another caller's"),
    (status = 422, description = "Its file in the catalog has a mistake"),
))]
pub(crate) async fn get(
    State(app): State<Arc<GetApi>>,
    who: Authenticated,
    path: IdInPath,
) -> Result<Json<ScheduleView>, Problem> {
    Ok(Json(app.book.get(&who.caller, &path.0).await?.into()))
}

/// List a schedule's runs, newest first
#[utoipa::path(get, path = "/schedules/{id}/runs", operation_id = "listRuns", tag = "schedules", params(
    ("id" = String, Path), ("cursor" = Option<String>, Query), ("limit" = Option<u32>, Query, minimum = 1, maximum = 100),
), responses(
    (status = 200, description = "One page", body = Page<RunView>),
    (status = 404, description = "Unknown, or another caller's"),
))]
pub(crate) async fn runs(
    State(app): State<Arc<GetApi>>,
    who: Authenticated,
    path: IdInPath,
    query: QueryString,
) -> Result<Json<Page<RunView>>, Problem> {
    let page = app.book.runs(&who.caller, &path.0, query.cursor()?, query.limit()?).await?;
    Ok(page_of(page, |run| RunView::new(run, Viewer::of(&who.caller))))
}

/// List every caller's schedules
#[utoipa::path(get, path = "/ops/schedules", operation_id = "listAllSchedules", tag = "ops", params(
    ("cursor" = Option<String>, Query), ("limit" = Option<u32>, Query, minimum = 1, maximum = 100),
), responses(
    (status = 200, description = "One page", body = Page<ScheduleSummary>),
    (status = 403, description = "The caller is not an operator"),
))]
pub(crate) async fn list_all(
    State(app): State<Arc<OpsApi>>,
    _: Operator,
    query: QueryString,
) -> Result<Json<Page<ScheduleSummary>>, Problem> {
    Ok(page_of(app.book.list_all(query.cursor()?, query.limit()?).await?, Into::into))
}

/// Remove any caller's schedule
#[utoipa::path(delete, path = "/ops/schedules/{id}", operation_id = "deleteAnySchedule", tag = "ops", params(("id" = String, Path)), responses(
    (status = 204, description = "Removed"),
    (status = 403, description = "The caller is not an operator"),
    (status = 404, description = "No caller has it"),
))]
pub(crate) async fn delete_any(
    State(app): State<Arc<OpsApi>>,
    _: Operator,
    path: IdInPath,
) -> Result<StatusCode, Problem> {
    app.book.delete_any(&app.redriver.writer, &path.0).await?;
    Ok(StatusCode::NO_CONTENT)
}
