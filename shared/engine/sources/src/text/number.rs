//! Numbers, as programs and people spell them.

use datafusion::arrow::datatypes::i256;
use reportq_catalog::table::DecimalMark;
use unicode_normalization::UnicodeNormalization;

const CURRENCIES: [char; 7] = ['$', '€', '£', '¥', '₹', '₩', '₽'];
/// From here up, a spreadsheet shows a number with an exponent and drops its last digits.
const SHORTENED_EXPONENT: i32 = 11;
const MAX_EXPONENT: i32 = 400;
const MAX_LENGTH: usize = 200;

/// A number of at most 18 digits with no decoration, which is nearly every number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Plain {
    pub mantissa: i64,
    pub whole: usize,
    pub scale: usize,
}

impl Plain {
    /// Whether its decimal places end in a zero.
    #[inline(always)]
    pub fn is_padded(self) -> bool {
        (self.scale > 0) & (self.mantissa % 10 == 0)
    }
}

/// Whether a float with this text may stand for several whole numbers, as each does from 2^53 up.
pub(super) fn is_beyond_exact_floats(text: &str) -> bool {
    const FIRST_INEXACT: f64 = (1_u64 << 53) as f64;
    text.len() > 15 && text.parse().is_ok_and(|number: f64| number.abs() >= FIRST_INEXACT)
}

#[inline(always)]
pub(super) fn plain(text: impl AsRef<[u8]>, mark: u8) -> Option<Plain> {
    let (is_negative, digits) = match text.as_ref() {
        [b'-', digits @ ..] => (true, digits),
        digits => (false, digits),
    };
    let size = match digits.len() {
        1..=8 => in_one_word(digits, mark)?,
        9..=18 => digit_by_digit(digits, mark)?,
        _ => return None,
    };
    let mantissa = if is_negative { -size.mantissa } else { size.mantissa };
    // Neither `007` nor `-0` is how a program writes an integer.
    ((digits[0] != b'0') | ((size.whole == 1) & (!is_negative | (size.scale > 0))))
        .then_some(Plain { mantissa, ..size })
}

/// With no loop, whose end the processor would guess wrong whenever a number is longer than the last.
#[inline(always)]
fn in_one_word(digits: &[u8], mark: u8) -> Option<Plain> {
    const ONES: u64 = u64::MAX / 255;
    let length = digits.len();
    let word = match (digits.first_chunk(), digits.last_chunk()) {
        (Some(first), Some(last)) => {
            u64::from(u32::from_le_bytes(*first)) | u64::from(u32::from_le_bytes(*last)) << (8 * (length - 4))
        }
        _ => [0, length / 2, length - 1].into_iter().fold(0, |word, at| word | u64::from(digits[at]) << (8 * at)),
    };
    // Each byte is now a digit's value, with the last in the highest, and zeros in front.
    let mut values = (word ^ (ONES * u64::from(b'0'))) << (8 * (8 - length));
    let others = |values: u64| (values | ((values & (ONES * 0x7f)) + ONES * (0x80 - 10))) & (ONES * 0x80);
    let (mut whole, mut scale) = (length, 0);
    if others(values) != 0 {
        let at = others(values).trailing_zeros() as usize / 8;
        (whole, scale) = (at + length - 8, 7 - at);
        if whole == 0 || scale == 0 || digits[whole] != mark {
            return None;
        }
        let before = (1 << (8 * at)) - 1;
        values = (values & before) << 8 | values & !before << 8;
    }
    let twos = values.wrapping_mul(10).wrapping_add(values >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = twos.wrapping_mul(100).wrapping_add(twos >> 16) & 0x0000_ffff_0000_ffff;
    let mantissa = (fours & 0xffff) * 10_000 + (fours >> 32);
    (others(values) == 0).then_some(Plain { mantissa: mantissa as i64, whole, scale })
}

fn digit_by_digit(digits: &[u8], mark: u8) -> Option<Plain> {
    let (mut mantissa, mut whole) = (0, digits.len());
    for (at, &byte) in digits.iter().enumerate() {
        if byte.is_ascii_digit() {
            mantissa = mantissa * 10 + i64::from(byte - b'0');
        } else if byte == mark && whole == digits.len() && at > 0 && at + 1 < digits.len() {
            whole = at;
        } else {
            return None;
        }
    }
    Some(Plain { mantissa, whole, scale: digits.len().saturating_sub(whole + 1) })
}

/// Any other number, taken apart.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Spelled {
    is_negative: bool,
    /// Without leading zeros.
    pub whole: String,
    pub fraction: String,
    pub currency: Option<char>,
    /// Zeros in front, or a plus before many digits: a code or a telephone number, unless the author says otherwise.
    pub is_code: bool,
    /// Whole, and grouped by ordinary spaces, as codes also are.
    pub is_spaced: bool,
    /// Written with an exponent that leaves out digits.
    pub is_rough: bool,
    /// Like `2e3`, with neither a sign nor a fraction, which is how a code may look too.
    pub bare_exponent: Option<char>,
}

