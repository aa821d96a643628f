//! Local mode: the same lifecycle and store, with a folder for S3 and a channel for SQS.

mod catalogs;
mod files;
mod links;
mod node;
mod queue;
mod relay;
mod reserve;
mod secrets;
mod state;
mod twin;

pub use files::DirFiles;
pub use links::{Links, SignedLink, Signer};
pub use node::{LinkKind, Node, NodeOptions};
pub use queue::LocalQueue;
pub use secrets::EnvSecrets;
pub use twin::{Twin, TwinSlot};
