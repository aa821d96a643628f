//! Turns a line of text into glyphs. Lengths are in ems.

use std::{
    collections::HashMap,
    ops::Range,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use reportq_failure::ErrorCode;
use rustybuzz::{
    BufferFlags, Direction, ShapePlan, UnicodeBuffer, Variation,
    ttf_parser::{self, GlyphId, Tag},
};
use typst::text::is_default_ignorable;
use unicode_bidi::{BidiClass, Level, ParagraphBidiInfo, bidi_class};
use unicode_script::{Script, UnicodeScript};
use unicode_segmentation::UnicodeSegmentation;

use super::{
    faces::Faces,
    glyphs::{Spelling, UsedGlyphs, has_outlines, is_picture},
};
use crate::{
    error::{Result, WriteError},
    fonts::{Face, draws},
};

pub const WEIGHT_AXIS: &[u8; 4] = b"wght";
/// One asks for an emoji in colour, and the other joins two into one.
const EMOJI_MARKS: [char; 2] = ['\u{fe0f}', '\u{200d}'];

#[derive(Clone, Copy, PartialEq)]
pub enum Weight {
    Regular,
    Bold,
}

impl Weight {
    pub fn bold_if(is_bold: bool) -> Self {
        if is_bold { Self::Bold } else { Self::Regular }
    }
}

/// The glyph of a character that looks the same whatever stands beside it.
#[derive(Clone, Copy)]
pub struct Letter {
    pub face: usize,
    pub spelling: Spelling,
    pub advance: f32,
}

/// Glyphs of one face, from left to right.
pub struct Run {
    pub face: usize,
    pub glyphs: Vec<Glyph>,
}

pub struct Glyph {
    pub id: u16,
    pub advance: f32,
    /// To the right, and upwards.
    pub offset: (f32, f32),
    /// The part of the shaped line that it shows, alone or with its neighbours.
    pub cluster: Range<usize>,
}

pub struct Shaper<'a> {
    pub source: &'a Face,
    pub face: rustybuzz::Face<'a>,
    /// What a variable font is set to.
    pub weight: Option<f32>,
    plans: Mutex<HashMap<(Script, Direction), Arc<ShapePlan>>>,
    used: Mutex<UsedGlyphs>,
}

/// The faces of one weight. Most text is only `letters`, which are far quicker to look up than to shape.
struct Style {
    order: Vec<usize>,
    ascii: [Option<Letter>; 128],
    letters: HashMap<char, Letter>,
    plain: Plain,
}

/// The ASCII letters of the face that has the space, by their bytes. Text that has only these is quicker still.
pub struct Plain {
    pub face: usize,
    pub spellings: [Spelling; 256],
    /// Not a number for any other byte.
    advances: [f32; 256],
}

pub struct Typesetter<'a> {
    pub shapers: Vec<Shaper<'a>>,
    styles: [Style; 2],
}

impl Style {
    fn new(order: Vec<usize>, shapers: &[Shaper<'_>], faces: &Faces) -> Self {
        let letter = |c: char| {
            // A space is always a letter, since it also carries the text of a picture.
            let has = |face: &ttf_parser::Face<'_>| draws(face, c) && (c != ' ' || has_outlines(face));
            let face = *order.iter().find(|face| has(&shapers[**face].face)).filter(|_| stands_alone(c))?;
            shapers[face].letter(face, c)
        };
        let ascii: [_; 128] = std::array::from_fn(|code| letter(char::from(code as u8)));
        let letters = faces.chars.iter().filter_map(|c| Some((*c, letter(*c)?))).collect();
        let face = ascii[usize::from(b' ')].map_or(order[0], |space| space.face);
        let plain = |byte: usize| ascii.get(byte).copied().flatten().filter(|letter| letter.face == face);
        let spellings = std::array::from_fn(|byte| plain(byte).map(|letter| letter.spelling).unwrap_or_default());
        let advances = std::array::from_fn(|byte| plain(byte).map_or(f32::NAN, |letter| letter.advance));
        Self { order, ascii, letters, plain: Plain { face, spellings, advances } }
    }
}

impl Plain {
    #[inline]
    pub fn width(&self, line: &str) -> Option<f32> {
        Some(line.bytes().map(|byte| self.advances[usize::from(byte)]).sum::<f32>()).filter(|width| !width.is_nan())
    }
}

impl<'a> Typesetter<'a> {
    pub fn new(faces: &'a Faces) -> Result<Self> {
        let mut shapers: Vec<Shaper<'a>> = Vec::new();
        let mut place = |face: &'a Face, weight: Weight| {
            let new = Shaper::new(face, weight)?;
            // A family with one weight is in both lists.
            let identity = |shaper: &Shaper<'_>| (shaper.source.data.as_ptr(), shaper.source.index, shaper.weight);
            if let Some(known) = shapers.iter().position(|known| identity(known) == identity(&new)) {
                return Ok(known);
            }
            shapers.push(new);
            Ok(shapers.len() - 1)
        };
        let regular = faces.regular.iter().map(|face| place(face, Weight::Regular)).collect::<Result<Vec<_>>>()?;
        let bold = faces
            .bold
            .iter()
            .chain(&faces.regular)
            .map(|face| place(face, Weight::Bold))
            .collect::<Result<Vec<_>>>()?;
        let styles = [regular, bold].map(|order| Style::new(order, &shapers, faces));
        Ok(Self { shapers, styles })
    }

