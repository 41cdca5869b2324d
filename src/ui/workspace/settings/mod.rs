//! `c`: the form of a bot's settings, beside the prompt that they give. Each change is saved at once,
//! so the form, the screen and `render` never disagree.

mod folder;
mod lists;
mod values;

pub(super) use values::{toggle_advanced, toggle_system_tool, tokens};

use super::assembled::assembled;
use super::{WorkspaceFiles, WorkspaceScreen};
use crate::text::{one_line, signed, thousands};
use crate::ui::action::Action;
use crate::ui::overlays::Heading::Left;
use crate::ui::overlays::{List, ListId, MenuEntry, OnKey, Overlays, Rows, Table};
use crate::ui::shell::Shell;
use crate::ui::theme::Tone;
use crate::ui::widgets::{Document, Toned};
use crate::workspace::{Bot, FieldEdit, PersonaField, SYSTEM_TOOL, Target, Workspace};
use crate::{Result, display};
use lists::BotList;

const FORM: ListId = ListId("bot settings");
const NO_BOT: &str = "The bot is gone.";

/// The rows of the form or of one of its lists, with the keys that work on all of them.
struct FormRows {
    entries: Vec<MenuEntry>,
    prompt: Option<Document>,
}

pub(super) fn open(screen: &WorkspaceScreen, shell: &mut Shell) -> Result<()> {
    let bot = screen.bot()?;
    match mistake(screen, bot) {
        Some(mistake) => {
            screen.files.edit(&Target::at(&bot.path()), shell);
            shell.warn(mistake);
        }
        None => shell.open(List::form(FORM, "Bot settings", table(screen))),
    }
    Ok(())
}

/// Brings the form and its lists up to date, if they are open.
pub(super) fn refresh(screen: &WorkspaceScreen, overlays: &mut Overlays, shell: &mut Shell) {
    overlays.fill(FORM, || table(screen), shell);
    for &list in BotList::ALL {
        overlays.fill(list.id(), || list.table(screen), shell);
    }
}

/// A bot whose file cannot be read has default settings, which the form must not show as its own.
fn mistake(screen: &WorkspaceScreen, bot: &Bot) -> Option<String> {
    let mut problems = screen.workspace().problems().iter();
    let problem = problems.find(|problem| problem.broken && problem.path == bot.path())?;
    Some(format!("mend this first: {problem}"))
}

fn table(screen: &WorkspaceScreen) -> Table {
    let Ok(bot) = screen.bot() else {
        return Table::remark(NO_BOT);
    };
    if let Some(mistake) = mistake(screen, bot) {
        return Table::remark(mistake);
    }
    let mut entries = main_settings(screen, bot);
    entries.extend(BotList::ALL.iter().map(|list| list_setting(*list, bot)));
    entries.extend(persona_settings(bot));
    entries.push(own_prompt(screen.workspace(), bot));
    entries.extend([
        MenuEntry::named(
            &["rename its folder…", &format!("bots/{}", bot.id)],
            on_bot(folder::ask_to_rename),
        ),
        MenuEntry::named(&["delete it…"], on_bot(folder::ask_to_delete)),
    ]);
    let (size, prompt) = prompt(screen);
    let summary = format!("Each change is saved to {} at once.{size}", bot.path());
    let rows = FormRows {
        entries,
        prompt: Some(prompt),
    };
    Table::new(&[Left("SETTING"), Left("VALUE"), Left("NOTE")], rows)
        .with_summary(vec![(summary, Tone::Dim)])
}

/// A sentence on the prompt's size, and its text with the last change marked.
fn prompt(screen: &WorkspaceScreen) -> (String, Document) {
    let Some(assembly) = screen.assembly() else {
        return (String::new(), Document::remark(&screen.failures.join("\n")));
    };
    let turn = &assembly.turn;
    let before = screen.viewer.baseline().map_or(turn, |it| &it.turn);
    let change = match turn.tokens() - before.tokens() {
        0 => String::new(),
        change => format!(" ({})", signed(change)),
    };
    let size = format!(" {} tokens{change}", display::tokens(turn, turn.tokens()));
    (size, assembled(before, turn, None))
}

