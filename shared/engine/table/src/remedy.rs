//! Why a run must start over, and what it knows by then.

use std::collections::BTreeMap;

use reportq_catalog::table::AthenaPlace;
use serde::{Deserialize, Serialize};

/// What may cure an error within the same attempt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Remedy {
    /// A join that holds one side in memory did not fit.
    SpillingJoins,
    /// The password in this secret was refused, and may have been rotated since it was read.
    FreshSecret(String),
    OddValue(OddValue),
    /// Athena must first run these.
    RunQueries(Vec<AthenaQuery>),
}

/// A value that changes its column's type, such as an infinite date, and was met after that type was settled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OddValue {
    pub table: String,
    pub column: usize,
    /// As the database sent it.
    pub cell: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AthenaQuery {
    pub table: String,
    pub place: AthenaPlace,
    /// With its parameters' values.
    pub sql: String,
}

/// What the remedies of earlier starts have brought.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Learned {
    pub joins: Joins,
    pub odd_values: Vec<OddValue>,
    /// By table, the id of the query that Athena has finished.
    pub executions: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Joins {
    /// By hash, which is quickest, and holds the smaller side whole.
    #[default]
    InMemory,
    /// By sorting both sides.
    Spilling,
}
