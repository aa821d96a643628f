//! One page that needs no script and no other file.

mod table;

use std::{mem, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use futures::TryStreamExt;
use reportq_catalog::{
    Word,
    placeholders::{Segment, segments},
};

use crate::{
    WrittenFile,
    document::{Caption, Document, DocumentInfo, Section},
    error::Result,
    groups,
    heading::Heading,
    language::Language,
    markup::escaped,
    picture::{self, Picture},
    pipeline::{Sink, in_parallel},
    theme::{INK, MUTED, RULE, STRIPE, ink_on},
    view::{Summary, Table},
};

/// Charts are drawn last, so the rows wait if charts are to stand above them. Past this much, the charts go below.
const MAX_WAITING_BYTES: usize = 16 << 20;

pub async fn write(document: Document, out: &Sink) -> Result<WrittenFile> {
    let Document { info, sections, .. } = document;
    let logo = picture::logo(&info.brand, &*info.assets).await?;
    let (mut start, mut warnings) = (Some(body_start(&info, logo.as_ref(), &sections)), Vec::new());
    for (Section { caption, table }, number) in sections.into_iter().zip(1..) {
        let table = table.await?;
        let table = Table { view: table.view.without_key_columns(), ..table };
        let style = table::style(&table.view, number, caption.title.is_some());
        // A later section's columns are not known yet, so it brings its style along.
        let opening = match start.take() {
            Some(body) => head(&info, logo.is_some(), &style) + &body,
            None => format!("<style>\n{style}</style>\n"),
        };
        out.send(opening + &section_start(&caption, number)).await?;
        write_section(table, &mut warnings, out).await?;
        out.send("</section>\n").await?;
    }
    let footer = info.footer.as_ref().map(|text| format!("<footer class=\"quiet\">{}</footer>\n", escaped(text)));
    out.send(footer.unwrap_or_default() + "</body>\n</html>\n").await?;
    Ok(WrittenFile { warnings })
}

async fn write_section(Table { view, pieces, .. }: Table, warnings: &mut Vec<String>, out: &Sink) -> Result<()> {
    let view = Arc::new(view);
    let mut summary = Summary::empty(&view);
    let mut parts = in_parallel(groups::group(&view, pieces), {
        let view = view.clone();
        move |piece| table::write_piece(&view, &piece)
    });
    let (mut waiting, mut table_is_sent) = (table::start(&view).into_bytes(), false);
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
    let charts =
        summary.charts(&view, warnings).into_iter().map(|chart| format!("<figure>{}</figure>\n", chart.to_svg(None)));
    let charts = charts.collect::<String>().into_bytes();
    waiting.extend(table::end(&view, &summary).into_bytes());
    for part in if table_is_sent { [waiting, charts] } else { [charts, waiting] } {
        out.send(part).await?;
    }
    Ok(())
}

fn head(info: &DocumentInfo, has_logo: bool, first_style: &str) -> String {
    let (language, theme) = (&info.language, &info.theme);
    let tag = language.locale.as_ref().map(|locale| format!(r#" lang="{locale}""#)).unwrap_or_default();
    let (direction, mirrored) = match language.is_right_to_left {
        true => (
            r#" dir="rtl""#,
            "th, td { text-align: right; } figure { margin-right: 0; } figure svg { direction: ltr; }\n",
        ),
        false => ("", ""),
    };
    let images = if has_logo { "; img-src data:" } else { "" };
    let colors = [
        ("ink", INK),
        ("muted", MUTED),
        ("rule", RULE),
        ("stripe", STRIPE),
        ("header", theme.header),
        ("on-header", ink_on(theme.header)),
        ("accent", theme.accent),
        ("outer-group", theme.group_fill(0)),
        ("inner-group", theme.group_fill(1)),
    ];
    let colors = colors.map(|(name, color)| format!("--{name}: #{color}; ")).concat();
    let css = include_str!("html.css").replace("var(--page-number)", &page_number(language));
    let css = css.replace("var(--page-footer)", &css_string(info.footer.as_deref().unwrap_or_default()));
    format!(
        r#"<!DOCTYPE html>
<html{tag}{direction}>
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'{images}">
<title>{}</title>
<style>
{css}:root {{ {colors}}}
{mirrored}{first_style}</style>
</head>
"#,
        escaped(&info.title)
    )
}

fn body_start(info: &DocumentInfo, logo: Option<&Picture>, sections: &[Section]) -> String {
    let heading = Heading::new(info);
    let (title, facts, description) =
        (escaped(&heading.title), escaped(&heading.facts), paragraph(&heading.description));
    let logo = logo.map(|logo| {
        let (kind, file) = logo.svg.as_ref().map_or((logo.content_type(), &logo.file), |svg| ("image/svg+xml", svg));
        format!(r#"<img src="data:{kind};base64,{}" alt="">"#, BASE64_STANDARD.encode(file))
    });
    let link = |(section, number): (&Section, usize)| {
        Some(format!(r##"<a href="#section-{number}">{}</a>"##, escaped(section.caption.title.as_ref()?)))
    };
    let links: Vec<_> = sections.iter().zip(1..).filter_map(link).collect();
    let bookmarks = if links.len() > 1 { format!("<nav>{}</nav>\n", links.join(" ")) } else { String::new() };
    let logo = logo.unwrap_or_default();
    format!("<body>\n<header>{logo}<h1>{title}</h1>{description}<p class=\"quiet\">{facts}</p></header>\n{bookmarks}")
}

fn section_start(caption: &Caption, number: usize) -> String {
    let title = caption.title.as_ref().map(|title| format!("<h2>{}</h2>", escaped(title))).unwrap_or_default();
    format!("<section id=\"section-{number}\">{title}{}\n", paragraph(&caption.description))
}

fn paragraph(text: &Option<String>) -> String {
    text.as_ref().map(|text| format!("<p>{}</p>", escaped(text))).unwrap_or_default()
}

/// As the value of `content`.
fn page_number(language: &Language) -> String {
    let part = |segment| match segment {
        Segment::Text(text) => css_string(text),
        Segment::Placeholder(counter) => format!("counter({counter})"),
    };
    segments(language.phrase(Word::Page)).into_iter().map(part).collect::<Vec<_>>().join(" ")
}

/// The words are a catalog's, so all but letters and spaces are escaped.
fn css_string(text: &str) -> String {
    let escape =
        |c: char| if c.is_alphanumeric() || c == ' ' { c.to_string() } else { format!("\\{:06x} ", u32::from(c)) };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
