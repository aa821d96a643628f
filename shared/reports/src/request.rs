//! Accepts a request: joins or reuses an equal run, or starts a new one.

use std::{sync::Arc, time::Duration};

use chrono::{DateTime, TimeDelta, Utc};
use reportq_catalog::{Catalog, InvalidField};
use reportq_dynamo::{StoreError, Written};
use reportq_failure::Unavailable;

use crate::{
    Caller, Catalogs, Files, Hashcode, Metric, Outcome, Progress, Refusal, Report, Request, State, Writer,
    admission::{Admitted, admit, receivers},
    events, inputs,
    report::Submission,
    transitions::queued,
    writer::WRITE_TRIES,
};

/// A run that still answers is the newest, unless newer ones were forced and have ended.
const RUNS_CONSIDERED: usize = 4;

#[derive(Clone)]
pub struct Requester {
    pub writer: Writer,
    pub catalogs: Arc<dyn Catalogs>,
    pub files: Arc<dyn Files>,
    /// The reports that one caller may have queued or running.
    pub max_active: usize,
}

/// An admitted request that has no run yet.
struct Arrival<'a> {
    caller: &'a Caller,
    request: &'a Request,
    catalog: Arc<Catalog>,
    admitted: Admitted,
    at: DateTime<Utc>,
}

impl Requester {
    /// What is wrong with a request by its definition, for one that is refused for another field already.
    pub async fn invalid_inputs(&self, caller: &Caller, request: &Request) -> Vec<InvalidField> {
        match self.arrive(caller, request).await {
            Err(Refusal::Invalid(invalid)) => invalid,
            _ => Vec::new(),
        }
    }

    pub async fn request(&self, caller: &Caller, request: &Request) -> Result<Report, Refusal> {
        let Writer { store, outbox, world, meter, .. } = &self.writer;
        let arrival = self.arrive(caller, request).await?;
        let mut trouble = StoreError::new("equal requests keep racing");
        for tries in 0..WRITE_TRIES {
            let runs = match store.runs(arrival.admitted.spec.fingerprint(), RUNS_CONSIDERED).await {
                Ok(runs) => runs,
                Err(error) if tries > 1 => return Err(Unavailable::from(error).into()),
                Err(error) => {
                    trouble = self.writer.pause_after(error, tries).await;
                    continue;
                }
            };
            let generation = runs.first().map_or(0, |newest| newest.hashcode.generation + 1);
            if let Some(run) = runs.into_iter().find(|run| arrival.is_answered_by(run, world.now())) {
                meter.record(&[(Metric::Requested, 1), (Metric::Reused, 1)]);
                return Ok(run);
            }
            let report = self.draft(&arrival, generation).await?;
            match outbox.commit(vec![store.insert(&report)], vec![events::enqueue(outbox, &report)]).await {
                Ok(Written::Applied) => {
                    tracing::info!(hashcode = %report.hashcode, report = report.spec.report, "queued");
                    meter.record(&[(Metric::Requested, 1)]);
                    return Ok(report);
                }
                Ok(Written::Refused) => self.drop_draft(&report).await,
                Err(error) => trouble = self.writer.pause_after(error, tries).await,
            }
        }
        Err(Unavailable::from(trouble).into())
    }

    async fn arrive<'a>(&self, caller: &'a Caller, request: &'a Request) -> Result<Arrival<'a>, Refusal> {
        let at = self.writer.world.now();
        let unpublished = || Refusal::UnknownReport("no catalog has been published; run `reportq publish`".into());
        let catalog = self.catalogs.current().await?.ok_or_else(unpublished)?;
        Ok(Arrival { admitted: admit(&catalog, caller, request, at)?, caller, request, catalog, at })
    }

    async fn draft(&self, arrival: &Arrival<'_>, generation: u32) -> Result<Report, Refusal> {
        let (Writer { store, world, .. }, Arrival { caller, request, catalog, admitted, .. }) = (&self.writer, arrival);
        if store.count_active(&caller.id, self.max_active).await.map_err(Unavailable::from)? >= self.max_active {
            return Err(Refusal::TooManyActive(self.max_active));
        }
        let hashcode = Hashcode { fingerprint: admitted.spec.fingerprint(), generation, run: world.random() };
        inputs::store_params(&*self.files, hashcode, &admitted.spec.params, &admitted.params_json).await?;
        let submission = Submission {
            given: request.params.keys().cloned().collect(),
            claims: request.claims_of(caller).clone(),
            data: inputs::store_data(&*self.files, hashcode, &request.data).await?,
            keep_for: admitted.definition.ttl,
            receivers: receivers(catalog).unwrap_or_default(),
        };
        let now = world.now();
        Ok(Report {
            hashcode,
            revision: 0,
            spec: admitted.spec.clone(),
            submission,
            state: queued(now),
            attempts: 0,
            progress: Progress::default(),
            created_at: now,
            started_at: None,
            last_failure: None,
            warnings: Vec::from_iter(catalog.webhooks().err().map(|mistake| format!("no webhook is sent: {mistake}"))),
            queries: Default::default(),
            unknown: Default::default(),
        })
    }

    /// Removes the uploaded inputs of a draft that lost its race, unless it lost to its own repeated write.
    async fn drop_draft(&self, draft: &Report) {
        if inputs::are_in_files(draft)
            && matches!(self.writer.store.get(draft.hashcode).await, Ok(None))
            && let Err(error) = self.files.delete_folder(&draft.hashcode.folder()).await
        {
            tracing::warn!(%error, "unused inputs are left to the bucket's lifecycle rule");
        }
    }
}

impl Arrival<'_> {
    fn is_answered_by(&self, run: &Report, now: DateTime<Utc>) -> bool {
        let is_within = |since: DateTime<Utc>, limit: Duration| {
            self.at - since < TimeDelta::from_std(limit).unwrap_or(TimeDelta::MAX)
        };
        let is_young_enough = self.request.max_age.map(|limit| run.started_at.is_some_and(|at| is_within(at, limit)));
        // A redrive may have moved the run to another catalog.
        run.spec == self.admitted.spec
            && match &run.state {
                State::Queued { .. } if run.queries.is_empty() => true,
                State::Queued { .. } | State::Running { .. } => is_young_enough.unwrap_or(true),
                // With no reuse, this still holds for a run that ended after the request arrived.
                State::Ended { at, outcome: Outcome::Succeeded(_), .. } => {
                    let is_reusable = is_within(*at, self.admitted.definition.reuse_for);
                    run.link_life(now).is_some() && is_young_enough.unwrap_or(is_reusable)
                }
                State::Ended { .. } => false,
            }
    }
}
