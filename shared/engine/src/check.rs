//! What can be learned of a definition without running it.

mod query;

use std::{collections::BTreeMap, io, sync::Arc};

use datafusion::arrow::datatypes::SchemaRef;
use reportq_catalog::{Definition, Fault, Mistake};
use serde::{Deserialize, Serialize};

pub use self::query::check_query;
use crate::{assets::CatalogAssets, parameters};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Findings {
    /// Each table, with its columns and their types as read.
    pub tables: Vec<(String, Vec<(String, String)>)>,
    /// The result's columns, where they can be known without a request.
    #[serde(skip)]
    pub schema: Option<SchemaRef>,
    /// Their names, for another process.
    pub columns: Option<Vec<String>>,
    pub mistakes: Vec<Mistake>,
    /// Why each table that could not be reached was not checked.
    pub unreached: Vec<String>,
    /// What deserves a look.
    pub notes: Vec<String>,
}

pub(crate) async fn examine(definition: Arc<Definition>, root: String, secrets: BTreeMap<String, String>) -> Findings {
    let mut findings = check_query(definition.clone(), root.clone(), secrets).await;
    findings.columns =
        findings.schema.as_ref().map(|schema| schema.fields().iter().map(|field| field.name().clone()).collect());
    let assets = CatalogAssets::at(&root);
    let unreadable = |cause: io::Error| vec![definition.locate(Fault::at(&["template"], cause.to_string()))];
    findings.mistakes.extend(parameters::mistakes(&definition, &*assets).await.unwrap_or_else(unreadable));
    findings.mistakes.extend(reportq_formats::check(&definition, findings.schema.as_deref(), assets).await);
    findings
}
