//! Rows as a database sent them, packed into blocks that can be stored or handed to another core.

use bytes::Bytes;
use futures::stream::BoxStream;
use reportq_table::Result;

const BLOCK_BYTES: usize = 1 << 20;
const BLOCK_ROWS: u32 = 8192;
const NULL: u32 = u32::MAX;

pub type Cell<'a> = Option<&'a [u8]>;
pub type Blocks = BoxStream<'static, Result<Bytes>>;

/// A block is a count of rows, then each cell's length and bytes.
pub struct BlockWriter {
    bytes: Vec<u8>,
    rows: u32,
}

impl BlockWriter {
    pub fn new() -> Self {
        let mut bytes = Vec::with_capacity(BLOCK_BYTES + (BLOCK_BYTES >> 4));
        bytes.extend([0; 4]);
        Self { bytes, rows: 0 }
    }

    #[inline]
    pub fn push(&mut self, cell: Cell) {
        self.bytes.extend(cell.map_or(NULL, |cell| cell.len() as u32).to_le_bytes());
        self.bytes.extend_from_slice(cell.unwrap_or_default());
    }

    pub fn end_row(&mut self) {
        self.rows += 1;
    }

    pub fn is_full(&self) -> bool {
        self.rows >= BLOCK_ROWS || self.bytes.len() >= BLOCK_BYTES
    }

    pub fn finish(mut self) -> Bytes {
        self.bytes[..4].copy_from_slice(&self.rows.to_le_bytes());
        self.bytes.shrink_to_fit();
        self.bytes.into()
    }
}

pub struct Block<'a> {
    pub rows: usize,
    /// Column by column.
    cells: Vec<Cell<'a>>,
}

impl<'a> Block<'a> {
    pub fn new(bytes: &'a [u8], width: usize) -> Self {
        let (rows, mut rest) =
            bytes.split_first_chunk().map_or((0, bytes), |(count, rest)| (u32::from_le_bytes(*count) as usize, rest));
        let mut cells = vec![None; rows * width];
        for row in 0..rows {
            for column in 0..width {
                let (length, after) = rest.split_first_chunk().expect("a block has all its cells");
                let cell = Some(u32::from_le_bytes(*length))
                    .filter(|length| *length != NULL)
                    .map(|length| &after[..length as usize]);
                rest = &after[cell.map_or(0, <[u8]>::len)..];
                cells[column * rows + row] = cell;
            }
        }
        Self { rows, cells }
    }

    pub fn column(&self, column: usize) -> &[Cell<'a>] {
        &self.cells[column * self.rows..][..self.rows]
    }
}
