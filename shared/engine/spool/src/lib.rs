//! Holds rows that must be seen to their end before the first can be used.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    sync::{Mutex, PoisonError},
};

use bytes::Bytes;
use reportq_failure::{ErrorCode, Failure};

const IN_MEMORY: usize = 8 << 20;

/// Blocks of bytes: the first few in memory, the rest in a temporary file that has no name.
pub struct Spool {
    blocks: Vec<Block>,
    /// For more blocks in memory.
    room: usize,
    file: Mutex<Option<File>>,
}

enum Block {
    Held(Bytes),
    Written { start: u64, length: usize },
}

impl Default for Spool {
    fn default() -> Self {
        Self::holding(IN_MEMORY)
    }
}

impl Spool {
    /// With about this many bytes in memory.
    pub fn holding(room: usize) -> Self {
        Self { blocks: Vec::new(), room, file: Mutex::default() }
    }

    pub fn push(&mut self, block: Bytes) -> Result<(), Failure> {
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
        self.room = self.room.saturating_sub(length);
        Ok(())
    }

    pub fn is_memory_full(&self) -> bool {
        self.room == 0
    }

    pub fn len(&self) -> usize {
        self.blocks.len()
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    pub fn block(&self, index: usize) -> Result<Bytes, Failure> {
        match self.blocks[index] {
            Block::Held(ref bytes) => Ok(bytes.clone()),
            Block::Written { start, length } => self.with_file(|file| {
                let mut bytes = vec![0; length];
                file.seek(SeekFrom::Start(start))?;
                file.read_exact(&mut bytes).map(|()| bytes.into())
            }),
        }
    }

    fn with_file<T>(&self, act: impl FnOnce(&mut File) -> io::Result<T>) -> Result<T, Failure> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let outcome = match file.as_mut() {
            Some(file) => act(file),
            None => tempfile::tempfile().and_then(|new| act(file.insert(new))),
        };
        outcome.map_err(|error| match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Failure::out_of_storage(),
            _ => Failure::new(ErrorCode::StorageUnavailable, format!("cannot use a temporary file: {error}")),
        })
    }
}
