//! Holds rows that must be seen to the end before their types are known.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    sync::{Mutex, PoisonError},
};

use bytes::Bytes;
use reportq_table::{Result, SourceError, wrapped};

const IN_MEMORY: usize = 8 << 20;

/// Blocks of bytes: the first few in memory, the rest in a temporary file that has no name.
#[derive(Default)]
pub(crate) struct Spool {
    blocks: Vec<Block>,
    bytes: usize,
    file: Mutex<Option<File>>,
}

enum Block {
    Held(Bytes),
    Written { start: u64, length: usize },
}

impl Spool {
    pub fn push(&mut self, block: Bytes) -> Result<()> {
        let length = block.len();
        let block = if self.is_memory_full() {
            let append = |file: &mut File| {
                let start = file.seek(SeekFrom::End(0))?;
                file.write_all(&block).map(|()| start)
            };
            Block::Written { start: self.with_file(append)?, length }
        } else {
            Block::Held(block)
        };
        self.blocks.push(block);
        self.bytes += length;
        Ok(())
    }

    pub fn is_memory_full(&self) -> bool {
        self.bytes >= IN_MEMORY
    }

    pub fn len(&self) -> usize {
        self.blocks.len()
    }

    pub fn block(&self, index: usize) -> Result<Bytes> {
        match self.blocks[index] {
            Block::Held(ref bytes) => Ok(bytes.clone()),
            Block::Written { start, length } => self.with_file(|file| {
                let mut bytes = vec![0; length];
                file.seek(SeekFrom::Start(start))?;
                file.read_exact(&mut bytes).map(|()| bytes.into())
            }),
        }
    }

    fn with_file<T>(&self, act: impl FnOnce(&mut File) -> io::Result<T>) -> Result<T> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let outcome = match file.as_mut() {
            Some(file) => act(file),
            None => tempfile::tempfile().and_then(|new| act(file.insert(new))),
        };
        outcome.map_err(|error| {
            wrapped(&error).unwrap_or_else(|| SourceError::unavailable(format!("cannot use a temporary file: {error}")))
        })
    }
}
