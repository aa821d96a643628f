//! Makes a view of what a section asks for.

use std::{collections::HashSet, sync::Arc};

use arrow::datatypes::Schema;
use chrono_tz::Tz;
use reportq_catalog::{
    Definition, Fault, Layout, Section, ValuePlaces, name_key,
    presentation::{self, Currency, Total},
};

use super::{GroupKey, View};
use crate::{
    chart::Chart,
    column::{Column, Currencies, Highlight, Kind, Partial, find},
    language::Language,
    theme::{Look, Theme},
};

/// What a view is made from, but for the columns of the result.
#[derive(Clone, Copy)]
pub struct Wishes<'a> {
    pub definition: &'a Definition,
    pub section: &'a Section,
    /// The request's `columns`.
    pub chosen: Option<&'a [String]>,
    pub layout: &'a Layout,
    pub zone: Tz,
    pub language: &'a Arc<Language>,
    pub theme: Theme,
}

impl Wishes<'_> {
    /// Tells by a column's name whether the reader sees it.
    pub(super) fn shown(self) -> impl Fn(&str) -> bool + use<> {
        let (hidden, pivoted) = (self.section.hidden_keys(), self.section.pivot.as_ref().map(|pivot| pivot.names()));
        let chosen = pivoted.as_deref().or(self.chosen);
        let chosen = chosen.map(|names| names.iter().map(|name| name_key(name)).collect::<HashSet<_>>());
        move |name| {
            !hidden.contains(&name_key(name)) && chosen.as_ref().is_none_or(|keys| keys.contains(&name_key(name)))
        }
    }

    /// Those that have the result's names, with their labels.
    fn named_columns(self, schema: &Schema) -> Vec<Column> {
        let fields = schema.fields()[..self.layout.named].iter().enumerate();
        let mut columns: Vec<_> = fields.map(|(place, field)| Column::plain(field, place, self.language)).collect();
        for (name, settings) in &self.section.columns {
            let Some(label) = self.definition.translate(&settings.label, self.language.locale.as_ref()) else {
                continue;
            };
            find(&columns, name).into_iter().flatten().for_each(|index| label.clone_into(&mut columns[index].label));
        }
        columns
    }

    fn apply(
        self,
        name: &str,
        settings: &presentation::Column,
        columns: &mut [Column],
        schema: &Schema,
    ) -> Result<(), Fault> {
        let currencies = match &settings.currency {
            Some(Currency::ByRow { column }) => {
                Some(find(columns, column).map_err(|why| Fault::at(&["currency"], why))?[0])
            }
            Some(Currency::Fixed(code))
                if find(columns, code).is_ok_and(|found| columns[found[0]].kind == Kind::Text) =>
            {
                let why = format!(
                    "`{code}` is also a column; to take each row's currency from it, write {{ column = \"{code}\" }}"
                );
                return Err(Fault::at(&["currency"], why));
            }
            _ => None,
        };
        for index in find(columns, name).map_err(|why| Fault::at(&[], why))? {
            let column = &mut columns[index];
            let mut pivoted = self.layout.pivot.iter().flat_map(|pivot| &pivot.values);
            let places = pivoted.find(|places| places.value == index);
            if places.is_some() && settings.total == Some(Total::Count) {
                (column.total, column.partial) = (settings.total, Some(Partial::Count));
                continue;
            }
            column.apply(settings)?;
            column.currencies = currencies.map(Currencies::at);
            if let Some(ValuePlaces { count, sum, currencies, .. }) = places.copied() {
                column.partial =
                    sum.map(|sum| Partial::Average { sum, count, of: Kind::of(schema.field(sum).data_type()) });
                column.currencies = column.currencies.take().zip(currencies).map(|(own, [code, _])| own.moved_to(code));
            }
        }
        Ok(())
    }

    /// Gives the places of the columns that it names.
    fn highlight(
        self,
        settings: &presentation::Highlight,
        index: usize,
        columns: &mut [Column],
    ) -> Result<Vec<usize>, Fault> {
        let (is_shown, condition) = (self.shown(), self.layout.conditions[index]);
        let named = settings.columns.iter().filter(|name| is_shown(name)).map(|name| find(columns, name));
        let named = named.collect::<Result<Vec<_>, _>>().map_err(|why| Fault::at(&["columns"], why))?.concat();
        let marked = match &self.layout.pivot {
            _ if !settings.columns.is_empty() => named.clone(),
            Some(pivot) if !condition.is_about_pivot_row => pivot.values.iter().map(|places| places.value).collect(),
            _ => (0..columns.len()).collect(),
        };
        let look = Look { color: settings.color, fill: settings.fill, is_bold: settings.bold };
        marked
            .into_iter()
            .for_each(|at| columns[at].highlights.push(Highlight { condition: Some(condition.holds), look }));
        Ok(named)
    }
}

