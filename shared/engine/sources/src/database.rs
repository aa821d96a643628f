//! What PostgreSQL, MySQL and Athena have in common.

pub mod access;
pub mod address;
pub mod arrays;
pub mod block;
pub mod cancel;
mod iam;
pub mod rows;
pub mod trust;

use std::time::Duration;

use reportq_catalog::{Param, Value};
use reportq_table::{Located, Run, SourceError};

pub const CONNECT_WITHIN: Duration = Duration::from_secs(15);

/// One connection gives one result at a time. So only its last table streams, and the others wait in a spool.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    Earlier,
    Last,
}

/// The order in which one connection reads its tables, given the size that the server expects of each.
pub fn largest_last<T>(mut sized: Vec<(f64, T)>) -> Vec<(Turn, T)> {
    sized.sort_by(|a, b| a.0.total_cmp(&b.0));
    let last = sized.len() - 1;
    sized
        .into_iter()
        .enumerate()
        .map(|(at, (_, table))| (if at == last { Turn::Last } else { Turn::Earlier }, table))
        .collect()
}

/// The parameter that a query names on `line`, and its value.
pub fn argument<'a>(run: &'a Run, name: &str, line: usize) -> Result<(&'a Param, &'a Value), Located> {
    let undeclared = || Located { error: reportq_table::undeclared(name, &run.definition), line: Some(line) };
    run.definition.params.get(name).zip(run.params.get(name)).ok_or_else(undeclared)
}

pub fn unreadable_query(error: reportq_syntax::SyntaxError) -> Located {
    Located { error: SourceError::sql(error.message), line: error.line }
}

pub fn returns_no_rows() -> SourceError {
    SourceError::sql("`query` must be a query that returns rows")
}
