//! Watches every write that is applied, and notes each promise at the moment that it is broken.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
};

use bytes::Bytes;
use reportq_reports::{Delivery, DeliveryStatus, Hashcode, Report, State, StoredParams, decode_removed_row};
use reportq_world::World;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::sync::mpsc;

use crate::{Faults, generator::content_is_whole, lock, process::Process};

pub struct Ledger {
    faults: Arc<Faults>,
    /// The table's stream.
    removals: mpsc::UnboundedSender<Report>,
    pub seen: Mutex<Seen>,
}

#[derive(Default)]
pub struct Seen {
    /// The rows that exist, by their key.
    pub rows: BTreeMap<String, Report>,
    /// Each report that has ever had a row, as it last stood.
    pub last: BTreeMap<Hashcode, Report>,
    /// Each end that a report has come to, and how often. A dead letter may come to several.
    pub endings: BTreeMap<(Hashcode, String), usize>,
    pub published: BTreeSet<String>,
    pub files: BTreeMap<String, (Bytes, Arc<Process>)>,
    pub broken: Vec<String>,
}

fn row_key(key: &Value) -> String {
    format!("{}/{}", key["fingerprint"], key["generation"])
}

impl Ledger {
    pub fn new(faults: Arc<Faults>, removals: mpsc::UnboundedSender<Report>) -> Self {
        Self { faults, removals, seen: Mutex::default() }
    }

    pub fn put(&self, put: &Value) {
        if put["TableName"] != "reports" {
            return;
        }
        let item: serde_dynamo::Item = serde_json::from_value(put["Item"].clone()).expect("it is an item");
        let Some(after) = decode_removed_row(item.into()).expect("a row decodes") else { return };
        let mut seen = lock(&self.seen);
        let before = seen.rows.insert(row_key(&put["Item"]), after.clone());
        if let Some(why) = seen.objection(before.as_ref(), &after, !put["Item"]["ttl"].is_null()) {
            seen.broken.push(format!("{why}: {before:?} became {after:?}"));
        }
        if after.status().has_ended() && before.is_none_or(|before| !before.status().has_ended()) {
            *seen.endings.entry((after.hashcode, after.status().name().into())).or_default() += 1;
        }
        seen.published.extend(after.file().map(|file| file.key.clone()));
        seen.last.insert(after.hashcode, after);
    }

    pub fn delete(&self, delete: &Value) {
        let mut seen = lock(&self.seen);
        if delete["TableName"] == "reports"
            && let Some(row) = seen.rows.remove(&row_key(&delete["Key"]))
        {
            if !row.status().has_ended() || row.has_pending_deliveries() {
                seen.broken.push(format!("a report was removed before it and its deliveries ended: {row:?}"));
            }
            let _ = self.removals.send(row);
        }
    }

    pub fn remove_files(&self, prefix: &str) {
        let mut seen = lock(&self.seen);
        let is_hit = |row: &&Report| row.file().is_some_and(|file| file.key.starts_with(prefix));
        if let Some(row) = seen.rows.values().filter(is_hit).find(|row| !row.has_expired(self.faults.now())).cloned() {
            seen.broken.push(format!("the file of a live report was deleted: {row:?}"));
        }
        seen.files.retain(|key, _| !key.starts_with(prefix));
    }
}

impl Seen {
    fn objection(&self, before: Option<&Report>, after: &Report, has_ttl: bool) -> Option<&'static str> {
        if has_ttl != (after.status().has_ended() && !after.has_pending_deliveries()) {
            return Some("a row has its TTL when it and its deliveries have ended, and only then");
        }
        let Some(before) = before else {
            return self.last.contains_key(&after.hashcode).then_some("a hashcode was given to a later run");
        };
        if before.hashcode != after.hashcode {
            return Some("a run took the row of another");
        }
        if before.status().has_ended() && !before.is_dead_letter() {
            let is_the_same =
                (before.status(), before.file(), before.attempts) == (after.status(), after.file(), after.attempts);
            let was_final = |was: &Delivery| matches!(was.status, DeliveryStatus::Sent | DeliveryStatus::Skipped);
            let is_undone =
                before.deliveries.iter().zip(&after.deliveries).any(|(was, is)| was_final(was) && was != is);
            return (!is_the_same || is_undone || before.deliveries.is_empty())
                .then_some("a report changed after its end");
        }
        if let (State::Running { attempt: held, .. }, State::Running { attempt, .. }) = (&before.state, &after.state)
            && held != attempt
            && before.attempts == after.attempts
        {
            return Some("a stale attempt took the claim back");
        }
        let file = after.file()?;
        if !matches!(&before.state, State::Running { attempt, .. } if file.key.ends_with(attempt)) {
            return Some("a result was published by an attempt that did not hold the claim");
        }
        let params = match &after.spec.params {
            StoredParams::InRow(json) => json.clone().into(),
            StoredParams::InFile { digest, .. } => {
                let file = self.files.get(&format!("{}params-{digest}.json", after.hashcode.folder()));
                file.map(|(content, _)| content.clone()).unwrap_or_default()
            }
        };
        let is_right = |content: &Bytes| {
            content_is_whole(content, &params)
                && content.len() as u64 == file.bytes
                && hex::encode(Sha256::digest(content)) == file.sha256
        };
        (!self.files.get(&file.key).is_some_and(|(content, _)| is_right(content)))
            .then_some("a published file is not whole")
    }
}
