//! Applies access rules wherever a report reads a table, so that the report gives the result that it would give if
//! each table held only the caller's rows.
//!
//! - `reads` finds each place where a query reads a table.
//! - `rules` decides what protects a table: its conditions, or a policy that the database must prove.
//! - `scan` hands those conditions to our own SQL, and `database` writes them into a database's query.
//!
//! Whatever this crate does not understand, it refuses. It does no I/O: the sources describe their tables
//! in a `Schema`.

mod calls;
mod claims;
mod condition;
mod database;
mod expression;
mod filter;
mod joins;
mod predicate;
mod quote;
mod reads;
mod rules;
mod scan;
mod schema;
mod suggest;

pub use claims::needed_claims;
pub use condition::rule_mistakes;
pub use database::{Restricted, Restriction};
pub use quote::{quote_name, quote_path};
pub use rules::{Explanation, PolicyQuestion};
pub use scan::{ScanCondition, ScanRules, columns_for_rules, tables_for_rules};
pub use schema::{
    CalledBy, ForeignKey, Origin, Schema, StoredColumn, StoredFunction, StoredTable, TablePath, View, ViewMember,
    schema_of,
};
pub use suggest::{SuggestOptions, suggest};
