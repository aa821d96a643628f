//! Plans and runs a definition's SQL over its open tables.

use std::{collections::HashMap, sync::Arc};

use datafusion::{
    arrow::datatypes::{DataType, Field, Schema, SchemaRef},
    common::{SchemaError, TableReference, tree_node::TreeNode},
    error::DataFusionError,
    execution::{SessionState, context::SQLOptions},
    logical_expr::LogicalPlan,
    physical_plan::{ExecutionPlan, ExecutionPlanProperties, execute_stream, joins::HashJoinExec},
    prelude::SessionContext,
};
use futures::{StreamExt, TryStreamExt, stream};
use indexmap::IndexMap;
use reportq_catalog::{did_you_mean, presentation::QUOTIENT};
use reportq_failure::ErrorCode;
use reportq_table::{Batches, Column, Located, OpenTable, Result, Run, SourceError, conform, name};

use crate::{Statement, provider::Provider, session};

/// By the name that the definition gives.
pub type Tables = IndexMap<String, OpenTable>;

pub struct Planned {
    pub schema: SchemaRef,
    plan: Arc<dyn ExecutionPlan>,
    state: SessionState,
    /// Why columns that the SQL names are text, which may explain an error.
    remarks: String,
}

/// A table that has no rows to tell its columns gains the ones that the SQL names.
pub async fn plan(run: &Run, statement: &Statement, tables: &mut Tables) -> Result<Planned, Located> {
    let readers = tables.values().filter_map(|table| table.reader.as_ref());
    let context = SessionContext::new_with_state(session::new(run, readers.map(|reader| reader.row_bytes()).sum())?);
    let logical = loop {
        match logical_plan(&context, statement, tables).await {
            Err(error) if add_missing_column(&error, statement, tables) => {}
            outcome => break outcome.map_err(|error| explain(error, statement, tables))?,
        }
    };
    let mut state = context.state();
    if !reorders_rows(&logical) {
        state.config_mut().options_mut().execution.target_partitions = 1;
    }
    let plan = state.create_physical_plan(&logical).await.map_err(|error| explain(error, statement, tables))?;
    let remarks = remarks(statement, tables);
    Ok(Planned { schema: result_schema(&plan.schema(), statement, tables), plan, state, remarks })
}

async fn logical_plan(
    context: &SessionContext,
    statement: &Statement,
    tables: &Tables,
) -> Result<LogicalPlan, DataFusionError> {
    for (written, table) in tables {
        let reference = TableReference::bare(name::key(written));
        context.deregister_table(reference.clone())?;
        context.register_table(reference, Arc::new(Provider::new(table.clone())))?;
    }
    let plan = context.state().statement_to_plan(statement.tree()).await?;
    SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false).verify_plan(&plan)?;
    Ok(plan)
}

/// Other plans run as one stream, so that an export keeps the order of its source.
fn reorders_rows(plan: &LogicalPlan) -> bool {
    use LogicalPlan::{Aggregate, Distinct, Join, Sort};
    plan.exists(|node| Ok(matches!(node, Aggregate(_) | Distinct(_) | Join(_) | Sort(_)))).unwrap_or(false)
}

fn missing_column(error: &DataFusionError) -> Option<&datafusion::common::Column> {
    match error.iter().next()?.find_root() {
        DataFusionError::SchemaError(error, _) => match &**error {
            SchemaError::FieldNotFound { field, .. } => Some(field),
            _ => None,
        },
        _ => None,
    }
}

fn add_missing_column(error: &DataFusionError, statement: &Statement, tables: &mut Tables) -> bool {
    let Some(column) = missing_column(error) else { return false };
    let owner = column.relation.as_ref().and_then(|relation| statement.table_called(relation.table()));
    let open_ended = tables.iter_mut().find(|(written, table)| {
        table.reader.is_none()
            && table.column(&column.name).is_none()
            && owner.is_none_or(|owner| name::key(written) == owner)
    });
    open_ended.map(|(_, table)| table.columns.push(Column::new(&column.name, DataType::Null))).is_some()
}

