//! Where a request's parameters and inline rows are kept: in the row if they are small, and otherwise in files.

use std::{collections::BTreeMap, fmt::Display};

use bytes::Bytes;
use reportq_catalog::Literal;
use reportq_failure::{ErrorCode, Failure, Unavailable};
use serde_json::value::RawValue;

use crate::{
    Files, Hashcode, InlineData, Report,
    report::StoredData,
    spec::{MAX_BYTES_IN_ROW, StoredParams},
};

fn params_key(hashcode: Hashcode, digest: &str) -> String {
    format!("{}params-{digest}.json", hashcode.folder())
}

fn data_key(hashcode: Hashcode) -> String {
    hashcode.folder() + "data.json"
}

fn lost(what: &str, why: impl Display) -> Failure {
    Failure::new(ErrorCode::DataLost, format!("the request's {what} {why}"))
}

pub(crate) fn are_in_files(report: &Report) -> bool {
    matches!(report.spec.params, StoredParams::InFile { .. })
        || report.submission.data.as_ref().is_some_and(|data| data.json.is_none())
}

pub(crate) async fn store_params(
    files: &dyn Files,
    hashcode: Hashcode,
    params: &StoredParams,
    json: &str,
) -> Result<(), Unavailable> {
    match params {
        StoredParams::InRow(_) => Ok(()),
        StoredParams::InFile { digest, .. } => files.put(&params_key(hashcode, digest), json.to_owned().into()).await,
    }
}

/// `None` if their file has gone, as it does when the report is deleted.
pub(crate) async fn params_json(files: &dyn Files, report: &Report) -> Result<Option<Bytes>, Unavailable> {
    match &report.spec.params {
        StoredParams::InRow(json) => Ok(Some(json.clone().into())),
        StoredParams::InFile { digest, .. } => files.read(&params_key(report.hashcode, digest)).await,
    }
}

pub(crate) async fn load_params(files: &dyn Files, report: &Report) -> Result<BTreeMap<String, Literal>, Failure> {
    let json = params_json(files, report).await?.ok_or_else(|| lost("parameters", "are gone"))?;
    let literals = serde_json::from_slice::<BTreeMap<String, &RawValue>>(&json)
        .and_then(|raw| raw.into_iter().map(|(name, value)| Ok((name, Literal::from_json(value)?))).collect());
    literals.map_err(|cause| lost("parameters", format!("are damaged: {cause}")))
}

pub(crate) async fn store_data(
    files: &dyn Files,
    hashcode: Hashcode,
    data: &InlineData,
) -> Result<Option<StoredData>, Unavailable> {
    if data.is_empty() {
        return Ok(None);
    }
    let tables = data.keys().cloned().collect();
    let json = serde_json::to_string(data).map_err(|cause| Unavailable::new("inline rows", cause))?;
    if json.len() <= MAX_BYTES_IN_ROW {
        return Ok(Some(StoredData { tables, json: Some(json) }));
    }
    files.put(&data_key(hashcode), json.into()).await?;
    Ok(Some(StoredData { tables, json: None }))
}

pub(crate) async fn load_data(files: &dyn Files, report: &Report) -> Result<InlineData, Failure> {
    let parsed = match &report.submission.data {
        None => return Ok(InlineData::new()),
        Some(StoredData { json: Some(json), .. }) => serde_json::from_str(json),
        Some(_) => {
            let json = files.read(&data_key(report.hashcode)).await?;
            serde_json::from_slice(&json.ok_or_else(|| lost("inline rows", "are gone"))?)
        }
    };
    parsed.map_err(|cause| lost("inline rows", format!("are damaged: {cause}")))
}
