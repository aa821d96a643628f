//! One tick's run, and how the states of its reports add up to its own.

use std::time::Duration;

use chrono::{DateTime, Utc};
use reportq_failure::ErrorCode;
use serde::{Deserialize, Serialize};

use super::saved::Saved;
use crate::{
    Binding, Caller, Hashcode, Reason, Refusal, Scheduled, Status,
    schedule_table::{Key, Record, Work},
    writer::changes::Change,
};

const RUNS_LAST: Duration = Duration::from_secs(90 * 24 * 3600);
const FAILURES_SHOWN: usize = 20;

/// These types are stored as they are, so a name here never changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub schedule: String,
    /// Sorts by the tick.
    pub name: String,
    pub tick: DateTime<Utc>,
    pub is_by_hand: bool,
    /// The definition's name, and the caller's id.
    pub report: String,
    pub caller: Option<String>,
    pub(super) stage: Stage,
    /// Its own report: the only one, or the list of a `for_each`.
    pub hashcode: Option<Hashcode>,
    pub(super) report_status: Option<Status>,
    pub error: Option<Reason>,
    /// What a caller must still have to read the details of its errors, which may quote a report's rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) binding: Option<Binding>,
    /// Of the rows of a `for_each`.
    pub counts: Option<Counts>,
    /// The first few.
    pub failures: Vec<FailedRow>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stage {
    /// One record may stand for many ticks, from its own to `last`.
    Missed { ticks: u64, last: DateTime<Utc> },
    /// It has no report yet.
    Due { saved: Box<Saved>, not_before: DateTime<Utc> },
    /// Its list is being made, or being gone through.
    Listing(Box<Listing>),
    /// It will make no more reports.
    Started,
    /// Its schedule was removed before it had made them all.
    Stopped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Listing {
    pub saved: Saved,
    /// The version under which all its reports are made.
    pub catalog: String,
    /// How many bytes and rows of the list have their reports.
    pub offset: u64,
    pub rows: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub queued: u64,
    pub running: u64,
    pub succeeded: u64,
    pub failed: u64,
    pub cancelled: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedRow {
    pub row: u64,
    pub hashcode: Hashcode,
    pub error: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunStatus {
    Missed,
    Of(Status),
}

impl RunStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Missed => "missed",
            Self::Of(status) => status.name(),
        }
    }

    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Of(Status::Queued | Status::Running))
    }
}

impl Counts {
    pub fn active(&self) -> u64 {
        self.queued + self.running
    }

    fn of(&mut self, status: Status) -> &mut u64 {
        match status {
            Status::Queued => &mut self.queued,
            Status::Running => &mut self.running,
            Status::Succeeded => &mut self.succeeded,
            Status::Failed => &mut self.failed,
            Status::Cancelled => &mut self.cancelled,
        }
    }
}

pub(super) fn key(schedule: &str, name: &str) -> Key {
    Key::new("runs", schedule, name)
}

impl Run {
    pub(super) fn of_tick(saved: &Saved, tick: DateTime<Utc>) -> Self {
        Self {
            schedule: saved.id.clone(),
            name: format!("{:015}", tick.timestamp_millis()),
            tick,
            is_by_hand: false,
            report: saved.schedule.report.clone(),
            caller: saved.author.as_ref().map(|author| author.id.clone()),
            stage: Stage::Due { saved: saved.clone().into(), not_before: tick },
            hashcode: None,
            report_status: None,
            error: None,
            binding: None,
            counts: saved.schedule.for_each.as_ref().map(|_| Counts::default()),
            failures: Vec::new(),
        }
    }

    /// Leaves only the codes of its errors to a caller who has lost what its reports were made under.
    pub(super) fn hide_errors_from(&mut self, caller: &Caller) {
        if self.binding.as_ref().is_some_and(|binding| binding.check(caller).is_err()) {
            let of_rows = self.failures.iter_mut().map(|failed| &mut failed.error);
            self.error.iter_mut().chain(of_rows).for_each(|error| error.operators_only = true);
        }
    }

