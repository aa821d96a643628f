//! A ZIP archive that is written front to back, from parts that were deflated apart.

use std::{io::Write, mem};

use chrono::{Datelike, NaiveDateTime, Timelike};
use crc32fast::Hasher;
use flate2::{Compression, write::DeflateEncoder};

use crate::{error::Result, pipeline::Sink};

/// An empty final block, which ends a deflate stream.
const LAST_BLOCK: [u8; 2] = [0x03, 0x00];
const SIZES_FOLLOW: u16 = 1 << 3;
const UTF8_NAME: u16 = 1 << 11;
const DEFLATE: u16 = 8;
const VERSION: u16 = 20;
const VERSION_ZIP64: u16 = 45;

/// Deflate blocks that end on a byte and refer to nothing before them, so that they can be joined.
pub struct Deflated {
    pub bytes: Vec<u8>,
    pub checksum: Hasher,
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
        Self::at(Compression::default(), plain.as_ref())
    }

    pub fn at(level: Compression, plain: &[u8]) -> Self {
        let mut deflater = Deflater::new(level);
        deflater.write(plain);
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
    ready: Vec<Vec<u8>>,
    /// Of every entry. The default is the start of 1980, the earliest that ZIP has.
    modified: NaiveDateTime,
    offset: u64,
    open: Entry,
    directory: Vec<u8>,
    entries: u64,
}

impl Archive {
    pub fn dated(modified: NaiveDateTime) -> Self {
        Self { modified, ..Self::default() }
    }

    pub fn add(&mut self, name: &str, content: impl AsRef<[u8]>) {
        self.begin(name);
        self.append(Deflated::of(content));
        self.end();
    }

    pub fn begin(&mut self, name: &str) {
        self.open = Entry { name: name.to_owned(), offset: self.offset, ..Entry::default() };
        let (version, name_length) = (VERSION.to_le_bytes(), (name.len() as u16).to_le_bytes());
        self.emit(
            [b"PK\x03\x04", &version[..], &self.traits(name), &[0; 12], &name_length, &[0; 2], name.as_bytes()]
                .concat(),
        );
    }

    /// An entry's flags, method, time and date.
    fn traits(&self, name: &str) -> Vec<u8> {
        let flags = if name.is_ascii() { SIZES_FOLLOW } else { SIZES_FOLLOW | UTF8_NAME };
        let at = self.modified;
        let time = (at.hour() << 11) | (at.minute() << 5) | (at.second() / 2);
        let date = (((at.year().max(1980) - 1980) as u32) << 9) | (at.month() << 5) | at.day();
        [flags, DEFLATE, time as u16, date as u16].map(u16::to_le_bytes).concat()
    }

    pub fn append(&mut self, part: Deflated) {
        self.open.checksum.combine(&part.checksum);
        self.open.size += part.bytes.len() as u64;
        self.open.plain_size += part.plain_size;
        self.emit(part.bytes);
    }

    /// Whether the open entry needs ZIP64.
    pub fn is_entry_large(&self) -> bool {
        narrow(self.open.plain_size.max(self.open.size + LAST_BLOCK.len() as u64)).is_none()
    }

    /// Only a large entry gets sizes of 64 bits, since readers that stream tell by the size which kind follows.
    pub fn end(&mut self) {
        let is_large = self.is_entry_large();
        let Entry { name, offset, checksum, size, plain_size } = mem::take(&mut self.open);
        let (checksum, size) = (checksum.finalize().to_le_bytes(), size + LAST_BLOCK.len() as u64);
        let short_sizes =
            [size, plain_size].map(|size| if is_large { u32::MAX } else { size as u32 }.to_le_bytes()).concat();
        let sizes = if is_large { [size, plain_size].map(u64::to_le_bytes).concat() } else { short_sizes.clone() };
        self.emit([&LAST_BLOCK[..], b"PK\x07\x08", &checksum, &sizes].concat());

        let wide_sizes = [plain_size, size].into_iter().filter(|_| is_large);
        let wide = wide_sizes.chain(narrow(offset).is_none().then_some(offset)).flat_map(u64::to_le_bytes);
        let (version, extra) = match Vec::from_iter(wide) {
            wide if wide.is_empty() => (VERSION.to_le_bytes(), wide),
            wide => (VERSION_ZIP64.to_le_bytes(), [&[1, 0, wide.len() as u8, 0][..], &wide].concat()),
        };
        let lengths = [name.len() as u16, extra.len() as u16].map(u16::to_le_bytes).concat();
        let offset = narrow(offset).unwrap_or(u32::MAX).to_le_bytes();
        let start = [b"PK\x01\x02", &version[..], &version, &self.traits(&name), &checksum, &short_sizes].concat();
        self.directory.extend([&start[..], &lengths, &[0; 10], &offset, name.as_bytes(), &extra].concat());
        self.entries += 1;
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

    pub async fn send(&mut self, out: &Sink) -> Result<()> {
        for part in self.ready.drain(..) {
            out.send(part).await?;
        }
        Ok(())
    }

    /// For a thread of its own.
    pub fn send_blocking(&mut self, out: &Sink) -> Result<()> {
        out.send_blocking(mem::take(&mut self.ready).concat())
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

#[cfg(test)]
mod tests {
    use std::io::{self, Cursor, Seek, SeekFrom};

    use zip::ZipArchive;

    use super::*;

    #[test]
    fn an_archive_goes_on_past_4_gib() {
        let start = (4 << 30) - 40;
        let mut archive = Archive { offset: start, ..Archive::default() };
        for name in ["before", "after"] {
            archive.add(name, name.repeat(100));
        }
        archive.finish();
        let mut sparse = tempfile::tempfile().unwrap();
        sparse.seek(SeekFrom::Start(start)).unwrap();
        sparse.write_all(&archive.ready.concat()).unwrap();
        let mut read = ZipArchive::new(sparse).unwrap();
        for name in ["before", "after"] {
            assert_eq!(io::read_to_string(read.by_name(name).unwrap()).unwrap(), name.repeat(100));
        }
    }

    #[test]
    fn an_entry_goes_on_past_4_gib() {
        let (part, mut archive) = (Deflated::of(vec![b'x'; 1 << 20]), Archive::default());
        archive.begin("große.csv");
        for _ in 0..4100 {
            archive.append(Deflated { bytes: part.bytes.clone(), checksum: part.checksum.clone(), ..part });
        }
        archive.end();
        archive.add("after.csv", "small");
        archive.finish();
        let mut read = ZipArchive::new(Cursor::new(archive.ready.concat())).unwrap();
        // Reading to the end compares the checksum too.
        assert_eq!(io::copy(&mut read.by_name("große.csv").unwrap(), &mut io::sink()).unwrap(), 4100 << 20);
        assert_eq!(read.by_name("große.csv").unwrap().size(), 4100 << 20);
        assert_eq!(io::read_to_string(read.by_name("after.csv").unwrap()).unwrap(), "small");
    }
}
