//! A report as it is stored. Released rows must always open, so a name here never changes.
//!
//! During a deploy, functions of two releases share the table. A field that an older one can safely carry along may
//! simply be added, since unknown fields are kept. Any other change needs a new format, which older ones leave alone.

use aws_sdk_dynamodb::types::AttributeValue;
use chrono::{DateTime, Utc};
use reportq_catalog::Format;
use reportq_dynamo::{self as dynamo, Item, StoreError, number};
use serde::{Deserialize, Serialize};

use crate::{
    Delivery, ExternalQueries, Hashcode, Outcome, Progress, Reason, Report, ReportFile, Spec, State,
    report::Submission, spec::StoredParams,
};

pub(crate) const FORMAT: u32 = 1;
/// Only for a row whose parameters are in a file, so that every other row stays readable to the first release.
const FORMAT_WITH_PARAMS_FILE: u32 = 2;
/// For a row that a schedule made or that has deliveries, and for all of the schedules table.
pub(crate) const FORMAT_WITH_SCHEDULES: u32 = 3;
/// For a row or a schedule that asks for a Word document.
pub(crate) const FORMAT_WITH_DOCX: u32 = 4;
/// The store works these out again at every write.
const DERIVED: [&str; 9] =
    ["fingerprint", "generation", "active_owner", "shard", "due_at", "ttl", "stamp", "status", "position"];
const REQUEST: &str = "order";

#[derive(Serialize, Deserialize)]
struct Row {
    hashcode: Hashcode,
    revision: u64,
    owner: String,
    #[serde(rename = "order")]
    request: RequestRow,
    #[serde(with = "StateRow")]
    state: State,
    attempts: u32,
    #[serde(with = "ProgressRow")]
    progress: Progress,
    created_at: DateTime<Utc>,
    started_at: Option<DateTime<Utc>>,
    last_failure: Option<Reason>,
    warnings: Vec<String>,
    #[serde(default, skip_serializing_if = "ExternalQueries::is_empty")]
    queries: ExternalQueries,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    deliveries: Vec<Delivery>,
}

#[derive(Serialize, Deserialize)]
struct RequestRow {
    #[serde(flatten)]
    spec: Spec,
    #[serde(flatten)]
    submission: Submission,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "State", rename_all = "snake_case")]
enum StateRow {
    Queued {
        not_before: DateTime<Utc>,
        resend_at: DateTime<Utc>,
        resends: u32,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_waiting: bool,
    },
    Running {
        attempt: String,
        lease_until: DateTime<Utc>,
    },
    Ended {
        at: DateTime<Utc>,
        expires_at: DateTime<Utc>,
        #[serde(with = "OutcomeRow")]
        outcome: Outcome,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Outcome", rename_all = "snake_case")]
enum OutcomeRow {
    Succeeded(#[serde(with = "FileRow")] ReportFile),
    Failed,
    DeadLetter { bounced_at: DateTime<Utc>, bounced: Option<DateTime<Utc>> },
    Cancelled,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ReportFile")]
struct FileRow {
    key: String,
    name: String,
    content_type: String,
    bytes: u64,
    rows: Option<u64>,
    sha256: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Progress")]
struct ProgressRow {
    rows: u64,
    bytes: u64,
}

pub(crate) fn encode(report: &Report) -> Item {
    let Report {
        hashcode,
        revision,
        spec,
        submission,
        state,
        attempts,
        progress,
        created_at,
        started_at,
        last_failure,
        warnings,
        queries,
        deliveries,
        unknown,
    } = report.clone();
    let format = match spec.params {
        _ if spec.options.format == Format::Docx => FORMAT_WITH_DOCX,
        _ if spec.scheduled.is_some() || !deliveries.is_empty() => FORMAT_WITH_SCHEDULES,
        StoredParams::InFile { .. } => FORMAT_WITH_PARAMS_FILE,
        StoredParams::InRow(_) => FORMAT,
    };
    let (owner, request) = (spec.owner.clone(), RequestRow { spec, submission });
    let row = Row {
        hashcode,
        revision,
        owner,
        request,
        state,
        attempts,
        progress,
        created_at,
        started_at,
        last_failure,
        warnings,
        queries,
        deliveries,
    };
    let mut item: Item = serde_dynamo::to_item(row).expect("a row is a struct of plain values");
    item.insert("format_version".into(), number(format));
    restore(&mut item, unknown);
    item
}

pub(crate) fn decode(mut item: Item) -> Result<Report, StoreError> {
    let Row {
        hashcode,
        revision,
        owner,
        request,
        state,
        attempts,
        progress,
        created_at,
        started_at,
        last_failure,
        warnings,
        queries,
        deliveries,
    } = dynamo::decode(item.clone(), FORMAT_WITH_DOCX)?;
    let (spec, submission, unknown) = (Spec { owner, ..request.spec }, request.submission, Item::new());
    let known = Report {
        hashcode,
        revision,
        spec,
        submission,
        state,
        attempts,
        progress,
        created_at,
        started_at,
        last_failure,
        warnings,
        queries,
        deliveries,
        unknown,
    };
    item.retain(|name, _| !DERIVED.contains(&name.as_str()));
    Ok(Report { unknown: left_out(item, &encode(&known)), ..known })
}

/// The report in a stream record's old image. `None` for a tombstone.
pub fn decode_removed_row(item: Item) -> Result<Option<Report>, StoreError> {
    (!item.contains_key("expired_owner")).then(|| decode(item)).transpose()
}

impl Report {
    /// Its request has a field that this release does not know, so a file made here would be the wrong one.
    pub(crate) fn needs_newer_release(&self) -> bool {
        self.unknown.contains_key(&inside(REQUEST))
    }
}

/// The key under which the unknown parts of a known attribute are kept. No attribute's name ends in a dot.
fn inside(name: &str) -> String {
    format!("{name}.")
}

/// The attributes of `stored` that `known` lacks, at any depth of its maps.
fn left_out(stored: Item, known: &Item) -> Item {
    let difference = |(name, value): (String, AttributeValue)| match (value, known.get(&name)) {
        (value, None) => Some((name, value)),
        (AttributeValue::M(stored), Some(AttributeValue::M(known))) => Some(left_out(stored, known))
            .filter(|rest| !rest.is_empty())
            .map(|rest| (inside(&name), AttributeValue::M(rest))),
        _ => None,
    };
    stored.into_iter().filter_map(difference).collect()
}

/// An unknown part of something that has gone, such as an earlier state, goes with it.
fn restore(item: &mut Item, unknown: Item) {
    for (name, value) in unknown {
        match (name.strip_suffix('.').map(|known| item.get_mut(known)), value) {
            (None, value) => _ = item.entry(name).or_insert(value),
            (Some(Some(AttributeValue::M(known))), AttributeValue::M(rest)) => restore(known, rest),
            _ => {}
        }
    }
}
