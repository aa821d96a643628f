use std::{
    fs::Metadata,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use reportq_catalog::{Catalog, Manifest, presentation::is_picture};
use reportq_failure::Unavailable;
use reportq_reports::{CatalogCache, Catalogs, open_catalog};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::state::StateDir;

const TIME_TO_REPLACE_A_FILE: Duration = Duration::from_secs(2);

/// Reads the definitions at every request, so that an edit applies at once, and keeps a copy of each version in the
/// state folder for the reports that were asked under it.
pub(crate) struct FolderCatalogs {
    pub folder: PathBuf,
    pub state: StateDir,
    pub cache: CatalogCache,
    pub had_access_file: AtomicBool,
}

fn failed(cause: impl std::fmt::Display) -> Unavailable {
    Unavailable::new("the catalog", cause)
}

/// A file that is moved or copied into place may keep its time of modification, but not this one.
#[cfg(unix)]
fn last_change(file: &Metadata) -> Option<DateTime<Utc>> {
    DateTime::from_timestamp(std::os::unix::fs::MetadataExt::ctime(file), 0)
}

#[cfg(not(unix))]
fn last_change(file: &Metadata) -> Option<DateTime<Utc>> {
    file.modified().ok().map(Into::into)
}

fn copy_name(version: &str) -> String {
    format!("catalogs/{version}.json")
}

impl FolderCatalogs {
    /// Templates, fonts and pictures are part of how a report looks, so an edit to one ends the reuse of earlier files too.
    fn version_of(&self, manifest: &Manifest) -> Result<String, Unavailable> {
        let mut hasher = Sha256::new_with_prefix(manifest.to_json().map_err(failed)?);
        let walk = |folder: &str| WalkDir::new(self.folder.join(folder)).follow_links(true).sort_by_file_name();
        // Deeper down there may be a great many files of data.
        let pictures = walk("").max_depth(2).into_iter().flatten();
        let pictures = pictures.filter(|file| is_picture(&file.file_name().to_string_lossy()));
        for file in ["templates", "fonts"].into_iter().flat_map(walk).flatten().chain(pictures) {
            let Some(metadata) = file.metadata().ok().filter(|metadata| metadata.is_file()) else { continue };
            hasher
                .update(format!("{:?}", (file.path().strip_prefix(&self.folder), metadata.len(), metadata.modified())));
        }
        Ok(hex::encode(&hasher.finalize()[..16]))
    }

    fn parse(&self, version: &str, manifest: &Manifest) -> Arc<Catalog> {
        let root = manifest.folder.as_ref().unwrap_or(&self.folder).to_string_lossy().into_owned();
        self.cache.keep(open_catalog(version.to_owned(), root, manifest))
    }
}

#[async_trait]
impl Catalogs for FolderCatalogs {
    async fn current(&self) -> Result<Option<Arc<Catalog>>, Unavailable> {
        if !self.folder.join("reports").is_dir() {
            return Ok(None);
        }
        let mut manifest = Manifest::read_folder(&self.folder).map_err(failed)?;
        // Editors and git remove a file for a moment as they replace it, and no report may run without its rules then.
        if !manifest.has_access_file() && self.had_access_file.load(Relaxed) {
            tokio::time::sleep(TIME_TO_REPLACE_A_FILE).await;
            manifest = Manifest::read_folder(&self.folder).map_err(failed)?;
        }
        self.had_access_file.store(manifest.has_access_file(), Relaxed);
        let version = self.version_of(&manifest)?;
        if let Some(catalog) = self.cache.get(&version) {
            return Ok(Some(catalog));
        }
        let json = manifest.to_json().map_err(failed)?;
        self.state.write_once(&copy_name(&version), || json).map_err(failed)?;
        Ok(Some(self.parse(&version, &manifest)))
    }

    async fn changed_at(&self, schedule: &str) -> Result<Option<DateTime<Utc>>, Unavailable> {
        let file = tokio::fs::metadata(self.folder.join(format!("schedules/{schedule}.toml"))).await;
        Ok(file.ok().as_ref().and_then(last_change))
    }

    async fn version(&self, version: &str) -> Result<Arc<Catalog>, Unavailable> {
        if let Some(catalog) = self.cache.get(version) {
            return Ok(catalog);
        }
        let json = tokio::fs::read(self.state.0.join(copy_name(version))).await.map_err(failed)?;
        Ok(self.parse(version, &Manifest::from_json(&json).map_err(failed)?))
    }
}
