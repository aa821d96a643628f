//! Shares the memory budget among a query's operators.

use std::fmt;

use datafusion::{
    common::Result,
    execution::memory_pool::{
        FairSpillPool, MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation, UnboundedMemoryPool,
    },
};

/// A merge holds a few batches of each run, and their keys.
const RUN_BYTES: usize = 12 << 20;

/// How many spilled runs are merged at once, by a sort that has `bytes` of the budget. Fewer take more passes.
pub(crate) fn merge_fan_in(bytes: usize) -> usize {
    (bytes / RUN_BYTES).clamp(4, 16)
}

/// Merges stand outside the budget. They are what frees it, so in a pool that sorts have filled they would fail.
#[derive(Debug)]
pub(crate) struct Budget {
    bounded: FairSpillPool,
    merges: UnboundedMemoryPool,
}

impl Budget {
    pub fn new(bytes: usize) -> Self {
        Self { bounded: FairSpillPool::new(bytes), merges: UnboundedMemoryPool::default() }
    }

    fn pool_of(&self, consumer: &MemoryConsumer) -> &dyn MemoryPool {
        let name = consumer.name();
        let is_merge = name.starts_with("ExternalSorterMerge") || name.starts_with("SortPreservingMerge");
        if is_merge || name.contains("[Merge ") { &self.merges } else { &self.bounded }
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.bounded, f)
    }
}

impl MemoryPool for Budget {
    fn name(&self) -> &str {
        "budget"
    }

    fn register(&self, consumer: &MemoryConsumer) {
        self.pool_of(consumer).register(consumer);
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        self.pool_of(consumer).unregister(consumer);
    }

    fn grow(&self, reservation: &MemoryReservation, additional: usize) {
        self.pool_of(reservation.consumer()).grow(reservation, additional);
    }

    fn shrink(&self, reservation: &MemoryReservation, bytes: usize) {
        self.pool_of(reservation.consumer()).shrink(reservation, bytes);
    }

    fn try_grow(&self, reservation: &MemoryReservation, additional: usize) -> Result<()> {
        // An operator that holds nothing has nothing to spill, so a refusal would only fail the query.
        if reservation.consumer().can_spill() && reservation.size() == 0 {
            self.grow(reservation, additional);
            return Ok(());
        }
        self.pool_of(reservation.consumer()).try_grow(reservation, additional)
    }

    fn reserved(&self) -> usize {
        self.bounded.reserved() + self.merges.reserved()
    }

    fn memory_limit(&self) -> MemoryLimit {
        self.bounded.memory_limit()
    }
}
