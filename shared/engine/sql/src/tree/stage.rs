//! Parts of a query that are planned each on its own, and read one after another.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use datafusion::{
    arrow::{
        array::RecordBatch,
        datatypes::{Field, Schema, SchemaRef},
    },
    catalog::{Session, TableProvider},
    common::{Result, tree_node::TreeNode},
    execution::{SessionState, TaskContext},
    logical_expr::{
        Expr, LogicalPlan, LogicalPlanBuilder, Operator, Projection, TableProviderFilterPushDown, TableType,
        expr_rewriter::unnormalize_col, ident, utils::conjunction,
    },
    physical_plan::{
        ExecutionPlan, StatisticsArgs, StatisticsContext, execute_stream, execution_plan::reset_plan_states,
        joins::HashJoinExec,
    },
};
use futures::{StreamExt, TryStreamExt, future::try_join_all, stream};
use reportq_table::{Batches, SourceError, conform};

use super::{Node, guards, window_text};
use crate::provider;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flow {
    /// The rows have no order, so all cores work on them.
    Unordered,
    /// They keep their order if they run as one stream.
    Serial,
    /// The last step puts them in order.
    Sorted,
}

#[derive(Clone)]
pub(super) struct Part {
    pub plan: LogicalPlan,
    pub flow: Flow,
}

pub(crate) struct Planner {
    pub session: Arc<SessionState>,
    serial: SessionState,
    has_hash_join: AtomicBool,
}

impl Planner {
    pub fn new(session: SessionState) -> Arc<Self> {
        let mut serial = session.clone();
        serial.config_mut().options_mut().execution.target_partitions = 1;
        Arc::new(Self { session: session.into(), serial, has_hash_join: false.into() })
    }

    pub fn has_hash_join(&self) -> bool {
        self.has_hash_join.load(Relaxed)
    }

    pub async fn plan(self: &Arc<Self>, node: &Node) -> crate::refusal::Result<Runnable> {
        Ok(self.runnable(self.lower(node, true)?).await?)
    }

    /// The binder has typed everything, so DataFusion's analyzer has nothing to add.
    pub(super) async fn runnable(&self, part: Part) -> Result<Runnable> {
        let session = if part.flow == Flow::Serial { &self.serial } else { &*self.session };
        let optimized = session.optimizer().optimize(part.plan, session, |_, _| {})?;
        let optimized = window_text::copy(guards::add(optimized)?)?;
        let plan = session.query_planner().create_physical_plan(&optimized, session).await?;
        self.has_hash_join.fetch_or(plan.exists(|node| Ok(node.name() == HashJoinExec::static_name()))?, Relaxed);
        Ok(Runnable { plan, task: session.task_ctx() })
    }
}

#[derive(Clone)]
pub(crate) struct Runnable {
    plan: Arc<dyn ExecutionPlan>,
    task: Arc<TaskContext>,
}

impl Runnable {
    /// Nothing runs until the first batch is asked for. A recursive query may run it many times.
    pub fn batches(self) -> Batches {
        let start = async { execute_stream(reset_plan_states(self.plan)?, self.task) };
        stream::once(start).try_flatten().map_err(SourceError::from).boxed()
    }

    /// The parts of a stage have the same types, but not the same ideas of what may be null.
    pub(super) fn in_schema(self, schema: SchemaRef) -> reportq_table::Part {
        let relabel = move |batch: reportq_table::Result<RecordBatch>| {
            batch.and_then(|batch| conform::batch(&schema, batch.columns().to_vec(), batch.num_rows()))
        };
        Box::new(move || self.clone().batches().map(relabel.clone()).boxed())
    }

    pub(super) fn rows(&self) -> Option<usize> {
        StatisticsContext::new().compute(&*self.plan, &StatisticsArgs::new()).ok()?.num_rows.get_value().copied()
    }
}

pub(super) struct Stage {
    planner: Arc<Planner>,
    parts: Vec<Part>,
    schema: SchemaRef,
    is_barrier: bool,
}

impl Stage {
    pub fn new(planner: Arc<Planner>, parts: Vec<Part>) -> Self {
        Self { schema: nullable_schema(&parts[0].plan), planner, parts, is_barrier: false }
    }

    /// A stage that takes in only those conditions from above that no row can make fail.
    pub fn barrier(planner: Arc<Planner>, part: Part) -> Self {
        Self { is_barrier: true, ..Self::new(planner, vec![part]) }
    }
}

/// Whether a condition only compares columns and constants, which no row can make fail.
fn only_compares(condition: &Expr) -> bool {
    use Operator::*;
    let computes = |part: &Expr| match part {
        Expr::BinaryExpr(binary) => !matches!(binary.op, And | Or | Eq | NotEq | Lt | LtEq | Gt | GtEq),
        Expr::Column(_) | Expr::Literal(..) | Expr::InList(_) | Expr::Not(_) | Expr::IsNull(_) | Expr::IsNotNull(_) => {
            false
        }
        _ => true,
    };
    condition.exists(|part| Ok(computes(part))).is_ok_and(|computes| !computes)
}

pub(super) fn nullable_schema(plan: &LogicalPlan) -> SchemaRef {
    let fields = plan.schema().fields().iter().map(|field| Field::new(field.name(), field.data_type().clone(), true));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

impl fmt::Debug for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a stage of {} parts", self.parts.len())
    }
}

#[async_trait::async_trait]
impl TableProvider for Stage {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::View
    }

    /// A filter above a sort would be spread over the cores, and lose the order.
    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        let is_sorted = self.parts.iter().any(|part| part.flow == Flow::Sorted);
        let support = |filter: &&Expr| {
            if is_sorted || (self.is_barrier && !only_compares(filter)) {
                TableProviderFilterPushDown::Unsupported
            } else {
                TableProviderFilterPushDown::Exact
            }
        };
        Ok(filters.iter().map(support).collect())
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&[usize]>,
        filters: &[Expr],
        _limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let schema =
            projection.map_or(Ok(self.schema.clone()), |columns| self.schema.project(columns).map(Arc::new))?;
        let narrowed = async |part: &Part| {
            let mut plan = LogicalPlanBuilder::from(part.plan.clone());
            if let Some(filter) = conjunction(filters.iter().cloned().map(unnormalize_col)) {
                plan = plan.filter(filter)?;
            }
            let columns = schema.fields().iter().map(|field| ident(field.name())).collect();
            let plan = LogicalPlan::Projection(Projection::try_new(columns, plan.build()?.into())?);
            self.planner.runnable(Part { plan, flow: part.flow }).await
        };
        let parts = try_join_all(self.parts.iter().map(narrowed)).await?;
        let rows = parts.iter().map(Runnable::rows).sum();
        let parts = parts.into_iter().map(|part| part.in_schema(schema.clone())).collect();
        Ok(provider::one_stream(parts, schema, rows))
    }
}
