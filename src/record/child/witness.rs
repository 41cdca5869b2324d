//! Tells a signal to our whole process group from one to us alone.
//!
//! The program is in our group, so it has the first kind already, and many programs take a second
//! Ctrl-C as an order to quit without cleaning up. No system says which kind a signal was. So an idle
//! process stands in the group beside us: a signal that killed or stopped it went to all.

use std::io;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitOptions, WaitStatus, kill_process, waitpid};

/// `timeout` and service managers signal one process after another.
const PATIENCE: Duration = Duration::from_millis(25);
const STEP: Duration = Duration::from_millis(1);

/// It ends when its input closes, so it never outlives us.
pub struct Witness(Child);

impl Witness {
    pub fn start() -> io::Result<Witness> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "ulimit -c 0; exec cat"]);
        command.stdout(Stdio::null()).stderr(Stdio::null());
        command.stdin(Stdio::piped()).spawn().map(Witness)
    }

    /// The signal that it got, if any. A new witness takes its place.
    pub fn testify(&mut self) -> io::Result<Option<i32>> {
        let deadline = Instant::now() + PATIENCE;
        let mut fate = self.fate(WaitOptions::NOHANG)?;
        while fate.is_none() && Instant::now() < deadline {
            std::thread::sleep(STEP);
            fate = self.fate(WaitOptions::NOHANG)?;
        }
        let mut old = std::mem::replace(self, Witness::start()?);
        drop(old.0.stdin.take());
        // On a busy machine it may not have run yet. It meets its signal before the end of its input.
        if fate.is_none() {
            fate = old.fate(WaitOptions::empty())?;
        }
        if fate.is_some_and(WaitStatus::stopped) {
            kill_process(Pid::from_child(&old.0), Signal::KILL)?;
            old.0.wait()?;
        }
        Ok(fate.and_then(|fate| fate.terminating_signal().or(fate.stopping_signal())))
    }

    fn fate(&self, options: WaitOptions) -> io::Result<Option<WaitStatus>> {
        let process = Some(Pid::from_child(&self.0));
        let changed = retry_on_intr(|| waitpid(process, options | WaitOptions::UNTRACED))?;
        Ok(changed.map(|(_, status)| status))
    }
}
