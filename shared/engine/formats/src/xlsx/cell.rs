//! Which values Excel can hold as numbers, and the XML of one cell.

use std::ops::RangeInclusive;

use reportq_catalog::presentation::{DatePart, NumberPattern, Pattern};

use super::{
    styles::{Align, Role, SharedStyles, Style, code, number_code},
    text,
};
use crate::{
    column::{Column, Kind},
    csv::looks_like_formula,
    theme::Look,
    value::{
        Cells, NANOS_PER_SECOND, SECONDS_PER_DAY, Value, show_number, text_of, write_decimal, write_float, write_start,
    },
};

const MAX_DIGITS: usize = 15;
const TOO_MANY_DIGITS: u64 = 10u64.pow(MAX_DIGITS as u32);
/// A number of which Excel keeps this many decimals stays a number. As text it would drop out of the reader's sums.
const KEPT_DECIMALS: usize = 2;
/// Whole floats of 16 digits, which are most often ids.
const LONG_WHOLE_FLOATS: RangeInclusive<f64> = 1e15..=9_007_199_254_740_992.0;
/// The serial number of 1970-01-01.
pub const EPOCH: i64 = 25_569;
/// 1900-03-01 to 9999-12-31. Before that Excel counts a 29 February that never was, and other readers do not.
const SERIALS: RangeInclusive<i64> = 61..=2_958_465;
/// Of the seconds.
const TIME_DECIMALS: usize = 3;
/// Enough for the 15 digits that Excel keeps.
const MAX_LAKH_MARKS: usize = 7;
const NANOS_PER_DAY: i64 = SECONDS_PER_DAY * NANOS_PER_SECOND;

/// Writes the cells of one column. Each writes what follows `<c` and any address.
pub struct CellWriter {
    number: Tag,
    number_with_millis: Tag,
    text: Tag,
    wrapped_text: Tag,
    quoted_text: Tag,
    boolean: Tag,
    blank: Tag,
    /// Text longer than this is wrapped.
    wrap_from: usize,
    is_text: bool,
    /// The decimals that matter, of a number or of its seconds. The rest may be lost.
    shown_decimals: usize,
    /// Excel groups digits in threes, so a format in lakhs is spelled out for each count of its marks.
    lakhs: Option<(NumberPattern, Vec<Tag>)>,
}

pub enum Outcome {
    Written,
    /// Excel would have changed this number or date.
    AsText,
    TooLong(usize),
}

/// The rest of an opening tag, in a fixed size so that copying it takes no call.
struct Tag {
    bytes: [u8; 32],
    length: usize,
}

impl Tag {
    fn new(text: &str) -> Self {
        let mut bytes = [0; 32];
        bytes[..text.len()].copy_from_slice(text.as_bytes());
        Self { bytes, length: text.len() }
    }

    #[inline(always)]
    fn write(&self, out: &mut Vec<u8>) {
        write_start(&self.bytes, self.length, out);
    }
}

pub fn shown_decimals(column: &Column) -> usize {
    let fraction = |part: &DatePart| if let DatePart::Fraction(digits) = part { Some(*digits) } else { None };
    match &column.pattern {
        Some(Pattern::Number(pattern)) => pattern.max_decimals + if pattern.percent { 2 } else { 0 },
        Some(Pattern::Date(parts)) => parts.iter().find_map(fraction).unwrap_or(0),
        _ if column.kind.is_number() => KEPT_DECIMALS,
        _ => TIME_DECIMALS,
    }
}

