//! The logo, and the glyphs that are pictures.

use image::RgbaImage;
use pdf_writer::{Content, Filter, Name, Rect, Ref};
use reportq_failure::ErrorCode;
use typst::{
    foundations::Bytes,
    layout::Abs,
    text::{
        Font, FontVariant, FontVariations,
        color::{GlyphFrame, GlyphFrameItem, glyph_frame},
    },
    visualize::ImageKind,
};

use super::file::{File, deflated};
use crate::{
    error::{Result, WriteError},
    fonts::Face,
    picture::drawing_pixels,
};

pub const LOGO: &str = "Logo";
/// The longer side of a glyph that is turned into pixels.
const GLYPH_PIXELS: f32 = 160.0;

pub fn glyph_name(face: usize, glyph: u16) -> String {
    format!("G{face}-{glyph}")
}

/// It fills the square from (0, 0) to (1, 1).
pub fn add_pixels(file: &mut File<'_>, pixels: &RgbaImage) -> Result<Ref> {
    let mut add = |samples: Vec<u8>, color_space: &[u8], mask: Option<Ref>| {
        file.add(|chunk, id| {
            let packed = deflated(&samples);
            let mut image = chunk.image_xobject(id, &packed);
            image.width(pixels.width() as i32).height(pixels.height() as i32).bits_per_component(8);
            image.color_space_name(Name(color_space)).filter(Filter::FlateDecode);
            mask.into_iter().for_each(|mask| _ = image.s_mask(mask));
        })
    };
    let opacity = add(pixels.pixels().map(|pixel| pixel[3]).collect(), b"DeviceGray", None)?;
    add(pixels.pixels().flat_map(|pixel| [pixel[0], pixel[1], pixel[2]]).collect(), b"DeviceRGB", Some(opacity))
}

/// Each is measured in ems from its origin.
pub fn add_glyphs(file: &mut File<'_>, face: &Face, glyphs: impl Iterator<Item = u16>) -> Result<Vec<Ref>> {
    let damaged = || WriteError::refused(ErrorCode::BadFont, "a font that the report needs has a damaged picture");
    let font = Font::new(Bytes::new(face.data.clone()), face.index).ok_or_else(damaged)?;
    let font = font.instantiate(FontVariant::default(), Abs::pt(9.0), &FontVariations::default());
    let add = |glyph| {
        let Some(GlyphFrame { upem, item: GlyphFrameItem::Image(corner, image, size) }) = glyph_frame(&font, glyph)
        else {
            return Err(damaged());
        };
        let pixels = match image.kind() {
            ImageKind::Raster(raster) => raster.dynamic().to_rgba8(),
            ImageKind::Svg(drawing) => drawing_pixels(drawing.tree(), GLYPH_PIXELS),
            _ => return Err(damaged()),
        };
        let [left, bottom, width, height] =
            [corner.x, -corner.y - size.y, size.x, size.y].map(|length| (length / upem) as f32);
        let pixels = add_pixels(file, &pixels)?;
        file.add(|chunk, id| {
            let mut content = Content::new();
            content.transform([width, 0.0, 0.0, height, left, bottom]).x_object(Name(b"I"));
            let content = content.finish();
            let mut form = chunk.form_xobject(id, &content);
            form.bbox(Rect::new(left, bottom, left + width, bottom + height))
                .resources()
                .x_objects()
                .pair(Name(b"I"), pixels);
        })
    };
    let added = glyphs.map(add).collect();
    // Typst's caches are global.
    typst::comemo::evict(0);
    added
}
