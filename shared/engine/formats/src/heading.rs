use chrono_tz::Tz;
use reportq_catalog::Value;

use crate::DocumentInfo;

/// What stands above the table in PDF and HTML.
pub struct Heading {
    pub title: String,
    pub description: Option<String>,
    /// Each parameter that has a value, as `name: value`. Those bound from a claim are not the reader's business.
    pub params: Vec<String>,
    pub made: String,
}

impl Heading {
    pub fn new(info: &DocumentInfo) -> Self {
        let is_open = |name: &String| !info.claim_params.contains(name);
        let params = info.params.iter().filter(|(name, value)| is_open(name) && **value != Value::Null);
        Self {
            title: info.title.to_owned(),
            description: info.description.as_deref().map(str::trim).map(str::to_owned),
            params: params.map(|(name, value)| format!("{name}: {}", shown(value, info.timezone))).collect(),
            made: format!(
                "Made {} {}",
                info.made_at.with_timezone(&info.timezone).format("%Y-%m-%d %H:%M"),
                info.timezone
            ),
        }
    }

    /// The parameters and the time made, in one line.
    pub fn facts(&self) -> String {
        self.params.iter().chain([&self.made]).map(String::as_str).collect::<Vec<_>>().join("  ·  ")
    }
}

fn shown(value: &Value, zone: Tz) -> String {
    match value {
        Value::Timestamp(moment) => moment.with_timezone(&zone).naive_local().to_string(),
        Value::List(items) => items.iter().map(|item| shown(item, zone)).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}
