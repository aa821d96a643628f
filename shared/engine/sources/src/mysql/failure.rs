//! Sorts MySQL's errors into those that another attempt may get past, and those that it cannot.

use mysql_async::{DriverError, Error, ServerError};
use reportq_table::{SourceError, causes, in_full};

use crate::database::address::Address;

pub(super) const UNKNOWN_THREAD: u16 = 1094;
const WRONG_PASSWORD: [u16; 2] = [1045, 1698];
const NO_ACCESS: [u16; 14] = [1044, 1049, 1130, 1142, 1143, 1227, 1251, 1345, 1370, 1820, 1862, 3118, 3159, 4151];
/// The server is full, going down or not yet ready; a lock or the time ran out; the query was killed; a table changed.
const TRANSIENT: [u16; 24] = [
    1021, 1037, 1040, 1041, 1047, 1053, 1114, 1129, 1135, 1152, 1184, 1203, 1205, 1213, 1226, 1317, 1412, 1461, 1615,
    1927, 1969, 3024, 3032, 4031,
];
const MIXED_COLLATIONS: [u16; 4] = [1267, 1270, 1271, 3988];
const GROUP_CONCAT_WAS_CUT: u16 = 1260;
const DIVISION_BY_ZERO: u16 = 1365;

pub(super) fn code(error: &Error) -> Option<u16> {
    if let Error::Server(error) = error { Some(error.code) } else { None }
}

pub(super) fn is_transient(error: &ServerError) -> bool {
    TRANSIENT.contains(&error.code) || error.state.starts_with("08")
}

pub(super) fn failure(address: &Address, error: &Error) -> SourceError {
    use DriverError::*;
    match error {
        Error::Server(error) => servers_refusal(address, error),
        Error::Driver(NoClientSslFlagFromServer) => address.offers_no_tls(),
        Error::Driver(why @ (UnknownAuthPlugin { .. } | CleartextPluginDisabled | MysqlOldPasswordDisabled)) => {
            SourceError::refused(format!("cannot log in to the database of `{}`: {why}", address.name))
        }
        Error::Driver(
            why @ (MixedParams | Params(_) | StmtParamsMismatch { .. } | StmtParamsNumberExceedsLimit { .. }),
        ) => SourceError::sql(format!("{why} Write each parameter as `$name`")),
        _ => match causes(error).find_map(|cause| cause.downcast_ref()) {
            Some(why @ rustls::Error::InvalidCertificate(_)) => address.untrusted(why.to_string()),
            _ => address.lost(causes(error).last().map(in_full).unwrap_or_default()),
        },
    }
}

fn servers_refusal(address: &Address, error: &ServerError) -> SourceError {
    let ServerError { code, message, .. } = error;
    let detail = format!("MySQL says: {message}");
    match code {
        _ if WRONG_PASSWORD.contains(code) => address.password_refused(detail),
        _ if NO_ACCESS.contains(code) => SourceError::refused(address.hide(detail)),
        _ if is_transient(error) => SourceError::unavailable(detail),
        _ if MIXED_COLLATIONS.contains(code) => SourceError::sql(format!(
            "{detail}; if a parameter has a letter that the column's character set lacks, compare it with \
             `convert(COLUMN using utf8mb4)`"
        )),
        _ => SourceError::sql(detail),
    }
}

pub(super) fn warning(code: u16, message: &str) -> SourceError {
    let advice = match code {
        GROUP_CONCAT_WAS_CUT => {
            "join the values in `sql` with `string_agg`, or raise the server's `group_concat_max_len`"
        }
        DIVISION_BY_ZERO => "write `a / nullif(b, 0)` to get a null",
        _ => "a value may have been cut or misread, so cast it or leave such rows out",
    };
    SourceError::data(format!("MySQL warns: {}; {advice}", message.trim_end_matches('.')))
}
