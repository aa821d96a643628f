//! A cell as the spreadsheet shows it, where that is what its value means.

use calamine::{DataRef, ExcelDateTime, Style};
use chrono::NaiveTime;

use crate::text::{grid::Kind, number};

/// In days since 1900: the year 1927, or 240,000 hours.
const FIRST_DATE_ON_A_CLOCK: f64 = 10_000.0;

/// A format that changes what a number means.
pub(super) enum CellFormat {
    /// The second is for the numbers above a limit, as in Excel's format for ZIP codes.
    Code(CodeFormat, Option<(u64, CodeFormat)>),
    /// `h:mm`, in which a value of a day or more is a duration, and not a date in 1900.
    Clock,
}

/// A format such as `00000` or `000-00-0000`, which shows a whole number as a code with zeros in front.
pub(super) struct CodeFormat(Vec<Mark>);

enum Mark {
    Digit { is_zero: bool },
    Literal(char),
}

impl CellFormat {
    pub fn of(style: &Style) -> Option<Self> {
        let mut sections = style.number_format.as_ref()?.format_code.split(';');
        let first = sections.next()?;
        if let Some((limit, code)) = first.strip_prefix("[<=").and_then(|rest| rest.split_once(']')) {
            return Some(Self::Code(
                CodeFormat::of(code)?,
                Some((limit.parse().ok()?, CodeFormat::of(sections.next()?)?)),
            ));
        }
        let is_clock = first.contains(':') && first.chars().all(|c| "hHms:.0".contains(c));
        if is_clock { Some(Self::Clock) } else { Some(Self::Code(CodeFormat::of(first)?, None)) }
    }
}

impl CodeFormat {
    fn of(code: &str) -> Option<Self> {
        let (mut marks, mut symbols, mut is_quoted) = (Vec::new(), code.chars(), false);
        while let Some(symbol) = symbols.next() {
            match symbol {
                '"' => is_quoted = !is_quoted,
                _ if is_quoted => marks.push(Mark::Literal(symbol)),
                '0' | '#' => marks.push(Mark::Digit { is_zero: symbol == '0' }),
                '\\' => marks.push(Mark::Literal(symbols.next()?)),
                // `_` leaves a gap as wide as the next symbol, and `*` fills the cell with it.
                '_' | '*' => _ = symbols.next(),
                '[' => {
                    let tag: String = symbols.by_ref().take_while(|symbol| *symbol != ']').collect();
                    let is_color_or_locale = tag.starts_with(char::is_alphabetic) || tag.starts_with("$-");
                    if !is_color_or_locale {
                        return None;
                    }
                }
                ' ' | '-' | '(' | ')' | '+' => marks.push(Mark::Literal(symbol)),
                _ => return None,
            }
        }
        let digits = marks.iter().filter(|mark| matches!(mark, Mark::Digit { .. }));
        let pads = digits.skip_while(|mark| !matches!(mark, Mark::Digit { is_zero: true })).count() > 1;
        pads.then_some(Self(marks))
    }

    /// The digits fill the marks from the right, and the first mark takes all that are left.
    fn show(&self, digits: &str) -> String {
        let is_digit = |mark: &Mark| matches!(mark, Mark::Digit { .. });
        let (first, first_zero) = (
            self.0.iter().position(is_digit),
            self.0.iter().position(|mark| matches!(mark, Mark::Digit { is_zero: true })),
        );
        let (mut shown, mut digits) = (Vec::new(), digits.chars().rev());
        for (at, mark) in self.0.iter().enumerate().rev() {
            match mark {
                Mark::Literal(symbol) => shown.push(*symbol),
                Mark::Digit { .. } => shown.extend(digits.next().or((Some(at) >= first_zero).then_some('0'))),
            }
            if Some(at) == first {
                shown.extend(&mut digits);
            }
        }
        shown.into_iter().rev().collect()
    }
}

pub(super) fn spelling(value: &DataRef, format: Option<&CellFormat>) -> Option<(String, Kind)> {
    let (text, kind) = match value {
        DataRef::Empty => return None,
        DataRef::Int(number) => (number.to_string(), Kind::Number),
        DataRef::Float(number) => (shown_digits(*number), Kind::Number),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            (text.trim().to_owned(), Kind::Loose)
        }
        DataRef::SharedString(text) => (text.trim().to_owned(), Kind::Loose),
        DataRef::Bool(flag) => (flag.to_string(), Kind::Loose),
        DataRef::DateTime(moment) => moment_text(moment, matches!(format, Some(CellFormat::Clock))),
        DataRef::Error(error) => (error.to_string(), Kind::Loose),
    };
    let is_whole = || kind == Kind::Number && text.bytes().all(|byte| byte.is_ascii_digit());
    match format.filter(|_| is_whole() && !number::is_beyond_exact_floats(&text)) {
        Some(CellFormat::Code(code, long)) => {
            let long = long.as_ref().filter(|(limit, _)| !text.parse().is_ok_and(|number: u64| number <= *limit));
            Some((long.map_or(code, |(_, long)| long).show(&text), Kind::Loose))
        }
        _ => (!text.is_empty()).then_some((text, kind)),
    }
}

/// A spreadsheet shows 15 digits. What a formula leaves beyond them is noise, as in 0.30000000000000004.
fn shown_digits(number: f64) -> String {
    let shown = if number.fract() == 0.0 { number } else { format!("{number:.14e}").parse().unwrap_or(number) };
    shown.to_string()
}

fn moment_text(moment: &ExcelDateTime, is_clock: bool) -> (String, Kind) {
    let days = moment.as_f64();
    // A clock may also show the time of a true date.
    let first_date = if is_clock { FIRST_DATE_ON_A_CLOCK } else { 1.0 };
    match moment.as_datetime().filter(|_| moment.is_datetime() && days >= first_date) {
        Some(day) if day.time() == NaiveTime::MIN => (day.date().to_string(), Kind::Loose),
        Some(moment) => (moment.to_string(), Kind::Loose),
        None => {
            let millis = (days.abs() * 86_400_000.0).round() as u64;
            let (sign, seconds) = (if days < 0.0 { "-" } else { "" }, millis / 1000);
            let fraction = if millis.is_multiple_of(1000) { String::new() } else { format!(".{:03}", millis % 1000) };
            let is_time = moment.is_datetime() && days >= 0.0 && seconds < 86_400;
            (
                format!("{sign}{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60),
                if is_time { Kind::Time } else { Kind::Duration },
            )
        }
    }
}
