use std::path::Path;

use anyhow::{Result, ensure};
use reportq_catalog::{Catalog, Manifest};

use crate::output;

/// A broken definition is a failure, since a client made without it would lack its report.
pub fn openapi(folder: &Path) -> Result<()> {
    let manifest = Manifest::read_folder(folder)?;
    let catalog = Catalog::new(manifest.version()?, folder.display().to_string(), &manifest);
    let mistakes = Vec::from_iter(catalog.mistakes().map(ToString::to_string));
    ensure!(mistakes.is_empty(), "{}", mistakes.join("\n"));
    output::print_json(&reportq_api::openapi_for(&catalog))
}
