//! Waits for a report's deliveries, and tells what came of them.

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use reportq_api::view::{DeliveryView, ReportView};
use reportq_reports::DeliveryStatus;

use crate::{client::Client, output};

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// The report once none of its deliveries is pending.
pub async fn settled(client: &Client, mut report: ReportView, bar: &ProgressBar) -> Result<ReportView> {
    let (mut pause, mut told) = (FIRST_PAUSE, BTreeSet::new());
    let is_pending = |delivery: &&DeliveryView| delivery.status == DeliveryStatus::Pending;
    while report.deliveries.iter().any(|delivery| is_pending(&delivery)) {
        for error in report.deliveries.iter().filter(is_pending).filter_map(|delivery| delivery.error.as_ref()) {
            if told.insert(error.clone()) {
                bar.suspend(|| output::tell(format!("a delivery failed, and will be tried again: {error}")));
            }
        }
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
        if let Some(node) = client.node() {
            node.sweep().await;
        }
        report = client.get(&format!("/reports/{}?wait=0", report.hashcode)).await?;
    }
    Ok(report)
}

pub fn describe(delivery: &DeliveryView) -> String {
    let to = delivery.to.as_ref().map(|to| format!(" to {to}")).unwrap_or_default();
    let error = delivery.error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
    format!("{}{to}: {}{error}", delivery.destination, delivery.status.name())
}

/// Fails if one of them has.
pub fn tell(deliveries: &[DeliveryView]) -> Result<()> {
    deliveries.iter().map(describe).for_each(output::tell);
    let failed = deliveries.iter().filter(|delivery| delivery.status == DeliveryStatus::Failed).count();
    ensure!(
        failed == 0,
        "{failed} of {} deliveries failed; `reportq events dead` lists them, to send again",
        deliveries.len()
    );
    Ok(())
}
