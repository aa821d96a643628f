//! Finds delimiters and line ends 64 bytes at a time, since most fields are too short to repay a search of their own.

use wide::u8x16;

const BLOCK: usize = u64::BITS as usize;

pub(super) struct FieldEnds<'a> {
    bytes: &'a [u8],
    delimiter: u8,
    /// Where the block at hand starts.
    start: usize,
    /// A bit for each end in it that is still to come.
    ahead: u64,
}

impl<'a> FieldEnds<'a> {
    pub fn new(bytes: &'a [u8], delimiter: u8) -> Self {
        Self { bytes, delimiter, start: 0, ahead: ends_in(bytes, delimiter) }
    }

    /// The text's length, once there is no other.
    #[inline(always)]
    pub fn next(&mut self) -> usize {
        while self.ahead == 0 {
            if self.start + BLOCK >= self.bytes.len() {
                return self.bytes.len();
            }
            self.load(self.start + BLOCK);
        }
        let end = self.start + self.ahead.trailing_zeros() as usize;
        self.ahead &= self.ahead - 1;
        end
    }

    /// Passes over those before `at`, which must not lie behind the last.
    #[inline(always)]
    pub fn skip_to(&mut self, at: usize) {
        match at - self.start {
            passed @ ..BLOCK => self.ahead &= u64::MAX << passed,
            _ => self.load(at),
        }
    }

    #[inline(always)]
    fn load(&mut self, start: usize) {
        (self.start, self.ahead) = (start, ends_in(self.bytes.get(start..).unwrap_or_default(), self.delimiter));
    }
}

/// Of the first block.
#[inline]
fn ends_in(bytes: &[u8], delimiter: u8) -> u64 {
    let Some(block) = bytes.first_chunk::<BLOCK>() else {
        return bytes
            .iter()
            .rev()
            .fold(0, |ends, byte| ends << 1 | u64::from([delimiter, b'\n', b'\r'].contains(byte)));
    };
    let of_part = |part: &[u8; 16]| {
        let is = |byte| u8x16::from_array(*part).simd_eq(u8x16::splat(byte));
        u64::from((is(delimiter) | is(b'\n') | is(b'\r')).to_bitmask())
    };
    block.as_chunks().0.iter().rev().fold(0, |ends, part| ends << 16 | of_part(part))
}
