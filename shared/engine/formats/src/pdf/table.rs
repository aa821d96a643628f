//! One section's table, with its measures.

use rayon::prelude::*;
use reportq_catalog::presentation::Pdf;

use super::{
    block::{Block, Role},
    columns::{Arrangement, Extent, Need, PADDING, arrange},
    content::{Content, Part},
    shape::{Typesetter, Weight},
    wrap::{Line, TOLERANCE},
};
use crate::{blocking::Context, column::Kind, error::Result};

/// From one line to the next, and the room that a row has beyond its lines, in ems.
pub const LEADING: f32 = 1.3;
pub const ROW_PADDING: f32 = 0.5;
/// Of a group's heading and subtotal, for each level, in ems.
const INDENT: f32 = 1.0;
/// The label of a subtotal wraps only past this many ems.
const LABEL_WIDTH: f32 = 14.0;
/// The longest word only guides a width, so the first rows of each block are enough to find it.
const WORD_SAMPLE_ROWS: usize = 100;

pub struct Table<'a> {
    pub part: &'a Part,
    pub arrangement: Arrangement,
    pub aligns_right: Vec<bool>,
    /// For each column, whether any of its data takes more than one line.
    pub may_wrap: Vec<bool>,
    pub header_lines: usize,
    typesetter: &'a Typesetter<'a>,
}

/// What the cells of some rows measure.
#[derive(Clone)]
struct Measures {
    columns: Vec<Extent>,
    has_break: Vec<bool>,
    /// Of the widest label that runs over several columns, with its indent.
    label: f32,
}

/// Text that runs over the first columns of a row.
pub struct Spanning {
    pub columns: usize,
    /// These two are in ems, within the padding.
    pub indent: f32,
    pub width: f32,
}

impl<'a> Table<'a> {
    pub fn new(
        context: &Context,
        settings: &Pdf,
        content: &Content,
        part: &'a Part,
        typesetter: &'a Typesetter<'a>,
    ) -> Result<Self> {
        let (view, count) = (&part.view, part.view.columns.len());
        let measure = |place| {
            context.go_on()?;
            Ok(Measures::of(&content.load(place)?, count, !view.groups.is_empty(), typesetter))
        };
        let blocks = part.blocks.par_iter().map(measure);
        let mut cells = blocks.try_reduce(|| Measures::none(count), |a, b| Result::<_>::Ok(a.max(&b)))?;
        let of_data = cells.clone();
        let spanned = cells.columns[..view.label_span()].iter().map(|extent| extent.line + 2.0 * PADDING).sum::<f32>();
        cells.columns[0].line += (cells.label + 2.0 * PADDING - spanned).max(0.0);

        let header = Measures::of(&part.header, count, false, typesetter);
        let need = |column: usize| {
            Need::new(header.columns[column], cells.columns[column], view.columns[column].kind == Kind::Text)
        };
        let widest_number = view.language.ordinal(8).repeat(part.data_rows.to_string().len().max(2));
        let arrangement =
            arrange(&Vec::from_iter((0..count).map(need)), settings, typesetter.width(&widest_number, Weight::Regular));
        let aligns_right =
            view.columns.iter().map(|column| column.kind.aligns_right() || view.language.is_right_to_left);
        let mut table = Self {
            part,
            arrangement,
            aligns_right: aligns_right.collect(),
            may_wrap: Vec::new(),
            header_lines: 1,
            typesetter,
        };
        let may_wrap = |column: usize| {
            of_data.has_break[column] || of_data.columns[column].line > table.text_width(column) + TOLERANCE
        };
        table.may_wrap = (0..count).map(may_wrap).collect();
        table.header_lines = table.lines_in(&part.header, 0, 0..count);
        Ok(table)
    }

    pub fn header_height(&self) -> f32 {
        self.row_height(Role::Total, self.header_lines) + ROW_PADDING * self.arrangement.size
    }

    /// In points.
    #[inline]
    pub fn row_height(&self, role: Role, lines: usize) -> f32 {
        (lines as f32 * LEADING + padding(role)) * self.arrangement.size
    }

    /// In ems.
    #[inline]
    pub fn text_width(&self, column: usize) -> f32 {
        self.arrangement.widths[column] - 2.0 * PADDING
    }

