//! Applies a column's `format`, as a spreadsheet would.

use std::{
    io::{self, Write},
    sync::LazyLock,
};

use chrono::Month;
use reportq_catalog::presentation::{DatePart, NumberPattern};

use super::{Civil, Moment, Value, text_of};

/// From the first day of 1970.
const WEEKDAYS: [&str; 7] = ["Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday"];

pub static ENGLISH_NAMES: LazyLock<DateNames> = LazyLock::new(|| {
    let names: [_; 12] = std::array::from_fn(|index| Month::try_from(index as u8 + 1).expect("it is a month").name());
    let months = [names.map(|name| name[..3].to_owned()), names.map(str::to_owned)];
    let weekdays = [WEEKDAYS.map(|name| name[..3].to_owned()), WEEKDAYS.map(str::to_owned)];
    DateNames { months_alone: months.clone(), months, weekdays, halves: ["AM", "PM"].map(str::to_owned) }
});

/// Each kind is there shortened, and then in full.
pub struct DateNames {
    pub months: [[String; 12]; 2],
    /// With no day beside it. Polish writes `1 marca`, but `marzec 2026`.
    pub months_alone: [[String; 12]; 2],
    /// From Thursday.
    pub weekdays: [[String; 7]; 2],
    pub halves: [String; 2],
}

/// A count for a message, such as `250,000`.
pub fn grouped(count: u64) -> String {
    let pattern = NumberPattern { group: Some(','), ..NumberPattern::default() };
    text_of(|out| show_number(Value::Decimal(count.into(), 0), &pattern, out))
}

pub fn show_number(value: Value<'_>, pattern: &NumberPattern, out: &mut Vec<u8>) {
    let Some((negative, digits)) = sign_and_digits(value, pattern) else { return value.write(out) };
    let affixes = pattern.negative.as_ref().filter(|_| negative).unwrap_or(&pattern.affixes);
    let (whole, decimals) = digits.split_at(digits.len() - pattern.max_decimals);
    out.extend((negative && pattern.negative.is_none()).then_some(b'-'));
    out.extend_from_slice(affixes.prefix.as_bytes());
    write_whole(whole, pattern, out);
    write_decimals(decimals, pattern, out);
    out.extend_from_slice(affixes.suffix.as_bytes());
}

/// A number that rounds to zero is not.
pub fn is_shown_negative(value: Value<'_>, pattern: &NumberPattern) -> bool {
    value.approximate().is_some_and(|number| number < 0.0)
        && sign_and_digits(value, pattern).is_none_or(|(negative, _)| negative)
}

/// `None` for what has no digits.
#[inline]
fn sign_and_digits(value: Value<'_>, pattern: &NumberPattern) -> Option<(bool, Vec<u8>)> {
    let mut exact = Vec::with_capacity(48);
    match value {
        Value::Float(number) if number.is_finite() => write!(exact, "{number}").expect("a Vec takes any write"),
        Value::Integer(_) | Value::Decimal(..) | Value::WideDecimal(_) => value.write(&mut exact),
        _ => return None,
    }
    let signed = exact.starts_with(b"-");
    let digits = rounded(exact, pattern);
    Some((signed && digits.iter().any(|digit| *digit != b'0'), digits))
}

/// Only the digits, ending at the pattern's last decimal. Rounding the text is exact, with halves away from zero.
fn rounded(mut digits: Vec<u8>, pattern: &NumberPattern) -> Vec<u8> {
    digits.retain(|byte| *byte != b'-');
    let point = digits.iter().position(|byte| *byte == b'.').unwrap_or(digits.len());
    digits.retain(|byte| *byte != b'.');
    let kept = point + pattern.max_decimals + if pattern.percent { 2 } else { 0 };
    let rounds_up = digits.get(kept).is_some_and(|next| *next >= b'5');
    digits.resize(kept, b'0');
    if rounds_up {
        digits.insert(0, b'0');
        let last_below_nine = digits.iter().rposition(|digit| *digit != b'9').unwrap_or(0);
        digits[last_below_nine] += 1;
        digits[last_below_nine + 1..].fill(b'0');
    }
    digits
}

/// Every digit that the value has, with the pattern's marks.
pub fn show_exactly(value: Value<'_>, pattern: &NumberPattern, out: &mut Vec<u8>) {
    let exact = value.to_text();
    let unsigned = exact.strip_prefix('-');
    let affixes = unsigned.and(pattern.negative.as_ref()).unwrap_or(&pattern.affixes);
    let digits = unsigned.unwrap_or(&exact).as_bytes();
    let (whole, rest) = digits.split_at(digits.iter().take_while(|byte| byte.is_ascii_digit()).count());
    out.extend_from_slice(affixes.prefix.as_bytes());
    if !whole.is_empty() {
        write_whole(whole, pattern, out);
    }
    for byte in rest {
        if *byte == b'.' { push(pattern.decimal_mark, out) } else { push_digit(*byte, pattern.digits.as_ref(), out) }
    }
    out.extend_from_slice(affixes.suffix.as_bytes());
}

