//! The first reading of a pivot's cells, which finds its columns and keeps the cells for the second.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::Arc,
};

use arrow::{
    array::{ArrayRef, AsArray, Float64Array, RecordBatch},
    compute::concat_batches,
    datatypes::Float64Type,
    ipc::{reader::StreamReader, writer::StreamWriter},
};
use reportq_catalog::{PivotPlaces, ValuePlaces, presentation::Total};
use reportq_failure::ErrorCode;
use reportq_spool::Spool;

use crate::{
    chart::Plot,
    error::{Result, WriteError},
    groups::{first_difference, show_key},
    value::{Cells, Value, grouped, read_columns, tidy},
    view::View,
};

/// Of values, counting each of `values` under each key.
const MAX_COLUMNS: usize = 2_000;
/// What a program finds as the name of a null's column, in any language.
const NULL_NAME: &str = "(none)";

#[derive(Default)]
pub struct Found {
    /// By rank.
    pub keys: BTreeMap<usize, ColumnKey>,
    /// For each of the pivot's values.
    pub currencies: Vec<Currencies>,
    pub plots: Vec<Plot>,
}

pub struct ColumnKey {
    pub name: String,
    pub label: String,
}

#[derive(Clone, Default)]
pub struct Currencies {
    pub codes: BTreeSet<String>,
    /// Some row has amounts in more than one.
    pub are_mixed: bool,
}

pub struct Survey<'a> {
    view: &'a View,
    places: &'a PivotPlaces,
    mention: &'a str,
    found: Found,
    /// Each block has the cells of whole rows.
    spool: Spool,
    /// The cells of the last row so far, which the next batch may add to.
    open_row: Option<RecordBatch>,
}

