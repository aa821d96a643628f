//! Every change that a report can undergo. Each is a pure function that gives `None` where it does not apply, so
//! repeating one, or running one late, is harmless. `docs/lifecycle.md` has the diagram.

mod deliveries;

use std::time::Duration;

use chrono::{DateTime, Utc};
use reportq_failure::{ErrorCode, Failure, RAISE_MEMORY};
use reportq_world::Backoff;

pub(crate) use self::deliveries::Try;
use crate::{ExternalQueries, Outcome, Progress, Report, ReportFile, Settings, Spec, State, report::Submission};

/// As long as the DLQ keeps a message.
const DEAD_LETTERS_LAST: Duration = Duration::from_secs(14 * 24 * 3600);
/// Above the four hours for which Athena lets a query run.
const LONGEST_WAIT: Duration = Duration::from_secs(6 * 3600);
/// On SQS a lost message looks like a backlog, so a queued report is sent again, ever more rarely.
const RESEND: Backoff = Backoff { base: Duration::from_secs(5 * 60), longest: Duration::from_secs(4 * 3600) };

pub(crate) struct Step {
    pub next: Report,
    pub wakeup: Wakeup,
}

/// How a worker learns of a step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wakeup {
    SendMessage,
    /// There is nothing for a worker to do, or the one that takes the step has the message.
    NotNeeded,
}

impl Step {
    fn and_enqueue(self) -> Self {
        Self { wakeup: Wakeup::SendMessage, ..self }
    }
}

impl From<Report> for Step {
    fn from(next: Report) -> Self {
        Self { next, wakeup: Wakeup::NotNeeded }
    }
}

pub(crate) fn queued(not_before: DateTime<Utc>) -> State {
    State::Queued { not_before, resend_at: not_before + RESEND.pause(0), resends: 0, is_waiting: false }
}

impl Report {
    fn with(&self, state: State) -> Self {
        Self { state, ..self.clone() }
    }

    pub(crate) fn ended(&self, outcome: Outcome, now: DateTime<Utc>) -> Self {
        let lasts =
            if matches!(outcome, Outcome::DeadLetter { .. }) { DEAD_LETTERS_LAST } else { self.submission.keep_for };
        Self {
            deliveries: self.deliveries_after(&outcome),
            ..self.with(State::Ended { at: now, expires_at: now + lasts, outcome })
        }
    }

    fn after_failure(&self, failure: &Failure, pause: Duration, settings: &Settings, now: DateTime<Utc>) -> Self {
        let next = match failure.code.is_transient() {
            false => self.ended(Outcome::Failed, now),
            true if self.attempts >= settings.max_attempts => {
                self.ended(Outcome::DeadLetter { bounced_at: now, bounced: None }, now)
            }
            true => self.with(queued(now + pause.max(failure.retry_after).min(settings.retry_backoff().longest))),
        };
        Self { last_failure: Some(failure.into()), progress: Progress::default(), ..next }
    }

    fn after_lapse(&self, settings: &Settings, now: DateTime<Utc>) -> Self {
        let detail = format!(
            "the worker stopped without a word. If that happens on every attempt, the report most likely runs it out \
             of memory: make the report smaller, or {RAISE_MEMORY}"
        );
        self.after_failure(&Failure::new(ErrorCode::WorkerLost, detail), Duration::ZERO, settings, now)
    }

    /// Takes a queued report, or one whose worker has gone silent.
    pub(crate) fn claim(&self, attempt: &str, settings: &Settings, now: DateTime<Utc>) -> Option<Step> {
        let state = State::Running { attempt: attempt.to_owned(), lease_until: now + settings.lease };
        let free = match self.state {
            State::Queued { not_before, is_waiting: true, .. } if not_before <= now => {
                return Some(self.with(state).into());
            }
            State::Queued { not_before, .. } if not_before <= now => self.clone(),
            State::Running { lease_until, .. } if lease_until <= now => self.after_lapse(settings, now),
            _ => return None,
        };
        if free.status().has_ended() {
            return Some(free.into());
        }
        // A query that it attaches to again has the data of when it began.
        let has_query = free.queries.values().any(|query| query.id.is_some());
        let started_at = free.started_at.filter(|_| has_query).or(Some(now));
        Some(Self { state, attempts: free.attempts + 1, started_at, ..free }.into())
    }

    /// What an attempt has learned of its queries goes into each step that it takes.
    pub(crate) fn knowing(&self, queries: ExternalQueries) -> Self {
        Self { queries, ..self.clone() }
    }

