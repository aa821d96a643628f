//! A Word document, from a Word template whose text has Jinja tags.
//!
//! Each part of the template that has tags becomes a script: its XML, its tags, and cues for what must be mended
//! once it is known what the tags kept and repeated.

mod arithmetic;
mod blocks;
mod calls;
mod cues;
mod environment;
mod expression;
mod filler;
mod filters;
mod mentions;
mod names;
mod output;
mod package;
mod pictures;
mod script;
mod tags;
mod template;
mod text;
mod tokens;
mod values;
mod xml;

use std::{io, sync::Arc};

use reportq_catalog::Mistake;
use reportq_failure::ErrorCode;

pub use self::mentions::Mentions;
use self::{filler::Filler, template::WordTemplate};
use super::{
    refusal,
    rows::{self, Limits, SectionRows},
};
use crate::{
    Assets, DocumentInfo, WrittenFile,
    blocking::{self, Context},
    document::Document,
    error::{Result, WriteError},
    picture::{self, Picture},
    pipeline::Sink,
};

fn limits() -> Limits {
    let way_out = "ask for fewer rows, or for xlsx or csv, which have no limit".to_owned();
    Limits { rows: 200_000, values: 5_000_000, text_bytes: 128 << 20, way_out }
}

pub async fn write(document: Document, out: &Sink) -> Result<WrittenFile> {
    let Document { info, sections, .. } = document;
    let logo = picture::logo(&info.brand, &*info.assets).await?;
    let (sections, out) = (rows::gather(sections, &limits()).await?, out.clone());
    blocking::run(info.assets.clone(), move |context| {
        let template = open(&context, &info)?.map_err(refusal)?;
        let filler = Filler::new(context, &info, &template, &sections, logo)?;
        let unknown = filler.unknown_names()?;
        if !unknown.is_empty() {
            return Err(refusal(unknown));
        }
        let warnings = filler.fill(Some(&out))?.map_err(|slip| refusal(vec![slip.mistake]))?;
        Ok(WrittenFile { warnings })
    })
    .await
}

/// Every misspelt name or, if there is none, what stops a run on the made-up rows of `sections`.
pub fn mistakes(
    context: Context,
    info: &DocumentInfo,
    sections: &[Arc<SectionRows>],
    logo: Picture,
) -> Result<Vec<Mistake>> {
    let template = match open(&context, info)? {
        Ok(template) => template,
        Err(mistakes) => return Ok(mistakes),
    };
    let filler = Filler::new(context, info, &template, sections, Some(logo))?;
    let unknown = filler.unknown_names()?;
    if !unknown.is_empty() {
        return Ok(unknown);
    }
    let slip = filler.fill(None)?.err().filter(|slip| !slip.may_be_from_data);
    Ok(Vec::from_iter(slip.map(|slip| slip.mistake)))
}

fn open(context: &Context, info: &DocumentInfo) -> Result<Result<WordTemplate, Vec<Mistake>>> {
    let lacking =
        || WriteError::refused(ErrorCode::BadDefinition, "docx needs a Word `template`, and this report has none");
    let template = info.template.as_ref().ok_or_else(lacking)?;
    let of_whole = |why: &str| {
        vec![Mistake { message: format!("`{}` cannot be used: {why}", template.path), ..template.named_at.clone() }]
    };
    let Some(file) = context.read_if_there(&template.path)? else {
        return Ok(Err(of_whole("the catalog has no such file")));
    };
    Ok(WordTemplate::read(&template.path, &file).unwrap_or_else(|why| Err(of_whole(&why))))
}

/// A template with mistakes, which are reported elsewhere, is taken to read every parameter.
pub async fn mentions(path: &str, assets: &dyn Assets) -> io::Result<Mentions> {
    match assets.read(path).await {
        Ok(file) => Ok(WordTemplate::read(path, &file)
            .ok()
            .and_then(Result::ok)
            .map_or_else(Mentions::unknown, |template| template.mentions)),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Mentions::unknown()),
        Err(cause) => Err(cause),
    }
}
