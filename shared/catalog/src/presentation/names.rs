use std::ops::Deref;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::SortKey;

/// One column's name, or a list of them.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a column's name, or a list of names")]
pub enum Names {
    One(String),
    Many(Vec<String>),
}

impl Names {
    /// Where `-` before a name means descending.
    pub fn as_keys(&self) -> Vec<SortKey> {
        self.iter().cloned().map(SortKey::from).collect()
    }
}

impl Default for Names {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl Deref for Names {
    type Target = [String];

    fn deref(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Many(names) => names,
        }
    }
}