impl View {
    /// For a format that holds exact values: the columns have their labels, and nothing else.
    pub fn plain(wishes: Wishes<'_>, schema: &Schema) -> Self {
        let zone = wishes.zone;
        let (columns, total_columns, groups, charts, row_conditions, highlighted) = Default::default();
        let (pivot, totals_label, language) = (None, None, wishes.language.clone());
        let empty = Self {
            columns,
            total_columns,
            groups,
            charts,
            pivot,
            totals_label,
            row_conditions,
            highlighted,
            zone,
            language,
        };
        empty.with_columns(wishes.named_columns(schema)[..wishes.layout.shown].to_vec())
    }

    /// A chart is left out if one of its columns is.
    pub fn new(wishes: Wishes<'_>, schema: &Schema) -> Result<Self, Vec<Fault>> {
        let (Wishes { section, layout, .. }, is_shown) = (wishes, wishes.shown());
        let (mut view, mut columns, mut faults) =
            (Self::plain(wishes, schema), wishes.named_columns(schema), Vec::new());
        let is_key = |name: &str| section.group_keys().iter().any(|key| name_key(&key.column) == name_key(name));
        for (name, settings) in section.columns.iter().filter(|(name, _)| is_shown(name) || is_key(name)) {
            let applied = wishes.apply(name, settings, &mut columns, schema);
            faults.extend(applied.err().map(|fault| fault.under(&["columns", name])));
        }
        for (index, settings) in section.highlights.iter().enumerate() {
            match wishes.highlight(settings, index, &mut columns) {
                Ok(named) => view.highlighted.extend(named),
                Err(fault) => faults.push(fault.under(&["highlights", &index.to_string()])),
            }
        }
        let of_rows = layout.conditions.iter().filter(|condition| condition.is_about_pivot_row);
        view.row_conditions = of_rows.map(|condition| condition.holds).collect();
        view.groups = layout
            .groups
            .iter()
            .map(|key| GroupKey { column: columns[key.value].clone(), identity: key.identity })
            .collect();
        columns.truncate(layout.shown);
        for (index, settings) in
            section.charts.iter().enumerate().filter(|(_, chart)| chart.columns().all(|name| is_shown(name)))
        {
            let title = wishes.definition.translate(&settings.title, wishes.language.locale.as_ref());
            let name = format!("{}chart {}", section.mention(), index + 1);
            match Chart::new(settings, name, title, &columns, wishes.theme) {
                Ok(chart) => view.charts.push(chart),
                Err(fault) => faults.push(fault.under(&["charts", &index.to_string()])),
            }
        }
        view = view.with_columns(columns);
        // An author's own first column may be a total on purpose. A reader's is one by chance.
        let is_movable = wishes.chosen.is_some() || view.has_currency_by_row();
        let first_free = view.columns.iter().position(|column| column.total.is_none());
        view.totals_label = first_free.filter(|index| *index == 0 || is_movable);
        if faults.is_empty() { Ok(view) } else { Err(faults.into_iter().map(|fault| section.place(fault)).collect()) }
    }
}
