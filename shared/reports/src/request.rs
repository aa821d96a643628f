use std::{collections::BTreeMap, sync::Arc, time::Duration};

use chrono::{DateTime, TimeDelta, Utc};
use chrono_tz::Tz;
use reportq_catalog::{
    BindError, Catalog, Claims, Definition, Format, InvalidField, Literal, Lookup, Params, did_you_mean,
};
use reportq_outbox::{StoreError, Written};
use serde_json::json;

use crate::{
    Hashcode, InlineData, Lifecycle, Metric, Order, Outcome, Progress, Report, State, Unavailable, events,
    hashcode::Fingerprint, inline, lifecycle::WRITE_TRIES, report::Receiver, transitions::queued,
};

/// A run that still answers is the newest, unless newer ones were forced and have ended.
const RUNS_CONSIDERED: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    /// Owns the caller's reports.
    pub id: String,
    pub claims: Claims,
    pub operator: bool,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub report: String,
    pub params: BTreeMap<String, Literal>,
    pub format: Format,
    pub timezone: Tz,
    pub max_age: Option<Duration>,
    pub user: Option<String>,
    pub data: InlineData,
}

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// Every wrong field, and at least one.
    #[error("{}", Vec::from_iter(.0.iter().map(InvalidField::to_string)).join("; "))]
    Invalid(Vec<InvalidField>),
    #[error("{0}")]
    UnknownReport(String),
    #[error("{0}")]
    BrokenDefinition(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("this caller has {0} reports queued or running, which is the limit")]
    TooManyActive(usize),
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
}

/// A request that has passed its checks.
struct Checked<'a> {
    caller: &'a Caller,
    request: &'a Request,
    catalog: Arc<Catalog>,
    definition: Arc<Definition>,
    params: Params,
    fingerprint: Fingerprint,
    arrived_at: DateTime<Utc>,
}

impl Lifecycle {
    /// What is wrong with a request's `params` and `data`, for one that is refused for another field already.
    pub async fn invalid_inputs(&self, caller: &Caller, request: &Request) -> Vec<InvalidField> {
        match self.check(caller, request).await {
            Err(Refusal::Invalid(invalid)) => invalid,
            _ => Vec::new(),
        }
    }

    /// Joins or reuses an equal run if one answers the request, and otherwise starts a new one.
    pub async fn request(&self, caller: &Caller, request: &Request) -> Result<Report, Refusal> {
        let checked = self.check(caller, request).await?;
        let mut trouble = StoreError::new("equal requests keep racing");
        for tries in 0..WRITE_TRIES {
            let runs = match self.store.runs(checked.fingerprint, RUNS_CONSIDERED).await {
                Ok(runs) => runs,
                Err(error) if tries > 1 => return Err(Unavailable::from(error).into()),
                Err(error) => {
                    trouble = self.pause_after(error, tries).await;
                    continue;
                }
            };
            let generation = runs.first().map_or(0, |newest| newest.hashcode.generation + 1);
            if let Some(run) = runs.into_iter().find(|run| checked.is_answered_by(run, self.world.now())) {
                self.meter.record(&[(Metric::Requested, 1), (Metric::Reused, 1)]);
                return Ok(run);
            }
            let report = self.draft(&checked, generation).await?;
            match self
                .outbox
                .commit(vec![self.store.insert(&report)], vec![events::enqueue(&self.outbox, &report)])
                .await
            {
                Ok(Written::Applied) => {
                    tracing::info!(hashcode = %report.hashcode, report = report.order.report, "queued");
                    self.meter.record(&[(Metric::Requested, 1)]);
                    return Ok(report);
                }
                Ok(Written::Refused) => self.drop_draft(&report).await,
                Err(error) => trouble = self.pause_after(error, tries).await,
            }
        }
        Err(Unavailable::from(trouble).into())
    }

    async fn check<'a>(&self, caller: &'a Caller, request: &'a Request) -> Result<Checked<'a>, Refusal> {
        let arrived_at = self.world.now();
        let unpublished = || Refusal::UnknownReport("no catalog has been published; run `reportq publish`".into());
        let catalog = self.catalogs.current().await?.ok_or_else(unpublished)?;
        let definition = find(&catalog, &request.report, caller)?;
        let (params, data) = bind(&definition, request, &caller.claims)?;
        let Request { report, user, format, timezone, .. } = request;
        let canonical = json!([caller.id, user, catalog.version, report, params, data, format, timezone]).to_string();
        let fingerprint = Fingerprint::of(canonical.as_bytes());
        Ok(Checked { caller, request, catalog, definition, params, fingerprint, arrived_at })
    }

