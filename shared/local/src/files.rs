use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    ops::Range,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use async_trait::async_trait;
use bytes::Bytes;
use reportq_failure::Unavailable;
use reportq_reports::{Download, Files, Upload};
use reportq_world::{RealWorld, World};
use tokio::task::{JoinHandle, spawn_blocking};
use url::Url;

use crate::{Links, Twin, TwinSlot, reserve::Reserve, twin::release_cache};

/// Flushing this often, beside the writes, leaves little for the end to wait for.
const SYNC_EVERY_BYTES: usize = 16 << 20;

/// Holds the files that are being written. Each is locked by its writer, which is how others know to leave it alone.
const DRAFTS: &str = ".drafts";

/// A folder in the place of the bucket.
#[derive(Clone)]
pub struct DirFiles {
    pub root: PathBuf,
    pub links: Links,
    pub twin: Arc<TwinSlot>,
}

impl DirFiles {
    /// Removes what processes that were killed had half written.
    pub(crate) fn remove_abandoned_drafts(&self) {
        for entry in fs::read_dir(self.root.join(DRAFTS)).into_iter().flatten().flatten() {
            if let Ok(draft) = File::open(entry.path())
                && draft.try_lock().is_ok()
            {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

fn failed(cause: io::Error) -> Unavailable {
    Unavailable::new("the state folder", cause)
}

fn unless_missing<T>(result: io::Result<T>) -> Result<Option<T>, Unavailable> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some).map_err(failed),
    }
}

#[async_trait]
impl Files for DirFiles {
    fn create(&self, key: &str) -> Box<dyn Upload> {
        let (path, draft) =
            (self.root.join(key), self.root.join(DRAFTS).join(format!("{:016x}.part", RealWorld.random())));
        Box::new(DirUpload {
            path,
            draft,
            reserve: Reserve::in_folder(&self.root),
            file: None,
            twin: Arc::new(Mutex::new(self.twin.take_for(key))),
            twin_slot: self.twin.clone(),
            writing: Background(None),
            syncing: Background(None),
            unsynced: 0,
        })
    }

    async fn read(&self, key: &str) -> Result<Option<Bytes>, Unavailable> {
        unless_missing(tokio::fs::read(self.root.join(key)).await.map(Bytes::from))
    }

    async fn read_range(&self, key: &str, range: Range<u64>) -> Result<Option<Bytes>, Unavailable> {
        let (path, length) = (self.root.join(key), range.end - range.start);
        let read = move || {
            let (mut file, mut bytes) = (File::open(path)?, Vec::with_capacity(length as usize));
            file.seek(SeekFrom::Start(range.start))?;
            file.take(length).read_to_end(&mut bytes).map(|_| bytes.into())
        };
        unless_missing(spawn_blocking(read).await.map_err(io::Error::from).flatten())
    }

    async fn delete_folder(&self, folder: &str) -> Result<(), Unavailable> {
        unless_missing(tokio::fs::remove_dir_all(self.root.join(folder)).await).map(drop)
    }

    async fn link(&self, download: &Download) -> Result<String, Unavailable> {
        match &self.links {
            Links::Signed(signer) => Ok(signer.link(download)),
            Links::Paths => Url::from_file_path(self.root.join(&download.key))
                .map(String::from)
                .map_err(|()| Unavailable::new("the state folder", "its path is not absolute")),
        }
    }
}

/// A blocking call that goes on while the caller does other work, and that can still be awaited after a dropped wait.
struct Background(Option<JoinHandle<io::Result<()>>>);

impl Background {
    async fn wait(&mut self) -> Result<(), Unavailable> {
        let Some(task) = &mut self.0 else { return Ok(()) };
        let outcome = task.await;
        self.0 = None;
        outcome.map_err(io::Error::from).flatten().map_err(failed)
    }

    async fn start(&mut self, call: impl FnOnce() -> io::Result<()> + Send + 'static) -> Result<(), Unavailable> {
        self.wait().await?;
        self.0 = Some(spawn_blocking(call));
        Ok(())
    }

    fn is_idle(&self) -> bool {
        self.0.as_ref().is_none_or(JoinHandle::is_finished)
    }
}

struct DirUpload {
    path: PathBuf,
    draft: PathBuf,
    reserve: Reserve,
    file: Option<Arc<File>>,
    twin: Arc<Mutex<Option<Twin>>>,
    twin_slot: Arc<TwinSlot>,
    writing: Background,
    syncing: Background,
    unsynced: usize,
}

impl DirUpload {
    fn file(&mut self) -> Result<Arc<File>, Unavailable> {
        if let Some(file) = &self.file {
            return Ok(file.clone());
        }
        fs::create_dir_all(folder_of(&self.draft)).map_err(failed)?;
        self.reserve.secure().map_err(failed)?;
        loop {
            let file = File::create(&self.draft).map_err(failed)?;
            file.lock().map_err(failed)?;
            // Another process that starts may take it for abandoned, in the moment before it is locked.
            if self.draft.exists() {
                return Ok(self.file.insert(Arc::new(file)).clone());
            }
        }
    }
}

fn locked(twin: &Mutex<Option<Twin>>) -> MutexGuard<'_, Option<Twin>> {
    twin.lock().unwrap_or_else(PoisonError::into_inner)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

#[async_trait]
impl Upload for DirUpload {
    async fn write(&mut self, chunk: Bytes) -> Result<(), Unavailable> {
        self.unsynced += chunk.len();
        if self.unsynced >= SYNC_EVERY_BYTES && self.syncing.is_idle() {
            let (file, twin) = (self.file()?, self.twin.clone());
            self.unsynced = 0;
            let sync = move || {
                file.sync_data()?;
                // Nobody is about to read a file that has a twin, so its memory can hold what comes next.
                if locked(&twin).is_some() {
                    release_cache(&file);
                }
                Ok(())
            };
            self.syncing.start(sync).await?;
        }
        let (file, twin) = (self.file()?, self.twin.clone());
        let write = move || {
            let (mut twin, start) = (locked(&twin), (&*file).stream_position()?);
            if let Err(error) = (&*file).write_all(&chunk) {
                // The twin may be what has filled the disk.
                drop(twin.take().ok_or(error)?);
                (&*file).seek(SeekFrom::Start(start))?;
                (&*file).write_all(&chunk)?;
            }
            *twin = twin.take().and_then(|twin| twin.append(&chunk));
            Ok(())
        };
        self.writing.start(write).await
    }

    async fn finish(&mut self) -> Result<(), Unavailable> {
        let (file, draft, path) = (self.file()?, self.draft.clone(), self.path.clone());
        // The row will say that the file is whole, so it must survive a power cut as the row does.
        let publish = move || {
            file.sync_all()?;
            fs::create_dir_all(folder_of(&path))?;
            fs::rename(draft, &path)?;
            if cfg!(unix) { File::open(folder_of(&path))?.sync_all() } else { Ok(()) }
        };
        self.syncing.wait().await?;
        self.writing.start(publish).await?;
        self.writing.wait().await?;
        locked(&self.twin).take().into_iter().for_each(|twin| self.twin_slot.give_back(self.path.clone(), twin));
        Ok(())
    }

    async fn discard(&mut self) -> Result<(), Unavailable> {
        // Whether it worked no longer matters, only that it is over.
        let _ = self.writing.wait().await;
        let _ = self.syncing.wait().await;
        // The disk gets its space back only once the file is closed.
        (self.file, *locked(&self.twin)) = (None, None);
        for path in [&self.draft, &self.path] {
            unless_missing(tokio::fs::remove_file(path).await)?;
        }
        Ok(())
    }
}
