use std::collections::BTreeSet;

use reportq_failure::ErrorCode;
use unicode_script::{Script, UnicodeScript};

use crate::error::WriteError;

/// `place` reads after "in", such as "column `name`, row 3".
pub fn missing_character(c: char, place: &str) -> WriteError {
    let remedy = match c.script() {
        _ if c.is_control() => "take it out in the SQL",
        Script::Han | Script::Hiragana | Script::Katakana | Script::Hangul => {
            "install fonts-noto-cjk (for a stack, then run `reportq publish` again), add a font that has it to the catalog's fonts/"
        }
        _ => "add a font that has it to the catalog's fonts/",
    };
    let detail = format!(
        "no font has the character {}, in {place}; {remedy}, or set `stand_in = \"?\"` under [pdf]. The other formats need no font",
        named(c)
    );
    WriteError::refused(ErrorCode::MissingFont, detail)
}

fn named(c: char) -> String {
    let code = format!("U+{:04X}", u32::from(c));
    if c.is_control() { code } else { format!("{c} ({code})") }
}

/// The mark that a definition chose for the characters that no font has.
#[derive(Clone)]
pub struct StandIn {
    pub mark: char,
    pub missing: BTreeSet<char>,
}

impl StandIn {
    pub fn apply(&self, text: &str) -> String {
        text.chars().map(|c| if self.missing.contains(&c) { self.mark } else { c }).collect()
    }

    pub fn warning(&self) -> String {
        let some: Vec<_> = self.missing.iter().take(10).map(|c| named(*c)).collect();
        let more = if self.missing.len() > some.len() { " and others" } else { "" };
        format!("{} stands in for characters that no font has: {}{more}", self.mark, some.join(", "))
    }
}
