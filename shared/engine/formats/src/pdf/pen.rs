//! Draws on a page, in points from its top left corner. Text lies above all else, whatever the order of the calls.

use std::{collections::BTreeSet, iter, mem};

use pdf_writer::{Content, Name, types::LineJoinStyle};

use super::{
    glyphs::{Spelling, has_outlines, is_picture},
    images::glyph_name,
    shape::{Glyph, Run, Typesetter, Weight, width_of},
    text_stream::{Ink, TextStream},
    wrap::Line,
};
use crate::{
    chart::{Anchor, Label, Scene, Shape},
    theme::Color,
};

#[derive(Clone, Copy, PartialEq)]
pub struct TextStyle {
    pub size: f32,
    pub weight: Weight,
    pub color: Color,
}

impl TextStyle {
    fn ink(self, face: usize) -> Ink {
        Ink { face, size: self.size, color: self.color }
    }
}

pub struct Pen<'a> {
    typesetter: &'a Typesetter<'a>,
    pub page_height: f32,
    shapes: Content,
    text: TextStream,
    /// The glyphs that it has drawn as pictures, each with its face.
    pictures: BTreeSet<(usize, u16)>,
}

impl<'a> Pen<'a> {
    pub fn new(typesetter: &'a Typesetter<'a>) -> Self {
        Self {
            typesetter,
            page_height: 0.0,
            shapes: Content::new(),
            text: TextStream::default(),
            pictures: BTreeSet::new(),
        }
    }

    /// Appends the page's operators, and is ready for the next.
    pub fn finish_page(&mut self, out: &mut Vec<u8>) {
        out.extend_from_slice(&mem::replace(&mut self.shapes, Content::new()).finish());
        self.text.finish(out);
    }

    /// Tells the typesetter which faces the pages name, and returns the glyphs that they need as pictures.
    pub fn finish(self) -> BTreeSet<(usize, u16)> {
        self.text.faces.iter().for_each(|face| self.typesetter.shapers[*face].used().is_named = true);
        self.pictures
    }

    /// `y` is the baseline.
    #[inline]
    pub fn text(&mut self, line: Line<'_>, (x, y): (f32, f32), anchor: Anchor, style: TextStyle) {
        let start = |width: f32| (x - width * style.size * anchor as u8 as f32 / 2.0, self.page_height - y);
        let (plain, is_left_to_right) = (self.typesetter.plain(style.weight), !line.is_right_to_left());
        if line.text.is_empty() {
        } else if is_left_to_right && let Some(width) = plain.width(line.text) {
            let at = start(width);
            self.bridge_to(at, style);
            self.text.move_to(at, style.ink(plain.face));
            self.text.show(line.text.bytes().map(|byte| plain.spellings[usize::from(byte)]), width * style.size);
        } else if is_left_to_right && let Some(width) = self.typesetter.letters_width(line.text, style.weight) {
            self.letters(line.text, start(width), style);
        } else {
            let runs = self.typesetter.shape(line.text, style.weight, line.level);
            self.runs(line.text, &runs, start(width_of(&runs)), style);
        }
    }

    /// Puts a space between the open run and text further along its line, or ends the run.
    #[inline]
    fn bridge_to(&mut self, (x, y): (f32, f32), style: TextStyle) {
        match self.typesetter.letter(' ', style.weight) {
            Some(space) if self.text.open_end(y, style.ink(space.face)).is_some_and(|end| end < x) => {
                self.text.show(iter::once(space.spelling), space.advance * style.size);
            }
            _ => self.text.end_run(),
        }
    }

    fn letters(&mut self, text: &str, (mut x, y): (f32, f32), style: TextStyle) {
        self.bridge_to((x, y), style);
        for c in text.chars() {
            let letter = self.typesetter.letter(c, style.weight).expect("the text was measured as letters");
            self.text.move_to((x, y), style.ink(letter.face));
            self.text.show(iter::once(letter.spelling), letter.advance * style.size);
            x += letter.advance * style.size;
        }
    }

    fn runs(&mut self, line: &str, runs: &[Run], (mut x, y): (f32, f32), style: TextStyle) {
        self.text.end_run();
        for run in runs {
            for cluster in run.glyphs.chunk_by(|a, b| a.cluster == b.cluster) {
                self.cluster(&line[cluster[0].cluster.clone()], run.face, cluster, (x, y), style);
                x += cluster.iter().map(|glyph| glyph.advance).sum::<f32>() * style.size;
            }
        }
        self.text.end_run();
    }

