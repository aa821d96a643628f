//! Combines a pivot's data rows into one row for each cell. The format spreads those into columns.

use reportq_catalog::{
    KeyPlaces, PivotPlaces, Section, ValuePlaces,
    presentation::{Column, Currency, Pivot, Total},
};
use reportq_syntax::parse_query;
use reportq_table::name;
use sqlparser::ast::{self, Ident};

use super::{Binder, Output, Relation, highlights::columns_read, query::NamedQuery};
use crate::{
    data::decimal::LOOSE_SCALE,
    library::Library,
    refusal::{Refusal, Result},
    value::Kind,
};

const DATA_ROWS: &str = "the pivot's rows";
/// An average has so many more decimals than its column. With the second, only the column's format rounds it.
const AVERAGE_DECIMALS: [i8; 2] = [2, 12];

/// Where the cells hold what the format needs to know of the data rows.
pub(super) struct Cells {
    pub row_keys: usize,
    rank: usize,
    values: Vec<ValuePlaces>,
    sharing: Option<usize>,
}

impl Cells {
    /// `add` passes one of their columns on to the format, and gives its place there.
    pub fn places(self, rows: Vec<KeyPlaces>, mut add: impl FnMut(usize) -> usize) -> PivotPlaces {
        let (column, rank, sharing) = (self.row_keys, add(self.rank), self.sharing.map(&mut add));
        let passed_on = |(places, value): (ValuePlaces, usize)| ValuePlaces {
            value,
            count: add(places.count),
            sum: places.sum.map(&mut add),
            currencies: places.currencies.map(|codes| codes.map(&mut add)),
            ..places
        };
        let values = self.values.into_iter().zip(column + 1..).map(passed_on).collect();
        PivotPlaces { rows, column, rank, values, sharing }
    }
}

/// A select list. It starts with an item for each column of the data rows.
struct Items(Vec<String>);

impl Items {
    fn add(&mut self, sql: String) -> usize {
        self.0.push(sql);
        self.0.len() - 1
    }
}

fn quoted(key: &str) -> String {
    Ident::with_quote('"', name::key(key)).to_string()
}

impl Binder<'_> {
    /// The columns keep their places, and more follow them. One that nothing reads is null.
    pub(super) fn cells_of_pivot(
        &mut self,
        rows: Relation,
        section: &Section,
        pivot: &Pivot,
        conditions: &[ast::Expr],
        is_for_people: bool,
    ) -> Result<(Relation, Cells)> {
        let place = |name: &String| {
            rows.columns.iter().position(|output| output.key == name::key(name)).expect("it has been picked")
        };
        let named: Vec<_> = pivot.names().iter().map(place).collect();
        let (keys, values) = named.split_at(named.len() - pivot.values.len());
        let mut items = Items(vec!["null".into(); rows.columns.len()]);
        for at in keys {
            Library::refuse_unordered(&rows.columns[*at].value)?;
            items.0[*at] = quoted(&rows.columns[*at].key);
        }
        let group_by = Vec::from_iter(keys.iter().map(|at| items.0[*at].as_str())).join(", ");
        let by = pivot.column_key();
        let direction = if by.is_descending { "desc" } else { "asc" };
        let rank = items.add(format!("dense_rank() over (order by {} {direction} nulls last)", quoted(&by.column)));
        let combined = |at: &usize| {
            let settings = section.column(&rows.columns[*at].header).cloned().unwrap_or_default();
            combine(*at, &rows.columns[*at], &settings, is_for_people, &mut items)
        };
        let values = values.iter().map(combined).collect();
        let read: Vec<_> = conditions.iter().flat_map(columns_read).collect();
        let others =
            rows.columns.iter().enumerate().filter(|(at, output)| !named.contains(at) && read.contains(&output.key));
        let sharing = pass_through(others, &mut items);

        let sql = format!("select {} from {} group by {group_by}", items.0.join(", "), quoted(DATA_ROWS));
        let query = parse_query(&sql).map_err(|error| Refusal::new(error.message))?;
        self.named.push(NamedQuery { key: DATA_ROWS.into(), relation: rows.clone() });
        let mut cells = self.query(&query).map_err(|Refusal(cause)| cause.error.within("the pivot"))?;
        self.named.pop();
        for (cell, column) in cells.columns.iter_mut().zip(rows.columns) {
            *cell = Output { value: cell.value.clone(), ..column };
        }
        Ok((cells, Cells { row_keys: keys.len() - 1, rank, values, sharing }))
    }
}

/// A total that does not suit the column's type is the format's to refuse, as it is without a pivot.
fn combine(at: usize, output: &Output, settings: &Column, is_for_people: bool, items: &mut Items) -> ValuePlaces {
    let (name, value) = (quoted(&output.key), &output.value);
    let total = settings.total.filter(|total| *total == Total::Count || value.kind.is_number());
    let has_format = is_for_people && (settings.format.is_some() || settings.currency.is_some());
    items.0[at] = match total {
        None => format!("any_value({name})"),
        Some(Total::Sum) => format!("sum({name})"),
        Some(Total::Min) => format!("min({name})"),
        Some(Total::Max) => format!("max({name})"),
        Some(Total::Count) => format!("count({name})"),
        Some(Total::Average) if value.kind == Kind::Float => format!("avg({name})"),
        Some(Total::Average) => {
            let decimals = value.scale().max(0).saturating_add(AVERAGE_DECIMALS[usize::from(has_format)]);
            format!("round(avg({name}), {})", decimals.min(LOOSE_SCALE))
        }
    };
    let currencies = match &settings.currency {
        Some(Currency::ByRow { column }) if total != Some(Total::Count) => Some(["min", "max"].map(|end| {
            let code = format!("upper(trim(coalesce({}::text, '')))", quoted(column));
            items.add(format!("{end}({code}) filter (where {name} is not null)"))
        })),
        _ => None,
    };
    ValuePlaces {
        value: at,
        combined_by: total,
        count: items.add(format!("count({name})")),
        sum: (total == Some(Total::Average)).then(|| items.add(format!("sum({name})"))),
        currencies,
    }
}

/// For columns that only a highlight reads. Gives the place of how many values a cell has in them. Equal numbers
/// count as several, since the author may mean their sum.
fn pass_through<'a>(columns: impl Iterator<Item = (usize, &'a Output)>, items: &mut Items) -> Option<usize> {
    let count = |(at, output): (usize, &Output)| {
        let name = quoted(&output.key);
        items.0[at] = format!("any_value({name})");
        match output.value.kind.is_number() {
            true => "count(*)".to_owned(),
            false => format!("count(distinct {name}) + (count({name}) < count(*))::integer"),
        }
    };
    let counts: Vec<_> = columns.map(count).collect();
    (!counts.is_empty()).then(|| items.add(format!("greatest({})", counts.join(", "))))
}
