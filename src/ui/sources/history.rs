//! `u`, `U` and `H` for the sources. Each folder has a history of its own, and so has a workspace.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::Timestamp;

use super::SourceFiles;
use super::editing::Place;
use crate::config::Folders;
use crate::edit::{Change, Direction, Edits};
use crate::model::Source;
use crate::ui::action::Action;
use crate::ui::shell::Shell;
use crate::ui::workspace::history;
use crate::workspace::{Workspace, Writer};

impl SourceFiles {
    /// Lists all folders, or steps in the one that was changed last. False if that is the workspace.
    pub fn act_on_history(
        &mut self,
        action: Action,
        workspace: Option<&Workspace>,
        shell: &mut Shell,
    ) -> bool {
        let folders = histories(&shell.setup.sources, &shell.setup.folders);
        if action == Action::EditHistory && !folders.is_empty() {
            list_all(folders, workspace, shell);
            return true;
        }
        let direction = if action == Action::Redo {
            Direction::Redo
        } else {
            Direction::Undo
        };
        let folders = folders.into_iter();
        let folders = folders.map(|edits| (time_of_next(&edits.history(), direction), edits));
        let Some((time, edits)) = folders.max_by_key(|(time, _)| *time) else {
            return false;
        };
        if let Some(workspace) = workspace
            && time
                <= time_of_next(
                    &Writer::new(workspace, &shell.setup.folders).history(),
                    direction,
                )
        {
            return false;
        }
        let step = edits.preview(direction);
        history::confirm(step, shell, move |files: &mut SourceFiles, step, shell| {
            let taken = edits.take(step);
            files.take_own_change();
            history::report(direction, taken, shell);
        });
        true
    }
}

/// The history and the drafts of each folder of the sources.
pub(super) fn histories(sources: &[PathBuf], folders: &Folders) -> Vec<Edits> {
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

/// Folder by folder, first the one that `u` would act on.
fn list_all(mut folders: Vec<Edits>, workspace: Option<&Workspace>, shell: &mut Shell) {
    let mut lists = Vec::new();
    if let Some(workspace) = workspace {
        let writer = Writer::new(workspace, &shell.setup.folders);
        folders.retain(|edits| edits.root() != writer.root());
        let changes = writer.history();
        let last_changed = time_of_next(&changes, Direction::Undo);
        lists.push((last_changed, history::workspace_entries(changes)));
    }
    for edits in folders {
        let root = edits.root().clone();
        let changes = edits.history();
        let last_changed = time_of_next(&changes, Direction::Undo);
        let entries = history::entries(changes, move |path, shell| {
            let place = Place::new(root.clone(), path, Source::file(path, None));
            let opened = place.edit(None, shell);
            shell.warn_if_failed(opened);
        });
        lists.push((last_changed, entries));
    }
    lists.sort_by_key(|(time, _)| Reverse(*time));
    let entries = lists.into_iter().flat_map(|(_, entries)| entries);
    history::open_list(entries.collect(), shell);
}

/// When the change that a step in this direction would take was last made or undone.
fn time_of_next(history: &[Change], direction: Direction) -> Option<Timestamp> {
    let next = match direction {
        Direction::Undo => history.iter().find(|change| !change.is_undone),
        Direction::Redo => history.iter().rfind(|change| change.is_undone),
    };
    next?.time
}
