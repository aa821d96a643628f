//! One query of a definition, and how its rows are shown.

use std::collections::HashSet;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    Fault, SortKey, Translated, name_key,
    presentation::{Chart, Column, Currency, Highlight, Names, Pivot},
};

/// Excel outlines no more levels.
const MAX_GROUP_LEVELS: usize = 7;
const MAX_HIGHLIGHTS: usize = 64;

/// `[sections.NAME]`: a sheet of a workbook, a part of a PDF or a page, or a file of a ZIP.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Section {
    /// The report's own, for the section that the top of a definition describes.
    #[serde(skip)]
    pub name: String,
    /// It stands under `[sections]`.
    #[serde(skip)]
    pub is_named: bool,
    /// The default is the section's name.
    pub title: Option<Translated>,
    pub description: Option<Translated>,
    /// One query over the definition's `tables`.
    pub sql: Option<String>,
    /// Labels, formats and totals for the result's columns.
    #[serde(default)]
    pub columns: IndexMap<String, Column>,
    #[serde(default)]
    pub charts: Vec<Chart>,
    /// Gathers the rows by these columns, under headings and above subtotals. `-` before a name is descending.
    #[serde(default)]
    pub group_by: Names,
    pub pivot: Option<Pivot>,
    #[serde(default)]
    pub highlights: Vec<Highlight>,
    /// Says that it is the same for every caller, so no claim needs to limit its rows.
    #[serde(default)]
    pub unfiltered: bool,
}

impl Section {
    /// Where its `keys` are in the definition.
    pub fn keys<'a>(&'a self, keys: &[&'a str]) -> Vec<&'a str> {
        let own = ["sections", &self.name].into_iter().filter(|_| self.is_named);
        own.chain(keys.iter().copied()).collect()
    }

    /// Makes one of its faults the definition's.
    pub fn place(&self, fault: Fault) -> Fault {
        fault.under(&self.keys(&[]))
    }

    /// Starts a message that could be about any section.
    pub fn mention(&self) -> String {
        if self.is_named { format!("section `{}`: ", self.name) } else { String::new() }
    }

    /// Folded, since SQL may spell a name in another letter case.
    pub fn hidden_keys(&self) -> HashSet<String> {
        self.columns.iter().filter(|(_, column)| column.hidden).map(|(name, _)| name_key(name)).collect()
    }

    /// What `[columns]` says of a column of the result.
    pub fn column(&self, name: &str) -> Option<&Column> {
        let in_any_case = || self.columns.iter().find(|(written, _)| name_key(written) == name_key(name));
        self.columns.get(name).or_else(|| in_any_case().map(|(_, column)| column))
    }

    pub fn group_keys(&self) -> Vec<SortKey> {
        self.group_by.as_keys()
    }

    /// Each column of amounts, with the column that has their currencies.
    pub fn currency_columns(&self) -> impl Iterator<Item = (&String, &String)> {
        self.columns.iter().filter_map(|(name, column)| match &column.currency {
            Some(Currency::ByRow { column }) => Some((name, column)),
            _ => None,
        })
    }

    /// Every column that it speaks of, other than in SQL. Some may repeat.
    pub fn column_names(&self) -> Vec<String> {
        let listed = self.columns.keys().chain(self.charts.iter().flat_map(Chart::columns));
        let marked = self.highlights.iter().flat_map(|highlight| highlight.columns.iter());
        let names = listed.chain(self.currency_columns().map(|(_, codes)| codes)).chain(marked).cloned();
        let keys = self.group_keys().into_iter().map(|key| key.column);
        keys.chain(self.pivot.iter().flat_map(Pivot::names)).chain(names).collect()
    }

    /// Whether it has any of the keys that the top of a definition can have for it.
    pub(crate) fn is_described(&self) -> bool {
        self.sql.is_some() || !self.column_names().is_empty() || !self.highlights.is_empty()
    }

    pub(crate) fn faults(&self) -> impl Iterator<Item = Fault> {
        let columns =
            self.columns.iter().map(|(name, column)| column.check().map_err(|fault| fault.under(&["columns", name])));
        let charts = self.charts.iter().enumerate().map(|(index, chart)| {
            let checked = self.check_shown(chart.columns(), "no chart may show it").and_then(|()| chart.check());
            checked.map_err(|fault| fault.under(&["charts", &index.to_string()]))
        });
        let highlights = self.highlights.iter().enumerate().map(|(index, highlight)| {
            let checked = match index {
                MAX_HIGHLIGHTS => Err(Fault::at(&[], format!("a section has at most {MAX_HIGHLIGHTS} highlights"))),
                _ => self.check_shown(highlight.columns.iter(), "it has no cells to highlight"),
            };
            checked.and_then(|()| highlight.check()).map_err(|fault| fault.under(&["highlights", &index.to_string()]))
        });
        let groups = self.check_groups().map_err(|fault| fault.under(&["group_by"]));
        let pivot = self.pivot.iter().map(|pivot| self.check_pivot(pivot).map_err(|fault| fault.under(&["pivot"])));
        let checks = columns.chain(charts).chain(highlights).chain([groups]).chain(pivot);
        checks.filter_map(Result::err).map(|fault| self.place(fault))
    }

    /// `so` says what follows for a hidden column.
    fn check_shown<'a>(&self, mut names: impl Iterator<Item = &'a String>, so: &str) -> Result<(), Fault> {
        let hidden = self.hidden_keys();
        let pivoted =
            self.pivot.as_ref().map(|pivot| HashSet::<_>::from_iter(pivot.names().iter().map(|name| name_key(name))));
        names.try_for_each(|name| match name_key(name) {
            key if hidden.contains(&key) => Err(Fault::at(&[], format!("`{name}` is hidden, so {so}"))),
            key if pivoted.as_ref().is_some_and(|keys| !keys.contains(&key)) => {
                Err(Fault::at(&[], format!("`{name}` is not in the pivot, so {so}")))
            }
            _ => Ok(()),
        })
    }

