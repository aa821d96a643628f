//! Parquet, with the result's own types wherever every reader has them.

use std::{mem, sync::Arc};

use arrow::{
    array::{ArrayRef, RecordBatch, StringArray},
    datatypes::{DataType, Field, FieldRef, Schema, SchemaRef, TimeUnit},
};
use chrono_tz::Tz;
use futures::{TryStreamExt, future::try_join_all};
use parquet::{
    arrow::arrow_writer::{ArrowColumnWriter, ArrowLeafColumn, ArrowWriter, compute_leaves},
    basic::Compression,
    errors::ParquetError,
    file::properties::WriterProperties,
};
use reportq_failure::ErrorCode;

use crate::{
    error::{Result, WriteError},
    pipeline::{Sink, distinct_names, in_parallel, joined},
    value::{Cells, Value, cast},
    view::Table,
};

/// A row group is held whole until it is written, so this bounds the memory.
const ROW_GROUP_BYTES: usize = 32 << 20;
/// A reader unpacks a row group whole, however well it packed.
const ROW_GROUP_PIECES: usize = 256;

pub async fn write(Table { schema, view, pieces }: Table, out: &Sink) -> Result<()> {
    let zone = view.zone;
    let fields = distinct_names(&schema).into_iter().zip(schema.fields());
    let fields =
        fields.map(|(name, field)| Field::new(name, stored(field.data_type(), zone).unwrap_or(DataType::Utf8), true));
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let writer = ArrowWriter::try_new(Vec::new(), schema.clone(), Some(properties))?;
    let (mut file, factory) = writer.into_serialized_writer()?;
    let mut batches = in_parallel(pieces, move |piece| leaves(&convert(&piece.batch, &schema, zone)?));
    while let Some(first) = batches.try_next().await? {
        let mut columns = encode(factory.create_column_writers(file.flushed_row_groups().len())?, first).await?;
        let mut pieces = 1;
        while pieces < ROW_GROUP_PIECES
            && columns.iter().map(ArrowColumnWriter::memory_size).sum::<usize>() < ROW_GROUP_BYTES
            && let Some(next) = batches.try_next().await?
        {
            (columns, pieces) = (encode(columns, next).await?, pieces + 1);
        }
        let mut group = file.next_row_group()?;
        columns.into_iter().try_for_each(|column| column.close()?.append_to_row_group(&mut group))?;
        group.close()?;
        out.send(mem::take(file.inner_mut())).await?;
    }
    out.send(file.into_inner()?).await
}

fn leaves(batch: &RecordBatch) -> Result<Vec<ArrowLeafColumn>> {
    let mut leaves = Vec::new();
    for (field, array) in batch.schema().fields().iter().zip(batch.columns()) {
        leaves.extend(compute_leaves(field, array)?);
    }
    Ok(leaves)
}

/// Adds one piece to a row group, its columns side by side.
async fn encode(columns: Vec<ArrowColumnWriter>, leaves: Vec<ArrowLeafColumn>) -> Result<Vec<ArrowColumnWriter>> {
    let start = |(mut column, leaf): (ArrowColumnWriter, _)| {
        let task = tokio::spawn(async move { Ok(column.write(&leaf).map(|()| column)?) });
        async move { joined(task.await) }
    };
    try_join_all(columns.into_iter().zip(leaves).map(start)).await
}

impl From<ParquetError> for WriteError {
    fn from(error: ParquetError) -> Self {
        Self::refused(
            ErrorCode::ValueDoesNotFit,
            format!("Parquet cannot hold this result: {error}; csv and jsonl can"),
        )
    }
}

/// The type to store, or `None` where Parquet has none and the value's text is stored.
fn stored(data_type: &DataType, zone: Tz) -> Option<DataType> {
    use DataType::*;
    let child = |field: &FieldRef| {
        Some(Arc::new(Field::new(field.name(), stored(field.data_type(), zone)?, field.is_nullable())))
    };
    Some(match data_type {
        Interval(_) | Union(..) => return None,
        Struct(fields) if fields.is_empty() => return None,
        Dictionary(_, values) => stored(values, zone)?,
        RunEndEncoded(_, values) => stored(values.data_type(), zone)?,
        Utf8View | LargeUtf8 => Utf8,
        BinaryView | LargeBinary => Binary,
        Date64 => Date32,
        Time32(TimeUnit::Second) => Time32(TimeUnit::Millisecond),
        Timestamp(unit, own_zone) => {
            Timestamp((*unit).max(TimeUnit::Millisecond), own_zone.as_ref().map(|_| zone.name().into()))
        }
        Decimal32(digits, scale) | Decimal64(digits, scale) => stored(&Decimal128(*digits, *scale), zone)?,
        Decimal128(digits, scale @ ..0) | Decimal256(digits, scale @ ..0) => {
            Decimal128(digits.checked_add(scale.unsigned_abs()).filter(|digits| *digits <= 38)?, 0)
        }
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) | FixedSizeList(item, _) => {
            List(child(item)?)
        }
        Struct(fields) => Struct(fields.iter().map(child).collect::<Option<_>>()?),
        Map(entries, sorted) => Map(child(entries)?, *sorted),
        other => other.clone(),
    })
}

fn convert(batch: &RecordBatch, schema: &SchemaRef, zone: Tz) -> Result<RecordBatch> {
    let column = |array: &ArrayRef| -> Result<ArrayRef> {
        if let Some(data_type) = stored(array.data_type(), zone) {
            return Ok(cast(array, &data_type)?);
        }
        let cells = Cells::new(array, zone)?;
        let values = (0..array.len()).map(|row| Some(cells.get(row)).filter(|value| *value != Value::Null));
        Ok(Arc::new(values.map(|value| value.map(Value::to_text)).collect::<StringArray>()))
    };
    Ok(RecordBatch::try_new(schema.clone(), batch.columns().iter().map(column).collect::<Result<_>>()?)?)
}
