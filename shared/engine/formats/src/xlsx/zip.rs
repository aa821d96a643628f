//! A ZIP archive that is written front to back, from parts that were deflated apart.

use std::{io::Write, mem};

use crc32fast::Hasher;
use flate2::{Compression, write::DeflateEncoder};
use reportq_failure::ErrorCode;

use crate::error::{Result, WriteError};

/// An empty final block, which ends a deflate stream.
const LAST_BLOCK: [u8; 2] = [0x03, 0x00];
/// Sizes follow the data; the method is deflate; the time is 1980-01-01 00:00.
const FLAGS_METHOD_TIME: [u8; 8] = [8, 0, 8, 0, 0, 0, 0x21, 0];
const VERSION: u16 = 20;
const VERSION_ZIP64: u16 = 45;

/// Deflate blocks that end on a byte and refer to nothing before them, so that they can be joined.
pub struct Deflated {
    bytes: Vec<u8>,
    checksum: Hasher,
    pub plain_size: u64,
}

pub struct Deflater {
    encoder: DeflateEncoder<Vec<u8>>,
    checksum: Hasher,
}

impl Deflater {
    pub fn new(level: Compression) -> Self {
        Self { encoder: DeflateEncoder::new(Vec::new(), level), checksum: Hasher::new() }
    }

    pub fn write(&mut self, plain: &[u8]) {
        self.checksum.update(plain);
        self.encoder.write_all(plain).expect("a Vec takes any write");
    }

    pub fn finish(mut self) -> Deflated {
        self.encoder.flush().expect("a Vec takes any write");
        Deflated {
            bytes: mem::take(self.encoder.get_mut()),
            checksum: self.checksum,
            plain_size: self.encoder.total_in(),
        }
    }
}

impl Deflated {
    pub fn of(plain: impl AsRef<[u8]>) -> Self {
        let mut deflater = Deflater::new(Compression::default());
        deflater.write(plain.as_ref());
        deflater.finish()
    }
}

#[derive(Default)]
struct Entry {
    name: String,
    offset: u64,
    checksum: Hasher,
    size: u64,
    plain_size: u64,
}

#[derive(Default)]
pub struct Archive {
    /// Bytes that are ready to be sent.
    pub ready: Vec<Vec<u8>>,
    offset: u64,
    open: Entry,
    directory: Vec<u8>,
    entries: u64,
}

impl Archive {
    #[cfg(test)]
    pub fn starting_at(offset: u64) -> Self {
        Self { offset, ..Self::default() }
    }

    pub fn add(&mut self, name: &str, content: &str) -> Result<()> {
        self.begin(name);
        self.append(Deflated::of(content));
        self.end()
    }

    pub fn begin(&mut self, name: &str) {
        self.open = Entry { name: name.to_owned(), offset: self.offset, ..Entry::default() };
        let name_length = (name.len() as u16).to_le_bytes();
        self.emit(
            [
                b"PK\x03\x04",
                &VERSION.to_le_bytes()[..],
                &FLAGS_METHOD_TIME,
                &[0; 12],
                &name_length,
                &[0; 2],
                name.as_bytes(),
            ]
            .concat(),
        );
    }

    pub fn append(&mut self, part: Deflated) {
        self.open.checksum.combine(&part.checksum);
        self.open.size += part.bytes.len() as u64;
        self.open.plain_size += part.plain_size;
        self.emit(part.bytes);
    }

    pub fn end(&mut self) -> Result<()> {
        let entry = mem::take(&mut self.open);
        let (Some(size), Some(plain_size)) = (narrow(entry.size + LAST_BLOCK.len() as u64), narrow(entry.plain_size))
        else {
            return Err(WriteError::refused(
                ErrorCode::ValueDoesNotFit,
                "the rows are too large for a sheet; csv can hold them",
            ));
        };
        let sums = [entry.checksum.finalize(), size, plain_size].map(u32::to_le_bytes).concat();
        self.emit([&LAST_BLOCK[..], b"PK\x07\x08", &sums].concat());
        let (version, extra) = match narrow(entry.offset) {
            Some(_) => (VERSION.to_le_bytes(), Vec::new()),
            None => (VERSION_ZIP64.to_le_bytes(), [&[1, 0, 8, 0][..], &entry.offset.to_le_bytes()].concat()),
        };
        let lengths = [entry.name.len() as u16, extra.len() as u16].map(u16::to_le_bytes).concat();
        let offset = narrow(entry.offset).unwrap_or(u32::MAX).to_le_bytes();
        let name = entry.name.as_bytes();
        let record = [
            b"PK\x01\x02",
            &version[..],
            &version,
            &FLAGS_METHOD_TIME,
            &sums,
            &lengths,
            &[0; 10],
            &offset,
            name,
            &extra,
        ];
        self.directory.extend(record.concat());
        self.entries += 1;
        Ok(())
    }

    pub fn finish(&mut self) {
        let (start, size, entries) = (self.offset, self.directory.len() as u64, self.entries);
        let directory = mem::take(&mut self.directory);
        self.emit(directory);
        if narrow(start).is_none() || entries >= u16::MAX.into() {
            let (version, totals) =
                (VERSION_ZIP64.to_le_bytes(), [entries, entries, size, start].map(u64::to_le_bytes).concat());
            self.emit([b"PK\x06\x06", &44u64.to_le_bytes()[..], &version, &version, &[0; 8], &totals].concat());
            self.emit([b"PK\x06\x07", &[0; 4][..], &(start + size).to_le_bytes(), &1u32.to_le_bytes()].concat());
        }
        let count = u16::try_from(entries).unwrap_or(u16::MAX).to_le_bytes();
        let place = [size, start].map(|number| narrow(number).unwrap_or(u32::MAX).to_le_bytes()).concat();
        self.emit([b"PK\x05\x06", &[0; 4][..], &count, &count, &place, &[0; 2]].concat());
    }

    fn emit(&mut self, bytes: Vec<u8>) {
        self.offset += bytes.len() as u64;
        self.ready.push(bytes);
    }
}

/// The largest 32-bit number is taken: it means that the true one is in a ZIP64 field.
fn narrow(number: u64) -> Option<u32> {
    u32::try_from(number).ok().filter(|number| *number < u32::MAX)
}
