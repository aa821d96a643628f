//! The code in a tag, as Word leaves it: with curly quotes, long dashes and spaces that do not break.

use std::fmt;

const MAX_DEPTH: usize = 20;
const MAX_TOKENS: usize = 500;
const DOUBLE_QUOTES: [char; 7] = ['"', '“', '”', '„', '‟', '«', '»'];
const SINGLE_QUOTES: [char; 7] = ['\'', '‘', '’', '‚', '‛', '‹', '›'];
const PAIRED_SYMBOLS: [&str; 6] = ["==", "!=", "<=", ">=", "//", "**"];

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    Name(String),
    Number(String),
    Text(String),
    Symbol(String),
    /// With its opening bracket.
    Group(char, Vec<Token>),
}

impl Token {
    /// Whether it is this name or symbol.
    pub fn is(&self, word: &str) -> bool {
        matches!(self, Self::Name(own) | Self::Symbol(own) if own == word)
    }

    pub fn is_any(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.is(word))
    }
}

/// As Jinja reads it.
impl fmt::Display for Token {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(word) | Self::Number(word) | Self::Symbol(word) => out.write_str(word),
            Self::Text(text) => out.write_str(&serde_json::Value::from(text.as_str()).to_string()),
            Self::Group(open, tokens) => write!(out, "{open} {} {}", spelt(tokens), closing(*open)),
        }
    }
}

pub fn spelt(tokens: &[Token]) -> String {
    Vec::from_iter(tokens.iter().map(Token::to_string)).join(" ")
}

fn closing(open: char) -> char {
    match open {
        '(' => ')',
        '[' => ']',
        _ => '}',
    }
}

/// Reads up to `end`, and returns what follows that. The error says what is wrong with the tag.
pub fn read<'t>(mut rest: &'t str, end: &str) -> Result<(Vec<Token>, &'t str), String> {
    let (mut tokens, mut outer) = (Vec::new(), Vec::<(char, Vec<Token>)>::new());
    let unclosed = format!("a tag is not closed with `{end}` in its paragraph");
    for _ in 0..MAX_TOKENS {
        rest = rest.trim_start_matches(is_blank);
        let first = rest.chars().next().ok_or(unclosed.as_str())?;
        let (open, after) = (outer.last().map(|(open, _)| *open), &rest[first.len_utf8()..]);
        if let Some(after) = rest.strip_prefix(end).filter(|_| open != Some('{')) {
            return open
                .map_or(Ok((tokens, after)), |open| Err(format!("a `{open}` in this tag has no `{}`", closing(open))));
        }
        rest = match first {
            '{' if after.starts_with(['{', '%']) => return Err(unclosed),
            '(' | '[' | '{' if outer.len() == MAX_DEPTH => {
                return Err(format!("brackets nest past the limit of {MAX_DEPTH}"));
            }
            '(' | '[' | '{' => {
                outer.push((first, std::mem::take(&mut tokens)));
                after
            }
            ')' | ']' | '}' => {
                let stray =
                    || if first == '}' { unclosed.clone() } else { format!("a `{first}` in this tag closes nothing") };
                let (open, before) = outer.pop_if(|(open, _)| closing(*open) == first).ok_or_else(stray)?;
                let inner = std::mem::replace(&mut tokens, before);
                tokens.push(Token::Group(open, inner));
                after
            }
            _ => {
                let (token, after) = read_token(rest, first, tokens.last().is_some_and(|last| last.is(".")))?;
                tokens.push(token);
                after
            }
        };
    }
    Err(if rest.contains(end) {
        format!("a tag has more than the limit of {MAX_TOKENS} words and signs")
    } else {
        unclosed
    })
}

/// Also the marks that set the direction of text, which cannot be seen.
pub fn is_blank(c: char) -> bool {
    c.is_whitespace() || is_unseen(c)
}

fn is_unseen(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

fn read_token(rest: &str, first: char, follows_dot: bool) -> Result<(Token, &str), String> {
    let up_to = |is_part: &dyn Fn(char) -> bool| rest.split_at(rest.find(|c| !is_part(c)).unwrap_or(rest.len()));
    if let Some(quotes) = [DOUBLE_QUOTES, SINGLE_QUOTES].into_iter().find(|quotes| quotes.contains(&first)) {
        return read_text(&rest[first.len_utf8()..], first, quotes);
    }
    if first.is_ascii_digit() {
        let (number, after) = up_to(&|c| c.is_ascii_alphanumeric() || c == '_' || (c == '.' && !follows_dot));
        let exponent =
            after.strip_prefix(['+', '-']).filter(|_| number.ends_with(['e', 'E']) && !number.starts_with("0x"));
        let after = exponent.map_or(after, |digits| digits.trim_start_matches(|c: char| c.is_ascii_digit()));
        return Ok((Token::Number(rest[..rest.len() - after.len()].into()), after));
    }
    // Letters outside ASCII may have marks, which are not letters themselves.
    let is_letter = |c: char| c.is_alphanumeric() || c == '_' || unicode_width::UnicodeWidthChar::width(c) == Some(0);
    if is_letter(first) {
        let (name, after) = up_to(&is_letter);
        return Ok((Token::Name(name.replace(is_unseen, "")), after));
    }
    let length =
        PAIRED_SYMBOLS.iter().find(|pair| rest.starts_with(**pair)).map_or(first.len_utf8(), |pair| pair.len());
    Ok((Token::Symbol(rest[..length].replace(['–', '—', '−', '‑'], "-")), &rest[length..]))
}

/// Word picks an opening or a closing quote by what stands before it, so either ends the text.
fn read_text(rest: &str, open: char, quotes: [char; 7]) -> Result<(Token, &str), String> {
    let (mut text, mut chars) = (String::new(), rest.char_indices());
    // Between straight quotes, curly ones are text, unless one of them must be the end.
    let is_straight = open.is_ascii() && rest.split(['}']).next().is_some_and(|within| within.contains(open));
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => text.extend(chars.next().map(|(_, escaped)| match escaped {
                'n' => '\n',
                't' => '\t',
                'r' => '\r',
                'u' if let Some(coded) = rest.get(at + 2..at + 6).and_then(from_hex) => {
                    chars.nth(3).map_or(coded, |_| coded)
                }
                other => other,
            })),
            _ if c == open && is_straight || !is_straight && quotes.contains(&c) => {
                // French has a space inside each of its quotes.
                let text = if open == '«' { text.trim_matches(['\u{a0}', '\u{202f}']).to_owned() } else { text };
                return Ok((Token::Text(text), &rest[at + c.len_utf8()..]));
            }
            _ => text.push(c),
        }
    }
    Err("a quotation mark in a tag has no partner, or the tag is not closed".into())
}

fn from_hex(digits: &str) -> Option<char> {
    char::from_u32(u32::from_str_radix(digits, 16).ok()?)
}
