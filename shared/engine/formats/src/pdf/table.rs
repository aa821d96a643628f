use rayon::prelude::*;

use super::{
    block::Block,
    columns::{Arrangement, Extent, Need, PADDING, arrange},
    content::Content,
    shape::{Typesetter, Weight},
    wrap::TOLERANCE,
};
use crate::{DocumentInfo, blocking::Context, column::Kind, error::Result, view::View};

/// From one line to the next, and the room that a row has beyond its lines, in ems.
pub const LEADING: f32 = 1.3;
pub const ROW_PADDING: f32 = 0.5;
/// The longest word only guides a width, so the first rows of each block are enough to find it.
const WORD_SAMPLE_ROWS: usize = 100;

/// The table with its measures.
pub struct Table<'a> {
    pub arrangement: Arrangement,
    pub aligns_right: Vec<bool>,
    pub header: Measured<'a>,
    pub header_lines: usize,
    blocks: Vec<Measured<'a>>,
    /// How many lines each row takes.
    pub lines: Vec<u32>,
}

pub struct Measured<'a> {
    pub block: &'a Block,
    pub weight: Weight,
    /// Of each cell on one line, row by row; infinite where it has a line break.
    widths: Vec<f32>,
    extents: Vec<Extent>,
}

impl<'a> Table<'a> {
    pub fn new(
        context: &Context,
        info: &DocumentInfo,
        view: &View,
        content: &'a Content,
        typesetter: &Typesetter<'_>,
    ) -> Result<Self> {
        let count = view.columns.len();
        let header = Measured::new(&content.header, count, Weight::Bold, typesetter);
        let measure = |block: &'a Block| {
            let weight = if block.first_row == content.data_rows { Weight::Bold } else { Weight::Regular };
            context.go_on().map(|()| Measured::new(block, count, weight, typesetter))
        };
        let blocks = content.blocks.par_iter().map(measure).collect::<Result<Vec<_>>>()?;
        let need = |column: usize| {
            let cells = blocks.iter().map(|block| block.extents[column]).fold(Extent::default(), Extent::max);
            Need::new(header.extents[column], cells, view.columns[column].kind == Kind::Text)
        };
        let widest_number = view.language.ordinal(8).repeat(content.data_rows.to_string().len().max(2));
        let number_width = typesetter.width(&widest_number, Weight::Regular);
        let arrangement = arrange(&(0..count).map(need).collect::<Vec<_>>(), &info.pdf, number_width);
        let count_lines = |block: &Measured<'_>| context.go_on().map(|()| block.lines(&arrangement, typesetter));
        Ok(Self {
            aligns_right: view
                .columns
                .iter()
                .map(|column| column.kind.aligns_right() || view.language.is_right_to_left)
                .collect(),
            header_lines: header.lines(&arrangement, typesetter)[0] as usize,
            lines: blocks.par_iter().map(count_lines).collect::<Result<Vec<_>>>()?.concat(),
            arrangement,
            header,
            blocks,
        })
    }

    /// The block that holds a row of the table, and the row's number there.
    pub fn locate(&self, row: usize) -> (&Measured<'a>, usize) {
        let measured = &self.blocks[self.blocks.partition_point(|measured| measured.block.first_row <= row) - 1];
        (measured, row - measured.block.first_row)
    }

    pub fn header_height(&self) -> f32 {
        self.row_height(self.header_lines) + ROW_PADDING * self.arrangement.size
    }

    /// In points.
    pub fn row_height(&self, lines: usize) -> f32 {
        (lines as f32 * LEADING + ROW_PADDING) * self.arrangement.size
    }
}

impl<'a> Measured<'a> {
    fn new(block: &'a Block, columns: usize, weight: Weight, typesetter: &Typesetter<'_>) -> Self {
        let (mut widths, mut extents) = (Vec::with_capacity(block.rows * columns), vec![Extent::default(); columns]);
        let widest = |text: &str, breaks: &[char]| {
            text.split(breaks).map(|part| typesetter.width(part, weight)).fold(0.0, f32::max)
        };
        for row in 0..block.rows {
            for (column, extent) in extents.iter_mut().enumerate() {
                let text = block.cell(row, column);
                let letters = typesetter.letters_width(text, weight);
                let line = letters.unwrap_or_else(|| widest(text, &['\n']));
                let word = if row < WORD_SAMPLE_ROWS { widest(text, &['\n', ' ']) } else { 0.0 };
                *extent = extent.max(Extent { line, word });
                widths.push(if letters.is_none() && text.contains('\n') { f32::INFINITY } else { line });
            }
        }
        Self { block, weight, widths, extents }
    }

    /// Whether a cell fits on one line of its column.
    #[inline]
    pub fn fits(&self, row: usize, column: usize, arrangement: &Arrangement) -> bool {
        self.widths[row * self.extents.len() + column] <= text_width(arrangement, column) + TOLERANCE
    }

    fn lines(&self, arrangement: &Arrangement, typesetter: &Typesetter<'_>) -> Vec<u32> {
        let lines_in = |row, column| {
            typesetter.wrap(self.block.cell(row, column), self.weight, text_width(arrangement, column)).len()
        };
        let lines_of = |row| {
            let wrapped = (0..self.extents.len()).filter(|column| !self.fits(row, *column, arrangement));
            wrapped.map(|column| lines_in(row, column) as u32).max().unwrap_or(1)
        };
        (0..self.block.rows).map(lines_of).collect()
    }
}

#[inline]
pub fn text_width(arrangement: &Arrangement, column: usize) -> f32 {
    arrangement.widths[column] - 2.0 * PADDING
}
