//! Text with names in braces, such as `orders-{since}`.

use crate::did_you_mean;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment<'a> {
    Text(&'a str),
    Placeholder(&'a str),
}

/// A brace that is not one of a pair stays in the text.
pub fn segments(mut text: &str) -> Vec<Segment<'_>> {
    let mut found = Vec::new();
    while let Some((before, (name, after))) =
        text.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    {
        found.extend([Segment::Text(before), Segment::Placeholder(name.trim())]);
        text = after;
    }
    found.push(Segment::Text(text));
    found.retain(|segment| *segment != Segment::Text(""));
    found
}

pub(crate) fn check(text: &str, known: &[&str]) -> Result<(), String> {
    segments(text).into_iter().try_for_each(|segment| match segment {
        Segment::Text(text) if text.contains(['{', '}']) => Err("it has a brace that is not one of a pair".into()),
        Segment::Placeholder(name) if known.is_empty() => {
            Err(format!("it takes no placeholder, and has `{{{name:.60}}}`"))
        }
        Segment::Placeholder(name) if !known.contains(&name) => {
            Err(format!("`{{{name:.60}}}` is not one of {{{:.300}}}{}", known.join("}, {"), did_you_mean(name, known)))
        }
        _ => Ok(()),
    })
}

/// The values stay text: braces in them are not read.
pub fn fill(text: &str, value_of: impl Fn(&str) -> String) -> String {
    let filled = |segment| match segment {
        Segment::Text(text) => text.to_owned(),
        Segment::Placeholder(name) => value_of(name),
    };
    segments(text).into_iter().map(filled).collect()
}
