//! The patterns of `to_char`, `to_date` and `to_timestamp`: PostgreSQL's, or strftime's if one has a `%`.

mod read;
mod write;

use std::rc::Rc;

use chrono::format::{Item, StrftimeItems};

pub use self::write::Subject;
use super::cache::Cache;
use crate::refusal::{Result, refuse};

/// A longer keyword stands before any that it starts with.
const KEYWORDS: [&str; 53] = [
    "A.M.", "P.M.", "A.D.", "B.C.", "AM", "PM", "AD", "BC", "CC", "DAY", "DDD", "DD", "DY", "D", "FF1", "FF2", "FF3",
    "FF4", "FF5", "FF6", "FX", "HH24", "HH12", "HH", "IDDD", "ID", "IW", "IYYY", "IYY", "IY", "I", "J", "MI", "MM",
    "MONTH", "MON", "MS", "OF", "Q", "RM", "SSSSS", "SSSS", "SS", "TZH", "TZM", "TZ", "US", "WW", "W", "Y,YYY", "YYYY",
    "YYY", "YY",
];
const LAST_KEYWORD: &str = "Y";
/// These may also be written with only a capital first.
const NAMES: [&str; 4] = ["DAY", "DY", "MONTH", "MON"];

#[derive(Clone, Copy, PartialEq)]
enum Case {
    Upper,
    Lower,
    Capital,
}

#[derive(Clone, Copy)]
struct Keyword {
    name: &'static str,
    case: Case,
    /// `FM`: no padding.
    is_trimmed: bool,
    /// `TH` or `th`.
    ordinal: Option<Case>,
}

enum Part {
    Keyword(Keyword),
    Literal(char),
}

pub struct Pattern(Syntax);

enum Syntax {
    Postgres(Vec<Part>),
    Strftime(Vec<Item<'static>>),
}

impl Pattern {
    pub fn of(text: &str) -> Result<Rc<Self>> {
        thread_local!(static PATTERNS: Cache<Pattern> = Cache::new());
        PATTERNS.with(|patterns| patterns.get(text, || Self::parse(text)))
    }

    fn parse(text: &str) -> Result<Self> {
        if !text.contains('%') {
            return Ok(Self(Syntax::Postgres(parts(text))));
        }
        match StrftimeItems::new(text).parse_to_owned() {
            Ok(items) => Ok(Self(Syntax::Strftime(items))),
            Err(_) => refuse!("'{text:.60}' has a `%`, but is not a strftime pattern such as '%Y-%m-%d'"),
        }
    }
}

fn parts(mut rest: &str) -> Vec<Part> {
    let (mut parts, mut is_quoted) = (Vec::new(), false);
    while let Some(symbol) = rest.chars().next() {
        if !is_quoted {
            let after_prefix = ["FM", "fm", "TM", "tm"].iter().find_map(|prefix| rest.strip_prefix(prefix));
            if let Some((keyword, after)) = keyword(after_prefix.unwrap_or(rest), after_prefix.is_some()) {
                parts.push(Part::Keyword(keyword));
                rest = after;
                continue;
            } else if let Some(after) = after_prefix {
                rest = after;
                continue;
            }
        }
        rest = &rest[symbol.len_utf8()..];
        match (symbol, rest.chars().next()) {
            ('"', _) => is_quoted = !is_quoted,
            ('\\', Some(next)) if is_quoted || next == '"' => {
                parts.push(Part::Literal(next));
                rest = &rest[next.len_utf8()..];
            }
            _ => parts.push(Part::Literal(symbol)),
        }
    }
    parts
}

fn keyword(text: &str, is_trimmed: bool) -> Option<(Keyword, &str)> {
    let (name, case) = KEYWORDS.into_iter().chain([LAST_KEYWORD]).find_map(|name| {
        let cases =
            [Case::Upper, Case::Lower, Case::Capital].into_iter().take(if NAMES.contains(&name) { 3 } else { 2 });
        cases.into_iter().find(|case| text.starts_with(&case.apply(name))).map(|case| (name, case))
    })?;
    let rest = &text[name.len()..];
    let ordinal = [Case::Upper, Case::Lower].into_iter().find(|case| rest.starts_with(&case.apply("TH")));
    Some((Keyword { name, case, is_trimmed, ordinal }, if ordinal.is_some() { &rest[2..] } else { rest }))
}

impl Case {
    /// `word` is ASCII.
    fn apply(self, word: &str) -> String {
        match self {
            Self::Upper => word.to_uppercase(),
            Self::Lower => word.to_lowercase(),
            Self::Capital => word[..1].to_uppercase() + &word[1..].to_lowercase(),
        }
    }
}

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
