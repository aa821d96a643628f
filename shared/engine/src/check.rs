//! What can be learned of a definition without running it.

mod query;

use std::{collections::BTreeMap, io, sync::Arc};

use datafusion::arrow::datatypes::SchemaRef;
use reportq_access::Explanation;
use reportq_catalog::{Catalog, Claims, Definition, Fault, Layout, Mistake};
use serde::{Deserialize, Serialize};

pub use self::query::check_query;
pub(crate) use self::query::describe;
use crate::{assets::CatalogAssets, parameters};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Findings {
    /// Each table, with its columns and their types as read.
    pub tables: Vec<(String, Vec<(String, String)>)>,
    /// The columns of each section's rows, where they can be known without a request.
    #[serde(skip)]
    pub results: Vec<Option<(SchemaRef, Layout)>>,
    /// The names of those that a file has, if it has one section and no pivot.
    pub columns: Option<Vec<String>>,
    pub mistakes: Vec<Mistake>,
    /// Why each table that could not be reached was not checked.
    pub unreached: Vec<String>,
    /// What deserves a look.
    pub notes: Vec<String>,
    pub access: Vec<QueryAccess>,
}

/// How the access rules apply to a section's `sql`, or to a table's `query`.
#[derive(Debug, Serialize, Deserialize)]
pub struct QueryAccess {
    /// The query's key in the definition, such as `tables.orders.query`.
    pub key: String,
    pub reads: Vec<Explanation>,
    /// What the database will get, with `$name` where a value is bound.
    pub sql: Option<String>,
}

pub(crate) async fn examine(
    definition: Arc<Definition>,
    root: String,
    secrets: BTreeMap<String, String>,
    claims: &Claims,
) -> Findings {
    let mut findings = check_query(definition.clone(), root.clone(), secrets, claims).await;
    if let [Some((schema, Layout { shown, pivot: None, .. }))] = &findings.results[..] {
        findings.columns = Some(schema.fields()[..*shown].iter().map(|field| field.name().clone()).collect());
    }
    let assets = CatalogAssets::at(&root);
    let unreadable = |cause: io::Error| vec![definition.locate(Fault::at(&["template"], cause.to_string()))];
    let mut of_parameters = parameters::mistakes(&definition, &*assets).await.unwrap_or_else(unreadable);
    // A highlight that does not parse is also met when its section is planned.
    of_parameters.retain(|mistake| !findings.mistakes.contains(mistake));
    findings.mistakes.extend(of_parameters);
    findings.mistakes.extend(reportq_formats::check(&definition, &findings.results, assets).await);
    findings
}

/// Whether the logo is a picture that every format can show.
pub async fn check_brand(catalog: &Catalog) -> Option<Mistake> {
    reportq_formats::check_brand(catalog.brand().ok()?, CatalogAssets::at(&catalog.root)).await
}