    #[inline]
    pub fn plain(&self, weight: Weight) -> &Plain {
        &self.styles[weight as usize].plain
    }

    #[inline]
    pub fn letter(&self, c: char, weight: Weight) -> Option<Letter> {
        let style = &self.styles[weight as usize];
        style.ascii.get(c as usize).copied().unwrap_or_else(|| style.letters.get(&c).copied())
    }

    /// `None` if the text must be shaped.
    #[inline]
    pub fn letters_width(&self, line: &str, weight: Weight) -> Option<f32> {
        let of_letters = || line.chars().try_fold(0.0, |width, c| Some(width + self.letter(c, weight)?.advance));
        self.plain(weight).width(line).or_else(of_letters)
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
        let for_letters =
            order.iter().copied().find(|face| text.chars().all(|c| c.script() == Script::Common || self.has(*face, c)));
        let mut parts: Vec<(usize, Range<usize>)> = Vec::new();
        for (start, grapheme) in text.grapheme_indices(true) {
            let for_emoji = self.emoji_face(grapheme, order);
            for (at, c) in grapheme.char_indices().map(|(at, c)| (range.start + start + at, c)) {
                let is_attached = c.script() == Script::Inherited || is_default_ignorable(c);
                let previous = parts.last().map(|(face, _)| *face).filter(|_| is_attached);
                let mut candidates =
                    for_emoji.into_iter().chain(previous).chain(for_letters).chain(order.iter().copied());
                let face = candidates.find(|face| self.has(*face, c)).unwrap_or(order[0]);
                match parts.last_mut() {
                    Some((last, part)) if *last == face => part.end = at + c.len_utf8(),
                    _ => parts.push((face, at..at + c.len_utf8())),
                }
            }
        }
        parts
    }

    /// The first face that has a marked emoji as a picture.
    fn emoji_face(&self, grapheme: &str, order: &[usize]) -> Option<usize> {
        let first = grapheme.chars().next().filter(|_| grapheme.contains(EMOJI_MARKS))?;
        let shows =
            |face: &ttf_parser::Face<'_>| face.glyph_index(first).is_some_and(|glyph| is_picture(face, glyph.0));
        order
            .iter()
            .copied()
            .find(|face| shows(&self.shapers[*face].face) && grapheme.chars().all(|c| self.has(*face, c)))
    }

    fn has(&self, face: usize, c: char) -> bool {
        draws(&self.shapers[face].face, c) || is_default_ignorable(c)
    }
}

pub fn width_of(runs: &[Run]) -> f32 {
    runs.iter().flat_map(|run| &run.glyphs).map(|glyph| glyph.advance).sum()
}

impl<'a> Shaper<'a> {
    fn new(face: &'a Face, weight: Weight) -> Result<Self> {
        let damaged = || WriteError::refused(ErrorCode::BadFont, "a font that the report needs is damaged");
        let mut parsed = rustybuzz::Face::from_slice(&face.data, face.index).ok_or_else(damaged)?;
        let axis = parsed.variation_axes().into_iter().find(|axis| axis.tag == Tag::from_bytes(WEIGHT_AXIS));
        let wanted: f32 = if weight == Weight::Bold { 700.0 } else { 400.0 };
        let weight = axis.map(|axis| wanted.max(axis.min_value).min(axis.max_value));
        if let Some(value) = weight {
            parsed.set_variations(&[Variation { tag: Tag::from_bytes(WEIGHT_AXIS), value }]);
        }
        Ok(Self { source: face, face: parsed, weight, plans: Mutex::default(), used: Mutex::default() })
    }

    pub fn used(&self) -> MutexGuard<'_, UsedGlyphs> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn ems(&self, units: impl Into<i32>) -> f32 {
        units.into() as f32 / self.face.units_per_em() as f32
    }

    /// How far a reader's program moves on after the glyph, unless it is told otherwise.
    pub fn advance(&self, glyph: u16) -> f32 {
        self.ems(self.face.glyph_hor_advance(GlyphId(glyph)).unwrap_or(0))
    }

    /// Where two characters share a glyph, the second is shaped, which can say what the glyph stands for.
    fn letter(&self, face: usize, c: char) -> Option<Letter> {
        let glyph =
            self.face.glyph_index(c).filter(|glyph| has_outlines(&self.face) && !is_picture(&self.face, glyph.0))?.0;
        let (code, is_own) = self.used().add(glyph, c.encode_utf8(&mut [0; 4]));
        is_own.then(|| Letter { face, spelling: Spelling::of(code), advance: self.advance(glyph) })
    }

    fn shape(&self, line: &str, range: Range<usize>, script: Script, direction: Direction) -> Vec<Glyph> {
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
            let offset = (self.ems(position.x_offset), self.ems(position.y_offset));
            Glyph { id: info.glyph_id as u16, advance: self.ems(position.x_advance), offset, cluster: start..end }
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
