//! The files that a stack needs of a catalog. Nothing else in its folder is uploaded, since an upload is kept for ever.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use reportq_catalog::{Catalog, Destinations, Fault, Manifest, Mistake, table::Source};
use reportq_formats::{fonts_to_publish, is_font, named_pictures};
use walkdir::{DirEntry, WalkDir};

use crate::assets::CatalogAssets;

const CERTIFICATE_EXTENSIONS: [&str; 5] = [".pem", ".crt", ".cer", ".cert", ".ca-bundle"];

#[derive(Default)]
pub struct Publication {
    /// Each file on this machine, by its path in the catalog.
    pub files: BTreeMap<String, PathBuf>,
    /// The tables and destinations that a stack could not use.
    pub mistakes: Vec<Mistake>,
}

pub async fn publication(catalog: &Catalog, manifest: &Manifest) -> io::Result<Publication> {
    let (root, mut publication) = (Path::new(&catalog.root), Publication::default());
    let mut paths = Vec::from_iter(manifest.documents.keys().cloned());
    for definition in catalog.definitions() {
        for (name, table) in &definition.tables {
            let Source::Files(source) = &table.source else { continue };
            match reportq_sources::files_to_publish(&catalog.root, source, table.tenancy.as_ref()).await {
                Ok(files) => paths.extend(files),
                Err(error) => {
                    publication.mistakes.push(definition.locate(Fault::at(&["tables", name, "path"], error.detail)))
                }
            }
        }
    }
    publication.mistakes.extend(catalog.destinations().into_iter().flat_map(Destinations::mistakes_on_a_stack));
    paths.extend(catalog.brand().ok().and_then(|brand| brand.logo.clone()));
    let has_template = catalog.definitions().any(|definition| definition.has_template());
    let (assets, mut pictures) = (CatalogAssets::at(&catalog.root), Vec::new());
    for definition in catalog.definitions() {
        pictures.extend(named_pictures(definition, &*assets).await?);
    }
    for path in visible_files(root)? {
        let is_needed = (has_template && path.starts_with("templates/"))
            || pictures.contains(&path)
            || (path.starts_with("fonts/") && is_font(&path))
            || is_certificate(root, &path)?;
        paths.extend(is_needed.then_some(path));
    }
    publication.files.extend(fonts_to_publish());
    publication.files.extend(paths.into_iter().map(|path| (path.clone(), root.join(path))));
    Ok(publication)
}

fn visible_files(root: &Path) -> io::Result<Vec<String>> {
    let is_visible = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
    let mut paths = Vec::new();
    for entry in WalkDir::new(root).follow_links(true).into_iter().filter_entry(is_visible) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let parts = entry.path().strip_prefix(root).into_iter().flatten().map(|part| part.to_string_lossy());
            paths.push(Vec::from_iter(parts).join("/"));
        }
    }
    Ok(paths)
}

/// A secret names its certificate, and `publish` need not know the secret. So any file that holds only certificates goes.
fn is_certificate(root: &Path, path: &str) -> io::Result<bool> {
    let lower = path.to_lowercase();
    if !(lower.starts_with("certs/") || CERTIFICATE_EXTENSIONS.iter().any(|extension| lower.ends_with(extension))) {
        return Ok(false);
    }
    let content = fs::read(root.join(path))?;
    let text = String::from_utf8_lossy(&content);
    Ok(text.contains("-----BEGIN CERTIFICATE-----") && !text.contains("PRIVATE KEY-----"))
}
