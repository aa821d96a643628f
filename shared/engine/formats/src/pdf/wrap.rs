use std::sync::LazyLock;

use icu_segmenter::{LineSegmenter, LineSegmenterBorrowed};
use unicode_bidi::{Direction, Level, get_base_direction};
use unicode_segmentation::UnicodeSegmentation;

use super::shape::{Typesetter, Weight};

/// In ems. Sums of floats differ a little with their order.
pub const TOLERANCE: f32 = 0.01;

/// Also knows where words end in Thai, Lao, Khmer and Burmese, which are written with no spaces.
static BREAKS: LazyLock<LineSegmenterBorrowed<'static>> = LazyLock::new(|| LineSegmenter::new_lstm(Default::default()));

#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub text: &'a str,
    /// The direction of its paragraph, where the line alone may not tell.
    pub level: Option<Level>,
}

impl Line<'_> {
    pub fn is_right_to_left(self) -> bool {
        self.level.is_some_and(|level| level.is_rtl())
    }
}

impl<'a> From<&'a str> for Line<'a> {
    fn from(text: &'a str) -> Self {
        Self { text, level: None }
    }
}

impl Typesetter<'_> {
    /// At least one line, each at most `width` ems unless it is a single character.
    pub fn wrap<'t>(&self, text: &'t str, weight: Weight, width: f32) -> Vec<Line<'t>> {
        let mut lines = Vec::new();
        for paragraph in text.split('\n') {
            let level = Some(if get_base_direction(paragraph) == Direction::Rtl { Level::rtl() } else { Level::ltr() });
            let mut start = 0;
            for end in self.line_ends(paragraph, weight, width + TOLERANCE) {
                lines.push(Line { text: paragraph[start..end].trim_end_matches(' '), level });
                start = end;
            }
        }
        lines
    }

    /// The first line, and an ellipsis if there is more.
    pub fn shortened(&self, text: &str, weight: Weight, width: f32) -> String {
        match self.wrap(text, weight, width)[..] {
            [only] => only.text.to_owned(),
            _ => format!("{}…", self.wrap(text, weight, width - self.width("…", weight))[0].text),
        }
    }

    fn line_ends(&self, paragraph: &str, weight: Weight, width: f32) -> Vec<usize> {
        let (mut ends, mut used, mut start) = (Vec::new(), 0.0, 0);
        let mut place = |at: usize, ink: f32, advance: f32| {
            if used > 0.0 && ink > 0.0 && used + ink > width {
                ends.push(at);
                used = 0.0;
            }
            used += advance;
        };
        for end in BREAKS.segment_str(paragraph) {
            let word = paragraph[start..end].trim_end_matches(' ');
            let (ink, blank) = (self.width(word, weight), self.width(&paragraph[start + word.len()..end], weight));
            if ink <= width {
                place(start, ink, ink + blank);
            } else {
                for (at, grapheme) in word.grapheme_indices(true) {
                    let ink = self.width(grapheme, weight);
                    place(start + at, ink, ink);
                }
                place(end, 0.0, blank);
            }
            start = end;
        }
        ends.push(paragraph.len());
        ends
    }
}
