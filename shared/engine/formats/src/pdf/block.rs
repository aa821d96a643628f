//! Some rows of a table, as the text and the look of their cells.

use std::{collections::BTreeSet, iter};

use bytes::Bytes;

use super::too_large;
use crate::{
    error::Result,
    fonts::StandIn,
    theme::{Color, Look},
};

/// A block has many rows only if they are short.
const MAX_TEXT_BYTES: usize = 192 << 20;
const WORD: usize = size_of::<u32>();
/// Beside the 24 bits of a colour.
const HAS_COLOR: u32 = 1 << 24;
const IS_BOLD: u32 = 1 << 25;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// With its number among the rows of data, from 0.
    Data(usize),
    /// With its group's level. Its text is in its first cell.
    Heading(usize),
    Subtotal(usize),
    /// Also the row of labels.
    Total,
}

pub struct Block {
    pub roles: Vec<Role>,
    columns: usize,
    /// Where each cell starts, row by row, and then the end of the last.
    bounds: Vec<u32>,
    /// For each cell; empty if no column has any.
    looks: Vec<Look>,
    text: String,
}

pub struct Builder {
    block: Block,
    has_looks: bool,
    text: Vec<u8>,
    /// Whether all the text is printable ASCII.
    is_plain: bool,
}

impl Builder {
    pub fn new(rows: usize, columns: usize, has_looks: bool) -> Self {
        let mut bounds = Vec::with_capacity(rows * columns + 1);
        bounds.push(0);
        let block = Block { roles: Vec::with_capacity(rows), columns, bounds, looks: Vec::new(), text: String::new() };
        Self { block, has_looks, text: Vec::new(), is_plain: true }
    }

    /// `show` appends the text of a column.
    #[inline]
    pub fn add_row(
        &mut self,
        role: Role,
        show: impl Fn(usize, &mut Vec<u8>),
        look: impl Fn(usize) -> Look,
    ) -> Result<()> {
        let (start, columns) = (self.text.len(), 0..self.block.columns);
        for column in columns.clone() {
            show(column, &mut self.text);
            self.block.bounds.push(self.text.len() as u32);
        }
        if self.text.len() > MAX_TEXT_BYTES {
            return Err(too_large(&format!("{} MiB of text in one row", MAX_TEXT_BYTES >> 20)));
        }
        if !is_printable_ascii(&self.text[start..]) {
            self.tidy_row(start);
        }
        if self.has_looks {
            self.block.looks.extend(columns.map(look));
        }
        self.block.roles.push(role);
        Ok(())
    }

    fn tidy_row(&mut self, start: usize) {
        let (row, mut cell_start) = (self.text.split_off(start), 0);
        for bound in &mut self.block.bounds[self.block.roles.len() * self.block.columns + 1..] {
            let cell = &row[cell_start..*bound as usize - start];
            cell_start += cell.len();
            match is_printable_ascii(cell) {
                true => self.text.extend_from_slice(cell),
                false => self.text.extend_from_slice(tidy(&String::from_utf8_lossy(cell)).as_bytes()),
            }
            *bound = self.text.len() as u32;
        }
        self.is_plain = false;
    }

    /// With the characters that the built-in font is not sure to have.
    pub fn finish(self) -> (Block, BTreeSet<char>) {
        let (text, mut chars) = (String::from_utf8(self.text).expect("only text was written"), BTreeSet::new());
        if !self.is_plain {
            chars.extend(text.chars().filter(|c| !matches!(c, ' '..='~')));
        }
        (Block { text, ..self.block }, chars)
    }
}

impl Block {
    /// `row` counts from the start of this block.
    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> &str {
        let index = row * self.columns + column;
        &self.text[self.bounds[index] as usize..self.bounds[index + 1] as usize]
    }

    /// Totals are bold.
    #[inline]
    pub fn look(&self, row: usize, column: usize) -> Look {
        let look = self.looks.get(row * self.columns + column).copied().unwrap_or_default();
        Look { is_bold: look.is_bold || !matches!(self.roles[row], Role::Data(_)), ..look }
    }

