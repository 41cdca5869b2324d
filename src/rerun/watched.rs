//! `rerun` as a process of its own, for an interface that must keep its terminal.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde::Deserialize;

use crate::cancel::Cancel;
use crate::model::Rerun;
use crate::{Error, Result};

const TICK: Duration = Duration::from_millis(50);
/// How long a program that is asked to stop may take to clean up.
const GRACE: Duration = Duration::from_secs(2);
const ERROR: i32 = 2;

pub enum Happening {
    /// A line of the program's output.
    Printed(String),
    Called(Rerun),
}

/// Runs the command that made `trace`, and returns whether there is a new trace to review.
pub fn run_watched(
    trace: &Path,
    output: &Path,
    cancel: &Cancel,
    mut tell: impl FnMut(Happening),
) -> Result<bool> {
    let (mut process, printed) = start(trace, output).map_err(Error::system("run it again"))?;
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        let mut each = BufReader::new(printed)
            .split(b'\n')
            .map_while(io::Result::ok);
        each.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
    });
    let mut calls = Calls::default();
    loop {
        if cancel.check().is_err() {
            stop(&mut process);
            return Err(Error::Cancelled);
        }
        let ended = process.try_wait().map_err(Error::system("wait for it"))?;
        match lines.recv_timeout(TICK) {
            Ok(line) => tell(Happening::Printed(line)),
            // A server that it left running may hold the pipe open.
            Err(_) if ended.is_some() => return Ok(ended.and_then(|it| it.code()) < Some(ERROR)),
            Err(RecvTimeoutError::Disconnected) => std::thread::sleep(TICK),
            Err(RecvTimeoutError::Timeout) => {}
        }
        while let Some(call) = calls.next(output) {
            tell(Happening::Called(call));
        }
    }
}

fn start(trace: &Path, output: &Path) -> io::Result<(Child, std::process::ChildStderr)> {
    let mut command = Command::new(std::env::current_exe()?);
    // With JSON, all that the program prints goes to standard error.
    command.args(["rerun", "--yes", "--json", "-o"]);
    command.arg(output).arg(std::path::absolute(trace)?);
    command.stdin(Stdio::null()).stdout(Stdio::null());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut process = command.stderr(Stdio::piped()).spawn()?;
    let printed = process.stderr.take().expect("it was piped");
    Ok((process, printed))
}

/// Each signal fails only if all have ended already.
#[cfg(unix)]
fn stop(process: &mut Child) {
    use rustix::process::{Pid, Signal, kill_process_group};
    let group = Pid::from_child(process);
    let _ = kill_process_group(group, Signal::TERM);
    if !ends_in_time(process) {
        let _ = kill_process_group(group, Signal::KILL);
        let _ = process.wait();
    }
}

/// Windows has no signal for a tree of processes, but it has a program.
#[cfg(windows)]
fn stop(process: &mut Child) {
    let mut command = Command::new("taskkill");
    let _ = command
        .args(["/T", "/F", "/PID"])
        .arg(process.id().to_string())
        .output();
    ends_in_time(process);
}

fn ends_in_time(process: &mut Child) -> bool {
    let start = Instant::now();
    while matches!(process.try_wait(), Ok(None)) {
        if start.elapsed() > GRACE {
            return false;
        }
        std::thread::sleep(TICK);
    }
    true
}

/// Follows the new trace.
#[derive(Default)]
struct Calls {
    file: Option<BufReader<File>>,
    line: Vec<u8>,
}

impl Calls {
    fn next(&mut self, trace: &Path) -> Option<Rerun> {
        #[derive(Deserialize)]
        struct Line {
            rerun: Rerun,
        }
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(BufReader::new(File::open(trace).ok()?)),
        };
        file.read_until(b'\n', &mut self.line).ok()?;
        let line = self
            .line
            .ends_with(b"\n")
            .then(|| std::mem::take(&mut self.line))?;
        Some(serde_json::from_slice::<Line>(&line).ok()?.rerun)
    }
}
