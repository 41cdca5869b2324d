//! Runs the recorded program with our terminal, passes signals on to it, and ends as it did.

use std::io;
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;

use super::Launch;

pub use platform::{exit_as, wait_for_interrupt};

/// Lets Ctrl-C end us again, once the trace is safe.
pub fn stop_catching_signals() -> io::Result<()> {
    for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, Arc::new(true.into()))?;
    }
    Ok(())
}

/// Starts the program and waits for its end.
pub fn run(launch: &Launch) -> io::Result<ExitStatus> {
    let Some((program, arguments)) = launch.command.split_first() else {
        return Err(io::ErrorKind::NotFound.into());
    };
    let mut command = Command::new(program);
    command.args(arguments).envs(&launch.variables);
    platform::wait(command.spawn()?)
}

#[cfg(unix)]
mod platform {
    use std::io::IsTerminal;
    use std::os::unix::process::ExitStatusExt;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};

    use rustix::io::retry_on_intr;
    use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
    use signal_hook::consts::{
        SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGSTOP, SIGTERM, SIGUSR1, SIGUSR2,
    };
    use signal_hook::iterator::exfiltrator::WithOrigin;
    use signal_hook::iterator::{Signals, SignalsInfo};
    use signal_hook::low_level::siginfo::Origin;
    use signal_hook::low_level::{emulate_default_handler, raise};

    use super::{Child, ExitStatus, io};

    const PASSED_ON: [i32; 6] = [SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2];
    const STOP_REQUESTS: [i32; 3] = [SIGINT, SIGTERM, SIGHUP];

    /// Our handlers are set after the program has started, so that it inherits the signals that we
    /// were told to ignore, such as a hang-up under `nohup`.
    pub fn wait(child: Child) -> io::Result<ExitStatus> {
        let program = Pid::from_child(&child);
        let has_ended = Arc::new(AtomicBool::new(false));
        pass_signals_on(program, has_ended.clone())?;
        loop {
            let changed = retry_on_intr(|| waitpid(Some(program), WaitOptions::UNTRACED))?;
            let Some((_, status)) = changed else { continue };
            if !status.stopped() {
                has_ended.store(true, Ordering::SeqCst);
                return Ok(ExitStatus::from_raw(status.as_raw()));
            }
            // A full-screen program handles Ctrl-Z by stopping itself. The shell waits for us, so
            // we stop too, and wake the program when we are woken.
            if io::stdin().is_terminal() {
                raise(SIGSTOP)?;
                kill_process(program, Signal::CONT)?;
            }
        }
    }

    fn pass_signals_on(program: Pid, has_ended: Arc<AtomicBool>) -> io::Result<()> {
        let mut signals = SignalsInfo::<WithOrigin>::new(PASSED_ON)?;
        std::thread::spawn(move || {
            for origin in &mut signals {
                // There is nothing to do about a signal that cannot be sent.
                if is_for_us_alone(&origin, program)
                    && !has_ended.load(Ordering::SeqCst)
                    && let Some(signal) = Signal::from_named_raw(origin.signal)
                {
                    let _ = kill_process(program, signal);
                }
            }
        });
        Ok(())
    }

    /// Whether the program missed this signal. The terminal sends Ctrl-C to both of us, and many
    /// programs take a second one as an order to quit at once.
    fn is_for_us_alone(origin: &Origin, program: Pid) -> bool {
        match origin.process.and_then(|sender| Pid::from_raw(sender.pid)) {
            Some(sender) => sender != program,
            None => origin.signal == SIGHUP,
        }
    }

    /// Calls `ready`, and returns once the user has asked us to stop.
    pub fn wait_for_interrupt<T>(ready: impl FnOnce() -> T) -> io::Result<T> {
        let mut signals = Signals::new(STOP_REQUESTS)?;
        let result = ready();
        signals.forever().next();
        Ok(result)
    }

    /// A shell's loop stops at Ctrl-C only if its command died of that signal, so we do too.
    pub fn exit_as(status: ExitStatus) -> ! {
        let Some(signal) = status.signal() else {
            std::process::exit(status.code().unwrap_or(1));
        };
        // Other signals would leave a core dump of the wrong program.
        if STOP_REQUESTS.contains(&signal) {
            let _ = emulate_default_handler(signal);
        } else if signal == SIGKILL {
            let _ = raise(signal);
        }
        std::process::exit(128 + signal)
    }
}

#[cfg(not(unix))]
mod platform {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::time::Duration;

    use signal_hook::consts::SIGINT;

    use super::{Child, ExitStatus, io};

    /// The console sends Ctrl-C to the program as well, so we only have to outlive it.
    pub fn wait(mut child: Child) -> io::Result<ExitStatus> {
        signal_hook::flag::register(SIGINT, Arc::new(AtomicBool::new(false)))?;
        child.wait()
    }

    pub fn wait_for_interrupt<T>(ready: impl FnOnce() -> T) -> io::Result<T> {
        let is_interrupted = Arc::new(AtomicBool::new(false));
        signal_hook::flag::register(SIGINT, is_interrupted.clone())?;
        let result = ready();
        while !is_interrupted.load(Ordering::SeqCst) {
            std::thread::sleep(Duration::from_millis(100));
        }
        Ok(result)
    }

    pub fn exit_as(status: ExitStatus) -> ! {
        std::process::exit(status.code().unwrap_or(1))
    }
}
