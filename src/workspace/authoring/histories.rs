//! The undo histories of several folders. Each has its own, and a step is taken in the one that was
//! changed last.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::Timestamp;

use super::Writer;
use crate::config::Folders;
use crate::edit::{Change, Direction, Edits};

/// A folder with its changes, newest first.
pub struct History {
    pub edits: Edits,
    pub changes: Vec<Change>,
}

impl History {
    /// The folders in the order in which they are stepped in. On a tie, they stay in theirs.
    pub fn of_all(folders: impl IntoIterator<Item = Edits>, direction: Direction) -> Vec<History> {
        let read = |edits: Edits| History {
            changes: edits.history(),
            edits,
        };
        let mut all: Vec<_> = folders.into_iter().map(read).collect();
        all.sort_by_key(|history| Reverse(history.time_of_next(direction)));
        all
    }

    /// When the change that a step in this direction would take was last made or undone.
    fn time_of_next(&self, direction: Direction) -> Option<Timestamp> {
        let next = match direction {
            Direction::Undo => self.changes.iter().find(|change| !change.is_undone),
            Direction::Redo => self.changes.iter().rfind(|change| change.is_undone),
        };
        next?.time
    }
}

/// The history and the drafts of each folder of the sources.
pub fn edits_of_sources(sources: &[PathBuf], folders: &Folders) -> Vec<Edits> {
    let folder_of = |named: &PathBuf| {
        let path = named.canonicalize().ok()?;
        Some(if path.is_file() {
            path.parent()?.to_owned()
        } else {
            path
        })
    };
    let roots: BTreeSet<PathBuf> = sources.iter().filter_map(folder_of).collect();
    let edits = roots.iter().map(|root| Writer::edits_in(root, folders));
    edits.collect()
}
