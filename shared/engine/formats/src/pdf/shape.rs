//! Turns a line of text into glyphs. Lengths are in ems.

use std::{
    collections::HashMap,
    ops::Range,
    sync::{Arc, Mutex, PoisonError},
};

use krilla::text::{Font, GlyphId, KrillaGlyph};
use reportq_failure::ErrorCode;
use rustybuzz::{BufferFlags, Direction, ShapePlan, UnicodeBuffer, ttf_parser::Tag};
use typst::text::is_default_ignorable;
use unicode_bidi::{BidiClass, Level, ParagraphBidiInfo, bidi_class};
use unicode_script::{Script, UnicodeScript};

use super::faces::Faces;
use crate::{
    error::{Result, WriteError},
    fonts::{Face, draws},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Weight {
    Regular,
    Bold,
}

/// The glyph of a character that looks the same whatever stands beside it.
#[derive(Clone, Copy)]
pub struct Letter {
    pub face: usize,
    pub glyph: GlyphId,
    pub advance: f32,
}

/// Glyphs of one face, from left to right. Their ranges index the shaped line.
pub struct Run {
    pub face: usize,
    pub glyphs: Vec<KrillaGlyph>,
}

struct Shaper<'a> {
    font: Font,
    face: rustybuzz::Face<'a>,
    plans: Mutex<HashMap<(Script, Direction), Arc<ShapePlan>>>,
}

/// The faces of one weight. Most text is only `letters`, which are far quicker to look up than to shape.
struct Style {
    order: Vec<usize>,
    ascii: [Option<Letter>; 128],
    letters: HashMap<char, Letter>,
}

pub struct Typesetter<'a> {
    shapers: Vec<Shaper<'a>>,
    styles: [Style; 2],
}

impl<'a> Typesetter<'a> {
    pub fn new(faces: &'a Faces) -> Result<Self> {
        let shapers = faces.regular.iter().chain(&faces.bold).map(Shaper::new).collect::<Result<Vec<_>>>()?;
        let regular = 0..faces.regular.len();
        let style = |order: Vec<usize>| {
            let letter =
                |c: char| order.iter().find_map(|face| shapers[*face].letter(*face, c)).filter(|_| stands_alone(c));
            let letters = faces.chars.iter().filter_map(|c| Some((*c, letter(*c)?))).collect();
            Style { ascii: std::array::from_fn(|code| letter(char::from(code as u8))), letters, order }
        };
        let styles = [style(regular.clone().collect()), style((regular.end..shapers.len()).chain(regular).collect())];
        Ok(Self { shapers, styles })
    }

    pub fn font(&self, face: usize) -> Font {
        self.shapers[face].font.clone()
    }

    #[inline]
    pub fn letter(&self, c: char, weight: Weight) -> Option<Letter> {
        let style = &self.styles[weight as usize];
        style.ascii.get(c as usize).copied().unwrap_or_else(|| style.letters.get(&c).copied())
    }

    /// `None` if the text must be shaped.
    #[inline]
    pub fn letters_width(&self, line: &str, weight: Weight) -> Option<f32> {
        line.chars().try_fold(0.0, |width, c| Some(width + self.letter(c, weight)?.advance))
    }

    #[inline]
    pub fn width(&self, line: &str, weight: Weight) -> f32 {
        self.letters_width(line, weight).unwrap_or_else(|| width_of(&self.shape(line, weight, None)))
    }

    /// `level` is the direction of the line's paragraph; without it, the first letter decides.
    pub fn shape(&self, line: &str, weight: Weight, level: Option<Level>) -> Vec<Run> {
        let bidi = ParagraphBidiInfo::new(line, level);
        let (levels, stretches) = bidi.visual_runs(0..line.len());
        let mut runs = Vec::new();
        for stretch in stretches {
            let direction =
                if levels[stretch.start].is_rtl() { Direction::RightToLeft } else { Direction::LeftToRight };
            let first = runs.len();
            for (script, range) in split_by_script(line, stretch) {
                for (face, range) in self.split_by_face(line, range, weight) {
                    runs.push(Run { face, glyphs: self.shapers[face].shape(line, range, script, direction) });
                }
            }
            if direction == Direction::RightToLeft {
                runs[first..].reverse();
            }
        }
        runs
    }

