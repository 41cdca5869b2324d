//! What a folder of sources held when a call was made.
//!
//! If `record` made the call on this machine, it kept the files. Otherwise the user may name their
//! revision. Otherwise all that is known is the commits that were made around the call.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::walk::Folder;
use crate::Result;
use crate::config::Folders;
use crate::kept::{Recordings, Snapshot, Then};
use crate::model::{Encoding, SourceFile, Turn};
use crate::repository::{git, path_below};

/// How many commits of one second are looked at. Git does not say which came before a call.
const MOST_IN_A_SECOND: usize = 4;

/// The folders of the user's own files, and where their past is told.
#[derive(Clone)]
pub struct Sources {
    pub paths: Vec<PathBuf>,
    /// The revision that the user says the trace was recorded with.
    pub base: Option<String>,
    pub folders: Folders,
}

/// A folder at an earlier time.
pub struct State {
    pub witness: Witness,
    /// Only the files that may differ from today's, by their paths below the folder.
    pub files: BTreeMap<String, Then<Arc<SourceFile>>>,
}

/// What tells of a [`State`].
#[derive(Clone)]
pub enum Witness {
    Recording(Arc<Snapshot>),
    /// The commit that the user named.
    Base(String),
    Commit(String),
}

pub struct Past {
    pub folder: Folder,
    recordings: Recordings,
    base: Option<String>,
    /// The newest first. Empty outside a repository.
    commits: Vec<(String, SystemTime)>,
    /// Each witness that was asked, with its answer if it had one.
    asked: Vec<(Witness, Option<Arc<State>>)>,
}

impl Past {
    /// One for each folder. Fails if the base is no revision.
    pub fn of(sources: &Sources) -> Result<Vec<Past>> {
        let of_folder = |folder: Folder| {
            let base = sources.base.as_ref();
            Ok(Past {
                recordings: Recordings::of(&sources.folders),
                base: base
                    .map(|base| git::commit(&folder.root, base))
                    .transpose()?,
                // Sources need not be in a repository, and git need not be installed.
                commits: git::history(&folder.root).unwrap_or_default(),
                asked: Vec::new(),
                folder,
            })
        };
        Folder::all(&sources.paths)?
            .into_iter()
            .map(of_folder)
            .collect()
    }

    /// The states that the folder may have had at the turn's call, the likeliest first.
    pub fn states(&mut self, turn: &Turn) -> Vec<Arc<State>> {
        let snapshot = self.recordings.snapshot(turn, &self.folder.root);
        if let Some(kept) = snapshot.and_then(|it| self.state(Witness::Recording(it))) {
            return vec![kept];
        }
        let witnesses = match &self.base {
            Some(base) => vec![Witness::Base(base.clone())],
            None => self.commits_around(time_of(turn)),
        };
        let states = witnesses.into_iter().filter_map(|it| self.state(it));
        states.collect()
    }

    /// The last one before the call and the first after it, which may hold what was not committed
    /// then, and the newest.
    fn commits_around(&self, call: SystemTime) -> Vec<Witness> {
        let made = || self.commits.iter().map(|(_, made)| *made);
        let after = made().take_while(|made| *made > call).count();
        let is_in_its_second = |made: &SystemTime| *made + Duration::from_secs(1) > call;
        let unsure = made().skip(after).take_while(is_in_its_second).count();
        let around = after.saturating_sub(1)..=after + unsure.min(MOST_IN_A_SECOND);
        let commits = around
            .rev()
            .chain([0])
            .filter_map(|at| self.commits.get(at));
        commits.map(|(id, _)| Witness::Commit(id.clone())).collect()
    }

    fn state(&mut self, witness: Witness) -> Option<Arc<State>> {
        if let Some((_, known)) = self.asked.iter().find(|(asked, _)| asked.is(&witness)) {
            return known.clone();
        }
        let state = self.read(&witness).ok().map(Arc::new);
        self.asked.push((witness, state.clone()));
        state
    }

    fn read(&self, witness: &Witness) -> Result<State> {
        let root = &*self.folder.root;
        let mut changes = BTreeMap::new();
        match witness {
            Witness::Recording(snapshot) => {
                for (place, then) in snapshot.changes(root)? {
                    changes.extend(path_below(root, &place).map(|path| (path, then)));
                }
            }
            Witness::Base(commit) | Witness::Commit(commit) => {
                let untracked = git::untracked(root)?.into_iter();
                changes.extend(untracked.map(|path| (path, Then::Untracked)));
                let mut changed = git::changed(root, commit)?;
                changed.retain(|path| self.folder.admits(path));
                let mut blobs = git::blobs(root, commit, &changed)?;
                for path in changed {
                    let then = blobs.remove(&path).map_or(Then::Absent, Then::Held);
                    changes.insert(path, then);
                }
            }
        }
        changes.retain(|path, _| self.folder.admits(path));
        let decoded = changes.into_iter().map(|(path, then)| {
            let then = match then {
                Then::Held(bytes) => self.decoded(&path, &bytes).map_or(Then::Lost, Then::Held),
                Then::Absent => Then::Absent,
                Then::Lost => Then::Lost,
                Then::Untracked => Then::Untracked,
            };
            (path, then)
        });
        Ok(State {
            witness: witness.clone(),
            files: decoded.collect(),
        })
    }

    fn decoded(&self, path: &str, bytes: &[u8]) -> Option<Arc<SourceFile>> {
        let mut file = self.folder.file(path).with_bytes(bytes)?;
        if let Some(today) = file.on_disk()
            && today.encoding != file.encoding
            && git::converts(&self.folder.root, path)
        {
            file.encoding = Encoding {
                byte_order_mark: file.encoding.byte_order_mark,
                ..today.encoding
            };
        }
        Some(Arc::new(file))
    }
}

impl Witness {
    fn is(&self, other: &Witness) -> bool {
        match (self, other) {
            (Witness::Recording(a), Witness::Recording(b)) => Arc::ptr_eq(a, b),
            (Witness::Base(a), Witness::Base(b)) | (Witness::Commit(a), Witness::Commit(b)) => {
                a == b
            }
            _ => false,
        }
    }
}

/// When the call was made or, if that was not recorded, when its log was last written. A time in
/// whole seconds is not rounded up: an edit that is wrongly taken to come after the call is at worst
/// refused, while one that is wrongly taken to come before it is ignored.
pub fn time_of(turn: &Turn) -> SystemTime {
    let time = match turn.time.as_ref().and_then(|time| time.instant()) {
        Some(instant) => system_time(instant),
        None => {
            let log = Path::new(&*turn.place.file).metadata();
            log.and_then(|log| log.modified()).ok()
        }
    };
    time.unwrap_or_else(SystemTime::now)
}

pub fn system_time(time: jiff::Timestamp) -> Option<SystemTime> {
    let since = Duration::from_millis(time.as_millisecond().try_into().ok()?);
    SystemTime::UNIX_EPOCH.checked_add(since)
}
