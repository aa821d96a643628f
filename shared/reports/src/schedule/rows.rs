//! What the columns of a `for_each` list mean.

use std::collections::BTreeMap;

use reportq_catalog::{
    Catalog, Claims, Definition, Destination, InvalidField, JsonLiteral, Literal, Lookup, ParamType, Recipient,
    did_you_mean, fields, name_key,
    schedule::{LIST_FIELDS, Schedule},
};

use crate::{Caller, Refusal, Request};

/// By folded name.
pub(super) type Row = BTreeMap<String, Literal>;

pub(super) fn definition<'a>(catalog: &'a Catalog, report: &str) -> Option<&'a Definition> {
    if let Lookup::Found(definition) = catalog.lookup(report) { Some(definition) } else { None }
}

/// Each name under `[claims]` in `access.toml`, with the claim that a column of that name sets.
fn named_claims(catalog: &Catalog) -> Vec<(&str, &str)> {
    let Some(file) = catalog.access_file() else { return Vec::new() };
    file.claim_names().filter_map(|name| Some((name.as_str(), file.claim(name)?))).collect()
}

fn is_mail(catalog: &Catalog, destination: &str) -> bool {
    matches!(catalog.destinations().ok().and_then(|all| all.by_name.get(destination)), Some(Destination::Mail(_)))
}

/// Whether a list with these columns gives each report all that it needs, and nothing that would be ignored.
pub fn check_columns(
    catalog: &Catalog,
    schedule: &Schedule,
    columns: &[String],
    own_claims: &Claims,
) -> Vec<InvalidField> {
    let Some(definition) = definition(catalog, &schedule.report) else { return Vec::new() };
    let has = |name: &str| columns.iter().any(|column| name_key(column) == name_key(name));
    let named_claims = named_claims(catalog);
    let known: Vec<_> = catalog.list_column_names(definition).collect();
    let unknown = columns.iter().filter(|column| !known.iter().any(|name| name_key(name) == name_key(column)));
    let mut faults = Vec::from_iter(unknown.map(|column| {
        format!(
            "the list's column `{column}` is no parameter of `{}`, nor one of {}{}",
            definition.name,
            named_claims.iter().map(|(name, _)| *name).chain(LIST_FIELDS).collect::<Vec<_>>().join(", "),
            did_you_mean(column, &known)
        )
    }));
    let unset = definition
        .open_params()
        .filter(|(name, param)| param.is_required() && !has(name) && !schedule.params.contains_key(*name));
    faults.extend(
        unset.map(|(name, _)| format!("the parameter `{name}` is neither a column of the list nor among `params`")),
    );
    // A list that may span tenants, but lacks the tenant's column, must not send each of them one tenant's report.
    let list = schedule.for_each.as_ref().and_then(|list| self::definition(catalog, &list.report));
    let may_span = has("to") || has("filename") || list.is_some_and(Definition::has_all_rows);
    let needs_a_column = |claim: &String| may_span && definition.catalog.tenant_claims.contains(claim);
    let is_inherited = |claim: &String| match &schedule.claims {
        Some(claims) => claims.contains_key(claim) && !needs_a_column(claim),
        None => own_claims.contains_key(claim) && !may_span,
    };
    let is_given = |claim: &String| {
        is_inherited(claim)
            || named_claims.iter().any(|(name, named)| named == claim && has(name))
            || definition.params.iter().any(|(name, param)| param.claim.as_ref() == Some(claim) && has(name))
    };
    for (name, param) in &definition.params {
        let Some(claim) = param.claim.as_ref().filter(|claim| !is_given(claim)) else { continue };
        let advice = if needs_a_column(claim) {
            "Add one, since the list's rows may be of any tenant"
        } else {
            "Add one, or set the schedule's `claims`"
        };
        faults.push(format!("the parameter `{name}` is from a claim, and the list has no such column. {advice}"));
    }
    let claim_columns =
        definition.params.iter().filter(|(_, param)| param.claim.is_some()).map(|(name, _)| name.as_str());
    let mut claim_columns = claim_columns.chain(named_claims.iter().map(|(name, _)| *name));
    if let Some(column) = claim_columns.find(|name| has(name)).filter(|_| definition.has_all_rows()) {
        faults.push(format!("the column `{column}` sets a claim, which cannot filter a report that has `all_rows`"));
    }
    let mut mails = schedule.deliver.iter().filter(|deliver| is_mail(catalog, &deliver.destination));
    if has("to") && mails.next().is_none() {
        faults.push("the list has a column `to`, and `deliver` has no mail".into());
    } else if !has("to") && mails.any(|deliver| deliver.to.is_empty()) {
        faults.push("the list has no column `to`, and `deliver` names no recipient".into());
    }
    faults.into_iter().map(|why| InvalidField::new("for_each", why)).collect()
}

