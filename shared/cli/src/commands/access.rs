//! `reportq access suggest` and `reportq access explain`.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use anyhow::{Result, anyhow, bail, ensure};
use reportq_access::SuggestOptions;
use reportq_catalog::{Claims, Definition, Lookup, Manifest, did_you_mean};
use reportq_engine::{QueryAccess, source_identity};
use serde_json::json;

use super::check::Inspection;
use crate::output;

pub async fn suggest(folder: &Path, options: SuggestOptions, json: bool) -> Result<()> {
    let Inspection { catalog, engine, time_limit } = inspection_for_draft(folder, &options)?;
    let mut left_out: Vec<_> = catalog.mistakes().map(ToString::to_string).collect();
    let mut tables = BTreeMap::new();
    let mut seen = BTreeSet::new();
    for definition in catalog.definitions() {
        // The tables of a tenant's own database or path need no rule.
        let common = definition.tables.iter().filter(|(_, table)| table.tenancy.is_none());
        for (name, _) in common.filter(|(name, table)| seen.insert(source_identity(name, &table.source))) {
            match engine.describe(&catalog, definition, name, time_limit).await {
                Ok(found) => tables.extend(found.into_iter().map(|(name, table)| (name.join("."), table))),
                Err(failure) => left_out.push(format!("reports/{}.toml: table `{name}`: {failure}", definition.name)),
            }
        }
    }
    left_out.iter().for_each(|why| output::tell(format!("left out: {why}")));
    let may_lack_a_claim = left_out.iter().any(|why| why.contains(['$', '{']));
    if may_lack_a_claim && catalog.access_file().is_none() && options.claim.is_none() {
        output::tell(
            "If a report uses a claim that access.toml is to declare, pass its name, as in `--tenant tenant_id`",
        );
    }
    ensure!(
        !tables.is_empty(),
        "no table could be read. A draft needs a report that reads a file or a database which tenants share"
    );
    let draft = reportq_access::suggest(&catalog, &tables, options).map_err(|why| anyhow!(why))?;
    if json {
        output::print_json(&json!({ "toml": draft, "left_out": left_out }))
    } else {
        output::print(draft.trim_end())
    }
}

/// Reports may already use the tenant's claim, which only the finished draft will declare. Others may declare it
/// themselves, and the provisional file must then agree with their type.
fn inspection_for_draft(folder: &Path, options: &SuggestOptions) -> Result<Inspection> {
    let manifest = Manifest::read_folder(folder)?;
    let as_written = Inspection::of(folder, &manifest)?;
    for file in options.provisional_files().into_iter().filter(|_| !manifest.has_access_file()) {
        let with_claim = Inspection::of(folder, &manifest.clone().with_access_file(file))?;
        if with_claim.catalog.mistakes().count() <= as_written.catalog.mistakes().count() {
            return Ok(with_claim);
        }
    }
    Ok(as_written)
}

pub async fn explain(folder: &Path, report: &str, claims: &Claims, json: bool) -> Result<()> {
    let Inspection { catalog, engine, time_limit } = Inspection::of(folder, &Manifest::read_folder(folder)?)?;
    let definition = match catalog.lookup(report) {
        Lookup::Found(definition) => definition,
        Lookup::Broken(mistakes) => bail!(mistakes.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")),
        Lookup::Unknown => {
            bail!("there is no report `{report}`{}", did_you_mean(report, catalog.definitions().map(|each| &each.name)))
        }
    };
    let findings = engine.check(&catalog, definition, claims, time_limit).await;
    let needed: BTreeSet<_> = definition.params.values().filter_map(|param| param.claim.as_deref()).collect();
    if json {
        output::print_json(&json!({
            "report": report,
            "restricted": definition.is_restricted(),
            "claims": needed,
            "queries": findings.access,
            "not_checked": findings.unreached,
            "mistakes": findings.mistakes,
        }))?;
    } else {
        output::print(format!("{report}: {}", verdict(definition, &needed)))?;
        findings.access.iter().try_for_each(print_query)?;
    }
    findings
        .unreached
        .iter()
        .for_each(|why| output::tell(format!("{why}. Its rules are shown by the names in the query alone")));
    findings.mistakes.iter().for_each(output::tell);
    ensure!(findings.mistakes.is_empty(), "the report is refused");
    Ok(())
}

fn verdict(definition: &Definition, claims: &BTreeSet<&str>) -> String {
    let claims: Vec<_> = claims.iter().copied().collect();
    match &claims[..] {
        _ if definition.has_all_rows() => "has `all_rows`, so no rule applies".into(),
        _ if !definition.is_restricted() => "is not restricted, so no rule applies".into(),
        [] => "is restricted, and needs no claim".into(),
        _ => format!("is restricted, and needs these claims: {}", claims.join(", ")),
    }
}

fn print_query(query: &QueryAccess) -> Result<()> {
    output::print(format!("\n{}", query.key))?;
    for read in &query.reads {
        let alias = read.alias.as_ref().map(|alias| format!(" as {alias}")).unwrap_or_default();
        output::print(format!("  line {}: {}{alias}", read.line, read.table))?;
        read.rules.iter().try_for_each(|rule| output::print(format!("    {rule}")))?;
    }
    let Some(sql) = &query.sql else { return Ok(()) };
    output::print("  The database gets:")?;
    sql.trim().lines().try_for_each(|line| output::print(format!("    {line}")))
}
