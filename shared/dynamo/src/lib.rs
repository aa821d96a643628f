//! Conditional writes, paged queries and table schemas, for the outbox and the tables that share its transactions.
//!
//! The SDK's futures are boxed here: they are large, and nest so deeply that callers would pass rustc's depth limit.

mod error;
mod item;
mod read;
mod schema;
mod write;

pub use error::StoreError;
pub use item::{Item, number, text};
pub use read::{Page, by_key, count, decode, get, query};
pub use schema::{IndexSchema, KeyAttribute, TableSchema};
pub use write::{Expect, Written, delete, put, write};
