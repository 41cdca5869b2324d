//! Changing a setting that has one value: a text, a number, a choice or a switch.

use std::path::Path;

use super::save;
use crate::ui::overlays::Heading::Left;
use crate::ui::overlays::{LinePrompt, List, MenuEntry};
use crate::ui::shell::Shell;
use crate::ui::workspace::{WorkspaceFiles, WorkspaceScreen};
use crate::workspace::{Bot, FieldEdit, SYSTEM_TOOL, Target};
use crate::{Error, Result};

const REASONING: [(&str, &str); 3] = [
    ("none", "no instructions on how to reason"),
    ("planning", "plan first, then act"),
    ("adaptive", "act, look, adjust"),
];

/// Asks for a line in place of `now`, and saves what `read` makes of it, unless somebody else has
/// changed the field meanwhile.
pub(super) fn field_prompt(
    files: &WorkspaceFiles,
    bot: Bot,
    field: &'static str,
    (title, now): (&str, &str),
    read: impl FnOnce(&str) -> Result<FieldEdit> + Clone + Send + Sync + 'static,
) -> LinePrompt<WorkspaceFiles> {
    let seen = files.writer.bot_field(&bot, field);
    let set = move |files: &mut WorkspaceFiles, text: &str, shell: &mut Shell| {
        if files.writer.bot_field(&bot, field) != seen {
            let why =
                format!("its `{field}` was changed meanwhile, so nothing is saved; Esc shows it");
            return Err(Error::invalid(Path::new(&bot.path()), None, why));
        }
        save(files, &bot.id, field, &[read(text)?], shell)
    };
    LinePrompt::new(title, now, set)
}

/// An empty answer takes the field out of the file.
pub(super) fn ask_for_text(
    files: &WorkspaceFiles,
    bot: Bot,
    field: &'static str,
    now: &str,
    shell: &mut Shell,
) {
    // A prompt of one line would lose the line breaks.
    if now.contains('\n') {
        return files.edit(&Target::at(&bot.path()), shell);
    }
    let read = |text: &str| match text {
        "" => Ok(FieldEdit::Unset),
        _ => Ok(FieldEdit::Set(text.into())),
    };
    let title = format!("The bot's {field}");
    shell.open(field_prompt(files, bot, field, (&title, now), read).allowing_nothing());
}

pub(super) fn ask_for_budget(
    files: &mut WorkspaceFiles,
    bot: Bot,
    shell: &mut Shell,
) -> Result<()> {
    let now = bot.budget.map(|it| it.to_string()).unwrap_or_default();
    let read = |text: &str| match text {
        "" => Ok(FieldEdit::Unset),
        _ => Ok(FieldEdit::Set(tokens(text)?.into())),
    };
    let title = "The most tokens of one turn; nothing for the workspace's budget";
    shell.open(field_prompt(files, bot, "budget", (title, &now), read).allowing_nothing());
    Ok(())
}

/// A number of tokens, as the screen writes it or without its commas.
pub fn tokens(typed: &str) -> Result<i64> {
    match typed.replace([',', '_'], "").parse::<u32>() {
        Ok(count @ 1..) => Ok(count.into()),
        _ => Err(Error::NotApplicable(format!(
            "`{typed}` is no number of tokens; type one such as 8000"
        ))),
    }
}

/// It opens on `shown`, so that a mode which is being previewed is saved with Enter.
pub(super) fn ask_for_mode(files: &WorkspaceFiles, bot: Bot, shown: &str, shell: &mut Shell) {
    let entries = files.workspace.modes_for_bots().map(|(mode, sections)| {
        let (id, edit) = (bot.id.clone(), FieldEdit::Set(mode.into()));
        let set = move |screen: &mut WorkspaceScreen, shell: &mut Shell| {
            screen.selection.mode = None;
            screen.is_stale = true;
            save(&mut screen.files, &id, "mode", &[edit], shell)
        };
        MenuEntry::named(&[mode, &sections.join(", ")], |shell| shell.attempt(set))
            .current_if(mode.eq_ignore_ascii_case(shown))
    });
    let headings = [Left("MODE"), Left("SENDS")];
    shell.open(List::menu_of("Mode", &headings, entries.collect()));
}

pub(super) fn ask_for_reasoning(_: &mut WorkspaceFiles, bot: Bot, shell: &mut Shell) -> Result<()> {
    let entries = REASONING.map(|(name, meaning)| {
        let id = bot.id.clone();
        let edit = match name {
            "none" => FieldEdit::Unset,
            _ => FieldEdit::Set(name.into()),
        };
        let set = move |files: &mut WorkspaceFiles, shell: &mut Shell| {
            save(files, &id, "reasoning", &[edit], shell)
        };
        MenuEntry::named(&[name, meaning], |shell| shell.attempt(set))
            .current_if(bot.reasoning.as_deref() == Some(name))
    });
    let headings = [Left("REASONING"), Left("MEANS")];
    shell.open(List::menu_of("Reasoning", &headings, entries.into()));
    Ok(())
}

pub fn toggle_advanced(files: &mut WorkspaceFiles, bot: Bot, shell: &mut Shell) -> Result<()> {
    let id = &bot.id;
    files.writer.set_advanced(id, !bot.advanced)?;
    let done = match bot.mode() {
        _ if bot.advanced => format!("advanced mode is off for {id}; advanced.md is kept"),
        "persona" => format!("advanced mode is on for {id}, whose whole prompt is now advanced.md"),
        mode => format!(
            "advanced mode is on for {id}, but it only applies in persona mode, not in {mode}"
        ),
    };
    files.after_write(Ok(done), shell);
    Ok(())
}

pub fn toggle_system_tool(files: &mut WorkspaceFiles, bot: Bot, shell: &mut Shell) -> Result<()> {
    if !bot.advanced {
        return Err(Error::NotApplicable(format!(
            "{SYSTEM_TOOL} is always on outside advanced mode; turn that on first"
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
