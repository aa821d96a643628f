//! The functions of text. Positions count characters from 1.

use base64::Engine as _;
use unicode_segmentation::UnicodeSegmentation;

use super::{ANY, Library, cast::decode};
use crate::{
    kernel::{self, Item},
    refusal::{OrRefuse, Result, refuse},
    value::{
        Kind::{self, Bytes, Integer, Text},
        Value,
    },
};

/// Of one value that `repeat` or a padding makes.
const MAX_MADE_BYTES: i64 = 64 << 20;
const BASE64_LINE: usize = 76;

pub(super) fn register(library: &mut Library) {
    for name in ["ascii", "bit_length", "lower", "md5", "octet_length", "reverse", "upper"] {
        library.adopt(name, [Text]);
    }
    for name in ["md5", "sha224", "sha256", "sha384", "sha512"] {
        library.adopt(name, [Bytes]);
    }
    library.adopt("chr", [Integer]);
    library.adopt("translate", [Text; 3]);
    library.add("length", length);
    library.add("length", |bytes: &[u8]| bytes.len() as i64);
    library.add("octet_length", |bytes: &[u8]| bytes.len() as i64);
    library.add("starts_with", |text: &str, start: &str| text.starts_with(start));
    library.add("strpos", |text: &str, part: &str| text.find(part).map_or(0, |at| length(&text[..at]) + 1));
    library.add(
        "replace",
        |text: &str, from: &str, to: &str| if from.is_empty() { text.to_owned() } else { text.replace(from, to) },
    );
    library.add("repeat", |text: &str, count: i64| {
        within_limit(count.saturating_mul(text.len() as i64)).map(|()| text.repeat(count.max(0) as usize))
    });
    library.add("initcap", |text: &str| text.split_word_bounds().map(capitalized).collect::<String>());
    library.add("quote_literal", quote_literal);
    library.add("to_hex", |number: i64| {
        (number >= 0).then(|| format!("{number:x}")).or_refuse("`to_hex` takes no negative number")
    });
    register_parts(library);
    register_joins(library);
    library.add("decode", decode);
    library.add("encode", encode);
    library.add("convert_to", |text: &str, encoding: &str| is_utf8(encoding).map(|()| text.as_bytes().to_vec()));
    library.add("convert_from", |bytes: &[u8], encoding: &str| {
        is_utf8(encoding).and_then(|()| String::from_utf8(bytes.to_vec()).ok().or_refuse("the bytes are not UTF-8"))
    });
}

fn register_parts(library: &mut Library) {
    library.add("substr", |text: &str, start: i64| between(text, start, i64::MAX));
    library.add("substr", |text: &str, start: i64, count: i64| {
        (count >= 0)
            .then(|| between(text, start, start.saturating_add(count)))
            .or_refuse("a substring's length is negative; use `greatest(n, 0)`")
    });
    library.add("left", |text: &str, count: i64| {
        between(text, 1, if count < 0 { length(text) + count } else { count }.saturating_add(1))
    });
    library.add("right", |text: &str, count: i64| {
        between(text, if count < 0 { count.saturating_neg() } else { length(text) - count }.saturating_add(1), i64::MAX)
    });
    library.add("overlay", |text: &str, part: &str, start: i64| overlay(text, part, start, length(part)));
    library.add("overlay", overlay);
    library.add("split_part", |text: &str, separator: &str, position: i64| {
        let parts = if separator.is_empty() { vec![text] } else { text.split(separator).collect() };
        let at = match position {
            0 => refuse!("`split_part` counts from 1, or back from -1"),
            1.. => usize::try_from(position - 1),
            _ => usize::try_from(parts.len() as i64 + position),
        };
        Ok(at.ok().and_then(|at| parts.get(at)).map_or(String::new(), |part| (*part).to_owned()))
    });
    for (name, at_start, at_end) in [("btrim", true, true), ("ltrim", true, false), ("rtrim", false, true)] {
        let trim = move |text: &str, symbols: &str| {
            let text = text.trim_start_matches(|symbol| at_start && symbols.contains(symbol));
            text.trim_end_matches(|symbol| at_end && symbols.contains(symbol)).to_owned()
        };
        library.add(name, trim);
        library.add(name, move |text: &str| trim(text, " "));
    }
    for (name, at_start) in [("lpad", true), ("rpad", false)] {
        let pad = move |text: &str, width: i64, filler: &str| {
            within_limit(width)?;
            let kept = between(text, 1, width + 1);
            let padding: String = filler.chars().cycle().take((width.max(0) - length(&kept)) as usize).collect();
            Ok(if at_start { padding + &kept } else { kept + &padding })
        };
        library.add(name, pad);
        library.add(name, move |text: &str, width: i64| pad(text, width, " "));
    }
}

fn is_quoted_object(value: &Value) -> bool {
    let is_object = |text: &str| text.starts_with('{') && text.ends_with('}') && text.contains("\":");
    value.kind == Kind::Unknown && value.constant_text().map(str::trim).is_some_and(is_object)
}

