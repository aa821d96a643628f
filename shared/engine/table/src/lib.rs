//! The one interface between sources and SQL. A source makes an `OpenTable` from an `Opening`, and the SQL reads it.

pub mod conform;
mod error;
pub mod name;
mod opening;
mod remedy;
mod table;

use std::sync::OnceLock;

pub use error::{Located, Result, SourceError, causes, in_full, wrapped};
pub use opening::{Opening, Run, undeclared};
pub use remedy::{AthenaQuery, Joins, Learned, OddValue, Remedy};
pub use table::{Batches, Column, OpenTable, Part, Remark, Scan, TableReader, batch_rows};

pub fn cores() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}
