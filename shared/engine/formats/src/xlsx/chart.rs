//! One of Excel's own charts. Elements stand in the order of the schema, which Excel insists on.

use reportq_catalog::presentation::{ChartKind, NumberPattern, Pattern};

use super::{
    chart_data::{Ranges, serials},
    package::SCHEMAS,
    styles::{code, number_code},
    text::{XML, drawn_text},
};
use crate::{
    chart::{Outline, Series},
    column::Kind,
    theme::{Color, INK, MUTED, RULE, WHITE},
    value::Value,
};

/// In points.
pub const TITLE_SIZE: f32 = 12.0;
const TEXT_SIZE: f32 = 9.0;
/// With more points than these, dots would hide a line, and figures one another.
const MAX_DOTS: usize = 40;
const MAX_FIGURES: usize = 8;
/// An axis that reaches this far needs no decimals.
const WHOLE_TICKS_FROM: f64 = 20.0;
const AXES: &str = r#"<c:axId val="1"/><c:axId val="2"/>"#;

pub fn to_xml(title: &str, outline: &Outline, ranges: &Ranges) -> String {
    let each = outline.series.iter().zip(&ranges.series).enumerate();
    let series: String =
        each.map(|(index, (series, own))| series_xml(outline, index, series, &ranges.x, own)).collect();
    let (fixed_colors, is_level) = (r#"<c:varyColors val="0"/>"#, outline.has_level_bars);
    let plot = match (outline.kind, serials(outline)) {
        (ChartKind::Pie, _) => {
            format!(r#"<c:pieChart><c:varyColors val="1"/>{series}<c:firstSliceAng val="0"/></c:pieChart>"#)
        }
        (ChartKind::Bar, _) => format!(
            r#"<c:barChart><c:barDir val="{}"/><c:grouping val="clustered"/>{fixed_colors}{series}<c:gapWidth val="60"/>{AXES}</c:barChart>{}{}"#,
            if is_level { "bar" } else { "col" },
            category_axis(is_level),
            value_axis(outline)
        ),
        (ChartKind::Line, None) => format!(
            r#"<c:lineChart><c:grouping val="standard"/>{fixed_colors}{series}<c:marker val="1"/>{AXES}</c:lineChart>{}{}"#,
            category_axis(false),
            value_axis(outline)
        ),
        (ChartKind::Line, Some(serials)) => format!(
            r#"<c:scatterChart><c:scatterStyle val="lineMarker"/>{fixed_colors}{series}{AXES}</c:scatterChart>{}{}"#,
            position_axis(outline, &serials),
            value_axis(outline)
        ),
    };
    let legend = match outline.kind {
        _ if !outline.has_legend => String::new(),
        kind => {
            let side = if kind == ChartKind::Pie { "r" } else { "b" };
            format!(r#"<c:legend><c:legendPos val="{side}"/><c:overlay val="0"/>{}</c:legend>"#, lettering(INK))
        }
    };
    let (style, title) = (text_style("rPr", TITLE_SIZE, true, INK), drawn_text(title));
    format!(
        r#"{XML}<c:chartSpace xmlns:c="{SCHEMAS}/drawingml/2006/chart" xmlns:a="{SCHEMAS}/drawingml/2006/main"><c:roundedCorners val="0"/>
<c:chart><c:title><c:tx><c:rich><a:bodyPr/><a:p><a:r>{style}<a:t>{title}</a:t></a:r></a:p></c:rich></c:tx><c:overlay val="0"/></c:title>
<c:autoTitleDeleted val="0"/><c:plotArea><c:layout/>{plot}</c:plotArea>{legend}<c:plotVisOnly val="1"/><c:dispBlanksAs val="gap"/></c:chart>
<c:spPr>{}{}</c:spPr></c:chartSpace>"#,
        fill(WHITE),
        line(RULE, 0.75)
    )
}

fn series_xml(outline: &Outline, index: usize, series: &Series, x: &str, (name, values): &(String, String)) -> String {
    let (format, points) = (drawn_text(&code(&series.column, "", false)), outline.labels.len());
    let (name, values) =
        (texts(name, std::slice::from_ref(&series.name)), numbers(values, series.values.iter().copied()));
    let data = match serials(outline) {
        Some(serials) => {
            format!("<c:xVal>{}</c:xVal><c:yVal>{values}</c:yVal>", numbers(x, serials.into_iter().map(Some)))
        }
        None => format!("<c:cat>{}</c:cat><c:val>{values}</c:val>", texts(x, &outline.labels)),
    };
    let color = fill(series.color);
    let body = match outline.kind {
        ChartKind::Bar => {
            let has_room = outline.has_level_bars || points * outline.series.len() <= MAX_FIGURES;
            let figures = if has_room { figures(&format, false) } else { String::new() };
            format!(r#"<c:spPr>{color}</c:spPr><c:invertIfNegative val="0"/>{figures}{data}"#)
        }
        ChartKind::Line => format!(
            r#"<c:spPr>{}</c:spPr><c:marker><c:symbol val="{}"/><c:size val="5"/><c:spPr>{color}{}</c:spPr></c:marker>{data}<c:smooth val="0"/>"#,
            line(series.color, if points <= MAX_DOTS { 2.0 } else { 1.25 }),
            if points <= MAX_DOTS { "circle" } else { "none" },
            line(series.color, 0.75)
        ),
        ChartKind::Pie => {
            let slice = |(index, color): (usize, &Color)| {
                format!(
                    r#"<c:dPt><c:idx val="{index}"/><c:bubble3D val="0"/><c:spPr>{}{}</c:spPr></c:dPt>"#,
                    fill(*color),
                    line(WHITE, 1.0)
                )
            };
            outline.colors.iter().enumerate().map(slice).chain([figures("0%", true), data]).collect()
        }
    };
    format!(r#"<c:ser><c:idx val="{index}"/><c:order val="{index}"/><c:tx>{name}</c:tx>{body}</c:ser>"#)
}

/// Beside each bar or slice.
fn figures(format: &str, as_shares: bool) -> String {
    let (value, share) = (u8::from(!as_shares), u8::from(as_shares));
    format!(
        r#"<c:dLbls>{}<c:spPr><a:noFill/></c:spPr>{}<c:dLblPos val="outEnd"/><c:showLegendKey val="0"/><c:showVal val="{value}"/><c:showCatName val="0"/><c:showSerName val="0"/><c:showPercent val="{share}"/><c:showBubbleSize val="0"/></c:dLbls>"#,
        number_format(format),
        lettering(INK)
    )
}

fn texts(range: &str, texts: &[String]) -> String {
    let points = texts.iter().enumerate().map(|(index, text)| point(index, &drawn_text(text)));
    let (range, count, points) = (drawn_text(range), texts.len(), points.collect::<String>());
    format!(r#"<c:strRef><c:f>{range}</c:f><c:strCache><c:ptCount val="{count}"/>{points}</c:strCache></c:strRef>"#)
}

fn numbers(range: &str, numbers: impl ExactSizeIterator<Item = Option<f64>>) -> String {
    let (range, count) = (drawn_text(range), numbers.len());
    let points = numbers.enumerate().filter_map(|(index, number)| Some(point(index, &Value::Float(number?).to_text())));
    format!(
        r#"<c:numRef><c:f>{range}</c:f><c:numCache><c:formatCode>General</c:formatCode><c:ptCount val="{count}"/>{}</c:numCache></c:numRef>"#,
        points.collect::<String>()
    )
}

fn point(index: usize, value: &str) -> String {
    format!(r#"<c:pt idx="{index}"><c:v>{value}</c:v></c:pt>"#)
}

/// Level bars are read from the top.
fn category_axis(is_level: bool) -> String {
    let (order, side) = if is_level { ("maxMin", "l") } else { ("minMax", "b") };
    format!(
        r#"<c:catAx><c:axId val="1"/><c:scaling><c:orientation val="{order}"/></c:scaling><c:delete val="0"/><c:axPos val="{side}"/>
<c:numFmt formatCode="General" sourceLinked="1"/>{}<c:crossAx val="2"/><c:crosses val="autoZero"/><c:auto val="0"/></c:catAx>"#,
        ticks(&line(MUTED, 0.75))
    )
}

fn position_axis(outline: &Outline, serials: &[f64]) -> String {
    let (first, last, format) = (serials[0], serials[serials.len() - 1], drawn_text(&code(&outline.x, "", false)));
    format!(
        r#"<c:valAx><c:axId val="1"/><c:scaling><c:orientation val="minMax"/><c:max val="{last}"/><c:min val="{first}"/></c:scaling>
<c:delete val="0"/><c:axPos val="b"/>{}{}<c:crossAx val="2"/><c:crosses val="autoZero"/><c:crossBetween val="midCat"/></c:valAx>"#,
        number_format(&format),
        ticks(&line(MUTED, 0.75))
    )
}

fn value_axis(outline: &Outline) -> String {
    let values = || outline.series.iter().flat_map(|series| &series.values).flatten();
    // Left alone, Excel may start the axis above zero, which makes small differences look large.
    let least = if values().all(|value| *value >= 0.0) { r#"<c:min val="0"/>"# } else { "" };
    let (side, crosses) = if outline.has_level_bars { ("b", "max") } else { ("l", "min") };
    let between = if outline.positions.is_some() { "midCat" } else { "between" };
    let format = axis_format(outline, values().fold(0.0, |most, value| value.abs().max(most)));
    format!(
        r#"<c:valAx><c:axId val="2"/><c:scaling><c:orientation val="minMax"/>{least}</c:scaling><c:delete val="0"/><c:axPos val="{side}"/>
<c:majorGridlines><c:spPr>{}</c:spPr></c:majorGridlines>{}{}<c:crossAx val="1"/><c:crosses val="{crosses}"/><c:crossBetween val="{between}"/></c:valAx>"#,
        line(RULE, 0.5),
        number_format(&drawn_text(&format)),
        ticks("<a:ln><a:noFill/></a:ln>")
    )
}

/// That of the series, if they share one.
fn axis_format(outline: &Outline, most: f64) -> String {
    let first = &outline.series[0].column;
    let pattern = match &first.pattern {
        Some(Pattern::Number(pattern))
            if outline.series.iter().all(|series| series.column.pattern == first.pattern) =>
        {
            pattern.clone()
        }
        _ if most < WHOLE_TICKS_FROM || first.kind == Kind::Float => return String::new(),
        _ => NumberPattern { group: Some(','), ..NumberPattern::default() },
    };
    let decimals = if most * if pattern.percent { 100.0 } else { 1.0 } < WHOLE_TICKS_FROM {
        pattern.max_decimals.max(1)
    } else {
        0
    };
    number_code(&NumberPattern { min_decimals: decimals, max_decimals: decimals, ..pattern }, "", 0)
}

fn ticks(axis_line: &str) -> String {
    format!(
        r#"<c:majorTickMark val="none"/><c:minorTickMark val="none"/><c:tickLblPos val="low"/><c:spPr>{axis_line}</c:spPr>{}"#,
        lettering(MUTED)
    )
}

/// `code` is escaped already.
fn number_format(code: &str) -> String {
    format!(r#"<c:numFmt formatCode="{}" sourceLinked="0"/>"#, if code.is_empty() { "General" } else { code })
}

fn fill(color: Color) -> String {
    format!(r#"<a:solidFill><a:srgbClr val="{color}"/></a:solidFill>"#)
}

fn line(color: Color, points: f32) -> String {
    format!(r#"<a:ln w="{:.0}">{}</a:ln>"#, points * 12_700.0, fill(color))
}

fn lettering(color: Color) -> String {
    format!("<c:txPr><a:bodyPr/><a:p><a:pPr>{}</a:pPr></a:p></c:txPr>", text_style("defRPr", TEXT_SIZE, false, color))
}

pub fn text_style(tag: &str, size: f32, is_bold: bool, color: Color) -> String {
    let (size, bold) = (size * 100.0, u8::from(is_bold));
    format!(r#"<a:{tag} sz="{size:.0}" b="{bold}">{}<a:latin typeface="Calibri"/></a:{tag}>"#, fill(color))
}
