use std::{ops::Range, sync::Arc};

use bytes::Bytes;
use datafusion::{
    arrow::{
        array::{ArrayRef, RecordBatch, StringArray, new_null_array},
        datatypes::{DataType, SchemaRef},
    },
    parquet::{
        arrow::{
            ParquetRecordBatchStreamBuilder, ProjectionMask,
            arrow_reader::{
                ArrowReaderBuilder, ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
            },
            async_reader::AsyncFileReader,
        },
        errors::{ParquetError, Result as ParquetResult},
        file::metadata::{ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData},
    },
};
use futures::{FutureExt, StreamExt, TryStreamExt, future::BoxFuture, stream};
use object_store::GetResultPayload;
use reportq_table::{Batches, Result, SourceError, batch_rows, conform, wrapped};

use crate::files::find::File;

const FOOTER_GUESS: usize = 256 << 10;

/// Where a file's values for one column come from.
#[derive(Clone)]
pub(super) enum Supply {
    /// The column at this position in the file.
    Stored(usize),
    /// The name of a folder, or null for a column that only other files have.
    Constant(Option<String>),
}

pub(super) fn repeated(value: Option<&str>, data_type: &DataType, rows: usize) -> ArrayRef {
    match value {
        Some(value) => Arc::new(StringArray::new_repeated(value, rows)),
        None => new_null_array(data_type, rows),
    }
}

#[derive(Clone)]
pub(super) struct RowGroup {
    pub file: Arc<File>,
    pub metadata: ArrowReaderMetadata,
    pub group: usize,
    /// One for each column of `schema`.
    pub supplies: Vec<Supply>,
    pub schema: SchemaRef,
}

impl RowGroup {
    pub async fn batches(self) -> Result<Batches> {
        let failed = |error: ParquetError| damaged(&self.file, &error);
        let local = if self.file.is_local { Some(self.file.get(None).await?.payload) } else { None };
        // A local file is read page by page, so memory does not depend on the size of its row groups.
        let stored = if let Some(GetResultPayload::File(handle, _)) = local {
            let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(handle, self.metadata.clone());
            stream::iter(self.narrow(builder).build().map_err(failed)?).err_into().boxed()
        } else {
            let builder =
                ParquetRecordBatchStreamBuilder::new_with_metadata(Ranges(self.file.clone()), self.metadata.clone());
            self.narrow(builder).build().map_err(failed)?.boxed()
        };
        Ok(stored.map(move |batch| self.arrange(&batch.map_err(|error| damaged(&self.file, &error))?)).boxed())
    }

    fn narrow<T>(&self, builder: ArrowReaderBuilder<T>) -> ArrowReaderBuilder<T> {
        let columns = ProjectionMask::roots(self.metadata.parquet_schema(), self.positions());
        let rows =
            batch_rows(row_bytes(self.metadata.metadata().row_group(self.group), |at| columns.leaf_included(at)));
        builder.with_row_groups(vec![self.group]).with_projection(columns).with_batch_size(rows)
    }

    fn positions(&self) -> impl Iterator<Item = usize> {
        self.supplies
            .iter()
            .filter_map(|supply| if let Supply::Stored(position) = supply { Some(*position) } else { None })
    }

    fn arrange(&self, stored: &RecordBatch) -> Result<RecordBatch> {
        let mut positions = Vec::from_iter(self.positions());
        positions.sort_unstable();
        let arrays = self.supplies.iter().zip(self.schema.fields()).map(|(supply, field)| match supply {
            Supply::Stored(position) => stored.column(positions.partition_point(|other| other < position)).clone(),
            Supply::Constant(value) => repeated(value.as_deref(), field.data_type(), stored.num_rows()),
        });
        conform::batch(&self.schema, arrays.collect(), stored.num_rows()).map_err(|error| error.within(&self.file.name))
    }
}

/// The mean size of a row's values, in the leaf columns that are read.
pub(super) fn row_bytes(group: &RowGroupMetaData, is_read: impl Fn(usize) -> bool) -> usize {
    let read = group.columns().iter().enumerate().filter(|(at, _)| is_read(*at));
    let sizes =
        read.map(|(_, column)| column.uncompressed_size().max(column.unencoded_byte_array_data_bytes().unwrap_or(0)));
    (sizes.fold(0, i64::saturating_add) / group.num_rows().max(1)).max(0) as usize
}

pub(super) fn damaged(file: &File, error: &ParquetError) -> SourceError {
    wrapped(error).unwrap_or_else(|| SourceError::data(format!("{} cannot be read as Parquet: {error}", file.name)))
}

pub(super) struct Ranges(pub Arc<File>);

impl AsyncFileReader for Ranges {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, ParquetResult<Bytes>> {
        self.0.range(range).map(|bytes| bytes.map_err(|error| ParquetError::External(error.into()))).boxed()
    }

    fn get_byte_ranges(&mut self, ranges: Vec<Range<u64>>) -> BoxFuture<'_, ParquetResult<Vec<Bytes>>> {
        let fetch = async move {
            let gap = object_store::OBJECT_STORE_COALESCE_DEFAULT;
            object_store::coalesce_ranges(&ranges, |range| self.0.range(range), gap).await
        };
        fetch.map(|bytes| bytes.map_err(|error| ParquetError::External(error.into()))).boxed()
    }

    fn get_metadata<'a>(
        &'a mut self,
        _: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, ParquetResult<Arc<ParquetMetaData>>> {
        let size = self.0.meta.size;
        let reader = ParquetMetaDataReader::new().with_prefetch_hint(Some(FOOTER_GUESS));
        async move { reader.load_and_finish(self, size).await.map(Arc::new) }.boxed()
    }
}
