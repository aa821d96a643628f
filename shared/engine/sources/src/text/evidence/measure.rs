//! Text that stands for an amount or a moment, such as `9:30`, `12%`, `5 kg` or `Mar 2026`, and so has an order of its own.

use chrono::Month;

use super::Tally;

const MAX_LENGTH: usize = 32;
const MAX_UNIT_LETTERS: usize = 7;

#[derive(Clone, Debug, Default)]
pub(in crate::text) struct Measures {
    pub all: Tally,
    /// The first one, with a 9 for each digit.
    shape: Option<String>,
    /// Their order as text may not be that of their values.
    pub is_uneven: bool,
}

fn shape_of(text: &str) -> impl Iterator<Item = char> {
    text.chars().map(|symbol| if symbol.is_ascii_digit() { '9' } else { symbol })
}

/// Digits and symbols, with at most one short word at the end, or a month's name at the start.
pub(super) fn is_measure(text: &str) -> bool {
    let has_digits = |part: &str| part.bytes().any(|byte| byte.is_ascii_digit()) && !part.contains(char::is_alphabetic);
    text.len() <= MAX_LENGTH && {
        let (number, rest) = (text.trim_end_matches(char::is_alphabetic), text.trim_start_matches(char::is_alphabetic));
        (has_digits(number) && text.len() - number.len() <= MAX_UNIT_LETTERS)
            || (has_digits(rest) && text[..text.len() - rest.len()].parse::<Month>().is_ok())
    }
}

impl Measures {
    /// Values of one shape sort as text, unless they are negative, or their largest part is not their first.
    pub fn note_shape(&mut self, text: &str) {
        if let Some(shape) = &self.shape {
            self.is_uneven |= !shape_of(text).eq(shape.chars());
            return;
        }
        let shape: String = shape_of(text).collect();
        let ends_with_year = shape.len() <= "99/99/9999".len()
            && ["/9999", ".9999", "-9999"].iter().any(|end| shape.ends_with(end))
            && !shape.starts_with("999");
        let is_twelve_hours = ["am", "pm"].iter().any(|half| shape.to_lowercase().ends_with(half));
        self.is_uneven |= ends_with_year
            || is_twelve_hours
            || shape.starts_with(|first: char| first.is_alphabetic() || "-(".contains(first));
        self.shape = Some(shape);
    }

    pub fn merge(&mut self, later: Self) {
        self.all.merge(later.all);
        self.is_uneven |= later.is_uneven || self.shape.as_ref().zip(later.shape.as_ref()).is_some_and(|(a, b)| a != b);
        self.shape = self.shape.take().or(later.shape);
    }
}
