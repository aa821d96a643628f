//! How much memory one report may hold.

use bytesize::ByteSize;
use reportq_reports::setting;
use sysinfo::System;

const ON_A_LAPTOP: usize = 2 << 30;
/// The rest is for batches in flight, the writers and the upload, which DataFusion does not count.
const BUDGET_PERCENT_OF_MACHINE: usize = 50;
/// The rest is for the parent, and for what the child takes between two looks at it.
const LIMIT_PERCENT_OF_MACHINE: usize = 85;
/// For the program itself and the writers, which a small budget does not make smaller.
const OVERHEAD: usize = 256 << 20;
const LEAST_LIMIT: usize = 512 << 20;

#[derive(Clone, Copy)]
pub(crate) struct Memory {
    /// Past it, sorts, joins and aggregates spill to disk.
    pub budget: usize,
    /// Past it, the engine's process is ended.
    pub limit: usize,
}

impl Memory {
    pub fn from_env() -> Result<Self, String> {
        let lambda = setting::<usize>("AWS_LAMBDA_FUNCTION_MEMORY_SIZE")?.map(|mib| mib << 20);
        let machine = lambda.or_else(machine_bytes).unwrap_or(usize::MAX);
        let share = machine / 100 * BUDGET_PERCENT_OF_MACHINE;
        let given = setting::<ByteSize>("REPORTQ_MEMORY_BUDGET")?.map(|size| size.as_u64() as usize);
        let budget = given.unwrap_or(if lambda.is_some() { share } else { share.min(ON_A_LAPTOP) });
        let limit = budget.saturating_mul(2).saturating_add(OVERHEAD).max(LEAST_LIMIT);
        Ok(Self { budget, limit: limit.min(machine / 100 * LIMIT_PERCENT_OF_MACHINE) })
    }
}

/// In a container, what the container may have.
fn machine_bytes() -> Option<usize> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    let bytes = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
    (bytes > 0).then_some(bytes as usize)
}
