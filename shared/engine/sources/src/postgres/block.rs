//! Rows in PostgreSQL's binary form, packed into blocks that can be stored or handed to another core.

use std::error::Error;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream, stream::BoxStream};
use reportq_table::{Result, SourceError};
use tokio_postgres::{
    Row, Statement,
    types::{FromSql, Type},
};

use super::{bind::Bound, connect::Session};

const BLOCK_BYTES: usize = 1 << 20;
const BLOCK_ROWS: u32 = 8192;
const NULL: u32 = u32::MAX;

/// A block is a count of rows, then each cell's length and bytes.
pub(super) async fn stream(
    session: Session,
    statement: &Statement,
    bound: Bound,
) -> Result<BoxStream<'static, Result<Bytes>>> {
    let rows = session.client.query_raw(statement, &bound.values).await.map_err(|error| session.failure(&error))?;
    let blocks = stream::try_unfold(Some((session, Box::pin(rows))), async |state| {
        let Some((session, mut rows)) = state else { return Ok(None) };
        let (mut block, mut count, mut has_ended) = (Vec::with_capacity(BLOCK_BYTES + (BLOCK_BYTES >> 4)), 0, false);
        block.extend([0; 4]);
        while !has_ended && count < BLOCK_ROWS && block.len() < BLOCK_BYTES {
            match rows.try_next().await.map_err(|error| session.failure(&error))? {
                Some(row) => {
                    pack(&row, &mut block).map_err(|error| session.failure(&error))?;
                    count += 1;
                }
                None => has_ended = true,
            }
        }
        block[..4].copy_from_slice(&count.to_le_bytes());
        block.shrink_to_fit();
        let state = if has_ended { session.finish().await.map(|()| None)? } else { Some((session, rows)) };
        Ok::<_, SourceError>(Some((Bytes::from(block), state)))
    });
    Ok(blocks.boxed())
}

fn pack(row: &Row, block: &mut Vec<u8>) -> Result<(), tokio_postgres::Error> {
    for column in 0..row.len() {
        let cell: Option<Raw> = row.try_get(column)?;
        block.extend(cell.as_ref().map_or(NULL, |cell| cell.0.len() as u32).to_le_bytes());
        block.extend_from_slice(cell.map_or(&[], |cell| cell.0));
    }
    Ok(())
}

struct Raw<'a>(&'a [u8]);

impl<'a> FromSql<'a> for Raw<'a> {
    fn from_sql(_: &Type, raw: &'a [u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(Self(raw))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

pub(super) type Cell<'a> = Option<&'a [u8]>;

pub(super) struct Block<'a> {
    pub rows: usize,
    width: usize,
    cells: Vec<Cell<'a>>,
}

impl<'a> Block<'a> {
    pub fn new(bytes: &'a [u8], width: usize) -> Self {
        let (rows, mut rest) =
            bytes.split_first_chunk().map_or((0, bytes), |(count, rest)| (u32::from_le_bytes(*count) as usize, rest));
        let mut cells = Vec::with_capacity(rows * width);
        while let Some((length, after)) = rest.split_first_chunk() {
            let cell = Some(u32::from_le_bytes(*length))
                .filter(|length| *length != NULL)
                .map(|length| &after[..length as usize]);
            rest = &after[cell.map_or(0, <[u8]>::len)..];
            cells.push(cell);
        }
        Self { rows, width, cells }
    }

    pub fn column(&self, column: usize) -> impl Iterator<Item = Cell<'a>> {
        self.cells.iter().skip(column).step_by(self.width).copied()
    }
}
