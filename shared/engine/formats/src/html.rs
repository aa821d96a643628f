//! One page that needs no script and no other file.

use std::{mem, sync::Arc};

use futures::TryStreamExt;
use reportq_catalog::{
    Format, Word,
    placeholders::{Segment, segments},
};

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
    let (title, facts) = (escaped(&heading.title), escaped(&heading.facts));
    let description = heading.description.as_ref().map(|text| format!("<p>{}</p>", escaped(text))).unwrap_or_default();
    let language = view.language.locale.as_ref().map(|locale| format!(r#" lang="{locale}""#)).unwrap_or_default();
    let direction = if view.language.is_right_to_left { r#" dir="rtl""# } else { "" };
    format!(
        r#"<!DOCTYPE html>
<html{language}{direction}>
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
        include_str!("html.css").replace("var(--page-number)", &page_number(view)),
        style_of(view)
    )
}

/// As the value of `content`. The words are a catalog's, so all but letters and spaces are escaped.
fn page_number(view: &View) -> String {
    let escape =
        |c: char| if c.is_alphanumeric() || c == ' ' { c.to_string() } else { format!("\\{:06x} ", u32::from(c)) };
    let part = |segment| match segment {
        Segment::Text(text) => format!("\"{}\"", text.chars().map(escape).collect::<String>()),
        Segment::Placeholder(counter) => format!("counter({counter})"),
    };
    segments(view.language.phrase(Word::Page)).into_iter().map(part).collect::<Vec<_>>().join(" ")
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
    if view.language.is_right_to_left {
        css += "th, td { text-align: right; } figure { margin-right: 0; } figure svg { direction: ltr; }\n";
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
    let totals = summary.totals(view).rows.into_iter().map(|row| {
        let cells = row.cells().into_iter().map(|cell| format!("<td>{}</td>", escaped(&cell)));
        format!("<tr>{}</tr>", cells.collect::<String>())
    });
    let totals = totals.reduce(|above, row| above + &row).map(|rows| format!("<tfoot>{rows}</tfoot>\n"));
    format!(
        "</tbody>\n{}</table>\n<p class=\"quiet\">{}</p>\n",
        totals.unwrap_or_default(),
        escaped(&summary.row_count(view))
    )
}

fn write_piece(view: &View, piece: &Piece) -> Result<(Vec<u8>, Summary)> {
    let (columns, count) = (read_columns(&piece.batch, view.zone)?, piece.batch.num_rows());
    let mut shown = Vec::new();
    let rows = write_rows(count, |row, out| {
        out.extend_from_slice(b"<tr>");
        for (place, column) in view.columns.iter().enumerate() {
            if matches!(columns[place].get(row), Value::Text(text) if text.contains('\0')) {
                let why = "has the character U+0000, which HTML cannot hold";
                return Err(WriteError::unfit(Format::Html, &column.name, piece.first_row + row as u64, why));
            }
            shown.clear();
            column.show_cell(&columns, place, row, &mut shown);
            out.extend_from_slice(b"<td>");
            escape(&shown, out);
            out.extend_from_slice(b"</td>");
        }
        out.extend_from_slice(b"</tr>\n");
        Ok(())
    })?;
    Ok((rows, Summary::of(view, &columns, count)))
}