    pub(super) fn by_hand(saved: &Saved, now: DateTime<Utc>, random: u64) -> Self {
        let run = Self::of_tick(saved, now);
        Self { name: format!("{}-{random:016x}", run.name), is_by_hand: true, ..run }
    }

    pub(super) fn missed(self, ticks: u64, last: DateTime<Utc>) -> Self {
        Self { stage: Stage::Missed { ticks, last }, counts: None, ..self }
    }

    /// It makes no more reports, and fails once those that it has made have ended.
    pub(super) fn refused(&self, refusal: &Refusal) -> Self {
        let code = match refusal {
            Refusal::Forbidden(_) => "forbidden".into(),
            Refusal::TooManyRecipients(_) => "too_many_recipients".into(),
            _ => ErrorCode::BadDefinition.to_string(),
        };
        self.failing(Reason { code, detail: format!("{:.2000}", refusal.to_string()), operators_only: false })
    }

    pub(super) fn failing(&self, reason: Reason) -> Self {
        Self { stage: Stage::Started, error: Some(reason), ..self.clone() }
    }

    /// How many ticks it stands for, and the last of them.
    pub fn span(&self) -> (u64, DateTime<Utc>) {
        if let Stage::Missed { ticks, last } = self.stage { (ticks, last) } else { (1, self.tick) }
    }

    pub fn status(&self) -> RunStatus {
        let counts = self.counts.unwrap_or_default();
        RunStatus::Of(match (&self.stage, self.report_status) {
            (Stage::Missed { .. }, _) => return RunStatus::Missed,
            (Stage::Due { .. }, _) => Status::Queued,
            (Stage::Listing(_), Some(Status::Succeeded)) => Status::Running,
            (_, Some(own)) if own != Status::Succeeded => own,
            _ if counts.active() > 0 => Status::Running,
            _ if self.error.is_some() || counts.failed > 0 => Status::Failed,
            (Stage::Stopped, _) => Status::Cancelled,
            _ => Status::Succeeded,
        })
    }

    /// Takes in a change of one of its reports. A dead letter that is redriven changes again after its end.
    pub(super) fn count(&mut self, change: &Change) {
        let (Some(row), Some(counts)) = (change.row, &mut self.counts) else {
            (self.report_status, self.error) = (Some(change.to), change.error.clone());
            return;
        };
        change.from.into_iter().for_each(|from| *counts.of(from) = counts.of(from).saturating_sub(1));
        *counts.of(change.to) += 1;
        self.failures.retain(|failure| failure.row != row);
        let failure = change.error.clone().map(|error| FailedRow { row, hashcode: change.hashcode, error });
        self.failures.extend(failure);
        self.failures.truncate(FAILURES_SHOWN);
    }

    pub(super) fn scheduled(&self, row: Option<u64>) -> Scheduled {
        Scheduled { schedule: self.schedule.clone(), run: self.name.clone(), tick: self.tick, row }
    }

    pub(super) fn key(&self) -> Key {
        key(&self.schedule, &self.name)
    }

    /// A run that only waits for its reports is not in the index: their changes are.
    pub(super) fn record(&self, now: DateTime<Utc>) -> Record {
        let has_ended = self.status().has_ended();
        let due = match self.stage {
            Stage::Due { not_before, .. } => Some((Work::Starts, not_before)),
            Stage::Listing(_) if !has_ended => Some((Work::Rows, self.tick)),
            _ => None,
        };
        let format = match &self.stage {
            Stage::Due { saved, .. } => saved.schedule.format,
            Stage::Listing(listing) => listing.saved.schedule.format,
            _ => Default::default(),
        };
        Record::new(self.key(), self).asking_for(format).due(due).until(has_ended.then(|| now + RUNS_LAST))
    }
}
