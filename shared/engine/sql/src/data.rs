//! Single values as PostgreSQL reads, writes and computes them. Nothing here knows of queries.

pub mod array;
pub mod cache;
pub mod calendar;
pub mod collation;
pub mod date_pattern;
pub mod decimal;
pub mod field;
pub mod float;
pub mod interval;
pub mod json;
pub mod moment;
pub mod number_pattern;
pub mod regex;
