use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Names;
use crate::{Fault, SortKey, name_key};

/// `pivot`: turns the values of one column into columns.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pivot {
    /// The columns that name each row, and put the rows in order. `-` before a name is descending.
    #[serde(default)]
    rows: Names,
    /// The column whose values become columns, in their order. `-` before its name is descending.
    columns: Names,
    /// What the cells hold. Rows that share a cell are combined by the column's `total`.
    pub values: Names,
}

impl Pivot {
    pub fn row_keys(&self) -> Vec<SortKey> {
        self.rows.as_keys()
    }

    pub fn column_key(&self) -> SortKey {
        self.columns.first().cloned().unwrap_or_default().into()
    }

    /// The keys of its rows, then that of its columns, and then its values.
    pub fn names(&self) -> Vec<String> {
        let keys = self.row_keys().into_iter().chain([self.column_key()]);
        keys.map(|key| key.column).chain(self.values.iter().cloned()).collect()
    }

    pub(crate) fn check(&self) -> Result<(), Fault> {
        if self.columns.len() != 1 {
            let why =
                "`columns` names one column; to spread by two, join them in the SQL, as in `year || ' ' || region`";
            return Err(Fault::at(&["columns"], why));
        }
        if self.values.is_empty() {
            return Err(Fault::at(&["values"], "`values` must name a column for the cells"));
        }
        let mut seen = HashSet::new();
        match self.names().into_iter().find(|name| !seen.insert(name_key(name))) {
            Some(name) => Err(Fault::at(
                &[],
                format!("the pivot names `{name}` twice; select it again under another name to use it twice"),
            )),
            None => Ok(()),
        }
    }
}
