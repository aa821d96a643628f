use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexSet;
use reportq_catalog::presentation::{Affixes, DatePart, NumberPattern, Pattern};

use super::text::{XML, escaped_attribute};
use crate::{
    column::{Column, Kind},
    theme::{Color, Look, MUTED, RULE, Theme, ink_on},
};

/// Lower ids are Excel's own formats.
const FIRST_FORMAT_ID: usize = 164;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Style {
    pub role: Role,
    pub look: Look,
    /// A number format; General if empty.
    pub code: String,
    pub align: Align,
    pub wrap: bool,
    /// Keeps text that starts like a formula as text, even once somebody edits the cell.
    pub quoted: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Role {
    #[default]
    Body,
    Header,
    /// These two have the level of their group.
    Heading(usize),
    Subtotal(usize),
    Total,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Align {
    #[default]
    ByType,
    Left,
    Right,
    /// At the right, and read from there.
    RightToLeft,
}

/// Those of a workbook. They grow as its rows are written.
#[derive(Clone)]
pub struct SharedStyles(Arc<Mutex<IndexSet<Style>>>);

impl SharedStyles {
    pub fn new() -> Self {
        Self(Arc::new(IndexSet::from([Style::default()]).into()))
    }

    /// The attribute that gives a cell this style.
    pub fn attribute(&self, style: Style) -> String {
        format!(r#" s="{}""#, self.0.lock().unwrap_or_else(PoisonError::into_inner).insert_full(style).0)
    }

    /// `has_letterhead`: the header's row is tall, and its text belongs at the bottom.
    pub fn to_xml(&self, theme: &Theme, has_letterhead: bool) -> String {
        // Excel takes the first two fills to be these, whatever they say.
        let mut fills = IndexSet::from(
            ["none", "gray125"].map(|kind| format!(r#"<fill><patternFill patternType="{kind}"/></fill>"#)),
        );
        let (mut codes, mut fonts, mut borders, mut cells) =
            (IndexSet::new(), IndexSet::new(), IndexSet::new(), Vec::new());
        for style in self.0.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            let (look, top) = style.appearance(theme);
            let format =
                if style.code.is_empty() { 0 } else { FIRST_FORMAT_ID + codes.insert_full(style.code.clone()).0 };
            let (font, border) = (fonts.insert_full(font_xml(look)).0, borders.insert_full(border_xml(top)).0);
            let fill = look.fill.map_or(0, |color| fills.insert_full(fill_xml(color)).0);
            let (quoted, alignment) =
                (if style.quoted { r#" quotePrefix="1""# } else { "" }, style.alignment(has_letterhead));
            cells.push(format!(
                r#"<xf numFmtId="{format}" fontId="{font}" fillId="{fill}" borderId="{border}" xfId="0"{quoted} applyNumberFormat="1" applyFont="1" applyFill="1" applyBorder="1" applyAlignment="1">{alignment}</xf>"#
            ));
        }
        let format = |(code, id): (&String, usize)| {
            format!(r#"<numFmt numFmtId="{id}" formatCode="{}"/>"#, escaped_attribute(code))
        };
        format!(
            r#"{XML}<styleSheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">{}{}{}{}
<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>{}
<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>"#,
            list("numFmts", codes.iter().zip(FIRST_FORMAT_ID..).map(format)),
            list("fonts", fonts),
            list("fills", fills),
            list("borders", borders),
            list("cellXfs", cells)
        )
    }
}

fn list(tag: &str, items: impl IntoIterator<Item = String>) -> String {
    match Vec::from_iter(items) {
        items if items.is_empty() => String::new(),
        items => format!("\n<{tag} count=\"{}\">{}</{tag}>", items.len(), items.concat()),
    }
}

fn font_xml(look: Look) -> String {
    let bold = if look.is_bold { "<b/>" } else { "" };
    let color = look.text_color().map(|color| format!(r#"<color rgb="FF{color}"/>"#)).unwrap_or_default();
    format!(r#"<font>{bold}<sz val="11"/>{color}<name val="Calibri"/><family val="2"/></font>"#)
}

fn fill_xml(color: Color) -> String {
    format!(
        r#"<fill><patternFill patternType="solid"><fgColor rgb="FF{color}"/><bgColor indexed="64"/></patternFill></fill>"#
    )
}

fn border_xml(top: Option<Color>) -> String {
    let top = top.map_or("<top/>".to_owned(), |color| format!(r#"<top style="thin"><color rgb="FF{color}"/></top>"#));
    format!("<border><left/><right/>{top}<bottom/><diagonal/></border>")
}

impl Style {
    /// With the colour of the line above the cell.
    fn appearance(&self, theme: &Theme) -> (Look, Option<Color>) {
        let on = |color, fill| Look { color, fill: Some(fill), is_bold: true };
        match self.role {
            Role::Body => (self.look, None),
            Role::Header => (on(Some(ink_on(theme.header)), theme.header), None),
            Role::Heading(level) => (on((level == 0).then_some(theme.accent), theme.group_fill(level)), None),
            Role::Subtotal(level) => (Look::BOLD, Some(if level == 0 { MUTED } else { RULE })),
            Role::Total => (Look::BOLD, Some(theme.header)),
        }
    }

    fn alignment(&self, has_letterhead: bool) -> String {
        let vertical = match self.role {
            Role::Header if has_letterhead => "bottom",
            Role::Header => "center",
            _ => "top",
        };
        let wrap = if self.wrap { r#" wrapText="1""# } else { "" };
        // Indents keep a heading clear of its filter button, and text clear of the number beside it.
        let horizontal = match (self.align, self.role) {
            (Align::ByType, _) => String::new(),
            (Align::Left, Role::Heading(level) | Role::Subtotal(level)) => {
                format!(r#" horizontal="left" indent="{}""#, level + 1)
            }
            (Align::Left, _) => r#" horizontal="left" indent="1""#.into(),
            (Align::Right, Role::Header) => r#" horizontal="right" indent="2""#.into(),
            (Align::RightToLeft, _) => r#" horizontal="right" readingOrder="2""#.into(),
            (Align::Right, _) => r#" horizontal="right""#.into(),
        };
        format!(r#"<alignment{horizontal} vertical="{vertical}"{wrap}/>"#)
    }
}

/// The number format of a column's cells, each section led by `mark`. `millis` is for times that have them.
pub fn code(column: &Column, mark: &str, millis: bool) -> String {
    let fraction = if millis { ".000" } else { "" };
    let code = match (&column.pattern, column.kind) {
        (Some(Pattern::Number(pattern)), _) => return number_code(pattern, mark, 0),
        (Some(Pattern::Date(parts)), _) => parts.iter().map(|part| date_code(*part)).collect(),
        // General would show 123456789012 as 1.23457E+11.
        (None, Kind::Exact(..=0)) => "0".to_owned(),
        (None, Kind::Exact(scale)) => format!("0.{}", "0".repeat(scale.min(30) as usize)),
        (None, Kind::Date) => "yyyy\\-mm\\-dd".to_owned(),
        (None, Kind::Timestamp) => format!("yyyy\\-mm\\-dd\\ hh:mm:ss{fraction}"),
        (None, Kind::Time) => format!("hh:mm:ss{fraction}"),
        (None, Kind::Duration) => format!("[h]:mm:ss{fraction}"),
        _ if mark.is_empty() => String::new(),
        _ => "General".to_owned(),
    };
    // With one section, the minus sign would come before the mark.
    if mark.is_empty() { code } else { format!("{0}{code};{0}\\-{code}", literal(mark, false)) }
}

/// A workbook always stores `,` and `.`, and Excel shows the marks of the reader's own country. Two or more
/// `lakh_marks` are written as plain commas, for numbers of just that size.
pub fn number_code(pattern: &NumberPattern, mark: &str, lakh_marks: usize) -> String {
    let mut digits = "0".repeat(pattern.min_whole);
    if lakh_marks > 1 {
        digits = format!("{digits:#>0$}", 2 * lakh_marks + 3);
        let end = digits.len();
        (0..lakh_marks).for_each(|mark| digits.insert_str(end - 3 - 2 * mark, "\\,"));
    } else if pattern.group.is_some() {
        digits = format!("{digits:#>4}");
        digits.insert(digits.len() - 3, ',');
    }
    if pattern.max_decimals > 0 {
        digits = format!("{digits}.{:#<1$}", "0".repeat(pattern.min_decimals), pattern.max_decimals);
    }
    let literal = |text: &str| literal(text, pattern.percent);
    let section = |sign: &str, Affixes { prefix, suffix }: &Affixes| {
        format!("{}{digits}{}", literal(&format!("{mark}{sign}{prefix}")), literal(suffix))
    };
    let [color, negative_color] = pattern.colors.map(|color| color.map(|color| color.to_string()).unwrap_or_default());
    let first = format!("{color}{}", section("", &pattern.affixes));
    match &pattern.negative {
        Some(negative) => format!("{first};{negative_color}{}", section("", negative)),
        None if mark.is_empty() && color == negative_color => first,
        None if mark.is_empty() => format!("{first};{negative_color}-{}", section("", &pattern.affixes)),
        None => format!("{first};{negative_color}{}", section("-", &pattern.affixes)),
    }
}

/// Quotes text, all but the one `%` that multiplies by a hundred.
fn literal(text: &str, percent: bool) -> String {
    let quote = |part: &str| if part.is_empty() { String::new() } else { format!("\"{part}\"") };
    let quoted = |text: &str| text.split('"').map(quote).collect::<Vec<_>>().join("\\\"");
    match text.split_once('%').filter(|_| percent) {
        Some((before, after)) => format!("{}%{}", quoted(before), quoted(after)),
        None => quoted(text),
    }
}

fn date_code(part: DatePart) -> String {
    match part {
        DatePart::Year(letters) => "y".repeat(letters),
        DatePart::Month(letters) | DatePart::Minute(letters) => "m".repeat(letters),
        DatePart::Day(letters) => "d".repeat(letters),
        DatePart::Hour(letters) => "h".repeat(letters),
        DatePart::Second(letters) => "s".repeat(letters),
        DatePart::Fraction(digits) => format!(".{}", "0".repeat(digits)),
        DatePart::AmPm => "AM/PM".to_owned(),
        DatePart::Literal(':') => ":".to_owned(),
        DatePart::Literal(mark) => format!("\\{mark}"),
    }
}