fn main_settings(screen: &WorkspaceScreen, bot: &Bot) -> Vec<MenuEntry> {
    let shared = screen.workspace().settings();
    let scenario = screen.selection.scenario.as_deref();
    let scenario = scenario.and_then(|name| screen.workspace().scenario(name).ok());
    let note = |of_scenario: Option<String>, of_workspace: Option<String>| {
        let of_scenario = of_scenario.map(|value| format!("this scenario has {value} instead"));
        let of_workspace = of_workspace.map(|value| format!("the workspace has {value}"));
        of_scenario.or(of_workspace).unwrap_or_default()
    };
    let named = |name: &Option<crate::model::Name>| name.as_ref().map(ToString::to_string);
    let budget = |budget: Option<u32>| budget.map(|it| thousands(it.into()));

    let previewed = screen.previewed_mode();
    let mode_note = match previewed {
        Some(mode) => format!("the screen previews {mode}, unsaved"),
        None => note(scenario.and_then(|it| named(&it.mode)), None),
    };
    let shown = previewed.unwrap_or(bot.mode()).to_owned();
    let ask_for_mode = on_bot(move |files, bot, shell| {
        values::ask_for_mode(files, bot, &shown, shell);
        Ok(())
    });
    vec![
        text_setting("name", bot.name(), ""),
        text_setting("description", &bot.description, ""),
        setting(["mode", bot.mode(), &mode_note], ask_for_mode),
        setting(
            [
                "reasoning",
                bot.reasoning.as_deref().unwrap_or_default(),
                &only_in("task", bot),
            ],
            on_bot(values::ask_for_reasoning),
        )
        .on_key(Action::Delete, unset("reasoning")),
        text_setting(
            "model",
            bot.model.as_deref().unwrap_or_default(),
            &note(
                scenario.and_then(|it| named(&it.model)),
                named(&shared.model),
            ),
        ),
        setting(
            [
                "budget",
                &budget(bot.budget).unwrap_or_default(),
                &note(
                    scenario.and_then(|it| budget(it.budget)),
                    budget(shared.budget),
                ),
            ],
            on_bot(values::ask_for_budget),
        )
        .on_key(Action::Delete, unset("budget")),
    ]
}

fn list_setting(list: BotList, bot: &Bot) -> MenuEntry {
    let note = match list {
        BotList::Skills if bot.skills.is_none() => "agent mode may choose any".to_owned(),
        BotList::Rules => only_in("agent", bot),
        _ => String::new(),
    };
    let open = move |shell: &mut Shell| {
        shell.send(move |screen: &mut WorkspaceScreen, shell| list.open(screen, shell));
    };
    setting([list.as_str(), &list.listed(bot).join(", "), &note], open)
}

fn persona_settings(bot: &Bot) -> Vec<MenuEntry> {
    let in_persona = only_in("persona", bot);
    let field_note = match &*in_persona {
        "" if bot.advanced => "not in advanced mode",
        note => note,
    };
    let text = |field: PersonaField| {
        let edit = on_bot(move |files, bot, shell| {
            files.edit(&Target::Persona { bot: bot.id, field }, shell);
            Ok(())
        });
        let text = one_line(field.of(bot));
        setting([field.as_str(), &text, field_note], edit)
            .on_key(Action::Delete, unset(field.as_str()))
    };
    let state = |is_on| if is_on { "on" } else { "off" };
    let tool_note = if bot.advanced {
        SYSTEM_TOOL
    } else {
        "only advanced mode turns it off"
    };
    let mut entries = Vec::from(PersonaField::ALL.map(text));
    entries.extend([
        setting(
            ["advanced mode", state(bot.advanced), &in_persona],
            on_bot(toggle_advanced),
        ),
        setting(
            ["system tool", state(bot.has_system_tool()), tool_note],
            on_bot(toggle_system_tool),
        ),
    ]);
    entries
}

