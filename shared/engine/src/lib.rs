//! Makes a report's bytes: SQL over its tables written in a format, or a remote service's answer.
//!
//! A thread can be neither stopped nor measured from outside, so SQL and formats run in a child process.

mod allocator;
mod assets;
mod athena;
mod budget;
mod check;
mod child;
mod engine;
mod gauge;
mod parameters;
mod pool;
mod process;
mod protocol;
mod publish;
pub mod query;
mod remote;
mod render;
mod scratch;
mod secrets;

pub use check::{Findings, QueryAccess, check_brand, check_query};
pub use child::serve_if_engine_process;
pub use engine::Engine;
pub use publish::{Publication, publication};
pub use reportq_sources::source_identity;
