//! The patterns of `to_char` and `to_number` for numbers, such as `FM999,990.00`.

use std::rc::Rc;

use super::{cache::Cache, decimal::Decimal};
use crate::refusal::{Result, refuse};

const UNSUPPORTED: [&str; 9] = ["EEEE", "PL", "RN", "SG", "TH", "B", "C", "L", "V"];

#[derive(Clone, Copy, PartialEq)]
enum Part {
    /// `0` is always written, and `9` only where it counts.
    Digit {
        is_zero: bool,
    },
    Point,
    Comma,
    /// `MI`.
    Minus,
    Literal(char),
}

#[derive(Clone, Copy, PartialEq)]
enum Sign {
    /// A minus or a space, before the first digit.
    Plain,
    /// `S`, before or after the digits.
    Before,
    After,
    /// `PR`.
    Brackets,
    /// `MI` stands among the parts.
    Apart,
}

pub struct Pattern {
    parts: Vec<Part>,
    sign: Sign,
    /// `FM`: no padding.
    is_trimmed: bool,
}

impl Pattern {
    pub fn of(text: &str) -> Result<Rc<Self>> {
        thread_local!(static PATTERNS: Cache<Pattern> = Cache::new());
        PATTERNS.with(|patterns| patterns.get(text, || Self::parse(text)))
    }

    fn parse(text: &str) -> Result<Self> {
        let mut pattern = Self { parts: Vec::new(), sign: Sign::Plain, is_trimmed: false };
        for (at, stretch) in text.split('"').enumerate() {
            if at % 2 == 1 {
                pattern.parts.extend(stretch.chars().map(Part::Literal));
            } else {
                pattern.add(stretch)?;
            }
        }
        let points = pattern.parts.iter().filter(|part| **part == Part::Point).count();
        if points > 1 || pattern.digits().0.is_empty() {
            refuse!("'{text:.60}' is not a pattern for a number, such as 'FM999,990.00'");
        }
        Ok(pattern)
    }

    fn add(&mut self, mut rest: &str) -> Result<()> {
        while let Some(symbol) = rest.chars().next() {
            let starts = |word: &str| rest.starts_with(word) || rest.starts_with(&word.to_lowercase());
            let is_last = !rest[symbol.len_utf8()..].contains(['0', '9']);
            let mut length = symbol.len_utf8();
            match symbol.to_ascii_uppercase() {
                _ if UNSUPPORTED.into_iter().any(starts) => {
                    refuse!(
                        "a number's pattern takes 9, 0, a point, commas, FM, S, MI and PR; put other letters in double quotes"
                    )
                }
                _ if starts("FM") => (self.is_trimmed, length) = (true, 2),
                _ if starts("PR") => (self.sign, length) = (Sign::Brackets, 2),
                _ if starts("MI") => {
                    (self.sign, length) = (Sign::Apart, 2);
                    self.parts.push(Part::Minus);
                }
                'S' if self.digits().0.is_empty() => self.sign = Sign::Before,
                'S' if is_last => self.sign = Sign::After,
                'S' => refuse!("`S` must stand before or after all the digits of a number's pattern"),
                '0' | '9' => self.parts.push(Part::Digit { is_zero: symbol == '0' }),
                '.' | 'D' => self.parts.push(Part::Point),
                ',' | 'G' => self.parts.push(Part::Comma),
                _ => self.parts.push(Part::Literal(symbol)),
            }
            rest = &rest[length..];
        }
        Ok(())
    }

    /// Whether each digit before the point, and each after it, is a `0`.
    fn digits(&self) -> (Vec<bool>, Vec<bool>) {
        let mut sides = self.parts.split(|part| *part == Part::Point).map(|side| {
            side.iter()
                .filter_map(|part| if let Part::Digit { is_zero } = part { Some(*is_zero) } else { None })
                .collect()
        });
        (sides.next().unwrap_or_default(), sides.next().unwrap_or_default())
    }

