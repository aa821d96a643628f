use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const FORMAT: u32 = 1;
/// A release that does not know `access.toml` would run the reports without its rules, so it must refuse the catalog.
const FORMAT_WITH_ACCESS: u32 = 5;
pub(crate) const ACCESS: &str = "access.toml";
pub(crate) const WEBHOOKS: &str = "webhooks.toml";
pub(crate) const DESTINATIONS: &str = "destinations.toml";
pub(crate) const BRAND: &str = "brand.toml";
pub(crate) const WORDS: &str = "words.toml";

/// The stored form of one version of a catalog.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    format: u32,
    /// The text of each definition and schedule, and of the TOML files at the root, by path.
    pub documents: BTreeMap<String, String>,
    /// Every file that was published. Empty for a local one, whose files are read live.
    pub files: BTreeMap<String, FileEntry>,
    /// The folder of a local catalog.
    pub folder: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileEntry {
    pub bytes: u64,
    pub sha256: String,
}

#[derive(Debug, thiserror::Error)]
pub enum ManifestError {
    #[error("{} is not a catalog: it has no `reports` folder. `reportq init DIR` writes a sample, and `--catalog DIR` names one", .0.display())]
    NotACatalog(PathBuf),
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("the stored catalog is damaged: {0}")]
    Damaged(#[from] serde_json::Error),
    #[error("the stored catalog has format {0}, which needs a newer reportq")]
    Newer(u32),
}

/// A case-sensitive file system would not find `Access.toml`, and every report would then be open.
fn refuse_misspelt_access_file(folder: &Path) -> Result<(), ManifestError> {
    for entry in fs::read_dir(folder).map_err(unreadable(folder))?.flatten() {
        let name = entry.file_name();
        if name != ACCESS && name.eq_ignore_ascii_case(ACCESS) {
            return Err(unreadable(&entry.path())(io::Error::other("rename it to access.toml, in lower case")));
        }
    }
    Ok(())
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> ManifestError {
    move |cause| ManifestError::Read { path: path.to_owned(), cause }
}

impl Manifest {
    pub fn of_documents(documents: BTreeMap<String, String>) -> Self {
        let format = if documents.contains_key(ACCESS) { FORMAT_WITH_ACCESS } else { FORMAT };
        Self { format, documents, files: BTreeMap::new(), folder: None }
    }

    pub fn read_folder(folder: &Path) -> Result<Self, ManifestError> {
        if !folder.join("reports").is_dir() {
            return Err(ManifestError::NotACatalog(folder.to_owned()));
        }
        refuse_misspelt_access_file(folder)?;
        // A link that leads nowhere counts, so that a missing `access.toml` refuses reports and does not open them.
        let is_there = |name: &&str| folder.join(name).symlink_metadata().is_ok();
        let at_root = [ACCESS, BRAND, DESTINATIONS, WEBHOOKS, WORDS].into_iter().filter(is_there);
        let mut paths = Vec::from_iter(at_root.map(str::to_owned));
        for (kind, place) in
            ["reports", "schedules"].map(|kind| (kind, folder.join(kind))).iter().filter(|(_, place)| place.is_dir())
        {
            for entry in fs::read_dir(place).map_err(unreadable(place))? {
                let name = entry.map_err(unreadable(place))?.file_name();
                let name = name.to_string_lossy();
                if name.to_lowercase().ends_with(".toml") && !name.starts_with('.') {
                    paths.push(format!("{kind}/{name}"));
                }
            }
        }
        let documents = paths.into_iter().map(|path| (path.clone(), read_text(&folder.join(path)))).collect();
        Ok(Self { folder: Some(folder.canonicalize().map_err(unreadable(folder))?), ..Self::of_documents(documents) })
    }

    pub fn from_json(json: &[u8]) -> Result<Self, ManifestError> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
        }
        match serde_json::from_slice::<Head>(json)?.format {
            FORMAT | FORMAT_WITH_ACCESS => Ok(serde_json::from_slice(json)?),
            other => Err(ManifestError::Newer(other)),
        }
    }

    pub fn has_access_file(&self) -> bool {
        self.documents.contains_key(ACCESS)
    }

    /// The same catalog with this `access.toml`.
    pub fn with_access_file(&self, text: String) -> Self {
        let mut manifest = Self { format: FORMAT_WITH_ACCESS, ..self.clone() };
        manifest.documents.insert(ACCESS.to_owned(), text);
        manifest
    }

    pub fn to_json(&self) -> Result<Vec<u8>, ManifestError> {
        Ok(serde_json::to_vec(self)?)
    }

    /// Names this content: any change to a document or a file gives another version.
    pub fn version(&self) -> Result<String, ManifestError> {
        Ok(hex::encode(&Sha256::digest(self.to_json()?)[..16]))
    }
}

pub(crate) fn is_inside_catalog(path: &str) -> bool {
    path.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.contains('\\'))
}

/// A file that cannot be read or decoded becomes text that does not parse, so only its own report is lost. The
/// first line has the cause. The rest is what could be read, which must still keep other reports from its tables.
fn read_text(path: &Path) -> String {
    match fs::read(path) {
        Err(cause) => format!("{UNREADABLE}cannot read this file: {cause}"),
        Ok(bytes) => match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => text.into_owned(),
            (text, _, true) => format!("{UNREADABLE}this file is not UTF-8; save it as UTF-8\n{text}"),
        },
    }
}

/// TOML forbids this character, so no real document starts with it.
pub(crate) const UNREADABLE: char = '\0';
