//! The undo histories of several folders. Each has its own, and a step is taken in the one that was
//! changed last.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::Timestamp;

use super::Writer;
use crate::config::Folders;
use crate::edit::{Change, Direction, Edits};
use crate::text::folder_of;

/// The folder in which a step in this direction is taken. On a tie, it is the first.
pub fn next_to_step(mut folders: Vec<Edits>, direction: Direction) -> Option<Edits> {
    // A lone folder's history need not be read.
    if folders.len() == 1 {
        return folders.pop();
    }
    let latest = |edits: &Edits| Reverse(time_of_next(&edits.history(), direction));
    folders.into_iter().min_by_key(latest)
}

/// Each folder with its changes, in the order in which they would be undone.
pub fn histories(folders: Vec<Edits>) -> Vec<(Edits, Vec<Change>)> {
    let read = |edits: Edits| {
        let changes = edits.history();
        (edits, changes)
    };
    let mut all: Vec<_> = folders.into_iter().map(read).collect();
    all.sort_by_key(|(_, changes)| Reverse(time_of_next(changes, Direction::Undo)));
    all
}

/// When the change that a step in this direction would take was last made or undone.
fn time_of_next(changes: &[Change], direction: Direction) -> Option<Timestamp> {
    let next = match direction {
        Direction::Undo => changes.iter().find(|change| !change.is_undone),
        Direction::Redo => changes.iter().rfind(|change| change.is_undone),
    };
    next?.time
}

/// The history and the drafts of each folder of the sources.
pub fn edits_of_sources(sources: &[PathBuf], folders: &Folders) -> Vec<Edits> {
    let root_of = |named: &PathBuf| Some(folder_of(&named.canonicalize().ok()?).to_owned());
    let roots: BTreeSet<PathBuf> = sources.iter().filter_map(root_of).collect();
    let edits = roots.iter().map(|root| Writer::edits_in(root, folders));
    edits.collect()
}
