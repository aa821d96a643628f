use std::collections::BTreeSet;

use super::{MAX_TEXT_BYTES, too_much_text};
use crate::{error::Result, fonts::StandIn};

/// Some rows of the table, as the text of their cells.
pub struct Block {
    pub first_row: usize,
    pub rows: usize,
    columns: usize,
    text: String,
    /// Where each cell starts, row by row, and then the end of the last.
    bounds: Vec<u32>,
}

impl Block {
    /// `show` appends the text of a row and column.
    pub fn new(
        first_row: usize,
        rows: usize,
        columns: usize,
        show: impl Fn(usize, usize, &mut Vec<u8>),
    ) -> Result<Self> {
        let (mut text, mut bounds) = (Vec::new(), Vec::with_capacity(rows * columns + 1));
        bounds.push(0);
        for (row, column) in (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))) {
            let start = text.len();
            show(row, column, &mut text);
            if !text[start..].iter().all(is_printable_ascii) {
                let tidied = tidy(&String::from_utf8_lossy(&text[start..]));
                text.splice(start.., tidied.bytes());
            }
            if text.len() > MAX_TEXT_BYTES {
                return Err(too_much_text());
            }
            bounds.push(text.len() as u32);
        }
        text.shrink_to_fit();
        Ok(Self { first_row, rows, columns, text: String::from_utf8(text).expect("only text was written"), bounds })
    }

    /// `rows` is not empty.
    pub fn of_texts(first_row: usize, rows: &[Vec<String>]) -> Result<Self> {
        Self::new(first_row, rows.len(), rows[0].len(), |row, column, out| out.extend(rows[row][column].bytes()))
    }

    /// `row` counts from the start of this block.
    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> &str {
        let index = row * self.columns + column;
        &self.text[self.bounds[index] as usize..self.bounds[index + 1] as usize]
    }

    /// With the width that is later kept for each cell.
    pub fn memory(&self) -> usize {
        self.text.len() + self.bounds.len() * (size_of::<u32>() + size_of::<f32>())
    }

    /// The characters that the built-in font is not sure to have.
    pub fn special_chars(&self) -> BTreeSet<char> {
        let mut chars = BTreeSet::new();
        if !self.text.as_bytes().iter().all(is_printable_ascii) {
            chars.extend(self.text.chars().filter(|c| !matches!(c, ' '..='~')));
        }
        chars
    }

    /// The first of `chars` in this block, with its row and column.
    pub fn find(&self, chars: &BTreeSet<char>) -> Option<(char, usize, usize)> {
        let (at, c) = self.text.char_indices().find(|(_, c)| chars.contains(c))?;
        let index = self.bounds.partition_point(|start| *start as usize <= at) - 1;
        Some((c, self.first_row + index / self.columns, index % self.columns))
    }

    pub fn with(&self, stand_in: &StandIn) -> Result<Self> {
        let show =
            |row, column, out: &mut Vec<u8>| out.extend_from_slice(stand_in.apply(self.cell(row, column)).as_bytes());
        Self::new(self.first_row, self.rows, self.columns, show)
    }
}

fn is_printable_ascii(byte: &u8) -> bool {
    matches!(byte, b' '..=b'~')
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
