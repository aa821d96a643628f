//! Queries that run elsewhere, as Athena's do. They outlive an attempt, so the report's row remembers them.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use serde::{Deserialize, Serialize};

/// By the name of the table that each one gives.
pub type ExternalQueries = BTreeMap<String, ExternalQuery>;

/// It is stored as it is: see `row` before changing it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExternalQuery {
    /// `None` until it has been started.
    pub id: Option<String>,
    pub region: Option<String>,
    pub is_running: bool,
    pub scanned_bytes: u64,
    /// How many earlier queries for this table were given up.
    pub retries: u32,
}

impl ExternalQuery {
    /// Gives this query up, so that the next attempt starts another.
    pub fn anew(&self) -> Self {
        Self { id: None, is_running: false, retries: self.retries + 1, ..self.clone() }
    }
}

/// The queries as one attempt knows them. Its heartbeat stores them.
#[derive(Clone, Default)]
pub struct KnownQueries(Arc<Mutex<ExternalQueries>>);

impl KnownQueries {
    pub(crate) fn new(stored: ExternalQueries) -> Self {
        Self(Arc::new(Mutex::new(stored)))
    }

    pub fn get(&self, table: &str) -> ExternalQuery {
        self.lock().get(table).cloned().unwrap_or_default()
    }

    pub fn update(&self, table: &str, change: impl FnOnce(&mut ExternalQuery)) {
        change(self.lock().entry(table.to_owned()).or_default());
    }

    pub(crate) fn all(&self) -> ExternalQueries {
        self.lock().clone()
    }

    fn lock(&self) -> MutexGuard<'_, ExternalQueries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
