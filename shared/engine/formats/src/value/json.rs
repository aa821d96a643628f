use serde_json::value::RawValue;

use super::{Value, write_date, write_decimal, write_integer};

/// Decimals keep every digit. What JSON has no type for is a string, with timestamps as in RFC 3339.
#[inline(always)]
pub fn write_json(value: Value<'_>, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.extend_from_slice(b"null"),
        Value::Integer(number) => write_integer(number, out),
        Value::Decimal(units, scale) => write_decimal(units, scale, out),
        Value::Date(days) => quoted(out, |out| write_date(days, out)),
        _ => write_less_common(value, out),
    }
}

fn write_less_common(value: Value<'_>, out: &mut Vec<u8>) {
    match value {
        Value::Text(text) => write_json_string(text, out),
        Value::Timestamp(moment) => quoted(out, |out| {
            moment.write(b'T', out);
            moment.write_offset(out);
        }),
        Value::Float(number) if !number.is_finite() => quoted(out, |out| value.write(out)),
        Value::Time(_) | Value::Duration(_) | Value::Interval(_) => quoted(out, |out| value.write(out)),
        _ => value.write(out),
    }
}

/// On one line: in JSON, a line end can stand only between values. Text that is not JSON after all is a string.
pub fn write_embedded_json(text: &str, out: &mut Vec<u8>) {
    match serde_json::from_str::<&RawValue>(text) {
        Ok(json) => out.extend(json.get().bytes().filter(|byte| !matches!(byte, b'\n' | b'\r'))),
        Err(_) => write_json_string(text, out),
    }
}

pub fn write_json_string(text: &str, out: &mut Vec<u8>) {
    serde_json::to_writer(out, text).expect("a Vec takes any write");
}

#[inline(always)]
fn quoted(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    out.push(b'"');
    write(out);
    out.push(b'"');
}
