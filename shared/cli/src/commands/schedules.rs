//! `reportq schedules`.

use std::{sync::Arc, time::Duration};

use anyhow::{Result, anyhow, bail, ensure};
use indicatif::ProgressBar;
use reportq_api::view::{Definitions, DeliveryView, Page, ReportView, RunView, Standing};
use reportq_catalog::schedule::ID_PREFIX;
use serde::Deserialize;
use serde_json::{json, value::RawValue};

use super::{
    deliveries,
    inspect::{mention_more, time},
};
use crate::{
    args::Target,
    client::Client,
    local,
    output::{self, Interrupted},
};

const WATCH_EVERY: Duration = Duration::from_secs(1);

/// What both a caller's and an operator's list tell of a schedule.
#[derive(Deserialize)]
struct Outline {
    #[serde(flatten)]
    standing: Standing,
    caller: Option<String>,
    report: String,
    cron: Option<String>,
    timezone: String,
    paused: bool,
}

impl Outline {
    fn timing(&self) -> String {
        self.cron.as_ref().map_or("by hand".into(), |cron| format!("{cron} ({})", self.timezone))
    }

    fn next_runs(&self, most: usize) -> String {
        match &self.standing.next_runs[..] {
            _ if self.paused => "paused".into(),
            [] => "none".into(),
            ticks => Vec::from_iter(ticks.iter().take(most).copied().map(time)).join(", "),
        }
    }
}

pub async fn list(client: &Client, all: bool, limit: usize, json: bool) -> Result<()> {
    let path = if all { "/ops/schedules?" } else { "/schedules?" };
    if json {
        return output::print_json(&client.list::<Box<RawValue>>(path, limit).await?);
    }
    let page = client.list::<Outline>(path, limit).await?;
    let rows = page.items.into_iter().map(|schedule| {
        let (timing, next) = (schedule.timing(), schedule.next_runs(1));
        let owner =
            schedule.caller.unwrap_or_else(|| if schedule.standing.in_catalog { "catalog" } else { "you" }.into());
        [schedule.standing.id, schedule.report, timing, next, owner]
    });
    output::print_table(["ID", "REPORT", "CRON", "NEXT", "OWNER"], rows)?;
    mention_more(page.next)
}

pub async fn show(client: &Client, id: &str, limit: usize, json: bool) -> Result<()> {
    #[derive(serde::Serialize)]
    struct Shown {
        schedule: Box<RawValue>,
        runs: Page<RunView>,
    }
    let shown = Shown {
        schedule: client.get(&format!("/schedules/{id}")).await?,
        runs: client.list(&format!("/schedules/{id}/runs?"), limit).await?,
    };
    if json {
        return output::print_json(&shown);
    }
    let outline: Outline = serde_json::from_str(shown.schedule.get())?;
    let fields: std::collections::BTreeMap<&str, &RawValue> = serde_json::from_str(shown.schedule.get())?;
    let as_given =
        ["params", "for_each", "deliver"].into_iter().filter_map(|name| Some((name, fields.get(name)?.to_string())));
    let lines = [
        ("id", id.to_owned()),
        ("report", outline.report.clone()),
        ("cron", outline.timing()),
        ("next", outline.next_runs(usize::MAX)),
    ];
    let lapse = outline.standing.lapses_at.map(|lapse| ("lapses", time(lapse)));
    lines
        .into_iter()
        .chain(lapse)
        .chain(as_given)
        .try_for_each(|(name, value)| output::print(format!("{name:9} {value}")))?;
    output::print("")?;
    let rows = shown
        .runs
        .items
        .iter()
        .map(|run| [time(run.tick), run.status.clone(), run.hashcode.clone().unwrap_or_default(), result(run)]);
    output::print_table(["TICK", "STATUS", "HASHCODE", "RESULT"], rows)?;
    mention_more(shown.runs.next)
}

