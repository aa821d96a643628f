//! Turns the tree into DataFusion's plan, keeping the order of rows wherever something depends on it.

use std::sync::Arc;

use datafusion::{
    catalog::TableProvider,
    common::{Column, JoinType, NullHandling, Spans, UnnestOptions},
    datasource::provider_as_source,
    functions_window::expr_fn::row_number,
    logical_expr::{Aggregate, Expr, LogicalPlan, LogicalPlanBuilder, Projection, Subquery, Union, cast, ident},
};

use super::{
    JoinKind, Name, Node, chains,
    stage::{Flow, Part, Planner, Stage},
    unchanged,
};
use crate::refusal::Result;

/// DataFusion's name for the column of a mark join.
const MARK: &str = "mark";
const POSITION: &str = "position";

impl Planner {
    /// A query of one column and at most one row, as an expression.
    pub fn scalar(self: &Arc<Self>, node: &Node) -> Result<Expr> {
        let plan = self.staged(vec![self.lower(node, false)?])?;
        Ok(Expr::ScalarSubquery(Subquery { subquery: plan.into(), outer_ref_columns: Vec::new(), spans: Spans::new() }))
    }

    /// `needs_order`: what is above depends on the order of the rows.
    pub(super) fn lower(self: &Arc<Self>, node: &Node, needs_order: bool) -> Result<Part> {
        let in_order = |plan| Part { plan, flow: if needs_order { Flow::Serial } else { Flow::Unordered } };
        let unordered = |plan| Part { plan, flow: Flow::Unordered };
        let row_by_row = |input: &Node, step: &dyn Fn(LogicalPlan) -> Result<LogicalPlan>| {
            let Part { plan, flow } = self.lower(input, needs_order)?;
            Ok::<_, crate::refusal::Refusal>(Part { plan: step(plan)?, flow })
        };
        Ok(match node {
            Node::OneRow => in_order(LogicalPlanBuilder::empty(true).build()?),
            Node::Scan { table, columns } => in_order(renamed(scan(table.clone())?, columns)?),
            Node::Project { input, columns } => row_by_row(input, &|plan| project(plan, columns.iter().cloned()))?,
            Node::Extend { input, columns } => {
                row_by_row(input, &|plan| project(plan, unchanged(input.columns()).chain(columns.iter().cloned())))?
            }
            Node::Filter { input, condition } => row_by_row(input, &|plan| {
                Ok(LogicalPlanBuilder::from(plan).filter(chains::grouped(condition.clone())?)?.build()?)
            })?,
            Node::Barrier { input } => {
                let part = self.lower(input, needs_order)?;
                in_order(read_stage(Stage::barrier(self.clone(), part))?)
            }
            Node::Unnest { input, arrays } => row_by_row(input, &|plan| unnest(plan, arrays))?,
            Node::Window { input, calls } => row_by_row(input, &|plan| window(plan, calls))?,
            Node::Aggregate { input, keys, calls } => {
                let calls = calls.iter().map(|(name, call)| call.clone().alias(name)).collect();
                let input = self.lower(input, false)?.plan;
                unordered(LogicalPlan::Aggregate(Aggregate::try_new(
                    input.into(),
                    keys.iter().map(ident).collect(),
                    calls,
                )?))
            }
            Node::Numbered { input, name } => {
                let Part { plan, flow } = self.lower(input, true)?;
                self.settled(Part { plan: numbered(plan, name)?, flow }, needs_order)?
            }
            Node::Sort { input, .. } if !needs_order => self.lower(input, false)?,
            Node::Sort { .. } => self.settled(self.limited(node, 0, None)?, needs_order)?,
            Node::Limit { input, skip, fetch } => self.settled(self.limited(input, *skip, *fetch)?, needs_order)?,
            Node::Join { .. } => self.join(node, needs_order)?,
            Node::Union { arms } => {
                let parts = arms.iter().map(|arm| self.lower(arm, needs_order)).collect::<Result<Vec<_>>>()?;
                if needs_order {
                    return Ok(in_order(self.staged(parts)?));
                }
                unordered(LogicalPlan::Union(Union::try_new(parts.into_iter().map(|part| part.plan.into()).collect())?))
            }
            Node::Recursive { name, seed, step, is_distinct } => {
                let seed = LogicalPlanBuilder::from(self.lower(seed, false)?.plan);
                let plan =
                    seed.to_recursive_query(name.clone(), self.lower(step, false)?.plan, *is_distinct)?.build()?;
                self.settled(Part { plan, flow: Flow::Sorted }, needs_order)?
            }
        })
    }

    /// Runs a part by itself, so that what is above cannot change how it runs.
    fn settled(self: &Arc<Self>, part: Part, needs_order: bool) -> Result<Part> {
        Ok(match part.flow {
            Flow::Unordered => part,
            _ => {
                Part { plan: self.staged(vec![part])?, flow: if needs_order { Flow::Serial } else { Flow::Unordered } }
            }
        })
    }

    fn staged(self: &Arc<Self>, parts: Vec<Part>) -> Result<LogicalPlan> {
        read_stage(Stage::new(self.clone(), parts))
    }

