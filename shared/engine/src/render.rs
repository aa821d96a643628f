//! Makes the file of a definition that has SQL: its rows become a document, and the document a format's bytes.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use reportq_catalog::{Definition, Literal, Params, Selection};
use reportq_failure::{ErrorCode, Failure};
use reportq_formats::{Document, DocumentInfo, Reader, Rows, WriteError};
use reportq_reports::{Generated, Options};
use reportq_table::{Joins, Remedy, Run, SourceError};
use tokio::sync::mpsc;

use crate::{
    assets::CatalogAssets,
    parameters,
    protocol::{Outcome, Rendering},
    query::{self, SectionResult},
};

pub(crate) async fn render(
    definition: Arc<Definition>,
    root: String,
    secrets: BTreeMap<String, String>,
    rendering: Box<Rendering>,
    chunks: mpsc::Sender<Bytes>,
    rows: Arc<AtomicU64>,
) -> Result<Outcome, Failure> {
    parameters::refuse_mistakes(&definition, &root).await?;
    let params = typed_params(&definition, &rendering)?;
    let definition =
        Arc::new(definition.for_tenant(&params).map_err(|why| Failure::new(ErrorCode::BadDefinition, why))?);
    let Rendering { data, as_of, time_limit, memory_budget, learned, scratch, words, brand, options, .. } = *rendering;
    let Options { format, timezone, columns, sort, locale, .. } = options;
    let reader = Reader { format, timezone, locale: locale.clone(), words, brand };
    let info = DocumentInfo::new(&definition, reader, params.clone(), as_of, CatalogAssets::at(&root));
    let joins = learned.joins;
    let run = Run {
        definition: definition.clone(),
        params,
        timezone,
        now: as_of,
        locale,
        selection: Some(Selection { columns: columns.clone(), sort, is_for_people: format.is_for_people() }),
        root,
        inline: data,
        secrets,
        memory_budget,
        learned,
        scratch,
        time_limit,
    };
    let mut result = match query::start(run).await {
        Ok(result) => result,
        Err(error) => return Ok(outcome_of(error)),
    };
    // A warning about the source may quote a row that is another caller's.
    if definition.hides_source_details() {
        result.warnings.drain(..).for_each(|warning| tracing::warn!("{warning}"));
    }

    // A format passes on the failure alone, without its remedy.
    let first_error = Arc::new(OnceLock::new());
    let mut document = Document::new(info, rows.clone());
    for SectionResult { section, schema, layout, batches } in result.sections {
        let noted = first_error.clone();
        let batches = batches.map_err(move |error| noted.get_or_init(|| error).clone().into()).boxed();
        let rows = Rows { schema, layout, batches };
        document.add(&definition, &section, columns.as_deref(), rows).map_err(|WriteError(failure)| failure)?;
    }
    let could_spill = joins == Joins::InMemory && result.has_hash_join;
    match reportq_formats::write(document, chunks).await {
        Ok(written) => Ok(Outcome::Rendered(Generated {
            content_type: definition.content_type(format).to_owned(),
            extension: definition.extension(format).to_owned(),
            rows: Some(rows.load(Relaxed)),
            warnings: [result.warnings, written.warnings].concat(),
        })),
        Err(WriteError(failure)) if failure.code == ErrorCode::OutOfMemory && could_spill => {
            Ok(Outcome::Needs(Remedy::SpillingJoins, failure))
        }
        Err(WriteError(failure)) => {
            first_error.get().filter(|error| error.remedy.is_some()).cloned().map(outcome_of).ok_or(failure)
        }
    }
}

fn outcome_of(mut error: SourceError) -> Outcome {
    match error.remedy.take() {
        Some(remedy) => Outcome::Needs(*remedy, error.into()),
        None => Outcome::Failed(error.into()),
    }
}

fn typed_params(definition: &Definition, rendering: &Rendering) -> Result<Params, Failure> {
    let literals = rendering.params.iter().map(|(name, json)| Ok((name.clone(), Literal::from_json(json)?)));
    let literals = literals.collect::<serde_json::Result<_>>().map_err(|why| Failure::new(ErrorCode::Internal, why))?;
    definition.restore(&literals, rendering.options.timezone).map_err(|why| Failure::new(ErrorCode::Internal, why))
}
