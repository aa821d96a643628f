use std::cmp::Ordering;

use chrono::DateTime;
use chrono_tz::Tz;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::{Clock, Fault, Literal, ParamType, Value, did_you_mean, relative::is_relative};

pub const MAX_TEXT_CHARS: usize = 10_000;
pub const MAX_LIST_ITEMS: usize = 10_000;

/// A value that a caller supplies, and that SQL reads as `$name`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Param {
    #[serde(rename = "type")]
    pub kind: ParamType,
    /// Takes a list of values, for `column = ANY($name)`.
    #[serde(default)]
    pub list: bool,
    /// May be left out, and is then null.
    #[serde(default)]
    pub optional: bool,
    /// For a date or a timestamp, it may be relative, such as "yesterday" or "start of last month".
    pub default: Option<Literal>,
    /// The only values allowed.
    pub choices: Option<Vec<Literal>>,
    pub min: Option<Literal>,
    pub max: Option<Literal>,
    pub description: Option<String>,
    /// Binds the value from this claim of the caller's identity. A caller cannot set it.
    pub claim: Option<String>,
    /// Set to false where the parameter is not meant to limit the rows. It then need not be used at all.
    #[serde(default = "yes")]
    pub filters: bool,
    /// With `claim`: the tables that are the same for every caller, such as a price list, and so need no filter.
    #[serde(default)]
    pub shared_tables: Vec<String>,
    /// The definition does not declare it. It stands for a claim of `access.toml`.
    #[serde(skip)]
    pub is_implied: bool,
}

fn yes() -> bool {
    true
}

impl Param {
    pub(crate) fn implied(claim: &str, kind: ParamType, list: bool) -> Self {
        Self {
            kind,
            list,
            optional: false,
            default: None,
            choices: None,
            min: None,
            max: None,
            description: None,
            claim: Some(claim.to_owned()),
            filters: false,
            shared_tables: Vec::new(),
            is_implied: true,
        }
    }

    pub(crate) fn read(&self, literal: &Literal, zone: Tz) -> Result<Value, String> {
        let choices = self.choices.as_ref().map(|choices| self.read_all(choices, zone)).transpose()?;
        let read_item = |item| self.read_item(item, choices.as_deref(), zone);
        match literal {
            Literal::List(items) if self.list && items.len() > MAX_LIST_ITEMS => {
                Err(format!("the list has {} items, and the limit is {MAX_LIST_ITEMS}", items.len()))
            }
            Literal::List(items) if self.list => items.iter().map(read_item).collect::<Result<_, _>>().map(Value::List),
            single if self.list => Ok(Value::List(vec![read_item(single)?])),
            single => read_item(single),
        }
    }

    fn read_all(&self, literals: &[Literal], zone: Tz) -> Result<Vec<Value>, String> {
        literals.iter().map(|literal| self.kind.read(literal, zone)).collect()
    }

    fn read_item(&self, literal: &Literal, choices: Option<&[Value]>, zone: Tz) -> Result<Value, String> {
        let value = self.kind.read(literal, zone)?;
        if matches!(&value, Value::Text(text) if text.chars().count() > MAX_TEXT_CHARS) {
            return Err(format!("the text is longer than the limit of {MAX_TEXT_CHARS} characters"));
        }
        if let Some(choices) = choices.filter(|choices| !choices.contains(&value)) {
            // The choices of a claim may be the other tenants' names.
            if self.claim.is_some() {
                return Err(format!("{literal} is not one of its `choices`"));
            }
            let names: Vec<_> = choices.iter().map(Value::to_string).collect();
            let hint = did_you_mean(&value.to_string(), &names);
            return Err(format!("{literal} is not one of {:.500}{hint}", names.join(", ")));
        }
        for (bound, outside, words) in
            [(&self.min, Ordering::Less, "below the minimum"), (&self.max, Ordering::Greater, "above the maximum")]
        {
            if let Some(bound) = bound
                && value.compare(&self.kind.read(bound, zone)?) == Some(outside)
            {
                return Err(format!("{literal} is {words}, {bound}"));
            }
        }
        Ok(value)
    }

