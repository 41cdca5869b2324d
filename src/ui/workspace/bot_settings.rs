//! A bot's name, description, reasoning and switches, and renaming or deleting it.

use super::{BotChange, WorkspaceFiles, WorkspaceScreen, follow_rename, selection_for};
use crate::text::visible;
use crate::ui::overlays::Heading::Left;
use crate::ui::overlays::{LinePrompt, List, MenuEntry, Page};
use crate::ui::shell::Shell;
use crate::ui::theme::Tone;
use crate::ui::widgets::DocumentBuilder;
use crate::workspace::{Bot, SYSTEM_TOOL, Target};
use crate::{Error, Result};

const REASONING: [(&str, &str); 3] = [
    ("none", "no instructions on how to reason"),
    ("planning", "plan first, then act; in task mode"),
    ("adaptive", "act, look, adjust; in task mode"),
];

pub(super) fn open_menu(_: &mut WorkspaceFiles, bot: Bot, shell: &mut Shell) -> Result<()> {
    let entry = |name: &str, now: &str, change: BotChange| {
        let bot = bot.clone();
        MenuEntry::named(&[name, now], move |shell| {
            shell.attempt(move |files: &mut WorkspaceFiles, shell| change(files, bot, shell));
        })
    };
    let entries = vec![
        entry("name", bot.name(), |files, bot, shell| {
            ask_for_field(files, &bot, "name", bot.name(), shell)
        }),
        entry("description", &bot.description, |files, bot, shell| {
            ask_for_field(files, &bot, "description", &bot.description, shell)
        }),
        entry("reasoning", reasoning_of(&bot), ask_for_reasoning),
        entry(
            "rename its folder…",
            &format!("bots/{}", bot.id),
            ask_to_rename,
        ),
        entry("delete it…", "", ask_to_delete),
    ];
    let title = format!("Bot {}", visible(&bot.id));
    shell.open(List::menu_of(
        title,
        &[Left("CHANGE"), Left("NOW")],
        entries,
    ));
    Ok(())
}

fn ask_for_field(
    files: &WorkspaceFiles,
    bot: &Bot,
    field: &'static str,
    now: &str,
    shell: &mut Shell,
) -> Result<()> {
    // A prompt of one line would lose the line breaks.
    if now.contains('\n') {
        files.edit(&Target::at(&bot.path()), shell);
        return Ok(());
    }
    let id = bot.id.clone();
    let set = move |files: &mut WorkspaceFiles, text: &str, shell: &mut Shell| {
        set_field(files, &id, field, text, shell)
    };
    shell.open(LinePrompt::new(format!("The bot's {field}"), now, set));
    Ok(())
}

fn ask_for_reasoning(_: &mut WorkspaceFiles, bot: Bot, shell: &mut Shell) -> Result<()> {
    let entries = REASONING.map(|(name, meaning)| {
        let id = bot.id.clone();
        let set = move |files: &mut WorkspaceFiles, shell: &mut Shell| {
            set_field(files, &id, "reasoning", name, shell)
        };
        MenuEntry::named(&[name, meaning], |shell| shell.attempt(set))
            .current_if(name == reasoning_of(&bot))
    });
    let headings = [Left("REASONING"), Left("MEANS")];
    shell.open(List::menu_of("Reasoning", &headings, entries.into()));
    Ok(())
}

fn reasoning_of(bot: &Bot) -> &str {
    bot.reasoning.as_deref().unwrap_or("none")
}

fn set_field(
    files: &mut WorkspaceFiles,
    bot: &str,
    field: &str,
    text: &str,
    shell: &mut Shell,
) -> Result<()> {
    if files.writer.set_bot_field(bot, field, text)? {
        let done = format!("saved the {field} of {bot}; u undoes it");
        files.after_write(Ok(done), shell);
    }
    Ok(())
}

fn ask_to_rename(_: &mut WorkspaceFiles, bot: Bot, shell: &mut Shell) -> Result<()> {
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

fn ask_to_delete(files: &mut WorkspaceFiles, bot: Bot, shell: &mut Shell) -> Result<()> {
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

pub(super) fn toggle_advanced(
    files: &mut WorkspaceFiles,
    bot: Bot,
    shell: &mut Shell,
) -> Result<()> {
    let id = &bot.id;
    files.writer.set_advanced(id, !bot.advanced)?;
    let done = match bot.mode() {
        _ if bot.advanced => format!("advanced mode is off for {id}; advanced.md is kept"),
        "persona" => format!("advanced mode is on for {id}: e edits the whole prompt"),
        mode => format!(
            "advanced mode is on for {id}, but it only applies in persona mode, not in {mode}"
        ),
    };
    files.after_write(Ok(done), shell);
    Ok(())
}

pub(super) fn toggle_system_tool(
    files: &mut WorkspaceFiles,
    bot: Bot,
    shell: &mut Shell,
) -> Result<()> {
    if !bot.advanced {
        return Err(Error::NotApplicable(format!(
            "{SYSTEM_TOOL} is always on outside advanced mode; A turns that on"
        )));
    }
    let is_on = !bot.has_system_tool();
    files.writer.set_system_tool(&bot.id, is_on)?;
    let state = if is_on { "on" } else { "off" };
    files.after_write(
        Ok(format!("{SYSTEM_TOOL} is {state} for {}", bot.id)),
        shell,
    );
    Ok(())
}
