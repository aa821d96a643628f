//! reportq's SQL dialect: DataFusion, changed wherever its own answer would be a wrong cell. It knows no source.

mod analyze;
mod combine;
mod functions;
mod memory;
mod params;
mod plan;
mod provider;
mod session;
mod statement;

pub use params::stand_ins;
pub use plan::{Planned, Tables, plan};
pub use statement::Statement;
