use unicode_width::UnicodeWidthStr;

use crate::{
    column::{Column, Kind},
    error::Result,
    pipeline::Piece,
    value::read_columns,
    view::{Summary, View},
};

/// In characters. Longer text is wrapped.
const MAX_TEXT_WIDTH: usize = 70;
const MAX_WIDTH: usize = 255;
const FILTER_BUTTON: usize = 5;

/// The width of each column, in characters. A number that does not fit shows as ####, so unseen rows get room to grow.
pub fn fit(view: &View, sample: &[Piece], is_whole: bool) -> Result<Vec<usize>> {
    let (mut widest, mut summary, mut shown) = (vec![0; view.columns.len()], Summary::empty(view), Vec::new());
    for piece in sample {
        let (columns, rows) = (read_columns(&piece.batch, view.zone)?, piece.batch.num_rows());
        for (column, widest) in view.columns.iter().zip(&mut widest) {
            for row in 0..rows {
                shown.clear();
                column.show_cell(&columns, row, &mut shown);
                if shown.len() + shown.len().div_ceil(4) > *widest {
                    *widest = width_of(&String::from_utf8_lossy(&shown)).max(*widest);
                }
            }
        }
        summary.merge(view, Summary::of(view, &columns, 0..rows));
    }
    let totals = summary.totals(view);
    let width = |(index, (column, widest)): (usize, (&Column, usize))| {
        let widest = totals.rows.iter().map(|row| width_of(&row.cell(index)) + 1).fold(widest, usize::max);
        let values = if is_whole { widest } else { with_room(column, widest) };
        let heading = (width_of(&column.label) * 11 / 10 + FILTER_BUTTON).min(MAX_TEXT_WIDTH);
        (values + 3).min(if column.kind == Kind::Text { MAX_TEXT_WIDTH } else { MAX_WIDTH }).max(heading)
    };
    Ok(view.columns.iter().zip(widest).enumerate().map(width).collect())
}

fn with_room(column: &Column, widest: usize) -> usize {
    match (column.kind, &column.pattern) {
        (Kind::Exact(scale), None) => (widest + 4).max(10 + scale.max(0) as usize),
        (Kind::Exact(_) | Kind::Float | Kind::Duration, _) | (_, Some(_)) => (widest + 5).max(12),
        (Kind::Timestamp, None) => widest.max("2026-01-01 00:00:00.000".len()),
        _ => widest.max("00:00:00.000".len()),
    }
}

/// The unit is the width of a digit, and capitals are wider.
pub fn width_of(text: &str) -> usize {
    let line_width = |line: &str| line.width() + line.bytes().filter(u8::is_ascii_uppercase).count().div_ceil(4);
    text.lines().map(line_width).max().unwrap_or(0)
}
