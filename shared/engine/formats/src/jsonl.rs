//! One JSON object a line.

use std::sync::Arc;

use chrono_tz::Tz;
use reportq_catalog::JSON_MARK;

use crate::{
    error::Result,
    pipeline::{Piece, Sink, distinct_names, in_parallel, write_rows},
    value::{Padded, Special, Value, read_columns, write_embedded_json, write_json, write_json_string, write_start},
    view::Table,
};

const SHORT_KEY: usize = 32;

pub async fn write(Table { schema, view, pieces }: Table, out: &Sink) -> Result<()> {
    let keys: Arc<[Key]> =
        distinct_names(&schema).iter().enumerate().map(|(index, name)| Key::new(index, name)).collect();
    let are_json: Arc<[bool]> = schema.fields().iter().map(|field| field.metadata().contains_key(JSON_MARK)).collect();
    let zone = view.zone;
    out.send_all(in_parallel(pieces, move |piece| write_piece(&piece, &keys, &are_json, zone))).await
}

/// All that stands between the previous value and this column's.
struct Key {
    /// Padded to `SHORT_KEY`.
    text: Vec<u8>,
    length: usize,
}

impl Key {
    fn new(index: usize, name: &str) -> Self {
        let mut text = Vec::from(if index == 0 { "" } else { "," });
        write_json_string(name, &mut text);
        text.push(b':');
        let length = text.len();
        text.resize(length.max(SHORT_KEY), 0);
        Self { text, length }
    }

    #[inline(always)]
    fn write(&self, out: &mut Vec<u8>) {
        match <&[u8; SHORT_KEY]>::try_from(&self.text[..]) {
            Ok(short) => write_start(short, self.length, out),
            Err(_) => out.extend_from_slice(&self.text),
        }
    }
}

fn write_piece(piece: &Piece, keys: &[Key], are_json: &[bool], zone: Tz) -> Result<Vec<u8>> {
    let columns = read_columns(&piece.batch, zone)?;
    write_rows(piece.batch.num_rows(), |row, out| {
        out.push(b'{');
        for ((key, is_json), cells) in keys.iter().zip(are_json).zip(&columns) {
            key.write(out);
            if !is_json && cells.padded(row).is_some_and(|text| write_plain_string(text, out)) {
                continue;
            }
            match cells.get(row) {
                Value::Text(json) if *is_json => write_embedded_json(json, out),
                value => write_json(value, out),
            }
        }
        out.extend_from_slice(b"}\n");
        Ok(())
    })
}

/// Says whether the text needed no escape, and so was written.
#[inline(always)]
fn write_plain_string(text: Padded<'_>, out: &mut Vec<u8>) -> bool {
    out.push(b'"');
    let is_written = text.write_if_plain(Special { bytes: *b"\"\\", has_controls: true }, out);
    if is_written {
        out.push(b'"')
    } else {
        _ = out.pop()
    }
    is_written
}
