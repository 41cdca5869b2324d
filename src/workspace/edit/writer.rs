//! The changes that can be made to a workspace. Each can be undone. Reload the workspace after one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toml_edit::{Array, InlineTable, Value};
use xxhash_rust::xxh3::xxh3_64;

use super::style::encode_like;
use super::{Draft, Target, toml_field};
use crate::config::Folders;
use crate::text::read_text;
use crate::workspace::files::{SETTINGS, bot_file};
use crate::workspace::{SYSTEM_TOOL, Workspace, names};
use crate::{Error, Result, limits};

/// Writes to one workspace, and keeps its drafts and undo history.
#[derive(Debug, Clone)]
pub struct Writer {
    pub(super) root: Arc<Path>,
    pub(super) store: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Saved {
    Written,
    /// There was nothing to write, so no override was made.
    Unchanged,
    /// The file was changed, or removed, from outside. Nothing was written and the draft is kept: see
    /// [`Draft::overrule`] and [`Writer::discard`].
    Conflict {
        theirs: Option<String>,
    },
}

impl Writer {
    pub fn new(workspace: &Workspace, folders: &Folders) -> Writer {
        let id = xxh3_64(workspace.root.as_os_str().as_encoded_bytes());
        Writer {
            root: workspace.root.clone(),
            store: folders.data.join(format!("workspaces/{id:016x}")),
        }
    }

    /// Unless it succeeds, the draft stays kept. To go on editing afterwards, begin a new one.
    pub fn save(&self, draft: &Draft) -> Result<Saved> {
        if !draft.is_changed() {
            return self.discard(draft).map(|()| Saved::Unchanged);
        }
        self.keep(draft)?;
        let (target, _lock) = (&draft.target, self.lock()?);
        let theirs = target.read(&self.root)?;
        if theirs != draft.base && theirs.as_ref() != Some(&draft.text) {
            return Ok(Saved::Conflict { theirs });
        }
        let written = self.rewrite("save", &target.path(), |file| {
            target.embed(&draft.text, file)
        })?;
        self.discard(draft)?;
        Ok(if written {
            Saved::Written
        } else {
            Saved::Unchanged
        })
    }

    /// Makes `text` the whole of an override, even if it equals what shows through.
    pub fn set(&self, target: &Target, text: &str) -> Result<()> {
        let (path, _lock) = (self.override_path(target)?, self.lock()?);
        self.replace("save", &path, |old| {
            within_limit(&path, encode_like(old.unwrap_or_default(), text))
        })
        .map(drop)
    }

    /// Removes an override, and returns whether there was one.
    pub fn reset(&self, target: &Target) -> Result<bool> {
        let (path, _lock) = (self.override_path(target)?, self.lock()?);
        self.remove(&path)
    }

    fn override_path(&self, target: &Target) -> Result<String> {
        target.check()?;
        let refusal = || {
            Error::NotApplicable(format!(
                "{} is not an override; there is nothing beneath it",
                target.label()
            ))
        };
        target
            .is_override()
            .then(|| target.path())
            .ok_or_else(refusal)
    }

    pub fn create_bot(&self, id: &str, mode: &str) -> Result<()> {
        names::check("bot", id)?;
        let text = format!(
            "name = {}\ndescription = \"\"\nmode = {}\n# The tools that it may use, from tools.json.\ntools = []\n",
            Value::from(id),
            Value::from(mode)
        );
        self.create(&bot_file(id, "bot.toml"), &text)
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
        let bot = bot
            .map(|bot| format!("bot = {}\n", Value::from(bot)))
            .unwrap_or_default();
        let blank = format!(
            "{bot}task = \"\"\n\n[[messages]]\nrole = \"user\"\ncontent = \"Hello.\"\n\n[context]\n"
        );
        self.create(&target.path(), text.unwrap_or(&blank))
            .map(|()| target)
    }

    fn create(&self, path: &str, text: &str) -> Result<()> {
        let _lock = self.lock()?;
        let taken = || Error::invalid(Path::new(path), None, "exists already; choose another name");
        self.rewrite("create", path, |file| {
            file.map_or(Ok(text.to_owned()), |_| Err(taken()))
        })
        .map(drop)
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

    fn switch(
        &self,
        bot: &str,
        field: &str,
        value: impl FnOnce(Option<&toml::Value>) -> Value,
    ) -> Result<()> {
        names::check("bot", bot)?;
        let (path, _lock) = (bot_file(bot, "bot.toml"), self.lock()?);
        let change = |file: Option<&str>| {
            let old: toml::Table = file.unwrap_or_default().parse().unwrap_or_default();
            toml_field::set(
                file.unwrap_or_default(),
                &path,
                field,
                value(old.get(field)),
            )
        };
        self.rewrite("switch", &path, change).map(drop)
    }

    /// Draws a new salt, which gives every bot a new suffix.
    pub fn publish(&self) -> Result<()> {
        let (salt, _lock) = (new_salt()?, self.lock()?);
        let change = |file: Option<&str>| {
            toml_field::set(file.unwrap_or_default(), SETTINGS, "salt", salt.into())
        };
        self.rewrite("publish", SETTINGS, change).map(drop)
    }

    /// Changes a file as plain text, and writes it back in its own encoding and line endings.
    fn rewrite(
        &self,
        action: &str,
        path: &str,
        change: impl FnOnce(Option<&str>) -> Result<String>,
    ) -> Result<bool> {
        self.replace(action, path, |old| {
            let text = old
                .map(|bytes| read_text(bytes, Path::new(path)))
                .transpose()?;
            let changed = change(text.map(|text| text.replace("\r\n", "\n")).as_deref())?;
            within_limit(path, encode_like(old.unwrap_or_default(), &changed))
        })
    }
}

/// Nothing is written that could not be read back.
fn within_limit(path: &str, bytes: Vec<u8>) -> Result<Vec<u8>> {
    if bytes.len() > limits::TEMPLATE_BYTES {
        read_text(&bytes[..], Path::new(path))?;
    }
    Ok(bytes)
}

pub fn new_salt() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(Error::system("draw a random salt"))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}
