//! Spreads a pivot's cells into columns. The query has combined the data rows, and gives one row for each cell.

mod across;
mod spread;
mod survey;

use futures::{StreamExt, TryStreamExt, stream};
use reportq_catalog::PivotPlaces;

use self::{spread::Spreader, survey::Survey};
use crate::{
    error::{Result, WriteError},
    pipeline,
    view::{PivotView, Table},
};

/// The first row needs every column, so the cells are read twice. `mention` starts a message about this section.
pub async fn spread(cells: Table, places: PivotPlaces, has_totals: bool, mention: &str) -> Result<Table> {
    let Table { schema, view, mut pieces } = cells;
    let mut survey = Survey::new(&view, &places, mention);
    while let Some(piece) = pieces.try_next().await? {
        survey.take(&piece.batch)?;
    }
    let (found, spool) = survey.finish()?;
    let (spreader, columns, groups) = Spreader::new(&view, &schema, places, &found, has_totals);
    let (schema, row_keys) = (spreader.schema.clone(), spreader.row_keys());
    let blocks = stream::iter(0..spool.len()).map(move |index| survey::read(&spool, index));
    let rows = blocks.map_ok(move |cells| stream::iter(spreader.clone().rows(cells))).try_flatten();
    let pieces = pipeline::pieces(rows.map_err(|WriteError(failure)| failure).boxed());
    let mut view = view.with_columns(columns);
    view.groups = groups;
    view.pivot = Some(PivotView { row_keys, plots: found.plots });
    view.totals_label = (row_keys > 0).then_some(0);
    Ok(Table { schema, view, pieces })
}
