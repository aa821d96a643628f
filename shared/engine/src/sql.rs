use std::{collections::BTreeMap, sync::atomic::Ordering::Relaxed};

use futures::{StreamExt, TryStreamExt};
use reportq_formats::WriteError;
use reportq_reports::{Failure, Generated, Job, Output};
use reportq_sources::{Query, SourceError};

use crate::{assets::CatalogAssets, scratch::Scratch};

pub(crate) async fn run(
    job: Job,
    secrets: BTreeMap<String, String>,
    memory_budget: usize,
    output: Output,
) -> Result<Generated, Failure> {
    let Job { definition, params, timezone, format, catalog, .. } = job;
    // Where a claim filters the rows, a word about the source may quote a row that is someone else's.
    let is_filtered = definition.params.values().any(|param| param.claim.is_some());
    let source_failure = |error: SourceError| {
        let failure = if error.passing {
            Failure::passing(error.code, error.detail)
        } else {
            Failure::permanent(error.code, error.detail)
        };
        if is_filtered { failure.for_operators_only() } else { failure }
    };
    let scratch = Scratch::new().map_err(|cause| {
        let folder = std::env::temp_dir();
        Failure::passing("storage_unavailable", format!("cannot make a folder in {}: {cause}", folder.display()))
    })?;
    let query = Query {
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
    let mut rows = reportq_sources::run(query).await.map_err(source_failure)?;
    if is_filtered {
        rows.warnings.drain(..).for_each(|warning| tracing::warn!(warning));
    }

    let counter = output.rows.clone();
    let batches = rows.batches.inspect_ok(move |batch| _ = counter.fetch_add(batch.num_rows() as u64, Relaxed)).boxed();
    let assets = CatalogAssets::at(&catalog.root);
    let layout = reportq_formats::Job { format, definition, params, timezone, made_at: job.started_at, assets };
    let written =
        reportq_formats::write(layout, rows.schema, batches, output.chunks).await.map_err(|error| match error {
            WriteError::Source(error) => source_failure(error),
            WriteError::Refused { code, detail } => Failure::permanent(code, detail),
            WriteError::Assets(cause) => crate::catalog_unavailable(cause),
            WriteError::Closed => crate::upload_stopped(),
        })?;
    Ok(Generated {
        content_type: format.content_type().to_owned(),
        extension: format.name().to_owned(),
        rows: Some(output.rows.load(Relaxed)),
        warnings: [rows.warnings, written.warnings].concat(),
    })
}