    /// What each digit's place and the point hold. `None` is padding.
    fn cells(&self, digits: &str) -> Vec<Option<char>> {
        let (before, after) = self.digits();
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let point = self.parts.contains(&Part::Point).then_some(Some('.'));
        if whole.len() > before.len() {
            return before.iter().map(|_| Some('#')).chain(point).chain(after.iter().map(|_| Some('#'))).collect();
        }
        let forced = after.iter().rposition(|is_zero| *is_zero).map_or(0, |last| last + 1);
        let kept = if self.is_trimmed { fraction.trim_end_matches('0').len().max(forced) } else { fraction.len() };
        let first_zero = before.iter().position(|is_zero| *is_zero).unwrap_or(before.len());
        let whole = if whole == "0" && kept > 0 { "" } else { whole };
        let padding = (0..before.len() - whole.len()).map(|at| (at >= first_zero).then_some('0'));
        let fraction = fraction.chars().enumerate().map(|(at, digit)| (at < kept).then_some(digit));
        padding.chain(whole.chars().map(Some)).chain(point).chain(fraction).collect()
    }

    pub fn write(&self, number: Decimal) -> Result<String> {
        Ok(self.lay_out(&number.with_places(self.digits().1.len() as i64)?))
    }

    /// Only so many digits of a float are sure.
    pub fn write_float(&self, number: f64, sure_digits: usize) -> Result<String> {
        let places = self.digits().1.len();
        let rounded = format!("{number:.places$}");
        if !number.is_finite() || rounded.bytes().filter(u8::is_ascii_digit).count() > sure_digits {
            refuse!("a float has only {sure_digits} sure digits; cast it to numeric for this pattern");
        }
        Ok(self.lay_out(&rounded))
    }

    fn lay_out(&self, rounded: &str) -> String {
        let (is_negative, cells) = (rounded.starts_with('-'), self.cells(rounded.trim_start_matches('-')));
        let space = if self.is_trimmed { "" } else { " " };
        let (opening, closing) = match (self.sign, is_negative) {
            (Sign::Plain | Sign::Before, true) => ("-", ""),
            (Sign::Plain, false) => (space, ""),
            (Sign::Before, false) => ("+", ""),
            (Sign::After, _) => ("", if is_negative { "-" } else { "+" }),
            (Sign::Brackets, true) => ("<", ">"),
            (Sign::Brackets, false) => (space, space),
            (Sign::Apart, _) => ("", ""),
        };
        let (first, last) = (cells.iter().position(Option::is_some), cells.iter().rposition(Option::is_some));
        let (mut text, mut at) = (String::new(), 0);
        for part in &self.parts {
            match part {
                Part::Literal(symbol) => text.push(*symbol),
                Part::Minus => text += if is_negative { "-" } else { space },
                Part::Comma => text += if first.is_some_and(|first| first < at) { "," } else { space },
                Part::Digit { .. } | Part::Point => {
                    text += if first == Some(at) { opening } else { "" };
                    text += &cells[at].map_or(space.to_owned(), String::from);
                    text += if last == Some(at) { closing } else { "" };
                    at += 1;
                }
            }
        }
        text
    }

    /// Stricter than PostgreSQL, which drops the digits that the pattern has no room for.
    pub fn read(&self, text: &str) -> Result<Decimal> {
        let is_decoration = |symbol| " ,+-<>".contains(symbol) || self.parts.contains(&Part::Literal(symbol));
        let digits: String = text.chars().filter(|symbol| !is_decoration(*symbol)).collect();
        let ((before, after), (whole, fraction)) = (self.digits(), digits.split_once('.').unwrap_or((&digits, "")));
        let has_stray_comma = text.contains(',') && !self.parts.contains(&Part::Comma);
        if whole.len() > before.len() || fraction.len() > after.len() || has_stray_comma {
            refuse!("'{text:.60}' does not follow the number's pattern");
        }
        let number: Decimal = digits.parse()?;
        let has_minus = text.contains('-') && !self.parts.contains(&Part::Literal('-'));
        Ok(if has_minus || text.contains('<') { number.negated() } else { number })
    }
}
