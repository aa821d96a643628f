use std::sync::Arc;

use axum::{Json, extract::State};
use reportq_catalog::{Claims, Definition, Format};

use crate::{
    GetApi, Problem,
    extract::Authenticated,
    view::{ColumnView, DefinitionView, Definitions},
};

/// List what this caller can ask for
#[utoipa::path(get, path = "/definitions", operation_id = "listDefinitions", responses(
    (status = 200, description = "The current catalog's reports", body = Definitions),
))]
pub(crate) async fn definitions(
    State(app): State<Arc<GetApi>>,
    who: Authenticated,
) -> Result<Json<Definitions>, Problem> {
    let (catalog, caller) = (app.catalogs.current().await?, who.caller);
    let all = catalog.iter().flat_map(|catalog| catalog.definitions());
    let items = all
        .filter(|definition| definition.require.unmet(&caller.claims).is_none())
        .map(|each| view(each, &caller.claims))
        .collect();
    Ok(Json(Definitions { items, caller: caller.id, operator: caller.operator }))
}

fn view(definition: &Definition, claims: &Claims) -> DefinitionView {
    let columns = |table: &String| {
        let declared = definition.tables[table].columns.iter();
        declared.map(|(name, kind)| ColumnView { name: name.clone(), kind: kind.to_string() }).collect()
    };
    DefinitionView {
        name: definition.name.clone(),
        title: definition.title().to_owned(),
        description: definition.description.clone(),
        params: definition.params_schema(),
        formats: if definition.remote.is_some() { Vec::new() } else { Format::all().collect() },
        inline_tables: definition.inline_tables().cloned().collect(),
        inline_columns: definition.inline_tables().map(|table| (table.clone(), columns(table))).collect(),
        missing_claims: definition.missing_claims(claims),
    }
}
