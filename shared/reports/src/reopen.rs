//! Queues a dead letter again, for our own redrive and for SQS's.

use std::collections::BTreeMap;

use reportq_catalog::{Catalog, JsonLiteral, Literal, Lookup, Param};
use reportq_failure::{ErrorCode, Failure, Unavailable};

use crate::{
    Binding, Caller, Files, Report, Request, Spec, Writer,
    admission::{Admitted, admit, receivers},
    inputs,
    report::Submission,
    transitions::Wakeup,
    writer::Advanced,
};

pub(crate) enum Reopening {
    Reopened(Box<Report>),
    Skipped(String),
}

/// A dead letter runs under the current catalog or not at all: what its own allowed may be forbidden by now.
pub(crate) async fn reopen(
    writer: &Writer,
    files: &dyn Files,
    report: Report,
    current: Option<&Catalog>,
    wakeup: Wakeup,
) -> Result<Reopening, Unavailable> {
    let not_dead = || Reopening::Skipped("it is not a dead letter".into());
    if !report.is_redrivable(writer.world.now()) {
        return Ok(not_dead());
    }
    let (spec, submission) = match admit_again(files, &report, current).await {
        Ok(request) => request,
        Err(failure) if failure.code.is_transient() => return Err(Unavailable(failure.detail)),
        Err(failure) => return Ok(Reopening::Skipped(failure.detail)),
    };
    Ok(match writer.advance(report, |report, now| report.reopen(&spec, &submission, wakeup, now)).await? {
        Advanced::Moved(report) => Reopening::Reopened(report.into()),
        Advanced::Unchanged(_) | Advanced::Gone => not_dead(),
    })
}

/// Checks the caller's request again, with the claims that it had.
async fn admit_again(
    files: &dyn Files,
    report: &Report,
    catalog: Option<&Catalog>,
) -> Result<(Spec, Submission), Failure> {
    let refused =
        |why: String| Failure::new(ErrorCode::BadDefinition, format!("the current catalog refuses its request: {why}"));
    let (Report { spec, submission, .. }, catalog) =
        (report, catalog.ok_or_else(|| refused("there is no catalog".into()))?);
    let earlier_params = inputs::load_params(files, report).await?;
    let mut params = earlier_params.clone();
    // "Yesterday" stays the day that it was when the caller asked.
    let has_relative_default = |name: &String| matches!(catalog.lookup(&spec.report), Lookup::Found(definition) if definition.params.get(name).is_some_and(Param::has_relative_default));
    params.retain(|name, value| {
        submission.given.contains(name) || (has_relative_default(name) && *value != Literal::Null)
    });
    let data = inputs::load_data(files, report).await?;
    let claims = spec.claims_digest.as_ref().map(|_| submission.claims.clone());
    let (options, scheduled) = (spec.options.clone(), spec.scheduled.clone());
    let request =
        Request { report: spec.report.clone(), params, data, options, claims, scheduled, ..Request::default() };
    // The reason is for an operator, who may see a definition's mistakes.
    let trusted = request.claims.is_some()
        || report.sender().is_trusted
        || submission.binding.as_ref().is_some_and(Binding::needs_trust)
        || report.is_the_catalogs();
    let caller = Caller { id: spec.owner.clone(), claims: submission.claims.clone(), operator: true, trusted };
    let admitted = admit(catalog, &caller, &request, report.asked_at()).map_err(|why| refused(why.to_string()))?;
    if spec.scheduled.as_ref().is_some_and(|scheduled| scheduled.row.is_some())
        && let Some(claim) = newly_needed_claim(&admitted, &earlier_params)
    {
        return Err(refused(format!("it now needs the claim `{claim}`, which its row of the list did not set")));
    }
    if admitted.spec.params != spec.params {
        inputs::store_params(files, report.hashcode, &admitted.spec.params, &admitted.params_json).await?;
    }
    let receivers = receivers(catalog).unwrap_or_else(|| submission.receivers.clone());
    // The list of a `for_each` is kept for longer than its definition says.
    let keep_for =
        if spec.scheduled.is_some() { admitted.keep_for.max(submission.keep_for) } else { admitted.keep_for };
    Ok((admitted.spec, Submission { keep_for, receivers, binding: admitted.binding, ..submission.clone() }))
}

/// The report for a row of a `for_each` keeps its author's claims. A claim that it did not take before may be one of
/// those, though the row's recipients are of another tenant.
fn newly_needed_claim<'a>(admitted: &'a Admitted, earlier_params: &BTreeMap<String, Literal>) -> Option<&'a String> {
    let params: BTreeMap<String, JsonLiteral> = serde_json::from_str(&admitted.params_json).unwrap_or_default();
    let is_as_before = |name: &String| {
        let texts = |value: Option<&Literal>| value.cloned().and_then(Literal::into_texts);
        let earlier = texts(earlier_params.get(name));
        earlier.is_some() && earlier == texts(params.get(name).map(|value| &value.0))
    };
    let definition = &admitted.definition;
    let mut claims = definition.params.values().filter_map(|param| param.claim.as_ref());
    claims.find(|claim| !definition.parameters_from(claim).any(is_as_before))
}
