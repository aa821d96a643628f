//! Finds the name under which each secret of a report is stored.

use std::collections::BTreeMap;

use reportq_catalog::{Catalog, Definition, Params, access::Tenancy};
use reportq_failure::{ErrorCode, Failure};
use reportq_reports::Secrets;

/// The stored name of each secret, by the name that the definition writes. The secret of a tenant that `params` does
/// not give is left out.
pub(crate) fn stored_names(
    store: &dyn Secrets,
    catalog: &Catalog,
    definition: &Definition,
    params: &Params,
) -> Result<BTreeMap<String, String>, Failure> {
    let mut names: BTreeMap<_, _> = definition.header_secrets().map(|name| (name.clone(), name.clone())).collect();
    for (written, tenancy) in definition.table_secrets() {
        let stored = match tenancy.map(|tenancy| (tenancy, params.get(&tenancy.parameter))) {
            None => written.clone(),
            Some((tenancy, Some(tenant))) => of_tenant(store, catalog, written, tenancy, &tenant.to_string())?,
            Some((_, None)) => continue,
        };
        names.insert(written.clone(), stored);
    }
    Ok(names)
}

/// Under `db-{tenant_id}`, the tenant `main` must not reach the secret `db-main`, and `a-replica` must not reach the
/// secret that `db-{tenant_id}-replica` names for the tenant `a`.
fn of_tenant(
    store: &dyn Secrets,
    catalog: &Catalog,
    written: &str,
    tenancy: &Tenancy,
    tenant: &str,
) -> Result<String, Failure> {
    let name = tenancy.fill(written, &store.spell_tenant(tenant));
    let folded = fold(&name);
    let fixed_length = written.len() - tenancy.placeholder.len();
    let is_taken_by = |other: &&String| match other
        .split_once('{')
        .and_then(|(before, rest)| Some((before, rest.split_once('}')?.1)))
    {
        None => fold(other) == folded,
        // Of two patterns that fit one name, the one with more fixed text keeps it.
        Some((before, after)) => {
            let is_same_pattern = written.split_once(&tenancy.placeholder) == Some((before, after));
            let fits = folded.len() > before.len() + after.len()
                && folded.starts_with(&fold(before))
                && folded.ends_with(&fold(after));
            fits && !is_same_pattern && before.len() + after.len() >= fixed_length
        }
    };
    match catalog.secret_names().find(is_taken_by) {
        Some(other) => {
            let why =
                format!("for the tenant `{tenant}`, `{written}` would name the same secret as `{other}`; rename one");
            Err(Failure::new(ErrorCode::BadDefinition, why).for_operators_only())
        }
        None => Ok(name),
    }
}

/// Locally, names that differ only by letter case or symbols are one variable.
fn fold(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_ascii_uppercase()
}
