//! `u`, `U` and `H` for the sources. Each folder has a history of its own, and so has a workspace.

use super::SourceFiles;
use super::editing::Place;
use crate::edit::{Direction, Edits};
use crate::model::Source;
use crate::ui::action::Action;
use crate::ui::shell::Shell;
use crate::ui::workspace::history;
use crate::workspace::{Workspace, Writer, edits_of_sources, histories, next_to_step};

impl SourceFiles {
    /// Lists all folders, or steps in the one that was changed last. False if that is the workspace.
    pub fn act_on_history(
        &mut self,
        action: Action,
        workspace: Option<&Workspace>,
        shell: &mut Shell,
    ) -> bool {
        let mut sources = edits_of_sources(&shell.setup.sources, &shell.setup.folders);
        let own = workspace.map(|it| Writer::edits_in(it.root(), &shell.setup.folders));
        let is_workspace = |edits: &Edits| workspace.is_some_and(|it| it.root() == &**edits.root());
        sources.retain(|edits| !is_workspace(edits));
        if sources.is_empty() {
            return false;
        }
        let folders = own.into_iter().chain(sources).collect();
        let direction = match action {
            Action::EditHistory => {
                list(folders, is_workspace, shell);
                return true;
            }
            Action::Redo => Direction::Redo,
            _ => Direction::Undo,
        };
        let Some(edits) = next_to_step(folders, direction).filter(|it| !is_workspace(it)) else {
            return false;
        };
        let step = edits.preview(direction);
        history::confirm(step, shell, move |files: &mut SourceFiles, step, shell| {
            let taken = edits.take(step);
            files.take_own_change();
            history::report(direction, taken, shell);
        });
        true
    }
}

fn list(folders: Vec<Edits>, is_workspace: impl Fn(&Edits) -> bool, shell: &mut Shell) {
    let entries = histories(folders).into_iter().flat_map(|(edits, changes)| {
        if is_workspace(&edits) {
            return history::workspace_entries(changes);
        }
        let root = edits.root().clone();
        history::entries(changes, move |path, shell| {
            let place = Place::new(root.clone(), path, Source::file(path, None));
            let opened = place.edit(None, shell);
            shell.warn_if_failed(opened);
        })
    });
    history::open_list(entries.collect(), shell);
}
