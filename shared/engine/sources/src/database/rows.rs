//! A database's result as a table. Its first rows settle the types, and the rest stream.

use std::{
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Poll, ready},
};

use bytes::Bytes;
use chrono_tz::Tz;
use datafusion::{
    arrow::{array::RecordBatch, datatypes::DataType},
    common::runtime::SpawnedTask,
};
use futures::{FutureExt, StreamExt, TryStreamExt, future::BoxFuture, stream};
use reportq_spool::Spool;
use reportq_table::{
    Column, OddValue, OpenTable, Opening, Part, Remark, Remedy, Result, Scan, SourceError, TableReader, conform, name,
};

use super::{
    Turn,
    arrays::Decoded,
    block::{Block, Blocks, Cell},
};

const BLOCKS_AHEAD: usize = 3;

/// Learns one column's type from its values, and reads them.
pub trait ColumnReader: Clone + Send + Sync + 'static {
    /// The server tells only after the last row whether it has cut or misread a value.
    const WARNS_AT_THE_END: bool = false;

    fn measure(&mut self, cell: &[u8]);

    /// Any value may change its type, so the last must be seen before the first is read.
    fn needs_every_value(&self) -> bool {
        false
    }

    fn column(&self, name: &str, zone: Tz) -> Column;

    /// It holds something that the server must send in another form.
    fn needs_new_query(&self) -> bool {
        false
    }

    /// The cells as `wanted`, or as a type that can be cast to it.
    fn read(&self, cells: &[Cell], wanted: &DataType, zone: Tz) -> Decoded;
}

/// A column that is text because of a value that its own type has no place for.
pub fn text_because_of(cause: &str, name: &str, data_type: DataType) -> Column {
    let text = format!("column `{name}` holds {cause}, so it is text");
    let advice = "which has another order; leave such rows out, or sort, in the table's `query`";
    let unordered = Some(SourceError::data(format!("{text}, {advice}")));
    Column { remark: Some(Remark { text, is_warning: true }), unordered, ..Column::new(name, data_type) }
}

/// The columns of a result.
pub struct Heading<R> {
    table: String,
    names: Vec<String>,
    pub readers: Vec<R>,
    zone: Tz,
}

impl<R: ColumnReader> Heading<R> {
    pub fn new(opening: Opening, columns: impl Iterator<Item = (String, R)>) -> Self {
        let (names, mut readers): (Vec<_>, Vec<_>) = columns.unzip();
        for odd in opening.run.learned.odd_values.iter().filter(|odd| odd.table == opening.name) {
            readers.get_mut(odd.column).into_iter().for_each(|reader| reader.measure(&odd.cell));
        }
        Self { table: opening.name.to_owned(), names: name::distinct(names), readers, zone: opening.run.timezone }
    }

    /// For `check`, which runs no query.
    pub fn without_rows(self, opening: Opening) -> Result<OpenTable> {
        let mut columns = self.columns(opening);
        for (column, reader) in columns.iter_mut().zip(&self.readers) {
            column.type_in_words = (reader.needs_every_value() && column.data_type.is_decimal())
                .then_some("decimal, whose scale comes from the values");
        }
        conform::declare(&mut columns, opening.table, self.zone)?;
        let reader = Arc::new(SpooledRows { heading: self, spool: Spool::default(), rest: None, row_bytes: 0 });
        Ok(OpenTable { columns, rows: Some(0), reader: Some(reader) })
    }

    pub async fn with_rows(mut self, opening: Opening<'_>, mut blocks: Blocks, turn: Turn) -> Result<OpenTable> {
        let is_wanted: Vec<_> = self.names.iter().map(|name| opening.wanted.includes(&name::key(name))).collect();
        let needs_all = turn == Turn::Earlier
            || opening.is_reread
            || self.readers.iter().zip(&is_wanted).any(|(reader, is_wanted)| *is_wanted && reader.needs_every_value());
        let (mut spool, mut rest, mut rows, mut row_bytes) = (Spool::default(), None, 0, 0);
        while let Some(bytes) = blocks.try_next().await? {
            let count = self.measure(&Block::new(&bytes, is_wanted.len()), &is_wanted)?;
            (rows, row_bytes) = (rows + count, row_bytes.max(bytes.len() / count.max(1)));
            spool.push(bytes)?;
            if spool.is_memory_full() && !needs_all {
                rest = Some(Rest { state: Mutex::new(Ok(Some(blocks))), is_taken: false.into() });
                break;
            }
        }
        let mut columns = self.columns(opening);
        conform::declare(&mut columns, opening.table, self.zone)?;
        // Of a result that is still arriving, only this is known: it is large.
        let rows = if rest.is_some() { rows * 1000 } else { rows };
        let reader = Arc::new(SpooledRows { heading: self, spool, rest, row_bytes });
        Ok(OpenTable { columns, rows: Some(rows), reader: Some(reader) })
    }

    fn measure(&mut self, block: &Block, is_wanted: &[bool]) -> Result<usize> {
        for column in (0..self.readers.len()).filter(|column| is_wanted[*column]) {
            for cell in block.column(column).iter().flatten() {
                self.readers[column].measure(cell);
                if self.readers[column].needs_new_query() {
                    return Err(self.start_over(column, cell));
                }
            }
        }
        Ok(block.rows)
    }

