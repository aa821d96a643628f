//! A report whose parameter `how` says how it behaves. Every attempt makes other bytes, as a live source would.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use async_trait::async_trait;
use reportq_failure::{ErrorCode, Failure};
use reportq_reports::{Generated, Generation, Generator, Job, Output};
use reportq_world::World;
use serde_json::json;
use tokio::time::sleep;

use crate::{Faults, LEASE, lock, process::Process};

const END: &str = "end";
/// The file of the report `list`. Its second row is bad.
pub const LIST: &str = r#"{"q":"ann","to":"ann@customer.example"}
{"q":"bo","to":null}
{"q":"cy","to":"cy@customer.example"}
"#;

pub struct Source {
    pub faults: Arc<Faults>,
    pub is_down: AtomicBool,
    /// The catalog version of each attempt.
    pub attempts: Mutex<Vec<String>>,
}

/// Whether `content` is all there, and is of the request with these `params`.
pub fn content_is_whole(content: &[u8], params: &[u8]) -> bool {
    content == LIST.as_bytes()
        || (!params.is_empty() && content.starts_with(params) && content.ends_with(END.as_bytes()))
}

#[async_trait]
impl Generator for Source {
    async fn generate(&self, job: Job, output: Output) -> Result<Generation, Failure> {
        lock(&self.attempts).push(job.catalog.version.clone());
        let send = async |text: String| {
            output.rows.fetch_add(1, Relaxed);
            output
                .chunks
                .send(reportq_reports::Chunk::Bytes(text.into()))
                .await
                .map_err(|_| Failure::new(ErrorCode::StorageUnavailable, "the upload stopped"))
        };
        let is_list = job.spec.report == "list";
        if !is_list {
            send(format!("{}\n{}\n{}\n", json!(job.params), json!(job.data), self.faults.random())).await?;
        }
        match job.params["how"].to_string().as_str() {
            "slow" => sleep(LEASE * 2).await,
            "hang" => std::future::pending().await,
            "wrong" => return Err(Failure::new(ErrorCode::BadData, "line 3 is ragged")),
            "killer" => Process::kill().await,
            "busy" => {
                return Err(Failure {
                    retry_after: Duration::from_secs(40),
                    ..Failure::new(ErrorCode::RemoteUnavailable, "later")
                });
            }
            _ => sleep(self.faults.up_to(Duration::from_millis(500))).await,
        }
        if self.is_down.load(Relaxed) || self.faults.strikes("source cut off", 5.0) {
            return Err(Failure::new(ErrorCode::SourceUnavailable, "the source stopped mid-body"));
        }
        send(if is_list { LIST } else { END }.into()).await?;
        let (content_type, extension) = ("text/csv".into(), "csv".into());
        Ok(Generation::Made(Generated { content_type, extension, rows: Some(2), warnings: Vec::new() }))
    }
}