    /// Letters join only within a face, so one that has them all comes before the first that has each.
    fn split_by_face(&self, line: &str, range: Range<usize>, weight: Weight) -> Vec<(usize, Range<usize>)> {
        let (text, order) = (&line[range.clone()], &self.styles[weight as usize].order);
        let has = |face: usize, c: char| draws(&self.shapers[face].face, c) || is_default_ignorable(c);
        let for_letters =
            order.iter().copied().find(|face| text.chars().all(|c| c.script() == Script::Common || has(*face, c)));
        let mut parts: Vec<(usize, Range<usize>)> = Vec::new();
        for (at, c) in text.char_indices().map(|(at, c)| (range.start + at, c)) {
            let is_attached = c.script() == Script::Inherited || is_default_ignorable(c);
            let previous = parts.last().map(|(face, _)| *face).filter(|_| is_attached);
            let mut candidates = previous.into_iter().chain(for_letters).chain(order.iter().copied());
            let face = candidates.find(|face| has(*face, c)).unwrap_or(order[0]);
            match parts.last_mut() {
                Some((last, part)) if *last == face => part.end = at + c.len_utf8(),
                _ => parts.push((face, at..at + c.len_utf8())),
            }
        }
        parts
    }
}

pub fn width_of(runs: &[Run]) -> f32 {
    runs.iter().flat_map(|run| &run.glyphs).map(|glyph| glyph.x_advance).sum()
}

impl<'a> Shaper<'a> {
    fn new(face: &'a Face) -> Result<Self> {
        let data: Arc<dyn AsRef<[u8]> + Send + Sync> = Arc::new(face.data.clone());
        let parsed = Font::new(data.into(), face.index).zip(rustybuzz::Face::from_slice(&face.data, face.index));
        let (font, face) =
            parsed.ok_or_else(|| WriteError::refused(ErrorCode::BadFont, "a font that the report needs is damaged"))?;
        Ok(Self { font, face, plans: Mutex::default() })
    }

    fn ems(&self, units: i32) -> f32 {
        units as f32 / self.face.units_per_em() as f32
    }

    fn letter(&self, face: usize, c: char) -> Option<Letter> {
        let glyph = self.face.glyph_index(c).filter(|_| draws(&self.face, c))?;
        Some(Letter {
            face,
            glyph: GlyphId::new(glyph.0.into()),
            advance: self.ems(self.face.glyph_hor_advance(glyph)?.into()),
        })
    }

    fn shape(&self, line: &str, range: Range<usize>, script: Script, direction: Direction) -> Vec<KrillaGlyph> {
        let tag =
            rustybuzz::Script::from_iso15924_tag(Tag(script.as_iso15924_tag())).unwrap_or(rustybuzz::script::UNKNOWN);
        let new_plan = || Arc::new(ShapePlan::new(&self.face, direction, Some(tag), None, &[]));
        let plan = self
            .plans
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry((script, direction))
            .or_insert_with(new_plan)
            .clone();
        let mut buffer = UnicodeBuffer::new();
        buffer.push_str(&line[range.clone()]);
        buffer.set_direction(direction);
        buffer.set_script(tag);
        buffer.set_flags(BufferFlags::REMOVE_DEFAULT_IGNORABLES);
        let shaped = rustybuzz::shape_with_plan(&self.face, &plan, buffer);
        let mut starts: Vec<_> = shaped.glyph_infos().iter().map(|info| range.start + info.cluster as usize).collect();
        starts.sort_unstable();
        let glyph = |(info, position): (&rustybuzz::GlyphInfo, &rustybuzz::GlyphPosition)| {
            let start = range.start + info.cluster as usize;
            let end = starts.get(starts.partition_point(|other| *other <= start)).copied().unwrap_or(range.end);
            let (advance, x, y) =
                (self.ems(position.x_advance), self.ems(position.x_offset), self.ems(position.y_offset));
            KrillaGlyph::new(GlyphId::new(info.glyph_id), advance, x, y, 0.0, start..end, None)
        };
        shaped.glyph_infos().iter().zip(shaped.glyph_positions()).map(glyph).collect()
    }
}

/// Spaces, digits and marks go with the script beside them.
fn split_by_script(line: &str, range: Range<usize>) -> Vec<(Script, Range<usize>)> {
    let is_shared = |script| matches!(script, Script::Common | Script::Inherited | Script::Unknown);
    let mut parts = vec![(Script::Common, range.clone())];
    for (at, c) in line[range.clone()].char_indices().filter(|(_, c)| !is_shared(c.script())) {
        let (script, part) = parts.last_mut().expect("there is always a part");
        if is_shared(*script) {
            *script = c.script();
        } else if *script != c.script() {
            part.end = range.start + at;
            parts.push((c.script(), range.start + at..range.end));
        }
    }
    parts
}

/// Not a mark, a joining or right-to-left letter, a part of a Hangul syllable or of an emoji sequence.
fn stands_alone(c: char) -> bool {
    use BidiClass::*;
    use Script::*;
    let script_is_simple = match c.script() {
        Latin | Greek | Cyrillic | Han | Hiragana | Katakana => true,
        Hangul => matches!(c, '가'..='힣'),
        Common => c < '\u{1f000}',
        _ => false,
    };
    script_is_simple && matches!(bidi_class(c), L | EN | ES | ET | CS | WS | ON) && !is_default_ignorable(c)
}
