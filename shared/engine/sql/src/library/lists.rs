//! Work on arrays that does not depend on the type of their items.

use std::{ops::Range, sync::Arc};

use datafusion::{
    arrow::{
        array::{Array, ArrayRef, AsArray, ListArray, StructArray, UInt32Array},
        buffer::{NullBuffer, OffsetBuffer},
        compute::{SortOptions, take},
        datatypes::{DataType, Field, Fields},
        row::{RowConverter, Rows, SortField},
    },
    logical_expr::ident,
};

use super::{Library, SortKey};
use crate::{
    kernel::{self, Batch},
    refusal::Result,
    value::{Kind, Notes, Value},
};

/// The arrays of one argument.
pub(super) struct Lists<'a> {
    batch: &'a Batch<'a>,
    argument: usize,
    lists: &'a ListArray,
}

impl<'a> Lists<'a> {
    pub fn of(batch: &'a Batch, argument: usize) -> Self {
        Self { batch, argument, lists: batch.arrays[argument].as_list() }
    }

    pub fn items(&self) -> &'a ArrayRef {
        self.lists.values()
    }

    /// Where the row's array is among all the items.
    pub fn range(&self, row: usize) -> Option<Range<usize>> {
        let (at, offsets) = (self.batch.index(self.argument, row), self.lists.value_offsets());
        self.lists.is_valid(at).then(|| offsets[at] as usize..offsets[at + 1] as usize)
    }

    /// For each row, one item.
    pub fn pick(&self, position: impl Fn(usize, Range<usize>) -> Result<Option<usize>>) -> Result<ArrayRef> {
        let of_row =
            |row| Ok(self.range(row).map(|range| position(row, range)).transpose()?.flatten().map(|at| at as u32));
        Ok(take(self.items(), &(0..self.batch.rows).map(of_row).collect::<Result<UInt32Array>>()?, None)?)
    }

    /// For each row, an array of some of `items`, which stand where this argument's own do.
    pub fn select(
        &self,
        items: &dyn Array,
        positions: impl Fn(usize, Range<usize>) -> Result<Option<Vec<usize>>>,
    ) -> Result<ArrayRef> {
        let of_row = |row| Ok(self.range(row).map(|range| positions(row, range)).transpose()?.flatten());
        let rows = (0..self.batch.rows).map(of_row).collect::<Result<Vec<_>>>()?;
        let taken = take(items, &rows.iter().flatten().flatten().map(|at| *at as u32).collect::<UInt32Array>(), None)?;
        lists_of(taken, rows.iter().map(|row| row.as_ref().map(Vec::len)))
    }
}

pub(super) fn lists_of(items: ArrayRef, lengths: impl Iterator<Item = Option<usize>> + Clone) -> Result<ArrayRef> {
    let field = Arc::new(Field::new_list_field(items.data_type().clone(), true));
    let nulls = NullBuffer::from_iter(lengths.clone().map(|length| length.is_some()));
    Ok(Arc::new(ListArray::try_new(
        field,
        OffsetBuffer::from_lengths(lengths.map(Option::unwrap_or_default)),
        items,
        Some(nulls),
    )?))
}

/// Bytes that compare as the values do.
pub(super) fn comparable(columns: &[ArrayRef], options: &[SortOptions]) -> Result<Rows> {
    let field = |(column, options): (&ArrayRef, &SortOptions)| {
        SortField::new_with_options(column.data_type().clone(), *options)
    };
    Ok(RowConverter::new(columns.iter().zip(options).map(field).collect())?.convert_columns(columns)?)
}

impl Library {
    /// A stand-in with the type of the array's items. An array's notes are those of its items.
    pub fn item_of(&self, array: &Value) -> Value {
        let like = Value::new(ident("item"), array.item_storage());
        like.with_notes(array.picked(ident("item")).notes)
    }

    pub(super) fn array_like(array: Value, item: &Value) -> Value {
        let notes = Notes { show: Default::default(), ..item.picked(ident("item")).notes };
        array.of_kind(Kind::Array).with_notes(notes)
    }

    pub fn map_items(&self, array: Value, map: impl FnOnce(Value) -> Result<Value>) -> Result<Value> {
        let array = self.convert(array, Kind::Array)?;
        let compiled = self.compile(&self.item_of(&array), map)?;
        let item = compiled.result.clone();
        if item.expr.try_as_col().is_some() {
            return Ok(array);
        }
        let mapped = kernel::call(
            &format!("each {}", item.expr),
            vec![array],
            DataType::new_list(item.storage.clone(), true),
            move |batch| {
                // Items of rows that a filter dropped may still be there, and must not be computed.
                let lists = Lists::of(batch, 0);
                let kept = lists.select(lists.items(), |_, range| Ok(Some(range.collect())))?;
                let kept = kept.as_list::<i32>();
                let lengths = (0..kept.len()).map(|row| kept.is_valid(row).then(|| kept.value_length(row) as usize));
                lists_of((compiled.run)(kept.values().clone())?, lengths)
            },
        );
        Ok(Self::array_like(mapped, &item))
    }

    /// A value with the keys by which [`Self::sorted`] will put it in its place.
    pub(super) fn with_keys(&self, value: Value, order: &[SortKey]) -> Result<Value> {
        let keys = order.iter().map(|key| self.sort_key(key.value.clone()));
        let parts = std::iter::once(Ok(value)).chain(keys).collect::<Result<Vec<_>>>()?;
        let fields: Fields =
            parts.iter().enumerate().map(|(at, part)| Field::new(at.to_string(), part.storage.clone(), true)).collect();
        Ok(kernel::deferred("with keys", parts, DataType::Struct(fields.clone()), move |batch| {
            let columns = (0..fields.len()).map(|at| batch.full(at)).collect::<Result<_>>()?;
            Ok(Arc::new(StructArray::try_new(fields.clone(), columns, None)?))
        }))
    }

    /// The values of an array that [`Self::with_keys`] filled, in order.
    pub(super) fn sorted(&self, array: Value, item: &Value, order: &[SortKey], is_distinct: bool) -> Value {
        let options: Vec<_> = order.iter().map(|key| SortOptions::new(key.is_descending, key.nulls_first)).collect();
        let name = format!("sorted {options:?} {is_distinct}");
        let sorted = kernel::call(&name, vec![array], DataType::new_list(item.storage.clone(), true), move |batch| {
            let lists = Lists::of(batch, 0);
            let columns = lists.items().as_struct().columns();
            let keys = comparable(&columns[1..], &options)?;
            lists.select(&columns[0], |_, range| {
                let mut positions: Vec<_> = range.collect();
                positions.sort_by_key(|at| keys.row(*at));
                positions.dedup_by(|a, b| is_distinct && keys.row(*a) == keys.row(*b));
                Ok(Some(positions))
            })
        });
        Self::array_like(sorted, item)
    }
}
