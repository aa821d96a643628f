use std::{borrow::Cow, fmt};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error, ser};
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

    /// Each value as text, with a number's digits as they were. `None` for a nested value.
    pub fn into_texts(self) -> Option<Vec<String>> {
        match self {
            Self::Null => Some(Vec::new()),
            Self::Boolean(flag) => Some(vec![flag.to_string()]),
            Self::Number(text) | Self::Text(text) => Some(vec![text]),
            Self::List(items) => Some(items.into_iter().map(Self::into_texts).collect::<Option<Vec<_>>>()?.concat()),
            Self::Nested => None,
        }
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

/// As JSON.
impl Serialize for Literal {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_none(),
            Self::Boolean(flag) => serializer.serialize_bool(*flag),
            Self::Number(digits) => match RawValue::from_string(digits.clone()) {
                Ok(number) => number.serialize(serializer),
                // TOML's `inf` and `nan`.
                Err(_) => serializer.serialize_str(digits),
            },
            Self::Text(text) => serializer.serialize_str(text),
            Self::List(items) => serializer.collect_seq(items),
            Self::Nested => ser::SerializeMap::end(serializer.serialize_map(Some(0))?),
        }
    }
}

/// Reads a `Literal` from JSON, where a `Literal` itself is read from TOML.
#[derive(Clone, Debug)]
pub struct JsonLiteral(pub Literal);

impl<'de> Deserialize<'de> for JsonLiteral {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Literal::from_json(&Box::<RawValue>::deserialize(deserializer)?).map(Self).map_err(D::Error::custom)
    }
}

impl From<JsonLiteral> for Literal {
    fn from(JsonLiteral(literal): JsonLiteral) -> Self {
        literal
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
