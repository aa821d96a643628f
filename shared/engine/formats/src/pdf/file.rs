//! A PDF that is written front to back, one object at a time.

use std::{io::Write, mem};

use flate2::{Compress, Compression, FlushCompress, Status};
use pdf_writer::{Chunk, Ref, Settings};

use crate::{error::Result, pipeline::Sink};

const PART_BYTES: usize = 1 << 20;

pub struct File<'a> {
    out: &'a Sink,
    unsent: Vec<u8>,
    sent: u64,
    /// Of each object, by its number less one.
    offsets: Vec<u64>,
}

impl<'a> File<'a> {
    pub fn new(out: &'a Sink) -> Self {
        // The second line tells programs that the file is not text.
        Self { out, unsent: b"%PDF-1.7\n%\x80\x80\x80\x80\n".into(), sent: 0, offsets: Vec::new() }
    }

    /// The number of an object that must be written before the file ends.
    pub fn reserve(&mut self) -> Ref {
        self.offsets.push(0);
        Ref::new(self.offsets.len() as i32)
    }

    /// `describe` writes the object, and no other.
    pub fn write(&mut self, id: Ref, describe: impl FnOnce(&mut Chunk, Ref)) -> Result<Ref> {
        let mut chunk = Chunk::with_settings(Settings { pretty: false });
        describe(&mut chunk, id);
        self.offsets[id.get() as usize - 1] = self.sent + self.unsent.len() as u64;
        self.unsent.extend_from_slice(chunk.as_bytes());
        if self.unsent.len() >= PART_BYTES {
            self.send()?;
        }
        Ok(id)
    }

    pub fn add(&mut self, describe: impl FnOnce(&mut Chunk, Ref)) -> Result<Ref> {
        let id = self.reserve();
        self.write(id, describe)
    }

    fn send(&mut self) -> Result<()> {
        self.sent += self.unsent.len() as u64;
        self.out.send_blocking(mem::take(&mut self.unsent))
    }

    pub fn finish(mut self, catalog: Ref, facts: Ref) -> Result<()> {
        let (start, size) = (self.sent + self.unsent.len() as u64, self.offsets.len() + 1);
        self.unsent.extend(format!("xref\n0 {size}\n0000000000 65535 f \n").bytes());
        for offset in mem::take(&mut self.offsets) {
            writeln!(self.unsent, "{offset:010} 00000 n ").expect("a Vec takes any write");
            if self.unsent.len() >= PART_BYTES {
                self.send()?;
            }
        }
        let (catalog, facts) = (catalog.get(), facts.get());
        self.unsent.extend(
            format!("trailer\n<</Size {size}/Root {catalog} 0 R/Info {facts} 0 R>>\nstartxref\n{start}\n%%EOF\n")
                .bytes(),
        );
        self.send()
    }
}

/// Compresses one stream after another. Its tables are larger than a page, so it keeps them.
pub struct Deflater(Compress);

impl Deflater {
    pub fn new(level: Compression) -> Self {
        Self(Compress::new(level, true))
    }

    pub fn deflate(&mut self, plain: &[u8]) -> Vec<u8> {
        let mut packed = Vec::new();
        self.0.reset();
        loop {
            packed.reserve(plain.len() / 3 + 64);
            let rest = &plain[self.0.total_in() as usize..];
            if self.0.compress_vec(rest, &mut packed, FlushCompress::Finish).expect("any bytes can be compressed")
                == Status::StreamEnd
            {
                return packed;
            }
        }
    }
}

pub fn deflated(plain: &[u8]) -> Vec<u8> {
    Deflater::new(Compression::default()).deflate(plain)
}
