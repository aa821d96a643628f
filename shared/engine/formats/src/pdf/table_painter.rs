//! Draws one band of what a page has of a table.

use std::{collections::HashMap, ops::Range};

use reportq_catalog::Word;

use super::{
    block::{Block, Role},
    columns::PADDING,
    page_painter::{ASCENT, Direction},
    pages::{Layout, Stretch},
    paper::MARGIN,
    pen::{Pen, TextStyle},
    shape::Weight,
    table::{LEADING, ROW_PADDING, Spanning, Table, padding},
    wrap::Line,
};
use crate::{
    chart::Anchor,
    theme::{Color, INK, MUTED, RULE, STRIPE, ink_on},
};

/// The lines of each cell of a row that goes on to further pages, by its table, row and column. The labels have no row.
pub type WrappedCells<'b> = HashMap<(usize, Option<usize>, usize), Option<Vec<Line<'b>>>>;

pub struct TablePainter<'a, 'b> {
    layout: &'b Layout<'b>,
    table: &'b Table<'b>,
    stretch: &'a Stretch,
    band: usize,
    direction: Direction,
    /// Each column of the band, with its left and right in points.
    columns: Vec<(usize, (f32, f32))>,
    wrapped: &'a mut WrappedCells<'b>,
}

/// Some lines of a row: all of them, unless it is very tall.
struct Slice<'b> {
    block: &'b Block,
    row: usize,
    role: Role,
    /// Among the rows of the table; `None` for the labels.
    place: Option<usize>,
    /// Whether other pages may have it too.
    recurs: bool,
    lines: Range<usize>,
    top: f32,
    height: f32,
}

impl<'a, 'b> TablePainter<'a, 'b> {
    pub fn new(layout: &'b Layout<'b>, stretch: &'a Stretch, band: usize, wrapped: &'a mut WrappedCells<'b>) -> Self {
        let table = &layout.tables[stretch.table];
        let arrangement = &table.arrangement;
        let mut right = MARGIN + arrangement.gutter * arrangement.size;
        let place = |column: &usize| {
            let left = right;
            right += arrangement.widths[*column] * arrangement.size;
            (*column, (left, right))
        };
        let (columns, direction) =
            (arrangement.bands[band].iter().map(place).collect(), Direction::new(layout, arrangement.sheet));
        Self { layout, table, stretch, band, direction, columns, wrapped }
    }

