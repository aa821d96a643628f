//! What makes two requests equal. These types are stored as they are: see `row` before changing one.

use chrono_tz::Tz;
use reportq_catalog::Format;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::hashcode::Fingerprint;

/// Every heartbeat writes the whole row again, and DynamoDB bills a write by its size. So larger inputs go to files.
pub(crate) const MAX_BYTES_IN_ROW: usize = 4 * 1024;

/// Everything that decides a result. It is hashed, stored and passed whole, so no field can be left out of any of those.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    /// The caller's id. Older rows have it only at their top level.
    #[serde(default)]
    pub owner: String,
    /// The catalog's version.
    pub catalog: String,
    /// The definition's name.
    pub report: String,
    #[serde(flatten)]
    pub params: StoredParams,
    /// A hash of the inline rows, to which key order and white space make no difference.
    pub data_digest: Option<String>,
    #[serde(flatten)]
    pub options: Options,
}

/// The fields of a request that go into its `Spec` unchanged.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Options {
    pub format: Format,
    pub timezone: Tz,
    pub user: Option<String>,
}

/// A JSON object of every parameter, with defaults and claims filled in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum StoredParams {
    #[serde(rename = "params")]
    InRow(String),
    /// In the report's folder, under a name that has the digest. So a redrive never overwrites a file in use.
    #[serde(rename = "params_file")]
    InFile { digest: String, bytes: usize },
}

impl Spec {
    pub(crate) fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&serde_json::to_vec(self).expect("a spec is a struct of plain values"))
    }
}

impl StoredParams {
    pub(crate) fn of(json: &str) -> Self {
        if json.len() <= MAX_BYTES_IN_ROW {
            return Self::InRow(json.to_owned());
        }
        Self::InFile { digest: hex::encode(&Sha256::digest(json)[..16]), bytes: json.len() }
    }

    pub(crate) fn bytes(&self) -> usize {
        match self {
            Self::InRow(json) => json.len(),
            Self::InFile { bytes, .. } => *bytes,
        }
    }
}
