//! The totals at the end of a pivot's rows.

use std::{ops::Range, sync::Arc};

use arrow::{
    array::{ArrayRef, Float64Array, StringArray},
    datatypes::{DECIMAL128_MAX_PRECISION, DECIMAL256_MAX_PRECISION, DataType, Schema},
};
use reportq_catalog::{PivotPlaces, Word, presentation::Total};

use super::survey::Found;
use crate::{
    column::{Column, Kind, Partial},
    error::Result,
    value::{Cells, Value, cast},
    view::{Figure, Tallies, View},
};

/// One column of them. Where a row has several currencies, there is one for each.
pub struct Across {
    /// Of the cells.
    values: Column,
    currency: Option<String>,
    name: String,
    label: String,
    is_wide: bool,
}

/// What the totals down need of a total across, beside its figure.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    Figure,
    Code,
    Sum,
    Count,
}

impl Across {
    pub fn all(view: &View, schema: &Schema, places: &PivotPlaces, found: &Found) -> Vec<Self> {
        let (language, mut all) = (&view.language, Vec::new());
        for (value, currencies) in places.values.iter().zip(&found.currencies) {
            let values = &view.columns[value.value];
            let Some(total) = values.total else { continue };
            let codes = if currencies.are_mixed { currencies.codes.iter().map(Some).collect() } else { vec![None] };
            for code in codes {
                let of_several = (places.values.len() > 1).then_some(values);
                let shown_code = code.map(|code| if code.is_empty() { language.phrase(Word::Blank) } else { code });
                let mark = (total != Total::Sum).then(|| format!("({})", language.total_mark(total).trim_end()));
                let label = [
                    Some(language.phrase(Word::Total)),
                    of_several.map(|values| &*values.label),
                    shown_code,
                    mark.as_deref(),
                ];
                let name = [Some("total"), of_several.map(|values| &*values.name), code.map(String::as_str)];
                all.push(Self {
                    values: values.clone(),
                    currency: code.cloned(),
                    name: Vec::from_iter(name.into_iter().flatten()).join("_"),
                    label: Vec::from_iter(label.into_iter().flatten()).join(" "),
                    is_wide: matches!(
                        schema.field(value.sum.unwrap_or(value.value)).data_type(),
                        DataType::Decimal256(..)
                    ),
                });
            }
        }
        all
    }

    pub fn column(&self) -> Column {
        Column { name: self.name.clone(), label: self.label.clone(), ..self.values.clone() }
    }

    pub fn data_type(&self, part: Part) -> DataType {
        let kind = match (part, self.values.partial) {
            (Part::Code, _) => return DataType::Utf8,
            (Part::Count, _) | (Part::Figure, Some(Partial::Count)) => return DataType::Int64,
            (Part::Sum, Some(Partial::Average { of, .. })) => of,
            _ => self.values.kind,
        };
        match kind {
            Kind::Exact(scale) if self.is_wide => DataType::Decimal256(DECIMAL256_MAX_PRECISION, scale.max(0)),
            Kind::Exact(scale) => DataType::Decimal128(DECIMAL128_MAX_PRECISION, scale.max(0)),
            _ => DataType::Float64,
        }
    }

    /// `rows` are the cells of each row.
    pub fn array(&self, part: Part, cells: &[Cells], rows: &[Range<usize>]) -> Result<ArrayRef> {
        let figure = |row: &Range<usize>| {
            let mut tallies = Tallies::of(&self.values, cells, row.clone()).0;
            let own = if self.currency.is_some() { tallies.remove_entry(&self.currency) } else { tallies.pop_first() };
            match (own, part) {
                (None, _) => Figure::None,
                (Some((code, _)), Part::Code) => Figure::Digits(code.unwrap_or_default()),
                (Some((_, tally)), Part::Count) => Figure::Count(tally.count),
                (Some((_, tally)), Part::Sum) => tally.sum(),
                (Some((_, tally)), Part::Figure) => tally.finish(&self.values),
            }
        };
        let (figures, data_type) = (rows.iter().map(figure), self.data_type(part));
        if data_type == DataType::Float64 {
            return Ok(Arc::new(figures.map(|figure| figure.value().approximate()).collect::<Float64Array>()));
        }
        let text = |figure: Figure| Some(figure.value()).filter(|value| *value != Value::Null).map(Value::to_text);
        Ok(cast(&figures.map(text).collect::<StringArray>(), &data_type)?)
    }
}
