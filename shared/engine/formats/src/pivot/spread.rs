//! The second reading of a pivot's cells, which makes its rows.

use std::{ops::Range, sync::Arc};

use arrow::{
    array::{ArrayRef, BooleanArray, NullArray, RecordBatch, RecordBatchOptions, UInt32Array},
    compute::take,
    datatypes::{DataType, Field, Schema, SchemaRef},
};
use chrono_tz::Tz;
use indexmap::IndexSet;
use reportq_catalog::{PivotPlaces, distinct_names};

use super::{
    across::{Across, Part},
    survey::{Found, rows_of, whole_number},
};
use crate::{
    column::{Column, Highlight, Partial},
    error::Result,
    pipeline::PIECE_CELLS,
    theme::Look,
    value::{Cells, Value, read_columns},
    view::{GroupKey, View},
};

/// Where a column of the pivot's rows comes from. A `place` is among the columns of the cells.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    /// It is the same in every cell of a row.
    Row {
        place: usize,
    },
    Cell {
        rank: usize,
        place: usize,
    },
    /// Whether a condition holds in some cell of the row.
    AnyCell {
        place: usize,
    },
    Across {
        total: usize,
        part: Part,
    },
    Nothing,
}

pub struct Spreader {
    /// Of the columns that are shown.
    pub schema: SchemaRef,
    places: PivotPlaces,
    /// Those that are shown come first.
    sources: IndexSet<Source>,
    totals: Vec<Across>,
    ranks: usize,
    zone: Tz,
}

impl Spreader {
    /// `view` and `schema` are those of the cells. The columns and groups that it gives are those of the rows.
    pub fn new(
        view: &View,
        schema: &Schema,
        places: PivotPlaces,
        found: &Found,
        has_totals: bool,
    ) -> (Arc<Self>, Vec<Column>, Vec<GroupKey>) {
        let totals = if has_totals { Across::all(view, schema, &places, found) } else { Vec::new() };
        let shown = shown_columns(view, &places, found, &totals);
        let names = distinct_names(shown.iter().map(|(_, column)| column.name.as_str()), str::to_owned);
        let field = |((source, _), name): (&(Source, Column), &String)| match source {
            Source::Row { place } | Source::Cell { place, .. } => schema.field(*place).clone().with_name(name),
            Source::Across { total, part } => Field::new(name, totals[*total].data_type(*part), true),
            _ => Field::new(name, DataType::Null, true),
        };
        let schema = Arc::new(Schema::new(shown.iter().zip(&names).map(field).collect::<Vec<_>>()));
        let sources = shown.iter().map(|(source, _)| *source).collect();
        let mut spreader = Self { schema, places, sources, totals, ranks: found.keys.len(), zone: view.zone };
        let moved = shown.into_iter().zip(names).map(|((source, column), name)| {
            // One row is its own total.
            let total = column.total.filter(|_| spreader.row_keys() > 0);
            spreader.moved(Column { name, total, ..column }, source, view)
        });
        let columns: Vec<_> = moved.collect();
        let group = |key: &GroupKey| GroupKey {
            column: columns[key.column.place].clone(),
            identity: spreader.place_of(Source::Row { place: key.identity }),
        };
        let groups = view.groups.iter().map(group).collect();
        (spreader.into(), columns, groups)
    }

    pub fn row_keys(&self) -> usize {
        self.places.rows.len()
    }

    fn place_of(&mut self, source: Source) -> usize {
        self.sources.insert_full(source).0
    }

    /// Points a column of the cells, and all that it reads beside its values, at the rows.
    fn moved(&mut self, mut column: Column, source: Source, view: &View) -> Column {
        let beside = |place, part| match source {
            Source::Cell { rank, .. } => Source::Cell { rank, place },
            Source::Across { total, .. } => Source::Across { total, part },
            _ => Source::Row { place },
        };
        column.place = self.place_of(source);
        column.currencies =
            column.currencies.map(|codes| codes.moved_to(self.place_of(beside(codes.source, Part::Code))));
        if let Some(Partial::Average { sum, count, .. }) = &mut column.partial {
            (*sum, *count) = (self.place_of(beside(*sum, Part::Sum)), self.place_of(beside(*count, Part::Count)));
        }
        let moved = |Highlight { condition, look }| {
            let source = match (condition?, source) {
                (place, _) if view.row_conditions.contains(&place) => Source::Row { place },
                (place, Source::Cell { rank, .. }) => Source::Cell { rank, place },
                (place, Source::Row { .. }) => Source::AnyCell { place },
                _ => return None,
            };
            Some(Highlight { condition: Some(self.place_of(source)), look })
        };
        column.highlights = column.highlights.into_iter().filter_map(moved).collect();
        if let Source::Across { .. } = source {
            column.highlights.push(Highlight { condition: None, look: Look::BOLD });
        }
        column
    }

