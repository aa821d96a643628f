use schemars::JsonSchema;
use serde::Deserialize;

use super::Pattern;
use crate::{Fault, Translated};

/// `[columns.NAME]`: how one column of the result is shown. A request may choose and sort by those that are listed.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Column {
    /// The heading. The default is the column's name.
    pub label: Option<Translated>,
    /// A pattern as in a spreadsheet, such as "$#,##0.00", "0.0%" or "d mmm yyyy hh:mm". For dates and times, also
    /// "short", "medium" or "long", which follow the locale.
    #[schemars(with = "Option<String>")]
    pub format: Option<Pattern>,
    /// An ISO 4217 code such as "EUR", or { column = "NAME" } where each row has its own.
    pub currency: Option<Currency>,
    /// What the totals row holds under this column.
    pub total: Option<Total>,
    /// Keeps the column out of every file.
    #[serde(default)]
    pub hidden: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a code such as \"EUR\", or { column = \"NAME\" }")]
pub enum Currency {
    Fixed(String),
    ByRow { column: String },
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

impl Column {
    pub(crate) fn check(&self) -> Result<(), Fault> {
        if self.hidden && self.total.is_some() {
            return Err(Fault::at(&["total"], "a hidden column has no total"));
        }
        if let Some(Currency::Fixed(code)) = &self.currency
            && (code.len() != 3 || !code.bytes().all(|byte| byte.is_ascii_uppercase()))
        {
            let why =
                format!("`{code:.60}` is not a code such as \"EUR\"; to name a column, write {{ column = \"…\" }}");
            return Err(Fault::at(&["currency"], why));
        }
        let has_only_digits = |pattern: &Pattern| matches!(pattern, Pattern::Number(number) if number.affixes == Default::default() && number.negative.is_none());
        if self.currency.is_some() && !self.format.as_ref().is_none_or(has_only_digits) {
            let why =
                "with `currency`, the locale places the sign and the symbol; give only digits, as in \"#,##0.000\"";
            return Err(Fault::at(&["format"], why));
        }
        Ok(())
    }
}
