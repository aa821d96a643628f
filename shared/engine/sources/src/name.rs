//! Names match in any letter case, so the session knows each by one folded key.

use std::collections::HashSet;

pub(crate) use reportq_catalog::name_key as key;

/// Numbers the repeats of a name: `total`, `total_2`.
pub(crate) fn distinct(names: Vec<String>) -> Vec<String> {
    let mut taken: HashSet<_> = names.iter().map(|name| key(name)).collect();
    let mut seen = HashSet::new();
    let rename = |name: String| {
        if seen.insert(key(&name)) {
            return name;
        }
        (2..).map(|count| format!("{name}_{count}")).find(|numbered| taken.insert(key(numbered))).unwrap_or(name)
    };
    names.into_iter().map(rename).collect()
}

/// The columns that a query may read. The others need no type.
#[derive(Clone, Debug)]
pub(crate) enum Wanted {
    All,
    Keys(HashSet<String>),
}

impl Wanted {
    pub fn includes(&self, key: &str) -> bool {
        match self {
            Self::All => true,
            Self::Keys(keys) => keys.contains(key),
        }
    }
}