#[inline]
fn push(mark: char, out: &mut Vec<u8>) {
    out.extend_from_slice(mark.encode_utf8(&mut [0; 4]).as_bytes());
}

#[inline]
fn push_digit(ascii: u8, digits: Option<&[char; 10]>, out: &mut Vec<u8>) {
    match digits.and_then(|digits| digits.get(usize::from(ascii.wrapping_sub(b'0')))) {
        Some(digit) => push(*digit, out),
        None => out.push(ascii),
    }
}

fn write_whole(whole: &[u8], pattern: &NumberPattern, out: &mut Vec<u8>) {
    let length = (whole.len() - whole.iter().take_while(|digit| **digit == b'0').count()).max(pattern.min_whole);
    for place in (1..=length).rev() {
        push_digit(whole.len().checked_sub(place).map_or(b'0', |index| whole[index]), pattern.digits.as_ref(), out);
        let ends_group = place > 3 && if pattern.in_lakhs { place % 2 == 0 } else { place % 3 == 1 };
        if let Some(mark) = pattern.group.filter(|_| ends_group && length >= pattern.grouped_from) {
            push(mark, out);
        }
    }
}

fn write_decimals(decimals: &[u8], pattern: &NumberPattern, out: &mut Vec<u8>) {
    let needed = decimals.iter().rposition(|digit| *digit != b'0').map_or(0, |last| last + 1).max(pattern.min_decimals);
    if needed > 0 {
        push(pattern.decimal_mark, out);
        decimals[..needed].iter().for_each(|digit| push_digit(*digit, pattern.digits.as_ref(), out));
    }
}

pub fn is_calendar_part(part: &DatePart) -> bool {
    matches!(part, DatePart::Year(_) | DatePart::Month(_) | DatePart::Day(_))
}

pub fn show_date(
    value: Value<'_>,
    parts: &[DatePart],
    names: &DateNames,
    digits: Option<&[char; 10]>,
    out: &mut Vec<u8>,
) {
    let Some(moment) = value.moment() else { return value.write(out) };
    let date = Civil::from_days(moment.days());
    let (twelve_hours, is_afternoon) = (parts.contains(&DatePart::AmPm), moment.second_of_day() >= 12 * 3600);
    let has_day = parts.iter().any(|part| matches!(part, DatePart::Day(..=2)));
    let months = if has_day { &names.months } else { &names.months_alone };
    for part in parts {
        let start = out.len();
        match *part {
            DatePart::Month(letters @ 3..) => out.extend(months[letters - 3][date.month as usize - 1].bytes()),
            DatePart::Day(letters @ 3..) => {
                out.extend(names.weekdays[letters - 3][moment.days().rem_euclid(7) as usize].bytes())
            }
            DatePart::AmPm => out.extend(names.halves[usize::from(is_afternoon)].bytes()),
            DatePart::Literal(mark) => push(mark, out),
            field => {
                write_field(field, moment, &date, twelve_hours, out).expect("a Vec takes any write");
                if digits.is_some() {
                    out.split_off(start).into_iter().for_each(|ascii| push_digit(ascii, digits, out));
                }
            }
        }
    }
}

fn write_field(field: DatePart, moment: Moment, date: &Civil, twelve_hours: bool, out: &mut Vec<u8>) -> io::Result<()> {
    let (second, hour) = (moment.second_of_day(), moment.second_of_day() / 3600);
    match field {
        DatePart::Year(2) => write!(out, "{:02}", date.year.rem_euclid(100)),
        DatePart::Year(_) => write!(out, "{:04}", date.year),
        DatePart::Month(width) => write!(out, "{:0width$}", date.month),
        DatePart::Day(width) => write!(out, "{:0width$}", date.day),
        DatePart::Hour(width) => write!(out, "{:0width$}", if twelve_hours { (hour + 11) % 12 + 1 } else { hour }),
        DatePart::Minute(width) => write!(out, "{:0width$}", second / 60 % 60),
        DatePart::Second(width) => write!(out, "{:0width$}", second % 60),
        DatePart::Fraction(width) => write!(out, ".{:0width$}", moment.nanos / 10u32.pow(9 - width as u32)),
        DatePart::AmPm | DatePart::Literal(_) => Ok(()),
    }
}
