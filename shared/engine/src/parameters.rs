//! The rules on how a definition uses its parameters, which hold alike in `check`, `publish` and the worker.

use std::io;

use reportq_catalog::{
    Definition, Mistake,
    placeholders::{Segment, segments},
};
use reportq_failure::Failure;
use reportq_formats::{Assets, WriteError, unread_parameters};
use reportq_syntax::{Usage, unused_parameter, usage};
use reportq_table::SourceError;

use crate::assets::CatalogAssets;

pub(crate) async fn mistakes(definition: &Definition, assets: &dyn Assets) -> io::Result<Vec<Mistake>> {
    let Usage { mut mistakes, mut unused } = usage(definition);
    let in_filename = segments(definition.filename.as_deref().unwrap_or_default());
    unused.retain(|name| !in_filename.contains(&Segment::Placeholder(name)));
    if !unused.is_empty() {
        unused = unread_parameters(definition, assets, unused).await?;
    }
    mistakes.extend(unused.iter().map(|name| unused_parameter(definition, name)));
    Ok(mistakes)
}

/// A catalog may have been published before a rule was made, and a local one need never have been checked.
pub(crate) async fn refuse_mistakes(definition: &Definition, root: &str) -> Result<(), Failure> {
    let found = mistakes(definition, &*CatalogAssets::at(root)).await;
    let found = found.map_err(|cause| WriteError::unreadable_asset(cause).0)?;
    if found.is_empty() { Ok(()) } else { Err(refusal(&found)) }
}

pub(crate) fn refusal(mistakes: &[Mistake]) -> Failure {
    Failure::from(SourceError::mistakes(mistakes)).for_operators_only()
}