impl Spelled {
    pub fn read(text: &str, mark: DecimalMark) -> Option<Self> {
        if text.len() > MAX_LENGTH {
            return None;
        }
        let narrowed: String;
        let text = if text.is_ascii() {
            text
        } else {
            narrowed = text.chars().flat_map(narrow).collect();
            &narrowed
        };
        let mut number = Self::default();
        let (digits, has_plus) = number.strip_decoration(text.trim())?;
        // The accounting format writes zero as `$ -`.
        let is_dash = digits.is_empty() && number.is_negative && number.currency.is_some();
        number.bare_exponent = digits
            .chars()
            .find(|symbol| matches!(symbol, 'e' | 'E'))
            .filter(|_| !digits.contains(['+', '-', '.', ',']));
        let (digits, exponent) = split_exponent(if is_dash { "0" } else { digits })?;
        let point = if mark == DecimalMark::Point { '.' } else { ',' };
        let (whole, fraction) = digits.split_once(point).unwrap_or((digits, ""));
        if digits.ends_with(point) || digits.is_empty() || !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        number.is_spaced = whole.contains(' ') && fraction.is_empty();
        (number.whole, number.fraction) = (ungroup(whole, mark)?, fraction.to_owned());
        number.is_code = (number.whole.len() > 1 && number.whole.starts_with('0'))
            || (has_plus && fraction.is_empty() && number.whole.len() > 6);
        number.shift(exponent);
        Some(number)
    }

    /// A number from JSON, a workbook or DynamoDB, where `12E3` can be nothing else.
    pub fn stored(text: &str) -> Option<Self> {
        Self::read(text, DecimalMark::Point).map(|number| Self { bare_exponent: None, ..number })
    }

    /// Takes off the sign and the currency, in whichever order they come.
    fn strip_decoration<'a>(&mut self, mut text: &'a str) -> Option<(&'a str, bool)> {
        let (mut signs, mut has_plus) = (0, false);
        loop {
            let minus = text.strip_prefix('-').or_else(|| text.strip_suffix('-'));
            if let Some(rest) = minus.or_else(|| text.strip_prefix('(')?.strip_suffix(')')) {
                (text, signs, self.is_negative) = (rest.trim(), signs + 1, true);
            } else if let Some(rest) = text.strip_prefix('+') {
                (text, signs, has_plus) = (rest.trim(), signs + 1, true);
            } else if self.currency.is_none()
                && let Some(rest) = text.strip_prefix(CURRENCIES).or_else(|| text.strip_suffix(CURRENCIES))
            {
                self.currency = text.chars().find(|symbol| CURRENCIES.contains(symbol));
                text = rest.trim();
            } else {
                return (signs <= 1).then_some((text, has_plus));
            }
        }
    }

    fn shift(&mut self, exponent: i32) {
        let places = exponent.unsigned_abs() as usize;
        if exponent > 0 {
            self.is_rough = exponent >= SHORTENED_EXPONENT && places > self.fraction.len();
            let padded = format!("{:0<places$}", self.fraction);
            self.whole.push_str(&padded[..places]);
            self.fraction = padded[places..].to_owned();
        } else if exponent < 0 {
            let mut padded = format!("{:0>places$}", self.whole);
            self.fraction.insert_str(0, &padded.split_off(padded.len() - places));
            self.whole = padded;
            self.is_rough = self.fraction.len() > 18;
        }
        self.whole.drain(..self.whole.len() - self.whole.trim_start_matches('0').len());
    }

    pub fn significant_digits(&self) -> usize {
        format!("{}{}", self.whole, self.fraction).trim_matches('0').len()
    }

    pub fn float(&self) -> f64 {
        let sign = if self.is_negative { "-" } else { "" };
        format!("{sign}0{}.{}0", self.whole, self.fraction).parse().unwrap_or(f64::NAN)
    }

    /// The number times ten to the `scale`, if that is whole and fits.
    pub fn scaled(&self, scale: usize) -> Option<i128> {
        self.scaled_wide(scale)?.to_i128()
    }

    pub fn scaled_wide(&self, scale: usize) -> Option<i256> {
        let (sign, fraction) = (if self.is_negative { "-" } else { "" }, self.fraction.trim_end_matches('0'));
        (fraction.len() <= scale).then(|| i256::from_string(&format!("{sign}0{}{fraction:0<scale$}", self.whole)))?
    }
}

