use std::io;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

/// Reads one process's resident memory.
pub(crate) struct Gauge {
    system: System,
    id: Pid,
}

impl Gauge {
    pub fn of(id: u32) -> io::Result<Self> {
        let system = System::new().map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self { system, id: Pid::from_u32(id) })
    }

    /// Zero once the process is gone.
    pub fn bytes(&mut self) -> usize {
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_memory();
        self.system.refresh_processes_specifics(ProcessesToUpdate::Some(&[self.id]), true, wanted);
        self.system.process(self.id).map_or(0, |process| process.memory() as usize)
    }
}
