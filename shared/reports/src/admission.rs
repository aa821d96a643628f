//! Checks a request against a catalog. A new request and a redrive go through the same checks.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use reportq_catalog::{BindError, Catalog, Claims, Definition, InvalidField, Literal, Lookup, Params, did_you_mean};
use reportq_failure::Unavailable;
use serde_json::json;

use crate::{InlineData, Options, Spec, inline, report::Receiver, spec::StoredParams};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    /// Owns the caller's reports.
    pub id: String,
    pub claims: Claims,
    pub operator: bool,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub report: String,
    pub params: BTreeMap<String, Literal>,
    pub data: InlineData,
    pub options: Options,
    pub max_age: Option<Duration>,
}

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// Every wrong field, and at least one.
    #[error("{}", Vec::from_iter(.0.iter().map(InvalidField::to_string)).join("; "))]
    Invalid(Vec<InvalidField>),
    #[error("{0}")]
    UnknownReport(String),
    #[error("{0}")]
    BrokenDefinition(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("this caller has {0} reports queued or running, which is the limit")]
    TooManyActive(usize),
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
}

/// A request that the catalog allows.
pub(crate) struct Admitted {
    pub spec: Spec,
    pub definition: Arc<Definition>,
    /// The JSON that `spec.params` holds or stands for.
    pub params_json: String,
}

pub(crate) fn admit(catalog: &Catalog, caller: &Caller, request: &Request) -> Result<Admitted, Refusal> {
    let definition = find(catalog, &request.report, caller)?;
    let (params, mut invalid) = match definition.bind(&request.params, &caller.claims, request.options.timezone) {
        Ok(params) => (params, Vec::new()),
        Err(BindError::Invalid(invalid)) => (Params::new(), invalid),
        Err(BindError::Forbidden(why)) => return Err(Refusal::Forbidden(why)),
    };
    let data_digest = inline::check(&definition, &request.data).map_err(|fields| invalid.extend(fields)).ok();
    if !invalid.is_empty() {
        return Err(Refusal::Invalid(invalid));
    }
    let params_json = json!(params).to_string();
    let spec = Spec {
        owner: caller.id.clone(),
        catalog: catalog.version.clone(),
        report: definition.name.clone(),
        params: StoredParams::of(&params_json),
        data_digest: data_digest.filter(|_| !request.data.is_empty()),
        options: request.options.clone(),
    };
    Ok(Admitted { spec, definition, params_json })
}

fn find(catalog: &Catalog, name: &str, caller: &Caller) -> Result<Arc<Definition>, Refusal> {
    match catalog.lookup(name) {
        Lookup::Found(definition) => Ok(definition.clone()),
        Lookup::Broken(mistakes) if caller.operator => {
            Err(Refusal::BrokenDefinition(mistakes.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")))
        }
        Lookup::Broken(_) => Err(Refusal::BrokenDefinition(format!(
            "the definition of `{name}` has a mistake; `reportq check` shows it"
        ))),
        Lookup::Unknown => {
            let visible = catalog.definitions().filter(|definition| definition.require.unmet(&caller.claims).is_none());
            let hint = did_you_mean(name, visible.map(|definition| &definition.name));
            Err(Refusal::UnknownReport(format!("there is no report `{name:.100}`{hint}")))
        }
    }
}

/// `None` while `webhooks.toml` has a mistake.
pub(crate) fn receivers(catalog: &Catalog) -> Option<Vec<Receiver>> {
    let receivers = catalog.webhooks().ok()?.iter().map(|webhook| Receiver {
        url: webhook.url.to_string(),
        secret: webhook.secret.clone(),
        events: webhook.events.iter().map(|event| event.name().to_owned()).collect(),
    });
    Some(receivers.collect())
}
