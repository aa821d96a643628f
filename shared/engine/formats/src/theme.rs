//! The colours of every format that people read.

pub use reportq_catalog::presentation::Color;
use reportq_catalog::presentation::MAX_SERIES;

pub const INK: Color = Color(0x1c2530);
pub const MUTED: Color = Color(0x5f6b7a);
pub const RULE: Color = Color(0xd9dee5);
pub const STRIPE: Color = Color(0xf3f5f8);
pub const WHITE: Color = Color(0xffffff);
const HEADER: Color = Color(0x1f3a5f);

const SERIES: [Color; MAX_SERIES] = [
    Color(0x2f66a8),
    Color(0xe8963a),
    Color(0x3f9c8c),
    Color(0xc9524f),
    Color(0x8468b3),
    Color(0x8cbbe0),
    Color(0xd9c04e),
    Color(0x8a6248),
    Color(0xdd8fb4),
    Color(0x98a2ad),
];

/// Above this luminance, ink has more contrast with a colour than white has.
const LIGHT: f32 = 0.22;
/// A bar this pale is lost on the page.
const PALE: f32 = 0.8;

/// The colours that a brand changes.
#[derive(Clone, Copy)]
pub struct Theme {
    pub header: Color,
    /// For rules and titles on white.
    pub accent: Color,
    series: [Color; MAX_SERIES],
}

impl Theme {
    pub fn new(brand: Option<Color>) -> Self {
        let (header, mut series) = (brand.unwrap_or(HEADER), SERIES);
        if let Some(brand) = brand.filter(|brand| luminance(*brand) < PALE) {
            // The colour that could be taken for the brand's gives way to it.
            let nearest = (0..MAX_SERIES).min_by_key(|index| distance(SERIES[*index], brand)).unwrap_or(0);
            series[..=nearest].rotate_right(1);
            series[0] = brand;
        }
        Self { header, accent: if luminance(header) < LIGHT { header } else { INK }, series }
    }

    pub fn series(&self, index: usize) -> Color {
        self.series[index % MAX_SERIES]
    }

    /// Behind a group's heading. The outermost level is 0.
    pub fn group_fill(&self, level: usize) -> Color {
        let share = if level == 0 { 0.16 } else { 0.06 };
        Color::from_rgb(self.header.rgb().map(|part| (255.0 - share * f32::from(255 - part)).round() as u8))
    }
}

/// Text that can be read on `fill`.
pub fn ink_on(fill: Color) -> Color {
    if luminance(fill) < LIGHT { WHITE } else { INK }
}

fn luminance(color: Color) -> f32 {
    let [red, green, blue] = color.rgb().map(|part| (f32::from(part) / 255.0).powf(2.2));
    0.2126 * red + 0.7152 * green + 0.0722 * blue
}

fn distance(a: Color, b: Color) -> u32 {
    a.rgb().into_iter().zip(b.rgb()).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum()
}

/// How one cell differs from those around it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Look {
    pub color: Option<Color>,
    pub fill: Option<Color>,
    pub is_bold: bool,
}

impl Look {
    pub const BOLD: Self = Self { color: None, fill: None, is_bold: true };

    pub fn colored(color: Option<Color>) -> Self {
        Self { color, ..Self::default() }
    }

    pub fn under(self, over: Self) -> Self {
        Self { color: over.color.or(self.color), fill: over.fill.or(self.fill), is_bold: self.is_bold || over.is_bold }
    }

    /// Of the text. A dark fill makes it white, unless it has a colour of its own.
    pub fn text_color(self) -> Option<Color> {
        self.color.or(self.fill.map(ink_on).filter(|color| *color == WHITE))
    }
}
