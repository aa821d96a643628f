use std::{borrow::Cow, fmt};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use crate::suggest::meant_type;

const MAX_DIGITS: u8 = 38;
const NAMES: [&str; 9] = ["text", "integer", "decimal", "float", "boolean", "date", "timestamp", "time", "duration"];

/// The type that a definition gives to a column of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum ColumnType {
    Text,
    Integer,
    /// Digits in all and digits after the point. Without them the values decide.
    Decimal(Option<(u8, u8)>),
    Float,
    Boolean,
    Date,
    Timestamp,
    Time,
    Duration,
}

impl TryFrom<String> for ColumnType {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let name: String = written.to_lowercase().split_whitespace().collect();
        Ok(match name.as_str() {
            "text" => Self::Text,
            "integer" => Self::Integer,
            "decimal" => Self::Decimal(None),
            "float" => Self::Float,
            "boolean" => Self::Boolean,
            "date" => Self::Date,
            "timestamp" => Self::Timestamp,
            "time" => Self::Time,
            "duration" => Self::Duration,
            sized if sized.starts_with("decimal(") => Self::Decimal(Some(decimal_size(sized).ok_or_else(|| {
                format!("`{written}` should be like decimal(18,2): 1 to {MAX_DIGITS} digits, then how many of them follow the point")
            })?)),
            _ => {
                let hint = meant_type(&name, &NAMES);
                return Err(format!("`{written}` is not a column type; the types are {}{hint}", NAMES.join(", ")));
            }
        })
    }
}

fn decimal_size(name: &str) -> Option<(u8, u8)> {
    let size = name.strip_prefix("decimal(")?.strip_suffix(')')?;
    let (digits, scale) = size.split_once(',').unwrap_or((size, "0"));
    let (digits, scale) = (digits.parse().ok()?, scale.parse().ok()?);
    ((1..=MAX_DIGITS).contains(&digits) && scale <= digits).then_some((digits, scale))
}

impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Decimal(Some((digits, scale))) => return write!(f, "decimal({digits},{scale})"),
            Self::Text => "text",
            Self::Integer => "integer",
            Self::Decimal(None) => "decimal",
            Self::Float => "float",
            Self::Boolean => "boolean",
            Self::Date => "date",
            Self::Timestamp => "timestamp",
            Self::Time => "time",
            Self::Duration => "duration",
        })
    }
}

impl JsonSchema for ColumnType {
    fn schema_name() -> Cow<'static, str> {
        "ColumnType".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "anyOf": [{ "enum": NAMES }, { "pattern": r"^decimal\(\d+(, ?\d+)?\)$" }] })
    }
}
