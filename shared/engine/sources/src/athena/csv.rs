//! Athena's result file. Every value is quoted, so nothing at all is a null and `""` is empty text, which a CSV
//! library does not tell apart.

use std::borrow::Cow;

use bytes::{Buf, Bytes, BytesMut};
use futures::{StreamExt, TryStreamExt, stream};
use reportq_table::{Result, SourceError};

use crate::database::block::{BlockWriter, Blocks};

/// Twice what Athena allows a row.
const MAX_ROW_BYTES: usize = 64 << 20;

type Field<'a> = Option<Cow<'a, [u8]>>;

/// `chunks` are the file's bytes.
pub(super) fn blocks(chunks: Blocks, width: usize) -> Blocks {
    let parser = Parser { pending: BytesMut::new(), width, has_seen_header: false };
    let blocks = stream::try_unfold(Some((parser, chunks)), async |state| {
        let Some((mut parser, mut chunks)) = state else { return Ok(None) };
        loop {
            if let Some(block) = parser.next_block()? {
                return Ok(Some((block, Some((parser, chunks)))));
            }
            match chunks.try_next().await? {
                Some(chunk) if parser.pending.len() < MAX_ROW_BYTES => parser.pending.extend_from_slice(&chunk),
                None if parser.pending.is_empty() && parser.has_seen_header => return Ok(None),
                _ => return Err(malformed()),
            }
        }
    });
    blocks.boxed()
}

fn malformed() -> SourceError {
    SourceError::data("Athena's result file is cut short, or is not the CSV that Athena writes")
}

struct Parser {
    pending: BytesMut,
    width: usize,
    has_seen_header: bool,
}

impl Parser {
    /// `None` if not one whole row is pending.
    fn next_block(&mut self) -> Result<Option<Bytes>> {
        let (mut block, mut fields, mut rest) = (BlockWriter::new(), Vec::new(), &self.pending[..]);
        while !block.is_full()
            && let Some(after) = row(rest, &mut fields)?
        {
            if fields.len() != self.width {
                return Err(malformed());
            }
            if std::mem::replace(&mut self.has_seen_header, true) {
                fields.iter().for_each(|field| block.push(field.as_deref()));
                block.end_row();
            }
            rest = after;
        }
        let used = self.pending.len() - rest.len();
        drop(fields);
        self.pending.advance(used);
        Ok((used > 0).then(|| block.finish()))
    }
}

/// Gives what follows the row, or `None` if its end has not arrived.
fn row<'a>(mut rest: &'a [u8], fields: &mut Vec<Field<'a>>) -> Result<Option<&'a [u8]>> {
    fields.clear();
    loop {
        let Some((field, after)) = rest.strip_prefix(b"\"").map_or(Some((None, rest)), quoted) else { return Ok(None) };
        fields.push(field);
        match after {
            [b',', next @ ..] => rest = next,
            [b'\n', next @ ..] => return Ok(Some(next)),
            [] => return Ok(None),
            _ => return Err(malformed()),
        }
    }
}

/// The value that starts after an opening quote, and what follows its closing one.
fn quoted(mut rest: &[u8]) -> Option<(Field<'_>, &[u8])> {
    let mut unescaped = Vec::new();
    loop {
        let (text, after) = rest.split_at(memchr::memchr(b'"', rest)?);
        match after {
            [_, b'"', next @ ..] => {
                unescaped.extend(text.iter().chain(b"\""));
                rest = next;
            }
            _ if unescaped.is_empty() => return Some((Some(text.into()), &after[1..])),
            _ => return Some((Some([&unescaped, text].concat().into()), &after[1..])),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::database::block::Block;

    fn written(rows: &[Vec<Option<String>>]) -> Vec<u8> {
        let field = |value: &Option<String>| {
            value.as_ref().map_or(String::new(), |text| format!("\"{}\"", text.replace('"', "\"\"")))
        };
        rows.iter().flat_map(|row| (Vec::from_iter(row.iter().map(field)).join(",") + "\n").into_bytes()).collect()
    }

    fn read(file: &[u8], chunk_bytes: usize, width: usize) -> Result<Vec<Vec<Option<String>>>> {
        let chunks = Vec::from_iter(file.chunks(chunk_bytes).map(|chunk| Ok(Bytes::copy_from_slice(chunk))));
        let blocks: Vec<_> = futures::executor::block_on(blocks(stream::iter(chunks).boxed(), width).try_collect())?;
        let rows = |bytes: &Bytes| {
            let block = Block::new(bytes, width);
            let cell =
                |row: usize, column| block.column(column)[row].map(|cell| String::from_utf8(cell.to_vec()).unwrap());
            Vec::from_iter((0..block.rows).map(|row| (0..width).map(|column| cell(row, column)).collect()))
        };
        Ok(blocks.iter().flat_map(rows).collect())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn rows_come_back_wherever_the_chunks_end(
            rows in (1..4_usize).prop_flat_map(|width| prop::collection::vec(prop::collection::vec(prop::option::of("[\",\n\ra é]{0,4}"), width), 1..9)),
            chunk_bytes in 1..20_usize,
        ) {
            prop_assert_eq!(&read(&written(&rows), chunk_bytes, rows[0].len()).unwrap()[..], &rows[1..]);
        }
    }

    #[test]
    fn a_file_that_is_cut_short_is_refused() {
        for file in ["", "\"a\"\n\"b", "\"a\"\n\"b\",\"c\"\n", "\"a\"\nb\n"] {
            assert_eq!(read(file.as_bytes(), 9, 1), Err(malformed()));
        }
    }
}
