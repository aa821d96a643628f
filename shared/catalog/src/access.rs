//! Access rules as they are written: `access.toml`, and a definition's `[access]` and `all_rows`.
//!
//! The crate `reportq-access` applies them.

mod file;
mod rule;
mod summary;
mod taken;
mod tenancy;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

pub use self::{
    file::AccessFile,
    rule::{Rule, may_be_same_name, name_parts},
    summary::CatalogSummary,
    tenancy::Tenancy,
};
pub(crate) use self::{rule::faults as rule_faults, taken::TakenNames};
use crate::Requirements;

/// Access rules for this report alone. They read its parameters that come from claims.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Access")]
pub(crate) struct OwnAccess {
    /// The views, functions, foreign tables and settings that show a caller no other tenant's rows.
    #[serde(default)]
    pub trusted: Vec<String>,
    /// The rule for each table, by the table's name.
    #[serde(default, deserialize_with = "rule::own_rules")]
    pub tables: IndexMap<String, Rule>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "`all_rows` is true, or like { require = { scopes = [\"admin\"] } }"
)]
pub(crate) enum AllRows {
    Flag(bool),
    /// Callers that meet these requirements may ask for the report too.
    OpenTo {
        require: Requirements,
    },
}
