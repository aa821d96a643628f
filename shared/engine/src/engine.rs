//! The parent's side: it finds the secrets and a scratch folder, and gives the work to a process of the engine.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use reportq_access::{StoredTable, TablePath};
use reportq_catalog::{Catalog, Claims, Definition, Fault};
use reportq_failure::{ErrorCode, Failure};
use reportq_formats::WriteError;
use reportq_reports::{Chunk, Generation, Generator, Job, Output, Secrets, duration_setting};
use reportq_table::{Joins, Learned, Remedy};
use serde_json::value::to_raw_value;
use tokio_util::task::TaskTracker;

use crate::{
    Findings, athena,
    budget::Memory,
    parameters,
    pool::Pool,
    protocol::{Outcome, Rendering, Task, Work},
    remote,
    scratch::Scratch,
    secrets::stored_names,
};

/// Each start settles one more column, join or secret, so few are ever needed.
const MAX_RESTARTS: usize = 32;
const ATHENA_WAIT: Duration = Duration::from_secs(30);

/// The binary's `main` must call [`crate::serve_if_engine_process`].
pub struct Engine {
    secrets: Arc<dyn Secrets>,
    pool: Pool,
    /// How long a worker stays with a query that Athena is still running.
    athena_wait: Duration,
}

impl Engine {
    pub fn from_env(secrets: Arc<dyn Secrets>) -> Result<Self, String> {
        Scratch::remove_abandoned();
        let athena_wait = duration_setting("REPORTQ_ATHENA_WAIT", ATHENA_WAIT)?;
        Ok(Self { secrets, pool: Pool::new(Memory::from_env()?), athena_wait })
    }

    /// Has a process load while the caller does other things, for a report that is about to come.
    pub fn warm_up(&self) {
        self.pool.start_one();
    }

    /// Reads the tables' columns, plans the SQL and compiles the template. `claims` may pick a tenant to check against.
    pub async fn check(
        &self,
        catalog: &Catalog,
        definition: &Definition,
        claims: &Claims,
        time_limit: Duration,
    ) -> Findings {
        if definition.remote.is_some() {
            return Findings::default();
        }
        let why = match self.inspect(catalog, definition, claims, Work::Check(claims.clone()), time_limit).await {
            Ok(Outcome::Checked(findings)) => return findings,
            other => failure_of(other).detail,
        };
        let mistake = definition.locate(Fault::at(&[], format!("the check was stopped: {why}")));
        Findings { mistakes: vec![mistake], ..Findings::default() }
    }

    /// Lists the tables that the source of a definition's table has, with their columns and keys.
    pub async fn describe(
        &self,
        catalog: &Catalog,
        definition: &Definition,
        table: &str,
        time_limit: Duration,
    ) -> Result<Vec<(TablePath, StoredTable)>, Failure> {
        match self.inspect(catalog, definition, &Claims::new(), Work::Describe(table.to_owned()), time_limit).await {
            Ok(Outcome::Described(tables)) => Ok(tables),
            other => Err(failure_of(other)),
        }
    }

    /// Does work that needs no request. A secret that cannot be read is left out, and its table then says so.
    async fn inspect(
        &self,
        catalog: &Catalog,
        definition: &Definition,
        claims: &Claims,
        work: Work,
        time_limit: Duration,
    ) -> Result<Outcome, Failure> {
        let params = definition.bind_claims(claims).unwrap_or_default();
        let mut secrets = BTreeMap::new();
        for (written, stored) in stored_names(&*self.secrets, definition, &params) {
            secrets.extend(self.secrets.get(&stored).await.ok().map(|value| (written, value)));
        }
        let task = Task::new(definition, &catalog.root, secrets, work);
        let clean_up = TaskTracker::new();
        let done = tokio::time::timeout(time_limit, self.pool.lend(None, &clean_up).perform(&task, None)).await;
        clean_up.close();
        clean_up.wait().await;
        let too_long = format!("it passed the {} s that `REPORTQ_MAX_RUN_TIME` allows", time_limit.as_secs());
        done.map_err(|_| Failure::new(ErrorCode::Timeout, too_long))?
    }

