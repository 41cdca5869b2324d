//! `u`, `U` and `H` for the sources. Each folder has a history of its own, and so has a workspace.

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;

use super::SourceFiles;
use super::editing::Place;
use crate::edit::{Change, Direction};
use crate::model::Source;
use crate::ui::action::Action;
use crate::ui::shell::Shell;
use crate::ui::workspace::history;
use crate::workspace::{Workspace, Writer};

impl SourceFiles {
    /// Acts on the folder that was changed last. False if that is the workspace.
    pub fn act_on_history(
        &mut self,
        action: Action,
        workspace: Option<&Workspace>,
        shell: &mut Shell,
    ) -> bool {
        let direction = if action == Action::Redo {
            Direction::Redo
        } else {
            Direction::Undo
        };
        let folders = shell.setup.sources.iter().filter_map(|named| {
            let path = named.canonicalize().ok()?;
            let root: Arc<Path> = if path.is_file() {
                path.parent()?.into()
            } else {
                path.into()
            };
            let edits = Writer::edits_in(&root, &shell.setup.folders);
            Some((time_of_next(&edits.history(), direction), root, edits))
        });
        let Some((time, root, edits)) = folders.max_by_key(|(time, ..)| *time) else {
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
        if action == Action::EditHistory {
            history::open_list(edits.history(), shell, move |path, shell| {
                let place = Place::new(root.clone(), path, Source::file(path, None));
                let opened = place.edit(None, shell);
                shell.warn_if_failed(opened);
            });
            return true;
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

/// When the change that a step in this direction would take was last made or undone.
fn time_of_next(history: &[Change], direction: Direction) -> Option<Timestamp> {
    let next = match direction {
        Direction::Undo => history.iter().find(|change| !change.is_undone),
        Direction::Redo => history.iter().rfind(|change| change.is_undone),
    };
    next?.time
}
