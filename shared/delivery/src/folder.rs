//! Copies a file into a folder. It grows under a hidden name, and gets its own only when it is whole.

use std::{
    fs::{self, File},
    io::{self, BufRead, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use reportq_catalog::PathDestination;
use reportq_outbox::SendError;
use reportq_reports::{Parcel, Placed};
use sha2::{Digest, Sha256};
use tempfile::TempPath;

const CHUNK_BYTES: u64 = 8 << 20;
const CHUNKS_IN_A_STEP: u64 = 8;

fn folder(destination: &PathDestination, parcel: &Parcel) -> PathBuf {
    Path::new(&parcel.catalog_root).join(&destination.path)
}

fn draft(destination: &PathDestination, parcel: &Parcel) -> PathBuf {
    folder(destination, parcel).join(format!(".{}.part", parcel.id))
}

fn failed(cause: io::Error) -> SendError {
    use io::ErrorKind::{AlreadyExists, InvalidFilename, IsADirectory, NotADirectory, PermissionDenied};
    let reason = format!("the destination's folder: {cause}");
    match cause.kind() {
        AlreadyExists | InvalidFilename | IsADirectory | NotADirectory | PermissionDenied => SendError::Final(reason),
        _ => SendError::transient(reason),
    }
}

async fn blocking<T: Send + 'static>(call: impl FnOnce() -> io::Result<T> + Send + 'static) -> Result<T, SendError> {
    tokio::task::spawn_blocking(call).await.map_err(SendError::transient)?.map_err(failed)
}

/// Its progress is how many bytes of the draft are on the disk.
pub(crate) async fn place(
    destination: &PathDestination,
    parcel: &Parcel,
    progress: Option<&str>,
) -> Result<Placed, SendError> {
    let (folder, draft) = (folder(destination, parcel), draft(destination, parcel));
    let (target, recorded) =
        (folder.join(&parcel.file.name), progress.and_then(|bytes| bytes.parse().ok()).unwrap_or(0));
    let opening = draft.clone();
    let (mut file, mut offset) = blocking(move || open(&folder, &opening, recorded)).await?;
    let end = parcel.file.bytes.min(offset + CHUNKS_IN_A_STEP * CHUNK_BYTES);
    while offset < end {
        let chunk = parcel.read(offset..end.min(offset + CHUNK_BYTES)).await?;
        offset += chunk.len() as u64;
        file = blocking(move || file.write_all(&chunk).map(|()| file)).await?;
    }
    // The lock is kept until the draft has its name.
    let locked = blocking(move || file.sync_all().map(|()| file)).await?;
    if end < parcel.file.bytes {
        return Ok(Placed::Partly(end.to_string()));
    }
    let (may_overwrite, sha256) = (destination.overwrite, parcel.file.sha256.clone());
    let is_there = blocking(move || publish(draft, &target, may_overwrite, &sha256).inspect(|_| drop(locked))).await?;
    if is_there { Ok(Placed::Whole) } else { Err(parcel.name_is_taken("with other bytes")) }
}

pub(crate) async fn remove_draft(destination: &PathDestination, parcel: &Parcel) {
    // There is none once the file has been refused its name.
    let _ = tokio::fs::remove_file(draft(destination, parcel)).await;
}

/// The draft, locked against a second sender, and where in it to go on.
fn open(folder: &Path, draft: &Path, recorded: u64) -> io::Result<(File, u64)> {
    fs::create_dir_all(folder)?;
    let mut file = File::options().write(true).create(true).truncate(false).open(draft)?;
    file.try_lock()?;
    let offset = if file.metadata()?.len() >= recorded { recorded } else { 0 };
    file.seek(SeekFrom::Start(offset)).map(|offset| (file, offset))
}

/// Gives whether `target` now has these bytes. The draft is gone either way.
fn publish(draft: PathBuf, target: &Path, may_overwrite: bool, sha256: &str) -> io::Result<bool> {
    let draft = TempPath::try_from_path(draft)?;
    match if may_overwrite { draft.persist(target) } else { draft.persist_noclobber(target) } {
        Err(refused) if refused.error.kind() == io::ErrorKind::AlreadyExists => return Ok(digest_of(target)? == sha256),
        renamed => renamed?,
    }
    // The row will say that it was sent, so it must survive a power cut as the row does.
    target.parent().filter(|_| cfg!(unix)).map_or(Ok(()), |folder| File::open(folder)?.sync_all()).map(|()| true)
}

fn digest_of(path: &Path) -> io::Result<String> {
    let (mut reader, mut hasher) = (io::BufReader::with_capacity(1 << 20, File::open(path)?), Sha256::new());
    loop {
        let chunk = reader.fill_buf()?;
        if chunk.is_empty() {
            return Ok(hex::encode(hasher.finalize()));
        }
        hasher.update(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
}
