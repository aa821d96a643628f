use std::{path::Path, sync::Arc};

use anyhow::{Result, anyhow, ensure};
use reportq_catalog::{Catalog, Manifest, Mistake};
use reportq_engine::{Engine, Findings};
use reportq_local::EnvSecrets;
use reportq_reports::Settings;
use serde_json::json;

use crate::output;

pub struct CatalogFindings {
    pub catalog: Catalog,
    pub reports: Vec<(String, Findings)>,
    pub mistakes: Vec<Mistake>,
}

pub async fn examine(folder: &Path, manifest: &Manifest) -> Result<CatalogFindings> {
    let catalog = Catalog::new(manifest.version()?, folder.canonicalize()?.to_string_lossy().into_owned(), manifest);
    let (mut reports, mut mistakes) = (Vec::new(), Vec::from_iter(catalog.mistakes().cloned()));
    let engine = Engine::from_env(Arc::new(EnvSecrets)).map_err(|why| anyhow!(why))?;
    let time_limit = Settings::from_env().map_err(|why| anyhow!(why))?.max_run_time;
    for definition in catalog.definitions() {
        let checked = engine.check(definition, &catalog.root, time_limit).await;
        mistakes.extend(checked.mistakes.iter().cloned());
        reports.push((definition.name.clone(), checked));
    }
    Ok(CatalogFindings { catalog, reports, mistakes })
}

impl CatalogFindings {
    pub fn refuse_mistakes(&self, consequence: &str) -> Result<()> {
        self.mistakes.iter().for_each(output::tell);
        let count = self.mistakes.len();
        ensure!(count == 0, "the catalog has {count} {}{consequence}", if count == 1 { "mistake" } else { "mistakes" });
        Ok(())
    }
}

pub async fn check(folder: &Path, offline: bool, json: bool) -> Result<()> {
    let findings = examine(folder, &Manifest::read_folder(folder)?).await?;
    if json {
        let reports: Vec<_> = findings.reports.iter().map(|(name, checked)| as_json(name, checked, offline)).collect();
        output::print_json(&json!({ "reports": reports, "mistakes": findings.mistakes }))?;
    } else {
        findings.reports.iter().try_for_each(|(name, checked)| print(name, checked))?;
    }
    findings.refuse_mistakes("")?;
    let unchecked = findings.reports.iter().filter(|(_, checked)| !checked.unreached.is_empty());
    let unchecked = Vec::from_iter(unchecked.map(|(name, _)| name.as_str()));
    ensure!(
        offline || unchecked.is_empty(),
        "Not checked: {}. Set the secrets and credentials that the tables need, or pass over them with --offline",
        unchecked.join(", ")
    );
    Ok(())
}

fn print(name: &str, checked: &Findings) -> Result<()> {
    let verdict = match (checked.mistakes.is_empty(), checked.unreached.is_empty()) {
        (false, _) => "has mistakes",
        (true, false) => "not checked",
        (true, true) => "ok",
    };
    output::print(format!("{name}: {verdict}"))?;
    checked.unreached.iter().try_for_each(|why| output::print(format!("  {why}")))?;
    for (table, columns) in &checked.tables {
        output::print(format!("  table {table}"))?;
        let width = columns.iter().map(|(column, _)| column.chars().count()).max().unwrap_or(0);
        columns.iter().try_for_each(|(column, kind)| output::print(format!("    {column:width$}  {kind}")))?;
    }
    checked.notes.iter().try_for_each(|note| output::print(format!("  note: {note}")))
}

fn as_json(name: &str, checked: &Findings, offline: bool) -> serde_json::Value {
    let columns = |columns: &[(String, String)]| {
        columns.iter().map(|(name, kind)| json!({ "name": name, "type": kind })).collect()
    };
    let tables: serde_json::Map<_, _> =
        checked.tables.iter().map(|(table, read)| (table.clone(), columns(read))).collect();
    let is_ok = checked.mistakes.is_empty() && (offline || checked.unreached.is_empty());
    json!({ "name": name, "ok": is_ok, "tables": tables, "not_checked": checked.unreached, "notes": checked.notes })
}
