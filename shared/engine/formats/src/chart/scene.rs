use std::fmt::{self, Write};

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::{TEXT_SIZE, WIDTH};
use crate::{
    markup::escaped,
    theme::{Color, INK},
};

const TITLE_SIZE: f32 = 11.0;

pub type Point = (f32, f32);

/// A drawing that is `WIDTH` points wide, with y downwards. It grows as parts are added below.
pub struct Scene {
    pub title: String,
    pub height: f32,
    pub shapes: Vec<Shape>,
}

pub enum Shape {
    Area { corners: Vec<Point>, color: Color },
    Line { points: Vec<Point>, color: Color, width: f32 },
    Label(Label),
}

pub struct Label {
    /// On the baseline.
    pub at: Point,
    pub anchor: Anchor,
    pub size: f32,
    pub bold: bool,
    pub color: Color,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

impl Scene {
    pub(super) fn titled(title: &str) -> Self {
        let text = shorten(title, WIDTH * TEXT_SIZE / TITLE_SIZE);
        let label =
            Label { at: (0.0, TITLE_SIZE), anchor: Anchor::Start, size: TITLE_SIZE, bold: true, color: INK, text };
        Self { title: title.to_owned(), height: 2.0 * TITLE_SIZE, shapes: vec![Shape::Label(label)] }
    }

    pub(super) fn label(&mut self, at: Point, anchor: Anchor, color: Color, text: &str) {
        self.shapes.push(Shape::Label(Label {
            at,
            anchor,
            size: TEXT_SIZE,
            bold: false,
            color,
            text: text.to_owned(),
        }));
    }

    pub(super) fn rectangle(&mut self, (x0, y0): Point, (x1, y1): Point, color: Color) {
        self.shapes.push(Shape::Area { corners: vec![(x0, y0), (x1, y0), (x1, y1), (x0, y1)], color });
    }

    pub(super) fn line(&mut self, points: Vec<Point>, color: Color, width: f32) {
        self.shapes.push(Shape::Line { points, color, width });
    }

    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.shapes
            .iter()
            .filter_map(|shape| if let Shape::Label(label) = shape { Some(label.text.as_str()) } else { None })
    }

    pub fn labels_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.shapes
            .iter_mut()
            .filter_map(|shape| if let Shape::Label(label) = shape { Some(&mut label.text) } else { None })
    }

    /// Without `font`, text takes the font of the page around it.
    pub fn to_svg(&self, font: Option<&str>) -> String {
        let font = font.map(|family| format!(r#" font-family="'{}'""#, escaped(family))).unwrap_or_default();
        let (height, title) = (self.height, escaped(&one_line(&self.title)));
        let mut svg = format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height:.0}" role="img" aria-label="{title}"{font}>"#
        );
        self.shapes.iter().try_for_each(|shape| shape.write_svg(&mut svg)).expect("a String takes any write");
        svg + "</svg>"
    }
}

impl Shape {
    fn write_svg(&self, svg: &mut String) -> fmt::Result {
        let list =
            |points: &[Point]| points.iter().map(|(x, y)| format!("{x:.2},{y:.2}")).collect::<Vec<_>>().join(" ");
        match self {
            Self::Area { corners, color } => write!(svg, r##"<polygon points="{}" fill="#{color}"/>"##, list(corners)),
            Self::Line { points, color, width } => write!(
                svg,
                r##"<polyline points="{}" fill="none" stroke="#{color}" stroke-width="{width}" stroke-linejoin="round"/>"##,
                list(points)
            ),
            Self::Label(Label { at: (x, y), anchor, size, bold, color, text }) => write!(
                svg,
                r##"<text x="{x:.1}" y="{y:.1}" font-size="{size}" fill="#{color}" text-anchor="{}"{}>{}</text>"##,
                ["start", "middle", "end"][*anchor as usize],
                if *bold { r#" font-weight="bold""# } else { "" },
                escaped(text)
            ),
        }
    }
}

/// A generous guess, since the reader's browser picks the font.
pub fn text_width(text: &str) -> f32 {
    text.width() as f32 * 0.58 * TEXT_SIZE
}

fn one_line(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{fffe}' | '\u{ffff}'), " ")
}

/// One line of at most `width`, cut in the middle, since names often differ only at the end. The table has the whole text.
pub fn shorten(text: &str, width: f32) -> String {
    let text = one_line(text);
    if text_width(&text) <= width {
        return text;
    }
    let fits = || {
        let mut room = (width - text_width("…")) / 2.0;
        move |grapheme: &&str| {
            room -= text_width(grapheme);
            room >= 0.0
        }
    };
    let end: Vec<_> = text.graphemes(true).rev().take_while(fits()).collect();
    text.graphemes(true).take_while(fits()).chain(["…"]).chain(end.into_iter().rev()).collect()
}
