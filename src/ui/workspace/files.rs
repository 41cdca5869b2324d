//! The workspace's files: reading them again when they change, and what is known of edits to them.

use crate::Result;
use crate::edit::Direction;
use crate::ui::action::Action;
use crate::ui::editor::draft_reminder;
use crate::ui::overlays::Overlays;
use crate::ui::shell::{Intent, Shell};
use crate::ui::viewer::Viewer;
use crate::workspace::{Target, Watcher, Workspace, Writer};

/// Every change to the files goes through this, from either screen.
pub struct WorkspaceFiles {
    pub(super) workspace: Workspace,
    pub(super) writer: Writer,
    /// What has a kept draft, newest first.
    pub(super) drafted: Vec<Target>,
    /// Whether `e` and `r` act on the workspace's layer rather than the bot's.
    pub(super) on_workspace_layer: bool,
    /// What was edited last, so that the banner can say if that changed nothing here.
    pub(super) last_edit: Option<Target>,
    /// Watching lasts as long as this is held.
    _watcher: Option<Watcher>,
}

impl WorkspaceFiles {
    pub(super) fn open(workspace: Workspace, shell: &mut Shell) -> WorkspaceFiles {
        let writer = Writer::new(&workspace, &shell.setup.folders);
        let post = shell.jobs.post();
        // Reload rather than take the watcher's copy, which may be older than ours.
        let watcher = workspace.watch(move |_| {
            post.send(WorkspaceFiles::reload);
        });
        WorkspaceFiles {
            drafted: drafted(&writer, &workspace),
            workspace,
            writer,
            on_workspace_layer: false,
            last_edit: None,
            _watcher: watcher.inspect_err(|error| shell.warn(error)).ok(),
        }
    }

    /// `u`, `U`, `H` and `L`, which need no selection. False for any other action.
    pub fn act(&mut self, action: Action, shell: &mut Shell) -> bool {
        match action {
            Action::Undo => self.step_in_history(Direction::Undo, shell),
            Action::Redo => self.step_in_history(Direction::Redo, shell),
            Action::EditHistory => self.open_history(shell),
            Action::SwitchLayer => self.switch_layer(shell),
            _ => return false,
        }
        true
    }

    /// Reads the workspace again, after we or somebody else changed it.
    pub(super) fn reload(&mut self, shell: &mut Shell) {
        let now = self.workspace.reload();
        if let Some(changed) = changed_override(&self.workspace, &now) {
            self.last_edit = Some(changed);
        }
        self.workspace = now;
        self.drafted = drafted(&self.writer, &self.workspace);
        shell.ask(Intent::WorkspaceChanged);
        shell.ask(Intent::TemplatesChanged);
    }

    pub(super) fn after_write(&mut self, written: Result<String>, shell: &mut Shell) {
        self.reload(shell);
        shell.report(written);
        shell.warn_if_unrecorded(self.writer.take_unrecorded());
    }

    /// Warns that `e` and `r` now reach every bot.
    pub fn layer_warning(&self, viewer: &Viewer, overlays: &Overlays) -> Option<String> {
        if !self.on_workspace_layer {
            return None;
        }
        let mut warning = "On the workspace's layer (L leaves it)".to_owned();
        if let Some(target) =
            super::templates::selected(overlays).or_else(|| self.target_in(viewer))
            && target.is_override()
        {
            warning += &format!(
                ": {} {}",
                target.path(),
                self.workspace.impact(&target).reach()
            );
        }
        Some(warning)
    }

    pub fn draft_reminder(&self) -> Option<String> {
        let target = self.drafted.first()?;
        let gone = self.workspace.missing_owner(target);
        let advice = gone.map(|bot| format!("Its bot is gone; a bot named {bot} gets it back."));
        Some(draft_reminder(&target.path(), advice.as_deref()))
    }
}

pub(super) fn drafted(writer: &Writer, workspace: &Workspace) -> Vec<Target> {
    writer
        .live_drafts(workspace)
        .into_iter()
        .map(|draft| draft.target)
        .collect()
}

/// An override whose text differs between two readings of a workspace.
fn changed_override(before: &Workspace, now: &Workspace) -> Option<Target> {
    // The files of a bot that is renamed or brought back have not been edited.
    let known = now.bots().iter().filter(|bot| before.bot(&bot.id).is_ok());
    let bots = known.map(|bot| Some(&*bot.id));
    for bot in [None].into_iter().chain(bots) {
        for key in now.keys() {
            let own_text = |workspace: &Workspace| {
                let layers = workspace.layers(key, bot);
                if bot.is_some() {
                    layers.bot
                } else {
                    layers.workspace
                }
            };
            let text = own_text(now);
            if text.is_some() && text != own_text(before) {
                return Some(now.layer(&key.name, bot));
            }
        }
    }
    None
}
