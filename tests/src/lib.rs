//! The real lifecycle and store between stand-ins for AWS that can misbehave, on a clock that runs only when all wait.

mod bucket;
mod catalogs;
mod faults;
mod generator;
mod ledger;
mod post;
mod process;
mod queue;
mod rig;
pub mod simulation;
mod table;
mod webhooks;

use std::sync::{Mutex, MutexGuard};

pub use catalogs::PARAMS;
pub use faults::Faults;
pub use rig::{LEASE, Rig, caller, request, schedule};

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no task has panicked")
}
