//! PostgreSQL's `numeric`: digits in base 10,000.

use std::fmt::Write;

pub(super) struct Numeric<'a> {
    /// The power of 10,000 of the first group.
    weight: i32,
    sign: u16,
    pub scale: usize,
    groups: &'a [[u8; 2]],
}

impl<'a> Numeric<'a> {
    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        let [_, weight, sign, scale, groups @ ..] = bytes.as_chunks().0 else { return None };
        let (weight, scale) = (i16::from_be_bytes(*weight).into(), u16::from_be_bytes(*scale).into());
        Some(Self { weight, sign: u16::from_be_bytes(*sign), scale, groups })
    }

    pub fn special(&self) -> Option<&'static str> {
        match self.sign {
            0xc000 => Some("NaN"),
            0xd000 => Some("Infinity"),
            0xf000 => Some("-Infinity"),
            _ => None,
        }
    }

    fn group(&self, index: i32) -> u16 {
        usize::try_from(index)
            .ok()
            .and_then(|index| self.groups.get(index))
            .map_or(0, |group| u16::from_be_bytes(*group))
    }

    pub fn whole_digits(&self) -> usize {
        usize::try_from(self.weight)
            .map_or(0, |weight| 4 * weight + self.group(0).checked_ilog10().map_or(0, |log| log as usize + 1))
    }

    /// The number times ten to the `scale`, if that is whole and fits.
    pub fn scaled(&self, scale: usize) -> Option<i128> {
        if self.special().is_some() || self.scale > scale {
            return None;
        }
        let (full, extra) = (self.weight + 1 + scale as i32 / 4, scale as u32 % 4);
        // Most fit 64 bits, which are quicker.
        if full < 4 {
            let size = (0..full).fold(0, |size, index| size * 10_000 + i64::from(self.group(index)));
            let (times, parts) = [(1, 10_000), (10, 1_000), (100, 100), (1_000, 10)][extra as usize];
            let size = size * times + i64::from(self.group(full) / parts);
            return Some(if self.sign == 0 { size } else { -size }.into());
        }
        let size = (0..full)
            .try_fold(0_i128, |size, index| size.checked_mul(10_000)?.checked_add(self.group(index).into()))?;
        let size =
            size.checked_mul(10_i128.pow(extra))?.checked_add((self.group(full) / 10_u16.pow(4 - extra)).into())?;
        Some(if self.sign == 0 { size } else { -size })
    }

    /// As the server prints it.
    pub fn text(&self) -> String {
        if let Some(word) = self.special() {
            return word.to_owned();
        }
        let digits = |groups: std::ops::Range<i32>| {
            groups.fold(String::new(), |mut text, index| {
                write!(text, "{:04}", self.group(index)).ok();
                text
            })
        };
        let (whole, fraction) =
            (digits(0..self.weight + 1), digits(self.weight + 1..self.weight + 1 + self.scale.div_ceil(4) as i32));
        let (sign, point) = (if self.sign == 0 { "" } else { "-" }, if self.scale == 0 { "" } else { "." });
        format!("{sign}{:0>1}{point}{}", whole.trim_start_matches('0'), &fraction[..self.scale])
    }
}
