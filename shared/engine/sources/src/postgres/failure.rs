//! Sorts PostgreSQL's errors into those that another attempt may get past, and those that it cannot.

use reportq_table::{SourceError, causes, in_full};
use tokio_postgres::{Error, error::DbError};

use crate::database::address::Address;

/// PgBouncer gives every error one code, so only its words tell these from a full pool.
const POOLERS_REFUSALS: [&str; 5] =
    ["no such database", "no such user", "unsupported startup", "SSL required", "not allowed"];

pub(super) fn failure(address: &Address, error: &Error) -> SourceError {
    if let Some(error) = error.as_db_error() {
        return servers_refusal(address, error);
    }
    let (name, cause) = (&address.name, address.hide(in_full(error)));
    if causes(error).any(|cause| matches!(cause.downcast_ref(), Some(rustls::Error::InvalidCertificate(_)))) {
        address.untrusted(cause)
    } else if cause.contains("does not support TLS") {
        address.offers_no_tls()
    } else if cause.starts_with("invalid configuration") || cause.starts_with("authentication error") {
        SourceError::refused(format!("cannot log in to the database of `{name}`: {cause}"))
    } else if cause.contains("database is not read only") || cause.contains("database does not allow writes") {
        address.lost(format!("no server is what `target_session_attrs` asks for ({cause})"))
    } else {
        address.lost(cause)
    }
}

fn servers_refusal(address: &Address, error: &DbError) -> SourceError {
    let hint = error.hint().map(|hint| format!(" ({hint})")).unwrap_or_default();
    let (message, code) = (error.message(), error.code().code());
    let detail = format!("PostgreSQL says: {message}{hint}");
    match (&code[..2], code) {
        (_, "28P01") => address.password_refused(detail),
        (_, "08P01" | "28000") if message.contains("authentication failed") => address.password_refused(detail),
        (_, "08P01") if POOLERS_REFUSALS.iter().any(|words| message.contains(words)) => {
            SourceError::refused(address.hide(detail))
        }
        ("08" | "40" | "53" | "57" | "58", _) | (_, "55P03" | "42P05" | "26000") => SourceError::unavailable(detail),
        ("28" | "3D", _) | (_, "42501") => SourceError::refused(address.hide(detail)),
        (_, "42883") if compares_uuid_with_text(message) => SourceError::sql(format!(
            "PostgreSQL says: {message}; to compare text with a `uuid` in any spelling, write `COLUMN::uuid`"
        )),
        _ => SourceError::sql(detail),
    }
}

/// As in `operator does not exist: text = uuid`.
fn compares_uuid_with_text(message: &str) -> bool {
    let has = |word| message.split(' ').any(|part| part == word);
    has("operator") && has("uuid") && (has("text") || has("character"))
}
