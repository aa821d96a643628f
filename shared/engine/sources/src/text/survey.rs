//! The first pass: what the whole table shows about its columns.

use std::sync::Arc;

use futures::{TryStreamExt, stream::BoxStream};
use indexmap::IndexMap;
use reportq_catalog::table::{ColumnType, DecimalMark, Table};
use reportq_table::{
    Column, Result, SourceError, conform,
    name::{self, Wanted},
};

use super::{
    Rules,
    build::changes_when_composed,
    evidence::Evidence,
    grid::{Grid, Heading, Origin},
    layout,
    number::Spelled,
    reading::{self, Reading},
};

pub(super) const MAX_COLUMNS: usize = 16_384;

/// What one grid showed.
pub(super) struct Stretch {
    origin: Arc<Origin>,
    rows: usize,
    row_bytes: usize,
    /// By heading; `None` for a column that the query cannot read.
    evidence: Vec<Option<Evidence>>,
    ends_file: bool,
    /// The place and the cells of a last row that may be totals.
    last_row: Option<(String, Vec<String>)>,
}

pub(super) fn of(grid: &Grid, wanted: &Wanted, rules: &Rules) -> Stretch {
    let looks_for_accents = rules.has_tenants && !grid.text.is_ascii();
    let evidence = grid.origin.headings.iter().enumerate().map(|(column, heading)| {
        let expects_dates = rules.date_columns.contains(&heading.key);
        wanted.includes(&heading.key).then(|| Evidence {
            has_loose_accents: looks_for_accents
                && grid.rows.iter().any(|row| changes_when_composed(grid.cell(*row, column))),
            ..Evidence::of(grid, column, expects_dates, rules)
        })
    });
    let last_row = grid.rows.last().filter(|_| grid.may_end_in_totals);
    Stretch {
        origin: grid.origin.clone(),
        rows: grid.rows.len(),
        row_bytes: grid.text.len() / grid.rows.len().max(1),
        evidence: evidence.collect(),
        ends_file: grid.ends_file,
        last_row: last_row.map(|row| (grid.place(row.at), grid.cells(*row).map(|cell| cell.text.to_owned()).collect())),
    }
}

struct Finding {
    heading: Heading,
    evidence: Option<Evidence>,
    /// A file whose header does not have this column.
    lacking: Option<String>,
    /// How many files have this column in at least one row.
    files: usize,
}

#[derive(Default)]
pub(super) struct Survey {
    pub rows: usize,
    pub row_bytes: usize,
    columns: IndexMap<String, Finding>,
    /// The first file that had a header.
    headed: Option<String>,
    /// The first file that had rows.
    filled: Option<String>,
    /// How many files have rows.
    files: usize,
    has_merged_cells: bool,
}

pub(super) async fn gather(mut stretches: BoxStream<'_, Result<Stretch>>, rules: &Rules) -> Result<Survey> {
    let (mut table, mut file) = (Survey::default(), Survey::default());
    while let Some(stretch) = stretches.try_next().await? {
        file.rows += stretch.rows;
        table.has_merged_cells |= stretch.origin.last_merged_row.is_some();
        table.row_bytes = table.row_bytes.max(stretch.row_bytes);
        for (heading, evidence) in stretch.origin.headings.iter().zip(stretch.evidence) {
            // Outside JSON, every row has all of its file's headings.
            let objects = if heading.objects == 0 { stretch.rows } else { heading.objects };
            file.add(Finding { heading: Heading { objects, ..heading.clone() }, evidence, lacking: None, files: 0 })?;
        }
        if let Some((place, cells)) = &stretch.last_row
            && let is_labelled = cells.iter().any(|cell| layout::hints_at_totals(cell))
            && stretch
                .origin
                .headings
                .iter()
                .zip(cells)
                .any(|(heading, cell)| file.is_total(&heading.key, cell, is_labelled))
        {
            return Err(layout::totals(place, 1));
        }
        if stretch.ends_file {
            if rules.mark.is_none() {
                file.columns
                    .values_mut()
                    .flat_map(|finding| &mut finding.evidence)
                    .for_each(|evidence| evidence.numbers.end_file());
            }
            file.headed = stretch.origin.has_header.then(|| stretch.origin.name.clone());
            file.filled = (file.rows > 0).then(|| stretch.origin.name.clone());
            table.add_file(std::mem::take(&mut file))?;
        }
    }
    table.add_file(file)?;
    Ok(table)
}

impl Survey {
    fn add(&mut self, finding: Finding) -> Result<()> {
        match self.columns.get_mut(&finding.heading.key) {
            Some(known) => {
                known.heading.objects += finding.heading.objects;
                known.files += finding.files;
                known.heading.is_named_twice |= finding.heading.is_named_twice;
                known.evidence.iter_mut().zip(finding.evidence).for_each(|(known, later)| known.merge(later))
            }
            None => drop(self.columns.insert(finding.heading.key.clone(), finding)),
        }
        if self.columns.len() > MAX_COLUMNS {
            return Err(SourceError::data(format!("the table has more columns than the limit of {MAX_COLUMNS}")));
        }
        Ok(())
    }

