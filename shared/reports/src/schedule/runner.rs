//! Moves one run on: it counts what its reports have done, and makes those that are next.

use std::{sync::Arc, time::Duration};

use aws_sdk_dynamodb::types::TransactWriteItem;
use reportq_catalog::{Catalog, WebhookEvent};
use reportq_dynamo::{StoreError, Written};
use reportq_failure::Unavailable;
use reportq_outbox::Event;
use serde_json::json;

use super::{
    Directory, Run, RunStatus,
    author::Mandate,
    run::{Listing, Stage},
    saved::Saved,
};
use crate::{
    Metric, Refusal, Report, Requester, Status, Writer,
    admission::receivers,
    events,
    schedule_table::{Guard, Key, Stored},
    writer::changes::{self, Change},
};

/// With the run and 50 webhooks, these fit one DynamoDB transaction of 100 actions.
pub(super) const ACTIONS_IN_A_STEP: usize = 45;
/// Then other runs get a turn.
const STEPS_IN_A_TURN: usize = 20;
const PAUSE_AT_THE_LIMIT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(super) struct Runner {
    pub requester: Requester,
    pub directory: Arc<dyn Directory>,
}

/// A run's next state, and what is written with it.
pub(super) struct Step {
    pub next: Run,
    pub reports: Vec<Report>,
    pub writes: Vec<TransactWriteItem>,
}

impl From<Run> for Step {
    fn from(next: Run) -> Self {
        Self { next, reports: Vec::new(), writes: Vec::new() }
    }
}

pub(super) struct Turn {
    pub run: Option<Run>,
    /// It could have gone on.
    pub was_cut_short: bool,
}

impl Runner {
    pub fn writer(&self) -> &Writer {
        &self.requester.writer
    }

    pub async fn advance(&self, key: Key) -> Result<Turn, Unavailable> {
        let mut steps = 0;
        loop {
            let Some(stored) = self.writer().schedules.get::<Run>(key.clone()).await? else {
                return Ok(Turn { run: None, was_cut_short: false });
            };
            let step = if steps < STEPS_IN_A_TURN { self.next_step(&stored.value).await? } else { None };
            match step {
                Some(step) => self.take(&stored, step).await?,
                None => return Ok(Turn { run: Some(stored.value), was_cut_short: steps == STEPS_IN_A_TURN }),
            }
            steps += 1;
        }
    }

    async fn next_step(&self, run: &Run) -> Result<Option<Step>, Unavailable> {
        let table = &self.writer().schedules;
        if let Stage::Due { saved, not_before } = &run.stage {
            return if *not_before <= self.writer().world.now() {
                self.start(run, saved).await.map(Some)
            } else {
                Ok(None)
            };
        }
        let changes = table.after::<Change>(changes::first(&run.scheduled(None)), ACTIONS_IN_A_STEP).await?;
        if !changes.is_empty() {
            let mut step = Step::from(run.clone());
            for Stored { key, value, .. } in changes {
                step.next.count(&value);
                step.writes.push(table.delete(key, Guard::None));
            }
            return Ok(Some(step));
        }
        match &run.stage {
            Stage::Listing(listing) if run.report_status == Some(Status::Succeeded) => {
                self.start_rows(run, listing).await
            }
            _ => Ok(None),
        }
    }

    async fn start(&self, run: &Run, saved: &Saved) -> Result<Step, Unavailable> {
        let catalog =
            self.requester.catalogs.current().await?.ok_or_else(|| Unavailable("there is no catalog".into()))?;
        if self.was_removed(saved, &catalog).await? {
            return Ok(Run { stage: Stage::Stopped, ..run.clone() }.into());
        }
        let (mut next, now) = (run.clone(), self.writer().world.now());
        let drafting = async {
            let mandate = Mandate::of(saved, &*self.directory, now)?;
            let (request, admitted) = mandate.admit(&catalog, run.scheduled(None))?;
            self.requester.check_limits(&mandate.caller, &admitted).await?;
            Ok(self.requester.draft(&catalog, &mandate.caller, &request, admitted, 0).await?)
        };
        match drafting.await {
            Ok(report) => {
                let listing = || Listing { saved: saved.clone(), catalog: catalog.version.clone(), offset: 0, rows: 0 };
                next.stage = if run.counts.is_some() { Stage::Listing(listing().into()) } else { Stage::Started };
                next.binding = report.submission.binding.clone();
                (next.hashcode, next.report_status) = (Some(report.hashcode), Some(report.status()));
                return Ok(Step { reports: vec![report], ..next.into() });
            }
            Err(Refusal::Unavailable(cause)) => return Err(cause),
            Err(Refusal::TooManyActive(_)) => {
                next.stage = Stage::Due { saved: saved.clone().into(), not_before: now + PAUSE_AT_THE_LIMIT }
            }
            Err(refusal) => next = run.refused(&refusal),
        }
        Ok(next.into())
    }

