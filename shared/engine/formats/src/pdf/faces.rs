use std::collections::BTreeSet;

use reportq_catalog::presentation::Pdf;
use reportq_failure::ErrorCode;

use super::content::Content;
use crate::{
    DocumentInfo,
    blocking::Context,
    error::{Result, WriteError},
    fonts::{Face, Library, StandIn, missing_character},
};

/// The faces of a document, each list in the order in which it is searched for a character.
pub struct Faces {
    pub regular: Vec<Face>,
    /// What these lack, bold text takes from the regular faces.
    pub bold: Vec<Face>,
    pub chars: BTreeSet<char>,
}

/// The styles of the definition's `font`; none if it names no font.
pub fn preferred_family(settings: &Pdf, library: &mut Library) -> Result<Vec<Face>> {
    let Some(name) = &settings.font else { return Ok(Vec::new()) };
    let why = || {
        WriteError::refused(
            ErrorCode::MissingFont,
            format!("no font family is called `{name}`; add its files to the catalog's fonts/"),
        )
    };
    Some(library.family(name)?).filter(|faces| !faces.is_empty()).ok_or_else(why)
}

/// Afterwards some face can draw each character of `content`.
pub fn choose(
    context: &Context,
    info: &DocumentInfo,
    content: &mut Content,
    warnings: &mut Vec<String>,
) -> Result<Faces> {
    let mut library = Library::new(context.clone(), Some(info));
    let preferred = preferred_family(&info.pdf, &mut library)?;
    let nearest =
        |weight: u16| preferred.iter().min_by_key(|face| (!face.is_upright, face.weight.abs_diff(weight))).cloned();
    let [regular, bold, ..] = Face::built_in();
    let mut regular: Vec<_> = nearest(400).into_iter().chain([regular]).collect();
    let bold = nearest(700).into_iter().chain([bold]).collect();

    let mark = info.pdf.stand_in;
    let chars: BTreeSet<_> = content.chars().into_iter().chain(mark).collect();
    let mut missing = chars.clone();
    regular.iter().for_each(|face| face.cover(&mut missing));
    regular.extend(library.cover(&mut missing)?);
    if !missing.is_empty() {
        let Some(mark) = mark.filter(|mark| !missing.contains(mark)) else {
            let (c, place) =
                content.find(&missing)?.or(mark.map(|mark| (mark, "`stand_in`".into()))).unwrap_or_default();
            return Err(missing_character(c, &place));
        };
        let stand_in = StandIn { mark, missing };
        warnings.push(stand_in.warning());
        content.apply(stand_in);
    }
    Ok(Faces { regular, bold, chars })
}
