//! Promise 8: each delivery ends as sent, skipped or failed with a reason, and goes only where the catalog allows.

use std::collections::{BTreeMap, BTreeSet};

use reportq_catalog::Deliver;
use reportq_reports::{DeliveryStatus, StoredParams};
use sha2::{Digest, Sha256};

use crate::{Rig, lock, post::REFUSED};

/// For a caller that is not trusted. The catalog forbids it the last two.
pub fn random_deliver(rig: &Rig) -> Vec<Deliver> {
    let (destination, to): (&str, &[&str]) = match rig.faults.below(12) {
        0 | 1 => ("mail", &["jo@ok.example", "al@ok.example"]),
        2 => ("mail", &[REFUSED, "jo@ok.example"]),
        3 => ("mail", &["jo@ok.example", "stranger@else.example"]),
        4 => ("drop", &[]),
        _ => return Vec::new(),
    };
    vec![Deliver {
        destination: destination.into(),
        to: to.iter().map(ToString::to_string).collect(),
        subject: None,
        message: None,
    }]
}

pub fn check(rig: &Rig, tally: &mut BTreeMap<String, usize>) -> Result<(), String> {
    let (seen, arrivals) = (lock(&rig.table.ledger.seen), lock(&rig.post.arrivals));
    let (mut known, mut failed) = (BTreeSet::new(), BTreeSet::new());
    for report in seen.last.values() {
        for (index, delivery) in report.deliveries.iter().enumerate() {
            let id = report.delivery_id(index).unwrap_or_default();
            let mut own = arrivals.iter().filter(|arrival| arrival.id == id).peekable();
            let has_arrived = own.peek().is_some();
            let is_its_file =
                |content: &[u8]| report.file().is_some_and(|file| file.sha256 == hex::encode(Sha256::digest(content)));
            let is_allowed = match (&delivery.to, &report.spec.params) {
                (None, _) => report.is_the_catalogs(),
                // A customer gets the report of its own row.
                (Some(to), StoredParams::InRow(params)) if report.is_the_catalogs() => {
                    to.split_once('@').is_some_and(|(name, _)| params.contains(&format!(r#""q":"{name}""#)))
                }
                (Some(to), _) => to.ends_with("@ok.example"),
            };
            let has_ended_rightly = match (delivery.status, delivery.error.as_deref()) {
                (DeliveryStatus::Sent, None) => has_arrived,
                (DeliveryStatus::Failed, Some(_)) => delivery.to.as_deref() == Some(REFUSED),
                (DeliveryStatus::Skipped, Some(why)) => report.file().is_none() || why.contains("deleted"),
                _ => false,
            };
            if !(is_allowed
                && has_ended_rightly
                && own.all(|arrival| arrival.to == delivery.to && is_its_file(&arrival.content)))
            {
                return Err(format!("delivery {index} went wrong: {report:?}"));
            }
            *tally.entry(format!("delivery {}", delivery.status.name())).or_default() += 1;
            failed.extend((delivery.status == DeliveryStatus::Failed).then(|| id.clone()));
            known.insert(id);
        }
    }
    if let Some(stray) = arrivals.iter().find(|arrival| !known.contains(&arrival.id)) {
        return Err(format!("no report has this delivery: {stray:?}"));
    }
    let notices = lock(&rig.receiver.notices);
    let told = BTreeSet::from_iter(
        notices.values().filter_map(|body| body["data"]["delivery"]["id"].as_str().map(str::to_owned)),
    );
    if failed.is_subset(&told) {
        Ok(())
    } else {
        Err(format!("webhooks told of {told:?}, but these failed: {failed:?}"))
    }
}
