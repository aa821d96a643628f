//! What each group of routes needs. Each Lambda serves one group, and `reportq serve` all.

use reportq_reports::{Canceller, Reader, Redriver, Requester, ScheduleBook};

pub struct RequestApi {
    pub requester: Requester,
    pub canceller: Canceller,
    pub reader: Reader,
    pub book: ScheduleBook,
}

pub struct GetApi {
    pub reader: Reader,
    pub book: ScheduleBook,
}

pub struct OpsApi {
    pub redriver: Redriver,
    pub reader: Reader,
    pub book: ScheduleBook,
}
