//! Makes a report's bytes: SQL over its tables written in a format, or a remote service's answer.

mod assets;
mod budget;
mod check;
mod parameters;
mod publish;
mod remote;
mod scratch;
mod sql;

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use async_trait::async_trait;
use reportq_catalog::{Definition, HeaderValue};
use reportq_reports::{Failure, Generated, Generator, Job, Output, Secrets};
use tokio::runtime::{Builder, Runtime};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

pub use check::{Checked, check};
pub use publish::{Publication, publication};

/// A query holds its threads for long stretches. On threads of its own, it cannot delay a heartbeat or an answer.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = Builder::new_multi_thread();
    builder.enable_all().thread_name("engine").thread_stack_size(16 << 20).build().expect("threads can be started")
});

pub struct Engine {
    secrets: Arc<dyn Secrets>,
    memory_budget: usize,
}

impl Engine {
    pub fn from_env(secrets: Arc<dyn Secrets>) -> Result<Self, String> {
        scratch::Scratch::remove_abandoned();
        Ok(Self { secrets, memory_budget: budget::from_env()? })
    }
}

#[async_trait]
impl Generator for Engine {
    async fn generate(&self, job: Job, output: Output) -> Result<Generated, Failure> {
        let (store, memory_budget) = (self.secrets.clone(), self.memory_budget);
        let work = async move {
            refuse_mistakes(&job).await?;
            let mut secrets = BTreeMap::new();
            for name in secret_names(&job.definition) {
                secrets.insert(name.clone(), store.get(name).await?);
            }
            match &job.definition.remote {
                Some(service) => remote::fetch(service, &job, &secrets, output).await,
                None => sql::run(job, secrets, memory_budget, output).await,
            }
        };
        AbortOnDropHandle::new(RUNTIME.spawn(work.in_current_span())).await.unwrap_or_else(|panic| {
            Err(Failure::permanent("internal", format!("a fault in reportq: {panic}")).for_operators_only())
        })
    }

    async fn settle(&self) {
        reportq_sources::settle().await;
    }
}

/// A catalog may have been published before a rule was made, and a local one need never have been checked.
async fn refuse_mistakes(job: &Job) -> Result<(), Failure> {
    let assets = assets::CatalogAssets::at(&job.catalog.root);
    let mistakes = parameters::mistakes(&job.definition, &*assets).await.map_err(catalog_unavailable)?;
    if mistakes.is_empty() {
        return Ok(());
    }
    let detail = Vec::from_iter(mistakes.iter().map(ToString::to_string)).join("\n");
    Err(Failure::permanent("bad_definition", detail).for_operators_only())
}

fn catalog_unavailable(cause: std::io::Error) -> Failure {
    Failure::passing("catalog_unavailable", format!("a template or font could not be read: {cause}"))
}

fn secret_names(definition: &Definition) -> impl Iterator<Item = &String> {
    let databases = definition.tables.values().filter_map(|table| Some(&table.postgres.as_ref()?.secret));
    let headers = definition.remote.iter().flat_map(|remote| remote.headers.values());
    databases
        .chain(headers.filter_map(|value| if let HeaderValue::Secret { secret } = value { Some(secret) } else { None }))
}

/// The upload has a reason of its own, which is the one that gets recorded.
fn upload_stopped() -> Failure {
    Failure::passing("storage_unavailable", "the upload stopped")
}
