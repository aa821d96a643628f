//! Accepts a request: joins or reuses an equal run, or starts a new one.

use std::{sync::Arc, time::Duration};

use chrono::{DateTime, TimeDelta, Utc};
use reportq_catalog::{Catalog, InvalidField};
use reportq_dynamo::{StoreError, Written};
use reportq_failure::{Failure, Unavailable};

use crate::{
    Caller, Catalogs, DeliveryStatus, Files, Hashcode, Metric, Options, Outcome, Progress, Refusal, Report, Request,
    Settings, Spec, State, StoredParams, Writer,
    admission::{Admitted, admit, receivers},
    events, inputs,
    report::Submission,
    spec::MAX_BYTES_IN_ROW,
    transitions::queued,
    writer::WRITE_TRIES,
};

/// A run that still answers is the newest, unless newer ones were forced and have ended.
const RUNS_CONSIDERED: usize = 4;
const REFUSED_ROWS_LAST: Duration = Duration::from_secs(14 * 24 * 3600);

#[derive(Clone)]
pub struct Requester {
    pub writer: Writer,
    pub catalogs: Arc<dyn Catalogs>,
    pub files: Arc<dyn Files>,
    pub settings: Settings,
}

/// An admitted request that has no run yet.
struct Arrival<'a> {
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
        let (mut trouble, mut is_counted) = (StoreError::new("equal requests keep racing"), false);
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
            if !std::mem::replace(&mut is_counted, true) {
                self.check_limits(caller, &arrival.admitted).await?;
            }
            let report = self.draft(&arrival.catalog, caller, request, arrival.admitted.clone(), generation).await?;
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

    async fn arrive<'a>(&self, caller: &Caller, request: &'a Request) -> Result<Arrival<'a>, Refusal> {
        let at = self.writer.world.now();
        let catalog = self.catalogs.current().await?.ok_or_else(Refusal::unpublished)?;
        Ok(Arrival { admitted: admit(&catalog, caller, request, at)?, request, catalog, at })
    }

    /// For a new run. A request that joins or reuses one adds nothing to count.
    pub(crate) async fn check_limits(&self, caller: &Caller, admitted: &Admitted) -> Result<(), Refusal> {
        let (Writer { store, schedules, world, .. }, Settings { max_active, max_recipients, .. }) =
            (&self.writer, self.settings);
        if store.count_active(&caller.id, max_active).await.map_err(Unavailable::from)? >= max_active {
            return Err(Refusal::TooManyActive(max_active));
        }
        let recipients = admitted.deliveries.iter().filter(|delivery| delivery.to.is_some()).count();
        let is_counted = recipients > 0 && !caller.trusted;
        if is_counted
            && !schedules
                .count_up(&caller.id, recipients, max_recipients, world.now())
                .await
                .map_err(Unavailable::from)?
        {
            return Err(Refusal::TooManyRecipients(max_recipients));
        }
        Ok(())
    }

    /// A queued report that is yet to be stored. Its large inputs are stored already.
    pub(crate) async fn draft(
        &self,
        catalog: &Catalog,
        caller: &Caller,
        request: &Request,
        admitted: Admitted,
        generation: u32,
    ) -> Result<Report, Unavailable> {
        let Admitted { spec, params_json, keep_for, deliveries, sending, binding, .. } = admitted;
        let mut report = Report { deliveries, ..self.blank(catalog, spec, generation) };
        inputs::store_params(&*self.files, report.hashcode, &report.spec.params, &params_json).await?;
        report.submission = Submission {
            given: request.params.keys().cloned().collect(),
            claims: request.claims_of(caller).clone(),
            data: inputs::store_data(&*self.files, report.hashcode, &request.data).await?,
            keep_for,
            sending,
            binding,
            ..report.submission
        };
        Ok(report)
    }

    /// A report that has failed before it began, for a row of a `for_each` whose request is refused.
    pub(crate) fn refused(&self, catalog: &Catalog, caller: &Caller, request: &Request, why: &Failure) -> Report {
        let params = serde_json::to_string(&request.params).ok().filter(|json| json.len() <= MAX_BYTES_IN_ROW);
        let spec = Spec {
            owner: caller.id.clone(),
            catalog: catalog.version.clone(),
            report: request.report.clone(),
            params: StoredParams::InRow(params.unwrap_or_else(|| "{}".into())),
            data_digest: None,
            claims_digest: None,
            options: Options {
                format: request.options.format,
                timezone: request.options.timezone,
                ..Options::default()
            },
            scheduled: request.scheduled.clone(),
        };
        let report = self.blank(catalog, spec, 0);
        Report { last_failure: Some(why.into()), ..report.ended(Outcome::Failed, report.created_at) }
    }

    fn blank(&self, catalog: &Catalog, spec: Spec, generation: u32) -> Report {
        let world = &self.writer.world;
        Report {
            hashcode: Hashcode { fingerprint: spec.fingerprint(), generation, run: world.random() },
            revision: 0,
            spec,
            submission: Submission {
                keep_for: REFUSED_ROWS_LAST,
                receivers: receivers(catalog).unwrap_or_default(),
                ..Submission::default()
            },
            state: queued(world.now()),
            attempts: 0,
            progress: Progress::default(),
            created_at: world.now(),
            started_at: None,
            last_failure: None,
            warnings: Vec::from_iter(catalog.webhooks().err().map(|mistake| format!("no webhook is sent: {mistake}"))),
            queries: Default::default(),
            deliveries: Vec::new(),
            unknown: Default::default(),
        }
    }

    /// Removes the uploaded inputs of a draft that lost its race, unless it lost to its own repeated write.
    pub(crate) async fn drop_draft(&self, draft: &Report) {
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
                    let was_not_delivered =
                        run.deliveries.iter().any(|delivery| delivery.status == DeliveryStatus::Failed);
                    run.link_life(now).is_some() && !was_not_delivered && is_young_enough.unwrap_or(is_reusable)
                }
                State::Ended { .. } => false,
            }
    }
}
