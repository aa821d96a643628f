//! Where the table is among the rows of a CSV file or a sheet, and which rows are not data.

mod footer;
mod header;
mod shape;

use std::sync::Arc;

use reportq_catalog::table::FileSource;
use reportq_table::{Result, SourceError, name};

use self::header::View;
pub(super) use self::{
    footer::{hints_at_totals, totals},
    header::commonest,
};
use super::{
    Rules,
    grid::{Grid, Heading, Origin, Row},
};

/// How many rows show where the header is.
pub(super) const SAMPLE_ROWS: usize = 300;

pub(super) struct Layout {
    origin: Arc<Origin>,
    /// The first row of data, counted among all the rows of the first grid.
    first_row: usize,
    /// As it would stand among the rows.
    header: Option<Vec<String>>,
    short_rows: bool,
    /// The numbers of fields that a row may have. A sheet's rows have no such number.
    widths: Option<[usize; 3]>,
    skip_footer: Option<usize>,
    skip_subtotals: Option<bool>,
    rules: Arc<Rules>,
}

impl Layout {
    /// `sample` holds the first rows after `skip_rows`. A sheet has no `delimiter`.
    pub fn find(sample: &Grid, delimiter: Option<u8>, source: &FileSource, rules: &Arc<Rules>) -> Result<Self> {
        let rows: Vec<_> = sample.rows.iter().copied().filter(|row| !sample.is_blank(*row)).take(SAMPLE_ROWS).collect();
        if rows.is_empty() {
            return Err(SourceError::data(format!("{} is empty: it has not even a header", sample.origin.name)));
        }
        let view = View { grid: sample, rules };
        let at = match (source.header, source.skip_rows) {
            (Some(false), _) => None,
            (_, Some(_)) => Some(0),
            _ => Some(view.header(&rows)?),
        };
        let below = &rows[at.map_or(0, |at| at + 1)..];
        let (skipped, data) = below.split_at(source.skip_after_header.unwrap_or(0).min(below.len()));
        if source.skip_after_header.is_none() {
            view.check_first_row(data)?;
        }
        let header = at.map(|at| sample.cells(rows[at]).map(|cell| cell.text.to_owned()).collect::<Vec<_>>());
        let usual = commonest(data.iter().map(|row| row.width as usize));
        let headings = match &header {
            Some(header) => headings(header),
            None => positional_headings(rules, usual),
        };
        let named = headings.iter().rposition(|heading| !heading.is_made_up).map_or(0, |last| last + 1);
        let last_unused = skipped.last().or(at.map(|at| &rows[at]));
        let is_among_the_data = |row: &u32| last_unused.is_none_or(|last| *row > last.at);
        Ok(Self {
            first_row: last_unused.map_or(0, |last| sample.rows.partition_point(|row| row.at <= last.at)),
            widths: delimiter.map(|_| [headings.len(), named, usual.max(named)]),
            origin: Arc::new(Origin {
                name: sample.origin.name.clone(),
                headings,
                has_header: true,
                last_merged_row: sample.origin.last_merged_row.filter(is_among_the_data),
                holds_floats: sample.origin.holds_floats,
                points_may_group: view.points_may_group(data, delimiter),
                commas_group: view.commas_group(data, delimiter),
            }),
            // With one name alone, a value could equal it by chance.
            header: header.filter(|header| header.iter().filter(|name| !name.is_empty()).count() > 1),
            short_rows: source.short_rows,
            skip_footer: source.skip_footer,
            skip_subtotals: source.skip_subtotals,
            rules: rules.clone(),
        })
    }

    /// Leaves only the rows of data, and names the columns.
    pub fn apply(&self, mut grid: Grid, starts_file: bool) -> Result<Grid> {
        let mut rows = std::mem::take(&mut grid.rows);
        rows.drain(..if starts_file { self.first_row } else { 0 });
        rows.retain(|row| !grid.is_blank(*row) && !self.repeats_header(&grid, *row));
        if let Some(row) = rows.iter().find(|row| self.reorders_header(&grid, **row)) {
            let why =
                "the header comes again with its columns in another order; keep those rows in a file of their own";
            return Err(SourceError::data(format!("{}: {why}", grid.place(row.at))));
        }
        let footer =
            rows.split_off(rows.len().saturating_sub(self.skip_footer.filter(|_| grid.ends_file).unwrap_or(0)));
        if self.skip_subtotals == Some(true) {
            rows = self.view(&grid).without_subtotals(rows, starts_file)?;
        }
        grid.rows = rows;
        grid.origin = self.origin.clone();
        match self.widths {
            Some(widths) => self.check_widths(&grid, widths)?,
            None => widen(&mut grid),
        }
        if grid.ends_file {
            grid.may_end_in_totals = self.check_end(&self.view(&grid), &footer)?;
        }
        grid.may_hold_subtotals = !grid.ends_file && self.are_subtotals_open();
        Ok(grid)
    }

    fn view<'a>(&'a self, grid: &'a Grid) -> View<'a> {
        View { grid, rules: &self.rules }
    }

    fn are_subtotals_open(&self) -> bool {
        self.skip_subtotals.is_none() && self.skip_footer != Some(0)
    }

