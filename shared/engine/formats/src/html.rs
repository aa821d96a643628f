//! One page that needs no script and no other file.

use std::{mem, sync::Arc};

use futures::TryStreamExt;
use reportq_catalog::Format;

use crate::{
    WrittenFile,
    column::Kind,
    document::{Document, Section},
    error::{Result, WriteError},
    heading::Heading,
    markup::{escape, escaped},
    pipeline::{Piece, Sink, in_parallel, write_rows},
    theme::{HEADER, INK, MUTED, STRIPE},
    value::{Value, read_columns},
    view::{Summary, View},
};

/// Charts are drawn last, so the rows wait if charts are to stand above them. Past this much, the charts go below.
const MAX_WAITING_BYTES: usize = 16 << 20;
const MAX_PORTRAIT_COLUMNS: usize = 7;

pub async fn write(document: Document, out: &Sink) -> Result<WrittenFile> {
    let (info, Section { view, pieces, .. }) = document.into_only_section()?;
    let (view, mut warnings) = (Arc::new(view), Vec::new());
    let mut summary = Summary::empty(&view);
    let mut parts = in_parallel(pieces, {
        let view = view.clone();
        move |piece| write_piece(&view, &piece)
    });
    out.send(page_start(&Heading::new(&info), &view)).await?;
    let (mut waiting, mut table_is_sent) = (table_start(&view).into_bytes(), false);
    while let Some((rows, part)) = parts.try_next().await? {
        summary.merge(&view, part);
        table_is_sent |= view.charts.is_empty() || waiting.len() + rows.len() > MAX_WAITING_BYTES;
        if table_is_sent {
            out.send(mem::take(&mut waiting)).await?;
            out.send(rows).await?;
        } else {
            waiting.extend(rows);
        }
    }
    let charts = summary
        .charts(&view, &mut warnings)
        .into_iter()
        .map(|chart| format!("<figure>{}</figure>\n", chart.to_svg(None)));
    let charts = charts.collect::<String>().into_bytes();
    waiting.extend(table_end(&view, &summary).into_bytes());
    for part in if table_is_sent { [waiting, charts] } else { [charts, waiting] } {
        out.send(part).await?;
    }
    out.send("</body>\n</html>\n").await?;
    Ok(WrittenFile { warnings })
}

fn page_start(heading: &Heading, view: &View) -> String {
    let (title, facts) = (escaped(&heading.title), escaped(&heading.facts()));
    let description = heading.description.as_ref().map(|text| format!("<p>{}</p>", escaped(text))).unwrap_or_default();
    format!(
        r#"<!DOCTYPE html>
<html>
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
{}{}</style>
</head>
<body>
<header><h1>{title}</h1>{description}<p class="quiet">{facts}</p></header>
"#,
        include_str!("html.css"),
        style_of(view)
    )
}

/// Columns are styled by their place, so that no cell needs a class.
fn style_of(view: &View) -> String {
    let count = view.columns.len();
    let print_size = (130.0 / count as f32).clamp(5.0, 9.0);
    let mut css = format!(
        ":root {{ --ink: #{INK}; --muted: #{MUTED}; --header: #{HEADER}; --stripe: #{STRIPE}; --print-size: {print_size:.1}pt; }}\n"
    );
    if count > MAX_PORTRAIT_COLUMNS {
        css += "@page { size: landscape; }\n";
    }
    for (column, place) in view.columns.iter().zip(1..) {
        if column.kind.aligns_right() {
            css += &format!("tr > :nth-child({place}) {{ text-align: right; }}\n");
        }
        if column.kind != Kind::Text {
            css += &format!("@media screen {{ td:nth-child({place}) {{ white-space: nowrap; }} }}\n");
        }
    }
    css
}

fn table_start(view: &View) -> String {
    let cells = view.columns.iter().map(|column| format!(r#"<th scope="col">{}</th>"#, escaped(&column.label)));
    format!("<table>\n<thead><tr>{}</tr></thead>\n<tbody>\n", cells.collect::<String>())
}

fn table_end(view: &View, summary: &Summary) -> String {
    let totals = summary.totals(view).map(|totals| {
        let cells = (0..view.columns.len()).map(|index| format!("<td>{}</td>", escaped(&totals.cell(index))));
        format!("<tfoot><tr>{}</tr></tfoot>\n", cells.collect::<String>())
    });
    format!("</tbody>\n{}</table>\n<p class=\"quiet\">{}</p>\n", totals.unwrap_or_default(), summary.row_count())
}

fn write_piece(view: &View, piece: &Piece) -> Result<(Vec<u8>, Summary)> {
    let (columns, count) = (read_columns(&piece.batch, view.zone)?, piece.batch.num_rows());
    let mut shown = Vec::new();
    let rows = write_rows(count, |row, out| {
        out.extend_from_slice(b"<tr>");
        for (column, cells) in view.columns.iter().zip(&columns) {
            let value = cells.get(row);
            if matches!(value, Value::Text(text) if text.contains('\0')) {
                let why = "has the character U+0000, which HTML cannot hold";
                return Err(WriteError::unfit(Format::Html, &column.name, piece.first_row + row as u64, why));
            }
            shown.clear();
            column.show(value, &mut shown);
            out.extend_from_slice(b"<td>");
            escape(&shown, out);
            out.extend_from_slice(b"</td>");
        }
        out.extend_from_slice(b"</tr>\n");
        Ok(())
    })?;
    Ok((rows, Summary::of(view, &columns, count)))
}
