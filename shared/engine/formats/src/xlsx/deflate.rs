//! Packs the rows of a sheet.
//!
//! Most of their XML repeats the row above, cell by cell. zlib must search for that, which takes most of the time of a long
//! sheet. So those rows are packed by what the writer knows of them, unless zlib makes much less of their start.

mod huffman;
mod matches;

use crc32fast::Hasher;
use flate2::Compression;

use self::huffman::{Block, Counts};
pub use self::matches::Rows;
use crate::archive::{Deflated, Deflater};

const SAMPLE_BYTES: usize = 32 << 10;
/// Against zlib's quickest level.
const MAX_GROWTH: f32 = 1.1;

#[derive(Clone, Copy)]
pub enum Packing {
    Small,
    Quick,
}

pub struct RowDeflater(Way);

enum Way {
    Undecided,
    ByZlib(Deflater),
    ByRows { block: Box<Block>, checksum: Hasher, plain_size: u64 },
}

impl RowDeflater {
    pub fn new(packing: Packing) -> Self {
        Self(match packing {
            Packing::Small => Way::ByZlib(Deflater::new(Compression::default())),
            Packing::Quick => Way::Undecided,
        })
    }

    pub fn write(&mut self, rows: Rows<'_>) {
        match &mut self.0 {
            Way::Undecided => self.start(rows),
            Way::ByZlib(deflater) => deflater.write(rows.xml),
            Way::ByRows { block, checksum, plain_size } => {
                block.write(rows.xml.len(), |writer| rows.give(writer));
                checksum.update(rows.xml);
                *plain_size += rows.xml.len() as u64;
            }
        }
    }

    fn start(&mut self, rows: Rows<'_>) {
        let mut counts = Counts::default();
        rows.give(&mut counts);
        self.0 = Way::ByRows { block: Block::new(&counts).into(), checksum: Hasher::new(), plain_size: 0 };
        self.write(rows);
        let sample = &rows.xml[..rows.xml.len().min(SAMPLE_BYTES)];
        let by_zlib = Deflated::at(Compression::fast(), sample).bytes.len() as f32 * rows.xml.len() as f32
            / sample.len().max(1) as f32;
        if matches!(&self.0, Way::ByRows { block, .. } if block.size() as f32 > MAX_GROWTH * by_zlib) {
            self.0 = Way::ByZlib(Deflater::new(Compression::fast()));
            self.write(rows);
        }
    }

    pub fn finish(self) -> Deflated {
        match self.0 {
            Way::Undecided => Deflated::of(""),
            Way::ByZlib(deflater) => deflater.finish(),
            Way::ByRows { block, checksum, plain_size } => Deflated { bytes: block.finish(), checksum, plain_size },
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use flate2::read::DeflateDecoder;

    use super::*;

    fn inflated(mut packed: Vec<u8>) -> Vec<u8> {
        packed.extend([0x03, 0x00]);
        let mut plain = Vec::new();
        DeflateDecoder::new(&packed[..]).read_to_end(&mut plain).unwrap();
        plain
    }

    /// The code is made for one text and used for another, and the marks are anywhere.
    #[test]
    fn any_bytes_come_back_whatever_their_marks() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut text = || {
                let (letters, period) = (random.u8(..), [1, 7, 300, 32_768, 32_769][random.usize(..5)]);
                let unit: Vec<_> = (0..period).map(|_| random.u8(..=letters)).collect();
                let (length, rarity) = (random.usize(..3 * period + 600), random.u32(2..400));
                let xml: Vec<_> = unit
                    .iter()
                    .cycle()
                    .take(length)
                    .map(|byte| if random.u32(..rarity) == 0 { random.u8(..) } else { *byte })
                    .collect();
                let places: Vec<_> = (0..period).filter(|at| *at == 0 || random.u8(..30) == 0).collect();
                let marks = (0..length).step_by(period).flat_map(|row| places.iter().map(move |at| row + at));
                (Vec::from_iter(marks.filter(|mark| *mark <= length)), places.len(), xml)
            };
            let texts = [text(), text()];
            let rows =
                texts.each_ref().map(|(marks, marks_in_row, xml)| Rows { xml, marks, marks_in_row: *marks_in_row });
            let mut counts = Counts::default();
            rows[0].give(&mut counts);
            let mut block = Block::new(&counts);
            rows.iter().for_each(|rows| block.write(rows.xml.len(), |writer| rows.give(writer)));
            assert!(inflated(block.finish()) == [rows[0].xml, rows[1].xml].concat(), "seed {seed}");
        }
    }

    #[test]
    fn zlib_takes_over_where_it_finds_more() {
        let is_by_rows = |row: &dyn Fn(usize) -> String| {
            let (mut xml, mut marks, mut deflater) = (String::new(), Vec::new(), RowDeflater::new(Packing::Quick));
            for number in 0..2000 {
                marks.push(xml.len());
                xml += &row(number);
            }
            deflater.write(Rows { xml: xml.as_bytes(), marks: &marks, marks_in_row: 1 });
            let is_by_rows = matches!(deflater.0, Way::ByRows { .. });
            assert_eq!(inflated(deflater.finish().bytes), xml.as_bytes());
            is_by_rows
        };
        assert!(is_by_rows(&|number| format!("<c><v>{}</v></c>", number * number)));
        assert!(!is_by_rows(&|number| format!("<c><v>{number} {} {number}</v></c>", "again and ".repeat(30))));
    }
}
