//! Parses a definition's queries, and checks how they use its parameters.
//!
//! The checks read no table, so they give the same verdict on a laptop that cannot reach the database and in the worker.

mod bare_columns;
mod dialect;
mod grammar;
mod limits;
mod misuse;
mod mysql;
mod parse;
mod pieces;
mod policy;
mod queries;
mod subtotals;
mod trace;
mod usage;

pub use bare_columns::column_probes;
pub use dialect::Dialect;
pub use parse::{SyntaxError, parse_sql, placeholder};
pub use pieces::{Piece, Place, pieces};
pub use policy::{Policies, PolicyQuestion, Protected, policy_mistakes, policy_questions};
pub use usage::{Usage, unused_parameter, usage};
