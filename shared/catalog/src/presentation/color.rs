use std::fmt;

use serde::{Deserialize, Serialize};

/// The colours that a number format can name. They are also the first of `PALETTE`.
const NAMES: [&str; 8] = ["black", "white", "red", "green", "blue", "yellow", "magenta", "cyan"];
/// What Excel shows for `[Color1]` to `[Color56]`.
const PALETTE: [u32; 56] = [
    0x000000, 0xffffff, 0xff0000, 0x00ff00, 0x0000ff, 0xffff00, 0xff00ff, 0x00ffff, 0x800000, 0x008000, 0x000080,
    0x808000, 0x800080, 0x008080, 0xc0c0c0, 0x808080, 0x9999ff, 0x993366, 0xffffcc, 0xccffff, 0x660066, 0xff8080,
    0x0066cc, 0xccccff, 0x000080, 0xff00ff, 0xffff00, 0x00ffff, 0x800080, 0x800000, 0x008080, 0x0000ff, 0x00ccff,
    0xccffff, 0xccffcc, 0xffff99, 0x99ccff, 0xff99cc, 0xcc99ff, 0xffcc99, 0x3366ff, 0x33cccc, 0x99cc00, 0xffcc00,
    0xff9900, 0xff6600, 0x666699, 0x969696, 0x003366, 0x339966, 0x003300, 0x333300, 0x993300, 0x993366, 0x333399,
    0x333333,
];

/// Red, green and blue, which displays as six hex digits. It is written as in CSS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Color(pub u32);

impl Color {
    pub fn from_rgb([red, green, blue]: [u8; 3]) -> Self {
        Self(u32::from_be_bytes([0, red, green, blue]))
    }

    pub fn rgb(self) -> [u8; 3] {
        let [_, rgb @ ..] = self.0.to_be_bytes();
        rgb
    }
}

impl TryFrom<String> for Color {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parse = |text: &str| text.trim().parse::<svgtypes::Color>().ok().filter(|color| color.alpha == u8::MAX);
        // Spreadsheets leave out the `#`.
        let color = parse(&text).or_else(|| parse(&format!("#{text}")).filter(|_| text.len() == 6));
        color.map(|color| Self::from_rgb([color.red, color.green, color.blue])).ok_or_else(|| {
            format!("`{text:.60}` is not a colour; write a name such as \"red\", or hex digits such as \"#1f3a5f\"")
        })
    }
}

impl From<Color> for String {
    fn from(color: Color) -> Self {
        format!("#{color}")
    }
}

impl fmt::Display for Color {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:06X}", self.0)
    }
}

/// What stands in brackets in a number format, such as `Red` or `Color10`. It displays as Excel spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FormatColor(usize);

impl FormatColor {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_lowercase();
        let numbered = || text.strip_prefix("color")?.trim().parse::<usize>().ok()?.checked_sub(1);
        NAMES.iter().position(|name| *name == text).or_else(numbered).filter(|index| *index < PALETTE.len()).map(Self)
    }

    pub fn color(self) -> Color {
        Color(PALETTE[self.0])
    }
}

impl fmt::Display for FormatColor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match NAMES.get(self.0) {
            Some(name) => write!(f, "[{}{}]", name[..1].to_uppercase(), &name[1..]),
            None => write!(f, "[Color{}]", self.0 + 1),
        }
    }
}
