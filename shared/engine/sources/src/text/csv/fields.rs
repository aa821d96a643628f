//! Splits CSV into fields without copying them.
//!
//! The `csv` crate copies every byte, cannot tell a quoted field from a bare one, and accepts a quote that never closes.

use memchr::{memchr, memchr3, memrchr2};

use crate::text::grid::{Grid, Kind, Span};

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub delimiter: u8,
    pub has_quotes: bool,
}

/// Fills the grid's rows from its text. Fails with the offset of a quote that does not close properly.
pub(super) fn split(grid: &mut Grid, dialect: Dialect, most_rows: usize) -> Result<(), usize> {
    let text = std::mem::take(&mut grid.text);
    let mut scanner = Scanner { text: &text, bytes: text.as_bytes(), dialect, unescaped: String::new() };
    let outcome = scanner.rows(grid, most_rows);
    let unescaped = scanner.unescaped;
    grid.text = text + &unescaped;
    outcome
}

struct Scanner<'a> {
    text: &'a str,
    bytes: &'a [u8],
    dialect: Dialect,
    /// Fields that had doubled quotes. Their spans point past the end of `text`, where this will go.
    unescaped: String,
}

impl Scanner<'_> {
    fn rows(&mut self, grid: &mut Grid, most_rows: usize) -> Result<(), usize> {
        grid.cells.reserve(self.bytes.len().min(most_rows.saturating_mul(100)) / 6);
        let mut at = 0;
        while at < self.bytes.len() && grid.rows.len() < most_rows {
            let (row_start, first) = (at, grid.cells.len());
            loop {
                let (span, end) = self.field(at)?;
                grid.cells.push(span);
                if self.bytes.get(end) != Some(&self.dialect.delimiter) {
                    at = after_line_end(self.bytes, end);
                    break;
                }
                at = end + 1;
            }
            grid.end_row(first, row_start);
        }
        Ok(())
    }

    #[inline]
    fn skip_padding(&self, mut at: usize) -> usize {
        while self.bytes.get(at).is_some_and(|byte| self.dialect.is_padding(*byte)) {
            at += 1;
        }
        at
    }

    /// The field's value, and the offset of the delimiter or line end after it.
    #[inline]
    fn field(&mut self, at: usize) -> Result<(Span, usize), usize> {
        let start = self.skip_padding(at);
        if self.dialect.has_quotes && self.bytes.get(start) == Some(&b'"') {
            return self.quoted(start);
        }
        Ok(self.bare(start, self.field_end(start)))
    }

    #[inline]
    fn bare(&self, start: usize, end: usize) -> (Span, usize) {
        let mut last = end;
        while last > start && self.dialect.is_padding(self.bytes[last - 1]) {
            last -= 1;
        }
        (Span::new(start..last, Kind::Loose), end)
    }

    /// Looks at eight bytes at a time, since most fields are too short to repay a vector search.
    #[inline]
    fn field_end(&self, mut at: usize) -> usize {
        const ONES: u64 = u64::MAX / 255;
        let delimiter = self.dialect.delimiter;
        while let Some(word) = self.bytes[at..].first_chunk() {
            let word = u64::from_le_bytes(*word);
            let find = |byte: u8| {
                let others = word ^ (ONES * u64::from(byte));
                others.wrapping_sub(ONES) & !others
            };
            let found = (find(delimiter) | find(b'\n') | find(b'\r')) & (ONES << 7);
            if found != 0 {
                return at + found.trailing_zeros() as usize / 8;
            }
            at += 8;
        }
        memchr3(delimiter, b'\n', b'\r', &self.bytes[at..]).map_or(self.bytes.len(), |end| at + end)
    }

    fn quoted(&mut self, open: usize) -> Result<(Span, usize), usize> {
        let (close, has_doubled) = closing_quote(self.bytes, open).ok_or(open)?;
        let end = self.skip_padding(close + 1);
        if self.bytes.get(end).is_some_and(|byte| !self.dialect.ends_field(*byte)) {
            return self.starting_with_quote(open, close);
        }
        if !has_doubled {
            return Ok((Span::new(open + 1..close, Kind::Loose), end));
        }
        let start = self.text.len() + self.unescaped.len();
        self.unescaped.push_str(&self.text[open + 1..close].replace("\"\"", "\""));
        Ok((Span::new(start..self.text.len() + self.unescaped.len(), Kind::Loose), end))
    }

    /// `"Best" buys` is a bare field. Anything less plain is a broken quoted one.
    fn starting_with_quote(&self, open: usize, close: usize) -> Result<(Span, usize), usize> {
        let end = self.field_end(open);
        if end < close || self.bytes[close + 1..end].contains(&b'"') { Err(open) } else { Ok(self.bare(open, end)) }
    }
}

/// The quote that ends the field which opens at `open`, and whether a doubled one came before it.
#[inline]
fn closing_quote(bytes: &[u8], open: usize) -> Option<(usize, bool)> {
    let mut at = open + 1;
    loop {
        let quote = at + memchr(b'"', &bytes[at..])?;
        if bytes.get(quote + 1) != Some(&b'"') {
            return Some((quote, at > open + 1));
        }
        at = quote + 2;
    }
}

#[inline]
pub(super) fn after_line_end(bytes: &[u8], end: usize) -> usize {
    end + if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 }
}

/// Where the last whole row ends. Only quotes are visited, which keeps the one sequential step short.
pub(super) fn last_row_end(bytes: &[u8], dialect: Dialect) -> Option<usize> {
    // The last byte may be half of a line end.
    let known = &bytes[..bytes.len().saturating_sub(1)];
    let (mut at, mut last) = (0, None);
    while at < known.len() {
        let quote = memchr(b'"', &known[at..]).filter(|_| dialect.has_quotes).map_or(known.len(), |quote| at + quote);
        last = memrchr2(b'\n', b'\r', &known[at..quote]).map(|end| at + end).or(last);
        let before = known[..quote].iter().rev().find(|byte| !dialect.is_padding(**byte));
        let opens_field = quote < known.len() && before.is_none_or(|byte| dialect.ends_field(*byte));
        at = if opens_field { closing_quote(known, quote).map_or(known.len(), |(close, _)| close) } else { quote } + 1;
    }
    last.map(|end| after_line_end(bytes, end))
}
