//! Gathers what each definition must know of the others.

use std::collections::BTreeSet;

use super::{Catalog, Lookup};
use crate::{
    Destination, Manifest, ParamType,
    access::{AccessFile, CatalogSummary, TakenNames},
    name_key, stand_in,
};

pub(super) fn summarize(catalog: &Catalog, manifest: &Manifest) -> CatalogSummary {
    let broken = broken_definitions(catalog, manifest);
    let may_have_a_claim = |text: &&&str| catalog.access_file().is_some() || stand_in::may_have_a_claim(text);
    let patterns: Vec<_> =
        broken.iter().filter(may_have_a_claim).flat_map(|text| stand_in::database_patterns(text)).collect();
    let tables = || catalog.definitions().flat_map(|definition| definition.tables.values());
    let has_per_tenant_databases =
        tables().any(|table| table.tenancy.is_some() && table.source.query().is_some()) || !patterns.is_empty();
    let claim_columns = claim_columns(catalog);
    let tenant_claims = possible_tenant_claims(catalog, &broken);
    if !has_per_tenant_databases && claim_columns.is_empty() {
        return CatalogSummary { tenant_claims, ..CatalogSummary::default() };
    }
    let mut taken = taken_names(catalog, manifest);
    for text in broken {
        taken.add_words(text);
        stand_in::paths(text).iter().for_each(|path| taken.add("path", path));
    }
    for pattern in &patterns {
        taken.add("secret", pattern);
        taken.add("schema", pattern);
    }
    let list_columns =
        catalog.definitions().map(|report| catalog.list_column_names(report).map(name_key).collect()).collect();
    CatalogSummary { taken, tenant_claims, has_per_tenant_databases, claim_columns, list_columns }
}

fn possible_tenant_claims(catalog: &Catalog, broken: &[&str]) -> BTreeSet<String> {
    let file = catalog.access_file();
    if let Some(tenant) = file.and_then(AccessFile::tenant_claim) {
        return [tenant.to_owned()].into();
    }
    let in_file = file.into_iter().flat_map(|file| file.claim_parameters()).filter_map(|(_, param)| param.claim);
    let declared = catalog.definitions().flat_map(|definition| {
        definition.params.iter().filter(|(name, param)| param.filters || definition.is_used_for_access(name))
    });
    let in_broken = broken.iter().flat_map(|text| stand_in::claims(text));
    in_file.chain(declared.filter_map(|(_, param)| param.claim.clone())).chain(in_broken).collect()
}

/// The text of each definition that has an error.
fn broken_definitions<'a>(catalog: &Catalog, manifest: &'a Manifest) -> Vec<&'a str> {
    let is_broken = |path: &str| {
        let file = path.strip_prefix("reports/").and_then(|file| file.rsplit_once('.'));
        file.is_some_and(|(name, _extension)| matches!(catalog.lookup(name), Lookup::Broken(_)))
    };
    manifest.documents.iter().filter(|(path, _)| is_broken(path)).map(|(_, text)| text.as_str()).collect()
}

/// The names that the destinations, the webhooks and the definitions without errors use.
fn taken_names(catalog: &Catalog, manifest: &Manifest) -> TakenNames {
    let mut taken = TakenNames::new(&catalog.root);
    catalog.secret_names().for_each(|name| taken.add("secret", name));
    let claims_in_patterns = catalog.definitions().flat_map(|definition| definition.claims_of_tenancies()).collect();
    for destination in catalog.destinations().into_iter().flat_map(|all| all.by_name.values()) {
        if let Destination::Path(destination) = destination {
            taken.add("path", &destination.path_without_its_tenant(&claims_in_patterns));
        }
    }
    catalog.definitions().for_each(|definition| definition.add_names_to(&mut taken));
    for broken in catalog.destinations().err().into_iter().chain(catalog.webhooks().err()) {
        manifest.documents.get(&broken.file).into_iter().for_each(|text| taken.add_words(text));
    }
    taken
}

/// The folded names and the types of the parameters that take a claim. Any of them may decide whose rows a report has.
fn claim_columns(catalog: &Catalog) -> BTreeSet<(String, ParamType)> {
    let in_file: Vec<_> = catalog.access_file().into_iter().flat_map(AccessFile::claim_parameters).collect();
    let declared = catalog.definitions().flat_map(|definition| &definition.params);
    let all = declared.chain(in_file.iter().map(|(name, param)| (*name, param)));
    all.filter(|(_, param)| param.claim.is_some()).map(|(name, param)| (name_key(name), param.kind)).collect()
}
