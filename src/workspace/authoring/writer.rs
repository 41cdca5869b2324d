//! The changes that can be made to a workspace. Each can be undone. Reload the workspace after one.

use std::ops::Deref;
use std::path::Path;

use serde::de::DeserializeOwned;
use toml_edit::{Array, InlineTable, Value};

use super::{Draft, FieldEdit, Target, toml_field};
use crate::config::Folders;
use crate::edit::{Edits, Operation, Window};
use crate::text::{parse_toml, read_plain, read_text};
use crate::workspace::files::{BOT, SETTINGS, bot_file, scenario_file};
use crate::workspace::{Bot, Memory, SYSTEM_TOOL, Scenario, Workspace, names};
use crate::{Error, Result};

/// Limited, because every prompt is searched for each earlier text.
const MOST_EARLIER_TEXTS: usize = 50;
const FIRST_MEMORIES: &str = "memory/notes.toml";
const LONGEST_MEMORY_ID: usize = 24;

/// The [`Edits`] of a workspace's folder, with the changes that only a workspace has.
#[derive(Debug, Clone)]
pub struct Writer(Edits);

impl Deref for Writer {
    type Target = Edits;

    fn deref(&self) -> &Edits {
        &self.0
    }
}

impl Writer {
    pub fn new(workspace: &Workspace, folders: &Folders) -> Writer {
        Writer(Writer::edits_in(&workspace.root, folders))
    }

    /// A folder of sources may be a workspace too, and the two then share one history.
    pub fn edits_in(root: &Path, folders: &Folders) -> Edits {
        Edits::new(root, folders).marked_by(SETTINGS)
    }

    /// As [`Edits::in_window`].
    pub fn in_window(self, window: Window) -> Writer {
        Writer(self.0.in_window(window))
    }

    /// The kept drafts of this workspace, newest first.
    pub fn drafts(&self) -> Vec<Draft> {
        self.0.drafts()
    }

    /// The newest kept draft of a target, or else what [`Workspace::begin`] gives.
    pub fn resume(&self, workspace: &Workspace, target: &Target) -> Result<Draft> {
        self.0.resume(target, &workspace.text_beneath(target))
    }

    /// The texts that overrides had before the latest saves and resets, newest first.
    pub fn replaced_texts(&self) -> Vec<(Target, String)> {
        self.earlier_texts(|path| Target::at(path).is_override())
            .take(MOST_EARLIER_TEXTS)
            .filter_map(|earlier| {
                let text = read_text(&earlier.bytes[..], Path::new(&earlier.path)).ok()?;
                Some((Target::at(&earlier.path), text.replace("\r\n", "\n")))
            })
            .collect()
    }

    /// Makes `text` the whole of an override, even if it equals what shows through.
    pub fn set(&self, target: &Target, text: &str) -> Result<()> {
        self.overwrite(&override_path(target)?, text)
    }

    /// Removes an override, and returns whether there was one.
    pub fn reset(&self, target: &Target) -> Result<bool> {
        self.remove(&override_path(target)?)
    }

    pub fn create_bot(&self, id: &str, mode: &str) -> Result<()> {
        names::check("bot", id)?;
        let text = format!(
            "name = {}\ndescription = \"\"\nmode = {}\n\
             # The tools that it may use, from tools.json.\ntools = []\n",
            Value::from(id),
            Value::from(mode)
        );
        self.create(&bot_file(id, BOT), &text)
    }

    /// A new scenario with this text, or else with a message for `bot` to start from.
    pub fn create_scenario(
        &self,
        name: &str,
        bot: Option<&str>,
        text: Option<&str>,
    ) -> Result<Target> {
        let target = Target::Scenario { name: name.into() };
        target.check()?;
        let bot = match bot {
            Some(bot) => format!("bot = {}\n", Value::from(bot)),
            None => String::new(),
        };
        let blank = format!(
            "{bot}task = \"\"\n\n[[messages]]\nrole = \"user\"\ncontent = \"Hello.\"\n\n[context]\n"
        );
        self.create(&target.path(), text.unwrap_or(&blank))?;
        Ok(target)
    }

    /// A new skill, with its fields to fill in.
    pub fn create_skill(&self, name: &str) -> Result<Target> {
        names::check("skill", name)?;
        let path = format!("skills/{name}/SKILL.md");
        let text = "---\ndescription: \"\"\n# The words of a task for which an agent gets it.\ntriggers: []\n\
                    # The tools that it needs, from tools.json.\ntools: []\n---\n\n";
        self.create(&path, text)?;
        Ok(Target::File { path })
    }

    /// A field of `bot.toml` as it is on disk at this moment.
    pub fn bot_field(&self, bot: &Bot, field: &str) -> Option<toml::Value> {
        let file = read_plain(&self.root().join(bot.path())).ok()??;
        file.parse::<toml::Table>().ok()?.remove(field)
    }