    /// Draws the glyphs that together show `text`.
    fn cluster(&mut self, text: &str, face: usize, glyphs: &[Glyph], (mut x, y): (f32, f32), style: TextStyle) {
        let (typesetter, mut placed, mut tells_text) = (self.typesetter, Vec::new(), false);
        let shaper = &typesetter.shapers[face];
        for (index, glyph) in glyphs.iter().enumerate() {
            let at = (x + glyph.offset.0 * style.size, y + glyph.offset.1 * style.size);
            x += glyph.advance * style.size;
            if is_picture(&shaper.face, glyph.id) {
                self.pictures.insert((face, glyph.id));
                self.place(&glyph_name(face, glyph.id), [style.size, 0.0, 0.0, style.size, at.0, at.1]);
            } else if has_outlines(&shaper.face) {
                let (code, is_own) = shaper.used().add(glyph.id, if index == 0 { text } else { "" });
                tells_text = is_own;
                placed.push((at, face, Spelling::of(code), shaper.advance(glyph.id)));
            }
        }
        // A picture cannot be copied, so a space at each of its ends takes its meaning.
        if placed.is_empty()
            && let Some(space) = typesetter.letter(' ', style.weight)
        {
            let start = x - glyphs.iter().map(|glyph| glyph.advance).sum::<f32>() * style.size;
            let ends = [start, (x - space.advance * style.size).max(start)];
            placed.extend(ends.map(|x| ((x, y), space.face, space.spelling, space.advance)));
        }
        let show = |stream: &mut TextStream| {
            for (at, face, spelling, advance) in placed {
                stream.move_to(at, style.ink(face));
                stream.show(iter::once(spelling), advance * style.size);
            }
        };
        if tells_text { show(&mut self.text) } else { self.text.meaning(text, show) }
    }

    fn place(&mut self, picture: &str, matrix: [f32; 6]) {
        self.shapes.save_state().transform(matrix).x_object(Name(picture.as_bytes())).restore_state();
    }

    pub fn picture(&mut self, name: &str, (left, top): (f32, f32), (width, height): (f32, f32)) {
        self.place(name, [width, 0.0, 0.0, height, left, self.page_height - top - height]);
    }

    /// Fills bars across the page from `left` to `right`, each given by its top and its height.
    pub fn bars(&mut self, (left, right): (f32, f32), bars: impl IntoIterator<Item = (f32, f32)>, color: Color) {
        let mut bars = bars.into_iter().peekable();
        if bars.peek().is_none() {
            return;
        }
        let [red, green, blue] = shares(color);
        self.shapes.set_fill_rgb(red, green, blue);
        for (top, height) in bars {
            let (top, bottom) = (rounded(self.page_height - top), rounded(self.page_height - top - height));
            self.shapes.rect(rounded(left), bottom, rounded(rounded(right) - rounded(left)), rounded(top - bottom));
        }
        self.shapes.fill_nonzero();
    }

    pub fn scene(&mut self, scene: &Scene, (left, top): (f32, f32), scale: f32) {
        let on_page = |(x, y): &(f32, f32)| (left + x * scale, top + y * scale);
        for shape in &scene.shapes {
            match shape {
                Shape::Area { corners, color } if !corners.is_empty() => {
                    let [red, green, blue] = shares(*color);
                    self.shapes.set_fill_rgb(red, green, blue);
                    self.path(corners.iter().map(on_page)).fill_nonzero();
                }
                Shape::Line { points, color, width } if !points.is_empty() => {
                    let [red, green, blue] = shares(*color);
                    self.shapes
                        .set_stroke_rgb(red, green, blue)
                        .set_line_width(width * scale)
                        .set_line_join(LineJoinStyle::RoundJoin);
                    self.path(points.iter().map(on_page)).stroke();
                }
                Shape::Label(Label { at, anchor, size, bold, color, text }) => {
                    let style = TextStyle { size: size * scale, weight: Weight::bold_if(*bold), color: *color };
                    self.text(text.as_str().into(), on_page(at), *anchor, style);
                }
                Shape::Area { .. } | Shape::Line { .. } => {}
            }
        }
    }

    fn path(&mut self, points: impl Iterator<Item = (f32, f32)>) -> &mut Content {
        for (index, (x, y)) in points.enumerate() {
            let (x, y) = (rounded(x), rounded(self.page_height - y));
            if index == 0 {
                self.shapes.move_to(x, y)
            } else {
                self.shapes.line_to(x, y)
            };
        }
        &mut self.shapes
    }
}

fn rounded(length: f32) -> f32 {
    (length * 100.0).round() / 100.0
}

fn shares(color: Color) -> [f32; 3] {
    color.rgb().map(|part| (f32::from(part) / 0.255).round() / 1000.0)
}
