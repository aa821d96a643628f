//! PostgreSQL queries, streamed from a read-only transaction.

mod bind;
mod block;
mod cancel;
mod connect;
mod decode;
mod kind;
mod numeric;
mod reader;
mod tls;

use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use chrono_tz::Tz;
use datafusion::common::runtime::SpawnedTask;
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use reportq_catalog::table::PostgresSource;
use reportq_table::{Column, Located, OpenTable, Opening, Part, Result, Scan, SourceError, TableReader, conform, name};

pub use self::cancel::{cancel_queries, settle};
use self::{block::Block, connect::Session, reader::Reader};
use crate::spool::Spool;

const BLOCKS_AHEAD: usize = 3;

pub(crate) async fn open(opening: Opening<'_>, database: &PostgresSource) -> Result<OpenTable, Located> {
    let Opening { run, table, .. } = opening;
    let mut bound = bind::Bound::new(&database.query, run)?;
    let session = Session::open(&database.secret, run).await?;
    if run.definition.is_filtered_by_claim() {
        session.refuse_outer_columns(&database.query).await?;
    }
    let statement = session.prepare(&mut bound, run).await?;
    let names = name::distinct(statement.columns().iter().map(|column| column.name().to_owned()).collect());
    let mut readers: Vec<_> = statement.columns().iter().map(Reader::new).collect();

    let (mut spool, mut rest) = (Spool::default(), None);
    let (mut rows, mut row_bytes) = (0, 0);
    if opening.is_check {
        session.finish().await?;
    } else {
        // A bare `numeric` gets its scale from its values, so the last of them must be seen first.
        let needs_all = opening.is_reread
            || readers
                .iter()
                .zip(&names)
                .any(|(reader, name)| reader.lacks_scale() && opening.wanted.includes(&name::key(name)));
        let mut blocks = block::stream(session, &statement, bound).await?;
        while let Some(bytes) = blocks.try_next().await? {
            let count = measure(&Block::new(&bytes, readers.len()), &mut readers);
            (rows, row_bytes) = (rows + count, row_bytes.max(bytes.len() / count.max(1)));
            spool.push(bytes)?;
            if spool.is_memory_full() && !needs_all {
                rest = Some(blocks);
                break;
            }
        }
    }
    let has_own_sql = run.definition.sql.is_some();
    let mut columns: Vec<Column> =
        readers.iter().zip(&names).map(|(reader, name)| reader.column(name, run.timezone, has_own_sql)).collect();
    conform::declare(&mut columns, table, run.timezone)?;
    // Of a result that is still arriving, only this is known: it is large.
    let rows = if rest.is_some() { rows * 1000 } else { rows };
    let rest = rest.map(|blocks| Mutex::new(Some(blocks)));
    Ok(OpenTable {
        columns,
        rows: Some(rows),
        reader: Some(Arc::new(SpooledRows { spool, rest, readers, names, zone: run.timezone, row_bytes })),
    })
}

fn measure(block: &Block, readers: &mut [Reader]) -> usize {
    for (column, reader) in readers.iter_mut().enumerate() {
        reader.measure(block.column(column));
    }
    block.rows
}

struct SpooledRows {
    spool: Spool,
    /// What follows the spool, which can be read once.
    rest: Option<Mutex<Option<BoxStream<'static, Result<Bytes>>>>>,
    readers: Vec<Reader>,
    names: Vec<String>,
    zone: Tz,
    row_bytes: usize,
}

impl SpooledRows {
    fn blocks(self: Arc<Self>) -> BoxStream<'static, Result<Bytes>> {
        let rest = match self.rest.as_ref().map(|rest| rest.lock().unwrap_or_else(PoisonError::into_inner).take()) {
            None => stream::empty().boxed(),
            Some(Some(blocks)) => blocks,
            Some(None) => {
                return stream::iter([Err(SourceError::sql(
                    "the SQL reads a PostgreSQL table twice; join in its `query` instead",
                ))])
                .boxed();
            }
        };
        stream::iter(0..self.spool.len()).map(move |index| self.spool.block(index)).chain(rest).boxed()
    }

    fn batch(&self, bytes: &[u8], scan: &Scan) -> Result<datafusion::arrow::array::RecordBatch> {
        let block = Block::new(bytes, self.readers.len());
        let arrays = scan.columns.iter().zip(scan.schema.fields()).map(|(at, field)| {
            self.readers[*at].read(
                &block.column(*at).collect::<Vec<_>>(),
                field.data_type(),
                &self.names[*at],
                self.zone,
            )
        });
        conform::batch(&scan.schema, arrays.collect::<Result<_>>()?, block.rows)
    }
}

impl TableReader for SpooledRows {
    fn row_bytes(&self) -> usize {
        self.row_bytes
    }

    fn parts(self: Arc<Self>, scan: Scan) -> Vec<Part> {
        vec![Box::new(move || {
            let (rows, scan) = (self.clone(), scan.clone());
            let decode = move |bytes: Result<Bytes>| {
                let (rows, scan) = (rows.clone(), scan.clone());
                async { SpawnedTask::spawn(async move { rows.batch(&bytes?, &scan) }).join().await? }
            };
            self.clone().blocks().map(decode).buffered(BLOCKS_AHEAD).boxed()
        })]
    }
}
