use std::f32::consts::TAU;

use reportq_catalog::{Word, presentation::MAX_SERIES};

use super::{
    Anchor, Chart, Scene, Shape, WIDTH,
    plot::{self, Data},
    scene::{Point, shorten, text_width},
};
use crate::theme::{Color, INK, MUTED, WHITE};

const RADIUS: f32 = 76.0;
const LEGEND_ROW: f32 = 15.0;

pub struct Slice {
    pub name: String,
    pub value: f64,
    pub color: Color,
}

pub fn draw(chart: &Chart, data: &Data, scene: &mut Scene) -> Result<(), String> {
    let whole: f64 = data.values().sum();
    if whole <= 0.0 || data.values().any(|value| value < 0.0) {
        return Err("a pie cannot show negative values, or only zeros".into());
    }
    let slices = slices(chart, data);
    let center = (RADIUS + 16.0, scene.height + RADIUS);
    let mut turns = vec![0.0];
    for (index, Slice { value, color, .. }) in slices.iter().enumerate() {
        turns.push(turns[index] + (value / whole) as f32);
        let corners = arc(center, RADIUS, turns[index], turns[index + 1]).chain([center]).collect();
        scene.shapes.push(Shape::Area { corners, color: *color });
    }
    for turn in turns[1..].iter().filter(|_| slices.len() > 1) {
        scene.line(vec![center, on_circle(center, RADIUS, *turn)], WHITE, 1.0);
    }
    legend(chart, &slices, whole, center, scene);
    scene.height += 2.0 * RADIUS + 6.0;
    Ok(())
}

/// Largest first, with those that would have no colour of their own in one last slice. Colours go by the order of
/// the rows, as those of a `series` do, so that two charts of one column agree.
pub fn slices(chart: &Chart, data: &Data) -> Vec<Slice> {
    let slice = |(index, point): (usize, &plot::Point)| {
        Some(Slice { name: point.label.clone(), value: point.values[0]?, color: chart.theme.series(index) })
    };
    let mut slices: Vec<_> = data.points.iter().enumerate().filter_map(slice).collect();
    slices.sort_by(|a, b| b.value.total_cmp(&a.value));
    if slices.len() > MAX_SERIES {
        let rest = slices.split_off(MAX_SERIES - 1);
        slices.push(Slice {
            name: chart.language().say_count(Word::Others, rest.len() as u64),
            value: rest.iter().map(|slice| slice.value).sum(),
            ..rest[0]
        });
    }
    if data.points.len() > MAX_SERIES {
        slices.iter_mut().enumerate().for_each(|(index, slice)| slice.color = chart.theme.series(index));
    }
    slices
}

fn legend(chart: &Chart, slices: &[Slice], whole: f64, center: Point, scene: &mut Scene) {
    let (left, top) = (center.0 + RADIUS + 36.0, center.1 - LEGEND_ROW * slices.len() as f32 / 2.0 + 3.0);
    let figure_width = slices.iter().map(|slice| text_width(&chart.figure(0, slice.value))).fold(0.0, f32::max);
    let names: Vec<_> = slices.iter().map(|slice| shorten(&slice.name, WIDTH - left - figure_width - 76.0)).collect();
    let figures_end = left + 30.0 + names.iter().map(|name| text_width(name)).fold(0.0, f32::max) + figure_width;
    for (index, (name, Slice { value, color, .. })) in names.iter().zip(slices).enumerate() {
        let y = top + LEGEND_ROW * index as f32;
        scene.rectangle((left, y), (left + 8.0, y + 8.0), *color);
        scene.label((left + 14.0, y + 7.0), Anchor::Start, INK, name);
        scene.label((figures_end, y + 7.0), Anchor::End, INK, &chart.figure(0, *value));
        scene.label((figures_end + 44.0, y + 7.0), Anchor::End, MUTED, &chart.percent(100.0 * value / whole));
    }
}

/// Points along a circle, clockwise from the top, close enough together to look round. A full turn is 1.
pub fn arc(center: Point, radius: f32, from: f32, to: f32) -> impl Iterator<Item = Point> {
    let steps = ((to - from) * (12.0 + 2.0 * radius)).ceil().max(1.0);
    (0..=steps as u32).map(move |step| on_circle(center, radius, from + (to - from) * step as f32 / steps))
}

fn on_circle((x, y): Point, radius: f32, turn: f32) -> Point {
    (x + radius * (turn * TAU).sin(), y - radius * (turn * TAU).cos())
}
