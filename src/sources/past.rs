//! What a folder of sources held when a call was made.
//!
//! If `record` made the call on this machine, it kept the files. Otherwise the user may name their
//! revision. Otherwise all that is known is the commits that were made around the call.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rustc_hash::{FxHashMap, FxHashSet};

use super::file::Dated;
use super::walk::Folder;
use crate::Result;
use crate::config::Folders;
use crate::edit::Edits;
use crate::kept::{Recordings, Snapshot, Then};
use crate::model::rewrite::Same;
use crate::model::{Encoding, SourceFile, Turn};
use crate::repository::git;

/// How many commits of one second are looked at. Git does not say which came before a call.
const MOST_IN_A_SECOND: usize = 4;
/// How many of the texts that our own saves replaced are matched.
const MOST_REPLACED: usize = 50;
/// How many files that have gone are compared with how many new ones.
const MOST_MOVES: usize = 200;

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
    pub snapshot: Arc<Snapshot>,
    /// Only the files that may differ from today's, by their paths below the folder.
    pub files: BTreeMap<String, Then<Arc<SourceFile>>>,
}

/// What says that a call was made in a [`State`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Witness {
    Recording,
    /// The user named its commit.
    Base,
    /// Its commit was made around the call.
    Time,
}

pub struct Past {
    pub folder: Folder,
    data: Folders,
    recordings: Recordings,
    base: Option<Arc<Snapshot>>,
    /// The newest first. Empty outside a repository.
    commits: Vec<(Arc<Snapshot>, SystemTime)>,
    /// `None` for one that git no longer has.
    states: FxHashMap<Same<Snapshot>, Option<Arc<State>>>,
}

impl Past {
    /// One for each folder. Fails if the base is no revision.
    pub fn of(sources: &Sources) -> Result<Vec<Past>> {
        let of_folder = |folder: Folder| {
            let snapshot = |commit| Arc::new(Snapshot::of_commit(&folder.root, commit));
            let base = sources.base.as_ref();
            let base = base.map(|base| git::commit(&folder.root, base));
            // Sources need not be in a repository, and git need not be installed.
            let commits = git::history(&folder.root).unwrap_or_default().into_iter();
            Ok(Past {
                data: sources.folders.clone(),
                recordings: Recordings::of(&sources.folders),
                base: base.transpose()?.map(snapshot),
                commits: commits.map(|(id, time)| (snapshot(id), time)).collect(),
                states: FxHashMap::default(),
                folder,
            })
        };
        let folders = Folder::all(&sources.paths)?;
        folders.into_iter().map(of_folder).collect()
    }

    /// What our own saves replaced and when they did, the newest first.
    pub fn replaced(&self) -> Vec<Dated> {
        let edits = Edits::new(&self.folder.root, &self.data);
        let texts = edits.earlier_texts(|path| self.folder.admits(path));
        let dated = texts.take(MOST_REPLACED).filter_map(|earlier| {
            let text = self.folder.file(&earlier.path).with_bytes(&earlier.bytes)?;
            Some((Arc::new(text), earlier.replaced.and_then(system_time)))
        });
        dated.collect()
    }

    /// The states that the folder may have had at the turn's call, the likeliest first.
    pub fn states(&mut self, turn: &Turn) -> Vec<Arc<State>> {
        let snapshot = self.recordings.snapshot(turn, &self.folder.root);
        if let Some(kept) = snapshot.and_then(|it| self.state(it, Witness::Recording)) {
            return vec![kept];
        }
        let (snapshots, witness) = match &self.base {
            Some(base) => (vec![base.clone()], Witness::Base),
            None => (self.commits_around(time_of(turn)), Witness::Time),
        };
        let all = snapshots.into_iter();
        all.filter_map(|it| self.state(it, witness)).collect()
    }

    /// The last one before the call, the first after it, which may hold what was not committed then,
    /// and the newest.
    fn commits_around(&self, call: SystemTime) -> Vec<Arc<Snapshot>> {
        let made = || self.commits.iter().map(|(_, made)| *made);
        let after = made().take_while(|made| *made > call).count();
        let is_in_its_second = |made: &SystemTime| *made + Duration::from_secs(1) > call;
        let unsure = made().skip(after).take_while(is_in_its_second).count();
        let around = after.saturating_sub(1)..=after + unsure.min(MOST_IN_A_SECOND);
        let places = around.rev().chain([0]);
        places
            .filter_map(|at| Some(self.commits.get(at)?.0.clone()))
            .collect()
    }

    fn state(&mut self, snapshot: Arc<Snapshot>, witness: Witness) -> Option<Arc<State>> {
        let folder = &self.folder;
        let known = self.states.entry(Same::of(&snapshot)).or_insert_with(|| {
            let changes = snapshot.changes(&folder.root, |path| folder.admits(path));
            let files = changes.ok()?.into_iter().map(|(path, then)| {
                let then = match then {
                    Then::Held(bytes) => {
                        decoded(folder, &path, &bytes).map_or(Then::Lost, Then::Held)
                    }
                    Then::Absent => Then::Absent,
                    Then::Lost => Then::Lost,
                    Then::Untracked => Then::Untracked,
                };
                (path, then)
            });
            let mut files = files.collect();
            follow_moves(folder, &mut files);
            Some(Arc::new(State {
                witness,
                snapshot,
                files,
            }))
        });
        known.clone()
    }
}

/// Gives a new file the earlier text of one that has gone, if it has most of that one's lines. Text is
/// then matched to where it lies today.
fn follow_moves(folder: &Folder, files: &mut BTreeMap<String, Then<Arc<SourceFile>>>) {
    let gone = files.values().filter_map(|then| match then {
        Then::Held(text) if text.modified().is_none() => Some(text.clone()),
        _ => None,
    });
    let gone: Vec<Arc<SourceFile>> = gone.take(MOST_MOVES).collect();
    let is_new = |then: &Then<_>| matches!(then, Then::Absent | Then::Untracked);
    let new = files
        .iter()
        .filter(|(_, then)| !gone.is_empty() && is_new(then));
    let new = new.filter_map(|(path, _)| folder.file(path).on_disk());
    let mut new: Vec<SourceFile> = new.take(MOST_MOVES).collect();
    for old in gone {
        let lines: FxHashSet<&str> = old.text.lines().filter(|it| !it.is_empty()).collect();
        let shared = |file: &SourceFile| file.text.lines().filter(|it| lines.contains(it)).count();
        let counts = new.iter().map(shared).enumerate();
        let best = counts.max_by_key(|(_, count)| *count);
        if let Some((index, _)) = best.filter(|(_, count)| 2 * count > lines.len()) {
            let moved = SourceFile {
                text: old.text.clone(),
                encoding: old.encoding,
                ..new.swap_remove(index)
            };
            files.insert(old.path.clone(), Then::Lost);
            files.insert(moved.path.clone(), Then::Held(Arc::new(moved)));
        }
    }
}

fn decoded(folder: &Folder, path: &str, bytes: &[u8]) -> Option<Arc<SourceFile>> {
    let mut file = folder.file(path).with_bytes(bytes)?;
    if let Some(today) = file.on_disk()
        && today.encoding != file.encoding
        && git::converts(&folder.root, path)
    {
        file.encoding = Encoding {
            byte_order_mark: file.encoding.byte_order_mark,
            ..today.encoding
        };
    }
    Some(Arc::new(file))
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

fn system_time(time: jiff::Timestamp) -> Option<SystemTime> {
    let since = Duration::from_millis(time.as_millisecond().try_into().ok()?);
    SystemTime::UNIX_EPOCH.checked_add(since)
}
