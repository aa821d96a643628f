//! `like`, `similar to` and regular expressions.

use datafusion::{
    arrow::datatypes::DataType,
    logical_expr::{Expr, Like},
};

use super::{Library, align::Purpose};
use crate::{
    data::regex::{Regex, similar_to_regex},
    kernel,
    refusal::{OrRefuse, Result, refuse},
    value::{
        Kind::{Integer, Text},
        Value,
    },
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
    with_flags(library, "regexp_like", |text: &str, pattern: &str, flags: &str| {
        Ok(Regex::of(pattern, flags)?.is_match(text))
    });
    with_flags(library, "regexp_match", |text: &str, pattern: &str, flags: &str| {
        Ok(Regex::of(pattern, flags)?.matches(text).next().map(|found| found.groups()))
    });
    with_flags(library, "regexp_split_to_array", |text: &str, pattern: &str, flags: &str| {
        Ok(Regex::of(pattern, flags)?.split(text))
    });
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
    register_searches(library);
}

/// Each may be told where to start, which match to take, and its flags. What is left out has PostgreSQL's default.
fn register_searches(library: &mut Library) {
    let (one, zero, no_flags) = (|| Value::literal(1_i64), || Value::literal(0_i64), || Value::quoted(""));
    let searches = [
        ("regexp_count", vec![one(), no_flags()]),
        ("regexp_substr", vec![one(), one(), no_flags(), zero()]),
        ("regexp_instr", vec![one(), one(), zero(), no_flags(), zero()]),
    ];
    for (name, defaults) in searches {
        library.define_variadic(name, move |library, mut arguments| {
            match arguments.len().checked_sub(2).and_then(|given| defaults.get(given..)) {
                Some(rest) => arguments.extend_from_slice(rest),
                None => refuse!("the function takes a text, a pattern, and at most {} further values", defaults.len()),
            }
            library.search(name, &arguments)
        });
    }
}

/// Defines a function of a text and a pattern, whose flags may be left out.
fn with_flags<R: 'static>(library: &mut Library, name: &'static str, row: fn(&str, &str, &str) -> Result<R>)
where
    Result<R>: kernel::Outcome,
{
    library.define(name, [Text; 2], move |library, [text, pattern]| {
        library.call(name, [text, pattern, Value::quoted("")])
    });
    library.define(name, [Text; 3], move |library, arguments| {
        check_pattern(&arguments[1], &arguments[2])?;
        library.apply(name, arguments, move |text: &str, pattern: &str, flags: &str| row(text, pattern, flags))
    });
}

/// So that `check` finds a mistake that would otherwise wait for a row.
fn check_pattern(pattern: &Value, flags: &Value) -> Result<()> {
    pattern
        .constant_text()
        .zip(flags.constant_text())
        .map_or(Ok(()), |(pattern, flags)| Regex::of(pattern, flags).map(drop))
}

impl Library {
    fn lowered(&self, text: Value) -> Result<Value> {
        match text.constant_text() {
            Some(constant) => Ok(Value::literal(constant.to_lowercase().as_str())),
            None => self.call("lower", [text]),
        }
    }

    fn search(&self, name: &str, arguments: &[Value]) -> Result<Value> {
        let (text, pattern, start, rest) =
            (arguments[0].clone(), arguments[1].clone(), arguments[2].clone(), &arguments[3..]);
        let (flags, group) = if name == "regexp_count" {
            (rest[0].clone(), Value::literal(0_i64))
        } else {
            (rest[rest.len() - 2].clone(), rest[rest.len() - 1].clone())
        };
        check_pattern(&pattern, &flags)?;
        let group = self.convert(group, Integer)?.constant_integer().and_then(|group| usize::try_from(group).ok());
        let group = group.or_refuse("the number of a group must be a constant, of zero or more")?;
        // Two positions for each match: where its group starts, and where it ends.
        let edges = move |text: &str, pattern: &str, start: i64, flags: &str| {
            Regex::of(pattern, flags)?.edges(text, start, group)
        };
        let arguments = self.converted(vec![text.clone(), pattern, start, flags], &[Text, Text, Integer, Text])?;
        let edges = kernel::map(&format!("edges {group}"), arguments, DataType::new_list(DataType::Int64, true), edges);
        let edge = |end: Value| {
            let index = self.apply("edge", [rest[0].clone(), end], |nth: i64, end: i64| {
                nth.saturating_mul(2).saturating_add(end - 1)
            })?;
            self.item_at(edges.clone(), index)
        };
        match name {
            "regexp_count" => self.apply("half", [self.call("cardinality", [edges])?], |count: i64| count / 2),
            "regexp_instr" => self.apply(
                "or zero",
                [edge(rest[1].clone())?, self.call("cardinality", [edges.clone()])?],
                |at: Option<i64>, _: i64| at.unwrap_or(0),
            ),
            _ => {
                let (first, end) = (edge(Value::literal(0_i64))?, edge(Value::literal(1_i64))?);
                self.call("substr", [text, first.clone(), self.call("-", [end, first])?])
            }
        }
    }

    fn like(&self, text: Value, pattern: Value, escape: Value) -> Result<Value> {
        let pattern = self.apply("with backslashes", [pattern, escape], with_backslashes)?;
        let [text, pattern] =
            self.align(vec![text, pattern], Purpose::Compare)?.try_into().expect("two values were aligned");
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
