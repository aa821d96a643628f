//! The engine's process: it does one task at a time, and lives only as long as its standard input is open.

use std::{
    env, io, process,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use bytes::Bytes;
use reportq_catalog::Format;
use reportq_failure::{ErrorCode, Failure};
use tokio::{
    runtime::{Builder, Runtime},
    sync::mpsc,
};
use tracing_subscriber::EnvFilter;

use crate::{
    allocator::{self, Keep},
    check,
    gauge::Gauge,
    protocol::{ARGUMENT, Frame, Notice, Outcome, Task, Work},
    render,
};

/// Holds the deepest SQL that the limits allow, in a dev build too. Only the pages that are used take memory.
const STACK_BYTES: usize = 64 << 20;
const CHUNKS_IN_FLIGHT: usize = 2;
const PROGRESS_EVERY: Duration = Duration::from_millis(100);
const IDLE_WITHIN: Duration = Duration::from_millis(50);

/// Every binary that makes an `Engine` calls this first. In the engine's process it never returns.
pub fn serve_if_engine_process() {
    allocator::keep(Keep::Batches);
    if env::args_os().nth(1).is_some_and(|argument| argument == ARGUMENT) {
        let filter = EnvFilter::try_from_env("REPORTQ_LOG").unwrap_or_else(|_| EnvFilter::new("off,reportq=warn"));
        // The parent logs each line again, with the time and the report.
        tracing_subscriber::fmt()
            .with_env_filter(filter)
            .with_writer(io::stderr)
            .with_ansi(false)
            .without_time()
            .init();
        let Err(error) = serve();
        tracing::error!(%error, "the engine's process ends");
        process::exit(1);
    }
}

fn serve() -> io::Result<std::convert::Infallible> {
    if cfg!(target_os = "linux") {
        // If the machine runs short after all, Linux ends this process and not the parent.
        let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
        // `top` would call it `exe`, after the link that it was started by.
        let _ = std::fs::write("/proc/self/comm", "reportq-engine");
    }
    // A query holds its threads for long stretches, so nothing that must answer runs on them.
    let workers =
        Builder::new_multi_thread().enable_all().thread_name("engine").thread_stack_size(STACK_BYTES).build()?;
    let control = Builder::new_current_thread().enable_all().build()?;
    // A service manager signals every process. The parent gives the report back, which a death here would fail.
    #[cfg(unix)]
    for kind in [tokio::signal::unix::SignalKind::terminate(), tokio::signal::unix::SignalKind::interrupt()] {
        let _context = control.enter();
        drop(tokio::signal::unix::signal(kind)?);
    }
    let tasks = read_tasks()?;
    loop {
        let Ok(task) = tasks.recv() else { return Err(io::ErrorKind::UnexpectedEof.into()) };
        let sent = control.block_on(relay(task, &workers)).and_then(|outcome| {
            let is_idle = becomes_idle(&workers);
            send(Frame::Notice(Notice::Done { outcome, is_idle }))
        });
        if let Err(error) = sent {
            // The thread that reads the input ends the process, once it has cancelled the queries.
            tracing::debug!(%error, "the parent has stopped listening");
        }
    }
}

/// The input closes when the parent wants the work stopped, and when the parent dies.
fn read_tasks() -> io::Result<std::sync::mpsc::Receiver<Task>> {
    let (sender, tasks) = std::sync::mpsc::channel();
    let runtime = Builder::new_current_thread().enable_all().build()?;
    thread::Builder::new().name("tasks".into()).spawn(move || {
        let read = serde_json::Deserializer::from_reader(io::stdin().lock()).into_iter();
        read.map_while(Result::ok).try_for_each(|task| sender.send(task).ok());
        runtime.block_on(reportq_sources::cancel_queries());
        process::exit(0)
    })?;
    Ok(tasks)
}

fn send(frame: Frame) -> io::Result<()> {
    frame.write(&mut io::stdout().lock())
}

/// Passes on the file and the progress while the workers do the task.
async fn relay(task: Task, workers: &Runtime) -> io::Result<Outcome> {
    let (sender, mut chunks) = mpsc::channel(CHUNKS_IN_FLIGHT);
    let (rows, mut ticks) = (Arc::new(AtomicU64::new(0)), tokio::time::interval(PROGRESS_EVERY));
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    ticks.reset();
    let (format, budget) = match &task.work {
        Work::Render(rendering) => (Some(rendering.options.format), rendering.memory_budget),
        Work::Check(_) | Work::Describe(_) => (None, usize::MAX),
    };
    let keep = if format == Some(Format::Pdf) { Keep::Little } else { Keep::Batches };
    allocator::keep(keep);
    let mut gauge = Gauge::of(process::id())?;
    let working = workers.spawn(perform(task, sender, rows.clone()));
    loop {
        tokio::select! {
            chunk = chunks.recv() => match chunk {
                Some(bytes) => send(Frame::File(bytes))?,
                None => break,
            },
            _ = ticks.tick() => {
                send(Frame::Notice(Notice::Rows(rows.load(Relaxed))))?;
                if keep == Keep::Little || gauge.bytes() > budget {
                    allocator::give_back_free_pages();
                }
            }
        }
    }
    send(Frame::Notice(Notice::Rows(rows.load(Relaxed))))?;
    let crashed = |panic| Outcome::Failed(Failure::new(ErrorCode::Internal, format!("a fault in reportq: {panic}")));
    let outcome = working.await.unwrap_or_else(crashed);
    // A `limit` can leave a database's query unfinished.
    reportq_sources::settle().await;
    Ok(outcome)
}

async fn perform(task: Task, chunks: mpsc::Sender<Bytes>, rows: Arc<AtomicU64>) -> Outcome {
    let definition = match task.parse_definition() {
        Ok(definition) => Arc::new(definition),
        Err(mistakes) => return Outcome::Failed(crate::parameters::refusal(&mistakes)),
    };
    let Task { root, secrets, aws_keys, work, .. } = task;
    aws_keys.into_iter().for_each(reportq_sources::AwsKeys::adopt);
    match work {
        Work::Check(claims) => Outcome::Checked(check::examine(definition, root, secrets, &claims).await),
        Work::Describe(table) => match check::describe(definition, root, secrets, &table).await {
            Ok(tables) => Outcome::Described(tables),
            Err(error) => Outcome::Failed(error.into()),
        },
        Work::Render(rendering) => {
            render::render(definition, root, secrets, rendering, chunks, rows).await.unwrap_or_else(Outcome::Failed)
        }
    }
}

/// A query whose rows are no longer wanted may keep a thread busy for ever.
fn becomes_idle(workers: &Runtime) -> bool {
    let (metrics, start) = (workers.metrics(), Instant::now());
    let is_parked = |worker| metrics.worker_park_unpark_count(worker) % 2 == 1;
    while !(0..metrics.num_workers()).all(is_parked) {
        if start.elapsed() > IDLE_WITHIN {
            return false;
        }
        thread::sleep(Duration::from_micros(100));
    }
    true
}
