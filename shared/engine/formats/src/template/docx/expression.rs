//! Writes a tag's code for the Jinja engine, with each operator as a call of ours.
//!
//! The engine has no exact decimals, and would hold any text to be greater than any number.

use super::tokens::{Token, spelt};

/// Takes a value, and then each operator with the value after it.
pub const OPERATE: &str = "_operate";
/// Makes an exact number of digits with a point.
pub const EXACT: &str = "_exact";

/// These part one expression from the next, or bind more loosely than any operator that is rewritten.
const SEPARATORS: [&str; 8] = [",", ":", "=", "if", "else", "or", "and", "not"];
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

/// The code of each operand.
fn operands(tokens: &[Token], infixes: &[usize]) -> Vec<String> {
    let starts = [0].into_iter().chain(infixes.iter().map(|at| at + 1));
    starts
        .zip(infixes.iter().copied().chain([tokens.len()]))
        .map(|(start, end)| arithmetic(&tokens[start..end]))
        .collect()
}

/// `1 < x < 5` is two comparisons.
fn comparison(tokens: &[Token]) -> String {
    let places = infixes(tokens, &COMPARISONS);
    let operands = operands(tokens, &places);
    let call = |(at, pair): (&usize, &[String])| format!("{OPERATE}({}, \"{}\", {})", pair[0], tokens[*at], pair[1]);
    let calls: Vec<_> = places.iter().zip(operands.windows(2)).map(call).collect();
    if calls.is_empty() { operands.concat() } else { format!("({})", calls.join(" and ")) }
}

fn arithmetic(tokens: &[Token]) -> String {
    let mut levels = ARITHMETIC.iter().map(|operators| infixes(tokens, operators));
    let Some(places) = levels.find(|places| !places.is_empty()) else { return operand(tokens) };
    let operands = operands(tokens, &places);
    let steps = places.iter().zip(&operands[1..]).map(|(at, operand)| format!(", \"{}\", {operand}", tokens[*at]));
    format!("{OPERATE}({}{})", operands[0], steps.collect::<String>())
}

fn operand(tokens: &[Token]) -> String {
    if let [sign, _, ..] = tokens
        && sign.is_any(&["-", "+"])
    {
        let end = tokens.iter().position(|token| token.is_any(&["|", "is"])).unwrap_or(tokens.len());
        return format!("{OPERATE}(0, \"{sign}\", {}) {}", operand(&tokens[1..end]), operand(&tokens[end..]));
    }
    let code = |token: &Token| match token {
        Token::Group('(', inner) => format!("({})", expressions(inner)),
        Token::Group('[', inner) => format!("[{}]", expressions(inner)),
        Token::Group(_, inner) => format!("{{ {} }}", expressions(inner)),
        Token::Number(digits) if digits.contains('.') && !digits.contains(['e', 'E']) => {
            format!("{EXACT}(\"{digits}\")")
        }
        _ => token.to_string(),
    };
    Vec::from_iter(tokens.iter().map(code)).join(" ")
}
