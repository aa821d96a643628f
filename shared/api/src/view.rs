//! The JSON that callers see.

mod delivery;
mod schedule;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use reportq_catalog::Format;
use reportq_outbox::{Event, State as EventState};
use reportq_reports::{Caller, DeliveryStatus, Reason, Report, RunStatus, Status, subject_of};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{ObjectBuilder, RefOr, Schema, Type},
};

pub(crate) use self::{
    delivery::DeliverFields,
    schedule::{ScheduleFields, ScheduleSchema, ScheduleSummary, ScheduleView},
};
pub use self::{
    delivery::{DeliveryView, DestinationKind, DestinationView},
    schedule::{CountsView, FailedRowView, RunError, RunView, Standing},
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Report)]
pub struct ReportView {
    pub hashcode: String,
    pub report: String,
    #[schema(value_type = FormatName)]
    pub format: Format,
    /// Every parameter, with defaults and claims filled in. Decimals are strings.
    #[schema(value_type = Object)]
    pub params: Value,
    pub timezone: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub columns: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sort: Vec<String>,
    /// The request's, or else the definition's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub locale: Option<String>,
    /// The request's or else the definition's, with its placeholders filled in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filename: Option<String>,
    /// Shown to operators, among dead letters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller: Option<String>,
    /// The id of the schedule that made it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule: Option<String>,
    /// The nominal time of that schedule's run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tick: Option<DateTime<Utc>>,
    #[schema(value_type = StatusName)]
    pub status: Status,
    pub attempts: u32,
    pub progress: ProgressView,
    pub created_at: DateTime<Utc>,
    pub started_at: Option<DateTime<Utc>>,
    pub finished_at: Option<DateTime<Utc>>,
    pub expires_at: Option<DateTime<Utc>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<FileView>,
    /// Why the report failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<ErrorView>,
    /// Why the last attempt failed, while the report is being tried again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_error: Option<ErrorView>,
    pub warnings: Vec<String>,
    /// One for each recipient and each path in the request's `deliver`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deliveries: Vec<DeliveryView>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Progress)]
pub struct ProgressView {
    pub rows: u64,
    pub bytes: u64,
    /// What the report's Athena queries have read, which is what Athena bills.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scanned_bytes: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = File)]
pub struct FileView {
    /// Needs no other credentials, and lasts ten minutes at most. Get the report again for a new one.
    pub url: String,
    pub name: String,
    pub content_type: String,
    pub bytes: u64,
    /// Null for a file that a remote service made.
    pub rows: Option<u64>,
    pub sha256: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Error)]
pub struct ErrorView {
    pub code: String,
    pub detail: String,
    /// An operator can run the report again under this hashcode.
    pub redrivable: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Viewer {
    Caller,
    Operator,
}

impl Viewer {
    pub fn of(caller: &Caller) -> Self {
        if caller.operator { Self::Operator } else { Self::Caller }
    }
}

impl ReportView {
    pub(crate) fn new(params: Value, report: Report, url: Option<String>, viewer: Viewer) -> Self {
        let (status, redrivable, scanned_bytes) = (report.status(), report.is_dead_letter(), report.scanned_bytes());
        let error = report.last_failure.as_ref().map(|reason| ErrorView::new(reason, redrivable, viewer));
        let file = report.file().cloned().zip(url).map(|(file, url)| FileView {
            url,
            name: file.name,
            content_type: file.content_type,
            bytes: file.bytes,
            rows: file.rows,
            sha256: file.sha256,
        });
        Self {
            hashcode: report.hashcode.to_string(),
            deliveries: DeliveryView::all_of(&report),
            finished_at: report.finished_at(),
            expires_at: report.expires_at(),
            report: report.spec.report,
            format: report.spec.options.format,
            params,
            timezone: report.spec.options.timezone.name().to_owned(),
            user: report.spec.options.user,
            columns: report.spec.options.columns,
            sort: report.spec.options.sort.into_iter().map(String::from).collect(),
            locale: report.spec.options.locale.map(String::from),
            filename: report.spec.options.filename,
            caller: None,
            tick: report.spec.scheduled.as_ref().map(|scheduled| scheduled.tick),
            schedule: report.spec.scheduled.map(|scheduled| scheduled.schedule),
            status,
            attempts: report.attempts,
            progress: ProgressView { rows: report.progress.rows, bytes: report.progress.bytes, scanned_bytes },
            created_at: report.created_at,
            started_at: report.started_at,
            file,
            error: error.clone().filter(|_| status == Status::Failed),
            last_error: error.filter(|_| !status.has_ended()),
            warnings: report.warnings,
        }
    }

