//! Creating bots, scenarios and skills, the switches, and publishing.

use super::WorkspaceScreen;
use crate::replay::{Guard, capture};
use crate::ui::overlays::Page;
use crate::ui::shell::Shell;
use crate::ui::viewer::Viewer;
use crate::ui::widgets::Document;
use crate::workspace::{SYSTEM_TOOL, Selection};
use crate::{Error, Result};

impl WorkspaceScreen {
    pub(super) fn create_bot(&mut self, id: &str, shell: &mut Shell) -> Result<()> {
        let mode = self.assembly().map_or("session", |assembly| &assembly.mode);
        self.writer.create_bot(id, mode)?;
        self.reload(shell);
        self.select(
            Selection {
                bot: Some(id.into()),
                ..Selection::default()
            },
            None,
            shell,
        );
        shell.tell(format!(
            "created bots/{id}/bot.toml; t lists it with the bot's templates"
        ));
        Ok(())
    }

    pub(super) fn create_scenario(&mut self, name: &str, shell: &mut Shell) -> Result<()> {
        let target = self
            .writer
            .create_scenario(name, self.selection.bot.as_deref(), None)?;
        let selection = Selection {
            scenario: Some(name.into()),
            ..self.selection.clone()
        };
        self.reload(shell);
        self.select(selection, None, shell);
        self.edit(&target, shell);
        Ok(())
    }

    pub(super) fn create_skill(&mut self, name: &str, shell: &mut Shell) -> Result<()> {
        let target = self.writer.create_skill(name)?;
        self.reload(shell);
        self.edit(&target, shell);
        Ok(())
    }

    pub(super) fn is_group_chat(&self) -> bool {
        let scenario = self.workspace.inputs(&self.selection);
        scenario.is_ok_and(|scenario| scenario.group)
    }

    /// Changes what is shown, and no file.
    pub(super) fn toggle_group_chat(&mut self, shell: &mut Shell) {
        let is_on = !self.is_group_chat();
        let selection = Selection {
            group: Some(is_on),
            ..self.selection.clone()
        };
        self.select(selection, None, shell);
        let state = if is_on { "on" } else { "off" };
        shell.tell(format!(
            "group chat is {state} in this view; no file has changed"
        ));
    }

    pub(super) fn ask_to_publish(&self, shell: &mut Shell) {
        let effect = "This writes a new salt to promptscope.toml. Every bot in persona mode gets a new \
                      suffix for its context tags, so its cached prompt is sent afresh.";
        shell.open(Page::question(
            "Publish?",
            Document::remark(effect),
            |screen: &mut WorkspaceScreen, shell| {
                let published = screen.writer.publish();
                let done = "drew a new salt in promptscope.toml; u undoes it";
                screen.after_write(published.map(|()| done.to_owned()), shell);
            },
        ));
    }

    /// Saves a recorded turn as a scenario that tests the selected section.
    pub fn save_as_scenario(&mut self, viewer: &Viewer, shell: &mut Shell) -> Result<()> {
        let Some(section) = viewer.selected().filter(|section| section.is_leaf()) else {
            return Err(Error::NotApplicable(
                "select the one section that the scenario should test".into(),
            ));
        };
        let guard = Guard::suggested(&self.workspace, viewer.turn(), section);
        let captured = capture(
            &self.workspace,
            viewer.turn(),
            section,
            guard,
            &shell.setup.models,
        )?;
        let target = self
            .writer
            .create_scenario(&captured.name, None, Some(&captured.text))?;
        let today = match (captured.failures.first(), guard) {
            (Some(why), _) => format!("fails until that is fixed: {why}"),
            (None, Guard::Fixed) => "passes now, and fails with the recorded template".to_owned(),
            (None, _) => "passes already, so this workspace does not show a fault; to guard an edit, make it first".to_owned(),
        };
        self.reload(shell);
        shell.tell(format!(
            "saved {}, which expects that {} {}. It {today}",
            target.path(),
            section.id,
            guard.describe()
        ));
        Ok(())
    }

    pub(super) fn toggle_advanced(&self) -> Result<String> {
        let id = self.chosen_bot()?;
        let bot = self.workspace.bot(id)?;
        self.writer.set_advanced(id, !bot.advanced)?;
        if bot.advanced {
            return Ok(format!(
                "advanced mode is off for {id}; advanced.md is kept"
            ));
        }
        Ok(match bot.mode() {
            "persona" => format!("advanced mode is on for {id}: e edits the whole prompt"),
            mode => format!(
                "advanced mode is on for {id}, but it only applies in persona mode, not in {mode}"
            ),
        })
    }

    pub(super) fn toggle_system_tool(&self) -> Result<String> {
        let id = self.chosen_bot()?;
        let bot = self.workspace.bot(id)?;
        if !bot.advanced {
            return Err(Error::NotApplicable(format!(
                "{SYSTEM_TOOL} is always on outside advanced mode; A turns that on"
            )));
        }
        let is_on = !bot.has_system_tool();
        self.writer.set_system_tool(id, is_on)?;
        Ok(format!(
            "{SYSTEM_TOOL} is {} for {id}",
            if is_on { "on" } else { "off" }
        ))
    }

    pub(super) fn chosen_bot(&self) -> Result<&str> {
        self.selection
            .bot
            .as_deref()
            .ok_or_else(|| Error::NotApplicable("pick a bot first, with b".into()))
    }
}
