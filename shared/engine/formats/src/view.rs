//! A definition's labels, formats, totals and charts, bound to the columns of its result.

mod bind;
mod summary;
mod total;

use arrow::datatypes::Schema;
use chrono_tz::Tz;
use reportq_catalog::{Definition, Fault};

pub use self::{
    bind::bind,
    summary::{Summary, Totals},
};
use crate::{
    chart::Chart,
    column::{Column, find},
};

pub struct View {
    pub columns: Vec<Column>,
    pub charts: Vec<Chart>,
    pub zone: Tz,
}

impl View {
    pub fn plain(schema: &Schema, zone: Tz) -> Self {
        Self { columns: schema.fields().iter().map(|field| Column::plain(field)).collect(), charts: Vec::new(), zone }
    }

    pub fn new(definition: &Definition, schema: &Schema, zone: Tz) -> Result<Self, Vec<Fault>> {
        let mut columns = Self::plain(schema, zone).columns;
        let mut faults = Vec::new();
        for (name, settings) in &definition.columns {
            let applied = find(&columns, name)
                .map_err(|why| Fault::at(&[], why))
                .and_then(|found| found.into_iter().try_for_each(|index| columns[index].apply(settings)));
            faults.extend(applied.err().map(|fault| fault.under(&["columns", name])));
        }
        let mut charts = Vec::new();
        for (index, settings) in definition.charts.iter().enumerate() {
            match Chart::new(settings, &columns) {
                Ok(chart) => charts.push(chart),
                Err(fault) => faults.push(fault.under(&["charts", &index.to_string()])),
            }
        }
        if faults.is_empty() { Ok(Self { columns, charts, zone }) } else { Err(faults) }
    }
}
