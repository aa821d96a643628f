//! RFC 4180, in the form that Excel opens rightly.

use chrono_tz::Tz;
use reportq_catalog::table::DecimalMark;

use crate::{
    DocumentInfo,
    error::Result,
    pipeline::{Piece, Sink, in_parallel, write_rows},
    value::{Cells, Special, Value, read_columns, write_date, write_decimal, write_integer},
    view::Table,
};

const BOM: &str = "\u{feff}";

pub async fn write(info: &DocumentInfo, Table { view, pieces, .. }: Table, out: &Sink) -> Result<()> {
    let settings = &info.csv;
    let dialect = Dialect::new(info);
    let mut header = Vec::from(if settings.bom { BOM } else { "" });
    if !view.columns.is_empty() {
        let names = view.columns.iter().map(|column| if settings.labels { &column.label } else { &column.name });
        dialect.write_record(names, &mut header, |name, out| dialect.write_text(name, out));
    }
    out.send(header).await?;
    out.send_all(in_parallel(pieces, move |piece| dialect.write_piece(&piece))).await
}

#[derive(Clone, Copy)]
struct Dialect {
    delimiter: u8,
    decimal_comma: bool,
    guard: bool,
    offsets: bool,
    zone: Tz,
}

impl Dialect {
    fn new(info: &DocumentInfo) -> Self {
        let settings = &info.csv;
        let decimal_comma =
            settings.decimal_mark.map_or_else(|| info.language.has_decimal_comma(), |mark| mark == DecimalMark::Comma);
        Self {
            delimiter: settings.delimiter.unwrap_or(if decimal_comma { ';' } else { ',' }) as u8,
            decimal_comma,
            guard: settings.guard,
            offsets: settings.offsets,
            zone: info.timezone,
        }
    }

    fn write_piece(self, piece: &Piece) -> Result<Vec<u8>> {
        let columns = read_columns(&piece.batch, self.zone)?;
        write_rows(piece.batch.num_rows(), |row, out| {
            self.write_record(&columns, out, |cells, out| self.write_cell(cells, row, out));
            Ok(())
        })
    }

    #[inline(always)]
    fn write_cell(self, cells: &Cells, row: usize, out: &mut Vec<u8>) {
        if let Some(text) = cells.padded(row)
            && text.starts_with_letter_or_digit()
            && text.write_if_plain(self.needs_quotes(), out)
        {
            return;
        }
        match cells.get(row) {
            Value::Text(text) | Value::Nested(text) => self.write_text(text, out),
            Value::Integer(number) => write_integer(number, out),
            Value::Date(days) => write_date(days, out),
            Value::Decimal(units, scale) if !self.decimal_comma => write_decimal(units, scale, out),
            // The commonest case with a comma needs neither a search for the point nor quotes.
            Value::Decimal(units, scale @ 1..) if self.delimiter != b',' => {
                write_decimal(units, scale, out);
                let point = out.len() - scale as usize - 1;
                out[point] = b',';
            }
            value => self.write_less_common(value, out),
        }
    }

    fn write_less_common(self, value: Value<'_>, out: &mut Vec<u8>) {
        if self.decimal_comma { self.write_with_comma(value, out) } else { self.write_exact(value, out) }
    }

    #[inline(always)]
    fn needs_quotes(self) -> Special<4> {
        Special { bytes: [self.delimiter, b'"', b'\n', b'\r'], has_controls: false }
    }

    #[inline(always)]
    fn write_record<T>(self, fields: impl IntoIterator<Item = T>, out: &mut Vec<u8>, write: impl Fn(T, &mut Vec<u8>)) {
        let start = out.len();
        for field in fields {
            write(field, out);
            out.push(self.delimiter);
        }
        out.truncate(start.max(out.len().saturating_sub(1)));
        // Readers skip a blank line, which would lose the row of a lone null.
        if out.len() == start {
            out.extend_from_slice(b"\"\"");
        }
        out.extend_from_slice(b"\r\n");
    }

    #[inline(always)]
    fn write_exact(self, value: Value<'_>, out: &mut Vec<u8>) {
        value.write(out);
        if let (Value::Timestamp(moment), true) = (value, self.offsets) {
            moment.write_offset(out);
        }
    }

    /// Also for the fraction of a second: ISO 8601 allows that, and a spreadsheet would otherwise see text.
    #[inline(always)]
    fn write_with_comma(self, value: Value<'_>, out: &mut Vec<u8>) {
        let start = out.len();
        self.write_exact(value, out);
        let Some(point) = out[start..].iter_mut().rfind(|byte| **byte == b'.') else { return };
        *point = b',';
        if self.delimiter == b',' {
            out.insert(start, b'"');
            out.push(b'"');
        }
    }

    /// Empty text is quoted, which tells it from a null.
    fn write_text(self, text: &str, out: &mut Vec<u8>) {
        let bytes = text.as_bytes();
        let guarded = self.guard && !bytes.first().is_some_and(u8::is_ascii_alphanumeric) && looks_like_formula(text);
        if bytes.is_empty() || self.needs_quotes().is_in(bytes) {
            return write_quoted(bytes, guarded, out);
        }
        if guarded {
            out.push(b'\'');
        }
        out.extend_from_slice(bytes);
    }
}

fn write_quoted(text: &[u8], guarded: bool, out: &mut Vec<u8>) {
    out.extend_from_slice(if guarded { b"\"'" } else { b"\"" });
    let mut start = 0;
    for quote in memchr::memchr_iter(b'"', text) {
        out.extend_from_slice(&text[start..=quote]);
        start = quote;
    }
    out.extend_from_slice(&text[start..]);
    out.push(b'"');
}

/// Some spreadsheets drop leading blanks first, and East Asian ones take the full-width signs too.
pub fn looks_like_formula(text: &str) -> bool {
    let trimmed = text.trim_start_matches(|c: char| c.is_whitespace() || c.is_control());
    let signed = trimmed.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    text.starts_with(['\t', '\r']) || (signed && !is_negative_number(text))
}

fn is_negative_number(text: &str) -> bool {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    text.strip_prefix('-').is_some_and(|number| number.splitn(2, '.').all(is_digits))
}
