use std::io::Write;

use super::write_start;

const ASCII_ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
/// Floats outside this range keep their exponent, which is easier to read than hundreds of zeros.
const PLAIN_FLOATS: std::ops::Range<f64> = 1e-20..1e38;

/// Writes `units` with a point before its last `scale` digits, for a scale of at most 18.
#[inline(always)]
fn write_small(units: i64, scale: usize, out: &mut Vec<u8>) {
    let size = units.unsigned_abs();
    if size >= 100_000_000 || scale >= 8 {
        return write_digit_by_digit(units, scale, out);
    }
    if units < 0 {
        out.push(b'-');
    }
    // There is no loop, whose end the processor would guess wrong whenever a number is longer than the last.
    let digits = eight_digits(size as u32);
    let zeros = (digits | 1 << (8 * (7 - scale))).trailing_zeros() as usize / 8;
    let text = digits | ASCII_ZEROS;
    write_start(&(text >> (8 * zeros)).to_le_bytes(), 8 - zeros - scale, out);
    if scale > 0 {
        write_start(&((text >> (8 * (8 - scale))) << 8 | u64::from(b'.')).to_le_bytes(), scale + 1, out);
    }
}

/// One in each byte, from the lowest. The halves, and then their halves, are divided side by side in one word.
#[inline(always)]
fn eight_digits(number: u32) -> u64 {
    let fours = u64::from(number / 10_000) | u64::from(number % 10_000) << 32;
    let hundreds = ((fours * 10_486) >> 20) & 0x0000_007f_0000_007f;
    let twos = hundreds | (fours - 100 * hundreds) << 16;
    let tens = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    tens | (twos - 10 * tens) << 8
}

fn write_digit_by_digit(units: i64, scale: usize, out: &mut Vec<u8>) {
    let (start, mut rest) = (out.len(), units.unsigned_abs());
    let digits = (rest | 1).ilog10() as usize + 1;
    let length = usize::from(units < 0) + digits.max(scale + 1) + usize::from(scale > 0);
    write_start(&[b'0'; 24], length, out);
    let (whole, fraction) = out[start..].split_at_mut(length - scale);
    fill_with_last_digits(fraction, &mut rest);
    let whole = match whole {
        [whole @ .., point] if scale > 0 => {
            *point = b'.';
            whole
        }
        whole => whole,
    };
    fill_with_last_digits(whole, &mut rest);
    if units < 0 {
        whole[0] = b'-';
    }
}

#[inline(always)]
fn fill_with_last_digits(places: &mut [u8], number: &mut u64) {
    for place in places.iter_mut().rev() {
        *place = b'0' + (*number % 10) as u8;
        *number /= 10;
    }
}

#[inline(always)]
pub fn write_integer(number: i64, out: &mut Vec<u8>) {
    write_small(number, 0, out);
}

#[inline(always)]
pub fn write_decimal(units: i128, scale: i8, out: &mut Vec<u8>) {
    match (i64::try_from(units), scale) {
        (Ok(units), 0..=18) => write_small(units, scale as usize, out),
        _ => write_scaled(itoa::Buffer::new().format(units), scale, out),
    }
}

/// Moves the point of a whole number, given as text, `scale` places to the left.
pub fn write_scaled(units: &str, scale: i8, out: &mut Vec<u8>) {
    let (sign, digits) = units.as_bytes().split_at(usize::from(units.starts_with('-')));
    let places = usize::from(scale.unsigned_abs());
    out.extend_from_slice(sign);
    if scale <= 0 {
        out.extend_from_slice(digits);
        out.resize(out.len() + if digits == b"0" { 0 } else { places }, b'0');
        return;
    }
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(places));
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    out.push(b'.');
    out.resize(out.len() + places - fraction.len(), b'0');
    out.extend_from_slice(fraction);
}

/// The fewest digits that read back as the same float.
pub fn write_float(number: f64, out: &mut Vec<u8>) {
    let mut buffer = ryu::Buffer::new();
    let shortest = match number {
        f64::INFINITY => "Infinity",
        f64::NEG_INFINITY => "-Infinity",
        _ => buffer.format(number),
    };
    let has_exponent = !(1e-5..1e16).contains(&number.abs());
    if has_exponent && PLAIN_FLOATS.contains(&number.abs()) {
        // With no point, a reader would take the padding zeros for the digits of a whole number.
        write!(out, "{number}{}", if number.abs() > 1.0 { ".0" } else { "" }).expect("a Vec takes any write");
    } else {
        out.extend_from_slice(shortest.as_bytes());
    }
}

/// The 64-bit float with the same shortest digits, so that 0.1 does not become 0.10000000149011612.
pub fn widen(number: f32) -> f64 {
    ryu::Buffer::new().format(number).parse().unwrap_or(number.into())
}

/// Past 15 digits a sum of floats is noise: 0.1 and 0.2 make 0.3.
pub fn tidy(number: f64) -> f64 {
    format!("{number:.14e}").parse().unwrap_or(number)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::text_of;

    #[test]
    fn the_quick_way_writes_what_the_plain_one_does() {
        let near_powers = (0..=18).flat_map(|power| [-1, 0, 1].map(|step| 10_i64.pow(power) + step));
        let spread = (0..100_000_000).step_by(9_973).chain((0..10_000).map(|four| four * 10_001));
        for units in near_powers.chain(spread).flat_map(|size| [size, -size]).chain([i64::MIN]) {
            for scale in [0, 1, 2, 7, 8, 18] {
                let plainly = text_of(|out| write_scaled(&units.to_string(), scale, out));
                assert_eq!(text_of(|out| write_decimal(units.into(), scale, out)), plainly);
            }
        }
    }
}