fn named_columns<'a>(statement: &'a Statement, tables: &'a Tables) -> impl Iterator<Item = &'a Column> {
    tables
        .values()
        .flat_map(|table| &table.columns)
        .filter(|column| statement.line_of(&name::key(&column.name)).is_some())
}

fn remarks(statement: &Statement, tables: &Tables) -> String {
    let remarks = named_columns(statement, tables).filter_map(|column| column.remark.as_ref());
    remarks.take(3).map(|remark| format!(" ({})", remark.text)).collect()
}

fn explain(error: DataFusionError, statement: &Statement, tables: &Tables) -> Located {
    let span = error.iter().next().and_then(DataFusionError::diagnostic).and_then(|diagnostic| diagnostic.span);
    let line = span.map(|span| span.start.line as usize).filter(|line| *line > 0);
    if let Some(column) = missing_column(&error) {
        let known: Vec<_> =
            tables.values().flat_map(|table| &table.columns).map(|column| column.name.as_str()).collect();
        let others = known.iter().filter(|known| name::key(known) != column.name);
        let (written, hint) = (column.flat_name(), did_you_mean(&column.name, others));
        let error = SourceError::sql(format!(
            "there is no column `{written}` here; the tables have {:.600}{hint}",
            known.join(", ")
        ));
        return Located { error, line: line.or(statement.line_of(&column.name)) };
    }
    let mut error = SourceError::from(error);
    if error.code == ErrorCode::SqlError {
        // A column that could not be typed is the likelier cause of a type error.
        if let Some(trouble) = named_columns(statement, tables).find_map(|column| column.trouble.clone()) {
            return trouble.into();
        }
        error.detail =
            format!("{:.1000}{}", error.detail.replace("datafusion.public.", ""), remarks(statement, tables));
    }
    Located { error, line }
}

fn result_schema(planned: &Schema, statement: &Statement, tables: &Tables) -> SchemaRef {
    let columns = tables.values().flat_map(|table| &table.columns).rev();
    let written: HashMap<_, _> = columns.map(|column| (name::key(&column.name), column.name.as_str())).collect();
    let spelling = |field: &Arc<Field>| {
        let in_tables = || written.get(field.name()).copied();
        statement.header(field.name()).or_else(in_tables).unwrap_or(field.name()).to_owned()
    };
    let headers = name::distinct(planned.fields().iter().map(spelling).collect());
    let fields = headers.into_iter().zip(planned.fields()).map(|(header, field)| {
        let kind = if field.data_type().is_null() { DataType::Utf8 } else { field.data_type().clone() };
        let mark = statement.is_quotient(field.name()).then(|| (QUOTIENT.to_owned(), String::new()));
        Field::new(header, kind, true).with_metadata(HashMap::from_iter(mark))
    });
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

impl Planned {
    pub fn has_hash_join(&self) -> bool {
        self.plan.exists(|node| Ok(node.name() == HashJoinExec::static_name())).unwrap_or(false)
    }

    pub fn execute(self) -> Batches {
        let Self { schema, plan, state, remarks } = self;
        let task = state.task_ctx();
        let started = if state.config().target_partitions() == 1 {
            // The arms of a `union all` follow one another.
            let partitions = 0..plan.output_partitioning().partition_count();
            stream::iter(partitions).map(move |partition| plan.execute(partition, task.clone())).boxed()
        } else {
            stream::once(async { execute_stream(plan, task) }).boxed()
        };
        let explain = move |error: DataFusionError| match SourceError::from(error) {
            error if error.code == ErrorCode::SqlError => SourceError { detail: error.detail + &remarks, ..error },
            error => error,
        };
        let batches =
            started.try_flatten().map_err(explain).try_filter(|batch| std::future::ready(batch.num_rows() > 0));
        batches
            .map(move |batch| {
                batch.and_then(|batch| conform::batch(&schema, batch.columns().to_vec(), batch.num_rows()))
            })
            .boxed()
    }
}
