//! What the user's data folder keeps of each recording: its command, its folder, and the sources as
//! they were. None of it is in the trace, which is shared, and from which no command may be taken.
//!
//! A [`Keeper`] begins before the program starts, and finishes once the trace is closed. [`Recordings`]
//! later finds the recording of a turn by the time of its call, so a trace may be moved, copied, cut
//! or appended to.

mod snapshot;
mod store;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use snapshot::{Snapshot, Then};
pub use store::Recordings;

use crate::config::Folders;
use crate::repository::{is_home, repository_of};
use crate::secrets::credentials;
use crate::{Error, Result, program};
use store::Shelf;

/// How long the program waits for the snapshot. In a large repository it then starts alongside.
const PATIENCE: Duration = Duration::from_millis(100);

/// One run of `record`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Recording {
    /// The program and its arguments. `None` if the user started the program, or if the command holds
    /// a credential or is not text.
    pub command: Option<Vec<String>>,
    /// Where the program was found, which shows the libraries that it could load.
    #[serde(default)]
    pub program: Option<PathBuf>,
    /// Where it ran.
    pub folder: PathBuf,
    #[serde(default)]
    pub routing: KeptRouting,
    pub started: SystemTime,
    /// Where the trace was written, with its links resolved.
    trace: PathBuf,
    /// When its calls were made, in milliseconds since 1970. `None` until it has finished.
    calls: Option<BTreeSet<i64>>,
}

/// The values of `--upstream` and `--intercept`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct KeptRouting {
    pub upstream: Vec<String>,
    pub intercept: Vec<String>,
}

/// How a program is started.
pub struct Started<'a> {
    pub command: &'a [OsString],
    pub folder: &'a Path,
    pub routing: KeptRouting,
}

/// A recording that is going on.
pub struct Keeper {
    recording: Recording,
    shelf: Shelf,
    snapshots: JoinHandle<Result<Vec<Snapshot>>>,
}

impl Keeper {
    /// Keeps the repository that the program's folder is in, or else that folder, and the `sources`.
    pub fn begin(
        folders: &Folders,
        trace: &Path,
        mut started: Started,
        sources: &[PathBuf],
    ) -> Result<Keeper> {
        let here = started.folder;
        // An address with a login or a query may hold a key.
        let upstream = &mut started.routing.upstream;
        upstream.retain(|url| !url.contains(['@', '?']) && !holds_credential(url));
        let folder = here.canonicalize().map_err(Error::io("read", here))?;
        let recording = Recording {
            command: command_to_keep(started.command),
            program: (started.command.first()).and_then(|name| program::find(name, &folder)),
            routing: started.routing,
            trace: resolved(trace),
            started: SystemTime::now(),
            calls: None,
            folder,
        };
        let shelf = Shelf::create(folders, &recording)?;
        let roots = roots(&recording.folder, sources);
        let (running, ended) = mpsc::channel::<()>();
        let (own_shelf, data) = (shelf.clone(), resolved(&folders.data));
        let snapshots = std::thread::spawn(move || {
            let _running = running;
            let taken = roots.iter().filter_map(|root| Snapshot::take(root, &data));
            let snapshots: Vec<Snapshot> = taken.collect();
            own_shelf.put_snapshots(&snapshots)?;
            Ok(snapshots)
        });
        let _ = ended.recv_timeout(PATIENCE);
        Ok(Keeper {
            recording,
            shelf,
            snapshots,
        })
    }

    /// Notes which calls were made, and which files were written while the program ran. Without a
    /// call, nothing is kept.
    pub fn finish(mut self) -> Result<()> {
        let snapshots = self.snapshots.join();
        let snapshots = snapshots.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        let calls = calls_since(&self.recording.trace, self.recording.started);
        if calls.is_empty() {
            self.shelf.remove();
            return Ok(());
        }
        self.recording.calls = Some(calls);
        self.shelf.put_recording(&self.recording)?;
        let mut snapshots = snapshots?;
        for snapshot in &mut snapshots {
            snapshot.note_writes_since(self.recording.started);
        }
        self.shelf.put_snapshots(&snapshots)?;
        self.shelf.remove_oldest();
        Ok(())
    }
}

impl Recording {
    /// Whether it made the call that the file `trace` has at this time.
    fn made(&self, time: Timestamp, trace: &Path) -> bool {
        match &self.calls {
            Some(calls) => calls.contains(&time.as_millisecond()),
            None => trace == self.trace,
        }
    }
}

fn command_to_keep(command: &[OsString]) -> Option<Vec<String>> {
    let words = command.iter().map(|word| word.to_str().map(str::to_owned));
    let words: Vec<String> = words.collect::<Option<_>>()?;
    (!words.is_empty() && !holds_credential(&words.join(" "))).then_some(words)
}

fn holds_credential(text: &str) -> bool {
    !credentials(text).is_empty()
}

/// The folders to keep, none of them inside another. A home folder is no project.
fn roots(folder: &Path, sources: &[PathBuf]) -> Vec<PathBuf> {
    let named = sources.iter().filter_map(|source| {
        let source = source.canonicalize().ok()?;
        let folder = source.ancestors().find(|folder| folder.is_dir())?;
        Some(folder.to_owned())
    });
    let all = named.chain([folder.to_owned()]);
    let mut roots: Vec<PathBuf> = all
        .map(|folder| repository_of(&folder).unwrap_or(folder))
        .filter(|root| !is_home(root))
        .collect();
    roots.sort();
    roots.dedup_by(|inner, outer| inner.starts_with(outer));
    roots
}

/// The absolute path, without links, of something that need not exist yet.
fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let below = |known: &Path| {
        let mut real = known.canonicalize().ok()?;
        real.extend(path.strip_prefix(known).ok()?);
        Some(real)
    };
    path.ancestors().find_map(below).unwrap_or(path.clone())
}

fn calls_since(trace: &Path, started: SystemTime) -> BTreeSet<i64> {
    #[derive(Deserialize)]
    struct Line {
        time: String,
    }
    let time_of = |line: Vec<u8>| {
        let line: Line = serde_json::from_slice(&line).ok()?;
        Some(line.time.parse::<Timestamp>().ok()?.as_millisecond())
    };
    // Opening a pipe would wait for ever.
    let Some(Ok(file)) = trace.is_file().then(|| File::open(trace)) else {
        return BTreeSet::new();
    };
    let lines = BufReader::new(file)
        .split(b'\n')
        .map_while(|line| line.ok());
    let first = milliseconds(started);
    let times = lines.filter_map(time_of);
    times.filter(|time| *time >= first).collect()
}

fn milliseconds(time: SystemTime) -> i64 {
    let since = time.duration_since(SystemTime::UNIX_EPOCH);
    since.map_or(0, |since| since.as_millis() as i64)
}
