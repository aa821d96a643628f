//! Appends short pieces of text. Growing by a fixed size is a few instructions, where growing by any size is a call.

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

    /// Appends it, and says so, if it is short and has no byte that `is_special`.
    #[inline(always)]
    pub fn write_if_plain(self, is_special: impl Fn(u8) -> bool, out: &mut Vec<u8>) -> bool {
        match self.length {
            ..=16 => self.write_within::<16>(is_special, out),
            17..=64 => self.write_within::<64>(is_special, out),
            _ => false,
        }
    }

    #[inline(always)]
    fn write_within<const N: usize>(self, is_special: impl Fn(u8) -> bool, out: &mut Vec<u8>) -> bool {
        /// Any stretch of it marks the first so many bytes.
        static WITHIN: [[u8; 64]; 2] = [[u8::MAX; 64], [0; 64]];
        let marks = WITHIN.as_flattened()[64 - self.length..].first_chunk::<N>();
        let Some((window, marks)) = self.bytes.first_chunk::<N>().zip(marks) else { return false };
        let found = (0..N).fold(0, |found, at| found | (if is_special(window[at]) { marks[at] } else { 0 }));
        if found == 0 {
            write_start(window, self.length, out);
        }
        found == 0
    }
}
