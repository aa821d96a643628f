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

/// Digits and symbols, with a short word at the end, a month or a currency at the start, or a few words among them.
pub(in crate::text) fn is_measure(text: &str) -> bool {
    let has_digits = |part: &str| part.bytes().any(|byte| byte.is_ascii_digit()) && !part.contains(char::is_alphabetic);
    text.len() <= MAX_LENGTH && {
        let (number, rest) = (text.trim_end_matches(char::is_alphabetic), text.trim_start_matches(char::is_alphabetic));
        (has_digits(number) && text.len() - number.len() <= MAX_UNIT_LETTERS)
            || (has_digits(rest) && (is_month(&text[..text.len() - rest.len()]) || is_price(text, rest)))
            || has_words_among_numbers(text)
    }
}

fn is_month(word: &str) -> bool {
    word.parse::<Month>().is_ok()
}

/// `USD 9.00`, `R$ 9,00` or `Rs. 900`, where `rest` follows the letters.
fn is_price(text: &str, rest: &str) -> bool {
    let has_cents = matches!(rest.as_bytes(), [b' ', .., b'.' | b',', b'0'..=b'9', b'0'..=b'9']);
    text.len() - rest.len() <= 3 && (has_cents || rest.starts_with('$') || text.starts_with("Rs."))
}

/// `31MAR26`, `3 März 2026`, `2026. 4. 7. 오후 3:05` or `1h 30m`.
fn has_words_among_numbers(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit()) && {
        let words: Vec<_> = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect();
        let numbers: Vec<_> = text.split(|c: char| !c.is_ascii_digit()).filter(|number| !number.is_empty()).collect();
        let has_year =
            numbers.iter().any(|number| number.len() == 4 && (number.starts_with("19") || number.starts_with("20")));
        let are_units = words.iter().all(|word| ["d", "h", "hr", "hrs", "m", "min", "s", "sec"].contains(word));
        let is_spaced = text.contains(' ') && words.len() <= 3 && (has_year || are_units);
        numbers.len() > 1 && (is_spaced || matches!(words[..], [word] if is_month(word)))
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
            || (has_words_among_numbers(text) && shape.ends_with('9'))
            || shape.starts_with(|first: char| first.is_alphabetic() || "-(".contains(first));
        self.shape = Some(shape);
    }

    pub fn merge(&mut self, later: Self) {
        self.all.merge(later.all);
        self.is_uneven |= later.is_uneven || self.shape.as_ref().zip(later.shape.as_ref()).is_some_and(|(a, b)| a != b);
        self.shape = self.shape.take().or(later.shape);
    }
}
