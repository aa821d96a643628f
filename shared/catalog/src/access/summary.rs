//! A report runs with only its own definition at hand. To keep tenants apart, it also needs some facts about the others.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::TakenNames;
use crate::ParamType;

/// What each definition must know of its whole catalog.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct CatalogSummary {
    pub(crate) taken: TakenNames,
    /// The claim that names a caller's tenant. Where the catalog does not say which that is, these are all that limit rows.
    pub tenant_claims: BTreeSet<String>,
    /// Some report of the catalog reads a database or schema that each tenant has to itself.
    pub has_per_tenant_databases: bool,
    /// The folded names by which a column in the list of a `for_each` could set a claim, with that claim's type.
    pub claim_columns: BTreeSet<(String, ParamType)>,
    /// Each set has the folded names that the columns of one report's list may have.
    pub list_columns: BTreeSet<BTreeSet<String>>,
}