    /// A few cells may make a great many empty ones, so the rows are made as they are asked for.
    pub fn rows(self: Arc<Self>, batch: RecordBatch) -> Box<dyn Iterator<Item = Result<RecordBatch>> + Send> {
        let cells = match read_columns(&batch, self.zone) {
            Ok(cells) => cells,
            Err(error) => return Box::new([Err(error.into())].into_iter()),
        };
        let (rows, step) = (rows_of(&self.places, &cells, batch.num_rows()), PIECE_CELLS.div_ceil(self.sources.len()));
        let starts = (0..rows.len()).step_by(step);
        Box::new(starts.map(move |start| self.spread(&batch, &cells, &rows[start..rows.len().min(start + step)])))
    }

    fn spread(&self, batch: &RecordBatch, cells: &[Cells], rows: &[Range<usize>]) -> Result<RecordBatch> {
        let mut by_rank = vec![vec![None; rows.len()]; self.ranks];
        for (row, its_cells) in rows.iter().enumerate() {
            its_cells
                .clone()
                .for_each(|at| by_rank[whole_number(&cells[self.places.rank], at) - 1][row] = Some(at as u32));
        }
        let by_rank: Vec<_> = by_rank.into_iter().map(UInt32Array::from).collect();
        let firsts = UInt32Array::from_iter_values(rows.iter().map(|row| row.start as u32));
        let array = |source: &Source| -> Result<ArrayRef> {
            Ok(match *source {
                Source::Row { place } => take(batch.column(place), &firsts, None)?,
                Source::Cell { rank, place } => take(batch.column(place), &by_rank[rank - 1], None)?,
                Source::AnyCell { place } => {
                    let holds = |row: &Range<usize>| row.clone().any(|at| cells[place].get(at) == Value::Boolean(true));
                    Arc::new(BooleanArray::from(Vec::from_iter(rows.iter().map(holds))))
                }
                Source::Across { total, part } => self.totals[total].array(part, cells, rows)?,
                Source::Nothing => Arc::new(NullArray::new(rows.len())),
            })
        };
        let arrays = self.sources.iter().map(array).collect::<Result<Vec<_>>>()?;
        let unshown =
            arrays[self.schema.fields().len()..].iter().map(|array| Field::new("", array.data_type().clone(), true));
        let fields: Vec<_> = self.schema.fields().iter().cloned().chain(unshown.map(Arc::new)).collect();
        let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
        Ok(RecordBatch::try_new_with_options(Schema::new(fields).into(), arrays, &options)?)
    }
}

/// The keys of the rows, the values under each key of the columns, and the totals across.
fn shown_columns(view: &View, places: &PivotPlaces, found: &Found, totals: &[Across]) -> Vec<(Source, Column)> {
    let key = |place: usize| (Source::Row { place }, view.columns[place].clone());
    let mut shown: Vec<_> = places.rows.iter().map(|places| key(places.value)).collect();
    for (rank, key) in &found.keys {
        for value in places.values.iter().map(|places| &view.columns[places.value]) {
            let (name, label) = match places.values.len() {
                1 => (key.name.clone(), key.label.clone()),
                _ => (format!("{}_{}", key.name, value.name), format!("{} {}", key.label, value.label)),
            };
            shown.push((Source::Cell { rank: *rank, place: value.place }, Column { name, label, ..value.clone() }));
        }
    }
    let across = |(total, across): (usize, &Across)| (Source::Across { total, part: Part::Figure }, across.column());
    shown.extend(totals.iter().enumerate().map(across));
    if shown.is_empty() {
        shown.push((Source::Nothing, Column::plain(&Field::new("", DataType::Null, true), 0, &view.language)));
    }
    shown
}
