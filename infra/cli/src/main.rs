use std::process::ExitCode;

fn main() -> ExitCode {
    reportq_cli::main()
}
