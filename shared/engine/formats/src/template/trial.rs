//! Runs a template on made-up rows, to find its mistakes before a caller does.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, Int64Array, RecordBatch, StringArray, new_null_array},
    datatypes::{DataType, Schema, SchemaRef},
};
use bytes::Bytes;
use chrono::{DateTime, NaiveDate, Utc};
use futures::{StreamExt, stream};
use reportq_catalog::{
    Definition, Fault, Format, Layout, Mistake, Param, ParamType, Params, Section, Value, did_you_mean,
};

use super::{
    docx, pdf,
    rows::{Limits, SectionRows, Size},
};
use crate::{DocumentInfo, Rows, blocking, picture::Picture, value::cast, view::View};

const ROWS: usize = 3;
const TEXT: &str = "made-up";
const LOGO: &[u8] = br#"<svg xmlns="http://www.w3.org/2000/svg" width="400" height="1"/>"#;
/// Errors that may come from the made-up values, and not from the template.
const DATA_ERRORS: [&str; 7] =
    [TEXT, "assertion failed", "panicked", "out of bounds", "is empty", "empty array", "divide by zero"];

/// A section whose columns are not among the `results` gets no rows.
pub async fn try_out(
    definition: &Definition,
    info: DocumentInfo,
    results: &[Option<(SchemaRef, Layout)>],
) -> Vec<Mistake> {
    let (mut sections, mut has_names, mut has_nulls) = (Vec::new(), true, false);
    for (section, result) in definition.sections.iter().zip(results) {
        let rows = made_up(definition, &info, section, result.as_ref()).await;
        // The names of a pivot's columns are values.
        has_names &= rows.is_some() && section.pivot.is_none();
        has_nulls |= rows.as_ref().is_none_or(|(_, has_nulls)| *has_nulls);
        let no_columns = || View::plain(info.wishes(definition, section, None, &Layout::default()), &Schema::empty());
        let rows =
            rows.map_or_else(|| SectionRows::empty(info.caption(definition, section), no_columns()), |(rows, _)| rows);
        sections.push(Arc::new(rows));
    }
    let has_keys = has_names && !sections.iter().any(|rows| rows.view.has_currency_by_row());
    let names: Vec<_> = sections.iter().flat_map(|rows| rows.names.iter().cloned()).collect();
    let is_misspelt = move |message: &str| {
        message
            .split('"')
            .nth(1)
            .is_some_and(|key| !names.iter().any(|name| name == key) && !did_you_mean(key, &names).is_empty())
    };
    let may_be_from_data = move |message: &str| {
        DATA_ERRORS.iter().any(|error| message.contains(error))
            || (has_nulls && message.contains("none"))
            || (!has_keys && message.contains("does not contain key") && !is_misspelt(message))
    };
    let assets = info.assets.clone();
    let run = move |context| {
        let logo = Picture::of_svg(Bytes::from_static(LOGO), &[]).expect("it is a drawing");
        if info.format == Format::Docx {
            return docx::mistakes(context, &info, &sections, logo);
        }
        let mistakes = pdf::mistakes(context, &info, &sections, &logo)?;
        Ok(mistakes.into_iter().filter(|mistake| !may_be_from_data(&mistake.message)).collect())
    };
    let outcome = blocking::run(assets, run).await;
    outcome.unwrap_or_else(|failure| vec![definition.locate(Fault::at(&["template"], failure.0.detail))])
}

/// With whether a column has nulls, since no value of its type could be made up.
async fn made_up(
    definition: &Definition,
    info: &DocumentInfo,
    section: &Section,
    result: Option<&(SchemaRef, Layout)>,
) -> Option<(SectionRows, bool)> {
    let (schema, layout) = result?.clone();
    // A pivot's query gives one row for each cell.
    let batch = sample_rows(&schema)?.slice(0, if layout.pivot.is_some() { 1 } else { ROWS });
    let has_nulls = batch.columns().iter().any(|column| column.null_count() > 0);
    let section = info
        .section(definition, section, None, Rows { schema, layout, batches: stream::iter([Ok(batch)]).boxed() })
        .ok()?;
    let limits = Limits { rows: u64::MAX, values: u64::MAX, text_bytes: usize::MAX, way_out: String::new() };
    Some((SectionRows::gather(section, &mut Size::default(), &limits).await.ok()?, has_nulls))
}

pub fn sample_params(definition: &Definition) -> Params {
    definition.params.iter().map(|(name, param)| (name.clone(), sample_param(param))).collect()
}

fn sample_param(param: &Param) -> Value {
    let value = match param.kind {
        ParamType::Text | ParamType::Uuid => Value::Text(TEXT.into()),
        ParamType::Integer => Value::Integer(1),
        ParamType::Decimal => Value::Decimal(1.into()),
        ParamType::Boolean => Value::Boolean(true),
        ParamType::Date => Value::Date(NaiveDate::default()),
        ParamType::Timestamp => Value::Timestamp(DateTime::<Utc>::UNIX_EPOCH),
    };
    if param.list { Value::List(vec![value]) } else { value }
}

fn sample_rows(schema: &Schema) -> Option<RecordBatch> {
    let columns = schema.fields().iter().map(|field| (field.name(), sample_column(field.data_type())));
    RecordBatch::try_from_iter(columns).ok()
}

/// Made-up text or ones, in the column's type, or nulls if it has no such value.
fn sample_column(data_type: &DataType) -> ArrayRef {
    let (texts, ones) = (StringArray::from(vec![TEXT; ROWS]), Int64Array::from(vec![1; ROWS]));
    cast(&texts, data_type).or_else(|_| cast(&ones, data_type)).unwrap_or_else(|_| new_null_array(data_type, ROWS))
}
