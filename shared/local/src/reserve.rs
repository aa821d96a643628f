//! Disk space that is kept back for the database, so that on a full disk a report can still be failed or deleted.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use reportq_embedded::{Backend, Database, ReplyFuture};

/// Twice the size at which SQLite reuses its log.
const BYTES: usize = 8 << 20;

#[derive(Clone)]
pub(crate) struct Reserve(PathBuf);

impl Reserve {
    pub fn in_folder(folder: &Path) -> Self {
        Self(folder.join(".reserve"))
    }

    /// No file is started without it, or files would take the space that was given up for the database.
    pub fn secure(&self) -> io::Result<()> {
        if fs::metadata(&self.0).is_ok_and(|file| file.len() >= BYTES as u64) {
            return Ok(());
        }
        let written = fs::File::create(&self.0).and_then(|mut file| file.write_all(&vec![0; BYTES]));
        written.inspect_err(|_| self.give_up())
    }

    fn give_up(&self) {
        let _ = fs::remove_file(&self.0);
    }
}

/// When the database cannot write, it gets the reserve and one more try.
#[derive(Clone)]
pub(crate) struct WithReserve(pub Database, pub Reserve);

impl Backend for WithReserve {
    fn call(&self, operation: &str, body: &[u8]) -> ReplyFuture {
        let (Self(database, reserve), operation, body) = (self.clone(), operation.to_owned(), body.to_owned());
        let answer = move || match database.answer(&operation, &body) {
            reply if reply.status >= 500 => {
                reserve.give_up();
                database.answer(&operation, &body)
            }
            reply => reply,
        };
        Box::pin(async move { Ok(tokio::task::spawn_blocking(answer).await?) })
    }
}
