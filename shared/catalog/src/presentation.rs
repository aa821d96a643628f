//! How a report looks in the formats that people read.

mod chart;
mod color;
mod column;
mod highlight;
mod names;
mod pattern;
mod pivot;
mod templates;

use schemars::JsonSchema;
use serde::Deserialize;

pub use self::{
    chart::{Chart, ChartKind, MAX_SERIES},
    color::{Color, FormatColor},
    column::{Column, Currency, Total},
    highlight::Highlight,
    names::Names,
    pattern::{Affixes, DatePart, Length, NumberPattern, Pattern},
    pivot::Pivot,
    templates::{Templates, is_picture},
};
use crate::{Fault, table::DecimalMark};

/// `[csv]`: settings for a file that a program reads. The defaults suit a spreadsheet.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Csv {
    /// Starts the file with the byte order mark by which Excel knows UTF-8.
    pub bom: bool,
    /// Puts ' before text that a spreadsheet would run as a formula.
    pub guard: bool,
    /// One of , ; | ^ ~ or a tab. The default is a comma, or ; where the decimal mark is one.
    pub delimiter: Option<char>,
    /// The default is the locale's, or a point.
    pub decimal_mark: Option<DecimalMark>,
    /// Puts labels in the header, in place of names.
    pub labels: bool,
    /// Ends each timestamp that has a zone with its offset from UTC. Excel reads those as text.
    pub offsets: bool,
}

impl Default for Csv {
    fn default() -> Self {
        Self { bom: true, guard: true, delimiter: None, decimal_mark: None, labels: false, offsets: false }
    }
}

/// `[pdf]`: the page and its fonts.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pdf {
    #[serde(default)]
    pub paper: Paper,
    /// By default a table turns to landscape when it is too wide for portrait.
    pub orientation: Option<Orientation>,
    /// A font family to use before the built-in one, from `fonts/` or this machine.
    pub font: Option<String>,
    /// Drawn in place of a character that no font has. Without it, such a character fails the report.
    pub stand_in: Option<char>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Paper {
    #[default]
    #[serde(alias = "A4")]
    A4,
    #[serde(alias = "A3")]
    A3,
    #[serde(alias = "Letter")]
    Letter,
    #[serde(alias = "Legal")]
    Legal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Orientation {
    Portrait,
    Landscape,
}

pub(crate) fn check(csv: &Csv, pdf: &Pdf, templates: Option<&Templates>) -> impl Iterator<Item = Fault> {
    [check_delimiter(csv), check_stand_in(pdf), templates.map_or(Ok(()), Templates::check)]
        .into_iter()
        .filter_map(Result::err)
}

/// No number, date or time holds one of these, other than a decimal comma.
fn check_delimiter(csv: &Csv) -> Result<(), Fault> {
    if csv.delimiter.is_none_or(|delimiter| ",;|^~\t".contains(delimiter)) {
        return Ok(());
    }
    Err(Fault::at(&["csv", "delimiter"], "`delimiter` must be one of , ; | ^ ~ or \"\\t\""))
}

fn check_stand_in(pdf: &Pdf) -> Result<(), Fault> {
    if pdf.stand_in.is_some_and(|mark| mark.is_whitespace() || mark.is_control()) {
        return Err(Fault::at(&["pdf", "stand_in"], "`stand_in` must be visible, such as \"?\" or \"□\""));
    }
    Ok(())
}
