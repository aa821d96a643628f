use std::{collections::BTreeSet, sync::Arc};

use axum::{Json, extract::State};
use reportq_outbox::{Event, State as EventState};
use reportq_reports::Hashcode;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::{
    OpsApi, Problem,
    body::JsonObject,
    extract::{IdInPath, Operator, QueryString},
    reports::params,
    view::{EventStateName, EventView, Page, Redriven, ReportView, Viewer},
};

type App = State<Arc<OpsApi>>;

const MAX_CHOSEN: usize = 1000;

/// List every caller's dead letters
#[utoipa::path(get, path = "/ops/dead-letters", operation_id = "listDeadLetters", tag = "ops", params(
    ("cursor" = Option<String>, Query), ("limit" = Option<u32>, Query, minimum = 1, maximum = 100),
), responses(
    (status = 200, description = "One page", body = Page<ReportView>),
    (status = 400, description = "`cursor` or `limit` is wrong"),
    (status = 403, description = "The caller is not an operator"),
))]
pub(crate) async fn dead_letters(
    State(app): App,
    _: Operator,
    query: QueryString,
) -> Result<Json<Page<ReportView>>, Problem> {
    let page = app.redriver.dead_letters(query.cursor()?, query.limit()?).await?;
    let mut items = Vec::new();
    for report in page.items {
        let (caller, params) = (Some(report.spec.owner.clone()), params(&app.reader, &report).await?);
        items.push(ReportView { caller, ..ReportView::new(params, report, None, Viewer::Operator) });
    }
    Ok(Json(Page { items, next: page.next }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RedriveRequest {
    /// Leave it out to redrive every dead letter.
    // A null is more likely a caller's slip than a wish to redrive everything.
    #[serde(default, deserialize_with = "reportq_catalog::fields::not_null")]
    #[schema(nullable = false, max_items = 1000)]
    hashcodes: Option<Vec<String>>,
}

/// Run dead letters again, under their hashcodes
#[utoipa::path(post, path = "/ops/redrive", operation_id = "redrive", tag = "ops", request_body = RedriveRequest, responses(
    (status = 200, description = "What was reopened", body = Redriven),
    (status = 400, description = "The body is wrong"),
    (status = 403, description = "The caller is not an operator"),
    (status = 413, description = "The body is too large"),
))]
pub(crate) async fn redrive(
    State(app): App,
    _: Operator,
    body: JsonObject<RedriveRequest>,
) -> Result<Json<Redriven>, Problem> {
    let chosen = body.0.hashcodes;
    if chosen.as_ref().is_some_and(|chosen| chosen.len() > MAX_CHOSEN) {
        return Err(Problem::invalid("hashcodes", format!("the limit is {MAX_CHOSEN} in one call")));
    }
    let is_hashcode = |text: &String| text.parse::<Hashcode>().is_ok();
    let mut seen = BTreeSet::new();
    let parsed = chosen.as_ref().map(|chosen| {
        chosen.iter().filter_map(|text| text.parse().ok()).filter(|hashcode| seen.insert(*hashcode)).collect()
    });
    let outcome = app.redriver.redrive(parsed).await?;
    let malformed = chosen.into_iter().flatten().filter(|text| !is_hashcode(text));
    let skipped: Vec<_> = (outcome.skipped.into_iter().map(|(hashcode, why)| (hashcode.to_string(), why)))
        .chain(malformed.map(|text| (text, "it is not a hashcode".to_owned())))
        .collect();
    Ok(Json(Redriven {
        redriven: outcome.hashcodes.iter().map(ToString::to_string).collect(),
        skipped: skipped.iter().map(|(hashcode, _)| hashcode.clone()).collect(),
        reasons: skipped.into_iter().collect(),
        more: outcome.more,
    }))
}

/// List the outbox's events
#[utoipa::path(get, path = "/ops/events", operation_id = "listEvents", tag = "ops", params(
    ("state" = Option<EventStateName>, Query, description = "The default is `pending`"),
    ("cursor" = Option<String>, Query), ("limit" = Option<u32>, Query, minimum = 1, maximum = 100),
), responses(
    (status = 200, description = "One page, newest first", body = Page<EventView>),
    (status = 400, description = "`state`, `cursor` or `limit` is wrong"),
    (status = 403, description = "The caller is not an operator"),
))]
pub(crate) async fn events(State(app): App, _: Operator, query: QueryString) -> Result<Json<Page<EventView>>, Problem> {
    let state = match query.text("state") {
        None | Some("pending") => EventState::Pending,
        Some("history") => EventState::History,
        Some("dead") => EventState::Dead,
        Some(other) => return Err(Problem::invalid("state", format!("`{other:.40}` is not pending, history or dead"))),
    };
    let page = app.redriver.writer.outbox.list(state, query.cursor()?, query.limit()?).await?;
    Ok(Json(Page { items: page.items.into_iter().map(EventView::from).collect(), next: page.next }))
}

/// Send an event now, whatever its state
#[utoipa::path(post, path = "/ops/events/{id}/resend", operation_id = "resendEvent", tag = "ops", params(("id" = String, Path)), responses(
    (status = 200, description = "The event as it now stands", body = EventView),
    (status = 403, description = "The caller is not an operator"),
    (status = 404, description = "There is no such event"),
))]
pub(crate) async fn resend(State(app): App, _: Operator, path: IdInPath) -> Result<Json<EventView>, Problem> {
    existing(app.redriver.writer.outbox.resend(&path.0).await?)
}

/// Get one event, whatever its state
#[utoipa::path(get, path = "/ops/events/{id}", operation_id = "getEvent", tag = "ops", params(("id" = String, Path)), responses(
    (status = 200, description = "The event", body = EventView),
    (status = 403, description = "The caller is not an operator"),
    (status = 404, description = "There is no such event"),
))]
pub(crate) async fn event(State(app): App, _: Operator, path: IdInPath) -> Result<Json<EventView>, Problem> {
    existing(app.redriver.writer.outbox.find(&path.0).await?)
}

fn existing(event: Option<Event>) -> Result<Json<EventView>, Problem> {
    event.map(|event| Json(event.into())).ok_or_else(|| Problem::not_found("event"))
}
