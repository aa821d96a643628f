use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, PoisonError},
};

use reportq_catalog::{Catalog, Manifest};

/// The current version, and a few that reports in flight may have pinned.
const KEPT: usize = 8;

/// Parses a catalog, in which each report asks only for the claims of `access.toml` that it needs.
pub fn open_catalog(version: String, root: String, manifest: &Manifest) -> Catalog {
    Catalog::new(version, root, manifest).keep_claims(reportq_access::needed_claims)
}

/// Parsed catalogs by version. A version never changes, so an entry is never stale.
#[derive(Default)]
pub struct CatalogCache(Mutex<VecDeque<Arc<Catalog>>>);

impl CatalogCache {
    pub fn get(&self, version: &str) -> Option<Arc<Catalog>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).iter().find(|catalog| catalog.version == version).cloned()
    }

    pub fn keep(&self, catalog: Catalog) -> Arc<Catalog> {
        let (catalog, mut kept) = (Arc::new(catalog), self.0.lock().unwrap_or_else(PoisonError::into_inner));
        kept.push_front(catalog.clone());
        kept.truncate(KEPT);
        catalog
    }
}
