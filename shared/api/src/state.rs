//! What each group of routes needs. Each Lambda serves one group, and `reportq serve` all.

use std::sync::Arc;

use reportq_reports::{Canceller, Catalogs, Reader, Redriver, Requester};

pub struct RequestApi {
    pub requester: Requester,
    pub canceller: Canceller,
    pub reader: Reader,
}

pub struct GetApi {
    pub reader: Reader,
    pub catalogs: Arc<dyn Catalogs>,
}

pub struct OpsApi {
    pub redriver: Redriver,
    pub reader: Reader,
}
