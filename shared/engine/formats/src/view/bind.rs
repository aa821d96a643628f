//! A source with no values has no types to find, and may not even have columns. Its report is empty, not wrong.

use arrow::datatypes::{DataType, Field, Schema};
use chrono_tz::Tz;
use futures::{StreamExt, TryStreamExt, future};
use reportq_catalog::{Definition, presentation::Total};
use reportq_failure::ErrorCode;

use super::View;
use crate::{
    column::Kind,
    error::{Result, WriteError},
    pipeline::{Piece, Pieces},
};

/// Where the definition does not suit the result's types, that is a failure only once a value shows it.
pub fn bind(definition: &Definition, zone: Tz, schema: &Schema, pieces: Pieces) -> Result<(View, Pieces)> {
    let detail = match View::new(definition, schema, zone) {
        _ if schema.fields().is_empty() => "the result has rows but no columns".to_owned(),
        Ok(view) => return Ok((view, pieces)),
        Err(faults) => {
            faults.into_iter().map(|fault| definition.locate(fault).to_string()).collect::<Vec<_>>().join("\n")
        }
    };
    let refusal = move || WriteError::refused(ErrorCode::BadDefinition, detail.clone());
    let blank: Vec<_> = schema.fields().iter().map(|field| is_text_by_default(definition, field)).collect();
    let assumed = if blank.is_empty() { named_columns(definition) } else { without_types(schema, &blank) };
    let view = View::new(definition, &assumed, zone).map_err(|_| refusal())?;
    let check = move |piece: Piece| {
        let mut columns = piece.batch.columns().iter().zip(&blank);
        let has_values =
            blank.is_empty() || columns.any(|(array, blank)| *blank && array.logical_null_count() < array.len());
        future::ready(if has_values { Err(refusal()) } else { Ok(piece) })
    };
    Ok((view, pieces.and_then(check).boxed()))
}

/// Whether the column is text where the definition expects numbers or dates.
fn is_text_by_default(definition: &Definition, field: &Field) -> bool {
    let typed = definition
        .columns
        .iter()
        .filter(|(_, column)| column.format.is_some() || column.total.is_some_and(|total| total != Total::Count));
    let mut names = typed.map(|(name, _)| name).chain(definition.charts.iter().flat_map(|chart| chart.y()));
    Kind::of(field.data_type()) == Kind::Text && names.any(|name| name.to_lowercase() == field.name().to_lowercase())
}

fn without_types(schema: &Schema, blank: &[bool]) -> Schema {
    let field = |(field, blank): (&Field, &bool)| if *blank { untyped(field.name()) } else { field.clone() };
    Schema::new(schema.fields().iter().map(AsRef::as_ref).zip(blank).map(field).collect::<Vec<_>>())
}

/// The columns that the definition speaks of, or one with no name, since a table needs one.
fn named_columns(definition: &Definition) -> Schema {
    let charted = definition.charts.iter().flat_map(|chart| chart.y().iter().chain([&chart.x]).chain(&chart.series));
    let names: indexmap::IndexSet<_> = definition.columns.keys().chain(charted).collect();
    Schema::new(if names.is_empty() {
        vec![untyped("")]
    } else {
        names.into_iter().map(|name| untyped(name)).collect()
    })
}

fn untyped(name: &str) -> Field {
    Field::new(name, DataType::Null, true)
}
