//! The title and the logo above a sheet's table.
//!
//! They are drawn over the top of a tall first row. So the header is always row 1, where programs and filters look
//! for it, and it prints on each page with them.

use super::{rows::Grid, widths::width_of, workbook::Workbook};
use crate::{document::Caption, heading::Heading};

/// Lengths are in points.
pub const TITLE_SIZE: f32 = 15.0;
pub const TEXT_SIZE: f32 = 9.0;
pub const PADDING: f32 = 6.0;
const LOGO_BOX: (f32, f32) = (130.0, 32.0);
const MIN_WIDTH: f32 = 480.0;
/// Of a line of the header, and of a column that has no width of its own.
const HEADER_LINE: f32 = 15.0;
const DEFAULT_COLUMN: f32 = 48.0;
/// For each character of a column's width.
const POINTS_PER_CHARACTER: f32 = 5.25;
/// The row is frozen, so it must leave room for the others.
const MAX_HEIGHT: f32 = 130.0;
const MAX_HEADER_LINES: usize = 8;
/// For the count of rows, which is known last.
const ROW_COUNT: &str = "  ·  1,000,000 rows";

pub struct Letterhead {
    pub title: String,
    pub description: Option<String>,
    pub facts: String,
    /// How many columns it covers. A narrow table has fewer.
    pub columns: usize,
    pub height: f32,
    pub logo_size: Option<(f32, f32)>,
    header_lines: usize,
}

impl Letterhead {
    pub fn new(book: &Workbook<'_>, caption: &Caption, grid: &Grid) -> Self {
        let heading = Heading::new(book.info);
        let (title, description, facts) = match &caption.title {
            Some(title) => {
                (title.clone(), caption.description.clone(), format!("{}  ·  {}", heading.title, heading.facts))
            }
            None => (heading.title, heading.description, heading.facts),
        };
        let table_width = grid.widths.iter().sum::<usize>() as f32 * POINTS_PER_CHARACTER;
        let extra_columns = ((MIN_WIDTH - table_width) / DEFAULT_COLUMN).ceil().max(0.0);
        let logo_size = book.logo.as_ref().map(|(logo, _)| logo.fitted(LOGO_BOX));
        let text_width =
            table_width + extra_columns * DEFAULT_COLUMN - logo_size.map_or(0.0, |size| size.0) - 4.0 * PADDING;
        let height_of = |text: &str, size: f32| {
            let lines = text.lines().map(|line| (width_of(line) as f32 * size / 2.0 / text_width).ceil().max(1.0));
            lines.sum::<f32>() * size * 1.25
        };
        let text_height = height_of(&title, TITLE_SIZE)
            + height_of(description.as_deref().unwrap_or_default(), TEXT_SIZE)
            + height_of(&format!("{facts}{ROW_COUNT}"), TEXT_SIZE);
        let lines = grid
            .view
            .columns
            .iter()
            .zip(&grid.widths)
            .map(|(column, width)| column.label.lines().map(|line| width_of(line).div_ceil(*width).max(1)).sum());
        Self {
            title,
            description,
            facts,
            columns: grid.widths.len() + extra_columns as usize,
            height: (text_height.max(LOGO_BOX.1) + 2.0 * PADDING).min(MAX_HEIGHT).ceil(),
            logo_size,
            header_lines: lines.max().unwrap_or(1).clamp(1, MAX_HEADER_LINES),
        }
    }

    pub fn row_height(&self) -> f32 {
        self.height + self.header_lines as f32 * HEADER_LINE + 3.0
    }
}
