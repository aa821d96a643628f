//! Puts in the file the glyphs that its pages use of a face.

use pdf_writer::{
    Filter, Finish, Name, Rect, Ref, Str,
    types::{CidFontType, FontFlags, SystemInfo, UnicodeCmap},
};
use reportq_failure::ErrorCode;
use rustybuzz::ttf_parser::{RawFace, Tag, name_id};

use super::{
    file::{File, deflated},
    glyphs::UsedGlyphs,
    shape::{Shaper, WEIGHT_AXIS},
};
use crate::error::{Result, WriteError};

const IDENTITY: SystemInfo<'static> = SystemInfo { registry: Str(b"Adobe"), ordering: Str(b"Identity"), supplement: 0 };
/// PDF measures glyphs in thousandths of an em.
const UNITS: f32 = 1000.0;

/// Returns the font.
pub fn embed(file: &mut File<'_>, shaper: &Shaper<'_>, used: &UsedGlyphs) -> Result<Ref> {
    let name = subset_name(shaper, used);
    let refuse =
        |why| WriteError::refused(ErrorCode::BadFont, format!("the font {name} cannot be put in a PDF: {why}"));
    let variations = Vec::from_iter(shaper.weight.map(|weight| (subsetter::Tag::new(WEIGHT_AXIS), weight)));
    let subset = subsetter::subset_with_variations(&shaper.source.data, shaper.source.index, &variations, &used.codes)
        .map_err(refuse)?;
    let compact = RawFace::parse(&subset, 0).ok().and_then(|face| face.table(Tag::from_bytes(b"CFF ")));
    let program = file.add(|chunk, id| {
        let packed = deflated(compact.unwrap_or(&subset));
        let mut stream = chunk.stream(id, &packed);
        stream.filter(Filter::FlateDecode);
        match compact {
            Some(_) => stream.pair(Name(b"Subtype"), Name(b"CIDFontType0C")),
            None => stream.pair(Name(b"Length1"), subset.len() as i32),
        };
    })?;
    let name = Name(name.as_bytes());
    let descriptor = describe(file, shaper, name, program, compact.is_some())?;
    let glyphs = file.add(|chunk, id| {
        let mut font = chunk.cid_font(id);
        font.subtype(if compact.is_some() { CidFontType::Type0 } else { CidFontType::Type2 });
        font.base_font(name).system_info(IDENTITY).font_descriptor(descriptor).default_width(0.0);
        if compact.is_none() {
            font.cid_to_gid_map_predefined(Name(b"Identity"));
        }
        font.widths().consecutive(0, used.codes.remapped_gids().map(|glyph| shaper.advance(glyph) * UNITS));
    })?;
    let meanings = file.add(|chunk, id| {
        let mut map = UnicodeCmap::new(Name(b"Custom"), IDENTITY);
        used.meanings.iter().for_each(|(code, text)| map.pair_with_multiple(*code, text.chars()));
        chunk.stream(id, &deflated(&map.finish())).filter(Filter::FlateDecode);
    })?;
    file.add(|chunk, id| {
        let mut font = chunk.type0_font(id);
        font.base_font(name).encoding_predefined(Name(b"Identity-H")).descendant_font(glyphs).to_unicode(meanings);
    })
}

fn describe(file: &mut File<'_>, shaper: &Shaper<'_>, name: Name<'_>, program: Ref, is_compact: bool) -> Result<Ref> {
    let (face, units) = (&shaper.face, |length: i16| shaper.ems(length) * UNITS);
    let mut flags = FontFlags::SYMBOLIC;
    flags.set(FontFlags::FIXED_PITCH, face.is_monospaced());
    flags.set(FontFlags::ITALIC, face.is_italic());
    let bounds = face.global_bounding_box();
    let ascent = face.typographic_ascender().unwrap_or(face.ascender());
    file.add(|chunk, id| {
        let mut descriptor = chunk.font_descriptor(id);
        descriptor
            .name(name)
            .flags(flags)
            .bbox(Rect::new(units(bounds.x_min), units(bounds.y_min), units(bounds.x_max), units(bounds.y_max)))
            .italic_angle(face.italic_angle())
            .ascent(units(ascent))
            .descent(units(face.typographic_descender().unwrap_or(face.descender())))
            .cap_height(units(face.capital_height().unwrap_or(ascent)))
            // A font does not tell how thick its stems are, and only a program that replaces it would ask.
            .stem_v(f32::from(face.weight().to_number()) / 5.0);
        if is_compact {
            descriptor.font_file3(program)
        } else {
            descriptor.font_file2(program)
        };
        descriptor.finish();
    })
}

/// Such as `KQZBAE+DejaVuSans`. The six letters keep subsets apart when two files are merged.
fn subset_name(shaper: &Shaper<'_>, used: &UsedGlyphs) -> String {
    let names = shaper.face.names().into_iter().filter(|name| name.name_id == name_id::POST_SCRIPT_NAME);
    let name = names.filter_map(|name| name.to_string()).next().unwrap_or_else(|| "Unnamed".into());
    let checksum = crc32fast::hash(&Vec::from_iter(
        used.codes.remapped_gids().chain(shaper.weight.map(|weight| weight as u16)).flat_map(u16::to_be_bytes),
    ));
    let tag: String = (0..6).map(|place| char::from(b'A' + (checksum / 26u32.pow(place) % 26) as u8)).collect();
    format!("{tag}+{name:.100}")
}
