//! A catalog's PNG, JPEG or SVG file, in the forms that documents can hold.

use std::{
    io::{self, Cursor},
    sync::Arc,
};

use bytes::Bytes;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, RgbaImage, metadata::Orientation};
use reportq_catalog::{Brand, Mistake};
use reportq_failure::ErrorCode;
use resvg::{tiny_skia, usvg};

use crate::{
    Assets,
    error::{Result, WriteError},
    fonts::Face,
};

const MAX_FILE_BYTES: usize = 10 << 20;
const MAX_PIXELS: u64 = 40_000_000;
/// The longer side of a drawing that is turned into pixels.
const DRAWING_PIXELS: f32 = 1600.0;
const POINTS_PER_PIXEL: f32 = 0.75;

#[derive(Clone)]
pub struct Picture {
    /// A PNG or a JPEG.
    pub file: Bytes,
    pub format: ImageFormat,
    /// What `file` was drawn from.
    pub svg: Option<Bytes>,
    /// Its width and height in points.
    pub size: (f32, f32),
}

/// The error is the catalog's mistake.
pub async fn try_logo(brand: &Brand, assets: &dyn Assets) -> Result<Result<Option<Picture>, Mistake>> {
    let Some(path) = &brand.logo else { return Ok(Ok(None)) };
    let picture = match assets.read(path).await {
        Ok(file) => Picture::read(file),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Err("the catalog has no such file".to_owned()),
        Err(cause) => return Err(WriteError::unreadable_asset(cause)),
    };
    Ok(picture.map(Some).map_err(|why| brand.logo_mistake(format!("the logo `{path}` cannot be used: {why}"))))
}

pub async fn logo(brand: &Brand, assets: &dyn Assets) -> Result<Option<Picture>> {
    try_logo(brand, assets)
        .await?
        .map_err(|mistake| WriteError::refused(ErrorCode::BadDefinition, format!("brand.toml: {}", mistake.message)))
}

impl Picture {
    /// The error says what is wrong with the file.
    pub fn read(file: Bytes) -> Result<Self, String> {
        if file.len() > MAX_FILE_BYTES {
            return Err(format!("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20));
        }
        let format = match image::guess_format(&file) {
            Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg)) => format,
            Ok(_) => return Err("it is not a PNG, JPEG or SVG file".into()),
            Err(_) => return Self::of_svg(file, &Face::built_in()),
        };
        let mut decoder =
            ImageReader::with_format(Cursor::new(file.clone()), format).into_decoder().map_err(damaged)?;
        let (width, height) = decoder.dimensions();
        if u64::from(width) * u64::from(height) > MAX_PIXELS {
            return Err(format!("it has more than the limit of {} million pixels", MAX_PIXELS / 1_000_000));
        }
        let orientation = decoder.orientation().map_err(damaged)?;
        let mut pixels = DynamicImage::from_decoder(decoder).map_err(damaged)?;
        pixels.apply_orientation(orientation);
        let size = (pixels.width() as f32 * POINTS_PER_PIXEL, pixels.height() as f32 * POINTS_PER_PIXEL);
        if orientation == Orientation::NoTransforms {
            return Ok(Self { file, format, svg: None, size });
        }
        // Not every program turns a photograph as its camera asks.
        let mut turned = Cursor::new(Vec::new());
        pixels.write_to(&mut turned, format).map_err(damaged)?;
        Ok(Self { file: turned.into_inner().into(), format, svg: None, size })
    }

    /// Its text is set in `faces`, of which the first stands for any family. It reads no other file.
    pub fn of_svg(svg: Bytes, faces: &[Face]) -> Result<Self, String> {
        let tree = parse_svg(&svg, faces).map_err(|why| format!("it is not a PNG, JPEG or SVG file ({why})"))?;
        let (width, height) = (tree.size().width(), tree.size().height());
        let file = draw_svg(&tree, DRAWING_PIXELS / width.max(height)).encode_png().map_err(damaged)?.into();
        Ok(Self {
            file,
            format: ImageFormat::Png,
            svg: Some(svg),
            size: (width * POINTS_PER_PIXEL, height * POINTS_PER_PIXEL),
        })
    }

    pub fn extension(&self) -> &'static str {
        if self.format == ImageFormat::Png { "png" } else { "jpeg" }
    }

    pub fn content_type(&self) -> &'static str {
        self.format.to_mime_type()
    }

    /// The largest size of its shape that a box holds.
    pub fn fitted(&self, (width, height): (f32, f32)) -> (f32, f32) {
        let scale = (width / self.size.0).min(height / self.size.1);
        (self.size.0 * scale, self.size.1 * scale)
    }

    /// With no side longer than `most`.
    pub fn pixels(&self, most: u32) -> RgbaImage {
        let pixels =
            image::load_from_memory_with_format(&self.file, self.format).expect("it was decoded when it was read");
        if pixels.width().max(pixels.height()) > most { pixels.thumbnail(most, most) } else { pixels }.into_rgba8()
    }
}

fn damaged(cause: impl std::fmt::Display) -> String {
    format!("it is damaged ({cause})")
}

fn parse_svg(svg: &[u8], faces: &[Face]) -> Result<usvg::Tree, usvg::Error> {
    let mut options = usvg::Options::default();
    options.image_href_resolver.resolve_string = Box::new(|_, _| None);
    let fonts = options.fontdb_mut();
    for face in faces {
        let loaded = fonts.load_font_source(fontdb::Source::Binary(Arc::new(face.data.clone())));
        // A collection has a face for each country, and the right one has been chosen.
        loaded.iter().zip(0..).filter(|(_, index)| *index != face.index).for_each(|(id, _)| fonts.remove_face(*id));
    }
    // A family that is not there falls back on this generic one.
    let first = fonts.faces().next().and_then(|face| face.families.first()).map(|(family, _)| family.clone());
    fonts.set_serif_family(first.unwrap_or_default());
    usvg::Tree::from_data(svg, &options)
}

fn draw_svg(tree: &usvg::Tree, scale: f32) -> tiny_skia::Pixmap {
    let side = |length: f32| ((length * scale).round() as u32).max(1);
    let mut pixmap =
        tiny_skia::Pixmap::new(side(tree.size().width()), side(tree.size().height())).expect("it has a size");
    resvg::render(tree, tiny_skia::Transform::from_scale(scale, scale), &mut pixmap.as_mut());
    pixmap
}

/// With a longer side of `side`.
pub fn drawing_pixels(tree: &usvg::Tree, side: f32) -> RgbaImage {
    let pixmap = draw_svg(tree, side / tree.size().width().max(tree.size().height()));
    RgbaImage::from_raw(pixmap.width(), pixmap.height(), pixmap.take_demultiplied())
        .expect("it has four bytes for each pixel")
}
