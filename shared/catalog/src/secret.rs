//! A catalog names secrets and never holds them. Where one does by mistake, no message repeats it.

pub(crate) const USE_A_SECRET: &str = "this holds credentials, which would be published with the catalog. Put them in \
    a secret and give only its name, as in `postgres = { secret = \"shop-db\" }`";

/// A URL with a user, a connection string with a password, or a webhook's key.
pub(crate) fn holds_credentials(text: &str) -> bool {
    let has_user = text.split_once("://").is_some_and(|(_, rest)| rest.contains('@'));
    let lower = text.to_lowercase().replace(' ', "");
    has_user || ["password=", "pwd=", "whsec_"].iter().any(|mark| lower.contains(mark))
}

pub(crate) fn check_name(name: &str) -> Result<(), &'static str> {
    if holds_credentials(name) || name.contains("://") || name.contains(char::is_whitespace) {
        return Err("`secret` takes the name of a secret, such as \"shop-db\", and never its value");
    }
    Ok(())
}
