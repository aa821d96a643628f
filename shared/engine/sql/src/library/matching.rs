//! `like`, `similar to` and regular expressions.

use datafusion::logical_expr::{Expr, Like};

use super::{Library, align::Purpose};
use crate::{
    data::regex::{Regex, similar_to_regex},
    refusal::{Result, refuse},
    value::{Kind::Text, Value},
};

pub(super) fn register(library: &mut Library) {
    library.define("like ", [Text; 3], |library, [text, pattern, escape]| library.like(text, pattern, escape));
    library.define("ilike ", [Text; 3], |library, [text, pattern, escape]| {
        let [text, pattern, escape] = [text, pattern, escape].map(|text| library.lowered(text));
        library.like(text?, pattern?, escape?)
    });
    library.define("similar to", [Text; 3], |library, [text, pattern, escape]| {
        library.call("regexp_like", [text, library.apply("similar", [pattern, escape], similar_to_regex)?])
    });
    with_flags(library, "regexp_like", |text: &str, pattern: &str, flags: &str| Ok(Regex::of(pattern, flags)?.is_match(text)));
    with_flags(library, "regexp_match", |text: &str, pattern: &str, flags: &str| {
        Ok(Regex::of(pattern, flags)?.matches(text).next().map(|found| found.groups()))
    });
    with_flags(library, "regexp_split_to_array", |text: &str, pattern: &str, flags: &str| Ok(Regex::of(pattern, flags)?.split(text)));
    library.define("regexp_replace", [Text; 3], |library, [text, pattern, with]| {
        library.call("regexp_replace", [text, pattern, with, Value::quoted("")])
    });
    library.define("regexp_replace", [Text; 4], |library, arguments| {
        check_pattern(&arguments[1], &arguments[3])?;
        library.apply("regexp_replace", arguments, |text: &str, pattern: &str, with: &str, flags: &str| {
            Regex::of(pattern, flags).map(|regex| regex.replace(text, with))
        })
    });
    library.add("substr", |text: &str, pattern: &str| -> Result<Option<String>> {
        Ok(Regex::of(pattern, "")?.matches(text).next().and_then(|found| found.groups().swap_remove(0)))
    });
    library.add("regexp_substr", |text: &str, pattern: &str| -> Result<Option<String>> {
        Ok(Regex::of(pattern, "")?.matches(text).next().map(|found| text[found.range].to_owned()))
    });
    library.add("regexp_count", |text: &str, pattern: &str| Regex::of(pattern, "").map(|regex| regex.matches(text).count() as i64));
    library.add("regexp_instr", |text: &str, pattern: &str| -> Result<i64> {
        Ok(Regex::of(pattern, "")?.matches(text).next().map_or(0, |found| text[..found.range.start].chars().count() as i64 + 1))
    });
}

/// Defines a function of a text and a pattern, whose flags may be left out.
fn with_flags<R: 'static>(library: &mut Library, name: &'static str, row: fn(&str, &str, &str) -> Result<R>)
where
    Result<R>: crate::kernel::Outcome,
{
    library.define(name, [Text; 2], move |library, [text, pattern]| library.call(name, [text, pattern, Value::quoted("")]));
    library.define(name, [Text; 3], move |library, arguments| {
        check_pattern(&arguments[1], &arguments[2])?;
        library.apply(name, arguments, move |text: &str, pattern: &str, flags: &str| row(text, pattern, flags))
    });
}

/// So that `check` finds a mistake that would otherwise wait for a row.
fn check_pattern(pattern: &Value, flags: &Value) -> Result<()> {
    pattern.constant_text().zip(flags.constant_text()).map_or(Ok(()), |(pattern, flags)| Regex::of(pattern, flags).map(drop))
}

impl Library {
    fn lowered(&self, text: Value) -> Result<Value> {
        match text.constant_text() {
            Some(constant) => Ok(Value::literal(constant.to_lowercase().as_str())),
            None => self.call("lower", [text]),
        }
    }

    fn like(&self, text: Value, pattern: Value, escape: Value) -> Result<Value> {
        let pattern = self.apply("with backslashes", [pattern, escape], with_backslashes)?;
        let [text, pattern] = self.align(vec![text, pattern], Purpose::Compare)?.try_into().expect("two values were aligned");
        Ok(Value::condition(Expr::Like(Like::new(false, text.expr.into(), pattern.expr.into(), None, false))))
    }
}

/// The same pattern, with a backslash as its escape, and only where one is needed.
fn with_backslashes(pattern: &str, escape: &str) -> Result<String> {
    if escape.chars().count() > 1 {
        refuse!("the escape of `like` must be one character");
    }
    let (mut respelled, mut symbols) = (String::new(), pattern.chars());
    while let Some(symbol) = symbols.next() {
        match (escape.starts_with(symbol).then(|| symbols.next()), symbol) {
            (Some(None), _) => refuse!("a pattern of `like` ends with its escape character; double it"),
            (Some(Some(special @ ('%' | '_' | '\\'))), _) | (None, special @ '\\') => respelled.extend(['\\', special]),
            (Some(Some(plain)), _) | (None, plain) => respelled.push(plain),
        }
    }
    Ok(respelled)
}
