//! Runs definitions over files and inline rows. The tests that need a server are in `tests/acceptance/sources`.

mod check;
mod csv_layout;
mod csv_values;
mod folder;
mod json;
mod large;
mod parquet;
mod paths;
mod sql;
