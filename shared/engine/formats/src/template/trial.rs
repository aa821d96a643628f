//! Runs a template on made-up rows, to find its mistakes before a caller does.

use arrow::{
    array::{ArrayRef, Int64Array, RecordBatch, StringArray, new_null_array},
    datatypes::{DataType, Schema},
};
use chrono::{DateTime, NaiveDate, Utc};
use reportq_catalog::{Definition, Fault, Mistake, Param, ParamType, Params, Value};

use super::{WholeResult, compiler::Compiler};
use crate::{
    DocumentInfo, blocking,
    error::{Result, WriteError},
    value::cast,
    view::View,
};

const ROWS: usize = 3;
const TEXT: &str = "made-up";
/// Errors that may come from the made-up values, and not from the template.
const DATA_ERRORS: [&str; 7] =
    [TEXT, "assertion failed", "panicked", "out of bounds", "is empty", "empty array", "divide by zero"];

/// Where the columns are not `known`, the template gets no rows.
pub async fn try_out(definition: &Definition, info: DocumentInfo, known: Option<(View, Schema)>) -> Vec<Mistake> {
    let batch = known.as_ref().and_then(|(_, schema)| sample_rows(schema));
    let view = known.map_or_else(|| View::plain(info.wishes(definition, None), &Schema::empty()), |(view, _)| view);
    let outcome = blocking::run(info.assets.clone(), move |context| run(context, &info, &view, batch.as_ref())).await;
    outcome.unwrap_or_else(|failure| vec![definition.locate(Fault::at(&["template"], failure.0.detail))])
}

fn run(
    context: blocking::Context,
    info: &DocumentInfo,
    view: &View,
    batch: Option<&RecordBatch>,
) -> Result<Vec<Mistake>, WriteError> {
    let mut rows = WholeResult::new(view);
    batch.map(|batch| rows.add(view, batch)).transpose()?;
    let is_faithful = batch.is_some_and(|batch| batch.columns().iter().all(|column| column.null_count() == 0));
    let may_be_from_data = |message: &str| {
        DATA_ERRORS.iter().any(|error| message.contains(error))
            || (!is_faithful && message.contains("none"))
            || ((batch.is_none() || view.has_currency_by_row()) && message.contains("does not contain key"))
    };
    let mistakes = Compiler::new(context, info, view, &rows)?.compile()?.err().unwrap_or_default();
    Ok(mistakes.into_iter().filter(|mistake| !may_be_from_data(&mistake.message)).collect())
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
