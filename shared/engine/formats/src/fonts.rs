//! Finds a font for every character: the built-in one, then the catalog's, then this machine's.

mod collection;
mod missing;

use std::{collections::BTreeSet, path::PathBuf};

use bytes::Bytes;
use fontdb::{Database, Source};
use rustybuzz::ttf_parser;
use typst::text::is_default_ignorable;
use unicode_script::{Script, UnicodeScript};

use self::collection::FontCollection;
pub use self::{
    collection::is_font,
    missing::{StandIn, missing_character},
};
use crate::{DocumentInfo, blocking::Context, error::Result};

pub const BUILT_IN_FAMILY: &str = "DejaVu Sans";
const CJK_FAMILY: &str = "Noto Sans CJK";
/// Where `reportq publish` puts the fonts that it adds. They are large, so they are read last.
const PUBLISHED_FOLDER: &str = "fonts/installed/";

#[derive(Clone)]
pub struct Face {
    pub data: Bytes,
    pub index: u32,
    pub weight: u16,
    pub is_upright: bool,
}

impl Face {
    /// Regular, bold, and then their slanted forms.
    pub fn built_in() -> [Self; 4] {
        use dejavu::sans_condensed::{bold, bold_oblique, oblique, regular};
        [(regular(), 400, true), (bold(), 700, true), (oblique(), 400, false), (bold_oblique(), 700, false)]
            .map(|(data, weight, is_upright)| Self { data: Bytes::from_static(data), index: 0, weight, is_upright })
    }

    /// Takes out of `wanted` what this face can draw, and what nobody needs to.
    pub fn cover(&self, wanted: &mut BTreeSet<char>) {
        if let Ok(face) = ttf_parser::Face::parse(&self.data, self.index) {
            wanted.retain(|c| *c != '\n' && !is_default_ignorable(*c) && !draws(&face, *c));
        }
    }
}

pub fn draws(face: &ttf_parser::Face<'_>, c: char) -> bool {
    !c.is_control() && face.glyph_index(c).is_some_and(|glyph| glyph.0 != 0)
}

/// The fonts beyond the built-in ones. Nothing is read until it is asked for.
pub struct Library {
    context: Context,
    han_forms: HanForms,
    collections: [Option<FontCollection>; 3],
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Catalog,
    Published,
    Machine,
}

impl Library {
    pub fn new(context: Context, info: Option<&DocumentInfo>) -> Self {
        Self { context, han_forms: info.map(HanForms::of).unwrap_or_default(), collections: Default::default() }
    }

    /// Every style of a family, from the first place that has it.
    pub fn family(&mut self, name: &str) -> Result<Vec<Face>> {
        for place in places(name.to_uppercase().contains("CJK")) {
            let faces = self.collection(place)?.family(name)?;
            if !faces.is_empty() {
                return Ok(faces);
            }
        }
        Ok(if name.eq_ignore_ascii_case(BUILT_IN_FAMILY) { Face::built_in().into() } else { Vec::new() })
    }

    /// Faces for the characters in `wanted`, which is left with those that no font has.
    pub fn cover(&mut self, wanted: &mut BTreeSet<char>) -> Result<Vec<Face>> {
        let (mut faces, cjk) = (Vec::new(), self.han_forms.family(wanted));
        // The CJK font has nothing that the built-in one lacks below the Hangul letters.
        for place in places(wanted.last() >= Some(&'\u{1100}')) {
            if wanted.iter().any(|c| !c.is_control()) {
                faces.extend(self.collection(place)?.cover(wanted, &cjk)?);
            }
        }
        Ok(faces)
    }

    fn collection(&mut self, place: Place) -> Result<&mut FontCollection> {
        let collection = match (self.collections[place as usize].take(), place) {
            (Some(collection), _) => collection,
            (None, Place::Machine) => FontCollection::installed(),
            (None, _) => FontCollection::from_catalog(&self.context, |path| {
                path.starts_with(PUBLISHED_FOLDER) == (place == Place::Published)
            })?,
        };
        Ok(self.collections[place as usize].insert(collection))
    }
}

fn places(with_cjk: bool) -> impl Iterator<Item = Place> {
    [Place::Catalog, Place::Published, Place::Machine]
        .into_iter()
        .filter(move |place| with_cjk || *place != Place::Published)
}

/// Han characters have a form for each country. The locale tells which, or else the letters beside them, or the zone.
#[derive(Default)]
struct HanForms {
    by_locale: Option<&'static str>,
    by_zone: Option<&'static str>,
}

impl HanForms {
    fn of(info: &DocumentInfo) -> Self {
        let by_locale = info.language.locale.as_ref().map(|locale| locale.in_full()).and_then(|id| {
            match (id.script?.as_str(), id.region?.as_str()) {
                ("Jpan", _) => Some("JP"),
                ("Kore", _) => Some("KR"),
                ("Hant", "HK" | "MO") => Some("HK"),
                ("Hant", _) => Some("TC"),
                ("Hans", _) => Some("SC"),
                _ => None,
            }
        });
        let by_zone = match info.timezone.name() {
            "Asia/Tokyo" | "Japan" => Some("JP"),
            "Asia/Seoul" => Some("KR"),
            "Asia/Taipei" => Some("TC"),
            "Asia/Hong_Kong" | "Asia/Macau" => Some("HK"),
            _ => None,
        };
        Self { by_locale, by_zone }
    }

    fn family(&self, text: &BTreeSet<char>) -> String {
        let has = |script| text.iter().any(|c| c.script() == script);
        let by_letters =
            (has(Script::Hiragana) || has(Script::Katakana)).then_some("JP").or(has(Script::Hangul).then_some("KR"));
        format!("{CJK_FAMILY} {}", self.by_locale.or(by_letters).or(self.by_zone).unwrap_or("SC"))
    }
}

/// The installed Noto CJK font, as its path in the catalog and its file on this machine.
pub fn fonts_to_publish() -> Vec<(String, PathBuf)> {
    let mut installed = Database::new();
    installed.load_system_fonts();
    let is_cjk = |face: &&fontdb::FaceInfo| face.families.iter().any(|(name, _)| name.starts_with(CJK_FAMILY));
    let regular = installed.faces().filter(is_cjk).filter(|face| face.weight == fontdb::Weight::NORMAL);
    let files = regular.filter_map(|face| match &face.source {
        Source::File(file) => Some((format!("{PUBLISHED_FOLDER}{}", file.file_name()?.to_str()?), file.clone())),
        _ => None,
    });
    files.collect::<std::collections::BTreeMap<_, _>>().into_iter().collect()
}
