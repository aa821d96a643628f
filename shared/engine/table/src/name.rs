//! Names match in any letter case, so the session knows each by one folded key.

use std::collections::HashSet;

pub use reportq_catalog::name_key as key;

/// Numbers the repeats of a name: `total`, `total_2`.
pub fn distinct(names: Vec<String>) -> Vec<String> {
    reportq_catalog::distinct_names(names.iter().map(String::as_str), key)
}

/// The keys that several of these names have.
pub fn repeated<'a>(names: impl Iterator<Item = &'a String>) -> HashSet<String> {
    let mut seen = HashSet::new();
    names.map(|name| key(name)).filter(|key| !seen.insert(key.clone())).collect()
}

/// The columns that a query may read. The others need no type.
#[derive(Clone, Debug)]
pub enum Wanted {
    All,
    Keys(HashSet<String>),
}

impl Wanted {
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Keys(keys), Self::Keys(more)) => Self::Keys(keys.into_iter().chain(more).collect()),
            _ => Self::All,
        }
    }

    pub fn includes(&self, key: &str) -> bool {
        match self {
            Self::All => true,
            Self::Keys(keys) => keys.contains(key),
        }
    }
}
