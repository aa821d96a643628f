//! Appends short pieces of text. Growing by a fixed size is a few instructions, where growing by any size is a call.

use wide::u8x16;

/// The bytes that a format cannot take as they are.
#[derive(Clone, Copy)]
pub struct Special<const N: usize> {
    pub bytes: [u8; N],
    /// All below a space are too.
    pub has_controls: bool,
}

impl<const N: usize> Special<N> {
    pub fn is_in(self, text: &[u8]) -> bool {
        let (whole, rest) = text.as_chunks();
        let mut last = [b'a'; 16];
        last[..rest.len()].copy_from_slice(rest);
        whole.iter().chain([&last]).any(|bytes| self.places(bytes) != 0)
    }

    /// A bit for each that is special.
    #[inline(always)]
    fn places(self, bytes: &[u8; 16]) -> u64 {
        let bytes = u8x16::from_array(*bytes);
        let controls =
            if self.has_controls { bytes.min(u8x16::splat(b' ' - 1)).simd_eq(bytes) } else { u8x16::splat(0) };
        self.bytes
            .into_iter()
            .fold(controls, |found, byte| found | bytes.simd_eq(u8x16::splat(byte)))
            .to_bitmask()
            .into()
    }
}

/// Appends the first `length` of `bytes`.
#[inline(always)]
pub fn write_start<const N: usize>(bytes: &[u8; N], length: usize, out: &mut Vec<u8>) {
    let end = out.len() + length;
    out.extend_from_slice(bytes);
    out.truncate(end);
}

/// A text with whatever follows it in its buffer, so that it can be read in a size that vector code suits.
#[derive(Clone, Copy)]
pub struct Padded<'a> {
    pub bytes: &'a [u8],
    pub length: usize,
}

impl Padded<'_> {
    /// Empty text does not.
    #[inline(always)]
    pub fn starts_with_letter_or_digit(self) -> bool {
        let is_alphanumeric = |byte: u8| (byte.wrapping_sub(b'0') < 10) | ((byte | 0x20).wrapping_sub(b'a') < 26);
        (self.length > 0) & self.bytes.first().is_some_and(|byte| is_alphanumeric(*byte))
    }

    /// Appends it, and says so, if it is short and has no `special` byte.
    #[inline(always)]
    pub fn write_if_plain<const S: usize>(self, special: Special<S>, out: &mut Vec<u8>) -> bool {
        match self.length {
            ..16 => self.write_within::<16, S>(special, out),
            16..64 => self.write_within::<64, S>(special, out),
            _ => false,
        }
    }

    #[inline(always)]
    fn write_within<const N: usize, const S: usize>(self, special: Special<S>, out: &mut Vec<u8>) -> bool {
        let Some(window) = self.bytes.first_chunk::<N>() else { return false };
        let places = window.as_chunks().0.iter().rev().fold(0, |places, bytes| places << 16 | special.places(bytes));
        let is_plain = places.trailing_zeros() as usize >= self.length;
        if is_plain {
            write_start(window, self.length, out);
        }
        is_plain
    }
}
