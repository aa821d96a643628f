use std::sync::Arc;

use axum::{
    Json,
    extract::State,
    http::{HeaderName, StatusCode, header},
    response::{AppendHeaders, IntoResponse, Response},
};
use reportq_reports::{Found, Reader, Report};
use serde_json::{Value, json};

use crate::{
    GetApi, Problem, RequestApi,
    body::{JsonObject, RequestBody},
    extract::{Authenticated, HashcodeInPath, QueryString},
    view::{Page, ReportView, StatusName, Viewer},
};

/// Ask for a report
///
/// An equal request joins a run that is queued or running.
#[utoipa::path(post, path = "/reports", operation_id = "requestReport", request_body = RequestBody, responses(
    (status = 202, description = "Queued or running", body = ReportView, headers(("Location" = String), ("Retry-After" = u32))),
    (status = 200, description = "A finished report is reused", body = ReportView, headers(("Location" = String))),
    (status = 400, description = "A field is wrong"),
    (status = 403, description = "The caller lacks a claim or scope, passes `claims` and is not trusted, or may not send where `deliver` says"),
    (status = 404, description = "There is no such definition"),
    (status = 413, description = "The body is too large"),
    (status = 422, description = "The definition has a mistake"),
    (status = 429, description = "The caller has too many active reports, or has had its recipients for the day", headers(("Retry-After" = u32))),
))]
pub(crate) async fn request(
    State(app): State<Arc<RequestApi>>,
    who: Authenticated,
    body: JsonObject<RequestBody>,
) -> Result<Response, Problem> {
    let (request, mut invalid) = body.0.into_request();
    if !invalid.is_empty() {
        invalid.extend(app.requester.invalid_inputs(&who.caller, &request).await);
        return Err(Problem::all_invalid(invalid));
    }
    let report = app.requester.request(&who.caller, &request).await?;
    let location = format!("/reports/{}", report.hashcode);
    Ok(([(header::LOCATION, location)], answer(&app.reader, &who, report).await?).into_response())
}

/// Get a report
///
/// Reads a few times, or for `wait` seconds, and answers as soon as the report has ended.
#[utoipa::path(get, path = "/reports/{hashcode}", operation_id = "getReport", params(
    ("hashcode" = String, Path),
    ("wait" = Option<u32>, Query, description = "Seconds to wait; more than 25 counts as 25. `Prefer: wait=N` does the same"),
), responses(
    (status = 200, description = "Succeeded, failed or cancelled", body = ReportView),
    (status = 202, description = "Queued or running", body = ReportView, headers(("Retry-After" = u32))),
    (status = 400, description = "`wait` is wrong"),
    (status = 403, description = "The caller no longer has a claim, a scope or the trust that it was made under"),
    (status = 404, description = "Unknown, or another caller's"),
    (status = 410, description = "Expired"),
))]
pub(crate) async fn get(
    State(app): State<Arc<GetApi>>,
    who: Authenticated,
    path: HashcodeInPath,
    query: QueryString,
) -> Result<Response, Problem> {
    let report = existing(app.reader.get(&who.caller, path.0, query.wait()?).await?)?;
    if !report.is_the_catalogs() {
        report.may_be_fetched_by(&who.caller).map_err(Problem::forbidden)?;
    }
    answer(&app.reader, &who, report).await
}

/// List the caller's reports, newest first
#[utoipa::path(get, path = "/reports", operation_id = "listReports", params(
    ("report" = Option<String>, Query, description = "Only the reports of this definition"),
    ("status" = Option<StatusName>, Query),
    ("user" = Option<String>, Query, min_length = 1, description = "Only the reports that were asked with this label"),
    ("schedule" = Option<String>, Query, min_length = 1, description = "Only the reports that this schedule made"),
    ("cursor" = Option<String>, Query, description = "The `next` of the page before"),
    ("limit" = Option<u32>, Query, minimum = 1, maximum = 100),
), responses(
    (status = 200, description = "One page", body = Page<ReportView>),
))]
pub(crate) async fn list(
    State(app): State<Arc<GetApi>>,
    who: Authenticated,
    query: QueryString,
) -> Result<Json<Page<ReportView>>, Problem> {
    let page = app.reader.list(&who.caller, &query.filter()?, query.cursor()?, query.limit()?).await?;
    let mut items = Vec::new();
    for report in page.items {
        items.push(view(&app.reader, &who, report).await?);
    }
    Ok(Json(Page { items, next: page.next }))
}

/// Stop a queued or running report
#[utoipa::path(post, path = "/reports/{hashcode}/cancel", operation_id = "cancelReport", params(("hashcode" = String, Path)), responses(
    (status = 200, description = "Cancelled, or unchanged if it had ended", body = ReportView),
    (status = 404, description = "Unknown, or another caller's"),
    (status = 410, description = "Expired"),
))]
pub(crate) async fn cancel(
    State(app): State<Arc<RequestApi>>,
    who: Authenticated,
    path: HashcodeInPath,
) -> Result<Response, Problem> {
    let report = existing(app.canceller.cancel(&who.caller, path.0).await?)?;
    answer(&app.reader, &who, report).await
}

/// Remove a report and its file now
#[utoipa::path(delete, path = "/reports/{hashcode}", operation_id = "deleteReport", params(("hashcode" = String, Path)), responses(
    (status = 204, description = "Removed"),
    (status = 404, description = "Unknown, or another caller's"),
    (status = 410, description = "Expired, and removed already"),
))]
pub(crate) async fn delete(
    State(app): State<Arc<RequestApi>>,
    who: Authenticated,
    path: HashcodeInPath,
) -> Result<StatusCode, Problem> {
    existing(app.canceller.delete(&who.caller, path.0).await?).map(|_| StatusCode::NO_CONTENT)
}

fn existing(found: Found) -> Result<Report, Problem> {
    match found {
        Found::Report(report) => Ok(*report),
        Found::Expired => Err(Problem::new(StatusCode::GONE, "expired", "this report has expired; ask for it again")),
        Found::Nothing => Err(Problem::not_found("report")),
    }
}

async fn answer(reader: &Reader, who: &Authenticated, report: Report) -> Result<Response, Problem> {
    let retry_after: Option<(HeaderName, &str)> = (!report.status().has_ended()).then_some((header::RETRY_AFTER, "1"));
    let status = if retry_after.is_some() { StatusCode::ACCEPTED } else { StatusCode::OK };
    Ok((status, AppendHeaders(retry_after), Json(view(reader, who, report).await?)).into_response())
}

async fn view(reader: &Reader, who: &Authenticated, report: Report) -> Result<ReportView, Problem> {
    // A local server's link is a path, since only the request knows the name that the server goes by.
    let absolute = |link: String| if link.starts_with('/') { format!("{}{link}", who.origin) } else { link };
    let params = params(reader, &report).await?;
    let viewer = Viewer::of(&who.caller);
    if report.may_be_fetched_by(&who.caller).is_err() {
        return Ok(ReportView::without_contents(params, report, viewer));
    }
    let url = reader.link(&report).await?.map(absolute);
    Ok(ReportView::new(params, report, url, viewer))
}

/// Empty for a report whose files are being removed at this moment.
pub(crate) async fn params(reader: &Reader, report: &Report) -> Result<Value, Problem> {
    let json = reader.params_json(report).await?;
    Ok(json.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_else(|| json!({})))
}