    fn add_file(&mut self, file: Self) -> Result<()> {
        // A JSON file may leave out a key that is always null. One that also brings a new key may have renamed it.
        let lacks_any = |one: &Self, other: &Self| other.columns.keys().any(|key| !one.columns.contains_key(key));
        let may_rename = self.filled != file.filled && lacks_any(self, &file) && lacks_any(&file, self);
        let name_of = |survey: &Self| survey.headed.clone().or_else(|| survey.filled.clone().filter(|_| may_rename));
        let (earlier, later) = (name_of(self), name_of(&file));
        for (_, known) in self.columns.iter_mut().filter(|(key, _)| !file.columns.contains_key(*key)) {
            known.lacking = known.lacking.take().or_else(|| later.clone());
        }
        let files = usize::from(file.rows > 0);
        for finding in file.columns.into_values() {
            self.add(Finding { lacking: earlier.clone(), files, ..finding })?;
        }
        self.files += files;
        self.rows += file.rows;
        self.filled = self.filled.take().or(file.filled);
        self.headed = self.headed.take().or(file.headed);
        Ok(())
    }

    /// Whether `cell`, which the column's sum includes, is the sum of the others.
    fn is_total(&self, key: &str, cell: &str, is_labelled: bool) -> bool {
        let Some(evidence) = self.columns.get(key).and_then(|finding| finding.evidence.as_ref()) else { return false };
        [DecimalMark::Point, DecimalMark::Comma].into_iter().any(|mark| {
            let fit = evidence.numbers.fit(mark);
            // 1, 2, 3 is chance, and a few whole numbers prove nothing without a label.
            let is_telling =
                fit.misfits.count == 0 && evidence.numbers.all.count > if fit.scale > 0 || is_labelled { 2 } else { 3 };
            let total = Spelled::read(cell, mark).map_or(0.0, |number| number.float());
            is_telling && total != 0.0 && (fit.sum - 2.0 * total).abs() <= total.abs() * 1e-9
        })
    }

    /// With neither a header nor rows, nothing tells the columns.
    pub fn is_shapeless(&self) -> bool {
        self.rows == 0 && self.headed.is_none()
    }

    pub fn decide(self, table: &Table, rules: &Rules) -> Result<Vec<(Column, Reading)>> {
        let mut declared: IndexMap<_, _> =
            table.columns.iter().map(|(written, kind)| (name::key(written), (written, *kind))).collect();
        let mut decided = Vec::new();
        for (key, Finding { heading, evidence, lacking, files }) in self.columns {
            let kind = declared.shift_remove(&key).map(|(_, kind)| kind);
            let is_sparse = kind.is_none() && (lacking.is_some() || (1..self.rows).contains(&heading.objects));
            // A column that the SQL does not name was not looked at, and only text is sure to hold it.
            let kind = if evidence.is_some() { kind } else { Some(ColumnType::Text) };
            let evidence = evidence.unwrap_or_default();
            if heading.is_made_up && evidence.values() + evidence.markers == 0 {
                continue;
            }
            let (mut column, reading) = reading::decide(&heading.name, &evidence, kind, rules);
            column.is_sparse = is_sparse;
            column.merges_spellings = reading.may_merge(&evidence);
            if kind.is_some() && rules.is_restricted {
                let (undeclared, _) = reading::decide(&heading.name, &evidence, None, rules);
                column.is_retyped = conform::changes_order(&undeclared.data_type, &column.data_type);
            }
            let lacks_offsets = evidence.dates.with_offset.count < evidence.dates.all.count;
            column.depends_on_zone = lacks_offsets && matches!(reading, Reading::Timestamp { is_instant: true, .. });
            column.is_named_twice = heading.is_named_twice;
            let has_failed_lookups = evidence.has_failed_lookups && !column.data_type.is_string();
            column.nulls_may_hide_values = lacking.is_some() || has_failed_lookups || self.has_merged_cells;
            column.is_absent_key = files < self.files;
            if let Some(file) = lacking.filter(|_| kind.is_none() && !heading.is_made_up) {
                column.trouble = Some(SourceError::lacking(&file, &heading.name));
            }
            decided.push((column, reading));
        }
        // Objects that all lack a declared key may be no rows at all, but maps with each tenant's name as a key.
        if !declared.is_empty() {
            decided.iter_mut().for_each(|(column, _)| column.is_sparse = true);
        }
        for (written, kind) in declared.into_values() {
            if self.headed.is_some() {
                let columns: Vec<_> = decided.into_iter().map(|(column, _)| column).collect();
                return Err(conform::undeclarable(written, &columns));
            }
            let (column, reading) = reading::decide(written, &Evidence::default(), Some(kind), rules);
            decided.push((Column { is_absent_key: true, ..column }, reading));
        }
        Ok(decided)
    }
}
