//! The engine's processes that wait for work, so that a small report pays for no start.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use reportq_failure::{ErrorCode, Failure};
use reportq_reports::Output;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use crate::{
    budget::Memory,
    process::Process,
    protocol::{Outcome, Task},
    scratch::Scratch,
};

/// It never holds more than were once at work together. Each ends when its input closes.
pub(crate) struct Pool {
    idle: Mutex<Vec<Process>>,
    pub memory: Memory,
}

/// A process at work. Dropped, it goes back to the pool if its task went well, and is ended otherwise.
pub(crate) struct Loan<'a> {
    pool: &'a Pool,
    process: Option<Process>,
    scratch: Option<Arc<Scratch>>,
    clean_up: &'a TaskTracker,
}

impl Pool {
    pub fn new(memory: Memory) -> Self {
        Self { idle: Mutex::default(), memory }
    }

    /// `scratch` is kept until the process can no longer write to it.
    pub fn lend<'a>(&'a self, scratch: Option<Arc<Scratch>>, clean_up: &'a TaskTracker) -> Loan<'a> {
        Loan { pool: self, process: None, scratch, clean_up }
    }

    /// A process that cannot start is reported when a task needs one.
    pub fn start_one(&self) {
        self.idle().extend(Process::start());
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Process>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self) -> Result<Process, Failure> {
        while let Some(mut process) = self.idle().pop() {
            if process.is_reusable() {
                return Ok(process);
            }
        }
        let unstarted =
            |cause| Failure::new(ErrorCode::WorkerLost, format!("cannot start the engine's process: {cause}"));
        Process::start().map_err(unstarted)
    }
}

impl Loan<'_> {
    pub async fn perform(mut self, task: &Task, output: Option<&Output>) -> Result<Outcome, Failure> {
        self.process.insert(self.pool.take()?).perform(task, output, self.pool.memory).await
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let Some(mut process) = self.process.take() else { return };
        if process.is_reusable() {
            return self.pool.idle().push(process);
        }
        let (scratch, limit) = (self.scratch.take(), self.pool.memory.limit);
        let ending = async move {
            process.end(limit).await;
            drop(scratch);
        };
        self.clean_up.spawn(ending.in_current_span());
    }
}
