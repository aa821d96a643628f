//! What makes two requests equal. These types are stored as they are: see `row` before changing one.

use chrono_tz::Tz;
use reportq_catalog::{Deliver, Format, Locale, SortKey};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::hashcode::Fingerprint;
use chrono::{DateTime, Utc};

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
    /// A hash of the claims that a trusted caller passed, so that two of its users never share a run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claims_digest: Option<String>,
    #[serde(flatten)]
    pub options: Options,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scheduled: Option<Scheduled>,
}

/// The fields of a request that go into its `Spec`. There they have the definition's defaults and spelling.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Options {
    pub format: Format,
    pub timezone: Tz,
    pub user: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub columns: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sort: Vec<SortKey>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub locale: Option<Locale>,
    /// Without its extension.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filename: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deliver: Vec<Deliver>,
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

    /// A name that ends in the extension already does not get it twice.
    pub(crate) fn file_name(&self, extension: &str) -> String {
        match &self.options.filename {
            Some(name) if name.to_lowercase().ends_with(&format!(".{extension}")) => name.clone(),
            name => format!("{}.{extension}", name.as_ref().unwrap_or(&self.report)),
        }
    }
}

impl StoredParams {
    pub(crate) fn of(json: &str) -> Self {
        if json.len() <= MAX_BYTES_IN_ROW {
            return Self::InRow(json.to_owned());
        }
        Self::InFile { digest: digest(json), bytes: json.len() }
    }

    pub(crate) fn bytes(&self) -> usize {
        match self {
            Self::InRow(json) => json.len(),
            Self::InFile { bytes, .. } => *bytes,
        }
    }
}

pub(crate) fn digest(json: &str) -> String {
    hex::encode(&Sha256::digest(json)[..16])
}

/// Starts the owner of the reports that a catalog's schedule makes. No caller's id does.
pub(crate) const CATALOG_OWNER_PREFIX: &str = "schedule:";

/// Marks a request as one that a run makes, which it can do only once. It is part of the `Spec`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scheduled {
    pub schedule: String,
    /// The run's name among those of its schedule.
    pub run: String,
    /// Relative dates and the SQL's `now()` come from this, however late the report is made.
    pub tick: DateTime<Utc>,
    /// Of a `for_each`, counted from 1.
    pub row: Option<u64>,
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rows hold this, so it must always open, and keep its hash.
    #[test]
    fn a_spec_with_every_field_is_stored_as_it_was_released() {
        let stored = concat!(
            r#"{"owner":"o","catalog":"c","report":"r","params":"{}","data_digest":null,"claims_digest":"d","#,
            r#""format":"csv","timezone":"UTC","user":null,"columns":["a"],"sort":["-a","+-b"],"locale":"de-CH","#,
            r#""filename":"März"}"#
        );
        let spec: Spec = serde_json::from_str(stored).unwrap();
        assert_eq!(spec.options.sort[1], SortKey { column: "-b".into(), is_descending: false });
        assert_eq!(serde_json::to_string(&spec).unwrap(), stored);
    }
}
