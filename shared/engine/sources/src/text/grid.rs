//! A stretch of rows whose cells are still text.

use std::{ops::Range, sync::Arc};

use reportq_table::name;

/// What the source's own syntax says about a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Typed by a person or written to CSV, so it may spell anything.
    Loose,
    /// A JSON string: it may spell a date or an amount, but digits alone are a code.
    String,
    /// A DynamoDB string, or nested JSON: text, unless it is an ISO date.
    Word,
    /// A number in a format that has numbers, so its mark is a point.
    Number,
    /// A spreadsheet's time of day.
    Time,
    /// A spreadsheet's count of hours, which may pass 24.
    Duration,
    Null,
}

#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
    pub kind: Kind,
}

impl Span {
    pub const NULL: Self = Self { start: 0, end: 0, kind: Kind::Null };

    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub fn new(range: Range<usize>, kind: Kind) -> Self {
        Self {
            start: range.start as u32,
            end: range.end as u32,
            kind: if range.is_empty() && kind == Kind::Loose { Kind::Null } else { kind },
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub first: u32,
    pub width: u32,
    /// Read through [`Numbering`].
    pub at: u32,
}

#[derive(Clone, Copy)]
pub(crate) enum Numbering {
    /// `at` is an offset into the text, which starts on this line.
    Lines(usize),
    /// `at` counts from this row of a sheet or list.
    Rows(usize),
    /// The rows have no order that a person could look up.
    None,
}

#[derive(Clone, Debug)]
pub(crate) struct Heading {
    pub name: String,
    pub key: String,
    /// The header was empty here, so the column exists only if it has values.
    pub is_made_up: bool,
    /// The header has a later column of this name, which was given a number.
    pub is_named_twice: bool,
    /// How many JSON objects have this key. It is 0 for a file that has no keys.
    pub objects: usize,
}

impl Heading {
    pub fn new(name: String) -> Self {
        Self { key: name::key(&name), name, is_made_up: false, is_named_twice: false, objects: 0 }
    }
}

/// What the grids of one file share.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    pub name: String,
    pub headings: Vec<Heading>,
    /// The columns come from a header, and not from the rows themselves.
    pub has_header: bool,
    /// Something in the file suggests that `1.234` may be a thousand and more.
    pub points_may_group: bool,
    /// The file shows that its decimal mark is the point, so `1,234` is a thousand and more.
    pub commas_group: bool,
    /// The last row of a sheet that has merged cells, some of which are read as null.
    pub last_merged_row: Option<u32>,
    /// Its numbers were read as floats, as a workbook's are, so a large one may have lost its last digits.
    pub holds_floats: bool,
}

pub(crate) struct Grid {
    pub origin: Arc<Origin>,
    pub numbering: Numbering,
    pub text: String,
    pub cells: Vec<Span>,
    pub rows: Vec<Row>,
    pub ends_file: bool,
    /// The last row is shaped like totals, which only the columns' sums can confirm.
    pub may_end_in_totals: bool,
    /// Nothing says whether rows of subtotals are data, and these rows have not been searched for any.
    pub may_hold_subtotals: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Cell<'a> {
    pub text: &'a str,
    pub kind: Kind,
}

impl Grid {
    pub fn new(origin: Arc<Origin>, numbering: Numbering, text: String) -> Self {
        Self {
            origin,
            numbering,
            text,
            cells: Vec::new(),
            rows: Vec::new(),
            ends_file: false,
            may_end_in_totals: false,
            may_hold_subtotals: false,
        }
    }

    /// Adds text that the source does not hold as it stands.
    pub fn store(&mut self, text: &str, kind: Kind) -> Span {
        let start = self.text.len();
        self.text.push_str(text);
        Span::new(start..self.text.len(), kind)
    }

    /// Ends a row with the cells that were pushed since `first`.
    #[inline]
    pub fn end_row(&mut self, first: usize, at: usize) {
        self.rows.push(Row { first: first as u32, width: (self.cells.len() - first) as u32, at: at as u32 });
    }

    #[inline(always)]
    pub fn span(&self, row: Row, column: usize) -> Span {
        if column < row.width as usize { self.cells[row.first as usize + column] } else { Span::NULL }
    }

    #[inline(always)]
    pub fn cell(&self, row: Row, column: usize) -> Cell<'_> {
        let span = self.span(row, column);
        Cell { text: &self.text[span.range()], kind: span.kind }
    }

    /// For the loops that see every cell of a large file: it does not check where characters start.
    #[inline(always)]
    pub fn bytes(&self, span: Span) -> &[u8] {
        &self.text.as_bytes()[span.range()]
    }

    pub fn cells(&self, row: Row) -> impl Iterator<Item = Cell<'_>> {
        (0..row.width as usize).map(move |column| self.cell(row, column))
    }

    pub fn filled(&self, row: Row) -> usize {
        self.cells(row).filter(|cell| !cell.text.trim().is_empty()).count()
    }

    #[inline]
    pub fn is_blank(&self, row: Row) -> bool {
        self.cells(row).all(|cell| cell.text.trim_start().is_empty())
    }

    /// The file and line of a row, for a message.
    pub fn place(&self, at: u32) -> String {
        let name = &self.origin.name;
        match self.numbering {
            Numbering::Lines(first) => {
                format!("{name}, line {}", first + line_ends(&self.text.as_bytes()[..at as usize]))
            }
            Numbering::Rows(first) => format!("{name}, row {}", first + at as usize),
            Numbering::None => name.clone(),
        }
    }
}

/// Counts `\n`, `\r\n` and a lone `\r` once each.
pub(crate) fn line_ends(text: &[u8]) -> usize {
    let lone_returns = memchr::memchr_iter(b'\r', text).filter(|at| text.get(at + 1) != Some(&b'\n')).count();
    memchr::memchr_iter(b'\n', text).count() + lone_returns
}
