use indexmap::IndexSet;
use reportq_catalog::presentation::{Affixes, DatePart, NumberPattern, Pattern};

use super::text::{XML, escaped_attribute};
use crate::{
    column::{Column, Kind},
    theme::{HEADER, WHITE},
};

/// Lower ids are Excel's own formats.
const FIRST_FORMAT_ID: usize = 164;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Style {
    pub role: Role,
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

pub struct Styles(IndexSet<Style>);

impl Styles {
    pub fn new() -> Self {
        Self(IndexSet::from([Style::default()]))
    }

    /// The attribute that gives a cell this style.
    pub fn attribute(&mut self, style: Style) -> String {
        format!(r#" s="{}""#, self.0.insert_full(style).0)
    }

    pub fn to_xml(&self) -> String {
        let codes: IndexSet<_> = self.0.iter().map(|style| &style.code).filter(|code| !code.is_empty()).collect();
        let formats: String = (codes.iter().zip(FIRST_FORMAT_ID..))
            .map(|(code, id)| format!(r#"<numFmt numFmtId="{id}" formatCode="{}"/>"#, escaped_attribute(code)))
            .collect();
        let formats =
            if codes.is_empty() { formats } else { format!(r#"<numFmts count="{}">{formats}</numFmts>"#, codes.len()) };
        let format_id = |style: &Style| codes.get_index_of(&style.code).map_or(0, |index| FIRST_FORMAT_ID + index);
        let (count, cells) =
            (self.0.len(), self.0.iter().map(|style| style.to_xml(format_id(style))).collect::<String>());
        let face = r#"<name val="Calibri"/><family val="2"/>"#;
        format!(
            r#"{XML}<styleSheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">{formats}
<fonts count="3"><font><sz val="11"/>{face}</font><font><b/><sz val="11"/><color rgb="FF{WHITE}"/>{face}</font>
<font><b/><sz val="11"/>{face}</font></fonts>
<fills count="3"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill>
<fill><patternFill patternType="solid"><fgColor rgb="FF{HEADER}"/><bgColor indexed="64"/></patternFill></fill></fills>
<borders count="2"><border><left/><right/><top/><bottom/><diagonal/></border>
<border><left/><right/><top style="thin"><color rgb="FF{HEADER}"/></top><bottom/><diagonal/></border></borders>
<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>
<cellXfs count="{count}">{cells}</cellXfs>
<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>"#
        )
    }
}

impl Style {
    fn to_xml(&self, format_id: usize) -> String {
        let (font, fill, border, vertical) = match self.role {
            Role::Body => (0, 0, 0, "top"),
            Role::Header => (1, 2, 0, "center"),
            Role::Total => (2, 0, 1, "top"),
        };
        let quoted = if self.quoted { r#" quotePrefix="1""# } else { "" };
        let wrap = if self.wrap { r#" wrapText="1""# } else { "" };
        // Indents keep a heading clear of its filter button, and text clear of the number beside it.
        let horizontal = match (self.align, self.role) {
            (Align::ByType, _) => "",
            (Align::Left, _) => r#" horizontal="left" indent="1""#,
            (Align::Right, Role::Header) => r#" horizontal="right" indent="2""#,
            (Align::RightToLeft, _) => r#" horizontal="right" readingOrder="2""#,
            (Align::Right, _) => r#" horizontal="right""#,
        };
        format!(
            r#"<xf numFmtId="{format_id}" fontId="{font}" fillId="{fill}" borderId="{border}" xfId="0"{quoted} applyNumberFormat="1" applyFont="1" applyFill="1" applyBorder="1" applyAlignment="1"><alignment{horizontal} vertical="{vertical}"{wrap}/></xf>"#
        )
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
    match &pattern.negative {
        Some(negative) => format!("{};{}", section("", &pattern.affixes), section("", negative)),
        None if mark.is_empty() => section("", &pattern.affixes),
        None => format!("{};{}", section("", &pattern.affixes), section("-", &pattern.affixes)),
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
