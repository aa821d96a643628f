use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Write},
    path::{Path, PathBuf},
    thread,
};

use anyhow::{Context, Result, ensure};
use reportq_api::view::FileView;
use reportq_client::http_client;
use reportq_local::{Node, Twin};
use sha2::{Digest, Sha256};
use url::Url;

/// Where `-o` points.
pub enum Destination {
    Stdout,
    File(PathBuf),
    /// The file takes the name that the report gives it.
    Folder(PathBuf),
}

impl Destination {
    /// Refuses a missing folder now, and not after the report has been made.
    pub fn new(output: Option<&Path>) -> Result<Self> {
        let Some(path) = output else { return Ok(Self::Folder(PathBuf::new())) };
        if path == Path::new("-") {
            return Ok(Self::Stdout);
        }
        if path.is_dir() {
            return Ok(Self::Folder(path.to_owned()));
        }
        let folder = if path.to_string_lossy().ends_with('/') { path } else { folder_of(path) };
        ensure!(folder.is_dir(), "cannot write {}: there is no folder {}", path.display(), folder.display());
        Ok(Self::File(path.to_owned()))
    }

    /// Where a new file will be made; `None` for a pipe or a device.
    pub fn folder(&self) -> Option<PathBuf> {
        match self {
            Self::Stdout => None,
            Self::File(path) if path.exists() && !path.is_file() => None,
            Self::File(path) => Some(folder_of(&path.canonicalize().unwrap_or_else(|_| path.clone())).to_owned()),
            Self::Folder(folder) => Some(Path::new(".").join(folder)),
        }
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Gives the path that was written. With a `node`, the link is our own state folder's, and may be a `file:` one.
pub async fn download(file: &FileView, node: Option<&Node>, destination: &Destination) -> Result<Option<PathBuf>> {
    let is_local = node.is_some();
    let stored = Url::parse(&file.url)?.to_file_path().ok();
    let twin = node.zip(stored).and_then(|(node, stored)| node.files.twin.take_whole(&stored));
    let path = match destination {
        Destination::Stdout => return copy(file, is_local, &mut io::stdout()).await.map(|()| None),
        Destination::File(path) => path.clone(),
        Destination::Folder(folder) => folder.join(Path::new(&file.name).file_name().context("the file has no name")?),
    };
    replace(file, is_local, twin, &path).await.with_context(|| format!("cannot write {}", path.display()))?;
    Ok(Some(path))
}

/// The name shows the old file until the new one is whole.
async fn replace(file: &FileView, is_local: bool, twin: Option<Twin>, path: &Path) -> Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        // A device or a pipe, such as /dev/null, is written to and never replaced.
        return copy(file, is_local, &mut File::options().write(true).open(path)?).await;
    }
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let mut drafts = tempfile::Builder::new();
    drafts.prefix(".reportq-");
    let named_twin = twin.and_then(|twin| {
        // Nobody may read it under its new name who may not read the old file.
        existing.iter().try_for_each(|existing| twin.set_permissions(existing.permissions())).ok()?;
        drafts.make_in(folder_of(&path), |draft| twin.name(draft)).ok()
    });
    let draft = match named_twin {
        Some(whole) => whole,
        None => {
            let mut draft = drafts.make_in(folder_of(&path), |draft| File::create_new(draft))?;
            existing.iter().try_for_each(|existing| draft.as_file().set_permissions(existing.permissions()))?;
            copy(file, is_local, draft.as_file_mut()).await?;
            draft
        }
    };
    draft.persist(path)?;
    Ok(())
}

async fn copy(file: &FileView, is_local: bool, to: &mut impl Write) -> Result<()> {
    let url = Url::parse(&file.url)?;
    let hasher = match url.to_file_path().ok().filter(|_| is_local) {
        Some(stored) => copy_stored(&stored, to)?,
        None => copy_served(url, to).await?,
    };
    ensure!(hex::encode(hasher.finalize()) == file.sha256, "the file does not match the report's SHA-256");
    Ok(to.flush()?)
}

/// The kernel copies while another thread hashes.
fn copy_stored(stored: &Path, to: &mut impl Write) -> io::Result<Sha256> {
    let hash = || {
        let (mut reader, mut hasher) = (BufReader::with_capacity(256 << 10, File::open(stored)?), Sha256::new());
        while let chunk @ [_, ..] = reader.fill_buf()? {
            hasher.update(chunk);
            let length = chunk.len();
            reader.consume(length);
        }
        Ok(hasher)
    };
    thread::scope(|scope| {
        let hashing = scope.spawn(hash);
        io::copy(&mut File::open(stored)?, to)?;
        hashing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

async fn copy_served(url: Url, to: &mut impl Write) -> Result<Sha256> {
    let mut response = http_client()?.get(url).send().await.map_err(reqwest::Error::without_url)?;
    ensure!(response.status().is_success(), "the download answered {}", response.status());
    let mut hasher = Sha256::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        hasher.update(&chunk);
        to.write_all(&chunk)?;
    }
    Ok(hasher)
}
