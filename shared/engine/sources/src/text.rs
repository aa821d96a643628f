//! Tables whose values are text until the whole table has been seen: CSV, XLSX, JSON, inline rows and DynamoDB items.
//!
//! Each is cut into grids, and gone through twice on all cores: once to decide the types, once to make the batches.

mod build;
pub(crate) mod csv;
mod date;
mod evidence;
mod grid;
pub(crate) mod json;
mod layout;
mod number;
mod reading;
mod rules;
mod survey;
pub(crate) mod xlsx;

use std::{
    collections::HashMap,
    io::{self, Read},
    sync::Arc,
};

use datafusion::common::runtime::SpawnedTask;
use futures::{StreamExt, stream, stream::BoxStream};
use reportq_catalog::table::FileSource;
use reportq_table::{OpenTable, Opening, Part, Result, Scan, SourceError, TableReader, conform, cores, name, wrapped};
use tokio::sync::mpsc;

pub(crate) use self::rules::Rules;
use self::{grid::Grid, reading::Reading};

/// Small enough for a grid to stay in a core's cache.
pub(crate) const CHUNK_BYTES: usize = 512 << 10;
const MAX_ROW_BYTES: usize = 64 << 20;

/// Work that can be done on any thread.
pub(crate) type GridTask = Box<dyn FnOnce() -> Result<Grid> + Send>;

/// Blocks while the workers are busy, and fails once nobody wants the rows.
pub(crate) type Emit<'a> = dyn FnMut(GridTask) -> Result<()> + 'a;

pub(crate) trait Producer: Send + Sync {
    /// Cuts the table into tasks, in the order of its rows. It runs on a thread that may block.
    fn produce(&self, rules: &Arc<Rules>, emit: &mut Emit) -> Result<()>;
}

/// One file, about to be read.
pub(crate) struct Input<'a> {
    pub name: &'a str,
    pub source: &'a FileSource,
    pub rules: &'a Arc<Rules>,
    pub bytes: &'a mut dyn Read,
}

pub(crate) fn unreadable(name: &str, error: &io::Error) -> SourceError {
    wrapped(error).unwrap_or_else(|| SourceError::data(format!("{name} is damaged or cut short: {error}")))
}

pub(crate) async fn open(opening: Opening<'_>, producer: Arc<dyn Producer>) -> Result<OpenTable> {
    let rules = Arc::new(Rules::new(opening));
    let (wanted, shared) = (opening.wanted.clone(), rules.clone());
    let stretches = each_grid(&producer, &rules, move |grid| {
        layout::check_subtotals(&grid, &shared).map(|()| survey::of(&grid, &wanted, &shared))
    });
    let found = survey::gather(stretches, &rules).await?;
    if found.is_shapeless() {
        return Ok(opening.without_rows());
    }
    let (rows, row_bytes) = (found.rows, found.row_bytes);
    let (columns, readings): (Vec<_>, Vec<_>) = found.decide(opening.table, &rules)?.into_iter().unzip();
    let readings = columns.iter().map(|column| name::key(&column.name)).zip(readings).collect();
    Ok(OpenTable { columns, rows: Some(rows), reader: Some(Arc::new(Text { producer, rules, readings, row_bytes })) })
}

struct Text {
    producer: Arc<dyn Producer>,
    rules: Arc<Rules>,
    readings: Vec<(String, Reading)>,
    row_bytes: usize,
}

impl TableReader for Text {
    fn row_bytes(&self) -> usize {
        self.row_bytes
    }

    fn parts(self: Arc<Self>, scan: Scan) -> Vec<Part> {
        vec![Box::new(move || {
            let (table, scan) = (self.clone(), scan.clone());
            each_grid(&self.producer, &self.rules, move |grid| {
                let headings = grid.origin.headings.iter().enumerate().rev();
                let positions: HashMap<_, _> = headings.map(|(at, heading)| (&heading.key, at)).collect();
                let readings = scan.columns.iter().map(|at| &table.readings[*at]);
                let arrays = readings
                    .map(|(key, reading)| build::column(&grid, positions.get(key).copied(), reading, &table.rules));
                conform::batch(&scan.schema, arrays.collect::<Result<_>>()?, grid.rows.len())
            })
        })]
    }
}

/// Does `work` on every grid in parallel, and yields the outcomes in order.
fn each_grid<T: Send + 'static>(
    producer: &Arc<dyn Producer>,
    rules: &Arc<Rules>,
    work: impl Fn(Grid) -> Result<T> + Send + Sync + 'static,
) -> BoxStream<'static, Result<T>> {
    let (producer, rules, work) = (producer.clone(), rules.clone(), Arc::new(work));
    let (sender, mut receiver) = mpsc::channel(2 * cores());
    let cutting = SpawnedTask::spawn_blocking(move || {
        producer.produce(&rules, &mut |grid_task| {
            let work = work.clone();
            let task = SpawnedTask::spawn(async move { work(grid_task()?) });
            sender.blocking_send(task).map_err(|_| SourceError::unavailable("the report was stopped"))
        })
    });
    let outcomes = stream::poll_fn(move |context| receiver.poll_recv(context)).then(async |task| task.join().await?);
    let failure = stream::once(async { cutting.join().await? }).filter_map(async |ended| ended.err().map(Err));
    outcomes.chain(failure).boxed()
}
