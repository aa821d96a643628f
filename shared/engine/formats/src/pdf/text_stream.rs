//! The operators that place a page's text. The cells along a line go out as one run of glyphs, which makes a page
//! small and quick.

use std::{collections::BTreeSet, io::Write};

use super::glyphs::Spelling;
use crate::{
    theme::Color,
    value::{write_decimal, write_integer},
};

/// The points of a page's own, with y upwards.
pub type Point = (f32, f32);

#[derive(Clone, Copy, PartialEq)]
pub struct Ink {
    pub face: usize,
    pub size: f32,
    pub color: Color,
}

#[derive(Default)]
pub struct TextStream {
    out: Vec<u8>,
    ink: Option<Ink>,
    /// Where the last run started, in hundredths of a point. The next is placed from there.
    origin: (i64, i64),
    /// Where the open run has got to.
    end: Option<Point>,
    pub faces: BTreeSet<usize>,
}

pub fn font_name(face: usize) -> String {
    format!("F{face}")
}

impl TextStream {
    /// Where the open run ends, if it could go on at height `y` in that ink.
    #[inline]
    pub fn open_end(&self, y: f32, ink: Ink) -> Option<f32> {
        self.end.filter(|end| end.1 == y && self.ink == Some(ink)).map(|end| end.0)
    }

    /// Afterwards a run is open, and its next glyph goes at `(x, y)`.
    #[inline]
    pub fn move_to(&mut self, (x, y): Point, ink: Ink) {
        let Some(end) = self.open_end(y, ink) else { return self.start_run((x, y), ink) };
        let thousandths = nearest((end - x) * 1000.0 / ink.size);
        if thousandths != 0 {
            self.out.push(b')');
            write_integer(thousandths, &mut self.out);
            self.out.push(b'(');
            self.end = Some((end - thousandths as f32 * ink.size / 1000.0, y));
        }
    }

    /// `width` is in points.
    #[inline]
    pub fn show(&mut self, glyphs: impl Iterator<Item = Spelling>, width: f32) {
        glyphs.for_each(|glyph| glyph.write(&mut self.out));
        self.end = self.end.map(|(x, y)| (x + width, y));
    }

    fn start_run(&mut self, (x, y): Point, ink: Ink) {
        self.end_run();
        let before = self.ink.replace(ink);
        if before.is_none_or(|before| (before.face, before.size) != (ink.face, ink.size)) {
            writeln!(self.out, "/{} {} Tf", font_name(ink.face), ink.size).expect("a Vec takes any write");
            self.faces.insert(ink.face);
        }
        if before.is_none_or(|before| before.color != ink.color) {
            ink.color.rgb().into_iter().for_each(|part| self.number(nearest(f32::from(part) / 0.255), 3));
            self.out.extend_from_slice(b"rg\n");
        }
        let origin = (nearest(x * 100.0), nearest(y * 100.0));
        self.number(origin.0 - self.origin.0, 2);
        self.number(origin.1 - self.origin.1, 2);
        self.out.extend_from_slice(b"Td[(");
        (self.origin, self.end) = (origin, Some((origin.0 as f32 / 100.0, y)));
    }

    fn number(&mut self, units: i64, decimals: i8) {
        write_decimal(units.into(), decimals, &mut self.out);
        self.out.push(b' ');
    }

    pub fn end_run(&mut self) {
        if self.end.take().is_some() {
            self.out.extend_from_slice(b")]TJ\n");
        }
    }

    /// Has a reader copy `text` for the glyphs that `show` writes.
    pub fn meaning(&mut self, text: &str, show: impl FnOnce(&mut Self)) {
        self.end_run();
        let units: String = text.encode_utf16().map(|unit| format!("{unit:04X}")).collect();
        writeln!(self.out, "/Span<</ActualText<FEFF{units}>>>BDC").expect("a Vec takes any write");
        show(self);
        self.end_run();
        self.out.extend_from_slice(b"EMC\n");
    }

    /// Moves what it has to `page`, and is ready for the next.
    pub fn finish(&mut self, page: &mut Vec<u8>) {
        self.end_run();
        page.extend_from_slice(b"\nBT\n");
        page.append(&mut self.out);
        page.extend_from_slice(b"ET");
        (self.ink, self.origin) = Default::default();
    }
}

/// `round` is a call where the processor is not known to have the instruction.
#[inline]
fn nearest(number: f32) -> i64 {
    (number + 0.5f32.copysign(number)) as i64
}
