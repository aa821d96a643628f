//! A report's deliveries. They are kept in its row, and each is sent by an outbox event of its own.

use reportq_catalog::{Sender, Wording};
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

use super::Report;
use crate::{sender, spec::digest};

/// These types are stored as they are: see `row` before changing one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delivery {
    /// Its place in the request's `deliver`.
    pub item: usize,
    pub destination: String,
    pub to: Option<String>,
    pub status: DeliveryStatus,
    /// Why it failed or was skipped. While it is pending, why the last try failed.
    pub error: Option<String>,
    /// How far a large file has got, in the courier's own terms.
    pub progress: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum DeliveryStatus {
    Pending,
    Sent,
    Skipped,
    Failed,
}

impl DeliveryStatus {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied()
    }

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// What sending needs of the request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sending {
    pub is_trusted: bool,
    pub skips_if_empty: bool,
    /// For each item of `deliver`.
    pub wordings: Vec<Wording>,
}

impl Report {
    pub fn has_pending_deliveries(&self) -> bool {
        self.deliveries.iter().any(|delivery| delivery.status == DeliveryStatus::Pending)
    }

    /// The same whenever it is sent. It is the id of the delivery's event too, and so starts as those do.
    pub fn delivery_id(&self, index: usize) -> Option<String> {
        let finished_at = self.finished_at().filter(|_| self.file().is_some())?;
        Some(format!(
            "evt_{:012x}{:.20}",
            finished_at.timestamp_millis(),
            digest(&format!("{}/{index}", self.hashcode))
        ))
    }

    pub(crate) fn sender(&self) -> Sender<'_> {
        let is_trusted = self.submission.sending.as_ref().is_some_and(|sending| sending.is_trusted);
        sender(&self.spec.owner, is_trusted, &self.submission.claims)
    }
}
