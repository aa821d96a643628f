//! Commands that only look.

use anyhow::Result;
use chrono::{DateTime, SecondsFormat, Utc};
use reportq_api::view::{EventView, ReportView};
use reportq_reports::Hashcode;

use super::{deliveries, wait::size};
use crate::{args::Events, client::Client, output};

pub fn time(moment: DateTime<Utc>) -> String {
    moment.to_rfc3339_opts(SecondsFormat::Secs, true)
}

pub async fn get(client: &Client, hashcode: Hashcode, json: bool) -> Result<()> {
    let report: ReportView = client.get(&format!("/reports/{hashcode}?wait=0")).await?;
    if json {
        return output::print_json(&report);
    }
    let error = report.error.as_ref().or(report.last_error.as_ref());
    let fields = [
        ("hashcode", Some(report.hashcode.clone())),
        ("report", Some(format!("{} ({})", report.report, report.format))),
        ("params", Some(report.params.to_string())),
        ("schedule", report.schedule.clone()),
        ("status", Some(report.status.name().to_owned())),
        ("attempts", Some(report.attempts.to_string())),
        ("created", Some(time(report.created_at))),
        ("finished", report.finished_at.map(time)),
        ("expires", report.expires_at.map(time)),
        ("error", error.map(|error| format!("{}: {}", error.code, error.detail))),
        ("file", report.file.as_ref().map(|file| format!("{}, {}", file.name, size(file)))),
        ("sha256", report.file.as_ref().map(|file| file.sha256.clone())),
        ("url", report.file.as_ref().map(|file| file.url.clone())),
    ];
    let warnings = report.warnings.iter().map(|warning| ("warning", Some(warning.clone())));
    let deliveries = report.deliveries.iter().map(|delivery| ("delivery", Some(deliveries::describe(delivery))));
    let mut lines = fields
        .into_iter()
        .chain(deliveries)
        .chain(warnings)
        .filter_map(|(name, value)| Some(format!("{name:9} {}", value?)));
    lines.try_for_each(output::print)
}

pub async fn list(client: &Client, dead_letters: bool, schedule: Option<&str>, limit: usize, json: bool) -> Result<()> {
    let path = match schedule {
        Some(id) => format!("/reports?schedule={id}&"),
        None if dead_letters => "/ops/dead-letters?".into(),
        None => "/reports?".into(),
    };
    let page = client.list::<ReportView>(&path, limit).await?;
    if json {
        return output::print_json(&page);
    }
    let rows = page.items.into_iter().map(|report| {
        let error = report.error.map(|error| format!("{}: {:.100}", error.code, error.detail));
        let result = report.file.as_ref().map(size).or(error).unwrap_or_default();
        [
            report.hashcode,
            report.report,
            report.format.to_string(),
            report.status.name().into(),
            time(report.created_at),
            result,
        ]
    });
    output::print_table(["HASHCODE", "REPORT", "FORMAT", "STATUS", "CREATED", "RESULT"], rows)?;
    mention_more(page.next)
}

pub async fn events(client: &Client, which: Events, limit: usize, json: bool) -> Result<()> {
    let state = match which {
        Events::Pending => "pending",
        Events::History => "history",
        Events::Dead => "dead",
    };
    let page = client.list::<EventView>(&format!("/ops/events?state={state}&"), limit).await?;
    if json {
        return output::print_json(&page);
    }
    let rows = page.items.into_iter().map(|event| {
        [
            event.id,
            event.kind,
            event.hashcode.unwrap_or_default(),
            time(event.started_at),
            event.retry_count.to_string(),
            event.last_error.unwrap_or_default(),
        ]
    });
    output::print_table(["ID", "TYPE", "HASHCODE", "STARTED", "RETRIES", "LAST ERROR"], rows)?;
    mention_more(page.next)
}

pub fn mention_more(next: Option<String>) -> Result<()> {
    if next.is_some() {
        output::tell("There may be more; raise --limit.");
    }
    Ok(())
}
