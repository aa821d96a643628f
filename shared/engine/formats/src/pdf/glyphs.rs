//! The glyphs that a document uses of one face, numbered in the order of their first use.

use std::collections::BTreeMap;

use rustybuzz::ttf_parser::{self, GlyphId, RasterImageFormat};
use subsetter::GlyphRemapper;

use crate::value::write_start;

#[derive(Default)]
pub struct UsedGlyphs {
    /// A glyph's code in a page is its number in the subset.
    pub codes: GlyphRemapper,
    /// What a reader copies for each code.
    pub meanings: BTreeMap<u16, String>,
    /// Whether a page names the face.
    pub is_named: bool,
}

impl UsedGlyphs {
    /// The glyph's code, and whether that stands for `text`. It stands for the first text that it is given.
    pub fn add(&mut self, glyph: u16, text: &str) -> (u16, bool) {
        let code = self.codes.remap(glyph);
        (code, !text.is_empty() && self.meanings.entry(code).or_insert_with(|| text.to_owned()) == text)
    }
}

/// A code as it stands in a PDF string, where some bytes need an escape.
#[derive(Clone, Copy, Default)]
pub struct Spelling {
    bytes: [u8; 4],
    length: u8,
}

impl Spelling {
    pub fn of(code: u16) -> Self {
        let mut spelling = Self::default();
        for byte in code.to_be_bytes() {
            let spelt: &[u8] = match byte {
                b'(' | b')' | b'\\' => &[b'\\', byte],
                b'\r' => b"\\r",
                _ => &[byte],
            };
            spelling.bytes[usize::from(spelling.length)..][..spelt.len()].copy_from_slice(spelt);
            spelling.length += spelt.len() as u8;
        }
        spelling
    }

    #[inline(always)]
    pub fn write(self, out: &mut Vec<u8>) {
        write_start(&self.bytes, self.length.into(), out);
    }
}

/// As an emoji is. A font in a PDF has only outlines of one colour.
pub fn is_picture(face: &ttf_parser::Face<'_>, glyph: u16) -> bool {
    let glyph = GlyphId(glyph);
    let is_png = face.glyph_raster_image(glyph, u16::MAX).is_some_and(|image| image.format == RasterImageFormat::PNG);
    is_png || face.is_color_glyph(glyph) || face.glyph_svg_image(glyph).is_some()
}

pub fn has_outlines(face: &ttf_parser::Face<'_>) -> bool {
    let tables = face.tables();
    tables.glyf.is_some() || tables.cff.is_some() || tables.cff2.is_some()
}