    /// True if the last row may be totals that only the sums can confirm.
    fn check_end(&self, view: &View, footer: &[Row]) -> Result<bool> {
        let are_totals_data =
            self.skip_footer == Some(0) || (self.skip_footer.is_some() && self.skip_subtotals.is_some());
        if !are_totals_data {
            view.check_last_rows(footer.len(), self.skip_subtotals.is_none())?;
        }
        let may_be_totals = self.skip_footer.is_none() && view.check_last_row()?;
        if self.are_subtotals_open() {
            view.check_subtotals(footer.iter().any(|row| view.is_labelled_total(*row)))?;
        }
        Ok(may_be_totals)
    }

    /// Files that were joined end to end have their headers among the rows.
    #[inline]
    fn repeats_header(&self, grid: &Grid, row: Row) -> bool {
        let Some(header) = &self.header else { return false };
        is_name(grid.cell(row, 1).text, &header[1])
            && grid.cells(row).count() == header.len()
            && grid.cells(row).zip(header).all(|(cell, name)| is_name(cell.text, name))
    }

    /// The rows after such a header would be read into the wrong columns.
    #[inline]
    fn reorders_header(&self, grid: &Grid, row: Row) -> bool {
        let Some(header) = &self.header else { return false };
        let second = grid.cell(row, 1).text;
        let has = |name: &String| grid.cells(row).any(|cell| is_name(cell.text, name));
        header.iter().any(|name| is_name(second, name)) && header.iter().all(has)
    }

    /// Even an empty field too many is refused: an unquoted delimiter earlier in the row would leave one.
    fn check_widths(&self, grid: &Grid, widths: [usize; 3]) -> Result<()> {
        let expected = widths[0];
        let fits = |row: &Row| {
            row.width as usize == expected
                || (self.short_rows && (row.width as usize) < expected)
                || (widths.contains(&(row.width as usize))
                    && grid.cells(*row).skip(expected).all(|cell| cell.text.is_empty()))
        };
        let Some(at) = grid.rows.iter().position(|row| !fits(row)) else { return Ok(()) };
        let (row, from_end) = (grid.rows[at], grid.rows.len() - at);
        let (view, is_short) = (self.view(grid), (row.width as usize) < expected);
        // A row that starts like the data is not a note, and must not be dropped as one.
        let is_like_data = at == 0
            || (row.width > 1 && !view.is_labelled_total(row) && view.shape(row, 0) == view.shape(grid.rows[0], 0));
        let is_footer = grid.ends_file && from_end <= 5 && !grid.rows[at..].iter().any(fits) && !is_like_data;
        let advice = match () {
            () if is_footer => {
                format!("set `skip_footer = {}` if the data ends above it", from_end + self.skip_footer.unwrap_or(0))
            }
            () if is_short => "set `short_rows = true` if rows may leave out their last fields".into(),
            () if grid.cells(row).any(|cell| cell.text.ends_with('\\')) => {
                "set `escape = '\\'` if a backslash guards the next character".into()
            }
            () => "set `delimiter` or `skip_rows` if the header was misread".into(),
        };
        Err(SourceError::data(format!(
            "{}: the row has {} fields and the header {expected}; mend it, or {advice}",
            grid.place(row.at),
            row.width
        )))
    }
}

/// For the first pass only, since it looks at every row.
pub(super) fn check_subtotals(grid: &Grid, rules: &Rules) -> Result<()> {
    if grid.may_hold_subtotals { View { grid, rules }.check_subtotals(false) } else { Ok(()) }
}

fn made_up(column: usize) -> Heading {
    Heading { is_made_up: true, ..Heading::new(format!("column_{}", column + 1)) }
}

fn headings(header: &[String]) -> Vec<Heading> {
    let tidy = |(column, text): (usize, &String)| match text.split_whitespace().collect::<Vec<_>>().join(" ") {
        name if name.is_empty() => made_up(column).name,
        name => name,
    };
    let names: Vec<_> = header.iter().enumerate().map(tidy).collect();
    let repeated = name::repeated(names.iter());
    let heading = |(name, text): (String, &String)| Heading {
        is_made_up: text.trim().is_empty(),
        is_named_twice: repeated.contains(&name::key(&name)),
        ..Heading::new(name)
    };
    name::distinct(names).into_iter().zip(header).map(heading).collect()
}

fn positional_headings(rules: &Rules, width: usize) -> Vec<Heading> {
    let declared = rules.declared_names.iter().cloned().map(Heading::new);
    declared.chain((rules.declared_names.len()..width).map(made_up)).collect()
}

/// A sheet may have values to the right of its header.
fn widen(grid: &mut Grid) {
    let (known, widest) =
        (grid.origin.headings.len(), grid.rows.iter().map(|row| row.width as usize).max().unwrap_or(0));
    if widest > known {
        Arc::make_mut(&mut grid.origin).headings.extend((known..widest).map(made_up));
    }
}

/// Whether a cell holds this name of a column, in any letter case. It runs for every row, so the lengths go first.
#[inline]
fn is_name(cell: &str, name: &str) -> bool {
    let cell = cell.strip_prefix('\u{feff}').unwrap_or(cell);
    cell.len() == name.len() && cell.chars().flat_map(char::to_lowercase).eq(name.chars().flat_map(char::to_lowercase))
}