    /// `locate` gives the block that holds a row of the table, and the row's number there.
    pub fn draw(&mut self, pen: &mut Pen<'_>, locate: impl Fn(usize) -> (&'b Block, usize)) {
        let (table, stretch) = (self.table, self.stretch);
        let mut bottom = self.header(pen, if self.band == 0 { stretch.top } else { MARGIN });
        for (level, heading) in stretch.continued.iter().enumerate() {
            bottom = self.continued(pen, level, heading, bottom);
        }
        let slice = |(place, lines): (usize, &u8)| {
            let ((block, row), lines, top) = (locate(place), usize::from(*lines), bottom);
            let (role, first) = (block.roles[row], if place == stretch.first_row { stretch.first_line } else { 0 });
            let height = table.row_height(role, lines);
            bottom += height;
            Slice { block, row, role, place: Some(place), recurs: first > 0, lines: first..first + lines, top, height }
        };
        let slices: Vec<_> = stretch.rows().zip(&stretch.lines).map(slice).collect();
        self.backgrounds(pen, &slices);
        slices.iter().for_each(|slice| self.row(pen, slice));
        if table.part.data_rows == 0 {
            let at = (MARGIN + PADDING * self.size(), bottom + 14.0);
            self.direction.line(pen, table.part.row_count.as_str().into(), at, Anchor::Start, self.style(false, MUTED));
        }
    }

    fn size(&self) -> f32 {
        self.table.arrangement.size
    }

    fn style(&self, is_bold: bool, color: Color) -> TextStyle {
        TextStyle { size: self.size(), weight: Weight::bold_if(is_bold), color }
    }

    fn edges(&self) -> (f32, f32) {
        self.direction.span((MARGIN, self.columns.last().map_or(MARGIN, |(_, (_, right))| *right)))
    }

    #[inline]
    fn baseline(&self, role: Role, top: f32, line: usize) -> f32 {
        top + (padding(role) / 2.0 + ASCENT + line as f32 * LEADING) * self.size()
    }

    /// Returns its bottom.
    fn header(&mut self, pen: &mut Pen<'_>, top: f32) -> f32 {
        let (table, fill) = (self.table, self.layout.info.theme.header);
        let (height, block, lines) = (table.header_height(), &table.part.header, 0..table.header_lines);
        pen.bars(self.edges(), [(top, height)], fill);
        let text_top = top + ROW_PADDING / 2.0 * self.size();
        let labels =
            Slice { block, row: 0, role: Role::Total, place: None, recurs: true, lines, top: text_top, height };
        self.row_number(pen, "#", &labels, ink_on(fill));
        self.cells(pen, &labels, 0, ink_on(fill));
        top + height
    }

    /// Returns its bottom.
    fn continued(&self, pen: &mut Pen<'_>, level: usize, heading: &str, top: f32) -> f32 {
        let (Layout { info, content, typesetter, .. }, role) = (self.layout, Role::Heading(level));
        let (height, spanning) = (self.table.row_height(role, 1), self.spanning(role).expect("a band has a column"));
        let worded = |group: &str| content.drawable(info.language.say(Word::Continued, &[("group", group)]));
        let width = spanning.width - typesetter.width(&worded(""), Weight::Bold);
        let text = worded(&typesetter.shortened(heading, Weight::Bold, width));
        pen.bars(self.edges(), [(top, height)], info.theme.group_fill(level));
        self.spanning_line(pen, text.as_str().into(), &spanning, role, self.baseline(role, top, 0));
        top + height
    }

    fn backgrounds(&self, pen: &mut Pen<'_>, slices: &[Slice<'_>]) {
        let (edges, theme, has_groups) =
            (self.edges(), &self.layout.info.theme, !self.table.part.view.groups.is_empty());
        let whose = |is_wanted: fn(Role) -> bool| slices.iter().filter(move |slice| is_wanted(slice.role));
        let whole = |slice: &Slice<'_>| (slice.top, slice.height);
        if !has_groups {
            pen.bars(edges, whose(|role| matches!(role, Role::Data(number) if number % 2 == 1)).map(whole), STRIPE);
        }
        pen.bars(edges, whose(|role| role == Role::Heading(0)).map(whole), theme.group_fill(0));
        pen.bars(edges, whose(|role| matches!(role, Role::Heading(1..))).map(whole), theme.group_fill(1));
        for slice in slices.iter().filter(|slice| slice.block.has_looks()) {
            let fill = |(column, _): &(usize, _)| slice.block.look(slice.row, *column).fill;
            for cells in self.columns.chunk_by(|a, b| fill(a) == fill(b)) {
                let span = self.direction.span((cells[0].1.0, cells[cells.len() - 1].1.1));
                fill(&cells[0]).into_iter().for_each(|color| pen.bars(span, [whole(slice)], color));
            }
        }
        pen.bars(edges, whose(|role| matches!(role, Role::Subtotal(1..))).map(|slice| (slice.top, 0.5)), RULE);
        pen.bars(edges, whose(|role| role == Role::Subtotal(0)).map(|slice| (slice.top, 0.5)), MUTED);
        match whose(|role| role == Role::Total).next() {
            Some(totals) => pen.bars(edges, [(totals.top, 0.9)], theme.header),
            None => pen.bars(edges, slices.last().map(|last| (last.top + last.height, 0.5)), RULE),
        }
    }

    fn row(&mut self, pen: &mut Pen<'_>, slice: &Slice<'b>) {
        if let Role::Data(number) = slice.role
            && self.table.arrangement.gutter > 0.0
        {
            let number = self.layout.content.drawable(self.layout.info.language.ordinal(number + 1));
            self.row_number(pen, &number, slice, MUTED);
        }
        let spanning = self.spanning(slice.role);
        spanning.iter().for_each(|spanning| self.label(pen, slice, spanning));
        self.cells(pen, slice, spanning.map_or(0, |spanning| spanning.columns), INK);
    }

    fn row_number(&self, pen: &mut Pen<'_>, number: &str, slice: &Slice<'_>, color: Color) {
        let gutter = self.table.arrangement.gutter;
        if gutter > 0.0 {
            let at = (MARGIN + (gutter - PADDING) * self.size(), self.baseline(slice.role, slice.top, 0));
            self.direction.line(pen, number.into(), at, Anchor::End, self.style(false, color));
        }
    }

    fn spanning(&self, role: Role) -> Option<Spanning> {
        self.table.spanning(role, &self.table.arrangement.bands[self.band])
    }

    /// The row is as tall as the first band needs, so later ones have only the start of its label.
    fn label(&mut self, pen: &mut Pen<'_>, slice: &Slice<'b>, spanning: &Spanning) {
        let (text, role) = (slice.block.cell(slice.row, 0), slice.role);
        if self.band == 0
            && let Some(lines) = self.wrap(slice, 0, Weight::Bold, spanning.width)
        {
            for (index, line) in lines.into_iter().enumerate() {
                self.spanning_line(pen, line, spanning, role, self.baseline(role, slice.top, index));
            }
        } else if slice.lines.start == 0 {
            let shortened =
                (self.band > 0).then(|| self.layout.typesetter.shortened(text, Weight::Bold, spanning.width));
            self.spanning_line(
                pen,
                shortened.as_deref().unwrap_or(text).into(),
                spanning,
                role,
                self.baseline(role, slice.top, 0),
            );
        }
    }

    fn spanning_line(&self, pen: &mut Pen<'_>, line: Line<'_>, spanning: &Spanning, role: Role, baseline: f32) {
        let x = self.columns[0].1.0 + (PADDING + spanning.indent) * self.size();
        let color = if role == Role::Heading(0) { self.layout.info.theme.accent } else { INK };
        self.direction.line(pen, line, (x, baseline), Anchor::Start, self.style(true, color));
    }

    /// Cell by cell, so that the lines of a wrapped cell are copied and searched together.
    fn cells(&mut self, pen: &mut Pen<'_>, slice: &Slice<'b>, first: usize, ink: Color) {
        let (table, padding, baseline) = (self.table, PADDING * self.size(), self.baseline(slice.role, slice.top, 0));
        for index in first..self.columns.len() {
            let (column, (left, right)) = self.columns[index];
            let look = slice.block.look(slice.row, column);
            let style = self.style(look.is_bold, look.text_color().unwrap_or(ink));
            let (start, end) = self.direction.span((left + padding, right - padding));
            let (start, end) = ((start, Anchor::Start), (end, Anchor::End));
            let (x, anchor) = if table.aligns_right[column] { end } else { start };
            let may_wrap = table.may_wrap[column] || slice.place.is_none();
            if may_wrap && let Some(lines) = self.wrap(slice, column, style.weight, table.text_width(column)) {
                for (index, line) in lines.into_iter().enumerate() {
                    let (x, anchor) = if line.is_right_to_left() { end } else { (x, anchor) };
                    pen.text(line, (x, self.baseline(slice.role, slice.top, index)), anchor, style);
                }
            } else if slice.lines.start == 0 {
                pen.text(slice.block.cell(slice.row, column).into(), (x, baseline), anchor, style);
            }
        }
    }

    /// The lines that the slice has of a cell; `None` if all its text fits on one.
    fn wrap(&mut self, slice: &Slice<'b>, column: usize, weight: Weight, width: f32) -> Option<Vec<Line<'b>>> {
        let wrap = || self.table.wrap(slice.block.cell(slice.row, column), weight, width);
        let shown =
            |lines: &Vec<Line<'b>>| lines.iter().skip(slice.lines.start).take(slice.lines.len()).copied().collect();
        match slice.recurs {
            true => {
                self.wrapped.entry((self.stretch.table, slice.place, column)).or_insert_with(wrap).as_ref().map(shown)
            }
            false => wrap().as_ref().map(shown),
        }
    }
}
