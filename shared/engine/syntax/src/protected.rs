//! What a database has said of its policies.

use std::collections::{BTreeMap, BTreeSet};

use reportq_catalog::name_key;

/// What the settings of one claim limit, in the query of one table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Protected {
    Everything,
    /// The database's tables and views, by folded name.
    Relations(BTreeSet<String>),
}

#[derive(Clone, Debug)]
pub struct PolicyAnswer {
    pub protected: Protected,
    /// For the others, by folded name: sentences that say why, and what to do.
    pub causes: BTreeMap<String, BTreeSet<String>>,
    /// The `security definer` functions that give the query values, and do not read the claim's setting.
    pub definers: BTreeSet<String>,
}

/// By the table's name and the parameter's. Where the database has not been asked, everything counts as protected.
pub type Policies = BTreeMap<(String, String), PolicyAnswer>;

impl From<Protected> for PolicyAnswer {
    fn from(protected: Protected) -> Self {
        Self { protected, causes: BTreeMap::new(), definers: BTreeSet::new() }
    }
}

impl Protected {
    pub(crate) fn covers(&self, relation: &str) -> bool {
        match self {
            Self::Everything => true,
            Self::Relations(names) => names.contains(&name_key(relation)),
        }
    }
}
