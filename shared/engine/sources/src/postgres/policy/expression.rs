//! Reads an expression of a plan, or the body of a function. A plan is not quite SQL, but every operation in it has
//! brackets of its own.

use std::collections::BTreeSet;

use reportq_catalog::name_key;
use serde_json::Value as Json;
use sqlparser::{
    dialect::PostgreSqlDialect,
    tokenizer::{Token, Tokenizer},
};

/// Names are folded.
#[derive(Default)]
pub(super) struct Mentions {
    pub columns: Vec<String>,
    /// A name has its schema where the text writes one.
    pub calls: BTreeSet<String>,
    pub calls_with_text: BTreeSet<CallWithText>,
    pub settings: BTreeSet<String>,
    /// It reads a setting whose name is not a literal.
    pub computes_a_setting: bool,
    pub joined_settings: Vec<JoinedName>,
    /// Such as `SubPlan 2` and `$0`.
    pub subplans: Vec<String>,
}

/// A call whose first argument is a literal, as in `context('tenant_id')`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct CallWithText {
    pub function: String,
    pub text: String,
}

/// The name of a setting that ends in a variable, as in `current_setting('app.' || key)` or `current_setting(key)`.
pub(super) struct JoinedName {
    pub start: String,
    pub variable: String,
}

impl Mentions {
    pub fn of(expression: &str) -> Self {
        let mut mentions = Self::default();
        mentions.add(expression);
        mentions
    }

    /// Those of every expression in a part of a plan.
    pub fn in_plan(part: &Json) -> Self {
        let (mut mentions, mut pending) = (Self::default(), vec![part]);
        while let Some(part) = pending.pop() {
            match part {
                Json::String(text) => mentions.add(text),
                Json::Array(items) => pending.extend(items),
                Json::Object(fields) => pending.extend(fields.values()),
                _ => {}
            }
        }
        mentions
    }

    pub fn has_total(&self) -> bool {
        self.calls.iter().any(|name| ["avg", "count", "max", "min", "sum"].contains(&unqualified(name)))
    }

    fn add(&mut self, expression: &str) {
        use Token::*;
        let mut tokens = Tokenizer::new(&PostgreSqlDialect {}, expression).tokenize().unwrap_or_default();
        tokens.retain(|token| !matches!(token, Whitespace(_)));
        for at in 0..tokens.len() {
            let is_type = at > 0 && tokens[at - 1] == DoubleColon;
            match &tokens[at..] {
                [Word(name), LParen, arguments @ ..] if name.value == "current_setting" => self.add_setting(arguments),
                [Word(name), LParen, arguments @ ..] => {
                    let function = match &tokens[..at] {
                        [.., Word(schema), Period] => name_key(&format!("{}.{}", schema.value, name.value)),
                        _ => name_key(&name.value),
                    };
                    if let Some(text) = first_literal(arguments) {
                        self.calls_with_text
                            .insert(CallWithText { function: function.clone(), text: text.to_lowercase() });
                    }
                    self.calls.insert(function);
                }
                [Word(_), Period, Word(_), LParen, ..] => {}
                [Word(_), Period, column @ (Word(_) | Mul), ..] if !is_type => {
                    self.columns.push(name_key(column.to_string().trim_matches('"')));
                }
                [Word(kind), name, ..] if ["SubPlan", "InitPlan"].contains(&kind.value.as_str()) => {
                    self.subplans.push(format!("{kind} {name}"));
                }
                [Placeholder(name), ..] => self.subplans.push(name.clone()),
                _ => {}
            }
        }
    }

    /// `arguments` are the tokens after `current_setting(`.
    fn add_setting(&mut self, arguments: &[Token]) {
        use Token::*;
        if let Some(name) = first_literal(arguments) {
            self.settings.insert(name.to_lowercase());
            return;
        }
        self.computes_a_setting = true;
        // PostgreSQL prints a body that it has parsed as `current_setting(('app.'::text || key))`.
        let (start, variable) = match arguments {
            [variable, Comma | RParen, ..] => ("", variable),
            [SingleQuotedString(start), StringConcat, variable, Comma | RParen, ..]
            | [SingleQuotedString(start), DoubleColon, Word(_), StringConcat, variable, Comma | RParen, ..]
            | [
                LParen,
                SingleQuotedString(start),
                DoubleColon,
                Word(_),
                StringConcat,
                variable,
                RParen,
                Comma | RParen,
                ..,
            ] => (start.as_str(), variable),
            _ => return,
        };
        self.joined_settings.push(JoinedName { start: start.to_owned(), variable: variable.to_string() });
    }
}

/// The first of a call's arguments, if it is a string and nothing more.
fn first_literal(arguments: &[Token]) -> Option<&str> {
    use Token::*;
    match arguments {
        [SingleQuotedString(text), Comma | RParen, ..]
        | [SingleQuotedString(text), DoubleColon, Word(_), Comma | RParen, ..]
        // The type `character varying` has two words.
        | [SingleQuotedString(text), DoubleColon, Word(_), Word(_), Comma | RParen, ..] => Some(text),
        _ => None,
    }
}

/// A function's name without its schema.
pub(super) fn unqualified(call: &str) -> &str {
    call.rsplit_once('.').map_or(call, |(_, name)| name)
}

/// The operands of the expression's own operator, if that is `operator`, and else the expression alone. They come
/// without their brackets.
pub(super) fn operands<'a>(expression: &'a str, operator: &str) -> Vec<&'a str> {
    let (expression, operator) = (bare(expression), format!(" {operator} "));
    let (mut parts, mut start) = (Vec::new(), 0);
    for at in outside_brackets(expression) {
        if at >= start && expression[at..].starts_with(&operator) {
            parts.push(bare(&expression[start..at]));
            start = at + operator.len();
        }
    }
    parts.push(bare(&expression[start..]));
    parts
}

fn bare(mut expression: &str) -> &str {
    while outside_brackets(expression).next().is_none()
        && let Some(inner) = expression.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'))
    {
        expression = inner;
    }
    expression
}

/// The offsets of the characters that are in no brackets and no quotes.
fn outside_brackets(expression: &str) -> impl Iterator<Item = usize> {
    let (mut depth, mut quote) = (0, None);
    expression.char_indices().filter_map(move |(at, symbol)| {
        match (quote, symbol) {
            (Some(open), _) => quote = (symbol != open).then_some(open),
            (None, '\'' | '"') => quote = Some(symbol),
            (None, '(') => depth += 1,
            (None, ')') => depth -= 1,
            (None, _) => return (depth == 0).then_some(at),
        }
        None
    })
}