    async fn render(
        &self,
        job: &Job,
        stored_names: &BTreeMap<String, String>,
        mut secrets: BTreeMap<String, String>,
        output: Output,
    ) -> Result<Generation, Failure> {
        let scratch = Arc::new(Scratch::new().map_err(|cause| {
            let folder = std::env::temp_dir();
            Failure::new(
                ErrorCode::StorageUnavailable,
                format!("cannot make a folder in {}: {cause}", folder.display()),
            )
        })?);
        let (mut learned, mut restarts) = (Learned::default(), 0);
        loop {
            let work = Work::Render(self.rendering(job, learned.clone(), &scratch)?.into());
            let task = Task::new(&job.definition, &job.catalog.root, secrets.clone(), work);
            let loan = self.pool.lend(Some(scratch.clone()), &output.clean_up);
            let (remedy, failure) = match loan.perform(&task, Some(&output)).await? {
                Outcome::Rendered(generated) => return Ok(Generation::Made(generated)),
                Outcome::Needs(remedy, failure) if restarts < MAX_RESTARTS => (remedy, failure),
                other => return Err(failure_of(Ok(other))),
            };
            match remedy {
                Remedy::SpillingJoins => {
                    tracing::info!("a join does not fit in memory, so the report starts over with joins that spill");
                    learned.joins = Joins::Spilling;
                }
                Remedy::OddValue(value) => {
                    tracing::info!(table = value.table, "a value changes its column's type, so the report starts over");
                    learned.odd_values.push(value);
                }
                Remedy::FreshSecret(name) => {
                    let stale = secrets.get(&name).map_or("", String::as_str);
                    let fresh = self.secrets.rotated(&stored_names[&name], stale).await.ok_or(failure)?;
                    secrets.insert(name, fresh);
                }
                Remedy::RunQueries(queries) => match athena::finish(queries, job, &output, self.athena_wait).await? {
                    Some(executions) => learned.executions.extend(executions),
                    None => return Ok(Generation::Waiting),
                },
            }
            restarts += 1;
            output.chunks.send(Chunk::StartOver).await.map_err(|_| WriteError::closed().0)?;
        }
    }

    fn rendering(&self, job: &Job, learned: Learned, scratch: &Scratch) -> Result<Rendering, Failure> {
        let params = job.params.iter().map(|(name, value)| Ok((name.clone(), to_raw_value(value)?)));
        Ok(Rendering {
            params: params
                .collect::<serde_json::Result<_>>()
                .map_err(|cause| Failure::new(ErrorCode::Internal, cause))?,
            data: job.data.clone(),
            options: job.spec.options.clone(),
            // With a mistake in one of these two, only the formats that need neither are admitted.
            words: job.catalog.words().cloned().unwrap_or_default(),
            brand: job.catalog.brand().cloned().unwrap_or_default(),
            as_of: job.as_of,
            time_limit: job.time_limit,
            memory_budget: self.pool.memory.budget,
            learned,
            scratch: scratch.path().to_owned(),
        })
    }
}

fn failure_of(outcome: Result<Outcome, Failure>) -> Failure {
    match outcome {
        Ok(Outcome::Failed(failure) | Outcome::Needs(_, failure)) | Err(failure) => failure,
        Ok(_) => Failure::new(ErrorCode::Internal, "the engine's answer is not that of its task"),
    }
}

#[async_trait]
impl Generator for Engine {
    async fn generate(&self, job: Job, output: Output) -> Result<Generation, Failure> {
        let mut secrets = BTreeMap::new();
        let names = stored_names(&*self.secrets, &job.definition, &job.params);
        for (written, stored) in &names {
            secrets.insert(written.clone(), self.secrets.get(stored).await?);
        }
        // A download only waits, in little memory, so it needs no process of its own.
        let Some(service) = &job.definition.remote else { return self.render(&job, &names, secrets, output).await };
        parameters::refuse_mistakes(&job.definition, &job.catalog.root).await?;
        remote::fetch(service, &job, &secrets, output).await.map(Generation::Made)
    }
}