    /// Frees the worker while a query runs elsewhere. The sweeper sends the next message: one that came back again
    /// and again would end in the DLQ, and Lambda stops a function that keeps sending itself new ones.
    pub(crate) fn wait(&self, attempt: &str, settings: &Settings, now: DateTime<Utc>) -> Option<Step> {
        if self.started_at.is_some_and(|start| start + LONGEST_WAIT <= now) {
            let detail = format!("Athena did not finish the query in {}", humantime::format_duration(LONGEST_WAIT));
            return self.fail(attempt, &Failure::new(ErrorCode::Timeout, detail), settings.retry_base, settings, now);
        }
        let next_look = now + settings.retry_base.min(Duration::from_secs(30));
        let state = State::Queued { not_before: next_look, resend_at: next_look, resends: 0, is_waiting: true };
        self.is_held_by(attempt).then(|| self.with(state).into())
    }

    pub(crate) fn heartbeat(&self, attempt: &str, progress: Progress, lease_until: DateTime<Utc>) -> Option<Step> {
        let state = State::Running { attempt: attempt.to_owned(), lease_until };
        self.is_held_by(attempt).then(|| Self { progress, ..self.with(state) }.into())
    }

    pub(crate) fn succeed(
        &self,
        attempt: &str,
        file: &ReportFile,
        warnings: &[String],
        now: DateTime<Utc>,
    ) -> Option<Step> {
        self.is_held_by(attempt).then(|| {
            let progress = Progress { rows: file.rows.unwrap_or(0), bytes: file.bytes };
            let warnings = [&self.warnings, warnings].concat();
            Self { progress, warnings, last_failure: None, ..self.ended(Outcome::Succeeded(file.clone()), now) }.into()
        })
    }

    /// The worker's own message comes back after `pause`, or goes to the DLQ, so none is sent.
    pub(crate) fn fail(
        &self,
        attempt: &str,
        failure: &Failure,
        pause: Duration,
        settings: &Settings,
        now: DateTime<Utc>,
    ) -> Option<Step> {
        self.is_held_by(attempt).then(|| self.after_failure(failure, pause, settings, now).into())
    }

    /// The worker is shutting down, which is no fault of the report's and costs it no attempt.
    pub(crate) fn release(&self, attempt: &str, now: DateTime<Utc>) -> Option<Step> {
        self.is_held_by(attempt).then(|| {
            Self { attempts: self.attempts - 1, progress: Progress::default(), ..self.with(queued(now)) }.into()
        })
    }

    /// What the sweeper does with a report that is overdue.
    pub(crate) fn rescue(&self, settings: &Settings, now: DateTime<Utc>) -> Option<Step> {
        let next = match self.state {
            // Even a dead letter gets a message: it is what reaches the DLQ and raises the alarm.
            State::Running { lease_until, .. } if lease_until <= now => self.after_lapse(settings, now),
            State::Queued { not_before, resend_at, resends, is_waiting } if resend_at <= now => {
                self.with(State::Queued {
                    not_before,
                    resend_at: now + RESEND.pause(resends + 1),
                    resends: resends + 1,
                    is_waiting,
                })
            }
            _ => return None,
        };
        Some(Step::from(next).and_enqueue())
    }

    pub(crate) fn cancel(&self, now: DateTime<Utc>) -> Option<Step> {
        (!self.status().has_ended()).then(|| Self { last_failure: None, ..self.ended(Outcome::Cancelled, now) }.into())
    }

    /// Notes that a message sent at `sent_at` is going to the DLQ, so that its return can be told for a redrive.
    pub(crate) fn bounce(&self, sent_at: DateTime<Utc>, now: DateTime<Utc>) -> Option<Step> {
        match self.state {
            State::Ended { at, expires_at, outcome: Outcome::DeadLetter { bounced_at, bounced } }
                if bounced.is_none() || bounced_at < sent_at =>
            {
                let outcome = Outcome::DeadLetter { bounced_at: now.max(sent_at), bounced: Some(sent_at) };
                Some(self.with(State::Ended { at, expires_at, outcome }).into())
            }
            _ => None,
        }
    }

    pub(crate) fn reopen(
        &self,
        spec: &Spec,
        submission: &Submission,
        wakeup: Wakeup,
        now: DateTime<Utc>,
    ) -> Option<Step> {
        self.is_redrivable(now).then(|| Step {
            next: Self {
                spec: spec.clone(),
                submission: submission.clone(),
                attempts: 0,
                started_at: None,
                last_failure: None,
                deliveries: self.deliveries_anew(),
                queries: self.queries.iter().map(|(table, query)| (table.clone(), query.anew())).collect(),
                ..self.with(queued(now))
            },
            wakeup,
        })
    }
}