    fn check_groups(&self) -> Result<(), Fault> {
        let (names, mut seen) = (Vec::from_iter(self.group_keys().into_iter().map(|key| key.column)), HashSet::new());
        if names.len() > MAX_GROUP_LEVELS {
            return Err(Fault::at(&[], format!("`group_by` takes at most {MAX_GROUP_LEVELS} columns")));
        }
        if let Some(name) = names.iter().find(|name| !seen.insert(name_key(name))) {
            return Err(Fault::at(&[], format!("`group_by` names `{name}` twice")));
        }
        self.check_shown(names.iter(), "it cannot head a group")?;
        self.check_currencies_of(&names)?;
        let Some(rows) = self.pivot.as_ref().map(Pivot::row_keys) else { return Ok(()) };
        match names.iter().find(|name| !rows.iter().any(|key| name_key(&key.column) == name_key(name))) {
            Some(name) => Err(Fault::at(&[], format!("`{name}` must be among the pivot's `rows` to head a group"))),
            None => Ok(()),
        }
    }

    /// Ten euros and ten dollars are not one key.
    fn check_currencies_of(&self, keys: &[String]) -> Result<(), Fault> {
        let place = |name: &str| keys.iter().position(|key| name_key(key) == name_key(name));
        let is_mixed = |(amounts, codes): &(&String, &String)| {
            place(amounts).is_some_and(|at| place(codes).is_none_or(|codes_at| codes_at > at))
        };
        match self.currency_columns().find(is_mixed) {
            Some((amounts, codes)) => Err(Fault::at(
                &[],
                format!("`{amounts}` has its currency in `{codes}`, so that must be a key before it"),
            )),
            None => Ok(()),
        }
    }

    fn check_pivot(&self, pivot: &Pivot) -> Result<(), Fault> {
        pivot.check()?;
        let names = pivot.names();
        self.check_shown(names.iter(), "the pivot cannot show it")?;
        let keys = &names[..names.len() - pivot.values.len()];
        let (column, rows) = keys.split_last().expect("a pivot has a key for its columns");
        self.check_currencies_of(rows).and(self.check_currencies_of(std::slice::from_ref(column)))?;
        match keys.iter().find(|name| self.column(name).is_some_and(|column| column.total.is_some())) {
            Some(name) => {
                Err(Fault::at(&[], format!("`{name}` has a `total`, which in a pivot only `values` can have")))
            }
            None => Ok(()),
        }
    }
}