    /// Changes a field of `bot.toml`, and returns whether that changed the file.
    pub fn change_bot(&self, bot: &str, field: &str, edits: &[FieldEdit]) -> Result<bool> {
        names::check("bot", bot)?;
        self.change_field::<Bot>(&bot_file(bot, BOT), field, edits)
    }

    /// Changes a field of a scenario's `[expect]`, and returns whether that changed the file.
    pub fn expect(&self, scenario: &str, field: &str, edit: FieldEdit) -> Result<bool> {
        names::check("scenario", scenario)?;
        let field = format!("expect.{field}");
        self.change_field::<Scenario>(&scenario_file(scenario), &field, &[edit])
    }

    /// Adds a memory for one bot or for all, and returns its id and its file.
    pub fn remember(
        &self,
        workspace: &Workspace,
        text: &str,
        bot: Option<&str>,
    ) -> Result<(String, String)> {
        let owner = |memory: &&Memory| memory.bot.as_deref() == bot;
        let memories = workspace.memories();
        if let Some(twin) = memories.iter().filter(owner).find(|it| it.text == text) {
            let fault = format!("has this memory already, as `{}`", twin.id);
            return Err(Error::invalid(Path::new(&twin.path), None, fault));
        }
        let beside = memories.iter().rfind(owner).or(memories.last());
        let path = beside.map_or(FIRST_MEMORIES, |memory| &memory.path);
        let id = memory_id(text, memories);
        let mut memory = InlineTable::from_iter([("id", &*id), ("text", text)]);
        memory.extend(bot.map(|bot| ("bot", bot)));
        self.change_field::<toml::Table>(path, "memory", &[FieldEdit::Add(memory.into())])?;
        Ok((id, path.to_owned()))
    }

    /// Nothing is written unless the file can then be read as a `T`.
    fn change_field<T: DeserializeOwned>(
        &self,
        path: &str,
        field: &str,
        edits: &[FieldEdit],
    ) -> Result<bool> {
        let mut is_changed = false;
        self.rewrite(Operation::Save, path, |file| {
            let mut new = file.unwrap_or_default().to_owned();
            for edit in edits {
                new = edit.apply(&new, path, field)?;
            }
            parse_toml::<T>(&new, Path::new(path))?;
            is_changed = file != Some(&new);
            Ok(new)
        })?;
        Ok(is_changed)
    }

    /// Turning it off keeps `advanced.md`.
    pub fn set_advanced(&self, bot: &str, on: bool) -> Result<()> {
        self.switch(bot, "advanced", |_| on.into())
    }

    /// Turns `switchToState` on or off. It only counts in advanced mode.
    pub fn set_system_tool(&self, bot: &str, on: bool) -> Result<()> {
        // The switch keeps the form that it was written in.
        self.switch(bot, "system_tools", |old| match old {
            Some(toml::Value::Boolean(_)) => on.into(),
            Some(toml::Value::Table(_)) => InlineTable::from_iter([(SYSTEM_TOOL, on)]).into(),
            _ => Array::from_iter(on.then_some(SYSTEM_TOOL)).into(),
        })
    }

    /// Draws a new salt, which gives every bot a new suffix.
    pub fn publish(&self) -> Result<()> {
        let salt = new_salt()?;
        self.rewrite(Operation::Publish, SETTINGS, |file| {
            toml_field::set(file.unwrap_or_default(), SETTINGS, "salt", salt.into())
        })
    }

    fn create(&self, path: &str, text: &str) -> Result<()> {
        self.rewrite(Operation::Create, path, |file| {
            if file.is_some() {
                let fault = "exists already; choose another name";
                return Err(Error::invalid(Path::new(path), None, fault));
            }
            Ok(text.to_owned())
        })
    }

    /// Sets one field of a bot. `value` is given the field's present value.
    fn switch(
        &self,
        bot: &str,
        field: &str,
        value: impl FnOnce(Option<&toml::Value>) -> Value,
    ) -> Result<()> {
        names::check("bot", bot)?;
        let path = bot_file(bot, BOT);
        self.rewrite(Operation::Switch, &path, |file| {
            let file = file.unwrap_or_default();
            let old: toml::Table = file.parse().unwrap_or_default();
            toml_field::set(file, &path, field, value(old.get(field)))
        })
    }
}

/// Its first words, with a number if another memory begins with them too.
fn memory_id(text: &str, others: &[Memory]) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric());
    let words = words.filter(|word| !word.is_empty()).take(3);
    let stem = Vec::from_iter(["mem"].into_iter().chain(words)).join("-");
    let stem = String::from_iter(stem.to_lowercase().chars().take(LONGEST_MEMORY_ID));
    let (mut id, mut number) = (stem.clone(), 1);
    while others.iter().any(|other| *other.id == *id) {
        number += 1;
        id = format!("{stem}-{number}");
    }
    id
}

fn override_path(target: &Target) -> Result<String> {
    target.check()?;
    if !target.is_override() {
        return Err(Error::NotApplicable(format!(
            "{} is not an override; there is nothing beneath it",
            target.label()
        )));
    }
    Ok(target.path())
}

pub fn new_salt() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(Error::system("draw a random salt"))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}