impl CellWriter {
    pub fn new(column: &Column, role: Role, look: Look, wrap_from: usize, styles: &SharedStyles) -> Self {
        let is_total = matches!(role, Role::Subtotal(_) | Role::Total);
        let mark =
            &column.total.filter(|_| is_total).map(|total| column.language.total_mark(total)).unwrap_or_default();
        let plain = Style { role, look, ..Style::default() };
        let align = match column.kind {
            _ if column.language.is_right_to_left && !matches!(role, Role::Body | Role::Header) => Align::RightToLeft,
            _ if column.language.is_right_to_left => Align::Right,
            Kind::Text | Kind::Boolean | Kind::Unknown => Align::Left,
            _ => Align::Right,
        };
        let number_align = if align == Align::RightToLeft && !mark.is_empty() { align } else { Align::ByType };
        let number_tag =
            |code| Tag::new(&format!("{}><v>", styles.attribute(Style { code, align: number_align, ..plain.clone() })));
        let (number, number_with_millis) =
            (number_tag(code(column, mark, false)), number_tag(code(column, mark, true)));
        let lakhs = match &column.pattern {
            Some(Pattern::Number(pattern)) if pattern.in_lakhs => {
                let tags = (0..=MAX_LAKH_MARKS).map(|marks| number_tag(number_code(pattern, mark, marks))).collect();
                let bare = NumberPattern {
                    affixes: Default::default(),
                    negative: None,
                    group: Some(','),
                    decimal_mark: '.',
                    grouped_from: 4,
                    ..pattern.clone()
                };
                Some((bare, tags))
            }
            _ => None,
        };

        let text = |wrap, quoted| {
            Tag::new(&format!(
                r#"{} t="inlineStr"><is>"#,
                styles.attribute(Style { align, wrap, quoted, ..plain.clone() })
            ))
        };
        let bare = if plain == Style::default() { String::new() } else { styles.attribute(plain.clone()) };
        Self {
            number,
            number_with_millis,
            text: text(false, false),
            wrapped_text: text(true, false),
            quoted_text: text(true, true),
            boolean: Tag::new(&format!(r#"{bare} t="b"><v>"#)),
            blank: Tag::new(&format!("{bare}/>")),
            wrap_from,
            is_text: column.kind == Kind::Text,
            shown_decimals: shown_decimals(column),
            lakhs,
        }
    }

    #[inline(always)]
    pub fn write_cell(&self, cells: &Cells, row: usize, out: &mut Vec<u8>) -> Outcome {
        if let Some(text) = cells.padded(row)
            && text.starts_with_letter_or_digit()
            && text.length <= self.wrap_from
            && text.bytes[text.length - 1] != b' '
        {
            let start = out.len();
            self.text.write(out);
            out.extend_from_slice(b"<t>");
            if text.write_if_plain(text::SPECIAL, out) {
                out.extend_from_slice(b"</t></is></c>");
                return Outcome::Written;
            }
            out.truncate(start);
        }
        self.write(cells.get(row), out)
    }

    #[inline(always)]
    pub fn write(&self, value: Value<'_>, out: &mut Vec<u8>) -> Outcome {
        match value {
            Value::Text(text) | Value::Nested(text) => return self.write_text(text, out),
            Value::Null => self.blank.write(out),
            _ if self.is_text => return self.write_text(&value.to_text(), out),
            _ if self.lakhs.is_some() => return self.write_in_lakhs(value, out),
            Value::Integer(number) if number.unsigned_abs() < TOO_MANY_DIGITS => self.decimal(number.into(), 0, out),
            Value::Decimal(units, scale @ 0..=30) if units.unsigned_abs() < TOO_MANY_DIGITS.into() => {
                self.decimal(units, scale, out)
            }
            Value::Date(days) if SERIALS.contains(&(days + EPOCH)) => self.decimal((days + EPOCH).into(), 0, out),
            _ => return self.write_less_common(value, out),
        }
        Outcome::Written
    }

    #[cold]
    fn write_in_lakhs(&self, value: Value<'_>, out: &mut Vec<u8>) -> Outcome {
        let start = out.len();
        let outcome = self.write_less_common(value, out);
        if let (Outcome::Written, Some((pattern, tags))) = (&outcome, &self.lakhs) {
            let marks = text_of(|shown| show_number(value, pattern, shown)).matches(',').count();
            let tag = &tags[marks.min(MAX_LAKH_MARKS)];
            out.splice(start..start + self.number.length, tag.bytes[..tag.length].iter().copied());
        }
        outcome
    }

    fn write_less_common(&self, value: Value<'_>, out: &mut Vec<u8>) -> Outcome {
        let written = match value {
            Value::Boolean(flag) => {
                self.boolean.write(out);
                out.extend_from_slice(if flag { b"1</v></c>" } else { b"0</v></c>" });
                Some(())
            }
            Value::Float(number) if LONG_WHOLE_FLOATS.contains(&number.abs()) => None,
            Value::Float(number) if number == 0.0 || (f64::MIN_POSITIVE..1e308).contains(&number.abs()) => {
                self.number(out, |out| write_float(number + 0.0, out));
                Some(())
            }
            Value::Integer(_) | Value::Decimal(..) | Value::WideDecimal(_) => self.write_digits(&value.to_text(), out),
            Value::Timestamp(moment) if SERIALS.contains(&(moment.days() + EPOCH)) => {
                let nanos = i64::from(moment.second_of_day()) * NANOS_PER_SECOND + i64::from(moment.nanos);
                self.write_time(moment.days() + EPOCH, nanos, out)
            }
            Value::Time(nanos @ 0..) => self.write_time(0, nanos, out),
            Value::Duration(nanos) => self.write_duration(nanos, out),
            // A month has no length in hours.
            Value::Interval(interval) if interval.months == 0 => self.write_duration(
                i128::from(interval.days) * i128::from(NANOS_PER_DAY) + i128::from(interval.nanoseconds),
                out,
            ),
            _ => None,
        };
        written.map(|()| Outcome::Written).unwrap_or_else(|| {
            self.write_text(&value.to_text(), out);
            Outcome::AsText
        })
    }

    /// Writes a long decimal as a number if Excel keeps every digit that matters.
    fn write_digits(&self, exact: &str, out: &mut Vec<u8>) -> Option<()> {
        let (whole, decimals) = exact.split_once('.').unwrap_or((exact, ""));
        let shown = &decimals[..decimals.len().min(self.shown_decimals)];
        let shown =
            if shown.len() < decimals.trim_end_matches('0').len() { shown } else { shown.trim_end_matches('0') };
        let digits = whole.bytes().chain(shown.bytes()).skip_while(|byte| matches!(byte, b'-' | b'0')).count();
        (digits <= MAX_DIGITS).then(|| self.number(out, |out| out.extend_from_slice(exact.as_bytes())))
    }

    /// Excel shows a negative one as ####.
    fn write_duration(&self, nanos: i128, out: &mut Vec<u8>) -> Option<()> {
        let (days, nanos) = (nanos.div_euclid(NANOS_PER_DAY.into()), nanos.rem_euclid(NANOS_PER_DAY.into()));
        self.write_time(i64::try_from(days).ok().filter(|days| (0..=*SERIALS.end()).contains(days))?, nanos as i64, out)
    }

    /// Excel keeps times to the millisecond.
    fn write_time(&self, days: i64, nanos: i64, out: &mut Vec<u8>) -> Option<()> {
        // A spreadsheet rounds what its format hides, which could show the next day.
        let hidden = 10i64.pow(9 - self.shown_decimals.min(TIME_DECIMALS) as u32);
        let nanos = nanos - nanos % hidden;
        let tag = if nanos % NANOS_PER_SECOND == 0 { &self.number } else { &self.number_with_millis };
        tag.write(out);
        write_float(days as f64 + nanos as f64 / NANOS_PER_DAY as f64, out);
        out.extend_from_slice(b"</v></c>");
        Some(())
    }

    #[inline(always)]
    fn decimal(&self, units: i128, scale: i8, out: &mut Vec<u8>) {
        self.number.write(out);
        write_decimal(units, scale, out);
        out.extend_from_slice(b"</v></c>");
    }

    fn number(&self, out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
        self.number.write(out);
        write(out);
        out.extend_from_slice(b"</v></c>");
    }

    pub fn write_text(&self, text: &str, out: &mut Vec<u8>) -> Outcome {
        let bytes = text.as_bytes();
        let starts_plainly = bytes.first().is_some_and(u8::is_ascii_alphanumeric);
        if !starts_plainly || bytes.len() > self.wrap_from || text.ends_with(' ') || text::SPECIAL.is_in(bytes) {
            return self.write_any_text(text, out);
        }
        self.text.write(out);
        out.extend_from_slice(b"<t>");
        out.extend_from_slice(bytes);
        out.extend_from_slice(b"</t></is></c>");
        Outcome::Written
    }

    fn write_any_text(&self, text: &str, out: &mut Vec<u8>) -> Outcome {
        if let Some(length) = text::excess_length(text) {
            return Outcome::TooLong(length);
        }
        let plain = !text::SPECIAL.is_in(text.as_bytes());
        let wraps = text.len() > self.wrap_from || (!plain && text.contains('\n'));
        let tag = if wraps { &self.wrapped_text } else { &self.text };
        if looks_like_formula(text) { &self.quoted_text } else { tag }.write(out);
        out.extend_from_slice(br#"<t xml:space="preserve">"#);
        if plain {
            out.extend_from_slice(text.as_bytes());
        } else {
            text::escape(text, out);
        }
        out.extend_from_slice(b"</t></is></c>");
        Outcome::Written
    }
}
