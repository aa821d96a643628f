//! One block of deflate (RFC 1951) with a code of its own.

use std::{cmp::Reverse, collections::BinaryHeap};

/// Those for bytes, for the block's end, and for the lengths of matches.
const SYMBOLS: usize = 286;
const DISTANCES: usize = 30;
const END: usize = 256;
pub const MIN_MATCH: usize = 4;
/// One less than deflate's own, which has a symbol to itself.
pub const MAX_MATCH: usize = 257;
pub const MAX_DISTANCE: usize = 32_768;
/// Four codes then fit in a word, beside what is left of a byte.
const MAX_BITS: u32 = 14;

/// Takes a text as bytes, and as copies of what came before.
pub trait Tokens {
    fn literals(&mut self, bytes: &[u8]);
    fn copy(&mut self, length: usize, distance: usize);
}

/// The lowest bit goes first.
#[derive(Clone, Copy, Default)]
struct Bits {
    value: u32,
    count: u32,
}

/// A number's symbol, and the bits that follow it. Each power of two is cut into `1 << steps` ranges.
#[inline(always)]
fn range_of(number: usize, steps: u32) -> (usize, Bits) {
    let count = (number | 1 << steps).ilog2() - steps;
    (((count as usize) << steps) + (number >> count), Bits { value: number as u32 & ((1 << count) - 1), count })
}

fn length_range(length: usize) -> (usize, Bits) {
    let (symbol, rest) = range_of(length - 3, 2);
    (END + 1 + symbol, rest)
}

#[inline(always)]
fn distance_range(distance: usize) -> (usize, Bits) {
    range_of(distance - 1, 1)
}

/// How often each symbol comes. None has zero, so that the code suits what follows the sample too.
pub struct Counts {
    symbols: [u32; SYMBOLS],
    distances: [u32; DISTANCES],
}

impl Default for Counts {
    fn default() -> Self {
        Self { symbols: [1; SYMBOLS], distances: [1; DISTANCES] }
    }
}

impl Tokens for Counts {
    fn literals(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|byte| self.symbols[usize::from(*byte)] += 1);
    }

    fn copy(&mut self, length: usize, distance: usize) {
        self.symbols[length_range(length).0] += 1;
        self.distances[distance_range(distance).0] += 1;
    }
}

fn huffman_code<const N: usize>(mut counts: [u32; N]) -> [Bits; N] {
    let lengths = loop {
        match huffman_lengths(&counts) {
            lengths if lengths.iter().all(|length| *length <= MAX_BITS) => break lengths,
            _ => counts = counts.map(|count| count / 2 + 1),
        }
    };
    let (mut code, mut next) = ([Bits::default(); N], 0_u32);
    for count in 1..=MAX_BITS {
        for symbol in (0..N).filter(|symbol| lengths[*symbol] == count) {
            code[symbol] = Bits { value: next.reverse_bits() >> (u32::BITS - count), count };
            next += 1;
        }
        next <<= 1;
    }
    code
}

fn huffman_lengths<const N: usize>(counts: &[u32; N]) -> [u32; N] {
    let mut roots: BinaryHeap<_> =
        counts.iter().zip(0..).map(|(count, node)| Reverse((u64::from(*count), node))).collect();
    let mut parents = vec![None; N];
    while let (Some(Reverse(first)), Some(Reverse(second))) = (roots.pop(), roots.pop()) {
        [first.1, second.1].into_iter().for_each(|child: usize| parents[child] = Some(parents.len()));
        roots.push(Reverse((first.0 + second.0, parents.len())));
        parents.push(None);
    }
    std::array::from_fn(|symbol| std::iter::successors(parents[symbol], |node| parents[*node]).count() as u32)
}

pub struct Block {
    symbols: [Bits; SYMBOLS],
    /// For each length of a match: its symbol with the bits that follow.
    lengths: [Bits; MAX_MATCH + 1],
    distances: [Bits; DISTANCES],
    bytes: Vec<u8>,
    /// How many of `bytes` are whole, and the bits that follow them.
    written: (usize, u64, u32),
}

