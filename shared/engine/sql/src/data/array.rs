//! An array as text: `{a,"b c",NULL}`.

use crate::refusal::{Result, refuse};

pub fn to_text(items: &[Option<String>]) -> String {
    let needs_quotes = |item: &str| {
        item.is_empty()
            || item.eq_ignore_ascii_case("null")
            || item.contains(|symbol: char| "{},\"\\".contains(symbol) || symbol.is_ascii_whitespace())
    };
    let written = items.iter().map(|item| match item {
        None => "NULL".to_owned(),
        Some(item) if needs_quotes(item) => format!("\"{}\"", item.replace('\\', "\\\\").replace('"', "\\\"")),
        Some(item) => item.clone(),
    });
    format!("{{{}}}", written.collect::<Vec<_>>().join(","))
}

pub fn parse(text: &str) -> Result<Vec<Option<String>>> {
    match text.trim().strip_prefix('{').and_then(|rest| items(rest.strip_suffix('}')?.trim())) {
        Some(items) => Ok(items),
        None => refuse!("'{text:.60}' is not an array of one dimension, such as '{{a,b}}'"),
    }
}

fn items(mut rest: &str) -> Option<Vec<Option<String>>> {
    let mut items = Vec::new();
    while !rest.is_empty() {
        rest = if items.is_empty() { rest } else { rest.strip_prefix(',')?.trim_start() };
        let (item, after) = rest.strip_prefix('"').map_or_else(|| bare(rest), quoted)?;
        items.push(item);
        rest = after.trim_start();
    }
    Some(items)
}

fn bare(text: &str) -> Option<(Option<String>, &str)> {
    let (item, rest) = text.split_at(text.find(',').unwrap_or(text.len()));
    let item = item.trim_end();
    let is_plain = !item.is_empty() && !item.contains(['{', '}', '"', '\\']);
    is_plain.then(|| ((!item.eq_ignore_ascii_case("null")).then(|| item.to_owned()), rest))
}

fn quoted(text: &str) -> Option<(Option<String>, &str)> {
    let (mut item, mut symbols) = (String::new(), text.chars());
    loop {
        match symbols.next()? {
            '"' => return Some((Some(item), symbols.as_str())),
            '\\' => item.push(symbols.next()?),
            symbol => item.push(symbol),
        }
    }
}
