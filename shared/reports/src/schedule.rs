//! Schedules add no second lifecycle: a tick becomes a `Run`, and a run makes ordinary reports.
//!
//! Each step is one conditional write, and what is left to do is in the table's index. So any number of sweepers may
//! work at once, and any may crash.

mod author;
mod book;
mod for_each;
mod rows;
mod run;
mod runner;
mod saved;
mod scheduler;
mod ticks;

pub use self::{
    author::{Directory, check_schedule},
    book::{Listed, ScheduleBook, ScheduleError},
    rows::check_columns,
    run::{Counts, FailedRow, Run, RunStatus},
    saved::Author,
    scheduler::{Pass, Scheduler},
};
