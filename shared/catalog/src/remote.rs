use std::{collections::BTreeMap, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::{Fault, secret};

/// A service that makes the report. Its answer is stored as the file.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Remote {
    #[schemars(with = "String")]
    pub url: Url,
    /// POST sends the parameters as a JSON body, and GET as the query.
    #[serde(default)]
    pub method: Method,
    /// How long one attempt may take, to the last byte. The default is "5m".
    #[serde(default = "default_timeout", with = "crate::duration")]
    #[schemars(with = "String")]
    pub timeout: Duration,
    #[serde(default)]
    pub headers: BTreeMap<String, HeaderValue>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Method {
    #[serde(alias = "get")]
    Get,
    #[default]
    #[serde(alias = "post")]
    Post,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields, expecting = "a header is a string, or { secret = \"name\" }")]
pub enum HeaderValue {
    Plain(String),
    Secret { secret: String },
}

fn default_timeout() -> Duration {
    Duration::from_secs(300)
}

impl Remote {
    pub(crate) fn check(&self) -> Result<(), Fault> {
        check_address(&self.url)?;
        for (name, value) in &self.headers {
            if let HeaderValue::Secret { secret } = value {
                secret::check_name(secret).map_err(|why| Fault::at(&["headers", name], why))?;
            }
        }
        let is_token =
            |name: &str| !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b));
        match self.headers.keys().find(|name| !is_token(name)) {
            Some(name) => Err(Fault::at(&["headers", name], format!("`{name}` is not a header name"))),
            None if self.timeout.is_zero() => Err(Fault::at(&["timeout"], "`timeout` must be above zero")),
            None => Ok(()),
        }
    }
}

pub(crate) fn check_address(url: &Url) -> Result<(), Fault> {
    if !matches!(url.scheme(), "http" | "https") {
        return Err(Fault::at(&["url"], "`url` must start with https:// or http://"));
    }
    if url.password().is_some() || !url.username().is_empty() {
        return Err(Fault::at(
            &["url"],
            "`url` holds credentials, which would be published with the catalog; use a secret",
        ));
    }
    Ok(())
}
