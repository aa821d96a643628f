//! Whom a schedule runs for, and what that caller must still have.

use std::{collections::BTreeSet, time::Duration};

use chrono::{DateTime, Utc};
use reportq_catalog::{
    Catalog, Claims, Definition, Deliver, Destination, Format, InvalidField, Lookup, claim_without_prefix,
    did_you_mean, name_key,
    schedule::{IfEmpty, LIST_FIELDS, Schedule},
};

use super::{
    rows,
    saved::{Author, Saved},
};
use crate::{
    Caller, Options, Refusal, Request, Scheduled,
    admission::{Admitted, admit, check_without_values, invalid_fields},
    spec::CATALOG_OWNER_PREFIX,
};

/// A list must outlast the slowest run over it.
const LISTS_LAST: Duration = Duration::from_secs(30 * 24 * 3600);

/// These claims give a caller's own address and its scopes.
const STANDARD_CLAIMS: [&str; 4] = ["email", "email_verified", "scope", "scp"];

/// The callers that a server or a stack has today.
pub trait Directory: Send + Sync {
    /// `None` for one that could no longer call.
    fn find(&self, author: &Author) -> Option<Caller>;
}

/// A schedule with the right to run.
pub(super) struct Mandate<'a> {
    pub schedule: &'a Schedule,
    /// With the claims that the schedule was saved with.
    pub caller: Caller,
    /// The same caller as it is today.
    today: Caller,
}

impl<'a> Mandate<'a> {
    pub fn of(saved: &'a Saved, directory: &dyn Directory, now: DateTime<Utc>) -> Result<Self, Refusal> {
        if let Some(mistake) = &saved.mistake {
            return Err(Refusal::BrokenDefinition(mistake.clone()));
        }
        let Some(author) = &saved.author else {
            return Ok(Self::for_caller(&saved.schedule, catalogs_caller(&saved.id)));
        };
        if saved.lapses_at().is_some_and(|lapse| lapse <= now) {
            return Err(Refusal::Forbidden(
                "the schedule was saved with a token over 90 days ago, and has lapsed; save it again".into(),
            ));
        }
        let today = directory
            .find(author)
            .ok_or_else(|| Refusal::Forbidden("the caller who saved the schedule can no longer call".into()))?;
        Ok(Self { schedule: &saved.schedule, caller: Caller { claims: author.claims.clone(), ..today.clone() }, today })
    }

    fn for_caller(schedule: &'a Schedule, caller: Caller) -> Self {
        Self { schedule, today: caller.clone(), caller }
    }

    /// Admits the run's own report: the only one, or the list of a `for_each`.
    pub fn admit(&self, catalog: &Catalog, scheduled: Scheduled) -> Result<(Request, Admitted), Refusal> {
        let tick = scheduled.tick;
        let Some(list) = &self.schedule.for_each else {
            return self.admit_request(catalog, self.request(scheduled), tick);
        };
        self.check_trust()?;
        check_template(catalog, self, &scheduled)?;
        let options = Options { format: Format::Jsonl, timezone: self.schedule.timezone, ..Options::default() };
        let mut request =
            Request { report: list.report.clone(), params: list.params.clone(), options, ..self.request(scheduled) };
        // The claims of the catalog's schedule are for the rows' reports, and do not bar a list that has all rows.
        let has_all_rows = matches!(catalog.lookup(&list.report), Lookup::Found(list) if list.has_all_rows());
        if has_all_rows && self.caller.id.starts_with(CATALOG_OWNER_PREFIX) {
            request.claims = None;
        }
        let (request, mut admitted) = self.admit_request(catalog, request, tick).map_err(in_for_each)?;
        let refuse = |why| Err(Refusal::Invalid(vec![InvalidField::new("for_each.report", why)]));
        if admitted.definition.remote.is_some() {
            return refuse("a remote service's file has no rows to read");
        }
        if admitted.definition.sections.len() > 1 {
            return refuse("a list is one table, and this report has several sections");
        }
        if admitted.definition.sections.iter().any(|section| section.pivot.is_some()) {
            return refuse(
                "a list cannot have a `pivot`, whose columns are named by its rows; select each column in `sql`",
            );
        }
        admitted.keep_for = admitted.keep_for.max(LISTS_LAST);
        Ok((request, admitted))
    }

    pub fn check_trust(&self) -> Result<(), Refusal> {
        let refusal = || Refusal::Forbidden("only a trusted caller may use `for_each`".into());
        self.caller.trusted.then_some(()).ok_or_else(refusal)
    }

    /// The request that the schedule's fields make.
    pub fn request(&self, scheduled: Scheduled) -> Request {
        let Schedule {
            report, params, format, timezone, user, columns, sort, locale, filename, claims, deliver, ..
        } = self.schedule.clone();
        Request {
            report,
            params,
            claims,
            options: Options { format, timezone, user, columns, sort, locale, filename, deliver },
            scheduled: Some(scheduled),
            skips_if_empty: self.schedule.if_empty == IfEmpty::Skip,
            ..Request::default()
        }
    }

    fn admit_request(
        &self,
        catalog: &Catalog,
        request: Request,
        tick: DateTime<Utc>,
    ) -> Result<(Request, Admitted), Refusal> {
        let admitted = admit(catalog, &self.caller, &request, tick)?;
        admitted.binding.iter().try_for_each(|binding| binding.check(&self.today)).map_err(Refusal::Forbidden)?;
        // Its own address, and the paths that it may write to, go by today's claims too.
        admit(catalog, &self.today, &request, tick)?;
        Ok((request, admitted))
    }
}