    async fn draft(&self, checked: &Checked<'_>, generation: u32) -> Result<Report, Refusal> {
        let Checked { caller, request, catalog, definition, .. } = checked;
        let limit = self.settings.max_active;
        if self.store.count_active(&caller.id, limit).await.map_err(Unavailable::from)? >= limit {
            return Err(Refusal::TooManyActive(limit));
        }
        let hashcode = Hashcode { fingerprint: checked.fingerprint, generation, run: self.world.random() };
        let (params, params_file) = self.store_params(hashcode, &checked.params, None).await?;
        let order = Order {
            report: definition.name.clone(),
            catalog: catalog.version.clone(),
            params,
            params_file,
            given: request.params.keys().cloned().collect(),
            claims: caller.claims.clone(),
            format: request.format,
            timezone: request.timezone,
            user: request.user.clone(),
            data: self.store_data(hashcode, &request.data).await?,
            keep_for: definition.ttl,
            receivers: receivers(catalog).unwrap_or_default(),
        };
        let now = self.world.now();
        Ok(Report {
            hashcode,
            revision: 0,
            owner: caller.id.clone(),
            order,
            state: queued(now),
            attempts: 0,
            progress: Progress::default(),
            created_at: now,
            started_at: None,
            last_failure: None,
            warnings: Vec::from_iter(catalog.webhooks().err().map(|mistake| format!("no webhook is sent: {mistake}"))),
        })
    }

    /// Removes the uploaded inputs of a draft that lost its race, unless it lost to its own repeated write.
    async fn drop_draft(&self, draft: &Report) {
        if draft.order.has_input_files()
            && matches!(self.store.get(draft.hashcode).await, Ok(None))
            && let Err(error) = self.files.delete_folder(&draft.hashcode.folder()).await
        {
            tracing::warn!(%error, "unused inputs are left to the bucket's lifecycle rule");
        }
    }
}

impl Checked<'_> {
    fn is_answered_by(&self, run: &Report, now: DateTime<Utc>) -> bool {
        let is_within = |since: DateTime<Utc>, limit: Duration| {
            self.arrived_at - since < TimeDelta::from_std(limit).unwrap_or(TimeDelta::MAX)
        };
        let is_young_enough = self.request.max_age.map(|limit| run.started_at.is_some_and(|at| is_within(at, limit)));
        // A redrive may have moved the run to another catalog.
        run.owner == self.caller.id
            && run.order.catalog == self.catalog.version
            && match &run.state {
                State::Queued { .. } => true,
                State::Running { .. } => is_young_enough.unwrap_or(true),
                // With no reuse, this still holds for a run that ended after the request arrived.
                State::Ended { at, outcome: Outcome::Succeeded(_), .. } => {
                    run.link_life(now).is_some() && is_young_enough.unwrap_or(is_within(*at, self.definition.reuse_for))
                }
                State::Ended { .. } => false,
            }
    }
}

/// The typed parameters, and the hash of the inline rows.
pub(crate) fn bind(definition: &Definition, request: &Request, claims: &Claims) -> Result<(Params, String), Refusal> {
    let (params, mut invalid) = match definition.bind(&request.params, claims, request.timezone) {
        Ok(params) => (params, Vec::new()),
        Err(BindError::Invalid(invalid)) => (Params::new(), invalid),
        Err(BindError::Forbidden(why)) => return Err(Refusal::Forbidden(why)),
    };
    match inline::check(definition, &request.data) {
        Ok(data) if invalid.is_empty() => return Ok((params, data)),
        checked => invalid.extend(checked.err().into_iter().flatten()),
    }
    Err(Refusal::Invalid(invalid))
}

pub(crate) fn find(catalog: &Catalog, name: &str, caller: &Caller) -> Result<Arc<Definition>, Refusal> {
    match catalog.lookup(name) {
        Lookup::Found(definition) => Ok(definition.clone()),
        Lookup::Broken(mistakes) if caller.operator => {
            Err(Refusal::BrokenDefinition(mistakes.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")))
        }
        Lookup::Broken(_) => Err(Refusal::BrokenDefinition(format!(
            "the definition of `{name}` has a mistake; `reportq check` shows it"
        ))),
        Lookup::Unknown => {
            let visible = catalog.definitions().filter(|definition| definition.require.unmet(&caller.claims).is_none());
            let hint = did_you_mean(name, visible.map(|definition| &definition.name));
            Err(Refusal::UnknownReport(format!("there is no report `{name:.100}`{hint}")))
        }
    }
}

/// `None` while `webhooks.toml` has a mistake.
pub(crate) fn receivers(catalog: &Catalog) -> Option<Vec<Receiver>> {
    let receivers = catalog.webhooks().ok()?.iter().map(|webhook| Receiver {
        url: webhook.url.to_string(),
        secret: webhook.secret.clone(),
        events: webhook.events.iter().map(|event| event.name().to_owned()).collect(),
    });
    Some(receivers.collect())
}
