//! `c`: a bot's name, description and reasoning, and renaming or deleting it.

use super::{WorkspaceScreen, selection_for};
use crate::Result;
use crate::text::visible;
use crate::ui::overlays::Heading::Left;
use crate::ui::overlays::{LinePrompt, List, Page, Rows, Table};
use crate::ui::shell::Shell;
use crate::ui::theme::Tone;
use crate::ui::widgets::{DocumentBuilder, Toned};
use crate::workspace::{Bot, Target};

const REASONING: [(&str, &str); 3] = [
    ("none", "no instructions on how to reason"),
    ("planning", "plan first, then act; in task mode"),
    ("adaptive", "act, look, adjust; in task mode"),
];

#[derive(Clone, Copy)]
enum Item {
    Name,
    Description,
    Reasoning,
    Rename,
    Delete,
}

const ITEMS: [Item; 5] = [
    Item::Name,
    Item::Description,
    Item::Reasoning,
    Item::Rename,
    Item::Delete,
];

struct Settings(Bot);

struct Reasonings(Bot);

impl WorkspaceScreen {
    pub(super) fn open_bot_settings(&self, shell: &mut Shell) -> Result<()> {
        let bot = self.workspace.bot(self.chosen_bot()?)?;
        let table = Table::new(&[Left("CHANGE"), Left("NOW")], Settings(bot.clone()));
        shell.open(List::menu(format!("Bot {}", visible(&bot.id)), table));
        Ok(())
    }

    fn change(&mut self, item: Item, bot: Bot, shell: &mut Shell) -> Result<()> {
        match item {
            Item::Name => self.ask_for_field(&bot, "name", bot.name(), shell),
            Item::Description => self.ask_for_field(&bot, "description", &bot.description, shell),
            Item::Reasoning => {
                let now = REASONING
                    .iter()
                    .position(|(name, _)| *name == reasoning_of(&bot));
                let table = Table::new(&[Left("REASONING"), Left("MEANS")], Reasonings(bot));
                shell.open(List::menu("Reasoning", table.selecting(now)));
            }
            Item::Rename => {
                let old = bot.id.clone();
                let rename = move |screen: &mut WorkspaceScreen, new: &str, shell: &mut Shell| {
                    screen.rename_bot(&old, new, shell)
                };
                shell.open(LinePrompt::new("New name of its folder", &bot.id, rename));
            }
            Item::Delete => self.ask_to_delete(bot, shell)?,
        }
        Ok(())
    }

    fn ask_for_field(&self, bot: &Bot, field: &'static str, now: &str, shell: &mut Shell) {
        // A prompt of one line would lose the line breaks.
        if now.contains('\n') {
            return self.edit(&Target::at(&bot.path()), shell);
        }
        let id = bot.id.clone();
        let set = move |screen: &mut WorkspaceScreen, text: &str, shell: &mut Shell| {
            screen.set_field(&id, field, text, shell)
        };
        shell.open(LinePrompt::new(format!("The bot's {field}"), now, set));
    }

    fn set_field(&mut self, bot: &str, field: &str, text: &str, shell: &mut Shell) -> Result<()> {
        if self.writer.set_bot_field(bot, field, text)? {
            self.after_write(
                Ok(format!("saved the {field} of {bot}; u undoes it")),
                shell,
            );
        }
        Ok(())
    }

    fn rename_bot(&mut self, old: &str, new: &str, shell: &mut Shell) -> Result<()> {
        self.writer.rename_bot(&self.workspace, old, new)?;
        self.selection.bot = Some(new.into());
        self.last_edit = None;
        let done = format!("renamed {old} to {new}, also in scenarios and memories; u undoes it");
        self.after_write(Ok(done), shell);
        Ok(())
    }

    fn ask_to_delete(&self, bot: Bot, shell: &mut Shell) -> Result<()> {
        let mut page = DocumentBuilder::default();
        page.line(
            Tone::Text,
            "This removes the following, and u brings it back.",
        )
        .gap();
        let files = self.workspace.files_of_bot(&bot.id)?;
        for path in &files {
            page.line(Tone::Removed, &visible(path));
        }
        for (path, id) in self.workspace.memories_owned_by(&bot.id) {
            page.line(
                Tone::Removed,
                &visible(&format!("the memory {id} in {path}")),
            );
        }
        let folder = format!("bots/{}/", bot.id);
        for path in self.drafted.iter().map(Target::path) {
            if path.starts_with(&folder) || files.contains(&path) {
                page.line(
                    Tone::Warning,
                    &visible(&format!("your unsaved draft of {path}")),
                );
            }
        }
        let title = format!("Delete {}?", visible(&bot.id));
        shell.open(Page::question(
            title,
            page.finish(),
            move |screen: &mut WorkspaceScreen, shell| {
                let deleted = screen.writer.delete_bot(&screen.workspace, &bot.id);
                screen.last_edit = None;
                screen.after_write(
                    deleted.map(|()| format!("deleted {}; u undoes it", bot.id)),
                    shell,
                );
                if screen.selection.bot.is_none() {
                    let first = screen.workspace.bots().first().map(|bot| bot.id.clone());
                    screen.selection = selection_for(&screen.workspace, first);
                }
            },
        ));
        Ok(())
    }
}

fn reasoning_of(bot: &Bot) -> &str {
    bot.reasoning.as_deref().unwrap_or("none")
}

fn cells(name: &str, about: &str) -> Vec<Toned> {
    vec![(name.to_owned(), Tone::Text), (about.to_owned(), Tone::Dim)]
}

impl Rows for Settings {
    fn count(&self) -> usize {
        ITEMS.len()
    }

    fn cells(&self, index: usize) -> Vec<Toned> {
        let bot = &self.0;
        match ITEMS[index] {
            Item::Name => cells("name", bot.name()),
            Item::Description => cells("description", &bot.description),
            Item::Reasoning => cells("reasoning", reasoning_of(bot)),
            Item::Rename => cells("rename its folder…", &format!("bots/{}", bot.id)),
            Item::Delete => cells("delete it…", ""),
        }
    }

    fn choose(&self, index: usize, shell: &mut Shell) {
        let bot = self.0.clone();
        shell.send(move |screen: &mut WorkspaceScreen, shell| {
            let opened = screen.change(ITEMS[index], bot, shell);
            shell.warn_if_failed(opened);
        });
    }
}

impl Rows for Reasonings {
    fn count(&self) -> usize {
        REASONING.len()
    }

    fn cells(&self, index: usize) -> Vec<Toned> {
        cells(REASONING[index].0, REASONING[index].1)
    }

    fn choose(&self, index: usize, shell: &mut Shell) {
        let bot = self.0.id.clone();
        shell.send(move |screen: &mut WorkspaceScreen, shell| {
            let set = screen.set_field(&bot, "reasoning", REASONING[index].0, shell);
            shell.warn_if_failed(set);
        });
    }
}
