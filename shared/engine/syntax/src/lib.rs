//! Parses a definition's queries, and checks how they use its parameters.
//!
//! The checks read no table, so they give the same verdict on a laptop that cannot reach the database and in the worker.

mod bare_columns;
mod grammar;
mod limits;
mod misuse;
mod parse;
mod queries;
mod subtotals;
mod trace;
mod usage;

pub use bare_columns::column_probes;
pub use parse::{SyntaxError, parse_sql, placeholder};
pub use usage::{Usage, unused_parameter, usage};
