//! Writes an item as JSON, with every digit of its numbers.

use aws_sdk_dynamodb::{primitives::Blob, types::AttributeValue};
use base64::{Engine, prelude::BASE64_STANDARD};
use reportq_table::name::{self, Wanted};

use super::Item;

pub(super) fn line(item: &Item, wanted: &Wanted) -> String {
    object(item.iter().filter(|(attribute, _)| wanted.includes(&name::key(attribute)))) + "\n"
}

/// Attributes and the members of sets come in no order, so they are given one.
fn sorted(parts: impl Iterator<Item = String>) -> String {
    let mut parts: Vec<_> = parts.collect();
    parts.sort_unstable();
    parts.join(",")
}

fn object<'a>(attributes: impl Iterator<Item = (&'a String, &'a AttributeValue)>) -> String {
    format!("{{{}}}", sorted(attributes.map(|(name, value)| format!("{}:{}", string(name), json(value)))))
}

fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn bytes(blob: &Blob) -> String {
    string(&BASE64_STANDARD.encode(blob))
}

fn json(value: &AttributeValue) -> String {
    match value {
        AttributeValue::S(text) => string(text),
        AttributeValue::N(digits) => digits.clone(),
        AttributeValue::B(blob) => bytes(blob),
        AttributeValue::Bool(flag) => flag.to_string(),
        AttributeValue::M(attributes) => object(attributes.iter()),
        AttributeValue::L(items) => format!("[{}]", items.iter().map(json).collect::<Vec<_>>().join(",")),
        AttributeValue::Ss(texts) => format!("[{}]", sorted(texts.iter().map(|text| string(text)))),
        AttributeValue::Ns(numbers) => format!("[{}]", sorted(numbers.iter().cloned())),
        AttributeValue::Bs(blobs) => format!("[{}]", sorted(blobs.iter().map(bytes))),
        _ => "null".into(),
    }
}