    pub async fn was_removed(&self, saved: &Saved, current: &Catalog) -> Result<bool, StoreError> {
        match saved.author {
            None => Ok(!current.schedules.contains_key(&saved.id)),
            Some(_) => Ok(self.writer().schedules.get::<Saved>(saved.key()).await?.is_none()),
        }
    }

    /// A refusal means that another sweeper has taken the step.
    async fn take(&self, stored: &Stored<Run>, Step { next, reports, mut writes }: Step) -> Result<(), Unavailable> {
        let writer = self.writer();
        writes.extend(reports.iter().map(|report| writer.store.insert(report)));
        let events = reports.iter().flat_map(|report| events::of_new(&writer.outbox, report)).collect();
        let catalog =
            if notice(Some(&stored.value), &next).is_some() { self.requester.catalogs.current().await? } else { None };
        if self.save(Some(stored), &next, writes, events, catalog.as_deref()).await? == Written::Refused {
            for report in &reports {
                self.requester.drop_draft(report).await;
            }
        } else if !reports.is_empty() {
            let failed = reports.iter().filter(|report| report.status().has_ended()).count();
            writer.meter.record(&[(Metric::Requested, reports.len() as u64), (Metric::Failed, failed as u64)]);
        }
        Ok(())
    }

    /// Writes a run, and with it the webhooks of `catalog` that tell of a failure or a miss.
    pub async fn save(
        &self,
        before: Option<&Stored<Run>>,
        run: &Run,
        mut writes: Vec<TransactWriteItem>,
        mut events: Vec<Event>,
        catalog: Option<&Catalog>,
    ) -> Result<Written, StoreError> {
        let Writer { schedules, outbox, world, meter, .. } = self.writer();
        let (now, notice) = (world.now(), notice(before.map(|stored| &stored.value), run));
        writes.push(schedules.put(
            run.record(now),
            before.map_or(Guard::Absent, |stored| Guard::Stamp(&stored.stamp)),
            &**world,
        ));
        let listeners = catalog.and_then(receivers).unwrap_or_default();
        events
            .extend(notice.into_iter().flat_map(|what| events::tell(outbox, &listeners, what, now, webhook_data(run))));
        let written = outbox.commit(writes, events).await?;
        if let (Written::Applied, Some(what)) = (written, notice) {
            let (code, detail) = run.error.as_ref().map(|reason| (&reason.code, &reason.detail)).unzip();
            tracing::warn!(schedule = run.schedule, tick = %run.tick, code, detail, "{}", what.name());
            meter.record(&[if what == WebhookEvent::TickMissed {
                (Metric::MissedTicks, run.span().0)
            } else {
                (Metric::FailedRuns, 1)
            }]);
        }
        Ok(written)
    }
}

fn notice(before: Option<&Run>, after: &Run) -> Option<WebhookEvent> {
    match after.status() {
        status if before.is_some_and(|before| before.status() == status) => None,
        RunStatus::Missed => Some(WebhookEvent::TickMissed),
        RunStatus::Of(Status::Failed) => Some(WebhookEvent::RunFailed),
        RunStatus::Of(_) => None,
    }
}

fn webhook_data(run: &Run) -> serde_json::Value {
    json!({
        "schedule": run.schedule,
        "tick": run.tick,
        "ticks": run.span().0,
        "status": run.status().name(),
        "report": run.report,
        "caller": run.caller,
        "hashcode": run.hashcode,
        "error": run.error.as_ref().map(|reason| json!({ "code": reason.code })),
        "counts": run.counts,
    })
}
