//! A designed PDF, laid out by a Typst template.

mod compiler;
mod diagnostics;
mod parameters;
mod values;
mod world;

use std::{mem, sync::Arc};

use bytes::Bytes;
use reportq_catalog::Mistake;

use self::compiler::Compiler;
pub use self::parameters::unread_parameters;
use super::{
    refusal,
    rows::{self, Limits, SectionRows},
};
use crate::{
    DocumentInfo, WrittenFile,
    blocking::{self, Context},
    document::Document,
    error::Result,
    picture::{self, Picture},
    pipeline::Sink,
    value::grouped,
};

const PART_BYTES: usize = 1 << 20;

/// Typst takes some 15 KB of memory for each cell of a table.
fn limits() -> Limits {
    let way_out =
        format!("without `template`, the PDF is a plain table of up to {} rows", grouped(crate::pdf::MAX_ROWS));
    Limits { rows: 5_000, values: 100_000, text_bytes: 4 << 20, way_out }
}

pub async fn write(document: Document, out: &Sink) -> Result<WrittenFile> {
    let Document { info, sections, .. } = document;
    let logo = picture::logo(&info.brand, &*info.assets).await?;
    let sections = rows::gather(sections, &limits()).await?;
    let (file, warnings) = blocking::run(info.assets.clone(), move |context| {
        let mut compiler = Compiler::new(context, &info, &sections, logo.as_ref())?;
        let file = compiler.compile()?.map_err(refusal)?;
        Ok((file, mem::take(&mut compiler.warnings)))
    })
    .await?;
    let mut file = Bytes::from(file);
    while !file.is_empty() {
        out.send(file.split_to(file.len().min(PART_BYTES))).await?;
    }
    Ok(WrittenFile { warnings })
}

pub fn mistakes(
    context: Context,
    info: &DocumentInfo,
    sections: &[Arc<SectionRows>],
    logo: &Picture,
) -> Result<Vec<Mistake>> {
    Ok(Compiler::new(context, info, sections, Some(logo))?.compile()?.err().unwrap_or_default())
}
