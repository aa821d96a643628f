//! Calls a reportq server or stack, with a token or with AWS credentials.

mod address;
mod connection;
mod stack;

pub use address::{is_loopback, server_address};
pub use connection::{Connection, Endpoint, http_client};
pub use stack::DeployedStack;
