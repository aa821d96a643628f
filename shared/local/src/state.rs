//! The state folder: `tables.db`, `files/`, `catalogs/`, and the key that signs links.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use reportq_world::{RealWorld, World};

const FORMAT: &str = "1";

#[derive(Clone, Debug)]
pub(crate) struct StateDir(pub PathBuf);

impl StateDir {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut builder = fs::DirBuilder::new();
        // It holds every caller's files.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(path)?;
        let state = Self(path.canonicalize()?);
        let format = state.write_once("format", || FORMAT.into())?;
        if format.trim_ascii() != FORMAT.as_bytes() {
            return Err(io::Error::other("it is in a format that needs a newer reportq"));
        }
        for folder in ["files", "catalogs"] {
            builder.create(state.0.join(folder))?;
        }
        Ok(state)
    }

    pub fn link_key(&self) -> io::Result<Vec<u8>> {
        self.write_once("link.key", || (0..4).flat_map(|_| RealWorld.random().to_be_bytes()).collect())
    }

    /// Held while tables are being made, so that two first commands do not both make them.
    pub fn lock(&self) -> io::Result<fs::File> {
        let file = fs::File::create(self.0.join("lock"))?;
        file.lock()?;
        Ok(file)
    }

    /// Gives the file's content. If it is missing it is made whole in one step, and the first of several writers wins.
    pub fn write_once(&self, name: &str, content: impl FnOnce() -> Vec<u8>) -> io::Result<Vec<u8>> {
        let path = self.0.join(name);
        if !path.exists() {
            let mut draft = tempfile::NamedTempFile::new_in(&self.0)?;
            draft.write_all(&content())?;
            draft.as_file().sync_all()?;
            if let Err(refused) = draft.persist_noclobber(&path)
                && refused.error.kind() != io::ErrorKind::AlreadyExists
            {
                return Err(refused.error);
            }
        }
        fs::read(path)
    }
}
