//! A folder for one attempt's temporary files. On Lambda `/tmp` outlives a crash, so each start clears what is left.

use std::{
    env,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

const PREFIX: &str = "reportq-scratch-";

/// Locked while it lives, which is how other processes know to leave it alone. Dropping it removes the folder.
pub(crate) struct Scratch {
    path: PathBuf,
    _lock: File,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        // It gets the name that sweeps look for only once it is locked.
        let mut builder = tempfile::Builder::new();
        // The files hold callers' rows.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let draft = builder.prefix("new-").rand_bytes(12).tempdir()?;
        let lock = File::open(draft.path())?;
        lock.lock()?;
        let name = draft.path().file_name().unwrap_or_default().to_string_lossy().replacen("new-", PREFIX, 1);
        let path = draft.path().with_file_name(name);
        fs::rename(draft.path(), &path)?;
        Ok(Self { path, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Removes the folders of processes that were killed.
    pub fn remove_abandoned() {
        let entries = fs::read_dir(env::temp_dir()).into_iter().flatten().flatten();
        for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)) {
            if entry.file_type().is_ok_and(|kind| kind.is_dir())
                && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok())
            {
                remove(&entry.path());
            }
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

fn remove(folder: &Path) {
    if let Err(error) = fs::remove_dir_all(folder) {
        tracing::debug!(%error, "a scratch folder is left for the next start");
    }
}
