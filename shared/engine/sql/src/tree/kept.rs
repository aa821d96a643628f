//! A `with` query that runs once, however often it is read. Run twice, it might break its ties in two ways.

mod rows;

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use datafusion::{
    arrow::datatypes::SchemaRef,
    catalog::{Session, TableProvider},
    common::Result,
    logical_expr::{Expr, TableType},
    physical_plan::ExecutionPlan,
};
use futures::StreamExt;
use reportq_table::SourceError;
use tokio::sync::OnceCell;

use self::rows::Rows;
use super::{
    Node,
    stage::{Part, Planner, nullable_schema},
};
use crate::provider;

struct Kept {
    planner: Arc<Planner>,
    part: Part,
    schema: SchemaRef,
    scratch: PathBuf,
    /// With the planner's guess at how many there are.
    rows: OnceCell<(Arc<Rows>, Option<usize>)>,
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

    /// It reads an outer row, or the rows so far of a recursion that is outside it.
    fn depends_on_its_reader(&self) -> bool {
        let count = |test: fn(&Self) -> bool| self.steps().filter(|step| test(step)).count();
        let reads =
            count(|step| matches!(step, Self::Scan { table, .. } if table.table_type() == TableType::Temporary));
        !self.outer_columns().is_empty() || reads > count(|step| matches!(step, Self::Recursive { .. }))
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
            Result::<_>::Ok((Rows::new(batches, self.scratch.clone()), count))
        };
        let (rows, count) = self.rows.get_or_try_init(plan).await?.clone();
        let columns = projection.map_or_else(|| (0..self.schema.fields().len()).collect(), <[usize]>::to_vec);
        let schema = Arc::new(self.schema.project(&columns)?);
        let read = move || {
            let columns = columns.clone();
            rows.clone().batches().map(move |batch| batch?.project(&columns).map_err(SourceError::from)).boxed()
        };
        Ok(provider::one_stream(vec![Box::new(read)], schema, count))
    }
}
