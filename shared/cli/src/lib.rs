//! The commands of `reportq`.

mod args;
mod client;
mod commands;
mod local;
mod output;

use std::process::ExitCode;

use clap::Parser;

pub fn main() -> ExitCode {
    reportq_engine::serve_if_engine_process();
    run()
}

#[tokio::main]
async fn run() -> ExitCode {
    let cli = args::Cli::parse();
    output::start_logs(&cli.command);
    output::exit_code(commands::execute(cli).await)
}
