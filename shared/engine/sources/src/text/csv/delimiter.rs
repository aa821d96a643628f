//! Finds the delimiter.

use std::sync::Arc;

use reportq_catalog::table::FileSource;
use reportq_table::{Result, SourceError};

use super::fields::{self, Dialect};
use crate::text::{
    grid::{Grid, Numbering},
    layout::{SAMPLE_ROWS, commonest},
};

const DELIMITERS: [u8; 4] = *b",;\t|";
const SAMPLE_BYTES: usize = 128 << 10;

/// How well a delimiter explains the first rows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    /// The rows that have the usual number of fields, per thousand.
    evenness: usize,
    /// No field is left with half a pair of quotes.
    is_clean: bool,
}

impl Dialect {
    pub fn find(head: &[u8], announced: Option<u8>, name: &str, source: &FileSource) -> Result<Self> {
        let with = |delimiter| Self {
            delimiter,
            has_quotes: source.quotes.unwrap_or(true),
            escape: source.escape.map(|mark| mark as u8),
        };
        if let Some(delimiter) = source.delimiter.map(|delimiter| delimiter as u8).or(announced) {
            return Ok(with(delimiter));
        }
        let sample = String::from_utf8_lossy(&head[..head.len().min(SAMPLE_BYTES)]);
        let is_cut = head.len() > SAMPLE_BYTES;
        let scores = DELIMITERS.map(|delimiter| with(delimiter).score(&sample, is_cut));
        let best = scores.iter().flatten().max();
        let winners: Vec<_> = DELIMITERS
            .into_iter()
            .zip(&scores)
            .filter(|(_, score)| best.is_some() && score.as_ref() == best)
            .map(|(mark, _)| mark)
            .collect();
        let first_line = sample.lines().find(|line| !line.trim().is_empty()).unwrap_or_default().as_bytes();
        match winners[..] {
            [] => Ok(with(DELIMITERS.into_iter().find(|mark| first_line.contains(mark)).unwrap_or(b','))),
            [only] => Ok(with(only)),
            // A tab is hardly ever part of a value.
            _ if winners.contains(&b'\t') => Ok(with(b'\t')),
            [one, other, ..] => Err(SourceError::data(format!(
                "{name}: both `{}` and `{}` split the rows evenly; name the right one in `delimiter`",
                one as char, other as char
            ))),
        }
    }

    /// `None` unless the usual row has several fields.
    fn score(self, sample: &str, is_cut: bool) -> Option<Score> {
        memchr::memchr(self.delimiter, sample.as_bytes())?;
        let mut grid = Grid::new(Arc::default(), Numbering::None, sample.to_owned());
        let is_whole = fields::split(&mut grid, self, SAMPLE_ROWS).is_ok();
        if is_cut && is_whole && grid.rows.len() > 1 {
            grid.rows.pop();
        }
        let rows = || grid.rows.iter().copied().filter(|row| !grid.is_blank(*row));
        let usual = commonest(rows().map(|row| row.width as usize));
        let even = rows().filter(|row| row.width as usize == usual).count();
        let is_torn = |text: &str| {
            text.matches('"').count() % 2 == 1 && text.contains(|mark| DELIMITERS.map(char::from).contains(&mark))
        };
        let is_clean = (is_whole || is_cut) && !rows().flat_map(|row| grid.cells(row)).any(|cell| is_torn(cell.text));
        (usual > 1).then(|| Score { evenness: even * 1000 / rows().count(), is_clean })
    }

    #[inline]
    pub fn is_padding(self, byte: u8) -> bool {
        matches!(byte, b' ' | b'\t') && byte != self.delimiter
    }

    #[inline]
    pub fn ends_field(self, byte: u8) -> bool {
        byte == self.delimiter || matches!(byte, b'\n' | b'\r')
    }

    /// The length without the blank rows at the end.
    pub fn filled_length(self, bytes: &[u8]) -> usize {
        bytes.iter().rposition(|byte| !self.ends_field(*byte) && !self.is_padding(*byte)).map_or(0, |last| last + 1)
    }
}

/// The delimiter of a first line such as `sep=;`, which Excel reads.
pub(super) fn announced(head: &[u8]) -> Option<u8> {
    let (word, rest) = head.strip_prefix(b"\"").unwrap_or(head).split_at_checked(4)?;
    match rest {
        [mark, b'\r' | b'\n', ..] | [mark, b'"', b'\r' | b'\n', ..]
            if word.eq_ignore_ascii_case(b"sep=") && mark.is_ascii() =>
        {
            Some(*mark)
        }
        _ => None,
    }
}

pub(super) fn check_is_text(head: &[u8], name: &str) -> Result<()> {
    let why = match head {
        [b'P', b'K', 3, 4, ..] => "is a zip archive or a workbook; unzip it, or set `format = \"xlsx\"`",
        [0x1f, 0x8b, ..] => "is compressed with gzip; end its name with .gz",
        _ if head.iter().take(4).any(|byte| *byte == 0) => {
            "is not UTF-8 text; name its encoding in `encoding`, such as \"utf-16le\""
        }
        _ => return Ok(()),
    };
    Err(SourceError::data(format!("{name} {why}")))
}
