//! Respells PostgreSQL's patterns in Rust's syntax.

use std::{iter::Peekable, str::Chars};

use crate::refusal::{OrRefuse, Result, refuse};

const WORD: &str = r"\p{L}\p{Nd}_";
const CLASSES: [(&str, &str); 12] = [
    ("alpha", r"\p{L}"),
    ("digit", r"\p{Nd}"),
    ("alnum", r"\p{L}\p{Nd}"),
    ("upper", r"\p{Lu}"),
    ("lower", r"\p{Ll}"),
    ("space", r"\s"),
    ("blank", r" \t"),
    ("punct", r"\p{P}"),
    ("cntrl", r"\p{Cc}"),
    ("xdigit", "0-9A-Fa-f"),
    ("ascii", r"\x00-\x7F"),
    ("word", WORD),
];
const OPEN_BRACKET: &str = "a `[` in a regular expression never closes";

pub struct Translated {
    pub pattern: String,
    pub prefers_shortest: bool,
}

type Symbols<'a> = Peekable<Chars<'a>>;

fn literal(symbol: char) -> String {
    format!(r"\x{{{:x}}}", u32::from(symbol))
}

pub fn from_postgres(written: &str, by_lines: bool) -> Result<Translated> {
    let (mut symbols, mut pattern) = (written.chars().peekable(), String::new());
    let (mut first_is_lazy, mut depth) = (None, 0);
    while let Some(symbol) = symbols.next() {
        match symbol {
            '\\' => pattern += &escape(&mut symbols)?,
            '[' => pattern += &bracket(&mut symbols, by_lines)?,
            '(' => {
                depth += 1;
                pattern.extend(std::iter::once('(').chain(symbols.next_if_eq(&'?')));
            }
            '{' if !symbols.peek().is_some_and(char::is_ascii_digit) => pattern += &literal('{'),
            '*' | '+' | '?' | '{' => {
                let bounds: String =
                    std::iter::from_fn(|| symbols.next_if(|next| symbol == '{' && *next != '}')).collect();
                let closing = symbols.next_if(|_| symbol == '{');
                let lazy = symbols.next_if_eq(&'?');
                // An exact count has no preference.
                if symbol != '{' || bounds.contains(',') {
                    first_is_lazy.get_or_insert(lazy.is_some());
                }
                pattern.extend(std::iter::once(symbol).chain(bounds.chars()).chain(closing).chain(lazy));
            }
            _ => {
                depth -= i32::from(symbol == ')');
                if symbol == '|' && (depth == 0 || first_is_lazy.is_none()) {
                    first_is_lazy = Some(false);
                }
                pattern.push(symbol);
            }
        }
    }
    Ok(Translated { pattern, prefers_shortest: first_is_lazy == Some(true) })
}

fn escape(symbols: &mut Symbols) -> Result<String> {
    Ok(match symbols.next().or_refuse("a regular expression ends with a backslash")? {
        'w' => format!("[{WORD}]"),
        'W' => format!("[^{WORD}]"),
        'y' => r"\b".into(),
        'Y' => r"\B".into(),
        'm' => r"\b{start}".into(),
        'M' => r"\b{end}".into(),
        'Z' => r"\z".into(),
        'b' | 'B' => refuse!("in a regular expression, the edge of a word is `\\y`, and a backslash is `\\\\`"),
        '0'..='9' => {
            refuse!("a regular expression cannot refer back to a group; compare the results of `substring` instead")
        }
        'x' => {
            let digits: String = std::iter::from_fn(|| symbols.next_if(char::is_ascii_hexdigit)).collect();
            format!(r"\x{{{digits}}}")
        }
        letter @ ('p' | 'P') => {
            let name: String = symbols.take_while(|symbol| *symbol != '}').collect();
            format!("\\{letter}{name}}}")
        }
        letter if letter.is_ascii_alphabetic() => format!("\\{letter}"),
        other => literal(other),
    })
}

fn bracket(symbols: &mut Symbols, by_lines: bool) -> Result<String> {
    let is_negated = symbols.next_if_eq(&'^').is_some();
    let mut set = String::new();
    loop {
        match symbols.next().or_refuse(OPEN_BRACKET)? {
            ']' if !set.is_empty() => break,
            '\\' => set += &escape(symbols)?,
            '[' if symbols.next_if(|next| ":.=".contains(*next)).is_some() => {
                let name: String = symbols.take_while(|symbol| *symbol != ']').collect();
                match CLASSES.iter().find(|(known, _)| name.strip_suffix(':') == Some(known)) {
                    Some((_, class)) => set += class,
                    None => refuse!("a regular expression has an unknown class; write one such as `[[:alpha:]]`"),
                }
            }
            '-' if !set.is_empty() && symbols.peek() != Some(&']') => set.push('-'),
            symbol if symbol.is_ascii_punctuation() => set += &literal(symbol),
            symbol => set.push(symbol),
        }
    }
    Ok(if is_negated { format!("[^{set}{}]", if by_lines { r"\n" } else { "" }) } else { format!("[{set}]") })
}

/// The pattern of `similar to`, as one of PostgreSQL's regular expressions.
pub fn similar_to_regex(pattern: &str, escape: &str) -> String {
    let (mut regex, mut symbols, mut in_bracket) = (String::from("^(?:"), pattern.chars(), false);
    while let Some(symbol) = symbols.next() {
        match symbol {
            _ if escape.starts_with(symbol) => regex.extend(symbols.next().into_iter().flat_map(|next| ['\\', next])),
            '\\' => regex += r"\\",
            '[' | ']' => {
                in_bracket = symbol == '[';
                regex.push(symbol);
            }
            _ if in_bracket => regex.push(symbol),
            '%' => regex += ".*",
            '_' => regex.push('.'),
            '.' | '^' | '$' => regex.extend(['\\', symbol]),
            _ => regex.push(symbol),
        }
    }
    regex + ")$"
}
