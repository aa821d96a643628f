//! One item of a request's `deliver`.

use serde::{Deserialize, Serialize};
use serde_with::{OneOrMany, formats::PreferMany, serde_as};

use crate::{Clock, Definition, Locale, Params, Value, placeholders};

const MAX_SUBJECT_CHARS: usize = 200;
const MAX_MESSAGE_CHARS: usize = 4000;

#[serde_as]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Deliver {
    pub destination: String,
    #[serde_as(as = "OneOrMany<_, PreferMany>")]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub to: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// A mail's text, with its placeholders filled in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wording {
    pub subject: String,
    pub message: String,
}

impl Definition {
    /// The error is the key at fault, and why.
    pub fn check_wording(&self, deliver: &Deliver) -> Result<(), (&'static str, String)> {
        let check = |key, text: &Option<String>, most: usize, allowed_controls: &str| match text {
            Some(text) if text.chars().count() > most => {
                Err((key, format!("it is longer than the limit of {most} characters")))
            }
            Some(text) if text.contains(|c: char| c.is_control() && !allowed_controls.contains(c)) => {
                Err((key, "it holds a control character, such as a line break in a subject".into()))
            }
            Some(text) => placeholders::check(text, &self.placeholder_names()).map_err(|why| (key, why)),
            None => Ok(()),
        };
        check("subject", &deliver.subject, MAX_SUBJECT_CHARS, "").and(check(
            "message",
            &deliver.message,
            MAX_MESSAGE_CHARS,
            "\n\r\t",
        ))
    }

    /// The title stands in for a text that is not given. A parameter's value never breaks a line.
    pub fn wording(&self, deliver: &Deliver, params: &Params, clock: Clock, locale: Option<&Locale>) -> Wording {
        let on_one_line =
            |text: &str| text.replace(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'), " ");
        let spell = |value: &Value| match value {
            Value::Timestamp(moment) => moment.with_timezone(&clock.zone).format("%Y-%m-%d %H:%M").to_string(),
            other => on_one_line(&other.to_string()),
        };
        let fill = |text: &Option<String>, most: usize| {
            let filled = text.as_ref().map(|text| self.fill_placeholders(text, params, clock, spell));
            format!("{:.1$}", filled.unwrap_or_else(|| on_one_line(self.title(locale))), 2 * most)
        };
        Wording {
            subject: fill(&deliver.subject, MAX_SUBJECT_CHARS),
            message: fill(&deliver.message, MAX_MESSAGE_CHARS),
        }
    }
}