/// Keeps in registers what a block has written, while it takes the tokens of one text.
pub struct Writer<'a> {
    symbols: &'a [Bits; SYMBOLS],
    lengths: &'a [Bits; MAX_MATCH + 1],
    distances: &'a [Bits; DISTANCES],
    bytes: &'a mut [u8],
    whole: usize,
    waiting: u64,
    waiting_bits: u32,
}

impl Block {
    pub fn new(counts: &Counts) -> Self {
        let (symbols, distances) = (huffman_code(counts.symbols), huffman_code(counts.distances));
        let lengths = std::array::from_fn(|length| {
            let (symbol, rest) = length_range(length.max(MIN_MATCH));
            let code = symbols[symbol];
            Bits { value: code.value | rest.value << code.count, count: code.count + rest.count }
        });
        let mut block = Self { symbols, lengths, distances, bytes: Vec::new(), written: (0, 0, 0) };
        // It is not the last block, has a code of its own, and has every symbol.
        let start = [(0, 1), (2, 2), (SYMBOLS as u32 - 257, 5), (DISTANCES as u32 - 1, 5), (19 - 4, 4)];
        // The code's lengths are sent plainly: the three symbols for repeats are unused, and the others have four bits.
        let of_lengths = [(0, 3); 3].into_iter().chain([(4, 3); 16]);
        let code = symbols.iter().chain(&distances).map(|code| (code.count.reverse_bits() >> (u32::BITS - 4), 4));
        block.write(SYMBOLS, |writer| {
            start.into_iter().chain(of_lengths).chain(code).for_each(|field| writer.field(field))
        });
        block
    }

    /// `give` passes on the tokens of a text of `length` bytes.
    #[inline(always)]
    pub fn write(&mut self, length: usize, give: impl FnOnce(&mut Writer<'_>)) {
        let Self { symbols, lengths, distances, bytes, written } = self;
        let (whole, waiting, waiting_bits) = *written;
        bytes.resize(bytes.len().max(whole + 2 * length + size_of::<u64>()), 0);
        let mut writer = Writer { symbols, lengths, distances, bytes, whole, waiting, waiting_bits };
        give(&mut writer);
        *written = (writer.whole, writer.waiting, writer.waiting_bits);
    }

    /// In bytes, so far.
    pub fn size(&self) -> usize {
        self.written.0
    }

    /// An empty stored block follows, so that it ends on a byte.
    pub fn finish(mut self) -> Vec<u8> {
        self.write(size_of::<u64>(), |writer| {
            writer.add(writer.symbols[END]);
            writer.field((0, 3));
            writer.field((0, (8 - writer.waiting_bits) % 8));
            writer.field((0xffff_0000, 32));
        });
        self.bytes.truncate(self.size());
        self.bytes
    }
}

impl Writer<'_> {
    #[inline(always)]
    fn add(&mut self, bits: Bits) {
        self.waiting |= u64::from(bits.value) << self.waiting_bits;
        self.waiting_bits += bits.count;
    }

    #[inline(always)]
    fn flush(&mut self) {
        self.bytes[self.whole..][..size_of::<u64>()].copy_from_slice(&self.waiting.to_le_bytes());
        self.whole += self.waiting_bits as usize / 8;
        self.waiting >>= self.waiting_bits & !7;
        self.waiting_bits &= 7;
    }

    fn field(&mut self, (value, count): (u32, u32)) {
        self.add(Bits { value, count });
        self.flush();
    }
}

impl Tokens for Writer<'_> {
    #[inline(always)]
    fn literals(&mut self, bytes: &[u8]) {
        let (fours, rest) = bytes.as_chunks::<4>();
        for four in fours {
            four.iter().for_each(|byte| self.add(self.symbols[usize::from(*byte)]));
            self.flush();
        }
        rest.iter().for_each(|byte| self.add(self.symbols[usize::from(*byte)]));
        self.flush();
    }

    #[inline(always)]
    fn copy(&mut self, length: usize, distance: usize) {
        let (symbol, rest) = distance_range(distance);
        self.add(self.lengths[length]);
        self.add(self.distances[symbol]);
        self.add(rest);
        self.flush();
    }
}
