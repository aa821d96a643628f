//! Presents an open table to DataFusion.

use std::{collections::VecDeque, fmt, sync::Arc};

use datafusion::{
    arrow::datatypes::{Field, Schema, SchemaRef},
    catalog::{Session, TableProvider},
    common::{DFSchema, Result, Statistics, runtime::SpawnedTask, stats::Precision, tree_node::TreeNodeRecursion},
    datasource::source::{DataSource, DataSourceExec},
    execution::{SendableRecordBatchStream, TaskContext},
    logical_expr::{Expr, TableProviderFilterPushDown, TableType, expr_rewriter::unnormalize_col, utils::conjunction},
    physical_expr::{EquivalenceProperties, Partitioning, PhysicalExpr, projection::ProjectionExprs},
    physical_plan::{DisplayFormatType, ExecutionPlan, stream::RecordBatchStreamAdapter},
};
use futures::{StreamExt, TryStreamExt, stream};
use reportq_table::{Batches, OpenTable, Part, Scan, cores, name};
use tokio::sync::mpsc;

/// A join needs only to tell a large side from a small one.
const GUESSED_CELL_BYTES: usize = 16;

pub(crate) struct Provider {
    table: OpenTable,
    schema: SchemaRef,
}

impl Provider {
    pub fn new(table: OpenTable) -> Self {
        let fields =
            table.columns.iter().map(|column| Field::new(name::key(&column.name), column.data_type.clone(), true));
        Self { schema: Arc::new(Schema::new(fields.collect::<Vec<_>>())), table }
    }
}

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.table.columns.fmt(f)
    }
}

#[async_trait::async_trait]
impl TableProvider for Provider {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Inexact; filters.len()])
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&[usize]>,
        filters: &[Expr],
        _limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let columns = projection.map_or_else(|| (0..self.table.columns.len()).collect(), <[usize]>::to_vec);
        if let Some(trouble) = columns.iter().find_map(|at| self.table.columns[*at].trouble.clone()) {
            return Err(trouble.into());
        }
        let schema = Arc::new(self.schema.project(&columns)?);
        let scope = DFSchema::try_from(schema.clone())?;
        let filter = conjunction(filters.iter().cloned().map(unnormalize_col))
            .and_then(|filter| state.create_physical_expr(filter, &scope).ok());
        let scan = Scan { columns, schema: schema.clone(), filter };
        let parts = self.table.reader.clone().map(|source| source.parts(scan)).unwrap_or_default();
        let partitions = state.config().target_partitions().min(parts.len()).max(1);
        Ok(DataSourceExec::from_data_source(Parts { parts: parts.into(), partitions, schema, rows: self.table.rows }))
    }
}

/// Parts that are read as one stream, in their order.
pub(crate) fn one_stream(parts: Vec<Part>, schema: SchemaRef, rows: Option<usize>) -> Arc<dyn ExecutionPlan> {
    DataSourceExec::from_data_source(Parts { parts: parts.into(), partitions: 1, schema, rows })
}

struct Parts {
    parts: Arc<[Part]>,
    partitions: usize,
    schema: SchemaRef,
    rows: Option<usize>,
}

impl fmt::Debug for Parts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} parts", self.parts.len())
    }
}

impl DataSource for Parts {
    fn open(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let parts = self.parts.clone();
        let mine = (partition..parts.len()).step_by(self.partitions).map(move |at| parts[at]());
        let batches = if self.partitions == 1 { in_order(mine) } else { stream::iter(mine).flatten().boxed() };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), batches.map_err(Into::into))))
    }

    fn partition_statistics(&self, partition: Option<usize>) -> Result<Arc<Statistics>> {
        let unknown = Statistics::new_unknown(&self.schema);
        let Some(rows) = self.rows else { return Ok(Arc::new(unknown)) };
        let rows = if partition.is_some() { rows.div_ceil(self.partitions) } else { rows };
        let bytes = rows.saturating_mul(self.schema.fields().len() * GUESSED_CELL_BYTES);
        Ok(Arc::new(unknown.with_num_rows(Precision::Inexact(rows)).with_total_byte_size(Precision::Inexact(bytes))))
    }

    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }

    fn output_partitioning(&self) -> Partitioning {
        Partitioning::UnknownPartitioning(self.partitions)
    }

    fn eq_properties(&self) -> EquivalenceProperties {
        EquivalenceProperties::new(self.schema.clone())
    }

    fn with_fetch(&self, _: Option<usize>) -> Option<Arc<dyn DataSource>> {
        None
    }

    fn fetch(&self) -> Option<usize> {
        None
    }

    fn try_swapping_with_projection(&self, _: &ProjectionExprs) -> Result<Option<Arc<dyn DataSource>>> {
        Ok(None)
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }
}

/// Yields the parts one after another, while the next few are already being read.
fn in_order(mut parts: impl Iterator<Item = Batches> + Send + 'static) -> Batches {
    let (ahead, queue) = if cores() > 2 { (3, 8) } else { (2, 2) };
    let mut started = VecDeque::new();
    let next = move || {
        started.extend(parts.by_ref().take(ahead - started.len()).map(|part| in_background(part, queue)));
        started.pop_front()
    };
    stream::iter(std::iter::from_fn(next)).flatten().boxed()
}

fn in_background(mut batches: Batches, queue: usize) -> Batches {
    let (sender, mut receiver) = mpsc::channel(queue);
    let task = SpawnedTask::spawn(async move {
        while let Some(batch) = batches.next().await
            && sender.send(batch).await.is_ok()
        {}
    });
    // A task that panics must not look like the end of the rows.
    let outcome = stream::once(task.join()).filter_map(async |ended| ended.err().map(|error| Err(error.into())));
    stream::poll_fn(move |context| receiver.poll_recv(context)).chain(outcome).boxed()
}