/// What can be said of the rows' reports before there is a list.
fn check_template(catalog: &Catalog, mandate: &Mandate, scheduled: &Scheduled) -> Result<(), Refusal> {
    let definition =
        check_without_values(catalog, &mandate.caller, &mandate.request(scheduled.clone()), scheduled.tick)?;
    check_claim_names(catalog, mandate, &definition)?;
    match definition.params.keys().find(|name| LIST_FIELDS.contains(&name_key(name).as_str())) {
        Some(name) => {
            let why = format!(
                "`{}` has a parameter `{name}`, and in a list that column sets the request's own; rename the parameter",
                definition.name
            );
            Err(Refusal::Invalid(vec![InvalidField::new("for_each", why)]))
        }
        None => Ok(()),
    }
}

/// A schedule's `claims` limit the rows of its list. One under a wrong name would limit nothing.
fn check_claim_names(catalog: &Catalog, mandate: &Mandate, definition: &Definition) -> Result<(), Refusal> {
    let Some(given) = &mandate.schedule.claims else { return Ok(()) };
    let is_unused = |key: &&String| !is_claim_used(catalog, mandate.schedule, key);
    // A backend may pass all of its user's claims, but the catalog's author wrote each one for a purpose.
    let is_the_catalogs = mandate.caller.id.starts_with(CATALOG_OWNER_PREFIX);
    for (name, param) in &definition.params {
        let Some(claim) = param.claim.as_ref().filter(|claim| !given.contains_key(*claim)) else { continue };
        let is_meant = |key: &&String| {
            is_the_catalogs || !did_you_mean(claim_without_prefix(key), [name, claim_without_prefix(claim)]).is_empty()
        };
        if let Some(key) = given.keys().filter(is_unused).find(is_meant) {
            let why =
                format!("`{}` takes no claim `{key}`; write `{claim}`, as a caller's identity does", definition.name);
            return Err(Refusal::Invalid(vec![InvalidField::new("claims", why)]));
        }
    }
    Ok(())
}

fn is_claim_used(catalog: &Catalog, schedule: &Schedule, claim: &str) -> bool {
    let is_in_report = |report: &Definition| {
        report.parameters_from(claim).next().is_some() || report.require.claims.contains_key(claim)
    };
    let is_required = |deliver: &Deliver| {
        let destination = catalog.destinations().ok().and_then(|all| all.by_name.get(&deliver.destination));
        let Some(Destination::Path(path)) = destination else { return false };
        path.requirements().is_some_and(|require| require.claims.contains_key(claim))
    };
    STANDARD_CLAIMS.contains(&claim)
        || reports_of(catalog, schedule).any(is_in_report)
        || schedule.deliver.iter().any(is_required)
}

/// The schedule's own report and its list, as far as the catalog has them.
fn reports_of<'a>(catalog: &'a Catalog, schedule: &'a Schedule) -> impl Iterator<Item = &'a Definition> {
    let list = schedule.for_each.iter().map(|list| &list.report);
    list.chain([&schedule.report]).filter_map(|name| rows::definition(catalog, name))
}

fn catalogs_caller(name: &str) -> Caller {
    Caller { id: format!("{CATALOG_OWNER_PREFIX}{name}"), claims: Claims::new(), operator: true, trusted: true }
}

fn in_for_each(refusal: Refusal) -> Refusal {
    match refusal {
        Refusal::Invalid(fields) => Refusal::Invalid(
            fields
                .into_iter()
                .map(|invalid| InvalidField { field: format!("for_each.{}", invalid.field), ..invalid })
                .collect(),
        ),
        Refusal::UnknownReport(why) => Refusal::Invalid(vec![InvalidField::new("for_each.report", why)]),
        Refusal::Forbidden(why) => Refusal::Forbidden(format!("the list of `for_each` is refused: {why}")),
        other => other,
    }
}

/// Whether a run would be admitted now.
pub(super) fn check(
    catalog: &Catalog,
    caller: &Caller,
    schedule: &Schedule,
    now: DateTime<Utc>,
) -> Result<(), Refusal> {
    let scheduled = Scheduled { schedule: String::new(), run: String::new(), tick: now, row: None };
    Mandate::for_caller(schedule, caller.clone()).admit(catalog, scheduled).map(drop)
}

/// A user of two tenants may pause or edit one's schedule while signed in to the other. Its recipients must not then get
/// the other's rows.
pub(super) fn check_same_tenant(catalog: &Catalog, earlier: &Saved, later: &Saved) -> Result<(), Refusal> {
    let Lookup::Found(definition) = catalog.lookup(&later.schedule.report) else { return Ok(()) };
    for claim in &definition.catalog.tenant_claims {
        let values_in = |saved: &Saved| -> Option<BTreeSet<String>> {
            let own_claims = saved.author.as_ref().map(|author| &author.claims);
            Some(saved.schedule.claims.as_ref().or(own_claims)?.get(claim)?.iter().cloned().collect())
        };
        // If the catalog names no tenant, a claim such as a role may change, unless it filters rows that are delivered.
        let filters_rows =
            reports_of(catalog, &later.schedule).any(|report| report.parameters_from(claim).next().is_some());
        let sends_rows = filters_rows && !later.schedule.deliver.is_empty();
        let must_stay = definition.tenant_claim().is_some() || sends_rows;
        if must_stay && values_in(earlier).is_some_and(|values| Some(values) != values_in(later)) {
            return Err(Refusal::Forbidden(format!(
                "the schedule was saved with another value of the claim `{claim}`, so its recipients may be another \
                 tenant's. Create a new schedule"
            )));
        }
    }
    Ok(())
}

/// What would refuse a run of one of the catalog's own schedules.
pub fn check_schedule(catalog: &Catalog, schedule: &Schedule, now: DateTime<Utc>) -> Vec<InvalidField> {
    check(catalog, &catalogs_caller(""), schedule, now).err().map(invalid_fields).unwrap_or_default()
}
