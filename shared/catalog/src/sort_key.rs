use std::fmt;

use serde::{Deserialize, Serialize};

/// Written `net`, or `-net` for descending.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct SortKey {
    pub column: String,
    pub is_descending: bool,
}

impl From<String> for SortKey {
    fn from(text: String) -> Self {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(&text);
        Self { column: unsigned.to_owned(), is_descending: text.starts_with('-') }
    }
}

impl From<SortKey> for String {
    fn from(key: SortKey) -> Self {
        key.to_string()
    }
}

impl fmt::Display for SortKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let needs_sign = self.column.starts_with(['-', '+']);
        let sign = if self.is_descending {
            "-"
        } else if needs_sign {
            "+"
        } else {
            ""
        };
        write!(f, "{sign}{}", self.column)
    }
}
