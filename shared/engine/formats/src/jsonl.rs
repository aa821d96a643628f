//! One JSON object a line.

use std::sync::Arc;

use chrono_tz::Tz;
use reportq_catalog::JSON_MARK;

use crate::{
    error::Result,
    pipeline::{Piece, Sink, distinct_names, in_parallel, write_rows},
    value::{Value, read_columns, write_embedded_json, write_json, write_json_string},
    view::Table,
};

pub async fn write(Table { schema, view, pieces }: Table, out: &Sink) -> Result<()> {
    let keys: Arc<[Vec<u8>]> =
        distinct_names(&schema).iter().enumerate().map(|(index, name)| key(index, name)).collect();
    let are_json: Arc<[bool]> = schema.fields().iter().map(|field| field.metadata().contains_key(JSON_MARK)).collect();
    let zone = view.zone;
    out.send_all(in_parallel(pieces, move |piece| write_piece(&piece, &keys, &are_json, zone))).await
}

/// All that stands between the previous value and this column's.
fn key(index: usize, name: &str) -> Vec<u8> {
    let mut key = Vec::from(if index == 0 { "" } else { "," });
    write_json_string(name, &mut key);
    key.push(b':');
    key
}

fn write_piece(piece: &Piece, keys: &[Vec<u8>], are_json: &[bool], zone: Tz) -> Result<Vec<u8>> {
    let columns = read_columns(&piece.batch, zone)?;
    write_rows(piece.batch.num_rows(), |row, out| {
        out.push(b'{');
        for ((key, is_json), cells) in keys.iter().zip(are_json).zip(&columns) {
            out.extend_from_slice(key);
            match cells.get(row) {
                Value::Text(json) if *is_json => write_embedded_json(json, out),
                value => write_json(value, out),
            }
        }
        out.extend_from_slice(b"}\n");
        Ok(())
    })
}
