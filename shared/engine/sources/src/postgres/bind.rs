//! Turns each `$name` into a numbered parameter, whose value the server binds.

use std::error::Error;

use bytes::BytesMut;
use reportq_catalog::{Param, ParamType, Value};
use reportq_table::{Located, Run};
use tokio_postgres::types::{Format, IsNull, Kind, ToSql, Type, to_sql_checked};

pub(super) struct Bound {
    /// Has the lines of the query as written.
    pub text: String,
    pub values: Vec<Argument>,
    /// Where its final semicolon stands.
    end: Option<usize>,
}

impl Bound {
    pub fn new(written: &str, run: &Run) -> Result<Self, Located> {
        let mut bound = Self { text: String::new(), values: Vec::new(), end: None };
        let mut rest = written;
        while !rest.is_empty() {
            let token;
            (token, rest) = rest.split_at(token_length(rest));
            if token == ";" {
                bound.end.get_or_insert(bound.text.len());
            }
            let Some(name) = token.strip_prefix('$').filter(|name| !name.is_empty() && !name.contains('$')) else {
                bound.text.push_str(token);
                continue;
            };
            let Some((param, value)) = run.definition.params.get(name).zip(run.params.get(name)) else {
                return Err(Located {
                    error: reportq_table::undeclared(name, &run.definition),
                    line: Some(bound.line_at(usize::MAX)),
                });
            };
            if param.list && rest.trim_start().starts_with(')') {
                bound.spell_in_as_any();
            }
            bound.values.push(Argument::new(param, value, bound.text.chars().count()));
            bound.text.push_str(&format!("${}", bound.values.len()));
        }
        Ok(bound)
    }

    /// The query, fit to stand inside another.
    pub fn statement(&self) -> &str {
        &self.text[..self.end.unwrap_or(self.text.len())]
    }

    pub fn types(&self) -> Vec<Type> {
        self.values.iter().map(|value| value.kind.clone()).collect()
    }

    /// `in ($list)` would compare with the whole list as one value.
    fn spell_in_as_any(&mut self) {
        let Some(before) = self.text.trim_end().strip_suffix('(').and_then(|text| without_word(text, "in")) else {
            return;
        };
        let (kept, operator) = without_word(before, "not").map_or((before, "= any("), |kept| (kept, "<> all("));
        let line_breaks = "\n".repeat(self.text[kept.len()..].matches('\n').count());
        self.text = format!("{kept} {operator}{line_breaks}");
    }

    /// The line of a list that the server took for a single value.
    pub fn misplaced_list(&self, inferred: &[Type]) -> Option<usize> {
        let mut pairs = self.values.iter().zip(inferred);
        let (list, _) = pairs.find(|(value, kind)| value.is_list && !matches!(kind.kind(), Kind::Array(_)))?;
        Some(self.line_at(list.position))
    }

    pub fn line_at(&self, characters: usize) -> usize {
        1 + self.text.chars().take(characters).filter(|symbol| *symbol == '\n').count()
    }

    /// Settles as text the parameter whose type the server could not infer: the one that it names, or else the
    /// first from where it complains. False if none is left to settle.
    pub fn settle_type(&mut self, complaint: &str, position: Option<usize>) -> bool {
        let named = complaint.rsplit_once('$').and_then(|(_, number)| number.parse::<usize>().ok());
        let open = self.values.iter_mut().enumerate().filter(|(_, value)| value.kind == Type::UNKNOWN);
        let nearest = open
            .filter(|(index, _)| named.is_none_or(|number| number == index + 1))
            .min_by_key(|(_, value)| value.position.wrapping_sub(position.unwrap_or(0)));
        nearest.map(|(_, value)| value.kind = if value.is_list { Type::TEXT_ARRAY } else { Type::TEXT }).is_some()
    }
}

fn without_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let text = text.trim_end();
    let before = text.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_');
    text[before.len()..].eq_ignore_ascii_case(word).then_some(before)
}

/// The length of the string, comment, word or `$name` at the start of `sql`, or of its first character.
fn token_length(sql: &str) -> usize {
    let through = |from: usize, end: &str| sql[from..].find(end).map_or(sql.len(), |at| from + at + end.len());
    let word_end = |from: usize, extra: char| {
        sql[from..].find(|c: char| !(c.is_alphanumeric() || c == '_' || c == extra)).map_or(sql.len(), |at| from + at)
    };
    match sql.as_bytes() {
        [b'\'', ..] => through(1, "'"),
        [b'"', ..] => through(1, "\""),
        [b'-', b'-', ..] => through(2, "\n"),
        [b'/', b'*', ..] => comment_length(sql.as_bytes()),
        [b'e' | b'E', b'\'', ..] => escaped_string_length(sql.as_bytes()),
        [b'$', ..] => match word_end(1, '_') {
            end if sql[end..].starts_with('$') => through(end + 1, &sql[..=end]),
            end => end,
        },
        _ => word_end(0, '$').max(sql.chars().next().map_or(1, char::len_utf8)),
    }
}

/// Comments nest.
fn comment_length(sql: &[u8]) -> usize {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 && at < sql.len() {
        (depth, at) = match sql[at..] {
            [b'/', b'*', ..] => (depth + 1, at + 2),
            [b'*', b'/', ..] => (depth - 1, at + 2),
            _ => (depth, at + 1),
        };
    }
    at
}

fn escaped_string_length(sql: &[u8]) -> usize {
    let mut at = 2;
    while at < sql.len() {
        at += match sql[at..] {
            [b'\\', _, ..] | [b'\'', b'\'', ..] => 2,
            [b'\'', ..] => return at + 1,
            _ => 1,
        };
    }
    sql.len()
}

/// A value in the server's text form.
#[derive(Debug)]
pub(super) struct Argument {
    pub kind: Type,
    is_list: bool,
    /// In characters from the start of the query.
    position: usize,
    text: Option<String>,
}

impl Argument {
    /// Typed as a literal would be: text fits a `uuid` or an enum, and a small number is an `integer`.
    fn new(param: &Param, value: &Value, position: usize) -> Self {
        let (single, list) = match param.kind {
            ParamType::Text => (Type::UNKNOWN, Type::UNKNOWN),
            ParamType::Integer if matches!(value, Value::Integer(whole) if i32::try_from(*whole).is_err()) => {
                (Type::INT8, Type::INT8_ARRAY)
            }
            ParamType::Integer => (Type::INT4, Type::INT8_ARRAY),
            ParamType::Decimal => (Type::NUMERIC, Type::NUMERIC_ARRAY),
            ParamType::Uuid => (Type::UUID, Type::UUID_ARRAY),
            ParamType::Boolean => (Type::BOOL, Type::BOOL_ARRAY),
            ParamType::Date => (Type::DATE, Type::DATE_ARRAY),
            ParamType::Timestamp => (Type::TIMESTAMPTZ, Type::TIMESTAMPTZ_ARRAY),
        };
        Self { kind: if param.list { list } else { single }, is_list: param.list, position, text: text_form(value) }
    }
}

pub(super) fn text_form(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::List(items) => Some(array_text(items)),
        single => Some(single.to_string()),
    }
}

pub(super) fn array_text<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    let quoted = |item: T| format!("\"{}\"", item.to_string().replace('\\', "\\\\").replace('"', "\\\""));
    format!("{{{}}}", items.into_iter().map(quoted).collect::<Vec<_>>().join(","))
}

impl ToSql for Argument {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        let Some(text) = &self.text else { return Ok(IsNull::Yes) };
        out.extend_from_slice(text.as_bytes());
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}
