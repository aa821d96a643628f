//! Reads an expression of a plan. It is not quite SQL, but every operation in it has brackets of its own.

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
    pub calls: BTreeSet<String>,
    pub calls_with_text: BTreeSet<CallWithText>,
    pub settings: BTreeSet<String>,
    /// Such as `SubPlan 2` and `$0`.
    pub subplans: Vec<String>,
}

/// A call whose first argument is a literal, as in `context('tenant_id')`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct CallWithText {
    pub function: String,
    pub text: String,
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
        self.calls.iter().any(|name| ["avg", "count", "max", "min", "sum"].contains(&name.as_str()))
    }

    fn add(&mut self, expression: &str) {
        use Token::*;
        let mut tokens = Tokenizer::new(&PostgreSqlDialect {}, expression).tokenize().unwrap_or_default();
        tokens.retain(|token| !matches!(token, Whitespace(_)));
        for at in 0..tokens.len() {
            let is_type = at > 0 && tokens[at - 1] == DoubleColon;
            match &tokens[at..] {
                [Word(name), LParen, SingleQuotedString(setting), ..] if name.value == "current_setting" => {
                    self.settings.insert(setting.to_lowercase());
                }
                [Word(name), LParen, SingleQuotedString(text), ..] => {
                    let function = name_key(&name.value);
                    self.calls.insert(function.clone());
                    self.calls_with_text.insert(CallWithText { function, text: text.to_lowercase() });
                }
                [Word(name), LParen, ..] => _ = self.calls.insert(name_key(&name.value)),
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
