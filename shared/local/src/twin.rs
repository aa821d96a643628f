//! A second copy of a report's file, written beside the stored one from the same bytes.
//!
//! A command that wants the file need then neither read it back nor hash it again. The two share no storage, so an
//! edit of the one leaves the other as it was.

use std::{
    fs::{File, Permissions},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use reportq_reports::Hashcode;

pub(crate) use self::unnamed::release_cache;

/// It has no name until it is whole, so a killed process leaves nothing behind.
pub struct Twin(File);

/// Where a command and the upload hand a twin to each other.
#[derive(Default)]
pub struct TwinSlot(Mutex<Stage>);

#[derive(Default)]
enum Stage {
    #[default]
    Empty,
    /// For the next file in this folder of the store.
    Wanted(String, Twin),
    /// Of this stored file.
    Whole(PathBuf, Twin),
}

impl TwinSlot {
    fn stage(&self) -> MutexGuard<'_, Stage> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Asks for a twin in `folder`. There is none if its file system cannot make one, or if this process does not
    /// make the report at its first try.
    pub fn ask(&self, report: Hashcode, folder: &Path) {
        *self.stage() = unnamed::create(folder).map_or(Stage::Empty, |file| Stage::Wanted(report.folder(), Twin(file)));
    }

    pub(crate) fn take_for(&self, key: &str) -> Option<Twin> {
        let mut stage = self.stage();
        match std::mem::take(&mut *stage) {
            Stage::Wanted(folder, twin) if key.starts_with(&folder) => return Some(twin),
            other => *stage = other,
        }
        None
    }

    pub(crate) fn give_back(&self, stored: PathBuf, twin: Twin) {
        *self.stage() = Stage::Whole(stored, twin);
    }

    pub fn take_whole(&self, stored: &Path) -> Option<Twin> {
        match std::mem::take(&mut *self.stage()) {
            Stage::Whole(of, twin) if of == stored => Some(twin),
            _ => None,
        }
    }
}

impl Twin {
    /// `None` if the write failed, which the report must not.
    pub(crate) fn append(mut self, bytes: &[u8]) -> Option<Self> {
        self.0.write_all(bytes).ok().map(|()| self)
    }

    pub fn set_permissions(&self, permissions: Permissions) -> io::Result<()> {
        self.0.set_permissions(permissions)
    }

    /// `path` is in the folder that it was asked for in, and is not taken.
    pub fn name(&self, path: &Path) -> io::Result<File> {
        unnamed::link(&self.0, path).and_then(|()| self.0.try_clone())
    }
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::{fs::File, io, os::fd::AsRawFd, path::Path};

    use rustix::fs::{Advice, AtFlags, CWD, Mode, OFlags, fadvise, linkat, open};

    pub fn create(folder: &Path) -> io::Result<File> {
        Ok(open(folder, OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC, Mode::from_raw_mode(0o666))?.into())
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        Ok(linkat(CWD, format!("/proc/self/fd/{}", file.as_raw_fd()), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }

    pub fn release_cache(file: &File) {
        let _ = fadvise(file, 0, None, Advice::DontNeed);
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use std::{fs::File, io, path::Path};

    pub fn create(_: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn release_cache(_: &File) {}
}
