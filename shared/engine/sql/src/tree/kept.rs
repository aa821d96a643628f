//! A `with` query that runs once, however often it is read. Run twice, it might break its ties in two ways.

use std::{
    fmt,
    fs::File,
    io::BufReader,
    path::{Path, PathBuf},
    sync::Arc,
};

use datafusion::{
    arrow::{
        array::{ArrayRef, AsArray, RecordBatch},
        datatypes::SchemaRef,
        error::ArrowError,
        ipc::{reader::StreamReader, writer::StreamWriter},
    },
    catalog::{Session, TableProvider},
    common::Result,
    logical_expr::{Expr, TableType},
    physical_plan::ExecutionPlan,
};
use futures::{
    FutureExt, StreamExt, TryStreamExt,
    future::{BoxFuture, Shared},
    stream,
};
use reportq_table::{Batches, SourceError, conform};
use tempfile::NamedTempFile;
use tokio::sync::OnceCell;

use super::{
    Node,
    stage::{Part, Planner, nullable_schema},
};
use crate::provider;

const MAX_HELD_BYTES: usize = 8 << 20;

/// Whichever reader asks for it moves the work on, so none waits for another.
type PendingRows = Shared<BoxFuture<'static, Result<Arc<Rows>, SourceError>>>;

struct Kept {
    planner: Arc<Planner>,
    part: Part,
    schema: SchemaRef,
    scratch: PathBuf,
    /// With the planner's guess at how many there are.
    rows: OnceCell<(PendingRows, Option<usize>)>,
}

/// The first batches are in memory, and any others in a file.
struct Rows {
    held: Vec<RecordBatch>,
    file: Option<NamedTempFile>,
}

impl Node {
    /// Whether two runs could give different rows. Even a sum of floats depends on the order in which they come.
    fn may_vary(&self) -> bool {
        self.steps().any(|step| match step {
            Self::Limit { .. } | Self::Window { .. } | Self::Numbered { .. } | Self::Aggregate { .. } => true,
            Self::Project { columns, .. } | Self::Extend { columns, .. } => {
                columns.iter().any(|(_, expr)| expr.is_volatile())
            }
            Self::Filter { condition, .. } | Self::Join { on: condition, .. } => condition.is_volatile(),
            _ => false,
        })
    }

    /// It reads an outer row or the rows so far of a recursion, or is a recursion that only its reader's limit ends.
    fn depends_on_its_reader(&self) -> bool {
        let reads_recursion =
            |step: &Self| matches!(step, Self::Scan { table, .. } if table.table_type() == TableType::Temporary);
        !self.outer_columns().is_empty() || self.steps().any(reads_recursion)
    }
}

impl Planner {
    /// The same rows, for several readers.
    pub fn shared(self: &Arc<Self>, node: Node, scratch: &Path) -> crate::refusal::Result<Node> {
        if !node.may_vary() || node.depends_on_its_reader() {
            return Ok(node);
        }
        let part = self.lower(&node, true)?;
        let (schema, scratch) = (nullable_schema(&part.plan), scratch.to_owned());
        let kept = Kept { planner: self.clone(), part, schema, scratch, rows: OnceCell::new() };
        Ok(Node::Scan { table: Arc::new(kept), columns: node.columns() })
    }
}

impl fmt::Debug for Kept {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the kept rows of a `with` query")
    }
}

#[async_trait::async_trait]
impl TableProvider for Kept {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::View
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&[usize]>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let plan = async || {
            let runnable = self.planner.runnable(self.part.clone()).await?;
            let (count, batches) = (runnable.rows(), runnable.in_schema(self.schema.clone())());
            Result::<_>::Ok((Rows::gather(batches, self.schema.clone(), self.scratch.clone()).boxed().shared(), count))
        };
        let (rows, count) = self.rows.get_or_try_init(plan).await?.clone();
        let columns = projection.map_or_else(|| (0..self.schema.fields().len()).collect(), <[usize]>::to_vec);
        let schema = Arc::new(self.schema.project(&columns)?);
        let read = move || {
            let columns = columns.clone();
            let batches = stream::once(rows.clone()).map(|rows| rows?.batches()).try_flatten();
            batches.map(move |batch| batch?.project(&columns).map_err(SourceError::from)).boxed()
        };
        Ok(provider::one_stream(vec![Box::new(read)], schema, count))
    }
}

impl Rows {
    async fn gather(mut batches: Batches, schema: SchemaRef, scratch: PathBuf) -> Result<Arc<Self>, SourceError> {
        let (mut held, mut bytes) = (Vec::new(), 0);
        while bytes < MAX_HELD_BYTES {
            let Some(batch) = batches.try_next().await? else { return Ok(Arc::new(Self { held, file: None })) };
            let batch = compacted(&batch)?;
            bytes += batch.get_array_memory_size();
            held.push(batch);
        }
        let file = NamedTempFile::new_in(scratch).map_err(ArrowError::from)?;
        let mut writer = StreamWriter::try_new_buffered(file, &schema)?;
        while let Some(batch) = batches.try_next().await? {
            writer.write(&compacted(&batch)?)?;
        }
        let file = writer.into_inner()?.into_inner().map_err(|error| ArrowError::from(error.into_error()))?;
        Ok(Arc::new(Self { held, file: Some(file) }))
    }

    fn batches(&self) -> Result<Batches, SourceError> {
        let open = |file: &NamedTempFile| StreamReader::try_new(BufReader::new(File::open(file.path())?), None);
        let written = self.file.as_ref().map(open).transpose()?.into_iter().flatten();
        Ok(stream::iter(self.held.clone().into_iter().map(Ok).chain(written)).map_err(SourceError::from).boxed())
    }
}

/// A few views of text may point into buffers of many megabytes.
fn compacted(batch: &RecordBatch) -> Result<RecordBatch, SourceError> {
    let compact = |column: &ArrayRef| column.as_string_view_opt().map_or(column.clone(), |views| Arc::new(views.gc()));
    conform::batch(&batch.schema(), batch.columns().iter().map(compact).collect(), batch.num_rows())
}
