//! Runs the recorded program with our terminal, passes signals on to it, and ends as it did.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;
#[cfg(unix)]
mod witness;

use std::io;
use std::process::ExitStatus;
use std::sync::Arc;

use signal_hook::consts::{SIGINT, SIGTERM};

use super::Launch;
pub use platform::{exit_as, wait_for_interrupt};
#[cfg(unix)]
use unix as platform;
#[cfg(windows)]
use windows as platform;

/// Lets Ctrl-C end us again, once the trace is safe.
pub fn stop_catching_signals() -> io::Result<()> {
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, Arc::new(true.into()))?;
    }
    Ok(())
}

/// Starts the program, calls `started`, and waits for the program's end.
pub fn run(launch: &Launch, started: impl FnOnce()) -> io::Result<ExitStatus> {
    let Some((program, arguments)) = launch.command.split_first() else {
        return Err(io::ErrorKind::NotFound.into());
    };
    let mut command = crate::program::command(program, launch.working_folder.as_deref());
    if launch.prints_to_stderr {
        command.stdout(io::stderr());
    }
    platform::run(command.args(arguments).envs(&launch.variables), started)
}
