//! Finds delimiters and line ends 64 bytes at a time, since most fields are too short to repay a search of their own.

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

/// Of the first block. It is written so that the compiler makes vector code of it.
fn ends_in(bytes: &[u8], delimiter: u8) -> u64 {
    /// Gathers the lowest bit of each byte in the highest byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let is_end = |byte: u8| (byte == delimiter) | (byte == b'\n') | (byte == b'\r');
    let Some(block) = bytes.first_chunk::<BLOCK>() else {
        return bytes.iter().rev().fold(0, |ends, byte| ends << 1 | u64::from(is_end(*byte)));
    };
    let mut flags = [0; BLOCK];
    flags.iter_mut().zip(block).for_each(|(flag, byte)| *flag = u8::from(is_end(*byte)));
    // Seen as plain memory, the flags are not taken apart again byte by byte.
    let words = std::hint::black_box(&flags).as_chunks().0.iter().rev();
    words.fold(0, |ends, word| ends << 8 | u64::from_le_bytes(*word).wrapping_mul(GATHER) >> 56)
}