    fn columns(&self, opening: Opening) -> Vec<Column> {
        let mut columns: Vec<_> =
            self.readers.iter().zip(&self.names).map(|(reader, name)| reader.column(name, self.zone)).collect();
        // With no `sql`, nothing is computed from the text.
        for remark in columns.iter_mut().filter_map(|column| column.remark.as_mut()) {
            remark.is_warning &= opening.run.definition.sections.iter().any(|section| section.sql.is_some());
        }
        columns
    }

    fn start_over(&self, column: usize, cell: &[u8]) -> SourceError {
        let odd = OddValue { table: self.table.clone(), column, cell: cell.to_vec() };
        let why = format!(
            "column `{}` holds a value that its type has no place for; cast it to text in the query",
            self.names[column]
        );
        SourceError::data(why).with_remedy(Remedy::OddValue(odd))
    }

    /// A value that would have changed the type, had it come early, does so now at the price of a new start.
    fn misfit(&self, column: usize, cells: &[Cell], what: &str) -> SourceError {
        let (name, reader) = (&self.names[column], &self.readers[column]);
        let settled = reader.column(name, self.zone).data_type;
        let changes_type = |cell: &&&[u8]| {
            let mut reader = reader.clone();
            reader.measure(cell);
            reader.needs_new_query() || reader.column(name, self.zone).data_type != settled
        };
        match cells.iter().flatten().find(changes_type) {
            Some(cell) => self.start_over(column, cell),
            None => SourceError::data(format!("column `{name}` holds {what}")),
        }
    }

    fn batch(&self, bytes: &[u8], scan: &Scan) -> Result<RecordBatch> {
        let block = Block::new(bytes, self.readers.len());
        let arrays = scan.columns.iter().zip(scan.schema.fields()).map(|(at, field)| {
            let cells = block.column(*at);
            self.readers[*at].read(cells, field.data_type(), self.zone).map_err(|what| self.misfit(*at, cells, &what))
        });
        conform::batch(&scan.schema, arrays.collect::<Result<_>>()?, block.rows)
    }
}

struct SpooledRows<R> {
    heading: Heading<R>,
    spool: Spool,
    rest: Option<Rest>,
    row_bytes: usize,
}

/// What follows the spool, which can be read once.
struct Rest {
    /// An error is kept, since whoever read ahead to it may have been dropped with it.
    state: Mutex<Result<Option<Blocks>>>,
    is_taken: AtomicBool,
}

impl Rest {
    fn state(&self) -> MutexGuard<'_, Result<Option<Blocks>>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn poll_next(&self, context: &mut std::task::Context) -> Poll<Option<Result<Bytes>>> {
        let mut state = self.state();
        let Ok(Some(blocks)) = &mut *state else { return Poll::Ready(None) };
        let next = ready!(blocks.poll_next_unpin(context));
        match &next {
            Some(Ok(_)) => {}
            Some(Err(error)) => *state = Err(error.clone()),
            None => *state = Ok(None),
        }
        Poll::Ready(next)
    }

    async fn drain(&self) -> Result<()> {
        let unread = std::mem::replace(&mut *self.state(), Ok(None))?;
        stream::iter(unread).flatten().try_for_each(async |_| Ok(())).await
    }
}

impl<R: ColumnReader> SpooledRows<R> {
    fn blocks(self: Arc<Self>) -> Blocks {
        if self.rest.as_ref().is_some_and(|rest| rest.is_taken.swap(true, Relaxed)) {
            let twice = SourceError::sql("the SQL reads a database's table twice; join in its `query` instead");
            return stream::iter([Err(twice)]).boxed();
        }
        let rows = self.clone();
        let rest = stream::poll_fn(move |context| {
            rows.rest.as_ref().map_or(Poll::Ready(None), |rest| rest.poll_next(context))
        });
        stream::iter(0..self.spool.len()).map(move |index| Ok(self.spool.block(index)?)).chain(rest).boxed()
    }
}

impl<R: ColumnReader> TableReader for SpooledRows<R> {
    fn row_bytes(&self) -> usize {
        self.row_bytes
    }

    fn parts(self: Arc<Self>, scan: Scan) -> Vec<Part> {
        vec![Box::new(move || {
            let (rows, scan) = (self.clone(), scan.clone());
            let decode = move |bytes: Result<Bytes>| {
                let (rows, scan) = (rows.clone(), scan.clone());
                async { SpawnedTask::spawn(async move { rows.heading.batch(&bytes?, &scan) }).join().await? }
            };
            self.clone().blocks().map(decode).buffered(BLOCKS_AHEAD).boxed()
        })]
    }

    fn confirm(&self) -> BoxFuture<'_, Result<()>> {
        match self.rest.as_ref().filter(|_| R::WARNS_AT_THE_END) {
            Some(rest) => rest.drain().boxed(),
            None => std::future::ready(Ok(())).boxed(),
        }
    }
}
