//! The console sends Ctrl-C and Ctrl-Break to the program as well, so we only have to outlive them.

use std::io;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use signal_hook::consts::{SIGBREAK, SIGINT};

pub fn run(command: &mut Command, started: impl FnOnce()) -> io::Result<ExitStatus> {
    catch_interrupts()?;
    let mut program = command.spawn()?;
    started();
    program.wait()
}

/// Calls `ready`, and returns once the user has asked us to stop.
pub fn wait_for_interrupt<T>(ready: impl FnOnce() -> T) -> io::Result<T> {
    let is_interrupted = catch_interrupts()?;
    let result = ready();
    while !is_interrupted.load(Ordering::SeqCst) {
        std::thread::sleep(Duration::from_millis(100));
    }
    Ok(result)
}

fn catch_interrupts() -> io::Result<Arc<AtomicBool>> {
    let is_interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGBREAK] {
        signal_hook::flag::register(signal, is_interrupted.clone())?;
    }
    Ok(is_interrupted)
}

pub fn exit_as(status: ExitStatus) -> ! {
    std::process::exit(status.code().unwrap_or(1))
}
