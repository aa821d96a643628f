use std::collections::{BTreeMap, BTreeSet};

use chrono_tz::Tz;
use indexmap::IndexMap;
use serde_json::json;

use crate::{Claims, Clock, Definition, Literal, Param, ParamType, Value, did_you_mean, relative::is_relative};

/// Every answer about a report repeats its parameters.
pub const MAX_PARAMS_BYTES: usize = 256 * 1024;
/// Keeps the refusal of a request with thousands of unknown names short.
const MAX_UNKNOWN_NAMED: usize = 20;
const SET_BY_A_CLAIM: &str = "it comes from the caller's identity, and cannot be set";

/// Every parameter of a definition with its value, in the order declared.
pub type Params = IndexMap<String, Value>;

/// A part of a request that is wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {detail}")]
pub struct InvalidField {
    pub field: String,
    pub detail: String,
}

impl InvalidField {
    pub fn new(field: impl Into<String>, detail: impl ToString) -> Self {
        Self { field: field.into(), detail: detail.to_string() }
    }

    fn param(name: &str, detail: impl ToString) -> Self {
        Self::new(format!("params.{name:.100}"), detail)
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BindError {
    /// Every wrong parameter, so that a form can show them all at once.
    #[error("{}", Vec::from_iter(.0.iter().map(InvalidField::to_string)).join("; "))]
    Invalid(Vec<InvalidField>),
    /// The caller's identity falls short, whatever it sends.
    #[error("{0}")]
    Forbidden(String),
}

impl Definition {
    /// Types and checks what a caller gave, and fills in defaults and claims.
    pub fn bind(&self, given: &BTreeMap<String, Literal>, claims: &Claims, clock: Clock) -> Result<Params, BindError> {
        if let Some(unmet) = self.require.unmet(claims) {
            return Err(BindError::Forbidden(format!("this report requires {unmet}")));
        }
        let unknown = given.keys().filter(|name| !self.params.contains_key(*name)).take(MAX_UNKNOWN_NAMED);
        let mut invalid = Vec::from_iter(unknown.map(|name| self.no_such_param(name)));
        let mut params = Params::new();
        for (name, param) in &self.params {
            let value = match (&param.claim, given.get(name)) {
                (Some(claim), None) => Ok(from_claim(param, claim, claims).map_err(BindError::Forbidden)?),
                (Some(_), Some(_)) => Err(SET_BY_A_CLAIM.into()),
                (None, literal) => from_caller(param, literal, clock),
            };
            match value {
                Ok(value) => _ = params.insert(name.clone(), value),
                Err(why) => invalid.push(InvalidField::param(name, why)),
            }
        }
        if json!(params).to_string().len() > MAX_PARAMS_BYTES {
            let detail = format!("together they are over the limit of {} KiB", MAX_PARAMS_BYTES / 1024);
            invalid.push(InvalidField::new("params", detail));
        }
        if self.tables.values().any(|table| table.tenancy.is_some()) {
            self.for_tenant(&params).map_err(BindError::Forbidden)?;
        }
        if invalid.is_empty() { Ok(params) } else { Err(BindError::Invalid(invalid)) }
    }

    /// The values of the parameters whose claims are among `claims`, for a check that has no request.
    pub fn bind_claims(&self, claims: &Claims) -> Result<Params, String> {
        let given = self.params.iter().filter_map(|(name, param)| {
            let claim = param.claim.as_ref().filter(|claim| claims.contains_key(*claim))?;
            Some(from_claim(param, claim, claims).map(|value| (name.clone(), value)))
        });
        given.collect()
    }

    /// What is wrong with `given`, where the rest of the parameters will come later.
    pub fn check_given(&self, given: &BTreeMap<String, Literal>, clock: Clock) -> Vec<InvalidField> {
        let fault = |(name, literal): (&String, &Literal)| match self.params.get(name) {
            None => Some(self.no_such_param(name)),
            Some(param) if param.claim.is_some() => Some(InvalidField::param(name, SET_BY_A_CLAIM)),
            Some(param) => from_caller(param, Some(literal), clock).err().map(|why| InvalidField::param(name, why)),
        };
        given.iter().filter_map(fault).take(MAX_UNKNOWN_NAMED).collect()
    }

    fn no_such_param(&self, name: &str) -> InvalidField {
        let hint = did_you_mean(name, self.open_params().map(|(name, _)| name));
        InvalidField::param(name, format!("`{}` has no such parameter{hint}", self.name))
    }

    /// Types again the values that [`Self::bind`] gave, after they were stored as JSON.
    pub fn restore(&self, stored: &BTreeMap<String, Literal>, zone: Tz) -> Result<Params, InvalidField> {
        let restore_one = |name: &String, param: &Param| match stored.get(name) {
            None => Err(InvalidField::param(name, "it was not stored")),
            Some(Literal::Null) => Ok(Value::Null),
            Some(literal) => param.read(literal, zone).map_err(|why| InvalidField::param(name, why)),
        };
        self.params.iter().map(|(name, param)| Ok((name.clone(), restore_one(name, param)?))).collect()
    }

    /// The claims that the parameters need, and that `claims` lacks or has with a value that does not suit.
    pub fn missing_claims(&self, claims: &Claims) -> Vec<String> {
        let needed = self.params.values().filter_map(|param| Some((param, param.claim.as_ref()?)));
        let missing = needed.filter(|(param, claim)| from_claim(param, claim, claims).is_err());
        BTreeSet::from_iter(missing.map(|(_, claim)| claim.clone())).into_iter().collect()
    }

    /// The JSON Schema of a request's `params`.
    pub fn params_schema(&self) -> serde_json::Value {
        let properties: serde_json::Map<_, _> =
            self.open_params().map(|(name, param)| (name.clone(), param.json_schema())).collect();
        let required: Vec<_> =
            self.open_params().filter(|(_, param)| param.is_required()).map(|(name, _)| name).collect();
        json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
    }

    /// Those that a caller sets.
    pub fn open_params(&self) -> impl Iterator<Item = (&String, &Param)> {
        self.params.iter().filter(|(_, param)| param.claim.is_none())
    }
}

fn from_caller(param: &Param, given: Option<&Literal>, clock: Clock) -> Result<Value, String> {
    let literal = match given {
        Some(Literal::Null) if param.optional => None,
        Some(Literal::Null) | None => param.default.as_ref(),
        given => given,
    };
    match literal {
        Some(literal) => {
            param.read(&clock.resolve(literal, param.kind), clock.zone).map_err(|why| with_advice(why, param, literal))
        }
        None if param.optional => Ok(Value::Null),
        None => Err("it is required".into()),
    }
}

/// For words where a date belongs.
fn with_advice(why: String, param: &Param, literal: &Literal) -> String {
    let is_words = matches!(literal, Literal::Text(text) if text.chars().filter(|c| c.is_alphabetic()).count() > 2);
    if matches!(param.kind, ParamType::Date | ParamType::Timestamp) && is_words && !is_relative(literal) {
        return why
            + ", nor today, yesterday, N days ago, or the start of or end of this or last week, month, quarter or year";
    }
    why
}

fn from_claim(param: &Param, claim: &str, claims: &Claims) -> Result<Value, String> {
    let mut values: Vec<_> =
        claims.get(claim).into_iter().flatten().filter(|value| !value.is_empty()).cloned().map(Literal::Text).collect();
    let literal = match values.len() {
        0 => return Err(format!("this report requires the claim `{claim}`")),
        _ if param.list => Literal::List(values),
        1 => values.remove(0),
        _ => return Err(format!("this report requires the claim `{claim}` to have one value")),
    };
    param.read(&literal, Tz::UTC).map_err(|why| format!("the claim `{claim}` does not suit this report: {why}"))
}
