use super::{
    Anchor, Chart, Scene, TEXT_SIZE, WIDTH,
    axis::{Frame, Scale},
    plot::{Data, Point},
    scene::{shorten, text_width},
};
use crate::theme::{INK, MUTED, WHITE};

const MAX_UPRIGHT_BARS: usize = 400;
const MAX_LEVEL_BARS: usize = 50;

pub fn draw(chart: &Chart, data: &Data, scene: &mut Scene) -> Result<(), String> {
    match data.points.len() * data.series.len() {
        _ if stand_upright(data) => upright(chart, data, scene),
        ..=MAX_LEVEL_BARS => level(chart, data, scene),
        bars => return Err(format!("{bars} bars are too many to read")),
    }
    Ok(())
}

/// They do if every name fits under its own bar, or if the names are dates or numbers and can be thinned.
pub fn stand_upright(data: &Data) -> bool {
    let room = (0.85 * WIDTH / data.points.len() as f32 - TEXT_SIZE).min(WIDTH / 4.0);
    let names_fit = data.points.iter().all(|point| text_width(&point.label) <= room);
    let in_order = data.points.iter().filter(|point| point.position.is_none()).count() <= 1
        && data.points.iter().filter_map(|point| point.position).is_sorted();
    data.points.len() * data.series.len() <= MAX_UPRIGHT_BARS && (names_fit || in_order && data.points.len() > 1)
}

fn bars(point: &Point) -> impl Iterator<Item = (usize, f64)> {
    point.values.into_iter().enumerate().filter_map(|(series, value)| Some((series, value?)))
}

fn widest_figure(chart: &Chart, data: &Data) -> f32 {
    let figures = data.points.iter().flat_map(bars).map(|(series, value)| chart.figure(series, value));
    figures.map(|figure| text_width(&figure)).fold(0.0, f32::max)
}

fn upright(chart: &Chart, data: &Data, scene: &mut Scene) {
    let frame = Frame::draw(chart, data, scene);
    let (slot, count) = ((WIDTH - frame.left) / data.points.len() as f32, data.series.len() as f32);
    let width = (0.7 * slot / count).min(56.0);
    let with_figures = widest_figure(chart, data) <= if count > 1.0 { width } else { slot };
    let places: Vec<_> = (0..data.points.len()).map(|index| frame.left + slot * (index as f32 + 0.5)).collect();
    for (point, middle) in data.points.iter().zip(&places) {
        for (series, value) in bars(point) {
            let x = middle + width * (series as f32 - count / 2.0);
            scene.rectangle((x, frame.y(0.0)), (x + width, frame.y(value)), chart.theme.series(series));
            if with_figures {
                figure_above((x + width / 2.0, frame.y(value.max(0.0))), &chart.figure(series, value), scene);
            }
        }
    }
    frame.name_points(data, &places, scene);
}

/// On white, so that no line of the grid strikes it through.
fn figure_above((x, top): (f32, f32), figure: &str, scene: &mut Scene) {
    let half = text_width(figure) / 2.0;
    scene.rectangle((x - half, top - 3.0 - TEXT_SIZE), (x + half, top - 2.0), WHITE);
    scene.label((x, top - 4.0), Anchor::Middle, INK, figure);
}

fn level(chart: &Chart, data: &Data, scene: &mut Scene) {
    const THICKNESS: f32 = 10.0;
    let names: Vec<_> = data.points.iter().map(|point| shorten(&point.label, 0.35 * WIDTH)).collect();
    let left = names.iter().map(|name| text_width(name)).fold(0.0, f32::max) + 8.0;
    let length = WIDTH - left - widest_figure(chart, data).min(WIDTH / 3.0) - 4.0;
    let (scale, top, group) = (Scale::new(data), scene.height, THICKNESS * data.series.len() as f32);
    let x = |value| left + length * scale.share(value);
    for (point, name) in data.points.iter().zip(&names) {
        scene.label((left - 8.0, scene.height + group / 2.0 + 0.35 * TEXT_SIZE), Anchor::End, INK, name);
        for (series, value) in bars(point) {
            let y = scene.height + THICKNESS * series as f32;
            scene.rectangle((x(0.0), y), (x(value), y + THICKNESS), chart.theme.series(series));
            scene.label((x(value.max(0.0)) + 4.0, y + 8.0), Anchor::Start, MUTED, &chart.figure(series, value));
        }
        scene.height += group + 4.0;
    }
    scene.line(vec![(x(0.0), top - 2.0), (x(0.0), scene.height - 2.0)], MUTED, 0.5);
}
