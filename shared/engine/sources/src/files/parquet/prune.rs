//! Skips the row groups whose statistics rule out the query's filter.

use std::{collections::HashSet, sync::Arc};

use datafusion::{
    arrow::{
        array::{ArrayRef, BooleanArray, UInt64Array},
        compute::cast,
        datatypes::{DataType, SchemaRef},
    },
    common::{Column, ScalarValue, pruning::PruningStatistics},
    parquet::{
        arrow::arrow_reader::{ArrowReaderMetadata, statistics::StatisticsConverter},
        errors::ParquetError,
        file::metadata::RowGroupMetaData,
    },
    physical_optimizer::pruning::{PruningPredicate, PruningPredicateBuilder},
};
use reportq_table::Scan;

use super::row_group::{Supply, repeated};

pub(super) struct Pruner {
    predicate: Option<Arc<PruningPredicate>>,
    schema: SchemaRef,
}

impl Pruner {
    pub fn new(scan: &Scan) -> Self {
        let builder = PruningPredicateBuilder::new().with_file_schema(scan.schema.clone());
        Self { predicate: scan.filter.clone().and_then(|filter| builder.build(filter)), schema: scan.schema.clone() }
    }

    pub fn row_groups(&self, metadata: &ArrowReaderMetadata, supplies: &[Supply]) -> Vec<usize> {
        let statistics = Statistics { metadata, supplies, schema: &self.schema };
        let may_match = self.predicate.as_ref().and_then(|predicate| predicate.prune(&statistics).ok());
        (0..statistics.num_containers()).filter(|group| may_match.as_ref().is_none_or(|may| may[*group])).collect()
    }
}

struct Statistics<'a> {
    metadata: &'a ArrowReaderMetadata,
    supplies: &'a [Supply],
    schema: &'a SchemaRef,
}

impl Statistics<'_> {
    fn groups(&self) -> &[RowGroupMetaData] {
        self.metadata.metadata().row_groups()
    }

    /// Only where the query sees the values in their stored order. A float's bounds leave out NaN.
    fn converter(&self, column: &Column) -> Option<(StatisticsConverter<'_>, &DataType)> {
        let (at, seen) = self.schema.column_with_name(column.name())?;
        let Supply::Stored(position) = self.supplies[at] else { return None };
        let stored = self.metadata.schema().field(position);
        let is_alike = match (stored.data_type(), seen.data_type()) {
            (DataType::Timestamp(_, Some(_)), DataType::Timestamp(_, Some(_))) => true,
            (stored, seen) => stored == seen && !seen.is_floating() && !seen.is_nested(),
        };
        let converter =
            StatisticsConverter::try_new(stored.name(), self.metadata.schema(), self.metadata.parquet_schema())
                .ok()?
                .with_missing_null_counts_as_zero(false)
                .with_column_orders(self.metadata.metadata().file_metadata().column_orders().map(Vec::as_slice));
        is_alike.then_some((converter, seen.data_type()))
    }

    fn bound(
        &self,
        column: &Column,
        read: impl FnOnce(&StatisticsConverter) -> Result<ArrayRef, ParquetError>,
    ) -> Option<ArrayRef> {
        let (at, field) = self.schema.column_with_name(column.name())?;
        if let Supply::Constant(value) = &self.supplies[at] {
            return cast(&repeated(value.as_deref(), field.data_type(), self.groups().len()), field.data_type()).ok();
        }
        let (converter, seen) = self.converter(column)?;
        cast(&read(&converter).ok()?, seen).ok()
    }
}

impl PruningStatistics for Statistics<'_> {
    fn min_values(&self, column: &Column) -> Option<ArrayRef> {
        self.bound(column, |converter| converter.row_group_mins(self.groups()))
    }

    fn max_values(&self, column: &Column) -> Option<ArrayRef> {
        self.bound(column, |converter| converter.row_group_maxes(self.groups()))
    }

    fn num_containers(&self) -> usize {
        self.groups().len()
    }

    fn null_counts(&self, column: &Column) -> Option<ArrayRef> {
        Some(Arc::new(self.converter(column)?.0.row_group_null_counts(self.groups()).ok()?))
    }

    fn row_counts(&self) -> Option<ArrayRef> {
        Some(Arc::new(UInt64Array::from_iter_values(self.groups().iter().map(|group| group.num_rows() as u64))))
    }

    fn contained(&self, _: &Column, _: &HashSet<ScalarValue>) -> Option<BooleanArray> {
        None
    }
}
