//! What passes between the parent and the engine's process. Both are one binary, so this has no version.
//!
//! Tasks go down the child's standard input as JSON, and frames come back on its standard output.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, Write},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use bytes::{Bytes, BytesMut};
use chrono::{DateTime, Utc};
use reportq_access::{StoredTable, TablePath};
use reportq_catalog::{
    Brand, Claims, Definition, Mistake, Words,
    access::{AccessFile, CatalogSummary},
};
use reportq_failure::Failure;
use reportq_reports::{Generated, InlineData, Options};
use reportq_sources::AwsKeys;
use reportq_table::{Learned, Remedy};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::Findings;

/// The only argument of the engine's process.
pub(crate) const ARGUMENT: &str = "--engine-process";

#[derive(Serialize, Deserialize)]
pub(crate) struct Task {
    pub report: String,
    /// The definition's TOML.
    pub definition: String,
    /// The TOML of `access.toml`.
    pub access_file: Option<String>,
    /// The names under `[claims]` that the report needs.
    pub claims: BTreeSet<String>,
    pub catalog: Arc<CatalogSummary>,
    pub root: String,
    pub secrets: BTreeMap<String, String>,
    pub aws_keys: Option<AwsKeys>,
    pub work: Work,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Work {
    /// The claims choose the tenant whose database or path is checked.
    Check(Claims),
    /// Lists the tables of the source of the definition's table of this name.
    Describe(String),
    Render(Box<Rendering>),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Rendering {
    pub params: BTreeMap<String, Box<RawValue>>,
    pub data: InlineData,
    pub options: Options,
    pub words: Words,
    pub brand: Brand,
    pub as_of: DateTime<Utc>,
    pub time_limit: Duration,
    pub memory_budget: usize,
    pub learned: Learned,
    pub scratch: PathBuf,
}

impl Task {
    pub fn new(definition: &Definition, root: &str, secrets: BTreeMap<String, String>, work: Work) -> Self {
        Self {
            report: definition.name.clone(),
            definition: definition.toml().to_owned(),
            access_file: definition.access_file().map(|file| file.toml().to_owned()),
            claims: definition.claim_parameters().keys().cloned().collect(),
            catalog: definition.catalog.clone(),
            root: root.to_owned(),
            secrets,
            aws_keys: AwsKeys::from_env(),
            work,
        }
    }

    /// The definition as the parent has it.
    pub fn parse_definition(&self) -> Result<Definition, Vec<Mistake>> {
        let access_file = self.access_file.as_deref().map(AccessFile::parse).transpose()?;
        let mut definition = Definition::parse_under(&self.report, &self.definition, access_file.map(Into::into))?;
        definition.keep_claims(&self.claims);
        definition.catalog = self.catalog.clone();
        Ok(definition)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Outcome {
    Checked(Findings),
    Described(Vec<(TablePath, StoredTable)>),
    Rendered(Generated),
    /// What was sent is void. The failure stands if the remedy cannot be had.
    Needs(Remedy, Failure),
    Failed(Failure),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Notice {
    /// How many rows have been made so far.
    Rows(u64),
    /// `is_idle` says that no thread is still at the task, so the process can take another.
    Done { outcome: Outcome, is_idle: bool },
}

/// Sent as a byte for its kind, a length, and the content.
pub(crate) enum Frame {
    File(Bytes),
    Notice(Notice),
}

const FILE: u8 = 0;
const NOTICE: u8 = 1;

impl Frame {
    pub fn write(self, out: &mut impl Write) -> io::Result<()> {
        let (kind, content) = match self {
            Self::File(bytes) => (FILE, bytes),
            Self::Notice(notice) => (NOTICE, serde_json::to_vec(&notice)?.into()),
        };
        out.write_all(&[&[kind][..], &(content.len() as u64).to_be_bytes()].concat())?;
        out.write_all(&content)?;
        out.flush()
    }

    pub async fn read(input: &mut (impl AsyncRead + Unpin)) -> io::Result<Self> {
        let (kind, length) = (input.read_u8().await?, input.read_u64().await?);
        if ![FILE, NOTICE].contains(&kind) {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let (mut content, mut rest) = (BytesMut::with_capacity(length as usize), input.take(length));
        while rest.limit() > 0 {
            if rest.read_buf(&mut content).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        Ok(if kind == FILE { Self::File(content.freeze()) } else { Self::Notice(serde_json::from_slice(&content)?) })
    }
}
