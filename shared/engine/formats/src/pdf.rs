//! Tables as a PDF, with no template.
//!
//! Column widths and the page count depend on every row, so the rows' text waits in a spool. It is read to be
//! measured, to be parted into pages, and to be drawn. Each page is sent as soon as it is drawn.

mod block;
mod bookmarks;
mod columns;
mod content;
mod document;
mod embedding;
mod faces;
mod file;
mod gather;
mod glyphs;
mod images;
mod page_painter;
mod pages;
mod paper;
mod pen;
mod shape;
mod table;
mod table_painter;
mod text_stream;
mod wrap;

use reportq_failure::ErrorCode;

pub use self::faces::preferred_family;
use self::{content::Content, shape::Typesetter, table::Table};
use crate::{
    WrittenFile,
    blocking::{self, Context},
    document::{Document, DocumentInfo},
    error::{Result, WriteError},
    picture,
    pipeline::Sink,
};

pub const MAX_ROWS: u64 = 2_000_000;

pub async fn write(document: Document, out: &Sink) -> Result<WrittenFile> {
    let (Document { info, sections, .. }, mut warnings) = (document, Vec::new());
    let logo = picture::logo(&info.brand, &*info.assets).await?;
    let (parts, spool) = gather::sections(sections, &mut warnings).await?;
    let (content, out) = (Content::new(&info, logo, parts, spool), out.clone());
    blocking::run(info.assets.clone(), move |context| lay_out(&context, &info, content, warnings, &out)).await
}

fn lay_out(
    context: &Context,
    info: &DocumentInfo,
    mut content: Content,
    mut warnings: Vec<String>,
    out: &Sink,
) -> Result<WrittenFile> {
    let faces = faces::choose(context, info, &mut content, &mut warnings)?;
    let typesetter = Typesetter::new(&faces)?;
    let measure = |part| Table::new(context, &info.pdf, &content, part, &typesetter);
    let tables = content.parts.iter().map(measure).collect::<Result<Vec<_>>>()?;
    let layout = pages::paginate(context, info, &content, &tables, &typesetter)?;
    document::write(context, &layout, out)?;
    Ok(WrittenFile { warnings })
}

fn too_large(limit: &str) -> WriteError {
    WriteError::refused(
        ErrorCode::TooLarge,
        format!("a PDF holds at most {limit}; ask for fewer rows, or for xlsx or csv, which have no limit"),
    )
}
