//! reportq's SQL: PostgreSQL's answer, or a refusal that says what to write. It knows no source.
//!
//! `bind` gives the query its meaning, with the functions of `library`. DataFusion runs the `tree` that comes of it.

mod bind;
mod data;
mod kernel;
mod library;
mod memory;
mod params;
mod plan;
mod provider;
mod refusal;
mod session;
mod sparse_keys;
mod statement;
mod tree;
mod value;

pub use params::stand_ins;
pub use plan::{Guessing, Planned, Unplanned, function_names, plan, scan_rules};
pub use sparse_keys::withhold_others_keys;
pub use statement::Statement;

/// By the name that the definition gives.
pub type Tables = indexmap::IndexMap<String, reportq_table::OpenTable>;
