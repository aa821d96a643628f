//! CSV, cut at the ends of rows so that the pieces can be read in parallel.

mod delimiter;
mod ends;
mod fields;

use std::{io::Read, sync::Arc};

use reportq_table::{Result, SourceError};

use self::fields::Dialect;
use super::{
    CHUNK_BYTES, Emit, Input, MAX_ROW_BYTES, Rules,
    grid::{Grid, Numbering, Origin, line_ends},
    layout::{Layout, SAMPLE_ROWS},
    unreadable,
};

/// The last chunk is at least this long, so that the footer and the rows above it are in one grid.
const LEAST_LAST_CHUNK: usize = 128 << 10;

pub(crate) fn read(input: Input, emit: &mut Emit) -> Result<()> {
    let Input { name, source, rules, bytes } = input;
    let mut cutter = Cutter { name, bytes: rules.decode(bytes), unread: Vec::new(), line: 1, has_ended: false };
    cutter.fill(CHUNK_BYTES)?;
    delimiter::check_is_text(&cutter.unread, name)?;
    let announced = delimiter::announced(&cutter.unread);
    cutter.skip_lines(source.skip_rows.unwrap_or(0).max(announced.is_some().into()))?;
    let dialect = Dialect::find(&cutter.unread, announced, name, source)?;

    let origin = Arc::new(Origin { name: name.to_owned(), ..Origin::default() });
    let file = Arc::new(File { origin, dialect, rules: rules.clone() });
    let mut held = cutter.next(dialect)?;
    let layout =
        Arc::new(Layout::find(&file.grid(held.clone(), 4 * SAMPLE_ROWS)?, Some(dialect.delimiter), source, rules)?);
    let mut starts_file = true;
    let mut send = |chunk: Chunk, ends_file: bool| {
        let (file, layout, starts_file) = (file.clone(), layout.clone(), std::mem::take(&mut starts_file));
        emit(Box::new(move || layout.apply(Grid { ends_file, ..file.grid(chunk, usize::MAX)? }, starts_file)))
    };
    while !cutter.is_done() {
        let next = cutter.next(dialect)?;
        match dialect.filled_length(&next.bytes) {
            0 => {}
            1..LEAST_LAST_CHUNK if held.next_line == next.line && held.bytes.len() < MAX_ROW_BYTES => {
                held.bytes.extend(next.bytes);
                held.next_line = next.next_line;
            }
            _ => send(std::mem::replace(&mut held, next), false)?,
        }
    }
    send(held, true)
}

#[derive(Clone)]
struct Chunk {
    bytes: Vec<u8>,
    line: usize,
    next_line: usize,
}

struct File {
    origin: Arc<Origin>,
    dialect: Dialect,
    rules: Arc<Rules>,
}

impl File {
    fn grid(&self, chunk: Chunk, most_rows: usize) -> Result<Grid> {
        let text = self.rules.text(chunk.bytes, &self.origin.name, chunk.line)?;
        let mut grid = Grid::new(self.origin.clone(), Numbering::Lines(chunk.line), text);
        match fields::split(&mut grid, self.dialect, most_rows) {
            Ok(()) => self.check_no_field_holds_a_row(&grid).map(|()| grid),
            Err(quote) => {
                let to_next_quote = grid.text[quote + 1..].split('"').next().unwrap_or_default();
                Err(open_quote(
                    &grid.place(quote as u32),
                    self.dialect.escape.is_none() && to_next_quote.ends_with('\\'),
                ))
            }
        }
    }

    /// If `escape` is set for a file that has none, a value that ends in a backslash loses its closing quote. It could
    /// then take in the next rows, which may be other tenants'.
    fn check_no_field_holds_a_row(&self, grid: &Grid) -> Result<()> {
        if self.dialect.escape.is_none() || !self.rules.is_restricted {
            return Ok(());
        }
        for &row in &grid.rows {
            let is_like_a_row =
                |line: &str| line.split(char::from(self.dialect.delimiter)).count() >= row.width as usize;
            let mut after_quotes = grid.cells(row).filter_map(|cell| Some(cell.text.split_once('"')?.1));
            if after_quotes.any(|text| text.split(['\n', '\r']).skip(1).any(is_like_a_row)) {
                return Err(SourceError::data(format!(
                    "{}: a field holds a quote and then a line that is like a row, which may be another tenant's. Remove \
                     `escape` if this file doubles its quotes, or else use another delimiter",
                    grid.place(row.at)
                )));
            }
        }
        Ok(())
    }
}

fn open_quote(place: &str, has_backslash: bool) -> SourceError {
    let advice = match has_backslash {
        true => "set `escape = '\\'` if a backslash guards a quote in this file",
        false => "set `quotes = false` if quotes are ordinary characters in this file",
    };
    SourceError::data(format!(
        "{place}: a quote opens here and does not close at the end of its field; mend it, or {advice}"
    ))
}

struct Cutter<'a, R> {
    name: &'a str,
    bytes: R,
    unread: Vec<u8>,
    /// The line on which `unread` starts.
    line: usize,
    has_ended: bool,
}

impl<R: Read> Cutter<'_, R> {
    fn is_done(&self) -> bool {
        self.has_ended && self.unread.is_empty()
    }

    fn fill(&mut self, length: usize) -> Result<()> {
        let wanted = length.saturating_sub(self.unread.len());
        self.unread.reserve(wanted);
        let read = (&mut self.bytes).take(wanted as u64).read_to_end(&mut self.unread);
        self.has_ended |= read.map_err(|error| unreadable(self.name, &error))? < wanted;
        Ok(())
    }

    fn take(&mut self, length: usize) -> Chunk {
        let rest = self.unread.split_off(length);
        let (bytes, line) = (std::mem::replace(&mut self.unread, rest), self.line);
        self.line += line_ends(&bytes);
        Chunk { bytes, line, next_line: self.line }
    }

    fn skip_lines(&mut self, count: usize) -> Result<()> {
        for _ in 0..count {
            let end = memchr::memchr2(b'\n', b'\r', &self.unread).map(|end| fields::after_line_end(&self.unread, end));
            self.take(end.unwrap_or(self.unread.len()));
            self.fill(CHUNK_BYTES)?;
        }
        Ok(())
    }

    fn next(&mut self, dialect: Dialect) -> Result<Chunk> {
        let mut length = CHUNK_BYTES;
        loop {
            self.fill(length)?;
            let end =
                if self.has_ended { Some(self.unread.len()) } else { fields::last_row_end(&self.unread, dialect) };
            match end {
                Some(end) => return Ok(self.take(end)),
                None if length < MAX_ROW_BYTES => length *= 2,
                None => {
                    return Err(SourceError::data(format!(
                        "{}, line {}: the row is longer than the limit of {} MiB, or a quote in it never closes; see `quotes`",
                        self.name,
                        self.line,
                        MAX_ROW_BYTES >> 20
                    )));
                }
            }
        }
    }
}
