use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::PathBuf,
    sync::Arc,
};

use bytes::Bytes;
use fontdb::{Database, FaceInfo, ID, Source, Stretch, Style};
use reportq_failure::ErrorCode;
use rustybuzz::ttf_parser;

use super::{CJK_FAMILY, Face, draws};
use crate::{
    blocking::Context,
    error::{Result, WriteError},
};

pub fn is_font(path: &str) -> bool {
    [".ttf", ".otf", ".ttc", ".otc"].iter().any(|extension| path.to_lowercase().ends_with(extension))
}

/// The fonts of one place.
#[derive(Default)]
pub struct FontCollection {
    fonts: Database,
    fetched: HashMap<ID, Bytes>,
    /// The faces of a collection share their file.
    files: HashMap<PathBuf, Bytes>,
}

impl FontCollection {
    pub fn installed() -> Self {
        let mut collection = Self::default();
        collection.fonts.load_system_fonts();
        collection
    }

    pub fn from_catalog(context: &Context, belongs: impl Fn(&str) -> bool) -> Result<Self> {
        let mut collection = Self::default();
        for path in context.list("fonts")?.iter().filter(|path| is_font(path) && belongs(path)) {
            let data = context.read(path)?;
            let faces = collection.fonts.load_font_source(Source::Binary(Arc::new(data.clone())));
            if faces.is_empty() {
                return Err(WriteError::refused(
                    ErrorCode::BadFont,
                    format!("{path} is not a TrueType or OpenType font"),
                ));
            }
            collection.fetched.extend(faces.into_iter().map(|id| (id, data.clone())));
        }
        Ok(collection)
    }

    pub fn family(&mut self, name: &str) -> Result<Vec<Face>> {
        let is_named = |face: &FaceInfo| face.families.iter().any(|(family, _)| family.eq_ignore_ascii_case(name));
        self.best_first("").into_iter().filter(is_named).map(|face| self.load(&face)).collect()
    }

    pub fn cover(&mut self, wanted: &mut BTreeSet<char>, cjk_family: &str) -> Result<Vec<Face>> {
        let mut faces = Vec::new();
        for info in self.best_first(cjk_family) {
            let helps = |data: &[u8], index| {
                ttf_parser::Face::parse(data, index).is_ok_and(|face| wanted.iter().any(|c| draws(&face, *c)))
            };
            if !wanted.is_empty() && self.fonts.with_face_data(info.id, helps) == Some(true) {
                let face = self.load(&info)?;
                face.cover(wanted);
                faces.push(face);
            }
        }
        Ok(faces)
    }

    /// Plain sans-serif faces first, and in one order whatever the order of the files.
    fn best_first(&self, cjk_family: &str) -> Vec<FaceInfo> {
        // macOS has a font that draws a box for any character.
        let mut faces: Vec<_> =
            self.fonts.faces().filter(|face| !face.post_script_name.contains("LastResort")).cloned().collect();
        faces.sort_by_cached_key(|face| {
            let family = face.families.first().map_or("", |(name, _)| name);
            let style = (face.style != Style::Normal, face.weight.0.abs_diff(400), face.stretch != Stretch::Normal);
            let kind = (
                family != cjk_family,
                !family.starts_with(CJK_FAMILY),
                face.monospaced,
                !family.starts_with("Noto Sans"),
            );
            (style, kind, face.post_script_name.clone())
        });
        faces
    }

    fn load(&mut self, info: &FaceInfo) -> Result<Face> {
        let data = match &info.source {
            Source::File(path) if self.files.contains_key(path) => self.files[path].clone(),
            Source::File(path) => {
                let data = Bytes::from(fs::read(path).map_err(WriteError::unreadable_asset)?);
                self.files.entry(path.clone()).or_insert(data).clone()
            }
            _ => self.fetched[&info.id].clone(),
        };
        Ok(Face { data, index: info.index, weight: info.weight.0, is_upright: info.style == Style::Normal })
    }
}
