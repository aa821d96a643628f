//! Queues a dead letter again, for our own redrive and for SQS's.

use std::collections::BTreeMap;

use reportq_catalog::{Catalog, Claims, Definition, Literal, Lookup, Param};
use reportq_failure::{ErrorCode, Failure, Unavailable};

use crate::{
    Binding, Caller, Files, Report, Request, Spec, Writer,
    admission::{admit, receivers},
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
    let mut params = inputs::load_params(files, report).await?;
    if spec.scheduled.as_ref().is_some_and(|scheduled| scheduled.row.is_some())
        && let Lookup::Found(definition) = catalog.lookup(&spec.report)
        && let Some(claim) = claim_not_set_by_row(definition, &params, &submission.claims)
    {
        return Err(refused(format!("it now needs the claim `{claim}`, which its row of the list did not set")));
    }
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
    if admitted.spec.params != spec.params {
        inputs::store_params(files, report.hashcode, &admitted.spec.params, &admitted.params_json).await?;
    }
    let receivers = receivers(catalog).unwrap_or_else(|| submission.receivers.clone());
    // The list of a `for_each` is kept for longer than its definition says.
    let keep_for =
        if spec.scheduled.is_some() { admitted.keep_for.max(submission.keep_for) } else { admitted.keep_for };
    Ok((admitted.spec, Submission { keep_for, receivers, binding: admitted.binding, ..submission.clone() }))
}

/// The report for a row of a `for_each` keeps its author's claims. If it did not take a tenant's claim before, that claim
/// is the author's, and the row's recipients may be of another tenant.
fn claim_not_set_by_row<'a>(
    definition: &'a Definition,
    earlier_params: &BTreeMap<String, Literal>,
    claims: &Claims,
) -> Option<&'a String> {
    definition.catalog.tenant_claims.iter().find(|claim| {
        let had_its_value = |name: &String| {
            earlier_params.get(name).cloned().and_then(Literal::into_texts).as_ref() == claims.get(*claim)
        };
        definition.parameters_from(claim).next().is_some() && !definition.parameters_from(claim).any(had_its_value)
    })
}