fn result(run: &RunView) -> String {
    let counts = run.counts.map(|counts| {
        let active = counts.queued + counts.running;
        let all = [
            (counts.succeeded, "succeeded"),
            (counts.failed, "failed"),
            (counts.cancelled, "cancelled"),
            (active, "active"),
        ];
        Vec::from_iter(
            all.into_iter().filter(|(count, _)| *count > 0).map(|(count, status)| format!("{count} {status}")),
        )
        .join(", ")
    });
    let error = run.error.as_ref().map(|error| format!("{}: {}", error.code, error.detail));
    let ticks = (run.ticks > 1).then(|| format!("{} ticks", run.ticks));
    Vec::from_iter([ticks, counts, error].into_iter().flatten().filter(|part| !part.is_empty())).join("; ")
}

pub async fn delete(client: &Client, id: &str, json: bool) -> Result<()> {
    let is_own = !id.starts_with(ID_PREFIX) || client.get::<Outline>(&format!("/schedules/{id}")).await.is_ok();
    let as_operator = !is_own && client.get::<Definitions>("/definitions").await?.operator;
    client.delete(&format!("{}/schedules/{id}", if as_operator { "/ops" } else { "" })).await?;
    if json { output::print_json(&json!({ "deleted": id })) } else { output::print(format!("deleted {id}")) }
}

pub async fn run(client: &Client, target: &Target, id: &str, no_wait: bool, json: bool) -> Result<()> {
    let started: RunView = client.post(&format!("/schedules/{id}/run"), String::new()).await?;
    let (run, sent) = if no_wait { (started, Vec::new()) } else { see_through(client, target, id, &started).await? };
    if json {
        output::print_json(&run)?;
    } else {
        output::print(
            format!("{} {} {}", run.status, run.hashcode.as_deref().unwrap_or_default(), result(&run)).trim_end(),
        )?;
    }
    run.failures.iter().for_each(|failed| output::tell(format!("row {}: {}", failed.row, failed.error.detail)));
    deliveries::tell(&sent)?;
    ensure!(run.status != "failed" && run.status != "cancelled", "the run's status is {}", run.status);
    Ok(())
}

async fn see_through(
    client: &Client,
    target: &Target,
    id: &str,
    started: &RunView,
) -> Result<(RunView, Vec<DeliveryView>)> {
    let waiting = async {
        if let Some(node) = client.node() {
            node.drive_run(Arc::new(local::caller(&target.claims)), id, &started.id).await?;
        }
        let run = ended(client, id, started).await?;
        Ok((run, deliveries_of(client, id, started).await?))
    };
    tokio::select! {
        outcome = waiting => outcome,
        () = reportq_server::stop_signal() => {
            let fate = if target.is_local() { "goes on under `reportq serve`" } else { "goes on" };
            bail!(Interrupted(format!("Interrupted; the run {fate}.\n  To see it: reportq schedules show {id}{}", target.flags())))
        }
    }
}

async fn ended(client: &Client, id: &str, started: &RunView) -> Result<RunView> {
    loop {
        let runs =
            client.list_while(&format!("/schedules/{id}/runs?"), |run: &RunView| run.tick >= started.tick).await?;
        let run = runs.into_iter().find(|run| run.id == started.id).ok_or_else(|| anyhow!("the run is gone"))?;
        if run.status != "queued" && run.status != "running" {
            return Ok(run);
        }
        tokio::time::sleep(WATCH_EVERY).await;
    }
}

async fn deliveries_of(client: &Client, id: &str, run: &RunView) -> Result<Vec<DeliveryView>> {
    let since_its_start = |report: &ReportView| report.created_at.timestamp() >= run.tick.timestamp();
    let mut all = Vec::new();
    for report in client.list_while(&format!("/reports?schedule={id}&"), since_its_start).await?.into_iter().rev() {
        if report.tick == Some(run.tick) {
            all.extend(deliveries::settled(client, report, &ProgressBar::hidden()).await?.deliveries);
        }
    }
    Ok(all)
}
