//! Finds what a row repeats of the row above, with no search: the writer has marked where each cell starts.

use wide::u8x16;

use super::huffman::{MAX_DISTANCE, MAX_MATCH, MIN_MATCH, Tokens};

/// A value as long as this may be a name that an earlier row has too.
const LONG_VALUE: usize = 8;
const SEEN_BITS: u32 = 11;

/// Whole rows of XML.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub xml: &'a [u8],
    /// Rising places at which a row is likely to be as the one above.
    pub marks: &'a [usize],
    pub marks_in_row: usize,
}

impl Rows<'_> {
    #[inline(always)]
    pub fn give(self, tokens: &mut impl Tokens) {
        let (mut done, mut seen) = (0, [0_u32; 1 << SEEN_BITS]);
        for (&above, &mark) in self.marks.iter().zip(self.marks.iter().skip(self.marks_in_row)) {
            if mark < done || !(1..=MAX_DISTANCE).contains(&(mark - above)) {
                continue;
            }
            // Back over the end of the last cell, and on over the start of this one.
            let back = self.same_before(above, mark).min(mark - done);
            let (start, length) = (mark - back, (back + self.same_from(above, mark)).min(MAX_MATCH));
            if length >= MIN_MATCH {
                self.give_value(done, start, &mut seen, tokens);
                tokens.copy(length, mark - above);
                done = start + length;
            }
        }
        tokens.literals(&self.xml[done..]);
    }

    /// `seen` has, by a hash of their first bytes, where long values last started.
    #[inline(always)]
    fn give_value(self, mut start: usize, end: usize, seen: &mut [u32; 1 << SEEN_BITS], tokens: &mut impl Tokens) {
        const SCATTER: u64 = 0x9e37_79b9_7f4a_7c15;
        if let Some(first) = self.xml[start..end].first_chunk::<LONG_VALUE>() {
            let hash = u64::from_le_bytes(*first).wrapping_mul(SCATTER) >> (u64::BITS - SEEN_BITS);
            let earlier = std::mem::replace(&mut seen[hash as usize], start as u32) as usize;
            let length = self.same_from(earlier, start).min(end - start).min(MAX_MATCH);
            if length >= LONG_VALUE && (1..=MAX_DISTANCE).contains(&(start - earlier)) {
                tokens.copy(length, start - earlier);
                start += length;
            }
        }
        tokens.literals(&self.xml[start..end]);
    }

    /// At most 16.
    #[inline(always)]
    fn same_before(self, earlier: usize, at: usize) -> usize {
        let parts = self.xml[..earlier].last_chunk().zip(self.xml[..at].last_chunk());
        parts.map_or(0, |(a, b)| differences(a, b).leading_zeros() as usize)
    }

    /// It may stop short near the end.
    #[inline(always)]
    fn same_from(self, earlier: usize, at: usize) -> usize {
        let mut length = 0;
        for (a, b) in self.xml[earlier..].as_chunks().0.iter().zip(self.xml[at..].as_chunks().0) {
            let differing = differences(a, b);
            length += differing.trailing_zeros() as usize;
            if differing != 0 || length > MAX_MATCH {
                break;
            }
        }
        length
    }
}

/// A bit for each byte.
#[inline(always)]
fn differences(a: &[u8; 16], b: &[u8; 16]) -> u16 {
    !u8x16::from_array(*a).simd_eq(u8x16::from_array(*b)).to_bitmask() as u16
}
