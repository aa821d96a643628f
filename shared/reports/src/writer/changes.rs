//! How a run learns of its reports. Each change of status leaves a record in the same transaction, and the run counts
//! and removes it in another. So nothing is counted twice, and reports never contend for their run's row.

use aws_sdk_dynamodb::types::TransactWriteItem;
use serde::{Deserialize, Serialize};

use super::Writer;
use crate::{
    Hashcode, Reason, Report, Scheduled, Status,
    schedule_table::{Guard, Key, Record, Work},
};

const MAX_DETAIL_CHARS: usize = 300;

/// Stored as it is, so a name here never changes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Change {
    pub row: Option<u64>,
    pub hashcode: Hashcode,
    /// `None` for a new report.
    pub from: Option<Status>,
    pub to: Status,
    pub error: Option<Reason>,
}

impl Change {
    pub fn new(from: Option<Status>, report: &Report) -> Self {
        let (to, row) = (report.status(), report.spec.scheduled.as_ref().and_then(|scheduled| scheduled.row));
        let shortened =
            |reason: &Reason| Reason { detail: format!("{:.MAX_DETAIL_CHARS$}", reason.detail), ..reason.clone() };
        let error = report.last_failure.as_ref().filter(|_| to == Status::Failed).map(shortened);
        Self { row, hashcode: report.hashcode, from, to, error }
    }
}

/// Before all of a run's changes.
pub(crate) fn first(scheduled: &Scheduled) -> Key {
    key(scheduled, "")
}

fn key(scheduled: &Scheduled, name: &str) -> Key {
    Key::new("changes", &format!("{}/{}", scheduled.schedule, scheduled.run), name)
}

/// The schedule's id and the run's name.
pub(crate) fn run_of(change: &Key) -> (&str, &str) {
    change.scope().split_once('/').unwrap_or_default()
}

/// `None` unless a scheduled report has changed its status.
pub(crate) fn write(writer: &Writer, before: &Report, after: &Report) -> Option<TransactWriteItem> {
    let scheduled = after.spec.scheduled.as_ref().filter(|_| before.status() != after.status())?;
    // One report's changes sort in the order in which they happened.
    let name = format!("{:010}-{:010}", scheduled.row.unwrap_or(0), after.revision);
    let record = Record::new(key(scheduled, &name), &Change::new(Some(before.status()), after));
    Some(writer.schedules.put(record.due(Some((Work::Changes, writer.world.now()))), Guard::None, &*writer.world))
}