    /// A sort and its limit are planned together, so that only the first rows are kept.
    fn limited(self: &Arc<Self>, input: &Node, skip: usize, fetch: Option<usize>) -> Result<Part> {
        let (builder, flow) = match input {
            Node::Sort { input, keys } => {
                (LogicalPlanBuilder::from(self.lower(input, false)?.plan).sort(keys.clone())?, Flow::Sorted)
            }
            _ => self.lower(input, true).map(|Part { plan, flow }| (plan.into(), flow))?,
        };
        Ok(Part { plan: if (skip, fetch) == (0, None) { builder } else { builder.limit(skip, fetch)? }.build()?, flow })
    }

    fn join(self: &Arc<Self>, node: &Node, needs_order: bool) -> Result<Part> {
        let Node::Join { left, right, kind, on, is_lookup } = node else { unreachable!("it is a join") };
        let left = self.lower(left, needs_order && *is_lookup)?;
        let keeps_order = left.flow != Flow::Unordered;
        let left = if keeps_order {
            self.staged(vec![Part { plan: numbered(left.plan, POSITION)?, ..left }])?
        } else {
            left.plan
        };
        let join_type = match kind {
            JoinKind::Inner => JoinType::Inner,
            JoinKind::Left => JoinType::Left,
            JoinKind::Full => JoinType::Full,
            JoinKind::Semi => JoinType::LeftSemi,
            JoinKind::Anti => JoinType::LeftAnti,
            JoinKind::Mark(_) => JoinType::LeftMark,
        };
        let mut joined = LogicalPlanBuilder::from(left).join_on(
            self.lower(right, false)?.plan,
            join_type,
            [chains::grouped(on.clone())?],
        )?;
        if keeps_order {
            joined = joined.sort([ident(POSITION).sort(true, false)])?;
        }
        let mut plan = joined.build()?;
        // A projection between inner joins would hide them from the rule that finds their keys.
        if keeps_order || matches!(kind, JoinKind::Mark(_)) {
            let source = |name: &Name| ident(if *kind == JoinKind::Mark(name.clone()) { MARK } else { name });
            plan = project(plan, node.columns().into_iter().map(|name| (name.clone(), source(&name))))?;
        }
        self.settled(Part { plan, flow: if keeps_order { Flow::Sorted } else { Flow::Unordered } }, needs_order)
    }
}

fn read_stage(stage: Stage) -> Result<LogicalPlan> {
    let columns: Vec<_> = stage.schema().fields().iter().map(|field| field.name().clone()).collect();
    renamed(scan(Arc::new(stage))?, &columns)
}

fn scan(table: Arc<dyn TableProvider>) -> Result<LogicalPlan> {
    Ok(LogicalPlanBuilder::scan("rows", provider_as_source(table), None)?.build()?)
}

fn renamed(plan: LogicalPlan, names: &[Name]) -> Result<LogicalPlan> {
    let columns = plan.schema().columns().into_iter().zip(names).map(|(column, name)| Expr::Column(column).alias(name));
    Ok(LogicalPlan::Projection(Projection::try_new(columns.collect(), plan.into())?))
}

fn project(plan: LogicalPlan, columns: impl Iterator<Item = (Name, Expr)>) -> Result<LogicalPlan> {
    let named =
        |(name, expr): (Name, Expr)| Ok(if expr == ident(&name) { expr } else { chains::grouped(expr)?.alias(name) });
    Ok(LogicalPlan::Projection(Projection::try_new(columns.map(named).collect::<Result<_>>()?, plan.into())?))
}

fn unnest(plan: LogicalPlan, arrays: &[Name]) -> Result<LogicalPlan> {
    let options = UnnestOptions { null_handling: NullHandling::Drop, ..UnnestOptions::default() };
    Ok(LogicalPlanBuilder::from(plan)
        .unnest_columns_with_options(arrays.iter().map(Column::new_unqualified).collect(), options)?
        .build()?)
}

/// Calls that sort alike share one pass.
fn window(mut plan: LogicalPlan, calls: &[(Name, Expr)]) -> Result<LogicalPlan> {
    let keys = |call: &Expr| match call {
        Expr::WindowFunction(call) => Some((call.params.partition_by.clone(), call.params.order_by.clone())),
        _ => None,
    };
    let mut pending: Vec<_> = calls.iter().collect();
    while let Some((_, first)) = pending.first() {
        let (wanted, alike): (_, Vec<_>);
        wanted = keys(first);
        (alike, pending) = pending.into_iter().partition(|(_, call)| keys(call) == wanted);
        plan = LogicalPlanBuilder::from(plan)
            .window(alike.into_iter().map(|(name, call)| call.clone().alias(name)))?
            .build()?;
    }
    Ok(plan)
}

fn numbered(plan: LogicalPlan, name: &str) -> Result<LogicalPlan> {
    const UNSIGNED: &str = "row number";
    let kept: Vec<_> = plan.schema().fields().iter().map(|field| field.name().clone()).collect();
    let position = (name.to_owned(), cast(ident(UNSIGNED), datafusion::arrow::datatypes::DataType::Int64));
    project(window(plan, &[(UNSIGNED.to_owned(), row_number())])?, unchanged(kept).chain([position]))
}
