//! Writes calls to the trace. All parsing and all writing happen here, off the proxy's thread.

mod file;
mod line;
mod other;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;

use super::Warn;
use crate::Result;
use crate::model::{Rerun, SentTo};
use file::TraceFile;
pub use file::new_trace_path;
use line::Kept;
pub use line::PROGRAM_HUNG_UP;
pub use other::OtherRequest;

/// If the disk stalls, calls wait in memory up to this size. Later ones are lost.
const MOST_WAITING_BYTES: usize = 256 * 1024 * 1024;

/// A request and its response. The host, the query and most headers are left out: they hold keys.
pub struct Call {
    pub started: Timestamp,
    pub duration: Duration,
    /// The path of the upstream's URL.
    pub path: String,
    pub sent_to: SentTo,
    pub rerun: Option<Rerun>,
    pub request: Vec<Bytes>,
    pub request_encoding: String,
    /// `None` until the response has begun.
    pub status: Option<u16>,
    pub response: Vec<u8>,
    pub response_encoding: String,
    pub ending: Ending,
    /// The request's keys, to take out of a response that repeats them.
    pub keys: Vec<String>,
}

pub enum Ending {
    Complete,
    /// The program closed the connection, or ended.
    HungUp,
    Failed(String),
}

impl Call {
    fn size(&self) -> usize {
        self.request.iter().map(Bytes::len).sum::<usize>() + self.response.len()
    }
}

/// What became of the calls.
#[derive(Debug, Default)]
pub struct Written {
    pub calls: usize,
    /// Calls that went through, but are not in the trace.
    pub lost: usize,
    /// Whether the file held calls before this run.
    pub was_appended: bool,
    /// Whether another program took something out of the file, or put a new one in its place.
    pub has_shrunk: bool,
}

#[derive(Default)]
struct Backlog {
    bytes: AtomicUsize,
    dropped: AtomicUsize,
}

/// Hands calls to the writer, and never waits for it.
#[derive(Clone)]
pub struct Calls {
    sender: Sender<Call>,
    backlog: Arc<Backlog>,
}

impl Calls {
    pub fn add(&self, call: Call) {
        if self.backlog.bytes.load(Ordering::Relaxed) > MOST_WAITING_BYTES {
            self.backlog.dropped.fetch_add(1, Ordering::Relaxed);
            return;
        }
        self.backlog.bytes.fetch_add(call.size(), Ordering::Relaxed);
        if self.sender.send(call).is_err() {
            self.backlog.dropped.fetch_add(1, Ordering::Relaxed);
        }
    }
}

pub struct Writer {
    thread: JoinHandle<Written>,
    backlog: Arc<Backlog>,
}

impl Writer {
    /// The file is made at once, so that it can be followed before the first call.
    pub fn start(path: PathBuf, warn: Warn) -> Result<(Writer, Calls)> {
        let (sender, receiver) = mpsc::channel();
        let backlog = Arc::new(Backlog::default());
        let file = TraceFile::open(path, warn)?;
        let shared = backlog.clone();
        let thread = std::thread::spawn(move || write_all(&receiver, file, &shared));
        let calls = Calls {
            sender,
            backlog: backlog.clone(),
        };
        Ok((Writer { thread, backlog }, calls))
    }

    /// Waits until every [`Calls`] has been dropped and all that they sent is written.
    pub fn finish(self) -> Written {
        let mut written = match self.thread.join() {
            Ok(written) => written,
            Err(panic) => std::panic::resume_unwind(panic),
        };
        written.lost += self.backlog.dropped.load(Ordering::Relaxed);
        written
    }
}

fn write_all(calls: &Receiver<Call>, mut file: TraceFile, backlog: &Backlog) -> Written {
    for call in calls {
        backlog.bytes.fetch_sub(call.size(), Ordering::Relaxed);
        match line::of(call) {
            Some(Kept::Call(line)) => file.append(&line),
            Some(Kept::Other(line)) => file.append_beside(&line),
            None => {}
        }
    }
    file.close()
}
