//! Waits for a report and downloads it, for `run` and `get -o`.

use std::{path::PathBuf, time::Duration};

use anyhow::{Result, bail};
use indicatif::{DecimalBytes, HumanCount, ProgressBar, ProgressStyle};
use reportq_api::view::{FileView, ReportView};
use reportq_reports::{Hashcode, Status};

use super::deliveries;
use crate::{
    args::Target,
    client::{Client, Destination, download},
    output::{self, Interrupted},
};

/// Gives the file that was written.
pub async fn fetch(
    client: &Client,
    target: &Target,
    hashcode: Hashcode,
    destination: &Destination,
    json: bool,
) -> Result<Option<PathBuf>> {
    // It draws nothing unless standard error is a terminal.
    let bar = ProgressBar::new_spinner().with_style(ProgressStyle::with_template("{spinner} {elapsed} {msg}")?);
    bar.enable_steady_tick(Duration::from_millis(100));
    let foreground = async {
        let outcome = tokio::select! {
            outcome = wait_and_download(client, hashcode, destination, json, &bar) => outcome,
            () = reportq_server::stop_signal() => Err(interrupted(target, hashcode).into()),
        };
        bar.finish_and_clear();
        if let Some(node) = client.node() {
            node.stop();
        }
        outcome
    };
    if let Some((node, folder)) = client.node().zip(destination.folder()) {
        node.files.twin.ask(hashcode, &folder);
    }
    match client.node() {
        Some(node) => tokio::join!(foreground, node.drive(hashcode), node.sweep()).0,
        None => foreground.await,
    }
}

fn interrupted(target: &Target, hashcode: Hashcode) -> Interrupted {
    let (flags, fate) = (target.flags(), if target.is_local() { "stays queued" } else { "goes on" });
    Interrupted(format!(
        "Interrupted; the report {fate}.\n  To get it:    reportq get {hashcode}{flags} -o .\n  To cancel it: reportq cancel {hashcode}{flags}"
    ))
}

async fn wait_and_download(
    client: &Client,
    hashcode: Hashcode,
    destination: &Destination,
    json: bool,
    bar: &ProgressBar,
) -> Result<Option<PathBuf>> {
    let report = wait(client, hashcode, bar).await?;
    let Some(file) = &report.file else {
        bar.finish_and_clear();
        if json {
            output::print_json(&report)?;
        }
        match &report.error {
            Some(error) => bail!("{} failed ({}): {}\nhashcode: {hashcode}", report.report, error.code, error.detail),
            None if report.status == Status::Succeeded => {
                bail!("only a trusted operator gets the files of the catalog's schedules")
            }
            None => bail!("{} was {}", report.report, report.status.name()),
        }
    };
    bar.set_message(format!("downloading {}", size(file)));
    if matches!(destination, Destination::Stdout) {
        bar.finish_and_clear();
    }
    let written = download(file, client.node(), destination).await?;
    bar.set_message("delivering");
    // A schedule's deliveries are not this command's business.
    let (is_asked_for, size) = (report.schedule.is_none(), size(file));
    let report = if is_asked_for { deliveries::settled(client, report, bar).await? } else { report };
    bar.finish_and_clear();
    report.warnings.iter().for_each(|warning| output::tell(format!("warning: {warning}")));
    match &written {
        Some(path) if json => {
            let mut shown = serde_json::to_value(&report)?;
            shown["output"] = path.to_string_lossy().into();
            output::print_json(&shown)?;
        }
        Some(path) => output::print(format!("{}: {}", path.display(), size))?,
        None => {}
    }
    if is_asked_for {
        deliveries::tell(&report.deliveries)?;
    }
    Ok(written)
}

async fn wait(client: &Client, hashcode: Hashcode, bar: &ProgressBar) -> Result<ReportView> {
    let (seconds, mut told) = (if bar.is_hidden() && client.node().is_none() { 10 } else { 1 }, None);
    loop {
        let report: ReportView = client.get(&format!("/reports/{hashcode}?wait={seconds}")).await?;
        if report.status.has_ended() {
            return Ok(report);
        }
        if let Some(error) = report.last_error.filter(|error| told.as_ref() != Some(&error.detail)) {
            bar.suspend(|| output::tell(format!("an attempt failed, and there will be another: {}", error.detail)));
            told = Some(error.detail);
        }
        let (status, progress) = (report.status.name(), report.progress);
        let scanned =
            progress.scanned_bytes.map(|bytes| format!(", {} scanned", DecimalBytes(bytes))).unwrap_or_default();
        bar.set_message(format!(
            "{status}: {} rows, {}{scanned}",
            HumanCount(progress.rows),
            DecimalBytes(progress.bytes)
        ));
    }
}

pub fn size(file: &FileView) -> String {
    match file.rows {
        None => DecimalBytes(file.bytes).to_string(),
        Some(1) => format!("1 row, {}", DecimalBytes(file.bytes)),
        Some(rows) => format!("{} rows, {}", HumanCount(rows), DecimalBytes(file.bytes)),
    }
}
