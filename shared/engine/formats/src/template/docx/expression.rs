//! Writes a tag's code for the Jinja engine, with each operator as a call of ours.
//!
//! The engine has no exact decimals, and would hold any text to be greater than any number.

use super::tokens::{Token, spelt};

pub const OPERATE: &str = "_operate";
/// What a value goes through before it reaches each of the engine's own filters.
pub const AS_TEXT: &str = "_text";
pub const AS_TEXTS: &str = "_texts";
pub const AS_COMPARABLE: &str = "_comparable";
pub const AS_FLOAT: &str = "_float";
pub const AS_WHOLE: &str = "_whole";
const PREPARED_FILTERS: [(&str, &[&str]); 5] = [
    (AS_TEXT, &["capitalize", "indent", "lines", "lower", "replace", "split", "string", "title", "trim", "upper"]),
    (AS_TEXTS, &["join"]),
    (AS_COMPARABLE, &["max", "min", "sort", "unique"]),
    (AS_FLOAT, &["float"]),
    (AS_WHOLE, &["int"]),
];

/// These part one expression from the next, or bind more loosely than any operator that is rewritten.
const SEPARATORS: [&str; 9] = [",", ":", "=", "if", "else", "or", "and", "not", "recursive"];
const COMPARISONS: [&str; 8] = ["==", "!=", "<", "<=", ">", ">=", "in", "not in"];
/// From the loosest.
const ARITHMETIC: [&[&str]; 4] = [&["+", "-"], &["~"], &["*", "/", "//", "%"], &["**"]];

/// Where the expressions of a statement begin. A loop's `in` is not the operator.
pub fn head_length(statement: &[Token]) -> usize {
    match statement.first() {
        Some(first) if first.is("for") => {
            statement.iter().position(|token| token.is("in")).map_or(statement.len(), |at| at + 1)
        }
        first => usize::from(first.is_some()),
    }
}

pub fn statement(tokens: &[Token]) -> String {
    let (head, rest) = tokens.split_at(head_length(tokens));
    format!("{} {}", spelt(head), expressions(rest))
}

pub fn expressions(tokens: &[Token]) -> String {
    let mut joined: Vec<Token> = Vec::new();
    for token in tokens {
        match &mut joined[..] {
            [.., before, last] if token.is("in") && last.is("not") && !before.is("is") => {
                *last = Token::Symbol("not in".into())
            }
            _ => joined.push(token.clone()),
        }
    }
    let (mut code, mut start) = (String::new(), 0);
    for at in (0..joined.len()).filter(|at| joined[*at].is_any(&SEPARATORS) && !is_a_name(&joined, *at)) {
        code += &format!("{} {} ", comparison(&joined[start..at]), joined[at]);
        start = at + 1;
    }
    code + &comparison(&joined[start..])
}

/// Whether a word is that of a field, a filter or a test, whatever it would mean elsewhere.
pub fn is_a_name(tokens: &[Token], at: usize) -> bool {
    match &tokens[..at] {
        [.., is, not] if is.is("is") && not.is("not") => true,
        [.., before] => before.is_any(&[".", "|", "is"]),
        [] => false,
    }
}

/// The places of those `operators` that stand between two operands.
fn infixes(tokens: &[Token], operators: &[&str]) -> Vec<usize> {
    let is_infix = |at: &usize| {
        tokens[*at].is_any(operators) && !matches!(tokens[*at - 1], Token::Symbol(_)) && !is_a_name(tokens, *at)
    };
    (1..tokens.len().saturating_sub(1)).filter(is_infix).collect()
}

fn call(operator: &Token, left: &str, right: &str) -> String {
    format!("{OPERATE}(\"{operator}\", {left}, {right})")
}

/// `1 < x < 5` is two comparisons.
fn comparison(tokens: &[Token]) -> String {
    let places = infixes(tokens, &COMPARISONS);
    let starts = [0].into_iter().chain(places.iter().map(|at| at + 1));
    let operands: Vec<_> = starts
        .zip(places.iter().copied().chain([tokens.len()]))
        .map(|(start, end)| arithmetic(&tokens[start..end]))
        .collect();
    let calls: Vec<_> =
        places.iter().zip(operands.windows(2)).map(|(at, pair)| call(&tokens[*at], &pair[0], &pair[1])).collect();
    if calls.is_empty() { operands.concat() } else { format!("({})", calls.join(" and ")) }
}

fn arithmetic(tokens: &[Token]) -> String {
    match ARITHMETIC.iter().find_map(|operators| infixes(tokens, operators).pop()) {
        Some(at) => call(&tokens[at], &arithmetic(&tokens[..at]), &arithmetic(&tokens[at + 1..])),
        None => operand(tokens),
    }
}

fn operand(tokens: &[Token]) -> String {
    if let [minus, Token::Name(_) | Token::Group(..), ..] = tokens
        && minus.is("-")
    {
        let end = tokens.iter().position(|token| token.is_any(&["|", "is"])).unwrap_or(tokens.len());
        return format!("{} {}", call(minus, "0", &operand(&tokens[1..end])), operand(&tokens[end..]));
    }
    let token = |(at, token): (usize, &Token)| match token {
        Token::Group('(', inner) => format!("({})", expressions(inner)),
        Token::Group('[', inner) => format!("[{}]", expressions(inner)),
        Token::Group(_, inner) => format!("{{ {} }}", expressions(inner)),
        _ if at > 0
            && tokens[at - 1].is("|")
            && let Some((first, _)) = PREPARED_FILTERS.iter().find(|(_, names)| token.is_any(names)) =>
        {
            format!("{first} | {token}")
        }
        _ => token.to_string(),
    };
    Vec::from_iter(tokens.iter().enumerate().map(token)).join(" ")
}
