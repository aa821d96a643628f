use std::collections::HashMap;

use chrono::{DateTime, Utc};
use reportq_catalog::{Cron, schedule::Schedule};
use reportq_reports::{Counts, Listed, Reason, Run};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{DeliverFields, ErrorView, FormatName, RunStatusName, Viewer};

#[derive(Serialize)]
pub(crate) struct ScheduleView {
    #[serde(flatten)]
    standing: Standing,
    #[serde(flatten)]
    fields: Schedule,
}

/// What an answer adds to a schedule's fields. A `PUT` ignores it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = ScheduleStanding)]
pub struct Standing {
    pub id: String,
    /// Up to five. None while it is paused.
    pub next_runs: Vec<DateTime<Utc>>,
    /// A schedule that was saved with a JWT stops then, unless it is saved again.
    pub lapses_at: Option<DateTime<Utc>>,
    /// It is changed only by publishing.
    pub in_catalog: bool,
}

impl Standing {
    fn of(listed: &Listed) -> Self {
        Self {
            id: listed.id.clone(),
            next_runs: listed.next_runs.clone(),
            lapses_at: listed.lapses_at,
            in_catalog: listed.caller.is_none(),
        }
    }
}

impl From<Listed> for ScheduleView {
    fn from(listed: Listed) -> Self {
        Self { standing: Standing::of(&listed), fields: listed.schedule }
    }
}

/// Another caller's schedule, without what may be that caller's data.
#[derive(Serialize, ToSchema)]
pub(crate) struct ScheduleSummary {
    #[serde(flatten)]
    standing: Standing,
    caller: Option<String>,
    report: String,
    #[schema(value_type = FormatName)]
    format: String,
    #[schema(value_type = Option<String>)]
    cron: Option<Cron>,
    timezone: String,
    paused: bool,
    /// The names of the destinations in its `deliver`.
    destinations: Vec<String>,
}

impl From<Listed> for ScheduleSummary {
    fn from(listed: Listed) -> Self {
        let (standing, schedule) = (Standing::of(&listed), listed.schedule);
        Self {
            standing,
            caller: listed.caller,
            report: schedule.report,
            format: schedule.format.to_string(),
            cron: schedule.cron,
            timezone: schedule.timezone.name().to_owned(),
            paused: schedule.paused,
            destinations: schedule.deliver.into_iter().map(|deliver| deliver.destination).collect(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Run)]
pub struct RunView {
    /// Unique among its schedule's runs.
    pub id: String,
    /// The nominal time, from which relative dates come.
    pub tick: DateTime<Utc>,
    /// After a long outage, one missed run stands for several ticks.
    pub ticks: u64,
    pub by_hand: bool,
    #[schema(value_type = RunStatusName)]
    pub status: String,
    /// Its report, or the list of a `for_each`.
    pub hashcode: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<RunError>,
    /// Of the reports that a `for_each` has made so far.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counts: Option<CountsView>,
    /// The first 20 rows of a `for_each` that failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<FailedRowView>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RunError {
    pub code: String,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Counts)]
pub struct CountsView {
    pub queued: u64,
    pub running: u64,
    pub succeeded: u64,
    pub failed: u64,
    pub cancelled: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = FailedRow)]
pub struct FailedRowView {
    /// Counted from 1.
    pub row: u64,
    pub hashcode: String,
    pub error: RunError,
}

impl RunView {
    pub(crate) fn new(run: Run, viewer: Viewer) -> Self {
        let error = |reason: &Reason| {
            let ErrorView { code, detail, .. } = ErrorView::new(reason, false, viewer);
            RunError { code, detail }
        };
        let failures = run.failures.iter().map(|failed| FailedRowView {
            row: failed.row,
            hashcode: failed.hashcode.to_string(),
            error: error(&failed.error),
        });
        Self {
            id: run.name.clone(),
            tick: run.tick,
            ticks: run.span().0,
            by_hand: run.is_by_hand,
            status: run.status().name().to_owned(),
            hashcode: run.hashcode.map(|hashcode| hashcode.to_string()),
            error: run.error.as_ref().map(error),
            counts: run.counts.map(|Counts { queued, running, succeeded, failed, cancelled }| CountsView {
                queued,
                running,
                succeeded,
                failed,
                cancelled,
            }),
            failures: failures.collect(),
        }
    }
}

// The rest describes the catalog's `Schedule`, whose crate knows nothing of OpenAPI.

#[derive(Serialize, ToSchema)]
#[schema(as = Schedule)]
pub(crate) struct ScheduleSchema {
    #[serde(flatten)]
    standing: Standing,
    #[serde(flatten)]
    fields: ScheduleFields,
}

/// A request's fields, but for `data` and `max_age`, and when to make it.
#[derive(Serialize, ToSchema)]
#[schema(examples(json!({ "report": "sales", "cron": "0 8 * * MON", "timezone": "Europe/Berlin" })))]
pub(crate) struct ScheduleFields {
    report: String,
    /// Relative dates, such as `start of last week`, go by the tick.
    params: Option<HashMap<String, Value>>,
    #[schema(value_type = Option<FormatName>)]
    format: Option<String>,
    /// An IANA name, for the cron as well as the SQL. The default is `UTC`.
    timezone: Option<String>,
    user: Option<String>,
    columns: Option<Vec<String>>,
    sort: Option<Vec<String>>,
    locale: Option<String>,
    filename: Option<String>,
    /// From a trusted caller only.
    #[schema(nullable = false)]
    claims: Option<HashMap<String, Value>>,
    deliver: Option<Vec<DeliverFields>>,
    /// Five fields. With none, it runs only by hand.
    cron: Option<String>,
    starts_at: Option<DateTime<Utc>>,
    ends_at: Option<DateTime<Utc>>,
    /// Ticks that pass meanwhile are not made up.
    paused: Option<bool>,
    /// After downtime, `all` (the default) runs the missed ticks of the last 7 days, and `latest` only the last.
    #[schema(pattern = "^(all|latest)$")]
    catch_up: Option<String>,
    /// Whether to `send` (the default) or `skip` a report of no rows.
    #[schema(pattern = "^(send|skip)$")]
    if_empty: Option<String>,
    for_each: Option<ForEach>,
}

/// From a trusted caller only: a report whose rows each get a report.
#[derive(Serialize, ToSchema)]
struct ForEach {
    report: String,
    params: Option<HashMap<String, Value>>,
}
