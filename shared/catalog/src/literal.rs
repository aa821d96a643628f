use std::{borrow::Cow, fmt};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::value::RawValue;

/// A value as it was written, before a parameter's type is applied. A number keeps its digits.
#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    Boolean(bool),
    Number(String),
    Text(String),
    List(Vec<Literal>),
    /// An object, or a list inside a list, which no parameter takes.
    Nested,
}

impl Literal {
    pub fn from_json(raw: &RawValue) -> Result<Self, serde_json::Error> {
        if !raw.get().starts_with('[') {
            return Self::scalar_from_json(raw);
        }
        let items: Vec<&RawValue> = serde_json::from_str(raw.get())?;
        items.into_iter().map(Self::scalar_from_json).collect::<Result<_, _>>().map(Self::List)
    }

    pub(crate) fn scalar_from_json(raw: &RawValue) -> Result<Self, serde_json::Error> {
        Ok(match raw.get() {
            "null" => Self::Null,
            "true" => Self::Boolean(true),
            "false" => Self::Boolean(false),
            text if text.starts_with('"') => Self::Text(serde_json::from_str(text)?),
            text if text.starts_with(['[', '{']) => Self::Nested,
            number => Self::Number(number.to_owned()),
        })
    }

    fn from_toml(value: toml::Value) -> Result<Self, String> {
        Ok(match value {
            toml::Value::String(text) => Self::Text(text),
            toml::Value::Integer(number) => Self::Number(number.to_string()),
            toml::Value::Float(number) => {
                let text = number.to_string();
                if text.trim_matches(['-', '0', '.']).replace('.', "").len() > f64::DIGITS as usize {
                    return Err("TOML rounds a number this long; put it in quotes".into());
                }
                Self::Number(text)
            }
            toml::Value::Boolean(flag) => Self::Boolean(flag),
            toml::Value::Datetime(moment) => Self::Text(moment.to_string()),
            toml::Value::Array(items) => Self::List(items.into_iter().map(Self::from_toml).collect::<Result<_, _>>()?),
            toml::Value::Table(_) => Self::Nested,
        })
    }
}

/// Short enough to quote in a message.
impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Boolean(flag) => write!(f, "{flag}"),
            Self::Number(digits) => write!(f, "{digits:.60}"),
            Self::Text(text) => write!(f, "\"{text:.60}\""),
            Self::List(_) => f.write_str("a list"),
            Self::Nested => f.write_str("a nested value"),
        }
    }
}

impl<'de> Deserialize<'de> for Literal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_toml(toml::Value::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

impl JsonSchema for Literal {
    fn schema_name() -> Cow<'static, str> {
        "Literal".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "number", "boolean", "array"] })
    }
}