fn register_joins(library: &mut Library) {
    library.define("||", [ANY, ANY], |library, operands| {
        let has = |is_kind: fn(Kind) -> bool| operands.iter().any(|operand| is_kind(operand.kind));
        if has(|kind| kind == Kind::Array) {
            library.join_arrays(operands)
        } else if has(|kind| kind == Bytes) && !has(|kind| kind == Text) {
            library.apply("||", operands, |a: &[u8], b: &[u8]| [a, b].concat())
        } else if has(Kind::is_json) && !has(|kind| kind == Text) {
            library.apply("||", operands, crate::data::json::Json::joined)
        } else if has(|kind| kind == Text)
            && operands.iter().any(|operand| operand.kind.is_json() || is_quoted_object(operand))
        {
            // A source gives nested values as text, so the column may be JSON or not.
            refuse!("this could merge JSON or join text; cast both sides, to `jsonb` or to `text`")
        } else {
            library.apply("||", operands, |a: &str, b: &str| [a, b].concat())
        }
    });
    library.define_variadic("concat", |library, values| {
        library.over_texts("concat", values, |texts| Ok(Some(texts.iter().flatten().copied().collect())))
    });
    library.define_variadic("concat_ws", |library, values| {
        library.over_texts("concat_ws", values, |texts| {
            Ok(texts[0].map(|separator| texts[1..].iter().flatten().copied().collect::<Vec<_>>().join(separator)))
        })
    });
    library.define_variadic("format", |library, values| {
        library.over_texts("format", values, |texts| texts[0].map(|template| format(template, &texts[1..])).transpose())
    });
}

impl Library {
    /// A function of any number of values, each as text or null.
    pub(super) fn over_texts(
        &self,
        name: &str,
        values: Vec<Value>,
        row: fn(&[Option<&str>]) -> Result<Option<String>>,
    ) -> Result<Value> {
        let texts = values.into_iter().map(|value| self.printed(value)).collect::<Result<_>>()?;
        let storage = Text.storage(self.timezone);
        Ok(kernel::call(name, texts, storage.clone(), move |batch| {
            let texts = |at| {
                (0..batch.arrays.len()).map(|argument| batch.read::<&str>(argument, at)).collect::<Result<Vec<_>>>()
            };
            String::array((0..batch.rows).map(|at| row(&texts(at)?)).collect::<Result<_>>()?, &storage)
        }))
    }
}

fn length(text: &str) -> i64 {
    text.chars().count() as i64
}

/// From `start` up to, and without, `end`.
fn between(text: &str, start: i64, end: i64) -> String {
    let offset = |text: &str, count: i64| text.char_indices().nth(count as usize).map_or(text.len(), |(at, _)| at);
    let start = start.max(1);
    let rest = &text[offset(text, start - 1)..];
    rest[..offset(rest, end.saturating_sub(start).max(0))].to_owned()
}

fn overlay(text: &str, part: &str, start: i64, count: i64) -> Result<String> {
    (start > 0)
        .then(|| between(text, 1, start) + part + &between(text, start.saturating_add(count), i64::MAX))
        .or_refuse("`overlay` counts from 1")
}

fn within_limit(size: i64) -> Result<()> {
    if size > MAX_MADE_BYTES {
        refuse!("the text would pass the limit of {} MiB", MAX_MADE_BYTES >> 20);
    }
    Ok(())
}

fn capitalized(word: &str) -> String {
    let (start, rest) = word.split_at(word.find(char::is_alphanumeric).unwrap_or(word.len()));
    let mut symbols = rest.chars();
    let first: String = symbols.next().into_iter().flat_map(char::to_uppercase).collect();
    format!("{start}{first}{}", symbols.as_str().to_lowercase())
}

fn quote_literal(text: &str) -> String {
    format!("{}'{}'", if text.contains('\\') { "E" } else { "" }, text.replace('\\', "\\\\").replace('\'', "''"))
}

fn is_utf8(encoding: &str) -> Result<()> {
    encoding.replace('-', "").eq_ignore_ascii_case("utf8").then_some(()).or_refuse("the only encoding is 'UTF8'")
}

fn encode(bytes: &[u8], encoding: &str) -> Result<String> {
    const BYTES_PER_LINE: usize = BASE64_LINE / 4 * 3;
    let line = |bytes: &[u8]| {
        base64::engine::general_purpose::STANDARD.encode(bytes) + if bytes.len() == BYTES_PER_LINE { "\n" } else { "" }
    };
    match encoding.to_lowercase().as_str() {
        "hex" => Ok(hex::encode(bytes)),
        "base64" => Ok(bytes.chunks(BYTES_PER_LINE).map(line).collect()),
        _ => refuse!("the encodings are 'hex' and 'base64'"),
    }
}

/// `%s` and `%L`, each with an optional `2$` and width.
fn format(template: &str, values: &[Option<&str>]) -> Result<String> {
    const MISWRITTEN: &str = "`format` takes `%s`, `%L` and `%%`, with a value for each; for numbers use `to_char`";
    let (mut text, mut rest, mut next) = (String::new(), template, 0);
    while let Some((before, after)) = rest.split_once('%') {
        let end = after.find(['s', 'L', '%']).or_refuse(MISWRITTEN)?;
        let (options, style) = (&after[..end], &after[end..=end]);
        (text, rest) = (text + before, &after[end + 1..]);
        if style == "%" {
            text += options.is_empty().then_some("%").or_refuse(MISWRITTEN)?;
            continue;
        }
        let (position, width) = options
            .split_once('$')
            .map_or((Some(next + 1), options), |(position, width)| (position.parse().ok(), width));
        next = position.filter(|position| (1..=values.len()).contains(position)).or_refuse(MISWRITTEN)?;
        let value = match (style, values[next - 1]) {
            ("L", value) => value.map_or("NULL".to_owned(), quote_literal),
            (_, value) => value.unwrap_or_default().to_owned(),
        };
        let size: u16 = format!("0{}", width.trim_start_matches('-')).parse().ok().or_refuse(MISWRITTEN)?;
        text += &if width.starts_with('-') {
            format!("{value:<0$}", size.into())
        } else {
            format!("{value:>0$}", size.into())
        };
    }
    Ok(text + rest)
}
