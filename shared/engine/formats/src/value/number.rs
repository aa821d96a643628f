use std::io::Write;

/// Floats outside this range keep their exponent, which is easier to read than hundreds of zeros.
const PLAIN_FLOATS: std::ops::Range<f64> = 1e-20..1e38;

/// Writes `units` with a point before its last `scale` digits, for a scale of at most 18.
#[inline(always)]
fn write_small(units: i64, scale: usize, out: &mut Vec<u8>) {
    // Growing by a fixed size is a few instructions, where growing by any size is a call.
    const ROOM: [u8; 24] = [b'0'; 24];
    let (start, mut rest) = (out.len(), units.unsigned_abs());
    let digits = (rest | 1).ilog10() as usize + 1;
    let length = usize::from(units < 0) + digits.max(scale + 1) + usize::from(scale > 0);
    out.extend_from_slice(&ROOM);
    out.truncate(start + length);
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
