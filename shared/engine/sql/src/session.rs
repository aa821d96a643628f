use std::sync::Arc;

use datafusion::{
    execution::{
        SessionState, SessionStateBuilder,
        disk_manager::{DiskManagerBuilder, DiskManagerMode},
        runtime_env::RuntimeEnvBuilder,
    },
    prelude::SessionConfig,
};
use reportq_table::{Joins, Result, Run, batch_rows, cores};

use crate::memory;

/// With less than this each, sorts that run side by side cannot merge what they spilled.
const PARTITION_BYTES: usize = 64 << 20;

pub(crate) fn new(run: &Run, row_bytes: usize) -> Result<SessionState> {
    // DataFusion plans a merge join only where there are several partitions.
    let least_partitions = if run.learned.joins == Joins::Spilling { 2 } else { 1 };
    let partitions = cores().min(run.memory_budget / PARTITION_BYTES).max(least_partitions);
    let mut config = SessionConfig::new().with_target_partitions(partitions).with_batch_size(batch_rows(row_bytes));
    let options = config.options_mut();
    options.optimizer.prefer_hash_join = run.learned.joins == Joins::InMemory;
    options.execution.time_zone = Some(run.timezone.name().parse()?);
    options.execution.sort_spill_reservation_bytes =
        options.execution.sort_spill_reservation_bytes.min(run.memory_budget / 8);

    let pool = Arc::new(memory::Budget::new(run.memory_budget));
    let disk = DiskManagerBuilder::default()
        .with_mode(DiskManagerMode::Directories(vec![run.scratch.clone()]))
        .with_max_spill_merge_fan_in(memory::merge_fan_in(run.memory_budget / partitions));
    let runtime = RuntimeEnvBuilder::new().with_memory_pool(pool).with_disk_manager_builder(disk).build_arc()?;
    let mut session =
        SessionStateBuilder::new().with_config(config).with_runtime_env(runtime).with_default_features().build();
    session.mark_start_execution();
    Ok(session)
}
