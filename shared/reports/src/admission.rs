//! Checks a request against a catalog. A new request and a redrive go through the same checks.

mod deliveries;

use std::{collections::BTreeMap, slice, sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use reportq_catalog::{
    BindError, Catalog, Claims, Clock, Definition, InvalidField, Literal, Lookup, Mistake, Params, SortKey,
    did_you_mean,
};
use reportq_failure::Unavailable;
use serde_json::json;

use self::deliveries::Recipients;
use crate::{
    Binding, Caller, Delivery, InlineData, Options, Scheduled, Spec, inline,
    report::Receiver,
    report::Sending,
    sender,
    spec::{StoredParams, digest},
};

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub report: String,
    pub params: BTreeMap<String, Literal>,
    pub data: InlineData,
    pub options: Options,
    pub max_age: Option<Duration>,
    pub claims: Option<Claims>,
    /// These two come only from a schedule.
    pub scheduled: Option<Scheduled>,
    pub skips_if_empty: bool,
}

impl Request {
    /// Those that it runs under, once it is admitted.
    pub(crate) fn claims_of<'a>(&'a self, caller: &'a Caller) -> &'a Claims {
        self.claims.as_ref().unwrap_or(&caller.claims)
    }

    /// Whether `all_rows` leaves the report open to this request. A request that passes claims expects them to filter
    /// the rows, so it is refused even from one of the catalog's schedules.
    fn may_have(&self, definition: &Definition, caller: &Caller) -> bool {
        definition.is_open_to(self.claims_of(caller), caller.trusted && self.claims.is_none())
    }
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
    #[error("this would pass the limit of {0} recipients in a day for one caller")]
    TooManyRecipients(usize),
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
}

impl Refusal {
    pub(crate) fn unpublished() -> Self {
        Self::UnknownReport("no catalog has been published; run `reportq publish`".into())
    }
}

/// The refusal as faults of a request's fields.
pub(crate) fn invalid_fields(refusal: Refusal) -> Vec<InvalidField> {
    match refusal {
        Refusal::Invalid(fields) => fields,
        other => vec![InvalidField::new("report", other)],
    }
}

/// A request that the catalog allows.
#[derive(Clone)]
pub(crate) struct Admitted {
    pub spec: Spec,
    pub definition: Arc<Definition>,
    /// The JSON that `spec.params` holds or stands for.
    pub params_json: String,
    pub keep_for: Duration,
    pub deliveries: Vec<Delivery>,
    pub sending: Option<Sending>,
    pub binding: Option<Binding>,
}

pub(crate) fn admit(
    catalog: &Catalog,
    caller: &Caller,
    request: &Request,
    now: DateTime<Utc>,
) -> Result<Admitted, Refusal> {
    if request.claims.is_some() && !caller.trusted {
        return Err(Refusal::Forbidden("only a trusted caller may pass `claims`".into()));
    }
    let (claims, clock) = (request.claims_of(caller), Clock { now, zone: request.options.timezone });
    let definition = find(catalog, request, caller)?;
    let (params, mut invalid) = match definition.bind(&request.params, claims, clock) {
        Ok(params) => (params, Vec::new()),
        Err(BindError::Invalid(invalid)) => (Params::new(), invalid),
        Err(BindError::Forbidden(why)) => return Err(Refusal::Forbidden(why)),
    };
    let options = settle(&request.options, &definition, &params, clock, &mut invalid);
    let data_digest = inline::check(&definition, &request.data).map_err(|fields| invalid.extend(fields)).ok();
    let sender = sender(&caller.id, caller.trusted, claims);
    let deliveries = deliveries::plan(catalog, &definition, &options.deliver, sender, Recipients::Given, &mut invalid)?;
    if !invalid.is_empty() {
        return Err(Refusal::Invalid(invalid));
    }
    let wording = |deliver| definition.wording(deliver, &params, clock, options.locale.as_ref());
    let sending = (!deliveries.is_empty()).then(|| Sending {
        is_trusted: caller.trusted,
        skips_if_empty: request.skips_if_empty,
        wordings: options.deliver.iter().map(wording).collect(),
    });
    let params_json = json!(params).to_string();
    let spec = Spec {
        owner: caller.id.clone(),
        catalog: catalog.version.clone(),
        report: definition.name.clone(),
        params: StoredParams::of(&params_json),
        data_digest: data_digest.filter(|_| !request.data.is_empty()),
        claims_digest: request.claims.as_ref().map(|claims| digest(&json!(claims).to_string())),
        options,
        scheduled: request.scheduled.clone(),
    };
    let is_bound = request.scheduled.is_some() || definition.has_all_rows() || definition.depends_on_claims();
    let binding = is_bound.then(|| Binding::of(&definition, caller, request.claims.is_some()));
    Ok(Admitted { spec, keep_for: definition.ttl, definition, params_json, deliveries, sending, binding })
}

