//! Creating bots, scenarios and skills, and publishing.

use super::{WorkspaceFiles, select};
use crate::replay::{Guard, capture};
use crate::ui::overlays::{LinePrompt, Page};
use crate::ui::shell::Shell;
use crate::ui::viewer::Viewer;
use crate::ui::widgets::Document;
use crate::workspace::Selection;
use crate::{Error, Result};

/// The new bot starts in `mode`.
pub(super) fn ask_for_bot(mode: String, shell: &mut Shell) {
    let create = move |files: &mut WorkspaceFiles, id: &str, shell: &mut Shell| {
        files.writer.create_bot(id, &mode)?;
        let done = format!("created bots/{id}/bot.toml; c changes its settings");
        files.after_write(Ok(done), shell);
        let selection = Selection {
            bot: Some(id.into()),
            ..Selection::default()
        };
        select(selection, None, shell);
        Ok(())
    };
    shell.open(LinePrompt::new("Name of the new bot", "", create));
}

pub(super) fn ask_for_scenario(mut selection: Selection, shell: &mut Shell) {
    let create = move |files: &mut WorkspaceFiles, name: &str, shell: &mut Shell| {
        let bot = selection.bot.as_deref();
        let target = files.writer.create_scenario(name, bot, None)?;
        files.reload(shell);
        selection.scenario = Some(name.into());
        select(selection, None, shell);
        files.edit(&target, shell);
        shell.warn_if_unrecorded(files.writer.take_unrecorded());
        Ok(())
    };
    shell.open(LinePrompt::new("Name of the new scenario", "", create));
}

pub(super) fn ask_for_skill(shell: &mut Shell) {
    let create = |files: &mut WorkspaceFiles, name: &str, shell: &mut Shell| {
        let target = files.writer.create_skill(name)?;
        files.reload(shell);
        files.edit(&target, shell);
        shell.warn_if_unrecorded(files.writer.take_unrecorded());
        Ok(())
    };
    shell.open(LinePrompt::new("Name of the new skill", "", create));
}

pub(super) fn ask_to_publish(shell: &mut Shell) {
    let effect = "This writes a new salt to promptscope.toml. Every bot in persona mode gets a new \
                  suffix for its context tags, so its cached prompt is sent afresh.";
    let publish = |files: &mut WorkspaceFiles, shell: &mut Shell| {
        let published = files.writer.publish();
        let done = "drew a new salt in promptscope.toml; u undoes it";
        files.after_write(published.map(|()| done.to_owned()), shell);
    };
    shell.open(Page::question(
        "Publish?",
        Document::remark(effect),
        publish,
    ));
}

/// Saves a recorded turn as a scenario that tests the selected section.
pub fn scenario_from_turn(
    files: &mut WorkspaceFiles,
    viewer: &Viewer,
    shell: &mut Shell,
) -> Result<()> {
    let Some(section) = viewer.selected().filter(|section| section.is_leaf()) else {
        return Err(Error::NotApplicable(
            "select the one section that the scenario should test".into(),
        ));
    };
    let guard = Guard::suggested(&files.workspace, viewer.turn(), section);
    let captured = capture(
        &files.workspace,
        viewer.turn(),
        section,
        guard,
        &shell.setup.models,
    )?;
    let target = files
        .writer
        .create_scenario(&captured.name, None, Some(&captured.text))?;
    let today = match (captured.failures.first(), guard) {
        (Some(why), _) => format!("fails until that is fixed: {why}"),
        (None, Guard::Fixed) => "passes now, and fails with the recorded template".to_owned(),
        (None, _) => "passes already, so this workspace does not show a fault; to guard an edit, make it first".to_owned(),
    };
    let done = format!(
        "saved {}, which expects that {} {}. It {today}",
        target.path(),
        section.id,
        guard.describe()
    );
    files.after_write(Ok(done), shell);
    Ok(())
}
