//! A definition's labels, formats, totals and charts, bound to the columns of its result.

mod bind;
mod summary;
mod tally;
mod totals;

use std::{collections::HashSet, sync::Arc};

use arrow::datatypes::Schema;
use chrono_tz::Tz;
use reportq_catalog::{Definition, Fault, name_key, presentation::Currency};

pub use self::{
    bind::bind,
    summary::Summary,
    totals::{Totals, TotalsRow},
};
use crate::{
    chart::Chart,
    column::{Column, Currencies, Kind, find},
    language::Language,
};

pub struct View {
    /// Those that are shown. The rows may have more after them, which tell the currencies of amounts.
    pub columns: Vec<Column>,
    pub charts: Vec<Chart>,
    /// The column under which the totals say what they are.
    pub totals_label: Option<usize>,
    pub zone: Tz,
    pub language: Arc<Language>,
}

/// What a view is made from, but for the columns of the result.
#[derive(Clone, Copy)]
pub struct Wishes<'a> {
    pub definition: &'a Definition,
    /// The request's `columns`.
    pub chosen: Option<&'a [String]>,
    pub zone: Tz,
    pub language: &'a Arc<Language>,
}

impl Wishes<'_> {
    /// Tells by a column's name whether the reader sees it.
    fn shown(self) -> impl Fn(&str) -> bool + use<> {
        let hidden = self.definition.hidden_keys();
        let chosen = self.chosen.map(|names| names.iter().map(|name| name_key(name)).collect::<HashSet<_>>());
        move |name| {
            !hidden.contains(&name_key(name)) && chosen.as_ref().is_none_or(|keys| keys.contains(&name_key(name)))
        }
    }

    fn label(self, name: &str) -> Option<String> {
        let settings = self.definition.columns.get(name)?;
        self.definition.translate(&settings.label, self.language.locale.as_ref()).map(str::to_owned)
    }
}

impl View {
    /// For a format that holds exact values: the columns have their labels, and nothing else.
    pub fn plain(wishes: Wishes<'_>, schema: &Schema) -> Self {
        let mut columns: Vec<_> = schema.fields().iter().map(|field| Column::plain(field, wishes.language)).collect();
        for (name, label) in wishes.definition.columns.keys().filter_map(|name| Some((name, wishes.label(name)?))) {
            find(&columns, name).into_iter().flatten().for_each(|index| columns[index].label.clone_from(&label));
        }
        Self { columns, charts: Vec::new(), totals_label: None, zone: wishes.zone, language: wishes.language.clone() }
    }

    /// A chart is left out if one of its columns is.
    pub fn new(wishes: Wishes<'_>, schema: &Schema) -> Result<Self, Vec<Fault>> {
        let (definition, is_shown) = (wishes.definition, wishes.shown());
        let (mut view, mut faults) = (Self::plain(wishes, schema), Vec::new());
        for (name, settings) in definition.columns.iter().filter(|(name, _)| is_shown(name)) {
            let mut apply = || {
                let currencies = match &settings.currency {
                    Some(Currency::ByRow { column }) => {
                        Some(find(&view.columns, column).map_err(|why| Fault::at(&["currency"], why))?[0])
                    }
                    Some(Currency::Fixed(code))
                        if find(&view.columns, code).is_ok_and(|found| view.columns[found[0]].kind == Kind::Text) =>
                    {
                        let why = format!(
                            "`{code}` is also a column; to take each row's currency from it, write {{ column = \"{code}\" }}"
                        );
                        return Err(Fault::at(&["currency"], why));
                    }
                    _ => None,
                };
                for index in find(&view.columns, name).map_err(|why| Fault::at(&[], why))? {
                    view.columns[index].apply(settings)?;
                    view.columns[index].currencies = currencies.map(Currencies::at);
                }
                Ok(())
            };
            faults.extend(apply().err().map(|fault: Fault| fault.under(&["columns", name])));
        }
        view.columns.truncate(view.columns.iter().take_while(|column| is_shown(&column.name)).count());
        // An author's own first column may be a total on purpose. A reader's is one by chance.
        let is_movable = wishes.chosen.is_some() || view.has_currency_by_row();
        let first_free = view.columns.iter().position(|column| column.total.is_none());
        view.totals_label = first_free.filter(|index| *index == 0 || is_movable);
        let charts = definition.charts.iter().enumerate();
        for (index, settings) in charts.filter(|(_, chart)| chart.columns().all(|name| is_shown(name))) {
            let title = definition.translate(&settings.title, wishes.language.locale.as_ref());
            match Chart::new(settings, index + 1, title, &view.columns) {
                Ok(chart) => view.charts.push(chart),
                Err(fault) => faults.push(fault.under(&["charts", &index.to_string()])),
            }
        }
        if faults.is_empty() { Ok(view) } else { Err(faults) }
    }

    pub fn has_currency_by_row(&self) -> bool {
        self.columns.iter().any(|column| column.currencies.is_some())
    }
}
