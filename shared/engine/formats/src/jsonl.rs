//! One JSON object a line.

use std::sync::Arc;

use chrono_tz::Tz;

use crate::{
    WrittenFile,
    document::{Document, Section},
    error::Result,
    pipeline::{Piece, Sink, distinct_names, in_parallel, write_rows},
    value::{read_columns, write_json, write_json_string},
};

pub async fn write(document: Document, out: &Sink) -> Result<WrittenFile> {
    let (info, Section { schema, pieces, .. }) = document.into_only_section()?;
    let keys: Arc<[Vec<u8>]> =
        distinct_names(&schema).iter().enumerate().map(|(index, name)| key(index, name)).collect();
    let zone = info.timezone;
    out.send_all(in_parallel(pieces, move |piece| write_piece(&piece, &keys, zone))).await?;
    Ok(WrittenFile::default())
}

/// All that stands between the previous value and this column's.
fn key(index: usize, name: &str) -> Vec<u8> {
    let mut key = Vec::from(if index == 0 { "" } else { "," });
    write_json_string(name, &mut key);
    key.push(b':');
    key
}

fn write_piece(piece: &Piece, keys: &[Vec<u8>], zone: Tz) -> Result<Vec<u8>> {
    let columns = read_columns(&piece.batch, zone)?;
    write_rows(piece.batch.num_rows(), |row, out| {
        out.push(b'{');
        for (key, cells) in keys.iter().zip(&columns) {
            out.extend_from_slice(key);
            write_json(cells.get(row), out);
        }
        out.extend_from_slice(b"}\n");
        Ok(())
    })
}
