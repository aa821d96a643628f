use std::sync::Arc;

use axum::{Json, extract::State};
use reportq_catalog::{Claims, Definition, Locale, Section, presentation::Column};

use crate::{
    GetApi, Problem,
    extract::{Authenticated, QueryString},
    view::{ChoiceView, ColumnView, DefinitionView, Definitions, DestinationView, SectionView},
};

/// List what this caller can ask for
#[utoipa::path(get, path = "/definitions", operation_id = "listDefinitions", params(
    ("locale" = Option<String>, Query, description = "A BCP 47 tag: the language of the titles, descriptions and labels"),
), responses(
    (status = 200, description = "The current catalog's reports", body = Definitions),
))]
pub(crate) async fn definitions(
    State(app): State<Arc<GetApi>>,
    who: Authenticated,
    query: QueryString,
) -> Result<Json<Definitions>, Problem> {
    let locale = query.text("locale").map(str::parse).transpose().map_err(|why| Problem::invalid("locale", why))?;
    let (catalog, caller) = (app.book.catalogs.current().await?, who.caller);
    let all = catalog.iter().flat_map(|catalog| catalog.definitions());
    let items = all
        .filter(|definition| definition.require.unmet(&caller.claims).is_none())
        .filter(|definition| definition.is_open_to(&caller.claims, caller.trusted))
        .map(|each| view(each, &caller.claims, locale.as_ref()))
        .collect();
    let sender = reportq_reports::sender(&caller.id, caller.trusted, &caller.claims);
    let destinations = catalog.iter().filter_map(|catalog| catalog.destinations().ok()).flat_map(|all| &all.by_name);
    let destinations = destinations
        .filter(|(_, destination)| destination.admits(sender, None).is_ok())
        .map(DestinationView::new)
        .collect();
    Ok(Json(Definitions { items, destinations, caller: caller.id, operator: caller.operator, trusted: caller.trusted }))
}

fn view(definition: &Definition, claims: &Claims, locale: Option<&Locale>) -> DefinitionView {
    let columns = |table: &String| {
        let declared = definition.tables[table].columns.iter();
        declared.map(|(name, kind)| ColumnView { name: name.clone(), kind: kind.to_string() }).collect()
    };
    let choice = |(name, column): (&String, &Column)| ChoiceView {
        name: name.clone(),
        label: definition.translate(&column.label, locale).unwrap_or(name).to_owned(),
    };
    let section = |section: &Arc<Section>| SectionView {
        name: section.name.clone(),
        title: definition.section_title(section, locale).to_owned(),
        description: definition.translate(&section.description, locale).map(str::to_owned),
    };
    DefinitionView {
        name: definition.name.clone(),
        title: definition.title(locale).to_owned(),
        description: definition.description(locale).map(str::to_owned),
        columns: definition.open_columns().map(choice).collect(),
        has_template: definition.has_template(),
        sections: definition.sections.iter().filter(|section| section.is_named).map(section).collect(),
        locale: definition.locale.clone().map(String::from),
        filename: definition.filename.clone(),
        params: definition.params_schema(),
        formats: definition.formats().collect(),
        inline_tables: definition.inline_tables().cloned().collect(),
        inline_columns: definition.inline_tables().map(|table| (table.clone(), columns(table))).collect(),
        missing_claims: definition.missing_claims(claims),
    }
}
