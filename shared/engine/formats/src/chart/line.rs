use super::{
    Chart, Scene, Shape, WIDTH,
    axis::Frame,
    pie::arc,
    plot::Data,
    scene::{Point, text_width},
};

/// With more points than this, dots would hide the line.
const MAX_DOTS: usize = 40;

pub fn draw(chart: &Chart, data: &Data, scene: &mut Scene) {
    let frame = Frame::draw(chart, data, scene);
    let places = places(data, frame.left);
    let sparse = data.points.len() <= MAX_DOTS;
    for series in 0..data.series.len() {
        let points = data.points.iter().zip(&places).map(|(point, x)| Some((*x, frame.y(point.values[series]?))));
        // A missing value breaks the line, so that it is not read as a measurement.
        for stretch in points.collect::<Vec<_>>().split(Option::is_none) {
            let stretch: Vec<Point> = stretch.iter().flatten().copied().collect();
            for center in stretch.iter().filter(|_| sparse || stretch.len() == 1) {
                scene.shapes.push(Shape::Area {
                    corners: arc(*center, 2.3, 0.0, 1.0).collect(),
                    color: chart.theme.series(series),
                });
            }
            if stretch.len() > 1 {
                scene.line(stretch, chart.theme.series(series), if sparse { 1.6 } else { 1.0 });
            }
        }
    }
    frame.name_points(data, &places, scene);
}

/// Dates and numbers are spaced by their value, and names evenly.
fn places(data: &Data, left: f32) -> Vec<f32> {
    let positions: Vec<f64> = match data.has_positions() {
        true => data.points.iter().filter_map(|point| point.position).collect(),
        false => (0..data.points.len()).map(|index| index as f64).collect(),
    };
    let (first, span) = (positions[0], positions[positions.len() - 1] - positions[0]);
    let inset = (text_width(&data.points[data.points.len() - 1].label) / 2.0 + 1.0).clamp(8.0, WIDTH / 8.0 + 1.0);
    let share = |position: f64| if span > 0.0 { ((position - first) / span) as f32 } else { 0.5 };
    positions.into_iter().map(|position| left + inset + (WIDTH - left - 2.0 * inset) * share(position)).collect()
}
