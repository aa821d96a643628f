//! How a report looks in the formats that people read.

mod chart;
mod pattern;

use schemars::JsonSchema;
use serde::Deserialize;

pub use self::{
    chart::{Chart, ChartKind, MAX_SERIES},
    pattern::{Affixes, DatePart, NumberPattern, Pattern},
};
use crate::Fault;

/// `[columns.NAME]`: how one column of the result is shown in XLSX, PDF and HTML.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Column {
    /// The heading. The default is the column's name.
    pub label: Option<String>,
    /// A pattern as in a spreadsheet, such as "$#,##0.00", "0.0%" or "d mmm yyyy hh:mm".
    #[schemars(with = "Option<String>")]
    pub format: Option<Pattern>,
    /// What the totals row holds under this column.
    pub total: Option<Total>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Total {
    Sum,
    #[serde(alias = "avg")]
    Average,
    Min,
    Max,
    /// The values that are not null.
    Count,
}

/// `[csv]`: settings for a file that a program reads. The defaults suit a spreadsheet.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Csv {
    /// Starts the file with the byte order mark by which Excel knows UTF-8.
    pub bom: bool,
    /// Puts ' before text that a spreadsheet would run as a formula.
    pub guard: bool,
    /// One of , ; | ^ ~ or a tab.
    pub delimiter: char,
    /// Ends each timestamp that has a zone with its offset from UTC. Excel reads those as text.
    pub offsets: bool,
}

impl Default for Csv {
    fn default() -> Self {
        Self { bom: true, guard: true, delimiter: ',', offsets: false }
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

pub(crate) fn check(charts: &[Chart], csv: &Csv, pdf: &Pdf, template: Option<&str>) -> Vec<Fault> {
    let charts = charts.iter().enumerate();
    [check_delimiter(csv), check_stand_in(pdf), check_template(template)]
        .into_iter()
        .chain(charts.map(|(index, chart)| chart.check().map_err(|fault| fault.under(&["charts", &index.to_string()]))))
        .filter_map(Result::err)
        .collect()
}

/// No number, date or time holds one of these, so only text ever needs quotes.
fn check_delimiter(csv: &Csv) -> Result<(), Fault> {
    if ",;|^~\t".contains(csv.delimiter) {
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

fn check_template(path: Option<&str>) -> Result<(), Fault> {
    let Some(path) = path else { return Ok(()) };
    let stays_inside = path.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.contains('\\'));
    if stays_inside && path.starts_with("templates/") && path.ends_with(".typ") {
        return Ok(());
    }
    Err(Fault::at(&["template"], "`template` must be a Typst file under templates/, such as \"templates/invoice.typ\""))
}
