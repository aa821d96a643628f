//! `--cors ORIGIN`: the web pages that may call, as a stack's `CorsOrigins` lists them.

use std::{str::FromStr, sync::Arc, time::Duration};

use http::{HeaderName, Method, header};
use tower_http::cors::{AllowOrigin, CorsLayer};
use url::Url;

const PREFLIGHT_LASTS: Duration = Duration::from_secs(3600);

/// One origin, or a wildcard: `*`, `https://*` or `http://*`.
#[derive(Clone, Debug)]
pub struct Origin(String);

impl Origin {
    pub fn is_wildcard(&self) -> bool {
        self.0.ends_with('*')
    }

    pub(crate) fn admits(&self, origin: &str) -> bool {
        self.0.strip_suffix('*').map_or(self.0 == origin, |scheme| origin.starts_with(scheme))
    }
}

impl FromStr for Origin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        if ["*", "https://*", "http://*"].contains(&text) {
            return Ok(Self(text.to_owned()));
        }
        let is_bare =
            |url: &Url| matches!(url.path(), "" | "/") && url.query().is_none() && !text.contains(['*', '@', '#']);
        let url = Url::parse(text).ok().filter(|url| url.has_host() && is_bare(url));
        let url = url.ok_or("write an origin with its scheme and no path, such as http://localhost:3000")?;
        Ok(Self(url[..url::Position::AfterPort].to_owned()))
    }
}

pub(crate) fn layer(origins: Arc<[Origin]>) -> CorsLayer {
    let is_listed = move |origin: &http::HeaderValue, _: &_| {
        origin.to_str().is_ok_and(|origin| origins.iter().any(|listed| listed.admits(origin)))
    };
    CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(is_listed))
        .allow_methods([Method::GET, Method::POST, Method::PUT, Method::DELETE])
        .allow_headers([header::AUTHORIZATION, header::CONTENT_TYPE, header::RANGE, HeaderName::from_static("prefer")])
        .expose_headers([header::LOCATION, header::RETRY_AFTER, header::CONTENT_DISPOSITION])
        .max_age(PREFLIGHT_LASTS)
}
