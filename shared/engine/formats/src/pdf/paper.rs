use reportq_catalog::presentation::{Orientation, Paper};

pub const MARGIN: f32 = 36.0;
const FOOTER: f32 = 16.0;

/// A page's size, in points.
#[derive(Clone, Copy, PartialEq)]
pub struct Sheet {
    pub width: f32,
    pub height: f32,
}

impl Sheet {
    pub fn new(paper: Paper, orientation: Orientation) -> Self {
        let (short, long) = match paper {
            Paper::A4 => (595.28, 841.89),
            Paper::A3 => (841.89, 1190.55),
            Paper::Letter => (612.0, 792.0),
            Paper::Legal => (612.0, 1008.0),
        };
        match orientation {
            Orientation::Portrait => Self { width: short, height: long },
            Orientation::Landscape => Self { width: long, height: short },
        }
    }

    pub fn inner_width(self) -> f32 {
        self.width - 2.0 * MARGIN
    }

    /// Where all but the footer must end.
    pub fn bottom(self) -> f32 {
        self.height - MARGIN - FOOTER
    }
}
