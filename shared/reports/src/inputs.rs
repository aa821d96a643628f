//! Where a request's parameters and inline rows are kept: in the row if they are small, and otherwise in files.

use std::{collections::BTreeMap, fmt::Display};

use bytes::Bytes;
use reportq_catalog::{Literal, Params};
use serde_json::{json, value::RawValue};
use sha2::{Digest, Sha256};

use crate::{
    Failure, Hashcode, InlineData, Lifecycle, Order, Report, Unavailable,
    report::{ParamsFile, StoredData},
};

/// Every heartbeat writes the whole row again, and DynamoDB bills a write by its size.
const MAX_BYTES_IN_ROW: usize = 4 * 1024;

fn data_key(hashcode: Hashcode) -> String {
    hashcode.folder() + "data.json"
}

fn lost(what: &str, why: impl Display) -> Failure {
    Failure::permanent("data_lost", format!("the request's {what} {why}"))
}

impl Order {
    pub(crate) fn params_bytes(&self) -> usize {
        self.params_file.as_ref().map_or(self.params.len(), |file| file.bytes)
    }

    pub(crate) fn has_input_files(&self) -> bool {
        self.params_file.is_some() || self.data.as_ref().is_some_and(|data| data.json.is_none())
    }
}

impl Lifecycle {
    /// Gives the values of `params` and `params_file`.
    pub(crate) async fn store_params(
        &self,
        hashcode: Hashcode,
        params: &Params,
        stored: Option<&ParamsFile>,
    ) -> Result<(String, Option<ParamsFile>), Unavailable> {
        let json = json!(params).to_string();
        if json.len() <= MAX_BYTES_IN_ROW {
            return Ok((json, None));
        }
        // Named by its content, so that a redrive which changes the parameters never overwrites those in use.
        let key = format!("{}params-{}.json", hashcode.folder(), hex::encode(&Sha256::digest(&json)[..16]));
        let file = ParamsFile { key, bytes: json.len() };
        if stored != Some(&file) {
            self.files.put(&file.key, json.into()).await?;
        }
        Ok((String::new(), Some(file)))
    }

    /// The report's parameters as a JSON object. `None` if their file has gone, as it does when the report is deleted.
    pub async fn params_json(&self, report: &Report) -> Result<Option<Bytes>, Unavailable> {
        match &report.order.params_file {
            Some(file) => self.files.read(&file.key).await,
            None => Ok(Some(report.order.params.clone().into())),
        }
    }

    pub(crate) async fn load_params(&self, report: &Report) -> Result<BTreeMap<String, Literal>, Failure> {
        let json = self.params_json(report).await?.ok_or_else(|| lost("parameters", "are gone"))?;
        let literals = serde_json::from_slice::<BTreeMap<String, &RawValue>>(&json)
            .and_then(|raw| raw.into_iter().map(|(name, value)| Ok((name, Literal::from_json(value)?))).collect());
        literals.map_err(|cause| lost("parameters", format!("are damaged: {cause}")))
    }

    pub(crate) async fn store_data(
        &self,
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
        self.files.put(&data_key(hashcode), json.into()).await?;
        Ok(Some(StoredData { tables, json: None }))
    }

    pub(crate) async fn load_data(&self, report: &Report) -> Result<InlineData, Failure> {
        let parsed = match &report.order.data {
            None => return Ok(InlineData::new()),
            Some(StoredData { json: Some(json), .. }) => serde_json::from_str(json),
            Some(_) => {
                let json = self.files.read(&data_key(report.hashcode)).await?;
                serde_json::from_slice(&json.ok_or_else(|| lost("inline rows", "are gone"))?)
            }
        };
        parsed.map_err(|cause| lost("inline rows", format!("are damaged: {cause}")))
    }
}
