//! The commands of `reportq`.

mod args;
mod client;
mod commands;
mod local;
mod output;

use std::process::ExitCode;

use clap::Parser;

#[tokio::main]
pub async fn main() -> ExitCode {
    let cli = args::Cli::parse();
    output::start_logs(&cli.command);
    output::exit_code(commands::execute(cli).await)
}
