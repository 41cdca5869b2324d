//! Changing a setting that is a list: skills and tools to tick, rules and resources to write.

use toml_edit::InlineTable;

use super::values::field_prompt;
use super::{FormRows, NO_BOT, on_bot, save};
use crate::Result;
use crate::model::words;
use crate::ui::action::Action;
use crate::ui::overlays::Heading::Left;
use crate::ui::overlays::{LinePrompt, List, ListId, MenuEntry, OnKey, Table};
use crate::ui::shell::Shell;
use crate::ui::theme::Tone;
use crate::ui::workspace::{WorkspaceFiles, WorkspaceScreen};
use crate::workspace::{Bot, FieldEdit, Target, Workspace, covers};

words!(
    /// Each is named as its field in the bot's file.
    BotList, "list" {
        Skills = "skills",
        Tools = "tools",
        Rules = "rules",
        Resources = "resources",
    }
);

use BotList::*;

impl BotList {
    pub fn id(self) -> ListId {
        ListId(self.as_str())
    }

    /// The names or texts that the bot's file has.
    pub fn listed(self, bot: &Bot) -> Vec<String> {
        match self {
            Skills => bot.skills.clone().unwrap_or_default(),
            Tools => bot.tools.clone(),
            Rules => bot.rules.iter().map(|rule| rule.text.clone()).collect(),
            Resources => bot.resources.iter().map(|it| it.name.clone()).collect(),
        }
    }

    pub fn open(self, screen: &WorkspaceScreen, shell: &mut Shell) {
        let title = format!("The bot's {}", self.as_str());
        shell.open(List::form(self.id(), title, self.table(screen)));
    }

    pub fn table(self, screen: &WorkspaceScreen) -> Table {
        let Ok(bot) = screen.bot() else {
            return Table::remark(NO_BOT);
        };
        let workspace = screen.workspace();
        let (headings, entries) = match self {
            Skills => (["SKILL", "ABOUT"], skills(workspace, bot)),
            Tools => (["TOOL", "ABOUT"], tools(workspace, bot)),
            Rules => (["RULE", "TOPIC"], rules(bot)),
            Resources => (["RESOURCE", "ABOUT"], resources(bot)),
        };
        if entries.is_empty() {
            return Table::remark("tools.json has no tool yet; t lists it.");
        }
        let prompt = None;
        Table::new(&headings.map(Left), FormRows { entries, prompt })
    }

    fn change(self, edits: Vec<FieldEdit>) -> impl OnKey {
        on_bot(move |files, bot, shell| save(files, &bot.id, self.as_str(), &edits, shell))
    }

    /// A row for each name that there is, and for each pattern or unknown name that is listed.
    fn ticks(self, bot: &Bot, mut rows: Vec<(String, String)>) -> Vec<MenuEntry> {
        let listed = self.listed(bot);
        let known: Vec<_> = rows.iter().map(|(name, _)| name.clone()).collect();
        for entry in listed.iter().filter(|entry| !known.contains(entry)) {
            let about = if entry.ends_with('*') {
                "every name that starts so"
            } else {
                "the workspace has nothing of this name"
            };
            rows.push((entry.clone(), about.to_owned()));
        }
        let row = |(name, about): (String, String)| {
            let is_on = listed.iter().any(|entry| covers(entry, &name));
            let edits = FieldEdit::toggling(&listed, &name, &known);
            MenuEntry::named(&[&ticked(is_on, &name), &about], self.change(edits))
        };
        rows.into_iter().map(row).collect()
    }

    /// Enter rewords `text`, which a table has under `key`.
    fn entry(self, cells: [&str; 2], key: &'static str, text: &str) -> MenuEntry {
        let (entry, now) = (cells[0].to_owned(), text.to_owned());
        let remove = self.change(vec![FieldEdit::Remove(entry.clone())]);
        let reword = on_bot(move |files, bot, shell| {
            // A prompt of one line would lose the line breaks.
            if now.contains('\n') {
                files.edit(&Target::at(&bot.path()), shell);
                return Ok(());
            }
            let read = move |text: &str| {
                let text = text.to_owned();
                Ok(FieldEdit::Reword { entry, key, text })
            };
            let title = format!("Its {key}");
            shell.open(field_prompt(
                files,
                bot,
                self.as_str(),
                (&title, &now),
                read,
            ));
            Ok(())
        });
        MenuEntry::named(&cells, reword).on_key(Action::Delete, remove)
    }
}

fn ticked(is_on: bool, name: &str) -> String {
    format!("[{}] {name}", if is_on { 'x' } else { ' ' })
}

fn skills(workspace: &Workspace, bot: &Bot) -> Vec<MenuEntry> {
    let skills = workspace.skills().iter();
    let rows = skills.map(|skill| (skill.name.to_string(), skill.description.clone()));
    let mut entries = Skills.ticks(bot, rows.collect());
    let edit = match bot.skills {
        Some(_) => FieldEdit::Unset,
        None => FieldEdit::Set(toml_edit::Array::new().into()),
    };
    let name = ticked(bot.skills.is_none(), "no list");
    let about = "agent mode may choose any skill; other modes send none";
    entries.push(MenuEntry::named(&[&name, about], Skills.change(vec![edit])));
    entries
}

fn tools(workspace: &Workspace, bot: &Bot) -> Vec<MenuEntry> {
    let rows = workspace.tools().iter().map(|tool| {
        let risk = if tool.high_risk { "high risk: " } else { "" };
        (tool.name.to_string(), format!("{risk}{}", tool.description))
    });
    Tools.ticks(bot, rows.collect())
}

fn rules(bot: &Bot) -> Vec<MenuEntry> {
    let rules = bot.rules.iter().map(|rule| {
        let topic = rule.topic.as_deref().unwrap_or_default();
        Rules.entry([&rule.text, topic], "text", &rule.text)
    });
    let new = on_bot(|files, bot, shell| {
        let read = |text: &str| Ok(FieldEdit::Add(text.into()));
        shell.open(field_prompt(
            files,
            bot,
            "rules",
            ("The new rule", ""),
            read,
        ));
        Ok(())
    });
    let new = MenuEntry::new([("new rule…", Tone::Accent)], new);
    rules.chain([new]).collect()
}

fn resources(bot: &Bot) -> Vec<MenuEntry> {
    let resources = bot
        .resources
        .iter()
        .map(|it| Resources.entry([&it.name, &it.description], "description", &it.description));
    let new = on_bot(|_, bot, shell| {
        let describe = |(): &mut (), name: &str, shell: &mut Shell| describe(bot, name, shell);
        shell.open(LinePrompt::new("Name of the new resource", "", describe));
        Ok(())
    });
    let new = MenuEntry::new([("new resource…", Tone::Accent)], new);
    resources.chain([new]).collect()
}

fn describe(bot: Bot, name: &str, shell: &mut Shell) -> Result<()> {
    let name = name.to_owned();
    let add = move |files: &mut WorkspaceFiles, about: &str, shell: &mut Shell| {
        let resource = InlineTable::from_iter([("name", &*name), ("description", about)]);
        let edit = FieldEdit::Add(resource.into());
        save(files, &bot.id, "resources", &[edit], shell)
    };
    shell.open(LinePrompt::new("Its description", "", add).allowing_nothing());
    Ok(())
}
