use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use futures::TryFutureExt;
use reportq_catalog::Lookup;
use reportq_failure::{Audience, ErrorCode, Failure, RAISE_MEMORY, Unavailable};
use sha2::{Digest, Sha256};
use tokio::{sync::mpsc, time::sleep};
use tokio_util::task::TaskTracker;

use super::Worker;
use crate::{
    Chunk, ExternalQuery, Generation, Job, KnownQueries, Output, Progress, Report, ReportFile, Upload, Writer, events,
    inputs, writer::Advanced,
};

/// Lets formatting run ahead of hashing and uploading, but not far.
const CHUNKS_IN_FLIGHT: usize = 4;
const MAX_WARNINGS: usize = 20;

/// One try at a claimed report. Its file has a key of its own, so that a stale attempt cannot touch a published one.
pub(super) struct Attempt<'a> {
    worker: &'a Worker,
    id: String,
    time_limit: Duration,
    rows: Arc<AtomicU64>,
    bytes: AtomicU64,
    queries: KnownQueries,
    clean_up: TaskTracker,
}

enum Stop {
    Made(ReportFile, Vec<String>),
    Failed(Failure),
    Waiting,
    /// It was cancelled or deleted, or another attempt holds it.
    ClaimLost,
    Shutdown,
}

impl<'a> Attempt<'a> {
    pub fn new(worker: &'a Worker, id: String, time_limit: Duration, claimed: &Report) -> Self {
        let (rows, bytes, clean_up) = Default::default();
        Self { worker, id, time_limit, rows, bytes, queries: KnownQueries::new(claimed.queries.clone()), clean_up }
    }

    pub async fn run(self, claimed: Report) -> Result<Option<Report>, Unavailable> {
        let key = claimed.hashcode.folder() + &self.id;
        let mut upload = self.worker.files.create(&key);
        let mut latest = claimed.clone();
        // The work is polled last, so that a file which always has a chunk ready cannot starve the heartbeat.
        let stop = tokio::select! {
            biased;
            () = self.keep_claim(&mut latest) => Stop::ClaimLost,
            () = sleep(self.time_limit) => Stop::Failed(self.timed_out()),
            () = self.worker.shutdown.cancelled() => Stop::Shutdown,
            made = self.make(&claimed, &key, &mut upload) => made.unwrap_or_else(Stop::Failed),
        };
        let is_made = matches!(stop, Stop::Made(..));
        // A partial file goes first, since it may be what fills the disk that the record needs.
        if !is_made {
            discard(&mut *upload).await;
        }
        let recorded = self.record(latest, &stop).await;
        // If the record's fate is unknown, the file may have been published, and so it must stay.
        let is_published =
            |report: &Option<Report>| report.as_ref().and_then(Report::file).is_some_and(|file| file.key == key);
        if is_made && recorded.as_ref().is_ok_and(|report| !is_published(report)) {
            discard(&mut *upload).await;
        }
        self.clean_up.close();
        self.clean_up.wait().await;
        if let Err(error) = self.stop_unrecorded_queries(&claimed).await {
            tracing::warn!(%error, "a query may be left to run to its end");
        }
        recorded
    }

    /// A report's end stops the queries that its row names. One may have been started too late for that.
    async fn stop_unrecorded_queries(&self, claimed: &Report) -> Result<(), Unavailable> {
        let (Writer { store, outbox, .. }, mut queries) = (&self.worker.writer, self.queries.all());
        queries.retain(|_, query| query.is_running);
        if queries.is_empty() {
            return Ok(());
        }
        if let Some(report) = store.get(claimed.hashcode).await? {
            let is_recorded = |query: &ExternalQuery| report.queries.values().any(|stored| stored.id == query.id);
            queries.retain(|_, query| report.status().has_ended() && !is_recorded(query));
        }
        for stop in events::stops(outbox, claimed, &queries) {
            let _ = outbox.commit(Vec::new(), vec![stop]).await?;
        }
        Ok(())
    }

    async fn record(&self, latest: Report, stop: &Stop) -> Result<Option<Report>, Unavailable> {
        let (settings, id) = (&self.worker.settings, &self.id);
        let pause = self.worker.writer.world.jitter(settings.retry_backoff().pause(latest.attempts.saturating_sub(1)));
        let step = |report: &Report, now| {
            let report = report.knowing(self.queries.all());
            match stop {
                Stop::Made(file, warnings) => report.succeed(id, file, warnings, now),
                Stop::Failed(failure) => report.fail(id, failure, pause, settings, now),
                Stop::Waiting => report.wait(id, settings, now),
                Stop::Shutdown => report.release(id, now),
                Stop::ClaimLost => None,
            }
        };
        Ok(self.worker.writer.advance(latest, step).await?.report())
    }

