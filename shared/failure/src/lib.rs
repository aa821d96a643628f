//! Why a report or a call failed, and what follows from that.

mod causes;
mod code;
mod failure;
mod retry_after;

pub use causes::causes;
pub use code::{Audience, ErrorCode};
pub use failure::{Failure, RAISE_MEMORY, Unavailable};
pub use retry_after::retry_after;
