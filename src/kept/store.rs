//! One folder for each recording, named after the time at which it started.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Recording, Snapshot, milliseconds, resolved};
use crate::config::Folders;
use crate::edit::disk;
use crate::limits::{ALL_KEPT_BYTES, KEPT_RECORDINGS};
use crate::model::{Name, Turn};
use crate::{Error, Result};

/// Another format gets another folder, so that no version reads what it would misread.
const FOLDER: &str = "kept/1";
const RECORDING: &str = "recording.json.zst";
const SNAPSHOTS: &str = "sources.json.zst";

/// The folder of one recording.
#[derive(Debug, Clone)]
pub(super) struct Shelf(PathBuf);

impl Shelf {
    pub fn create(folders: &Folders, recording: &Recording) -> Result<Shelf> {
        let started = milliseconds(recording.started);
        let name = format!("{started:015}-{}", std::process::id());
        let shelf = Shelf(folders.data.join(FOLDER).join(name));
        disk::create_private(&shelf.0)?;
        shelf.put_recording(recording)?;
        Ok(shelf)
    }

    pub fn put_recording(&self, recording: &Recording) -> Result<()> {
        self.put(RECORDING, recording)
    }

    pub fn put_snapshots(&self, snapshots: &[Snapshot]) -> Result<()> {
        self.put(SNAPSHOTS, &snapshots)
    }

    pub fn remove(&self) {
        let _ = fs::remove_dir_all(&self.0);
    }

    /// Removes the oldest of the other recordings, until the rest are within the limits.
    pub fn remove_oldest(&self) {
        let all = self.0.parent().map(disk::list).unwrap_or_default();
        let mut bytes = 0;
        for (newer, folder) in all.into_iter().rev().enumerate() {
            let files = disk::list(&folder).into_iter();
            let sizes = files.filter_map(|file| Some(file.metadata().ok()?.len()));
            bytes += sizes.sum::<u64>();
            if folder != self.0 && (newer >= KEPT_RECORDINGS || bytes > ALL_KEPT_BYTES) {
                Shelf(folder).remove();
            }
        }
    }

    fn started(&self) -> Option<i64> {
        self.0
            .file_name()?
            .to_str()?
            .split('-')
            .next()?
            .parse()
            .ok()
    }

    /// A temporary file is its owner's alone, and is renamed in one step.
    fn put(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let path = self.0.join(name);
        let write = || -> std::io::Result<()> {
            let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
            file.write_all(&zstd::bulk::compress(&serde_json::to_vec(value)?, 1)?)?;
            file.persist(&path)?;
            Ok(())
        };
        write().map_err(Error::io("write", &path))
    }

    fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let json = zstd::decode_all(fs::File::open(self.0.join(name)).ok()?).ok()?;
        serde_json::from_slice(&json).ok()
    }
}

/// The recordings that were made on this machine. What cannot be read counts as not kept.
#[derive(Default)]
pub struct Recordings {
    /// The newest first.
    entries: Vec<Entry>,
    /// The trace that was last asked about, as it is named and with its links resolved.
    trace: Option<(Name, PathBuf)>,
}

struct Entry {
    shelf: Shelf,
    started: i64,
    recording: OnceLock<Option<Recording>>,
    snapshots: OnceLock<Vec<Arc<Snapshot>>>,
}

impl Recordings {
    pub fn of(folders: &Folders) -> Recordings {
        let shelves = disk::list(&folders.data.join(FOLDER))
            .into_iter()
            .map(Shelf);
        let entries = shelves.rev().filter_map(|shelf| {
            Some(Entry {
                started: shelf.started()?,
                shelf,
                recording: OnceLock::new(),
                snapshots: OnceLock::new(),
            })
        });
        Recordings {
            entries: entries.collect(),
            trace: None,
        }
    }

    /// The recording that made this turn.
    pub fn recording(&mut self, turn: &Turn) -> Option<&Recording> {
        self.entry(turn)?.recording()
    }

    /// The files of `folder`, and perhaps of more, as they were when that recording started.
    pub fn snapshot(&mut self, turn: &Turn, folder: &Path) -> Option<Arc<Snapshot>> {
        let entry = self.entry(turn)?;
        let read = || entry.shelf.get(SNAPSHOTS).unwrap_or_default();
        let mut all = entry.snapshots.get_or_init(read).iter();
        all.find(|one| folder.starts_with(&one.root)).cloned()
    }

    fn entry(&mut self, turn: &Turn) -> Option<&Entry> {
        let time = turn.time.as_ref()?.instant()?;
        let name = &turn.place.file;
        self.trace.take_if(|(known, _)| known != name);
        let resolve = || (name.clone(), resolved(Path::new(&**name)));
        let (_, trace) = self.trace.get_or_insert_with(resolve);
        let all = self.entries.iter();
        all.filter(|entry| entry.started <= time.as_millisecond())
            .find(|entry| entry.recording().is_some_and(|it| it.made(time, trace)))
    }
}

impl Entry {
    fn recording(&self) -> Option<&Recording> {
        let read = || self.shelf.get(RECORDING);
        self.recording.get_or_init(read).as_ref()
    }
}
