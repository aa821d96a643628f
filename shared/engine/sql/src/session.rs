use std::sync::Arc;

use datafusion::{
    arrow::datatypes::{DataType, Field, FieldRef, TimeUnit},
    error::DataFusionError,
    execution::{
        SessionState, SessionStateBuilder, SessionStateDefaults,
        disk_manager::{DiskManagerBuilder, DiskManagerMode},
        runtime_env::RuntimeEnvBuilder,
    },
    logical_expr::planner::{ExprPlanner, TypePlanner},
    optimizer::analyzer::Analyzer,
    prelude::SessionConfig,
    sql::sqlparser::ast::{self, ExactNumberInfo, TimezoneInfo},
};
use reportq_table::{Joins, Result, Run, batch_rows, conform, cores};

use crate::{analyze, functions, memory, params};

/// With less than this each, sorts that run side by side cannot merge what they spilled.
const PARTITION_BYTES: usize = 64 << 20;

pub(crate) fn new(run: &Run, row_bytes: usize) -> Result<SessionState> {
    // DataFusion plans a merge join only where there are several partitions.
    let least_partitions = if run.joins == Joins::Spilling { 2 } else { 1 };
    let partitions = cores().min(run.memory_budget / PARTITION_BYTES).max(least_partitions);
    let mut config = SessionConfig::new().with_target_partitions(partitions).with_batch_size(batch_rows(row_bytes));
    let options = config.options_mut();
    options.optimizer.prefer_hash_join = run.joins == Joins::InMemory;
    options.execution.time_zone = Some(run.timezone.name().parse()?);
    options.execution.sort_spill_reservation_bytes =
        options.execution.sort_spill_reservation_bytes.min(run.memory_budget / 8);
    options.sql_parser.parse_float_as_decimal = true;
    options.sql_parser.collect_spans = true;
    options.sql_parser.enable_subquery_sort_elimination = false;

    let pool = Arc::new(memory::Budget::new(run.memory_budget));
    let ours: [Arc<dyn ExprPlanner>; 2] = [Arc::new(params::Binder::new(run)?), Arc::new(functions::Operators)];
    let disk = DiskManagerBuilder::default()
        .with_mode(DiskManagerMode::Directories(vec![run.scratch.clone()]))
        .with_max_spill_merge_fan_in(memory::MERGE_FAN_IN);
    let mut builder = SessionStateBuilder::new()
        .with_config(config)
        .with_runtime_env(RuntimeEnvBuilder::new().with_memory_pool(pool).with_disk_manager_builder(disk).build_arc()?)
        .with_default_features()
        .with_expr_planners(ours.into_iter().chain(SessionStateDefaults::default_expr_planners()).collect())
        .with_type_planner(Arc::new(Types(run.timezone)))
        .with_analyzer_rules(analyze::around(Analyzer::new().rules));
    builder
        .scalar_functions()
        .get_or_insert_default()
        .extend(params::functions().into_iter().chain([functions::mean()]));
    builder.aggregate_functions().get_or_insert_default().push(functions::sum());
    Ok(builder.build())
}

/// As in PostgreSQL, `float` has 64 bits, and a timestamp counts microseconds and so reaches the year 9999.
#[derive(Debug)]
struct Types(chrono_tz::Tz);

impl TypePlanner for Types {
    fn plan_type_field(&self, written: &ast::DataType) -> Result<Option<FieldRef>, DataFusionError> {
        let data_type = match written {
            ast::DataType::Float(ExactNumberInfo::None) => DataType::Float64,
            ast::DataType::Timestamp(None, TimezoneInfo::Tz | TimezoneInfo::WithTimeZone) => {
                conform::instant(TimeUnit::Microsecond, self.0)
            }
            ast::DataType::Timestamp(None, _) => DataType::Timestamp(TimeUnit::Microsecond, None),
            _ => return Ok(None),
        };
        Ok(Some(Arc::new(Field::new("", data_type, true))))
    }
}
