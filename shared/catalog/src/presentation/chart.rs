use schemars::JsonSchema;
use serde::Deserialize;

use super::Names;
use crate::{Fault, Translated};

/// As many as there are colours that a reader can tell apart.
pub const MAX_SERIES: usize = 10;

/// `[[charts]]`: a picture of the result, for XLSX, PDF and HTML. Rows that share an `x` are added up.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Chart {
    #[serde(rename = "type")]
    pub kind: ChartKind,
    pub title: Option<Translated>,
    /// The column that names each bar, point or slice.
    pub x: String,
    /// The column of numbers to draw, or a list of them.
    pub y: Names,
    /// A column whose every value gets a line, or a bar in each group.
    pub series: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ChartKind {
    Bar,
    Line,
    Pie,
}

impl Chart {
    pub fn columns(&self) -> impl Iterator<Item = &String> {
        self.y.iter().chain([&self.x]).chain(&self.series)
    }

    pub(crate) fn check(&self) -> Result<(), Fault> {
        let several = self.y.len() > 1;
        if !(1..=MAX_SERIES).contains(&self.y.len()) {
            return Err(Fault::at(&["y"], format!("`y` must name between 1 and {MAX_SERIES} columns")));
        }
        if self.kind == ChartKind::Pie && (several || self.series.is_some()) {
            return Err(Fault::at(&["y"], "a pie takes one `y` and no `series`"));
        }
        if several && self.series.is_some() {
            return Err(Fault::at(&["series"], "a chart takes several `y` columns or a `series`, not both"));
        }
        Ok(())
    }
}
