//! `e`, `E`, `r`, `u` and `L`: which file they mean, and resetting it.

use crate::ui::action::Action;
use crate::ui::state::{Choice, Overlay, Screen};
use crate::ui::{App, documents};
use crate::workspace::Target;
use crate::{Error, Result};

impl App {
    pub(super) fn act_on_target(&mut self, action: Action) {
        let done = match action {
            Action::Edit => self.selected_target().map(|target| self.edit(&target)),
            Action::EditOutside => match self.selected_target() {
                Err(_) if self.open_source() => Ok(()),
                target => target.and_then(|target| self.edit_outside(&target)),
            },
            Action::Reset => self
                .selected_target()
                .and_then(|target| self.ask_to_reset(target)),
            Action::Undo => self.undo(),
            Action::SwitchLayer => self.switch_layer(),
            _ => Ok(()),
        };
        if let Err(error) = done {
            self.warn(error);
        }
    }

    /// The selected row of the templates, or what the selected section was made from.
    pub(in crate::ui) fn selected_target(&self) -> Result<Target> {
        if let Some(Overlay::List(list)) = self.overlays.last()
            && let Some(Choice::Edit(target)) = list.selected().map(|item| &item.choice)
        {
            return Ok(target.clone());
        }
        let refuse = |why: &str| Error::NotApplicable(why.to_owned());
        let no_workspace = "editing needs a workspace: run promptscope inside one, or name it with -w. With --sources, E opens a matched file";
        let (author, view) = (
            self.author.as_ref().ok_or_else(|| refuse(no_workspace))?,
            self.view(),
        );
        let section = view
            .tree
            .selected()
            .ok_or_else(|| refuse("nothing is selected"))?;
        let of = |section| author.workspace.target_of(&view.turn, section);
        let inside = || {
            section
                .leaves()
                .filter(|leaf| leaf.is_sent())
                .chain(section.leaves())
                .find_map(|leaf| of(leaf))
        };
        let own = inside().or_else(|| of(section));
        own.map(|target| author.at_layer(target)).ok_or_else(|| {
            let advice = if self.screen == Screen::Workspace {
                "; t lists what can be edited"
            } else {
                "; E opens a file matched with --sources"
            };
            refuse(&format!(
                "{} comes from {}, not from a file of the workspace{advice}",
                section.id, section.source.value
            ))
        })
    }

    fn switch_layer(&mut self) -> Result<()> {
        let author = self.author()?;
        author.on_workspace_layer = !author.on_workspace_layer;
        if !author.on_workspace_layer {
            self.tell("e and r act on the bot's layer again");
        }
        self.refresh_templates();
        Ok(())
    }

    fn ask_to_reset(&mut self, target: Target) -> Result<()> {
        let workspace = &self.author()?.workspace;
        let Some(beneath) = workspace.beneath(&target).filter(|_| target.is_override()) else {
            return Err(Error::NotApplicable(format!(
                "{} is not an override, so there is nothing to reset it to",
                target.label()
            )));
        };
        if !workspace.has(&target) {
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
        let page = documents::reset(workspace, &target, &beneath)?;
        self.overlays.push(Overlay::question(
            format!("Reset {}?", target.label()),
            page,
            Choice::Reset(target),
        ));
        Ok(())
    }

    pub(super) fn reset(&mut self, target: &Target) {
        let reset = self.author().and_then(|author| author.writer.reset(target));
        self.reload();
        self.report(reset.map(|_| format!("reset: removed {}; u undoes it", target.path())));
        self.show_the_replay();
    }

    fn undo(&mut self) -> Result<()> {
        let author = self.author()?;
        let undone = author.writer.undo()?;
        self.reload();
        self.author()?.last_edit = None;
        self.tell(format!("undid the {} of {}", undone.action, undone.path));
        Ok(())
    }
}