/// The file that takes the place of the base prompt of the bot's mode, whatever layers that has.
fn own_prompt(workspace: &Workspace, bot: &Bot) -> MenuEntry {
    let id = bot.id.clone();
    let (target, note) = match bot.mode() {
        "persona" if bot.advanced => (Target::Advanced { bot: id }, ""),
        "persona" => (Target::Advanced { bot: id }, "for advanced mode"),
        "session" | "task" => (Target::System { bot: id }, ""),
        _ => (Target::System { bot: id }, "for session and task mode"),
    };
    let path = workspace.has(&target).then(|| target.path());
    let act = |action| {
        let target = target.clone();
        move |shell: &mut Shell| {
            shell.send(move |files: &mut WorkspaceFiles, shell| {
                files.act_on_target(action, target, shell);
            });
        }
    };
    setting(
        ["own prompt", &path.unwrap_or_default(), note],
        act(Action::Edit),
    )
    .on_key(Action::Delete, act(Action::Reset))
}

fn only_in(mode: &str, bot: &Bot) -> String {
    if bot.mode().eq_ignore_ascii_case(mode) {
        return String::new();
    }
    format!("for {mode} mode")
}

fn setting([name, value, note]: [&str; 3], change: impl OnKey) -> MenuEntry {
    let value = match value {
        "" => ("not set", Tone::Dim),
        _ => (value, Tone::Accent),
    };
    MenuEntry::new([(name, Tone::Text), value, (note, Tone::Dim)], change)
}

fn text_setting(field: &'static str, value: &str, note: &str) -> MenuEntry {
    let now = value.to_owned();
    let ask = on_bot(move |files, bot, shell| {
        values::ask_for_text(files, bot, field, &now, shell);
        Ok(())
    });
    setting([field, value, note], ask).on_key(Action::Delete, unset(field))
}

fn unset(field: &'static str) -> impl OnKey {
    on_bot(move |files, bot, shell| save(files, &bot.id, field, &[FieldEdit::Unset], shell))
}

/// Makes a change to the bot as it is when the key is pressed.
fn on_bot(
    change: impl FnOnce(&mut WorkspaceFiles, Bot, &mut Shell) -> Result<()>
    + Clone
    + Send
    + Sync
    + 'static,
) -> impl OnKey {
    |shell: &mut Shell| {
        shell.send(|screen: &mut WorkspaceScreen, shell| screen.with_bot(change, shell));
    }
}

fn save(
    files: &mut WorkspaceFiles,
    bot: &str,
    field: &str,
    edits: &[FieldEdit],
    shell: &mut Shell,
) -> Result<()> {
    if files.writer.change_bot(bot, field, edits)? {
        let done = format!("saved the {field} of {bot}; u undoes it");
        files.after_write(Ok(done), shell);
    }
    Ok(())
}

impl Rows for FormRows {
    fn count(&self) -> usize {
        self.entries.len()
    }

    fn cells(&self, index: usize) -> Vec<Toned> {
        self.entries.cells(index)
    }

    fn preview(&self, _: usize) -> Option<Document> {
        self.prompt.clone()
    }

    fn choose(&self, index: usize, shell: &mut Shell) {
        self.entries.choose(index, shell);
    }

    fn act(&self, index: usize, action: Action, shell: &mut Shell) {
        match action {
            Action::Delete if self.entries[index].has_key(action) => {
                self.entries.act(index, action, shell);
            }
            Action::Delete => shell.tell("there is nothing to clear here; Enter changes it"),
            _ => on_bot(move |files, bot, shell| {
                if !files.act(action, shell) {
                    files.act_on_target(action, Target::at(&bot.path()), shell);
                }
                Ok(())
            })(shell),
        }
    }
}
