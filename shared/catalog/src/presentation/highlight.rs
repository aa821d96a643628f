use schemars::JsonSchema;
use serde::Deserialize;

use super::{Color, Names};
use crate::Fault;

/// `[[highlights]]`: makes cells stand out in XLSX, PDF and HTML. Where two set the same thing, the later one wins.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Highlight {
    /// A condition in SQL, over the result's columns and the parameters.
    pub when: String,
    /// The default is the whole row.
    #[serde(default)]
    pub columns: Names,
    /// Of the text: a name such as "red", or hex digits such as "#b42318".
    #[schemars(with = "Option<String>")]
    pub color: Option<Color>,
    /// Of the cell's background.
    #[schemars(with = "Option<String>")]
    pub fill: Option<Color>,
    #[serde(default)]
    pub bold: bool,
}

impl Highlight {
    pub(crate) fn check(&self) -> Result<(), Fault> {
        if self.color.is_none() && self.fill.is_none() && !self.bold {
            return Err(Fault::at(&[], "a highlight needs a `color`, a `fill` or `bold = true`"));
        }
        Ok(())
    }
}
