//! The clock, random numbers and growing pauses. They are injected, so that a simulation can control them.

mod backoff;
mod world;

pub use backoff::Backoff;
pub use world::{RealWorld, World};
