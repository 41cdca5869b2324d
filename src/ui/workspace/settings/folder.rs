//! Renaming and deleting a bot.

use super::FORM;
use crate::Result;
use crate::text::visible;
use crate::ui::overlays::{LinePrompt, Overlays, Page};
use crate::ui::shell::Shell;
use crate::ui::theme::Tone;
use crate::ui::widgets::DocumentBuilder;
use crate::ui::workspace::{WorkspaceFiles, WorkspaceScreen, follow_rename, selection_for};
use crate::workspace::{Bot, Target};

pub(super) fn ask_to_rename(_: &mut WorkspaceFiles, bot: Bot, shell: &mut Shell) -> Result<()> {
    let old = bot.id.clone();
    let rename = move |files: &mut WorkspaceFiles, new: &str, shell: &mut Shell| {
        files.writer.rename_bot(&files.workspace, &old, new)?;
        follow_rename(&old, new, shell);
        files.last_edit = None;
        let done = format!("renamed {old} to {new}, also in scenarios and memories; u undoes it");
        files.after_write(Ok(done), shell);
        Ok(())
    };
    shell.open(LinePrompt::new("New name of its folder", &bot.id, rename));
    Ok(())
}

pub(super) fn ask_to_delete(files: &mut WorkspaceFiles, bot: Bot, shell: &mut Shell) -> Result<()> {
    let mut page = DocumentBuilder::default();
    let lead = "This removes the following, and u brings it back.";
    page.line(Tone::Text, lead).gap();
    let paths = files.workspace.files_of_bot(&bot.id)?;
    for path in &paths {
        page.line(Tone::Removed, &visible(path));
    }
    for (path, id) in files.workspace.memories_owned_by(&bot.id) {
        let memory = format!("the memory {id} in {path}");
        page.line(Tone::Removed, &visible(&memory));
    }
    let folder = format!("bots/{}/", bot.id);
    for path in files.drafted.iter().map(Target::path) {
        if path.starts_with(&folder) || paths.contains(&path) {
            let draft = format!("your unsaved draft of {path}");
            page.line(Tone::Warning, &visible(&draft));
        }
    }
    let title = format!("Delete {}?", visible(&bot.id));
    let on_yes = move |files: &mut WorkspaceFiles, shell: &mut Shell| delete(files, &bot.id, shell);
    shell.open(Page::question(title, page.finish(), on_yes));
    Ok(())
}

fn delete(files: &mut WorkspaceFiles, bot: &str, shell: &mut Shell) {
    shell.send(|overlays: &mut Overlays, _| overlays.close_list(FORM));
    let deleted = files.writer.delete_bot(&files.workspace, bot);
    files.last_edit = None;
    files.after_write(
        deleted.map(|()| format!("deleted {bot}; u undoes it")),
        shell,
    );
    shell.send(|screen: &mut WorkspaceScreen, _| {
        if screen.selection.bot.is_none() {
            let first = screen.workspace().bots().first().map(|bot| bot.id.clone());
            screen.selection = selection_for(screen.workspace(), first);
        }
    });
}
