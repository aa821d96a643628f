use std::ops::Range;

use arrow::{
    array::{Array, ArrayRef, AsArray, OffsetSizeTrait},
    datatypes::DataType,
    error::ArrowError,
};
use chrono_tz::Tz;

use super::{Cells, cast};
use crate::{
    pipeline::distinct_names,
    value::{
        Value,
        json::{write_json, write_json_string},
    },
};

/// A column of lists, structs or maps.
pub enum Nested {
    List { items: Cells, spans: Vec<Range<usize>> },
    Struct(Vec<(String, Cells)>),
    Map { keys: Cells, values: Cells, spans: Vec<Range<usize>> },
}

impl Nested {
    pub fn new(array: &dyn Array, zone: Tz) -> Result<Self, ArrowError> {
        match array.data_type() {
            DataType::Struct(fields) => {
                let names = distinct_names(&arrow::datatypes::Schema::new(fields.clone()));
                let fields = names.into_iter().zip(array.as_struct().columns());
                fields
                    .map(|(name, column)| Ok((name, Cells::new(column, zone)?)))
                    .collect::<Result<_, _>>()
                    .map(Self::Struct)
            }
            DataType::Map(..) => {
                let map = array.as_map();
                let (keys, spans) = children(map.keys(), map.offsets(), zone)?;
                Ok(Self::Map { keys, values: children(map.values(), map.offsets(), zone)?.0, spans })
            }
            DataType::LargeList(_) => {
                let list = array.as_list::<i64>();
                children(list.values(), list.offsets(), zone).map(|(items, spans)| Self::List { items, spans })
            }
            DataType::List(item)
            | DataType::FixedSizeList(item, _)
            | DataType::ListView(item)
            | DataType::LargeListView(item) => Self::new(&cast(array, &DataType::LargeList(item.clone()))?, zone),
            other => Err(ArrowError::NotYetImplemented(format!("the type {other}"))),
        }
    }

    pub fn write(&self, row: usize, out: &mut Vec<u8>) {
        match self {
            Self::List { items, spans } => {
                enclosed(*b"[]", spans[row].clone(), out, |at, out| write_json(items.get(at), out))
            }
            Self::Struct(fields) => {
                enclosed(*b"{}", fields, out, |(name, cells), out| entry(name, cells.get(row), out))
            }
            Self::Map { keys, values, spans } => {
                enclosed(*b"{}", spans[row].clone(), out, |at, out| {
                    entry(&keys.get(at).to_text(), values.get(at), out)
                });
            }
        }
    }
}

/// Reads only the children of these rows: a slice of a list still holds those of the whole.
fn children<O: OffsetSizeTrait>(
    all: &ArrayRef,
    offsets: &[O],
    zone: Tz,
) -> Result<(Cells, Vec<Range<usize>>), ArrowError> {
    let (first, end) = (offsets[0].as_usize(), offsets[offsets.len() - 1].as_usize());
    let spans = offsets.windows(2).map(|pair| pair[0].as_usize() - first..pair[1].as_usize() - first).collect();
    Ok((Cells::new(&all.slice(first, end - first), zone)?, spans))
}

fn entry(key: &str, value: Value<'_>, out: &mut Vec<u8>) {
    write_json_string(key, out);
    out.push(b':');
    write_json(value, out);
}

fn enclosed<T>(
    brackets: [u8; 2],
    items: impl IntoIterator<Item = T>,
    out: &mut Vec<u8>,
    write: impl Fn(T, &mut Vec<u8>),
) {
    out.push(brackets[0]);
    for (index, item) in items.into_iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        write(item, out);
    }
    out.push(brackets[1]);
}