/// Full-width forms and the typographic minus become ASCII.
fn narrow(symbol: char) -> Option<char> {
    match symbol {
        '\u{2212}' => Some('-'),
        '\u{ff01}'..='\u{ff5e}' | '\u{ffe5}' => symbol.nfkc().next(),
        other => Some(other),
    }
}

fn split_exponent(text: &str) -> Option<(&str, i32)> {
    let Some((digits, exponent)) = text.split_once(['e', 'E']) else { return Some((text, 0)) };
    Some((digits, exponent.parse().ok().filter(|exponent| (-MAX_EXPONENT..=MAX_EXPONENT).contains(exponent))?))
}

fn ungroup(whole: &str, mark: DecimalMark) -> Option<String> {
    let Some(separator) = whole.chars().find(|symbol| !symbol.is_ascii_digit()) else { return Some(whole.to_owned()) };
    let other_mark = if mark == DecimalMark::Point { ',' } else { '.' };
    if separator != other_mark && !matches!(separator, ' ' | '\u{a0}' | '\u{202f}' | '\u{2009}' | '\'' | '’') {
        return None;
    }
    let groups: Vec<_> = whole.split(separator).collect();
    let (first, middle, last) = (groups[0], &groups[1..groups.len() - 1], groups[groups.len() - 1]);
    let all_of = |size| middle.iter().all(|group| group.len() == size);
    let in_threes = first.len() <= 3 && all_of(3);
    let in_lakhs = first.len() <= 2 && separator == ',' && all_of(2);
    let is_address = separator == '.' && groups.len() == 4 && groups.iter().all(|group| group.parse::<u8>().is_ok());
    let is_grouped = (in_threes || in_lakhs) && last.len() == 3 && !first.is_empty() && !first.starts_with('0');
    Some(groups.concat()).filter(|digits| is_grouped && !is_address && digits.bytes().all(|byte| byte.is_ascii_digit()))
}

pub(super) fn non_finite(text: &str) -> Option<f64> {
    text.trim()
        .parse()
        .ok()
        .filter(|number: &f64| !number.is_finite() && !text.contains(|symbol: char| symbol.is_ascii_digit()))
}

pub(super) fn boolean(text: &str) -> Option<bool> {
    [("true", true), ("false", false)]
        .into_iter()
        .find(|(word, _)| word.eq_ignore_ascii_case(text.trim()))
        .map(|(_, flag)| flag)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_number_reads_the_same_in_one_word() {
        let signs = *b"019.,/:\xb0";
        for length in 1..=8 {
            for mut choice in (0..signs.len().pow(length)).step_by(if length > 5 { 53 } else { 1 }) {
                let next = |_| {
                    let sign = signs[choice % signs.len()];
                    choice /= signs.len();
                    sign
                };
                let digits = Vec::from_iter((0..length).map(next));
                assert_eq!(in_one_word(&digits, b'.'), digit_by_digit(&digits, b'.'), "{digits:?}");
            }
        }
    }
}
