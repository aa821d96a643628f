//! Designed documents: a PDF from a Typst template, and a Word document from a Word template. Both get the same data.

pub mod docx;
mod inputs;
pub mod pdf;
mod rows;
mod trial;

use std::io;

use reportq_catalog::{Definition, Format, Mistake};
use reportq_failure::ErrorCode;

pub use self::trial::{sample_params, try_out};
use crate::{Assets, error::WriteError};

const MAX_MISTAKES_IN_REFUSAL: usize = 3;

/// Those of `names` that none of the definition's templates reads.
pub async fn unread_parameters(
    definition: &Definition,
    assets: &dyn Assets,
    mut names: Vec<String>,
) -> io::Result<Vec<String>> {
    if let Some(path) = definition.template(Format::Pdf) {
        names = pdf::unread_parameters(path, assets, names).await?;
    }
    if let Some(path) = definition.template(Format::Docx).filter(|_| !names.is_empty()) {
        let mentions = docx::mentions(path, assets).await?;
        names.retain(|name| !mentions.reads_parameter(name));
    }
    Ok(names)
}

/// The paths of the pictures that its Word template names.
pub async fn named_pictures(definition: &Definition, assets: &dyn Assets) -> io::Result<Vec<String>> {
    match definition.template(Format::Docx) {
        Some(path) => Ok(docx::mentions(path, assets).await?.pictures()),
        None => Ok(Vec::new()),
    }
}

fn refusal(mistakes: Vec<Mistake>) -> WriteError {
    let first = mistakes.iter().take(MAX_MISTAKES_IN_REFUSAL).map(|mistake| format!("{:.600}", mistake.to_string()));
    WriteError::refused(ErrorCode::BadTemplate, first.collect::<Vec<_>>().join("\n"))
}
