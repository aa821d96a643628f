//! Parses a definition's queries, and checks how they use its parameters.
//!
//! The checks read no table, so they give the same verdict on a laptop that cannot reach the database and in the worker.

mod clock;
mod dialect;
mod grammar;
mod limits;
mod misuse;
mod mysql;
mod parse;
mod pieces;
mod queries;
mod respell;
mod splice;
mod subtotals;
mod usage;
mod used;
mod uuids;

pub use clock::reads_a_clock;
pub use dialect::Dialect;
pub use parse::{
    SyntaxError, parameters_in_tree, parse_condition, parse_expression, parse_query, parse_sql, placeholder,
};
pub use pieces::{Piece, Place, pieces};
pub use queries::{DatabaseQuery, tables_named};
pub use splice::{is_keyword, splice};
pub use usage::{Usage, unused_parameter, usage};
pub use uuids::{uuid_spellings, with_uuids_in_lists};