/// Every line has the same keys, so the first tells whether the whole list is of use.
pub(super) fn read(
    line: &[u8],
    catalog: &Catalog,
    schedule: &Schedule,
    caller: &Caller,
    is_first: bool,
) -> Result<Row, Vec<InvalidField>> {
    let cells: BTreeMap<String, JsonLiteral> =
        serde_json::from_slice(line).map_err(|why| vec![InvalidField::new("for_each", why)])?;
    let mut faults = if is_first {
        check_columns(catalog, schedule, &Vec::from_iter(cells.keys().cloned()), &caller.claims)
    } else {
        Vec::new()
    };
    let with_fraction =
        cells.iter().filter(|(_, cell)| matches!(&cell.0, Literal::Number(digits) if digits.contains('.')));
    let inexact = with_fraction.filter(|(name, _)| sets_a_text_claim(catalog, schedule, name));
    faults.extend(inexact.map(|(name, _)| {
        let why = format!(
            "the column `{name}` is read as numbers, in which 1.1 and 1.10 are one tenant; make it text in its source"
        );
        InvalidField::new("for_each", why)
    }));
    if faults.is_empty() {
        Ok(cells.into_iter().map(|(name, cell)| (name_key(&name), as_text(cell.0))).collect())
    } else {
        Err(faults)
    }
}

fn sets_a_text_claim(catalog: &Catalog, schedule: &Schedule, column: &str) -> bool {
    let mut params = definition(catalog, &schedule.report).into_iter().flat_map(|definition| &definition.params);
    params.any(|(name, param)| {
        name_key(name) == name_key(column) && param.claim.is_some() && param.kind == ParamType::Text
    })
}

/// Any type of parameter takes its value as text, so an integer column may set a text parameter.
fn as_text(cell: Literal) -> Literal {
    match cell {
        Literal::Boolean(flag) => Literal::Text(flag.to_string()),
        Literal::Number(digits) => Literal::Text(digits),
        Literal::Text(text) if text.trim().is_empty() => Literal::Null,
        Literal::List(items) => Literal::List(items.into_iter().map(as_text).collect()),
        other => other,
    }
}

/// Whether the values go beyond those that the schedule itself passes for this claim.
fn widens(passed: Option<&Claims>, claim: &str, values: &[String]) -> bool {
    passed.and_then(|claims| claims.get(claim)).is_some_and(|own| values.iter().any(|value| !own.contains(value)))
}

/// An empty cell never falls back on the schedule's value or a default, which may be another customer's or everyone's.
pub(super) fn apply(row: &Row, catalog: &Catalog, caller: &Caller, request: &mut Request) -> Result<(), Refusal> {
    let (mut invalid, mut bound) = (Vec::new(), Claims::new());
    let empty = |name: &str| InvalidField::new(name, "its cell is empty");
    let definition = definition(catalog, &request.report);
    let params = definition.into_iter().flat_map(|definition| &definition.params);
    let settable = params.map(|(name, param)| (name.as_str(), param.claim.as_deref(), param.optional));
    let claims = named_claims(catalog).into_iter().map(|(name, claim)| (name, Some(claim), false));
    for (name, claim, is_optional) in settable.chain(claims) {
        let Some(cell) = row.get(&name_key(name)) else { continue };
        match (claim, cell.clone().into_texts().unwrap_or_default()) {
            (None, _) if *cell == Literal::Null && !is_optional => invalid.push(empty(name)),
            (None, _) => _ = request.params.insert(name.to_owned(), cell.clone()),
            (Some(_), values) if values.is_empty() => invalid.push(empty(name)),
            (Some(claim), values) if bound.get(claim).is_some_and(|other| *other != values) => {
                invalid
                    .push(InvalidField::new(name, format!("another column gives the claim `{claim}` another value")));
            }
            (Some(claim), values) if widens(request.claims.as_ref(), claim, &values) => {
                invalid
                    .push(InvalidField::new(name, format!("the schedule's claim `{claim}` does not have this value")));
            }
            (Some(claim), values) => _ = bound.insert(claim.to_owned(), values),
        }
    }
    invalid.dedup();
    // An `all_rows` report refuses a request that has `claims`, even empty ones, so the field stays unset for it.
    if !(bound.is_empty() && definition.is_some_and(Definition::has_all_rows)) {
        request.claims.get_or_insert_with(|| caller.claims.clone()).extend(bound);
    }

    let options = &mut request.options;
    for (field, cell) in LIST_FIELDS.into_iter().filter_map(|field| Some((field, row.get(field)?))) {
        let texts = cell.clone().into_texts().unwrap_or_default();
        let set = match (field, &texts[..]) {
            (_, []) => Err(empty(field).detail),
            ("to", _) => {
                let to = Vec::from_iter(texts.iter().flat_map(|list| Recipient::split(list)));
                options
                    .deliver
                    .iter_mut()
                    .filter(|deliver| is_mail(catalog, &deliver.destination))
                    .for_each(|deliver| deliver.to.clone_from(&to));
                Ok(())
            }
            ("locale", [tag]) => tag.trim().parse().map(|locale| options.locale = Some(locale)),
            ("timezone", [name]) => fields::zone(name.trim()).map(|zone| options.timezone = zone),
            // A cell is text, so its braces are no placeholders.
            (_, [name]) => {
                options.filename = Some(name.replace(['{', '}', '/', '\\'], "_"));
                Ok(())
            }
            _ => Err("it takes one value, and not a list".into()),
        };
        invalid.extend(set.err().map(|why| InvalidField::new(field, why)));
    }
    if invalid.is_empty() { Ok(()) } else { Err(Refusal::Invalid(invalid)) }
}
