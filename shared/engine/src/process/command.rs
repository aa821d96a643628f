//! How the engine's process is started.

use std::{env, io, process::Stdio};

use reportq_sources::AwsKeys;
use tokio::process::{ChildStdout, Command};

use crate::protocol::ARGUMENT;

pub(super) fn engine() -> io::Result<Command> {
    // After an upgrade in place, the binary's path names another release. Linux's link still names this one.
    let mut command =
        Command::new(if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { env::current_exe()? });
    command.arg(ARGUMENT).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // A group of its own keeps the terminal's Ctrl-C for the parent.
    #[cfg(unix)]
    command.arg0("reportq").process_group(0);
    for (name, _) in env::vars_os().filter(|(name, _)| is_secret(&name.to_string_lossy())) {
        command.env_remove(name);
    }
    Ok(command)
}

/// A task brings the secrets that it needs.
fn is_secret(variable: &str) -> bool {
    variable.starts_with("REPORTQ_SECRET_") || variable == "REPORTQ_TOKEN" || AwsKeys::VARIABLES.contains(&variable)
}

/// With the default of 64 KiB, the two processes would wake each other many times for each chunk of the file.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub(super) fn widen(pipe: &ChildStdout) {
    use std::os::fd::AsRawFd;
    // SAFETY: the descriptor is open, and the call takes no pointer. If it fails, the pipe keeps its size.
    unsafe { libc::fcntl(pipe.as_raw_fd(), libc::F_SETPIPE_SZ, 1 << 20) };
}

#[cfg(not(target_os = "linux"))]
pub(super) fn widen(_: &ChildStdout) {}
