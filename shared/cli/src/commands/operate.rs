//! Commands that change a report or an event.

use anyhow::{Result, ensure};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reportq_api::view::{EventView, Redriven, ReportView};
use reportq_reports::{Hashcode, Status};
use serde_json::json;

use crate::{client::Client, output};

pub async fn cancel(client: &Client, hashcode: Hashcode, json: bool) -> Result<()> {
    let report: ReportView = client.post(&format!("/reports/{hashcode}/cancel"), String::new()).await?;
    match report.status {
        _ if json => output::print_json(&report),
        Status::Cancelled => output::print(format!("cancelled {hashcode}")),
        other => output::print(format!("{hashcode} had already {}", other.name())),
    }
}

pub async fn delete(client: &Client, hashcode: Hashcode, json: bool) -> Result<()> {
    client.delete(&format!("/reports/{hashcode}")).await?;
    if json {
        output::print_json(&json!({ "deleted": hashcode }))
    } else {
        output::print(format!("deleted {hashcode}"))
    }
}

pub async fn redrive(client: &Client, chosen: &[Hashcode], json: bool) -> Result<()> {
    let mut all = Redriven { more: true, ..Redriven::default() };
    while all.more {
        let left =
            Vec::from_iter(chosen.iter().map(Hashcode::to_string).filter(|hashcode| !is_settled(&all, hashcode)));
        let body = if chosen.is_empty() { json!({}) } else { json!({ "hashcodes": left }) };
        let mut next: Redriven = client.post("/ops/redrive", body.to_string()).await?;
        next.redriven.retain(|hashcode| !is_settled(&all, hashcode));
        next.skipped.retain(|hashcode| !is_settled(&all, hashcode));
        all.more = next.more;
        // Reports that fail again at once would otherwise keep this going for ever.
        if next.redriven.is_empty() && next.skipped.is_empty() {
            break;
        }
        all.reasons.extend(next.reasons.into_iter().filter(|(hashcode, _)| next.skipped.contains(hashcode)));
        all.redriven.extend(next.redriven);
        all.skipped.extend(next.skipped);
    }
    if json {
        output::print_json(&all)?;
    } else {
        all.redriven.iter().try_for_each(output::print)?;
        let next = if client.node().is_some() { "; `reportq serve` or `reportq get -o` makes them" } else { "" };
        output::tell(format!("{} queued again{next}", all.redriven.len()));
    }
    if all.more {
        output::tell("The DLQ is not cleared yet; run this again.");
    }
    let reasons = all.reasons.iter().map(|(hashcode, why)| format!("\n  {hashcode}: {why}"));
    ensure!(all.skipped.is_empty(), "{} skipped:{}", all.skipped.len(), String::from_iter(reasons));
    Ok(())
}

fn is_settled(so_far: &Redriven, hashcode: &String) -> bool {
    so_far.redriven.contains(hashcode) || so_far.reasons.contains_key(hashcode)
}

pub async fn resend(client: &Client, id: &str, json: bool) -> Result<()> {
    const ESCAPED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'_');
    let event: EventView =
        client.post(&format!("/ops/events/{}/resend", utf8_percent_encode(id, ESCAPED)), String::new()).await?;
    if json { output::print_json(&event) } else { output::print(format!("resending {}", event.id)) }
}
