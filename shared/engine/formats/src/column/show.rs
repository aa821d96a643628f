//! Applies a column's `format`, as a spreadsheet would.

use std::io::{self, Write};

use reportq_catalog::presentation::{DatePart, NumberPattern, Total};

use crate::value::{Civil, Moment, NANOS_PER_SECOND, SECONDS_PER_DAY, Value, text_of};

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
/// From the first day of 1970.
const WEEKDAYS: [&str; 7] = ["Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday"];

/// Goes before a total that is not a sum, so that nobody takes it for one.
pub fn total_mark(total: Total) -> &'static str {
    match total {
        Total::Sum => "",
        Total::Average => "avg ",
        Total::Min => "min ",
        Total::Max => "max ",
        Total::Count => "count ",
    }
}

/// A count for a sentence, such as `250,000`.
pub fn grouped(count: u64) -> String {
    let pattern = NumberPattern { group: Some(','), min_whole: 1, ..NumberPattern::default() };
    text_of(|out| show_number(Value::Decimal(count.into(), 0), &pattern, out))
}

pub fn show_number(value: Value<'_>, pattern: &NumberPattern, out: &mut Vec<u8>) {
    let mut exact = Vec::with_capacity(48);
    match value {
        Value::Float(number) if number.is_finite() => write!(exact, "{number}").expect("a Vec takes any write"),
        Value::Integer(_) | Value::Decimal(..) | Value::WideDecimal(_) => value.write(&mut exact),
        _ => return value.write(out),
    }
    let signed = exact.starts_with(b"-");
    let digits = rounded(exact, pattern);
    let negative = signed && digits.iter().any(|digit| *digit != b'0');
    let affixes = pattern.negative.as_ref().filter(|_| negative).unwrap_or(&pattern.affixes);
    let (whole, decimals) = digits.split_at(digits.len() - pattern.max_decimals);
    out.extend((negative && pattern.negative.is_none()).then_some(b'-'));
    out.extend_from_slice(affixes.prefix.as_bytes());
    write_whole(whole, pattern, out);
    write_decimals(decimals, pattern, out);
    out.extend_from_slice(affixes.suffix.as_bytes());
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

fn write_whole(whole: &[u8], pattern: &NumberPattern, out: &mut Vec<u8>) {
    let significant = whole.len() - whole.iter().take_while(|digit| **digit == b'0').count();
    for place in (1..=significant.max(pattern.min_whole)).rev() {
        out.push(whole.len().checked_sub(place).map_or(b'0', |index| whole[index]));
        let ends_group = place > 3 && if pattern.in_lakhs { place % 2 == 0 } else { place % 3 == 1 };
        if let Some(mark) = pattern.group.filter(|_| ends_group) {
            out.extend_from_slice(mark.encode_utf8(&mut [0; 4]).as_bytes());
        }
    }
}

fn write_decimals(decimals: &[u8], pattern: &NumberPattern, out: &mut Vec<u8>) {
    let needed = decimals.iter().rposition(|digit| *digit != b'0').map_or(0, |last| last + 1).max(pattern.min_decimals);
    if needed > 0 {
        out.push(if pattern.decimal_comma { b',' } else { b'.' });
        out.extend_from_slice(&decimals[..needed]);
    }
}

pub fn is_calendar_part(part: &DatePart) -> bool {
    matches!(part, DatePart::Year(_) | DatePart::Month(_) | DatePart::Day(_))
}

pub fn show_date(value: Value<'_>, parts: &[DatePart], out: &mut Vec<u8>) {
    let moment = match value {
        Value::Timestamp(moment) => moment,
        Value::Date(days) => Moment::new(days * SECONDS_PER_DAY, 1, None),
        Value::Time(nanos) => Moment::new(nanos, NANOS_PER_SECOND, None),
        _ => return value.write(out),
    };
    let (date, twelve_hours) = (Civil::from_days(moment.days()), parts.contains(&DatePart::AmPm));
    for part in parts {
        write_part(*part, moment, &date, twelve_hours, out).expect("a Vec takes any write");
    }
}

fn write_part(part: DatePart, moment: Moment, date: &Civil, twelve_hours: bool, out: &mut Vec<u8>) -> io::Result<()> {
    let (second, hour) = (moment.second_of_day(), moment.second_of_day() / 3600);
    let name = |name: &'static str, letters| if letters == 3 { &name[..3] } else { name };
    match part {
        DatePart::Year(2) => write!(out, "{:02}", date.year.rem_euclid(100)),
        DatePart::Year(_) => write!(out, "{:04}", date.year),
        DatePart::Month(letters @ 3..) => write!(out, "{}", name(MONTHS[date.month as usize - 1], letters)),
        DatePart::Month(width) => write!(out, "{:0width$}", date.month),
        DatePart::Day(letters @ 3..) => {
            write!(out, "{}", name(WEEKDAYS[moment.days().rem_euclid(7) as usize], letters))
        }
        DatePart::Day(width) => write!(out, "{:0width$}", date.day),
        DatePart::Hour(width) => write!(out, "{:0width$}", if twelve_hours { (hour + 11) % 12 + 1 } else { hour }),
        DatePart::Minute(width) => write!(out, "{:0width$}", second / 60 % 60),
        DatePart::Second(width) => write!(out, "{:0width$}", second % 60),
        DatePart::Fraction(width) => write!(out, ".{:0width$}", moment.nanos / 10u32.pow(9 - width as u32)),
        DatePart::AmPm => write!(out, "{}", if hour < 12 { "AM" } else { "PM" }),
        DatePart::Literal(mark) => write!(out, "{mark}"),
    }
}
