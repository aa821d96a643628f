//! Turns `tenant = $tenant and day >= '2026'` into DynamoDB's form, in which names and values travel apart.

use std::collections::HashMap;

use aws_sdk_dynamodb::{operation::query::builders::QueryFluentBuilder, types::AttributeValue};
use reportq_catalog::Value;
use reportq_table::{Result, Run, SourceError};
use sqlparser::{
    dialect::GenericDialect,
    tokenizer::{Token, Tokenizer},
};

#[derive(Default)]
pub(super) struct Condition {
    expression: String,
    names: HashMap<String, String>,
    values: HashMap<String, AttributeValue>,
}

impl Condition {
    pub fn bind(written: &str, run: &Run, is_check: bool) -> Result<Self> {
        let fault = |why: String| SourceError::sql(format!("`key_condition`: {why}"));
        let mut condition = Self::default();
        let mut sign = "";
        for token in Tokenizer::new(&GenericDialect, written).tokenize().map_err(|error| fault(error.message))? {
            let piece = match token {
                Token::Word(word) if word.quote_style.is_none() && is_keyword(&word.value) => word.value.to_lowercase(),
                Token::Word(word) => condition.name(word.value),
                Token::SingleQuotedString(text) => condition.value(AttributeValue::S(text)),
                Token::Number(digits, _) => {
                    condition.value(AttributeValue::N(format!("{}{digits}", std::mem::take(&mut sign))))
                }
                Token::Placeholder(written) => {
                    condition.value(parameter(written.trim_start_matches('$'), run, is_check)?)
                }
                Token::Minus => {
                    sign = "-";
                    continue;
                }
                Token::Whitespace(_) => " ".into(),
                Token::Eq
                | Token::Lt
                | Token::LtEq
                | Token::Gt
                | Token::GtEq
                | Token::LParen
                | Token::RParen
                | Token::Comma => token.to_string(),
                other => {
                    return Err(fault(format!(
                        "`{other}` has no place here; write one like \"tenant = $tenant and day >= $since\""
                    )));
                }
            };
            condition.expression.push_str(&piece);
        }
        Ok(condition)
    }

    /// Every name is passed apart, since hundreds of ordinary ones are reserved.
    fn name(&mut self, attribute: String) -> String {
        let mark = format!("#n{}", self.names.len());
        self.names.insert(mark.clone(), attribute);
        mark
    }

    fn value(&mut self, value: AttributeValue) -> String {
        let mark = format!(":v{}", self.values.len());
        self.values.insert(mark.clone(), value);
        mark
    }

    pub fn apply(&self, query: QueryFluentBuilder) -> QueryFluentBuilder {
        query
            .key_condition_expression(&self.expression)
            .set_expression_attribute_names(Some(self.names.clone()))
            .set_expression_attribute_values(Some(self.values.clone()))
    }
}

fn is_keyword(word: &str) -> bool {
    ["and", "between", "begins_with"].iter().any(|keyword| keyword.eq_ignore_ascii_case(word))
}

fn parameter(name: &str, run: &Run, is_check: bool) -> Result<AttributeValue> {
    let declared = run.definition.params.get(name).ok_or_else(|| reportq_table::undeclared(name, &run.definition))?;
    match run.params.get(name).unwrap_or(&Value::Null) {
        value if declared.list || (*value == Value::Null && !is_check) => {
            Err(SourceError::sql(format!("`key_condition` needs one value for `${name}`, not a list or null")))
        }
        number @ (Value::Integer(_) | Value::Decimal(_)) => Ok(AttributeValue::N(number.to_string())),
        other => Ok(AttributeValue::S(other.to_string())),
    }
}
