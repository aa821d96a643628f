//! What the terminal sees. Results go to standard output, and everything else to standard error.

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
    process::ExitCode,
};

use serde::Serialize;
use tracing_subscriber::EnvFilter;

use crate::args::Command;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Interrupted(pub String);

pub fn start_logs(command: &Command) {
    let default = if matches!(command, Command::Serve { .. } | Command::Console { .. }) {
        "error,reportq=info"
    } else {
        "off,reportq=warn"
    };
    let filter = EnvFilter::try_from_env("REPORTQ_LOG").unwrap_or_else(|_| EnvFilter::new(default));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr);
    if io::stderr().is_terminal() {
        logs.with_target(false).init()
    } else {
        logs.json().flatten_event(true).with_span_list(false).init()
    }
}

pub fn exit_code(outcome: anyhow::Result<()>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        // The reader, such as `head`, has all that it wants.
        return ExitCode::SUCCESS;
    }
    if error.is::<Interrupted>() {
        tell(error);
        return ExitCode::from(130);
    }
    tell(format!("error: {error:#}"));
    ExitCode::FAILURE
}

pub fn print(text: impl Display) -> anyhow::Result<()> {
    Ok(writeln!(io::stdout(), "{}", harmless(text))?)
}

pub fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string_pretty(value)?)?)
}

pub fn tell(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}", harmless(text));
}

/// Errors quote callers' and files' text, which must not drive the terminal.
fn harmless(text: impl Display) -> String {
    text.to_string().replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}

pub fn print_table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> anyhow::Result<()> {
    let rows: Vec<_> = [header.map(str::to_owned)].into_iter().chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    rows.iter().try_for_each(|row| {
        let cells: Vec<_> =
            row.iter().zip(widths).map(|(cell, width)| format!("{:width$}", cell.replace('\n', " "))).collect();
        print(cells.join("  ").trim_end())
    })
}
