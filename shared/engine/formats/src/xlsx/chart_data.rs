//! The cells that a chart draws. Where rows must first be combined, the results get cells on a hidden sheet.

use reportq_catalog::presentation::MAX_SERIES;

use super::{
    cell::EPOCH,
    names::{column_letters, quoted},
    package::SCHEMAS,
    text::{MAX_CELL_CHARS, XML, escaped_attribute},
};
use crate::{chart::Outline, column::Kind, value::Value};

/// Each is a formula.
pub struct Ranges {
    pub x: String,
    /// The cell with each one's name, and its values.
    pub series: Vec<(String, String)>,
}

/// For `points` rows below the row `header`. Columns count from 0.
pub fn ranges(sheet: &str, header: usize, points: usize, x: usize, y: impl IntoIterator<Item = usize>) -> Ranges {
    let cell = |column: usize, row: usize| format!("${}${row}", column_letters(column + 1));
    let below = |column| format!("{}!{}:{}", quoted(sheet), cell(column, header + 1), cell(column, header + points));
    let series = y.into_iter().map(|column| (format!("{}!{}", quoted(sheet), cell(column, header)), below(column)));
    Ranges { x: below(x), series: series.collect() }
}

/// The positions of a line's points, as a sheet holds them.
pub fn serials(outline: &Outline) -> Option<Vec<f64>> {
    let start = if matches!(outline.x.kind, Kind::Date | Kind::Timestamp) { EPOCH as f64 } else { 0.0 };
    Some(outline.positions.as_ref()?.iter().map(|position| start + position).collect())
}

pub struct ChartData {
    pub sheet: String,
    rows: Vec<String>,
}

impl ChartData {
    pub fn new(sheet: String) -> Self {
        Self { sheet, rows: Vec::new() }
    }

    pub fn add(&mut self, outline: &Outline) -> Ranges {
        let (header, serials) = (self.rows.len() + 1, serials(outline));
        let names = [&outline.x.label].into_iter().chain(outline.series.iter().map(|series| &series.name));
        self.add_row(names.map(|name| Value::Text(name)));
        for (point, label) in outline.labels.iter().enumerate() {
            let x = serials.as_ref().map_or(Value::Text(label), |serials| Value::Float(serials[point]));
            let y = outline.series.iter().map(|series| series.values[point].map_or(Value::Null, Value::Float));
            self.add_row([x].into_iter().chain(y));
        }
        self.add_row([].into_iter());
        ranges(&self.sheet, header, outline.labels.len(), 0, 1..=outline.series.len())
    }

    fn add_row<'a>(&mut self, values: impl Iterator<Item = Value<'a>>) {
        let number = self.rows.len() + 1;
        let cell = |(value, column): (Value<'_>, usize)| match (value, column_letters(column)) {
            (Value::Null, _) => String::new(),
            (Value::Text(text), letters) => {
                let text = escaped_attribute(&format!("{text:.0$}", MAX_CELL_CHARS / 2));
                format!(r#"<c r="{letters}{number}" t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>"#)
            }
            (value, letters) => format!(r#"<c r="{letters}{number}"><v>{}</v></c>"#, value.to_text()),
        };
        self.rows.push(format!(r#"<row r="{number}">{}</row>"#, values.zip(1..).map(cell).collect::<String>()));
    }

    pub fn to_xml(&self) -> String {
        format!(
            r#"{XML}<worksheet xmlns="{SCHEMAS}/spreadsheetml/2006/main"><cols><col min="1" max="{}" width="20" customWidth="1"/></cols>
<sheetData>{}</sheetData></worksheet>"#,
            MAX_SERIES + 1,
            self.rows.concat()
        )
    }
}