    pub fn has_looks(&self) -> bool {
        !self.looks.is_empty()
    }

    /// The first of `chars` in this block, with its row and column.
    pub fn find(&self, chars: &BTreeSet<char>) -> Option<(char, usize, usize)> {
        let (at, c) = self.text.char_indices().find(|(_, c)| chars.contains(c))?;
        let index = self.bounds.partition_point(|start| *start as usize <= at) - 1;
        Some((c, index / self.columns, index % self.columns))
    }

    pub fn apply(&mut self, stand_in: &StandIn) {
        if self.find(&stand_in.missing).is_none() {
            return;
        }
        let (mut text, mut start) = (String::new(), 0);
        for bound in &mut self.bounds[1..] {
            text += &stand_in.apply(&self.text[start..*bound as usize]);
            (start, *bound) = (*bound as usize, text.len() as u32);
        }
        self.text = text;
    }

    /// For the spool: three counts, the roles, the bounds and the looks as 32-bit words, and then the text.
    pub fn to_bytes(&self) -> Bytes {
        let counts = [self.roles.len(), self.columns, self.looks.len()].map(|count| count as u32);
        let roles = self.roles.iter().map(|role| role.to_word());
        let looks = self.looks.iter().flat_map(|look| look_to_words(*look));
        let words: Vec<_> = counts
            .into_iter()
            .chain(roles)
            .chain(self.bounds.iter().copied())
            .chain(looks)
            .map(u32::to_ne_bytes)
            .collect();
        [words.as_flattened(), self.text.as_bytes()].concat().into()
    }

    pub fn from_bytes(mut bytes: &[u8]) -> Self {
        let mut words = |count: usize| {
            let taken = bytes.split_off(..count * WORD).expect("the counts are of what follows");
            taken.as_chunks().0.iter().map(|word| u32::from_ne_bytes(*word))
        };
        let mut counts = words(3).map(|count| count as usize);
        let [rows, columns, looks] = std::array::from_fn(|_| counts.next().unwrap_or_default());
        let (roles, bounds) = (words(rows).map(Role::from_word).collect(), words(rows * columns + 1).collect());
        let mut looks = words(2 * looks);
        let looks = iter::from_fn(|| Some(look_from_words([looks.next()?, looks.next()?]))).collect();
        Self { roles, columns, bounds, looks, text: str::from_utf8(bytes).expect("only text was written").to_owned() }
    }
}

impl Role {
    fn to_word(self) -> u32 {
        let (kind, number) = match self {
            Self::Data(number) => (0, number),
            Self::Heading(level) => (1, level),
            Self::Subtotal(level) => (2, level),
            Self::Total => (3, 0),
        };
        4 * number as u32 + kind
    }

    fn from_word(word: u32) -> Self {
        let number = word as usize / 4;
        [Self::Data(number), Self::Heading(number), Self::Subtotal(number), Self::Total][word as usize % 4]
    }
}

fn look_to_words(look: Look) -> [u32; 2] {
    let word = |color: Option<Color>| color.map_or(0, |color| HAS_COLOR | color.0);
    [word(look.color) | if look.is_bold { IS_BOLD } else { 0 }, word(look.fill)]
}

fn look_from_words([ink, fill]: [u32; 2]) -> Look {
    let color = |word: u32| (word & HAS_COLOR != 0).then_some(Color(word % HAS_COLOR));
    Look { color: color(ink), fill: color(fill), is_bold: ink & IS_BOLD != 0 }
}

#[inline]
fn is_printable_ascii(text: &[u8]) -> bool {
    text.iter().fold(true, |so_far, byte| so_far & matches!(byte, b' '..=b'~'))
}

/// Makes every kind of line break `\n`, and a tab a space.
pub fn tidy(text: &str) -> String {
    let tidy_char = |c| match c {
        '\r' | '\x0b' | '\x0c' | '\u{85}' | '\u{2028}' | '\u{2029}' => '\n',
        '\t' => ' ',
        other => other,
    };
    text.trim_end().replace("\r\n", "\n").chars().map(tidy_char).collect()
}
