//! To the shell we stand for the program: it gets our signals, once, and we stop and die as it does.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use rustix::io::retry_on_intr;
use rustix::process::{
    Pid, Resource, Rlimit, Signal, WaitOptions, WaitStatus, getpgid, getpgrp, kill_process,
    setrlimit, waitpid,
};
use signal_hook::consts::{
    SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGSTOP, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2,
};
use signal_hook::iterator::Signals;
use signal_hook::low_level::{emulate_default_handler, raise};

use super::witness::Witness;

const PASSED_ON: [i32; 8] = [
    SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP,
];
/// `fg` wakes the processes of a job one after another.
const TIME_TO_WAKE: Duration = Duration::from_millis(25);

pub fn run(command: &mut Command, started: impl FnOnce()) -> io::Result<ExitStatus> {
    let id = Pid::from_child(&command.spawn()?);
    // Our handlers are set only now, so that the program inherits the signals that we were told to
    // ignore, such as a hang-up under `nohup`.
    let signals = Signals::new(PASSED_ON.iter().chain([&SIGCHLD]))?;
    let witness = Witness::start().ok();
    started();
    let mut program = Program {
        id,
        signals,
        witness,
    };
    program.wait()
}

struct Program {
    id: Pid,
    signals: Signals,
    /// Without one, as in a container that has no shell, every signal is passed on.
    witness: Option<Witness>,
}

impl Program {
    fn wait(&mut self) -> io::Result<ExitStatus> {
        let mut was_left_stopped = false;
        loop {
            match self.change()? {
                Some(status) if status.continued() => was_left_stopped = false,
                Some(status) if status.stopped() => was_left_stopped = self.stop_too(status)?,
                Some(status) => return Ok(ExitStatus::from_raw(status.as_raw())),
                None if was_left_stopped => {
                    self.send(Signal::CONT);
                    was_left_stopped = false;
                }
                None => {
                    let arrived = self.signals.wait().collect();
                    self.pass_on(arrived);
                }
            }
        }
    }

    fn change(&self) -> io::Result<Option<WaitStatus>> {
        let options = WaitOptions::NOHANG | WaitOptions::UNTRACED | WaitOptions::CONTINUED;
        let changed = retry_on_intr(|| waitpid(Some(self.id), options))?;
        Ok(changed.map(|(_, status)| status))
    }

    /// The shell waits for us, so we stop when the program does. Returns whether we did, once woken.
    fn stop_too(&mut self, status: WaitStatus) -> io::Result<bool> {
        let is_for_the_shell = match status.stopping_signal() {
            Some(SIGTSTP) => true,
            Some(SIGSTOP) => io::stdin().is_terminal(),
            // The others are for using the terminal from the background, and stop the whole group.
            _ => false,
        };
        if is_for_the_shell {
            raise(SIGSTOP)?;
            std::thread::sleep(TIME_TO_WAKE);
            // The Ctrl-Z that stopped the program may still be among them.
            let arrived = self.signals.pending().filter(|signal| *signal != SIGTSTP);
            self.pass_on(arrived.collect());
        }
        Ok(is_for_the_shell)
    }

    /// Passes on those signals that the program has missed.
    fn pass_on(&mut self, mut arrived: BTreeSet<i32>) {
        if arrived.iter().all(|signal| *signal == SIGCHLD) {
            return;
        }
        let witness = self.witness.as_mut();
        let to_group = witness.and_then(|witness| witness.testify().ok()?);
        let is_in_group = getpgid(Some(self.id)) == Ok(getpgrp());
        // `timeout` signals us and then the group, and the second may have come meanwhile.
        arrived.extend(self.signals.pending());
        arrived.retain(|signal| *signal != SIGCHLD && !(is_in_group && Some(*signal) == to_group));
        for signal in arrived.into_iter().filter_map(Signal::from_named_raw) {
            self.send(signal);
        }
    }

    /// There is nothing to do about a signal that cannot be sent.
    fn send(&self, signal: Signal) {
        let _ = kill_process(self.id, signal);
    }
}

/// Calls `ready`, and returns once the user has asked us to stop.
pub fn wait_for_interrupt<T>(ready: impl FnOnce() -> T) -> io::Result<T> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    let result = ready();
    signals.forever().next();
    Ok(result)
}

/// A shell's loop stops at Ctrl-C only if its command died of that signal, so we do too.
pub fn exit_as(status: ExitStatus) -> ! {
    let Some(signal) = status.signal() else {
        std::process::exit(status.code().unwrap_or(1));
    };
    // A core dump would be of the wrong program, and would hold keys.
    let no_dump = Rlimit {
        current: Some(0),
        maximum: Some(0),
    };
    if setrlimit(Resource::Core, no_dump).is_ok() {
        let _ = emulate_default_handler(signal);
    }
    std::process::exit(128 + signal)
}
