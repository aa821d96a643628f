//! Finds the name under which each secret of a report is stored.

use std::collections::BTreeMap;

use reportq_catalog::{Definition, Params};
use reportq_reports::Secrets;

/// The stored name of each secret, by the name that the definition writes. The secret of a tenant that `params` does
/// not give is left out.
pub(crate) fn stored_names(store: &dyn Secrets, definition: &Definition, params: &Params) -> BTreeMap<String, String> {
    let of_headers = definition.header_secrets().map(|name| (name.clone(), name.clone()));
    let of_tables = definition.table_secrets().filter_map(|(written, tenancy)| {
        let Some(tenancy) = tenancy else { return Some((written.clone(), written.clone())) };
        let tenant = store.spell_tenant(&params.get(&tenancy.parameter)?.to_string());
        Some((written.clone(), tenancy.fill(written, &tenant)))
    });
    of_headers.chain(of_tables).collect()
}
