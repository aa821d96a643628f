//! A source with no values has no types to find, and may not even have columns. Its report is empty, not wrong.

use std::collections::HashSet;

use arrow::datatypes::{DataType, Field, Schema};
use futures::{StreamExt, TryStreamExt, future};
use reportq_catalog::{Layout, Section, name_key, presentation::Total};
use reportq_failure::ErrorCode;

use super::{View, Wishes};
use crate::{
    column::Kind,
    error::{Result, WriteError},
    pipeline::{Piece, Pieces},
    value::read_columns,
};

/// More than there are in use, and about as many number formats as Excel takes.
const MAX_CURRENCIES: usize = 200;
const MAX_CURRENCY_CHARS: usize = 24;

/// Where the definition does not suit the result's types, that is a failure only once a value shows it.
pub fn bind(wishes: Wishes<'_>, schema: &Schema, pieces: Pieces) -> Result<(View, Pieces)> {
    let Wishes { definition, section, layout, .. } = wishes;
    let detail = match View::new(wishes, schema) {
        _ if layout.named == 0 => "the result has rows but no columns".to_owned(),
        Ok(view) => return Ok(limit_currencies(view, pieces)),
        Err(faults) => {
            faults.into_iter().map(|fault| definition.locate(fault).to_string()).collect::<Vec<_>>().join("\n")
        }
    };
    let refusal = move || WriteError::refused(ErrorCode::BadDefinition, detail.clone());
    let blank: Vec<_> =
        schema.fields()[..layout.named].iter().map(|field| is_text_by_default(section, field)).collect();
    let (assumed, layout) =
        if blank.is_empty() { named_columns(wishes) } else { (without_types(schema, &blank), layout.clone()) };
    let view = View::new(Wishes { layout: &layout, ..wishes }, &assumed).map_err(|_| refusal())?;
    let check = move |piece: Piece| {
        let mut columns = piece.batch.columns().iter().zip(&blank);
        let has_values =
            blank.is_empty() || columns.any(|(array, blank)| *blank && array.logical_null_count() < array.len());
        future::ready(if has_values { Err(refusal()) } else { Ok(piece) })
    };
    Ok(limit_currencies(view, pieces.and_then(check).boxed()))
}

/// Each currency has a format and a total of its own.
fn limit_currencies(view: View, pieces: Pieces) -> (View, Pieces) {
    let amounts = view.columns.iter().filter_map(|column| Some((column.name.clone(), column.currencies.clone()?)));
    let (amounts, zone, mut codes) = (amounts.collect::<Vec<_>>(), view.zone, HashSet::new());
    if amounts.is_empty() {
        return (view, pieces);
    }
    let mut check = move |piece: Piece| {
        let cells = read_columns(&piece.batch, zone)?;
        for ((name, currencies), row) in
            amounts.iter().flat_map(|each| (0..piece.batch.num_rows()).map(move |row| (each, row)))
        {
            let code = currencies.code(&cells, row);
            if codes.contains(&*code) {
                continue;
            }
            let why = match code.chars().count() > MAX_CURRENCY_CHARS || code.contains(char::is_control) {
                true => format!("its currency is not one line of at most {MAX_CURRENCY_CHARS} characters"),
                false if codes.len() == MAX_CURRENCIES => {
                    format!("the report has more than {MAX_CURRENCIES} currencies")
                }
                false => {
                    codes.insert(code.into_owned());
                    continue;
                }
            };
            let detail = format!(
                "column `{name}`, row {}: {why}; `currency` must name a column of codes such as EUR",
                piece.first_row + row as u64 + 1
            );
            return Err(WriteError::refused(ErrorCode::BadData, detail));
        }
        Ok(piece)
    };
    (view, pieces.and_then(move |piece| future::ready(check(piece))).boxed())
}

/// Whether the column is text where the definition expects numbers or dates.
fn is_text_by_default(section: &Section, field: &Field) -> bool {
    let typed = section.columns.iter().filter(|(_, column)| {
        column.format.is_some() || column.currency.is_some() || column.total.is_some_and(|total| total != Total::Count)
    });
    let mut names = typed.map(|(name, _)| name).chain(section.charts.iter().flat_map(|chart| chart.y.iter()));
    Kind::of(field.data_type()) == Kind::Text && names.any(|name| name.to_lowercase() == field.name().to_lowercase())
}

fn without_types(schema: &Schema, blank: &[bool]) -> Schema {
    let field = |(field, blank): (&Field, &bool)| if *blank { untyped(field.name()) } else { field.clone() };
    Schema::new(
        schema
            .fields()
            .iter()
            .map(AsRef::as_ref)
            .zip(blank.iter().chain(std::iter::repeat(&false)))
            .map(field)
            .collect::<Vec<_>>(),
    )
}

/// The columns that the section speaks of, or one with no name, since a table needs one.
fn named_columns(wishes: Wishes<'_>) -> (Schema, Layout) {
    let (is_shown, mut seen) = (wishes.shown(), HashSet::new());
    let names = wishes.section.column_names().into_iter().filter(|name| seen.insert(name_key(name)));
    let (mut shown, rest): (Vec<_>, Vec<_>) =
        names.map(|name| untyped(&name)).partition(|field| is_shown(field.name()));
    shown.extend(shown.is_empty().then(|| untyped("")));
    let layout = Layout { shown: shown.len(), named: shown.len() + rest.len(), ..wishes.layout.clone() };
    (Schema::new([shown, rest].concat()), layout)
}

fn untyped(name: &str) -> Field {
    Field::new(name, DataType::Null, true)
}
