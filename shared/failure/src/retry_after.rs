use std::time::Duration;

use chrono::{DateTime, Utc};

/// The pause that a `Retry-After` header asks for, in seconds or as a date. Zero if it asks for none.
pub fn retry_after(header: Option<&str>, now: DateTime<Utc>) -> Duration {
    let as_date = |text| (DateTime::parse_from_rfc2822(text).ok()?.to_utc() - now).to_std().ok();
    header
        .map(str::trim)
        .and_then(|text| text.parse().map(Duration::from_secs).ok().or_else(|| as_date(text)))
        .unwrap_or_default()
}
