use std::{path::Path, sync::Arc, time::Duration};

use anyhow::{Result, anyhow, ensure};
use reportq_catalog::{Catalog, Claims, Manifest, Mistake};
use reportq_engine::{Engine, Findings, check_brand};
use reportq_local::EnvSecrets;
use reportq_reports::{Settings, check_columns, check_schedule, open_catalog};
use reportq_world::{RealWorld, World};
use serde_json::json;

use crate::output;

pub struct CatalogFindings {
    pub catalog: Catalog,
    pub reports: Vec<(String, Findings)>,
    pub mistakes: Vec<Mistake>,
}

/// A local catalog, and the engine that reads its tables.
pub struct Inspection {
    pub catalog: Catalog,
    pub engine: Engine,
    pub time_limit: Duration,
}

impl Inspection {
    pub fn of(folder: &Path, manifest: &Manifest) -> Result<Self> {
        Ok(Self {
            catalog: open_catalog(manifest.version()?, folder.canonicalize()?.to_string_lossy().into_owned(), manifest),
            engine: Engine::from_env(Arc::new(EnvSecrets)).map_err(|why| anyhow!(why))?,
            time_limit: Settings::from_env().map_err(|why| anyhow!(why))?.max_run_time,
        })
    }
}

pub async fn examine(folder: &Path, manifest: &Manifest, claims: &Claims) -> Result<CatalogFindings> {
    let Inspection { catalog, engine, time_limit } = Inspection::of(folder, manifest)?;
    let mut reports = Vec::new();
    let mut mistakes: Vec<_> = catalog.mistakes().cloned().collect();
    mistakes.extend(catalog.access_file().into_iter().flat_map(reportq_access::rule_mistakes));
    for definition in catalog.definitions() {
        let checked = engine.check(&catalog, definition, claims, time_limit).await;
        // Each report that reads a table meets the mistakes of its rule.
        let new: Vec<_> = checked.mistakes.iter().filter(|mistake| !mistakes.contains(mistake)).cloned().collect();
        mistakes.extend(new);
        reports.push((definition.name.clone(), checked));
    }
    mistakes.extend(check_brand(&catalog).await);
    mistakes.extend(schedule_mistakes(&catalog, &reports));
    Ok(CatalogFindings { catalog, reports, mistakes })
}

/// What would refuse a run. A `for_each` is judged by its list's columns too, where `reports` has them.
pub fn schedule_mistakes(catalog: &Catalog, reports: &[(String, Findings)]) -> Vec<Mistake> {
    let columns_of = |list: &str| reports.iter().find(|(name, _)| name == list)?.1.columns.clone();
    let mut mistakes = Vec::new();
    for (file, schedule) in catalog.schedules.values().filter_map(|file| Some((file, file.schedule.as_ref().ok()?))) {
        let mut invalid = check_schedule(catalog, schedule, RealWorld.now());
        if let Some(columns) = schedule.for_each.as_ref().and_then(|list| columns_of(&list.report)) {
            invalid.extend(check_columns(catalog, schedule, &columns, &Claims::new()));
        }
        mistakes.extend(invalid.iter().map(|field| file.locate(field)));
    }
    mistakes
}

impl CatalogFindings {
    pub fn refuse_mistakes(&self, consequence: &str) -> Result<()> {
        self.mistakes.iter().for_each(output::tell);
        let count = self.mistakes.len();
        ensure!(count == 0, "the catalog has {count} {}{consequence}", if count == 1 { "mistake" } else { "mistakes" });
        Ok(())
    }
}

pub async fn check(folder: &Path, offline: bool, claims: &Claims, json: bool) -> Result<()> {
    let findings = examine(folder, &Manifest::read_folder(folder)?, claims).await?;
    if json {
        let reports: Vec<_> = findings.reports.iter().map(|(name, checked)| as_json(name, checked, offline)).collect();
        output::print_json(&json!({ "reports": reports, "mistakes": findings.mistakes }))?;
    } else {
        findings.reports.iter().try_for_each(|(name, checked)| print(name, checked))?;
        print_schedules(&findings.catalog)?;
    }
    findings.refuse_mistakes("")?;
    let unchecked = findings.reports.iter().filter(|(_, checked)| !checked.unreached.is_empty());
    let unchecked = Vec::from_iter(unchecked.map(|(name, _)| name.as_str()));
    ensure!(
        offline || unchecked.is_empty(),
        "Not checked: {}. Set the secrets, credentials or --claim that the tables need, or pass over them with --offline",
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

fn print_schedules(catalog: &Catalog) -> Result<()> {
    catalog.schedules.iter().filter_map(|(id, file)| Some((id, file.schedule.as_ref().ok()?))).try_for_each(
        |(id, schedule)| {
            let timing = match schedule.ticks_after(RealWorld.now()).next() {
                Some(tick) => {
                    format!("next at {}", tick.with_timezone(&schedule.timezone).format("%a %Y-%m-%d %H:%M %:z"))
                }
                None if schedule.paused => "paused".into(),
                None => "no tick to come, so it runs only by hand".into(),
            };
            output::print(format!("schedule {id}: {timing}"))
        },
    )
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
