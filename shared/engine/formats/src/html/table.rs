use std::ops::Range;

use reportq_catalog::Format;

use crate::{
    column::Kind,
    error::{Result, WriteError},
    groups::{GroupedPiece, Line},
    markup::{escape, escaped},
    pipeline::{Piece, write_rows},
    theme::Look,
    value::{Cells, Value, read_columns},
    view::{Summary, Totals, TotalsRow, View},
};

const MAX_PORTRAIT_COLUMNS: usize = 7;

/// Columns are styled by their place, so that no cell needs a class.
pub fn style(view: &View, section: usize, is_one_of_several: bool) -> String {
    let (count, scope) = (view.columns.len(), format!("#section-{section}"));
    let mut css = format!("{scope} {{ --print-size: {:.1}pt; }}\n", (130.0 / count as f32).clamp(5.0, 9.0));
    match count > MAX_PORTRAIT_COLUMNS {
        true if is_one_of_several => css += &format!("{scope} {{ page: wide; }}\n"),
        true => css += "@page { size: landscape; }\n",
        false => {}
    }
    for (column, place) in view.columns.iter().zip(1..) {
        if column.kind.aligns_right() {
            css += &format!("{scope} tr > :nth-child({place}):not([colspan]) {{ text-align: right; }}\n");
        }
        if column.kind != Kind::Text {
            css += &format!("@media screen {{ {scope} td:nth-child({place}) {{ white-space: nowrap; }} }}\n");
        }
    }
    css
}

pub fn start(view: &View) -> String {
    let cells = view.columns.iter().map(|column| format!(r#"<th scope="col">{}</th>"#, escaped(&column.label)));
    let class = if view.groups.is_empty() { "" } else { r#" class="grouped""# };
    format!("<table{class}>\n<thead><tr>{}</tr></thead>\n<tbody>\n", cells.collect::<String>())
}

pub fn end(view: &View, summary: &Summary) -> String {
    let totals = Some(totals_rows(view, &summary.totals(view), "")).filter(|rows| !rows.is_empty());
    format!(
        "</tbody>\n{}</table>\n<p class=\"quiet\">{}</p>\n",
        totals.map(|rows| format!("<tfoot>{rows}</tfoot>\n")).unwrap_or_default(),
        escaped(&summary.row_count(view))
    )
}

pub fn write_piece(view: &View, GroupedPiece { piece, rows, lines }: &GroupedPiece) -> Result<(Vec<u8>, Summary)> {
    let (cells, mut out) = (read_columns(&piece.batch, view.zone)?, Vec::new());
    for line in lines {
        match line {
            Line::Rows(rows) if out.is_empty() => out = data_rows(view, piece, &cells, rows.clone())?,
            Line::Rows(rows) => out.extend(data_rows(view, piece, &cells, rows.clone())?),
            Line::Heading(group) if group.key.contains('\0') => {
                return Err(unfit(&view.groups[group.level].column.name, piece.first_row));
            }
            Line::Heading(group) => {
                let (level, span, text) = (group.level, view.columns.len(), escaped(&group.heading(view)));
                let cell = format!(r#"<th scope="rowgroup" colspan="{span}">{text}</th>"#);
                out.extend(
                    format!("<tr class=\"heading level-{level}\" style=\"--level: {level}\">{cell}</tr>\n").bytes(),
                );
            }
            Line::Subtotals(group, tallies) => {
                let attributes = format!(r#" class="subtotal level-{0}" style="--level: {0}""#, group.level);
                out.extend(totals_rows(view, &group.totals(view, tallies), &attributes).bytes());
            }
        }
    }
    Ok((out, Summary::of(view, &cells, rows.clone())))
}

fn data_rows(view: &View, piece: &Piece, cells: &[Cells], rows: Range<usize>) -> Result<Vec<u8>> {
    let mut shown = Vec::new();
    write_rows(rows.len(), |index, out| {
        let row = rows.start + index;
        out.extend_from_slice(b"<tr>");
        for column in &view.columns {
            if matches!(cells[column.place].get(row), Value::Text(text) if text.contains('\0')) {
                return Err(unfit(&column.name, piece.first_row + row as u64));
            }
            shown.clear();
            column.show_cell(cells, row, &mut shown);
            out.extend_from_slice(b"<td");
            if column.has_looks() {
                out.extend(style_attribute(column.look(cells, row)).bytes());
            }
            out.push(b'>');
            escape(&shown, out);
            out.extend_from_slice(b"</td>");
        }
        out.extend_from_slice(b"</tr>\n");
        Ok(())
    })
}

fn unfit(column: &str, row: u64) -> WriteError {
    WriteError::unfit(Format::Html, column, row, "has the character U+0000, which HTML cannot hold")
}

fn totals_rows(view: &View, totals: &Totals<'_>, attributes: &str) -> String {
    let span = view.label_span();
    let cell = |row: &TotalsRow<'_>, index: usize| match index {
        0 if !view.groups.is_empty() => format!(r#"<th scope="row" colspan="{span}">{}</th>"#, escaped(&row.cell(0))),
        _ => format!("<td{}>{}</td>", style_attribute(row.look(index)), escaped(&row.cell(index))),
    };
    let row = |row: &TotalsRow<'_>| {
        let cells = [0].into_iter().chain(span..view.columns.len()).map(|index| cell(row, index));
        format!("<tr{attributes}>{}</tr>", cells.collect::<String>())
    };
    totals.rows.iter().map(row).collect()
}

fn style_attribute(look: Look) -> String {
    let color = look.text_color().map(|color| format!("color: #{color}"));
    let fill = look.fill.map(|color| format!("background: #{color}"));
    let rules: Vec<_> =
        [color, fill, look.is_bold.then(|| "font-weight: 600".to_owned())].into_iter().flatten().collect();
    if rules.is_empty() { String::new() } else { format!(r#" style="{}""#, rules.join("; ")) }
}