    pub(crate) fn check(&self) -> Result<(), Fault> {
        let read = |key, literal| self.kind.read(literal, Tz::UTC).map_err(|why| Fault::at(&[key], why));
        let min = self.min.as_ref().map(|bound| read("min", bound)).transpose()?;
        let max = self.max.as_ref().map(|bound| read("max", bound)).transpose()?;
        if matches!(self.kind, ParamType::Text | ParamType::Boolean | ParamType::Uuid)
            && (min.is_some() || max.is_some())
        {
            let key = if min.is_some() { "min" } else { "max" };
            return Err(Fault::at(&[key], "`min` and `max` apply to numbers, dates and timestamps"));
        }
        if min.zip(max).is_some_and(|(min, max)| min.compare(&max) == Some(Ordering::Greater)) {
            return Err(Fault::at(&["min"], "`min` is above `max`"));
        }
        if self.choices.as_ref().is_some_and(Vec::is_empty) {
            return Err(Fault::at(&["choices"], "`choices` is empty, so no value would be allowed"));
        }
        for choice in self.choices.iter().flatten() {
            read("choices", choice)?;
        }
        if self.claim.is_some() && (self.default.is_some() || self.optional) {
            let why = "a parameter with `claim` cannot be optional or have a default: a caller without the claim must be refused";
            return Err(Fault::at(&["claim"], why));
        }
        if self.claim.is_none() && !self.shared_tables.is_empty() {
            return Err(Fault::at(&["shared_tables"], "`shared_tables` applies only to a parameter with `claim`"));
        }
        if let Some(default) = &self.default {
            // Whether a relative date is within bounds depends on the day, so each request is judged by itself.
            let unbounded = Self { min: None, max: None, choices: None, ..self.clone() };
            let rules = if self.has_relative_default() { &unbounded } else { self };
            let plain = Clock { now: DateTime::UNIX_EPOCH, zone: Tz::UTC }.resolve(default, self.kind);
            rules.read(&plain, Tz::UTC).map_err(|why| Fault::at(&["default"], why))?;
        }
        Ok(())
    }

    pub fn has_relative_default(&self) -> bool {
        matches!(self.kind, ParamType::Date | ParamType::Timestamp) && self.default.as_ref().is_some_and(is_relative)
    }

    pub fn is_required(&self) -> bool {
        self.default.is_none() && !self.optional
    }

    pub(crate) fn json_schema(&self) -> serde_json::Value {
        let mut item = match self.kind {
            ParamType::Text => json!({ "type": "string", "maxLength": MAX_TEXT_CHARS }),
            ParamType::Integer => json!({ "type": "integer" }),
            ParamType::Decimal => json!({ "type": ["string", "number"], "format": "decimal" }),
            ParamType::Boolean => json!({ "type": "boolean" }),
            ParamType::Date => json!({ "type": "string", "format": "date" }),
            ParamType::Timestamp => json!({ "type": "string", "format": "date-time" }),
            ParamType::Uuid => json!({ "type": "string", "format": "uuid" }),
        };
        if let Some(choices) = &self.choices {
            item["enum"] = choices.iter().map(|choice| self.shown(choice)).collect();
        }
        for (bound, number_key, date_key) in
            [(&self.min, "minimum", "formatMinimum"), (&self.max, "maximum", "formatMaximum")]
        {
            match (bound.as_ref().map(|bound| self.shown(bound)), self.kind) {
                (None, _) => {}
                (Some(bound), ParamType::Date | ParamType::Timestamp) => item[date_key] = bound,
                (Some(serde_json::Value::String(digits)), _) => item[number_key] = json!(digits.parse::<f64>().ok()),
                (Some(bound), _) => item[number_key] = bound,
            }
        }
        let mut schema =
            if self.list { json!({ "type": "array", "items": item, "maxItems": MAX_LIST_ITEMS }) } else { item };
        if let Some(description) = &self.description {
            schema["description"] = json!(description);
        }
        if let Some(default) = &self.default {
            schema["default"] = self.shown(default);
        }
        if self.optional {
            schema["x-optional"] = json!(true);
        }
        schema
    }

    /// A timestamp is shown as written, since one with no offset depends on the request's zone. So is a relative date.
    fn shown(&self, literal: &Literal) -> serde_json::Value {
        match literal {
            Literal::List(items) => items.iter().map(|item| self.shown(item)).collect(),
            Literal::Text(text) if self.kind == ParamType::Timestamp || is_relative(literal) => json!(text),
            scalar => json!(self.kind.read(scalar, Tz::UTC).ok()),
        }
    }
}