    /// The view for a caller who may not fetch the file. Counts, warnings and errors tell of its rows too, so only
    /// operators get them.
    pub(crate) fn without_contents(params: Value, mut report: Report, viewer: Viewer) -> Self {
        if viewer == Viewer::Operator {
            return Self::new(params, report, None, viewer);
        }
        if let Some(failure) = &mut report.last_failure {
            failure.operators_only = true;
        }
        let progress = ProgressView { rows: 0, bytes: 0, scanned_bytes: None };
        Self { progress, warnings: Vec::new(), ..Self::new(params, report, None, viewer) }
    }
}

impl ErrorView {
    fn new(reason: &Reason, redrivable: bool, viewer: Viewer) -> Self {
        let detail = match reason.operators_only && viewer != Viewer::Operator {
            true => {
                "the details may hold data that is not this caller's; the worker's log has them, under this hashcode"
            }
            false => &reason.detail,
        };
        Self { code: reason.code.clone(), detail: detail.to_owned(), redrivable }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Event)]
pub struct EventView {
    pub id: String,
    #[serde(rename = "type")]
    pub kind: String,
    /// The report that the event is about.
    pub hashcode: Option<String>,
    /// The name of that report's definition.
    pub report: Option<String>,
    pub payload: Value,
    #[schema(value_type = EventStateName)]
    pub state: EventState,
    pub retry_count: u32,
    pub last_retry_at: Option<DateTime<Utc>>,
    pub last_error: Option<String>,
    pub next_retry_at: Option<DateTime<Utc>>,
    pub started_at: DateTime<Utc>,
    pub ended_at: Option<DateTime<Utc>>,
}

impl From<Event> for EventView {
    fn from(event: Event) -> Self {
        let about = |field: &str| subject_of(&event)[field].as_str().map(str::to_owned);
        Self {
            hashcode: about("hashcode"),
            report: about("report"),
            id: event.id,
            kind: event.kind,
            payload: event.payload,
            state: event.state,
            retry_count: event.retry_count,
            last_retry_at: event.last_retry_at,
            last_error: event.last_error,
            next_retry_at: (event.state == EventState::Pending).then_some(event.due_at),
            started_at: event.started_at,
            ended_at: event.ended_at,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The `cursor` of the next page, or null after the last. A page may be short and still have a next.
    pub next: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Definition)]
pub struct DefinitionView {
    pub name: String,
    pub title: String,
    pub description: Option<String>,
    /// The JSON Schema of a request's `params`.
    #[schema(value_type = Object)]
    pub params: Value,
    /// Empty where a remote service decides the kind of file.
    #[schema(value_type = Vec<FormatName>)]
    pub formats: Vec<Format>,
    /// Those that a request may name in `columns` and `sort`.
    #[serde(default)]
    pub columns: Vec<ChoiceView>,
    /// A request may then sort by `columns`, but not choose among them.
    #[serde(default)]
    pub has_template: bool,
    /// Those under `[sections]`. With several, `csv`, `jsonl` and `parquet` come as a ZIP.
    #[serde(default)]
    pub sections: Vec<SectionView>,
    /// For a request that names none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub locale: Option<String>,
    /// For a request that names none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filename: Option<String>,
    /// The tables whose rows a request must bring in `data`.
    pub inline_tables: Vec<String>,
    /// The declared columns of each of those.
    #[serde(default)]
    pub inline_columns: BTreeMap<String, Vec<ColumnView>>,
    /// The claims that the report needs and this caller lacks. With any, a request is refused.
    #[serde(default)]
    pub missing_claims: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Section)]
pub struct SectionView {
    pub name: String,
    pub title: String,
    pub description: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = ColumnChoice)]
pub struct ChoiceView {
    pub name: String,
    pub label: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Column)]
pub struct ColumnView {
    pub name: String,
    /// As the definition writes it, such as `decimal(18,2)`.
    #[serde(rename = "type")]
    pub kind: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Definitions {
    pub items: Vec<DefinitionView>,
    /// Who the caller is taken to be.
    pub caller: String,
    pub operator: bool,
    /// It may pass `claims`.
    #[serde(default)]
    pub trusted: bool,
    /// Those that it may name in `deliver`.
    #[serde(default)]
    pub destinations: Vec<DestinationView>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Redriven {
    /// The dead letters that are queued again.
    pub redriven: Vec<String>,
    /// Those that are not dead letters, or whose request the current catalog refuses.
    pub skipped: Vec<String>,
    /// Why, for each hashcode in `skipped`.
    #[serde(default)]
    pub reasons: BTreeMap<String, String>,
    /// Time ran out; repeat the call for the rest.
    pub more: bool,
}

/// Gives a schema to an enum from a crate that knows nothing of OpenAPI.
macro_rules! string_enum {
    ($marker:ident, $name:literal, $values:expr) => {
        pub(crate) struct $marker;

        impl PartialSchema for $marker {
            fn schema() -> RefOr<Schema> {
                ObjectBuilder::new()
                    .schema_type(Type::String)
                    .enum_values(Some($values.map(|v| serde_json::json!(v))))
                    .into()
            }
        }

        impl ToSchema for $marker {
            fn name() -> std::borrow::Cow<'static, str> {
                $name.into()
            }
        }
    };
}

string_enum!(FormatName, "Format", Format::all());
string_enum!(StatusName, "Status", Status::all());
string_enum!(
    RunStatusName,
    "RunStatus",
    Status::all().map(RunStatus::Of).chain([RunStatus::Missed]).map(RunStatus::name)
);
string_enum!(DeliveryStatusName, "DeliveryStatus", DeliveryStatus::all());
string_enum!(EventStateName, "EventState", [EventState::Pending, EventState::History, EventState::Dead]);
