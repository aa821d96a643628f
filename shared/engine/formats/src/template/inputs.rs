//! What a template is given. All of it is values, so nothing in the data is read as markup.

use std::{ops::Range, sync::Arc};

use chrono::{DateTime, NaiveDate, Utc};
use chrono_tz::Tz;
use reportq_catalog::{Value as Param, Word, presentation::Total};

use super::rows::{Form, GroupRows, SectionRows};
use crate::{
    DocumentInfo,
    column::Column,
    value::{Moment, Value},
    view::Totals,
};

pub type Entries<T> = Vec<(String, T)>;

/// Makes the values of one template language.
pub trait Inputs {
    type Value: Clone;

    /// Between the words of a name.
    const JOINER: &str;

    fn value(&self, value: Value<'_>) -> Self::Value;
    fn list(&self, items: Vec<Self::Value>) -> Self::Value;
    /// Its names are known before the report runs.
    fn record(&self, entries: Entries<Self::Value>) -> Self::Value;
    /// Its keys come from the data.
    fn map(&self, entries: Entries<Self::Value>) -> Self::Value;
    fn rows(&self, section: &Arc<SectionRows>, rows: Range<usize>, form: Form) -> Self::Value;
    fn charts(&self, section: usize) -> Self::Value;
    fn logo(&self) -> Self::Value;
}

/// The lone section of a report is also at the top.
pub fn inputs<I: Inputs>(maker: &I, info: &DocumentInfo, sections: &[Arc<SectionRows>]) -> Entries<I::Value> {
    let (inputs, language) = (Maker(maker), &info.language);
    let params = info.params.iter().map(|(name, value)| (name.clone(), inputs.param(value, info.timezone)));
    let words = [Word::Total, Word::Page, Word::NoRows]
        .map(|word| (<&str>::from(word).to_owned(), inputs.text(language.phrase(word))));
    let brand = [
        ("logo", maker.logo()),
        ("color", inputs.text(&format!("#{}", info.theme.header))),
        ("footer", inputs.optional(info.footer.as_deref())),
    ];
    let tables: Vec<_> = sections.iter().enumerate().map(|(index, rows)| inputs.table(index, rows)).collect();
    let section = |(rows, table): (&Arc<SectionRows>, &Entries<I::Value>)| {
        let caption = [
            ("title", inputs.text(rows.caption.title.as_ref().unwrap_or(&info.title))),
            ("description", inputs.optional(rows.caption.description.as_deref())),
        ];
        (rows.caption.name.clone(), maker.record([named::<I>(caption), table.clone()].concat()))
    };
    let own = [
        ("title", inputs.text(&info.title)),
        ("description", inputs.optional(info.description.as_deref())),
        ("params", maker.record(params.collect())),
        ("sections", maker.record(sections.iter().zip(&tables).map(section).collect())),
        ("brand", maker.record(named::<I>(brand))),
        ("made-at", maker.value(instant(info.made_at, info.timezone))),
        ("timezone", inputs.text(info.timezone.name())),
        ("locale", inputs.optional(language.locale.as_ref().map(ToString::to_string).as_deref())),
        ("words", maker.record(words.into())),
    ];
    named::<I>(own).into_iter().chain(tables.into_iter().flatten().filter(|_| sections.len() == 1)).collect()
}

fn named<I: Inputs>(entries: impl IntoIterator<Item = (&'static str, I::Value)>) -> Entries<I::Value> {
    entries.into_iter().map(|(name, value)| (name.replace('-', I::JOINER), value)).collect()
}

struct Maker<'a, I>(&'a I);

impl<I: Inputs> Maker<'_, I> {
    fn text(&self, text: &str) -> I::Value {
        self.0.value(Value::Text(text))
    }

    fn optional(&self, text: Option<&str>) -> I::Value {
        self.0.value(text.map_or(Value::Null, Value::Text))
    }

    fn table(&self, index: usize, section: &Arc<SectionRows>) -> Entries<I::Value> {
        let column = |(column, name): (&Column, &String)| {
            let numeric = self.0.value(Value::Boolean(column.kind.aligns_right()));
            self.0.record(named::<I>([
                ("name", self.text(name)),
                ("label", self.text(&column.label)),
                ("numeric", numeric),
            ]))
        };
        let columns = self.0.list(section.view.columns.iter().zip(&section.names).map(column).collect());
        let rows = self.rows(section, 0..section.len(), &section.summary.totals(&section.view), &section.groups);
        [named::<I>([("columns", columns), ("charts", self.0.charts(index))]), rows].concat()
    }

    /// What a section and a group both have.
    fn rows(
        &self,
        section: &Arc<SectionRows>,
        rows: Range<usize>,
        totals: &Totals<'_>,
        groups: &[GroupRows],
    ) -> Entries<I::Value> {
        let view = &section.view;
        let totalled = || (0..view.columns.len()).filter(|index| view.columns[*index].total.is_some());
        let figures = |index: usize| totals.rows.iter().filter(move |row| row.value(index) != Value::Null);
        let total = |index: usize| match &view.columns[index] {
            Column { currencies: Some(_), total, .. } if *total != Some(Total::Count) => self.0.map(
                figures(index)
                    .map(|row| (row.currency.clone().unwrap_or_default(), self.0.value(row.value(index))))
                    .collect(),
            ),
            _ => self.0.value(figures(index).next().map_or(Value::Null, |row| row.value(index))),
        };
        let shown_total =
            |index: usize| self.text(&Vec::from_iter(figures(index).map(|row| row.shown(index))).join("\n"));
        let group = |GroupRows { group, rows, tallies, groups }: &GroupRows| {
            let own = named::<I>([("key", self.text(&group.key)), ("heading", self.text(&group.heading(view)))]);
            self.0.record([own, self.rows(section, rows.clone(), &group.totals(view, tallies), groups)].concat())
        };
        named::<I>([
            ("rows", self.0.rows(section, rows.clone(), Form::Typed)),
            ("shown", self.0.rows(section, rows, Form::Shown)),
            ("totals", self.0.record(totalled().map(|index| (section.names[index].clone(), total(index))).collect())),
            (
                "shown-totals",
                self.0.record(totalled().map(|index| (section.names[index].clone(), shown_total(index))).collect()),
            ),
            ("groups", self.0.list(groups.iter().map(group).collect())),
        ])
    }

    fn param(&self, value: &Param, zone: Tz) -> I::Value {
        match value {
            Param::Null => self.0.value(Value::Null),
            Param::Text(text) => self.text(text),
            Param::Integer(number) => self.0.value(Value::Integer(*number)),
            Param::Decimal(number) => self.0.value(Value::WideDecimal(&number.to_plain_string())),
            Param::Boolean(flag) => self.0.value(Value::Boolean(*flag)),
            Param::Date(day) => self.0.value(Value::Date((*day - NaiveDate::default()).num_days())),
            Param::Timestamp(at) => self.0.value(instant(*at, zone)),
            Param::List(items) => self.0.list(items.iter().map(|item| self.param(item, zone)).collect()),
        }
    }
}

fn instant(at: DateTime<Utc>, zone: Tz) -> Value<'static> {
    Value::Timestamp(Moment::new(at.timestamp(), 1, Some(zone)))
}