    /// Returns only when the claim is lost.
    async fn keep_claim(&self, latest: &mut Report) {
        let settings = &self.worker.settings;
        loop {
            sleep(settings.heartbeat()).await;
            let progress = Progress { rows: self.rows.load(Relaxed), bytes: self.bytes.load(Relaxed) };
            let beat = |report: &Report, now| {
                report.knowing(self.queries.all()).heartbeat(&self.id, progress, now + settings.lease)
            };
            match self.worker.writer.advance(latest.clone(), beat).await.map(Advanced::report) {
                Ok(None) => return,
                Ok(Some(report)) => *latest = report,
                // The work goes on: should the lease lapse, the fence stops this attempt from publishing.
                Err(error) => tracing::warn!(%error, "a heartbeat was lost"),
            }
            if !latest.is_held_by(&self.id) {
                return;
            }
        }
    }

    async fn make(&self, report: &Report, key: &str, upload: &mut Box<dyn Upload>) -> Result<Stop, Failure> {
        let job = self.job(report).await?;
        let (chunks, receiver) = mpsc::channel(CHUNKS_IN_FLIGHT);
        let hides_details = job.definition.hides_source_details();
        let guard_rows = |failure: Failure| match failure.audience {
            Audience::CallerOfAllRows if hides_details => failure.for_operators_only(),
            // A refusal by the access rules names the database's tables, columns and policies.
            _ if hides_details && failure.code == ErrorCode::BadDefinition => failure.for_operators_only(),
            _ => failure,
        };
        let output =
            Output { chunks, rows: self.rows.clone(), queries: self.queries.clone(), clean_up: self.clean_up.clone() };
        let generate = self.worker.generator.generate(job, output).map_err(guard_rows);
        // The copy is polled first, so that its own failure is the one told, and not the closed channel.
        let (sha256, generation) = tokio::try_join!(biased; self.copy(receiver, key, upload), generate)?;
        let Generation::Made(mut generated) = generation else { return Ok(Stop::Waiting) };
        upload.finish().await?;
        generated.warnings.truncate(MAX_WARNINGS);
        let file = ReportFile {
            key: key.to_owned(),
            name: report.spec.file_name(&generated.extension),
            content_type: generated.content_type,
            bytes: self.bytes.load(Relaxed),
            rows: generated.rows,
            sha256,
        };
        Ok(Stop::Made(file, generated.warnings.iter().map(|warning| format!("{warning:.1000}")).collect()))
    }

    async fn copy(
        &self,
        mut chunks: mpsc::Receiver<Chunk>,
        key: &str,
        upload: &mut Box<dyn Upload>,
    ) -> Result<String, Failure> {
        let (mut hasher, limit) = (Sha256::new(), self.worker.settings.max_output_bytes);
        while let Some(chunk) = chunks.recv().await {
            let Chunk::Bytes(chunk) = chunk else {
                upload.discard().await?;
                (*upload, hasher) = (self.worker.files.create(key), Sha256::new());
                self.bytes.store(0, Relaxed);
                continue;
            };
            let length = chunk.len() as u64;
            if self.bytes.fetch_add(length, Relaxed) + length > limit {
                let detail =
                    format!("the file is over the limit of {limit} bytes that `REPORTQ_MAX_OUTPUT_BYTES` sets");
                return Err(Failure::new(ErrorCode::OutputTooLarge, detail));
            }
            hasher.update(&chunk);
            upload.write(chunk).await?;
        }
        Ok(hex::encode(hasher.finalize()))
    }

    async fn job(&self, report: &Report) -> Result<Job, Failure> {
        let spec = &report.spec;
        let catalog = self.worker.catalogs.version(&spec.catalog).await?;
        let unusable = |why: String| Failure::new(ErrorCode::BadDefinition, why);
        let definition = match catalog.lookup(&spec.report) {
            Lookup::Found(definition) => definition.clone(),
            Lookup::Broken([mistake, ..]) => return Err(unusable(mistake.to_string())),
            _ => return Err(unusable(format!("catalog {} has no report `{}`", spec.catalog, spec.report))),
        };
        let literals = inputs::load_params(&*self.worker.files, report).await?;
        Ok(Job {
            hashcode: report.hashcode,
            spec: spec.clone(),
            params: definition.restore(&literals, spec.options.timezone).map_err(|why| unusable(why.to_string()))?,
            data: inputs::load_data(&*self.worker.files, report).await?,
            catalog,
            definition,
            as_of: report.started_at.filter(|_| spec.scheduled.is_none()).unwrap_or(report.asked_at()),
            time_limit: self.time_limit,
        })
    }

    fn timed_out(&self) -> Failure {
        let detail = format!(
            "the report was stopped at its time limit of {} s. Make it smaller, or raise `REPORTQ_MAX_RUN_TIME`; on \
             AWS the worker's timeout bounds that, so for more CPU {RAISE_MEMORY}",
            self.time_limit.as_secs()
        );
        Failure::new(ErrorCode::Timeout, detail)
    }
}

async fn discard(upload: &mut dyn Upload) {
    if let Err(error) = upload.discard().await {
        tracing::warn!(%error, "an unpublished upload is left for the report's clean-up");
    }
}