/// Checks a request whose parameters, claims and recipients are yet to be completed, as by the rows of a `for_each`.
pub(crate) fn check_without_values(
    catalog: &Catalog,
    caller: &Caller,
    request: &Request,
    now: DateTime<Utc>,
) -> Result<Arc<Definition>, Refusal> {
    let (definition, clock) = (find(catalog, request, caller)?, Clock { now, zone: request.options.timezone });
    let mut invalid = definition.check_given(&request.params, clock);
    settle(&request.options, &definition, &Params::new(), clock, &mut invalid);
    invalid.extend(inline::check(&definition, &request.data).err().into_iter().flatten());
    let sender = sender(&caller.id, caller.trusted, request.claims_of(caller));
    deliveries::plan(catalog, &definition, &request.options.deliver, sender, Recipients::MayFollow, &mut invalid)?;
    if invalid.is_empty() { Ok(definition) } else { Err(Refusal::Invalid(invalid)) }
}

/// The options as the `Spec` holds them. Those that are wrong go to `invalid`.
fn settle(
    given: &Options,
    definition: &Definition,
    params: &Params,
    clock: Clock,
    invalid: &mut Vec<InvalidField>,
) -> Options {
    if definition.remote.is_none() && !definition.formats().any(|format| format == given.format) {
        let others = Vec::from_iter(definition.formats().map(|format| format.name())).join(", ");
        let why = format!("this report has no Word `template`, which {} needs; use one of {others}", given.format);
        invalid.push(InvalidField::new("format", why));
    }
    let columns = given.columns.as_ref().map(|names| match names.is_empty() {
        true => Err(InvalidField::new("columns", "it is empty; leave it out to get every column")),
        false if definition.has_template() => {
            Err(InvalidField::new("columns", "this report has a template, which needs all its columns"))
        }
        false => definition.spell_columns("columns", names.iter()),
    });
    let columns = columns.and_then(|names| names.map_err(|why| invalid.push(why)).ok());
    let sorted = definition.spell_columns("sort", given.sort.iter().map(|key| &key.column));
    let sorted = sorted.map_err(|why| invalid.push(why)).unwrap_or_default();
    let sort = sorted.into_iter().zip(&given.sort).map(|(column, key)| SortKey { column, ..*key }).collect();
    let filename = given.filename.as_ref().or(definition.filename.as_ref());
    let filename_fault = filename.and_then(|name| definition.check_filename(name).err());
    invalid.extend(filename_fault.map(|why| InvalidField::new("filename", why)));
    Options {
        columns,
        sort,
        locale: given.locale.clone().or_else(|| definition.locale.clone()),
        filename: filename.map(|name| definition.fill_filename(name, params, clock)),
        ..given.clone()
    }
}

fn find(catalog: &Catalog, request: &Request, caller: &Caller) -> Result<Arc<Definition>, Refusal> {
    let name = &request.report;
    let broken = |mistakes: &[Mistake], what: &str| {
        Refusal::BrokenDefinition(match caller.operator {
            true => mistakes.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"),
            false => format!("{what} has a mistake; `reportq check` shows it"),
        })
    };
    match catalog.lookup(name) {
        Lookup::Found(definition) if !request.may_have(definition, caller) => {
            let opening =
                definition.all_rows_requirements().and_then(|require| require.unmet(request.claims_of(caller)));
            Err(Refusal::Forbidden(format!(
                "this report has every tenant's rows, so it is only for a trusted caller that passes no `claims`{}",
                opening.map(|what| format!(", or for one with {what}")).unwrap_or_default()
            )))
        }
        Lookup::Found(definition) => match catalog.words().err().or(catalog.brand().err()) {
            Some(mistake) if request.options.format.is_for_people() && definition.remote.is_none() => {
                Err(broken(slice::from_ref(mistake), &mistake.file))
            }
            _ => Ok(definition.clone()),
        },
        Lookup::Broken(mistakes) => Err(broken(mistakes, &format!("the definition of `{name}`"))),
        Lookup::Unknown => {
            let claims = request.claims_of(caller);
            let visible = catalog.definitions().filter(|definition| {
                definition.require.unmet(claims).is_none() && request.may_have(definition, caller)
            });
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
