//! The name under which a report is saved. It is text: never a path, and never a break in a header.

use crate::{Clock, Definition, Params, Value, placeholders};

const MAX_FILENAME_CHARS: usize = 200;
/// With an extension, this fits the 255 bytes that file systems allow.
const MAX_SAVED_BYTES: usize = 230;

/// The marks that reverse text are among these, since they can make `exe.csv` of `vsc.exe`.
fn is_unseen(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn is_edge(c: char) -> bool {
    c == '.' || c.is_whitespace()
}

impl Definition {
    pub fn check_filename(&self, name: &str) -> Result<(), String> {
        if name.chars().count() > MAX_FILENAME_CHARS {
            return Err(format!("it is longer than the limit of {MAX_FILENAME_CHARS} characters"));
        }
        if name.contains(['/', '\\']) {
            return Err("a name is not a path, so it cannot hold / or \\".into());
        }
        if name.contains(is_unseen) {
            return Err("a name cannot hold a line break or another control character".into());
        }
        if name.chars().all(is_edge) {
            return Err("a name needs more than spaces and dots".into());
        }
        placeholders::check(name, &self.placeholder_names())
    }

    pub(crate) fn placeholder_names(&self) -> Vec<&str> {
        self.params.keys().map(String::as_str).chain(["report", "date"]).collect()
    }

    pub(crate) fn fill_placeholders(
        &self,
        text: &str,
        params: &Params,
        clock: Clock,
        spell: impl Fn(&Value) -> String,
    ) -> String {
        placeholders::fill(text, |key| match (params.get(key), key) {
            (Some(value), _) => spell(value),
            (None, "date") => clock.today().to_string(),
            _ => self.name.clone(),
        })
    }

    /// Fills in the placeholders of a checked name. Doing so again changes nothing.
    pub fn fill_filename(&self, name: &str, params: &Params, clock: Clock) -> String {
        safe_file_name(&self.fill_placeholders(name, params, clock, |value| in_name(value, clock)))
    }
}

/// As much of the text as every system takes for a file's name, without its extension.
pub fn safe_file_name(text: &str) -> String {
    // Windows forbids the first nine.
    let safe = text.replace(|c| is_unseen(c) || r#"/\:*?"<>|{}"#.contains(c), "_");
    let start = safe.trim_start_matches(is_edge);
    let cut: String = start[..start.floor_char_boundary(MAX_SAVED_BYTES)].chars().take(MAX_FILENAME_CHARS).collect();
    Some(cut.trim_end_matches(is_edge)).filter(|name| !name.is_empty()).unwrap_or("report").to_owned()
}

fn in_name(value: &Value, clock: Clock) -> String {
    match value {
        Value::Timestamp(moment) => moment.with_timezone(&clock.zone).format("%Y-%m-%d %H%M").to_string(),
        Value::List(items) => items.iter().map(|item| in_name(item, clock)).collect::<Vec<_>>().join("+"),
        other => other.to_string(),
    }
}