/// The cells of each row of the pivot.
pub fn rows_of(places: &PivotPlaces, cells: &[Cells], count: usize) -> Vec<Range<usize>> {
    let keys: Vec<_> = places.rows.iter().map(|key| key.identity).collect();
    let starts = (1..count).filter(|at| first_difference(&keys, (cells, at - 1), (cells, *at)).is_some());
    let bounds: Vec<_> = [0].into_iter().chain(starts).chain([count]).collect();
    bounds.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

pub fn whole_number(cells: &Cells, at: usize) -> usize {
    cells.get(at).approximate().unwrap_or(0.0) as usize
}

pub fn read(spool: &Spool, index: usize) -> Result<RecordBatch> {
    let block = spool.block(index)?;
    Ok(StreamReader::try_new(&*block, None)?.next().expect("a block holds one batch")?)
}

impl<'a> Survey<'a> {
    pub fn new(view: &'a View, places: &'a PivotPlaces, mention: &'a str) -> Self {
        let found = Found {
            currencies: vec![Currencies::default(); places.values.len()],
            plots: vec![Plot::default(); view.charts.len()],
            ..Found::default()
        };
        Self { view, places, mention, found, spool: Spool::default(), open_row: None }
    }

    pub fn take(&mut self, batch: &RecordBatch) -> Result<()> {
        let batch = concat_batches(batch.schema_ref(), self.open_row.iter().chain([batch]))?;
        let cells = read_columns(&batch, self.view.zone)?;
        let mut rows = rows_of(self.places, &cells, batch.num_rows());
        let last = rows.pop().expect("a piece has rows");
        rows.into_iter().try_for_each(|row| self.note_row(&cells, row))?;
        self.open_row = Some(batch.slice(last.start, last.len()));
        self.keep(&batch.slice(0, last.start), &cells)
    }

    pub fn finish(mut self) -> Result<(Found, Spool)> {
        if let Some(batch) = self.open_row.take() {
            let cells = read_columns(&batch, self.view.zone)?;
            self.note_row(&cells, 0..batch.num_rows())?;
            self.keep(&batch, &cells)?;
        }
        Ok((self.found, self.spool))
    }

    fn note_row(&mut self, cells: &[Cells], row: Range<usize>) -> Result<()> {
        for at in row.clone() {
            self.check_cell(cells, at)?;
            let key = &self.view.columns[self.places.column];
            self.found.keys.entry(whole_number(&cells[self.places.rank], at)).or_insert_with(|| {
                let label = show_key(key, cells, at);
                let name = match cells[key.place].get(at) {
                    Value::Null => NULL_NAME.to_owned(),
                    Value::Text(_) => label.clone(),
                    other => other.to_text(),
                };
                ColumnKey { name, label }
            });
        }
        for (places, found) in self.places.values.iter().zip(&mut self.found.currencies) {
            let Some(currencies) = &self.view.columns[places.value].currencies else { continue };
            let amounts = row.clone().filter(|at| cells[places.value].get(*at) != Value::Null);
            let codes = BTreeSet::from_iter(amounts.map(|at| currencies.code(cells, at)));
            found.are_mixed |= codes.len() > 1;
            found.codes.extend(codes.into_iter().map(Into::into));
        }
        Ok(())
    }

    fn check_cell(&self, cells: &[Cells], at: usize) -> Result<()> {
        let (columns, mention) = (&self.view.columns, self.mention);
        if whole_number(&cells[self.places.rank], at) * self.places.values.len() > MAX_COLUMNS {
            let detail = format!(
                "{mention}`{}` has so many values that the pivot would pass its limit of {} columns; ask for fewer, \
                 or swap `rows` and `columns`",
                columns[self.places.column].name,
                grouped(MAX_COLUMNS as u64)
            );
            return Err(WriteError::refused(ErrorCode::TooLarge, detail));
        }
        let Some(why) = self.ambiguity(cells, at) else { return Ok(()) };
        let keys = columns[..=self.places.column].iter();
        let keys = Vec::from_iter(keys.map(|key| format!("{} {:.100}", key.name, show_key(key, cells, at))));
        Err(WriteError::refused(ErrorCode::BadData, format!("{mention}the pivot's cell for {} {why}", keys.join(", "))))
    }

    /// Why a cell has no one right value.
    fn ambiguity(&self, cells: &[Cells], at: usize) -> Option<String> {
        let of_value = |places: &ValuePlaces| {
            let name = &self.view.columns[places.value].name;
            match places.currencies.map(|ends| ends.map(|place| cells[place].get(at))) {
                _ if places.combined_by.is_none() && whole_number(&cells[places.count], at) > 1 => Some(format!(
                    "has several values of `{name}`; say how to combine them with a `total` that suits that column"
                )),
                Some([first, last]) if first != last => Some(format!(
                    "has amounts of `{name}` in {:.30} and in {:.30}, which cannot be combined; add their currency to the \
                     pivot's `rows`",
                    first.to_text(),
                    last.to_text()
                )),
                _ => None,
            }
        };
        self.places.values.iter().find_map(of_value).or_else(|| {
            let is_shared = self.places.sharing.is_some_and(|place| whole_number(&cells[place], at) > 1);
            let why = "has several rows, and a highlight reads a column that the pivot does not combine; `group by` in \
                       the SQL, so that each cell has one row";
            is_shared.then(|| why.to_owned())
        })
    }

    /// `cells` start with those of `batch`.
    fn keep(&mut self, batch: &RecordBatch, cells: &[Cells]) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        for (plot, chart) in self.found.plots.iter_mut().zip(&self.view.charts) {
            plot.merge(
                chart,
                Plot::of(&chart.ranking(self.places.column, self.places.rank), cells, 0..batch.num_rows()),
            );
        }
        let mut arrays: Vec<_> = batch.columns().iter().map(compacted).collect();
        for places in
            self.places.values.iter().filter(|places| matches!(places.combined_by, Some(Total::Sum | Total::Average)))
        {
            if let Some(floats) = arrays[places.value].as_primitive_opt::<Float64Type>() {
                let is_sum = |at| whole_number(&cells[places.count], at) > 1;
                let tidied =
                    floats.iter().enumerate().map(|(at, float)| if is_sum(at) { float.map(tidy) } else { float });
                arrays[places.value] = Arc::new(tidied.collect::<Float64Array>());
            }
        }
        let mut writer = StreamWriter::try_new(Vec::new(), batch.schema_ref())?;
        writer.write(&RecordBatch::try_new(batch.schema(), arrays)?)?;
        Ok(self.spool.push(writer.into_inner()?.into())?)
    }
}

/// A view of text would take along every buffer that it points into.
fn compacted(array: &ArrayRef) -> ArrayRef {
    array.as_string_view_opt().map_or_else(|| array.clone(), |texts| Arc::new(texts.gc()))
}
