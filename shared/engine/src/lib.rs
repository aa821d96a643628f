//! Makes a report's bytes: SQL over its tables written in a format, or a remote service's answer.

mod assets;
mod budget;
mod check;
mod parameters;
mod publish;
pub mod query;
mod remote;
mod render;
mod scratch;

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use async_trait::async_trait;
pub use check::{Findings, check, check_query};
pub use publish::{Publication, publication};
use reportq_failure::{ErrorCode, Failure};
use reportq_formats::WriteError;
use reportq_reports::{Generated, Generator, Job, Output, Secrets};
use tokio::runtime::{Builder, Runtime};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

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
            for name in job.definition.secret_names() {
                secrets.insert(name.clone(), store.get(name).await?);
            }
            match &job.definition.remote {
                Some(service) => remote::fetch(service, &job, &secrets, output).await,
                None => render::render(job, secrets, memory_budget, output).await,
            }
        };
        AbortOnDropHandle::new(RUNTIME.spawn(work.in_current_span()))
            .await
            .unwrap_or_else(|panic| Err(Failure::new(ErrorCode::Internal, format!("a fault in reportq: {panic}"))))
    }

    async fn settle(&self) {
        reportq_sources::settle().await;
    }
}

/// A catalog may have been published before a rule was made, and a local one need never have been checked.
async fn refuse_mistakes(job: &Job) -> Result<(), Failure> {
    let assets = assets::CatalogAssets::at(&job.catalog.root);
    let mistakes =
        parameters::mistakes(&job.definition, &*assets).await.map_err(|cause| WriteError::unreadable_asset(cause).0)?;
    if mistakes.is_empty() {
        return Ok(());
    }
    let detail = Vec::from_iter(mistakes.iter().map(ToString::to_string)).join("\n");
    Err(Failure::new(ErrorCode::BadDefinition, detail).for_operators_only())
}
