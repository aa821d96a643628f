//! Parses a definition's queries, and checks how they use its parameters.
//!
//! The checks read no table, so they give the same verdict on a laptop that cannot reach the database and in the worker.

mod bare_columns;
mod clock;
mod dialect;
mod grammar;
mod keys;
mod limits;
mod misuse;
mod mysql;
mod parse;
mod pieces;
mod policy;
mod protected;
mod queries;
mod setting;
mod subtotals;
mod table_names;
mod trace;
mod usage;
mod uuids;

pub use bare_columns::column_probes;
pub use clock::reads_a_clock;
pub use dialect::Dialect;
pub use keys::{is_total_function, joins_by_key};
pub use mysql::collation::{Holders, LooseComparison, Views, loose_comparisons};
pub use parse::{SyntaxError, parse_condition, parse_query, parse_sql, placeholder};
pub use pieces::{Piece, Place, pieces};
pub use policy::{PolicyQuestion, policy_mistakes, policy_questions};
pub use protected::{Policies, PolicyAnswer, Protected};
pub use table_names::{TableName, tables_read};
pub use usage::{Usage, unused_parameter, usage};
pub use uuids::{uuid_spellings, with_uuids_in_lists};
