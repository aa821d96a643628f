//! Makes the file of a definition that has SQL: its rows become a document, and the document a format's bytes.

use std::{collections::BTreeMap, sync::atomic::Ordering::Relaxed};

use futures::{StreamExt, TryStreamExt};
use reportq_failure::{ErrorCode, Failure};
use reportq_formats::{Document, DocumentInfo, WriteError};
use reportq_reports::{Generated, Job, Options, Output};
use reportq_table::Run;

use crate::{assets::CatalogAssets, query, scratch::Scratch};

pub(crate) async fn render(
    job: Job,
    secrets: BTreeMap<String, String>,
    memory_budget: usize,
    output: Output,
) -> Result<Generated, Failure> {
    let Job { definition, params, catalog, .. } = job;
    let Options { format, timezone, .. } = job.spec.options;
    let scratch = Scratch::new().map_err(|cause| {
        let folder = std::env::temp_dir();
        Failure::new(ErrorCode::StorageUnavailable, format!("cannot make a folder in {}: {cause}", folder.display()))
    })?;
    let run = Run {
        definition: definition.clone(),
        params: params.clone(),
        timezone,
        root: catalog.root.clone(),
        inline: job.data,
        secrets,
        memory_budget,
        scratch: scratch.path().to_owned(),
        time_limit: job.time_limit,
    };
    let mut result = query::start(run).await?;
    // A warning about the source may quote a row that is another caller's.
    if definition.is_filtered_by_claim() {
        result.warnings.drain(..).for_each(|warning| tracing::warn!(warning));
    }

    let counter = output.rows.clone();
    let batches = result.batches.inspect_ok(move |batch| _ = counter.fetch_add(batch.num_rows() as u64, Relaxed));
    let info =
        DocumentInfo::new(&definition, format, params, timezone, job.started_at, CatalogAssets::at(&catalog.root));
    let document = Document::new(info).with_section(&definition, result.schema, batches.map_err(Failure::from).boxed());
    let written = reportq_formats::write(document.map_err(|WriteError(failure)| failure)?, output.chunks).await;
    Ok(Generated {
        content_type: format.content_type().to_owned(),
        extension: format.name().to_owned(),
        rows: Some(output.rows.load(Relaxed)),
        warnings: [result.warnings, written.map_err(|WriteError(failure)| failure)?.warnings].concat(),
    })
}
