//! Report definitions: parse them, check them, and bind a request's parameters to them.

mod access;
mod bind;
mod catalog;
mod definition;
mod duration;
mod format;
mod literal;
mod manifest;
mod mistake;
mod name;
mod param;
pub mod presentation;
mod remote;
mod secret;
mod suggest;
pub mod table;
mod value;
mod webhook;

pub use access::{Claims, Requirements};
pub use bind::{BindError, InvalidField, MAX_PARAMS_BYTES, Params};
pub use catalog::{Catalog, Lookup};
pub use definition::{Definition, MAX_TTL};
pub use format::Format;
pub use literal::Literal;
pub use manifest::{FileEntry, Manifest, ManifestError};
pub use mistake::{Fault, Mistake};
pub use name::{distinct_names, name_key};
pub use param::{MAX_LIST_ITEMS, MAX_TEXT_CHARS, Param};
pub use remote::{HeaderValue, Method, Remote};
pub use suggest::did_you_mean;
pub use value::{ParamType, Value};
pub use webhook::{Webhook, WebhookEvent};
