//! `e`, `E`, `r` and `L`: which of the workspace's files they mean, and what they do to it.

use super::files::drafted;
use super::{WorkspaceFiles, layers};
use crate::ui::action::Action;
use crate::ui::editor::{Editing, Editor, Ending, OpenDraft, edit_outside, show_the_replay};
use crate::ui::overlays::Page;
use crate::ui::shell::{Intent, Shell};
use crate::ui::viewer::Viewer;
use crate::workspace::{Target, line_of_entry};
use crate::{Error, Result};

pub const NEEDS_WORKSPACE: &str =
    "this needs a workspace: run promptscope inside one, or name it with -w";
pub const NEEDS_WORKSPACE_TO_EDIT: &str = "editing needs a workspace or your sources: run promptscope in your git repository, or use --sources or -w";

pub(super) type WorkspaceDraft = Editing<Target>;

impl WorkspaceFiles {
    /// What the selected section was made from, at the layer that `e` and `r` act on.
    pub fn target_in(&self, viewer: &Viewer) -> Option<Target> {
        let section = viewer.selected()?;
        let sent = section.leaves().filter(|leaf| leaf.is_sent());
        let mut candidates = sent.chain(section.leaves()).chain([section]);
        let target =
            candidates.find_map(|section| self.workspace.target_of(viewer.turn(), section))?;
        match self.workspace.key_of(&target) {
            Some(key) if self.on_workspace_layer => Some(self.workspace.layer(&key.name, None)),
            _ => Some(target),
        }
    }

    /// The file behind the selection, or why there is none.
    pub fn target_or_why(&self, viewer: &Viewer, is_recorded: bool) -> Result<Target, String> {
        let section = viewer.selected().ok_or("nothing is selected")?;
        let advice = if is_recorded {
            "e also edits a file matched with --sources"
        } else {
            "t lists what can be edited"
        };
        self.target_in(viewer).ok_or_else(|| {
            format!(
                "{} comes from {}, not from a file of the workspace; {advice}",
                section.id, section.source.value
            )
        })
    }

    /// `e`, `E` or `r` on the section that is selected in `viewer`. In a file of many entries, the
    /// editor opens at that section's.
    pub fn act_on_section(
        &self,
        action: Action,
        target: Target,
        viewer: &Viewer,
        shell: &mut Shell,
    ) {
        let edits_entry = action == Action::Edit && !target.is_override();
        self.act_on_target(action, target, shell);
        if edits_entry && let Some(section) = viewer.selected().cloned() {
            shell.send(move |editor: &mut Editor, _| {
                editor.go_to_line(|text| line_of_entry(&section, text));
            });
        }
    }

    /// `e`, `E` or `r`.
    pub fn act_on_target(&self, action: Action, target: Target, shell: &mut Shell) {
        let done = match action {
            Action::Edit => self
                .resume(&target)
                .map(|draft| Editor::open(Box::new(draft), shell)),
            Action::EditOutside => self
                .resume(&target)
                .and_then(|draft| edit_outside(Box::new(draft), shell)),
            Action::Reset => self.ask_to_reset(target, shell),
            _ => Ok(()),
        };
        shell.warn_if_failed(done);
    }

    pub fn edit(&self, target: &Target, shell: &mut Shell) {
        self.act_on_target(Action::Edit, target.clone(), shell);
    }

    pub fn switch_layer(&mut self, shell: &mut Shell) {
        self.on_workspace_layer = !self.on_workspace_layer;
        if !self.on_workspace_layer {
            shell.tell("e and r act on the bot's layer again");
        }
        shell.ask(Intent::TemplatesChanged);
    }

    /// Takes note of an edit that has ended, if it was of one of the workspace's files.
    pub fn after_edit(&mut self, editor: &mut Editor, ending: Ending, shell: &mut Shell) {
        let Some(open) = editor.draft_as::<WorkspaceDraft>() else {
            return;
        };
        match ending {
            Ending::Left => self.drafted = drafted(&self.writer, &self.workspace),
            Ending::Unchanged => self.reload(shell),
            Ending::Written => {
                self.reload(shell);
                self.last_edit = Some(open.draft.target.clone());
            }
        }
    }

    /// Edits the same key at the other layer. The typing goes along if both layers began from the
    /// same text. Otherwise it stays behind as a draft.
    pub fn move_to_other_layer(
        &mut self,
        editor: &mut Editor,
        recorded_bot: Option<&str>,
        shell: &mut Shell,
    ) -> Result<()> {
        editor.keep()?;
        let Some(old) = editor.draft_as::<WorkspaceDraft>() else {
            return Ok(());
        };
        let bot = recorded_bot.and_then(|bot| self.workspace.recorded_bot(bot));
        let current = &old.draft.target;
        let target = match current.overridden_key() {
            Some(key) if current.bot().is_some() => self.workspace.layer(key, None),
            Some(key) if bot.is_some() => self.workspace.editable_layer(key, bot),
            _ => {
                return Err(Error::NotApplicable(format!(
                    "{} has no other layer here",
                    current.label()
                )));
            }
        };
        let mut new = self.resume(&target)?;
        if !new.is_changed() && new.start() == old.start() {
            new.set_text(old.text().to_owned());
            new.keep()?;
            old.discard()?;
        }
        self.drafted = drafted(&self.writer, &self.workspace);
        Editor::open(Box::new(new), shell);
        if self.drafted.contains(&old.draft.target) {
            shell.tell(format!(
                "this layer has another text; your typing stays as a draft of {}",
                old.path()
            ));
        } else {
            shell.clear_notice();
        }
        Ok(())
    }

    fn resume(&self, target: &Target) -> Result<WorkspaceDraft> {
        Ok(WorkspaceDraft {
            draft: self.writer.resume(&self.workspace, target)?,
            edits: (*self.writer).clone(),
        })
    }

    fn ask_to_reset(&self, target: Target, shell: &mut Shell) -> Result<()> {
        let beneath = match self.workspace.beneath(&target) {
            Some(beneath) if target.is_override() => beneath,
            _ => {
                return Err(Error::NotApplicable(format!(
                    "{} is not an override, so there is nothing to reset it to",
                    target.label()
                )));
            }
        };
        if !self.workspace.has(&target) {
            let advice = if beneath.target.is_some() {
                "; L switches to that layer"
            } else {
                ""
            };
            return Err(Error::NotApplicable(format!(
                "nothing to reset: there is no {}. The text is from {}{advice}",
                target.path(),
                beneath.source()
            )));
        }
        let page = layers::reset(&self.workspace, &target, &beneath)?;
        shell.open(Page::question(
            format!("Reset {}?", target.label()),
            page,
            move |files: &mut WorkspaceFiles, shell| {
                let reset = files.writer.reset(&target);
                files.after_write(
                    reset.map(|_| format!("reset: removed {}; u undoes it", target.path())),
                    shell,
                );
                show_the_replay(shell);
            },
        ));
        Ok(())
    }
}