    /// A heading runs over all of a band, and the label of a total over the columns that have no total.
    pub fn spanning(&self, role: Role, band: &[usize]) -> Option<Spanning> {
        let view = &self.part.view;
        let count = match role {
            Role::Heading(_) => band.len(),
            Role::Subtotal(_) | Role::Total if !view.groups.is_empty() => {
                band.iter().take_while(|column| **column < view.label_span()).count()
            }
            _ => return None,
        };
        let width = band[..count].iter().map(|column| self.arrangement.widths[*column]).sum::<f32>() - 2.0 * PADDING;
        let indent = indent(role).min(width / 2.0);
        (count > 0).then_some(Spanning { columns: count, indent, width: width - indent })
    }

    /// `None` if the text fits on one line.
    #[inline]
    pub fn wrap<'t>(&self, text: &'t str, weight: Weight, width: f32) -> Option<Vec<Line<'t>>> {
        let on_one_line = self.typesetter.letters_width(text, weight);
        let on_one_line = on_one_line.or_else(|| (!text.contains('\n')).then(|| self.typesetter.width(text, weight)));
        on_one_line.is_none_or(|line| line > width + TOLERANCE).then(|| self.typesetter.wrap(text, weight, width))
    }

    /// How many lines each row takes.
    pub fn lines(&self, block: &Block) -> Vec<usize> {
        let wrapping: Vec<_> = (0..self.may_wrap.len()).filter(|column| self.may_wrap[*column]).collect();
        let lines_of = |(row, role): (usize, &Role)| match self.spanning(*role, &self.arrangement.bands[0]) {
            None => self.lines_in(block, row, wrapping.iter().copied()),
            Some(Spanning { width, .. }) => {
                let label = self.wrap(block.cell(row, 0), Weight::Bold, width).map_or(1, |lines| lines.len());
                label.max(self.lines_in(block, row, wrapping.iter().copied().filter(|column| *column > 0)))
            }
        };
        block.roles.iter().enumerate().map(lines_of).collect()
    }

    #[inline]
    fn lines_in(&self, block: &Block, row: usize, columns: impl Iterator<Item = usize>) -> usize {
        let wrap = |column| {
            self.wrap(
                block.cell(row, column),
                Weight::bold_if(block.look(row, column).is_bold),
                self.text_width(column),
            )
        };
        columns.filter_map(wrap).map(|lines| lines.len()).max().unwrap_or(1)
    }
}

/// The room that a row has beyond its lines, in ems.
#[inline]
pub fn padding(role: Role) -> f32 {
    if role == Role::Heading(0) { 2.0 * ROW_PADDING } else { ROW_PADDING }
}

fn indent(role: Role) -> f32 {
    match role {
        Role::Heading(level) | Role::Subtotal(level) => level as f32 * INDENT,
        Role::Data(_) | Role::Total => 0.0,
    }
}

impl Measures {
    fn none(columns: usize) -> Self {
        Self { columns: vec![Extent::default(); columns], has_break: vec![false; columns], label: 0.0 }
    }

    fn of(block: &Block, columns: usize, has_groups: bool, typesetter: &Typesetter<'_>) -> Self {
        let mut measures = Self::none(columns);
        let widest = |text: &str, breaks: &[char], weight| {
            text.split(breaks).map(|part| typesetter.width(part, weight)).fold(0.0, f32::max)
        };
        for (row, role) in block.roles.iter().enumerate().filter(|(_, role)| !matches!(role, Role::Heading(_))) {
            let has_label = has_groups && !matches!(role, Role::Data(_));
            if has_label {
                let label = widest(block.cell(row, 0), &['\n'], Weight::Bold).min(LABEL_WIDTH);
                measures.label = measures.label.max(label + indent(*role));
            }
            for column in usize::from(has_label)..columns {
                let (text, weight) = (block.cell(row, column), Weight::bold_if(block.look(row, column).is_bold));
                let line = typesetter.letters_width(text, weight).unwrap_or_else(|| {
                    measures.has_break[column] |= text.contains('\n');
                    widest(text, &['\n'], weight)
                });
                let word = if row < WORD_SAMPLE_ROWS { widest(text, &['\n', ' '], weight) } else { 0.0 };
                measures.columns[column] = measures.columns[column].max(Extent { line, word });
            }
        }
        measures
    }

    fn max(mut self, other: &Self) -> Self {
        self.columns.iter_mut().zip(&other.columns).for_each(|(own, other)| *own = own.max(*other));
        self.has_break.iter_mut().zip(&other.has_break).for_each(|(own, other)| *own |= other);
        Self { label: self.label.max(other.label), ..self }
    }
}
