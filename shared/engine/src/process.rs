//! The parent's hold on one process of the engine: it sends a task, watches the memory, and tells why it died.

mod command;

use std::{convert::Infallible, io, process::ExitStatus, sync::atomic::Ordering::Relaxed, time::Duration};

use reportq_failure::{ErrorCode, Failure};
use reportq_formats::WriteError;
use reportq_reports::{Chunk, Output};
use reportq_table::{Remedy, SourceError};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Split},
    process::{Child, ChildStderr, ChildStdin, ChildStdout},
    time::{sleep, timeout},
};

use crate::{
    budget::Memory,
    gauge::Gauge,
    protocol::{Frame, Notice, Outcome, Task},
};

const WATCH_EVERY: Duration = Duration::from_millis(20);
/// For cancelling database queries. A process that has none ends at once.
const GRACE: Duration = Duration::from_millis(1500);
/// A larger process is ended after its task, since an allocator seldom gives memory back.
const MAX_IDLE_BYTES: usize = 256 << 20;
const SIGKILL: i32 = 9;

pub(crate) struct Process {
    child: Child,
    tasks: ChildStdin,
    frames: BufReader<ChildStdout>,
    log: Log,
    gauge: Gauge,
    is_reusable: bool,
}

/// The child's standard error.
struct Log {
    lines: Split<BufReader<ChildStderr>>,
    /// The last two, which is how many a stack overflow or a failed allocation takes.
    last: [String; 2],
}

enum Break {
    Pipe(io::Error),
    Failed(Failure),
}

impl Process {
    pub fn start() -> io::Result<Self> {
        let mut child = command::engine()?.spawn()?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take(), child.id());
        let (Some(tasks), Some(frames), Some(log), Some(id)) = pipes else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        command::widen(&frames);
        let log = Log { lines: BufReader::new(log).split(b'\n'), last: Default::default() };
        Ok(Self { child, tasks, frames: BufReader::new(frames), log, gauge: Gauge::of(id)?, is_reusable: true })
    }

    /// Whether it is new or its last task went well, and it has stayed alive since.
    pub fn is_reusable(&mut self) -> bool {
        self.is_reusable && matches!(self.child.try_wait(), Ok(None))
    }

    /// A check has no `output`.
    pub async fn perform(&mut self, task: &Task, output: Option<&Output>, memory: Memory) -> Result<Outcome, Failure> {
        (self.is_reusable, self.log.last) = (false, Default::default());
        let Self { tasks, frames, log, gauge, .. } = self;
        let mut used = 0;
        let ended = tokio::select! {
            biased;
            never = log.relay() => match never {},
            () = passes_limit(gauge, memory.limit, &mut used) => return Err(too_large(memory)),
            ended = exchange(task, tasks, frames, output) => ended,
        };
        match ended {
            Ok((outcome, is_idle)) => {
                let went_well = matches!(
                    outcome,
                    Outcome::Checked(_) | Outcome::Rendered(_) | Outcome::Needs(Remedy::RunQueries(_), _)
                );
                self.is_reusable = went_well && is_idle && self.gauge.bytes() <= MAX_IDLE_BYTES;
                Ok(outcome)
            }
            Err(Break::Failed(failure)) => Err(failure),
            Err(Break::Pipe(cause)) => Err(self.cause_of_death(cause, used > memory.budget, memory).await),
        }
    }

    async fn cause_of_death(&mut self, cause: io::Error, was_large: bool, memory: Memory) -> Failure {
        let died = async {
            while self.log.relay_line().await {}
            self.child.wait().await
        };
        let Ok(Ok(status)) = timeout(GRACE, died).await else {
            return Failure::new(ErrorCode::Internal, format!("the engine's process gave no answer: {cause}"));
        };
        let last_words = self.log.last.join(" ");
        match signal(status) {
            _ if last_words.contains("memory allocation of") => too_large(memory),
            Some(SIGKILL) if was_large => too_large(memory),
            // Another report may have taken the machine's memory, so this one is tried again.
            Some(SIGKILL) => Failure::new(ErrorCode::WorkerLost, "the engine's process was killed from outside"),
            _ => Failure::new(ErrorCode::Internal, format!("the engine crashed, with {status}. {}", last_words.trim())),
        }
    }

    /// Closing its input has it cancel its database queries and end, whatever its other threads are doing.
    pub async fn end(self, limit: usize) {
        let Self { mut child, tasks, frames, mut log, mut gauge, .. } = self;
        drop((tasks, frames));
        // One that was stopped for its memory may still be growing.
        let (ceiling, mut used) = (limit + limit / 16, 0);
        tokio::select! {
            never = log.relay() => match never {},
            _ = child.wait() => return,
            () = sleep(GRACE) => {}
            () = passes_limit(&mut gauge, ceiling, &mut used) => {}
        }
        if let Err(error) = child.kill().await {
            tracing::error!(%error, "the engine's process could not be killed");
        }
    }
}

async fn exchange(
    task: &Task,
    tasks: &mut ChildStdin,
    frames: &mut BufReader<ChildStdout>,
    output: Option<&Output>,
) -> Result<(Outcome, bool), Break> {
    let json = serde_json::to_vec(task).map_err(|cause| Break::Failed(Failure::new(ErrorCode::Internal, cause)))?;
    tasks.write_all(&json).await.map_err(Break::Pipe)?;
    loop {
        match (Frame::read(frames).await.map_err(Break::Pipe)?, output) {
            (Frame::Notice(Notice::Done { outcome, is_idle }), _) => return Ok((outcome, is_idle)),
            (Frame::Notice(Notice::Rows(rows)), Some(output)) => output.rows.store(rows, Relaxed),
            (Frame::File(bytes), Some(output)) => {
                output.chunks.send(Chunk::Bytes(bytes)).await.map_err(|_| Break::Failed(WriteError::closed().0))?;
            }
            (_, None) => {}
        }
    }
}

/// `peak` is the most that was seen so far.
async fn passes_limit(gauge: &mut Gauge, limit: usize, peak: &mut usize) {
    while *peak <= limit {
        sleep(WATCH_EVERY).await;
        *peak = gauge.bytes().max(*peak);
    }
}

fn too_large(memory: Memory) -> Failure {
    let mut error = SourceError::out_of_memory("the report");
    error.detail += &format!(". Its process may hold {} MiB in all", memory.limit >> 20);
    error.into()
}

#[cfg(unix)]
fn signal(status: ExitStatus) -> Option<i32> {
    std::os::unix::process::ExitStatusExt::signal(&status)
}

#[cfg(not(unix))]
fn signal(_: ExitStatus) -> Option<i32> {
    None
}

impl Log {
    async fn relay(&mut self) -> Infallible {
        while self.relay_line().await {}
        std::future::pending().await
    }

    /// Gives whether there may be more.
    async fn relay_line(&mut self) -> bool {
        let Ok(Some(line)) = self.lines.next_segment().await else { return false };
        let line = String::from_utf8_lossy(&line);
        match line.trim().split_once(' ') {
            None => {}
            Some(("TRACE" | "DEBUG" | "INFO", text)) => tracing::debug!("{text}"),
            Some(("WARN", text)) => tracing::warn!("{text}"),
            Some(_) => {
                tracing::error!("{line}");
                self.last = [std::mem::take(&mut self.last[1]), line.into_owned()];
            }
        }
        true
    }
}
