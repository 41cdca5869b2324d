//! Live templates: a folder of plain files, assembled into the same turns that traces hold.
//!
//! An application can use a workspace directly:
//!
//! ```
//! use promptscope::tokens::Models;
//! use promptscope::workspace::{Api, ChatMessage, Scenario, Workspace};
//!
//! let workspace = Workspace::open("sample-traces/workspace".as_ref())?;
//! let scenario = Scenario {
//!     bot: Some("ops".into()),
//!     messages: vec![ChatMessage::user("Deploy checkout to staging.")],
//!     ..Scenario::default()
//! };
//! let body = workspace.request(&scenario, Api::OpenAi, &Models::builtin())?;
//! assert_eq!(body["messages"][0]["role"], "system");
//! # Ok::<(), promptscope::Error>(())
//! ```
//!
//! [`Workspace::assemble_scenario`] also gives the turn's trace line, to log.

// `files` reads the folder and `formats` parses it. `prompts` resolves a key's layers and variables,
// `assemble` runs a pipeline, and `authoring` is the only part that writes.
mod assemble;
mod authoring;
mod files;
mod formats;
mod lone;
mod names;
mod prompts;
mod prompty;
mod variants;
mod watch;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use crate::model::{Name, Role};
pub use assemble::{Api, Assembly};
pub use files::Problem;
pub use formats::{ChatMessage, Expect, Memory, Part, Rule, Scenario, ToolCall};

// The rest serves the program and its tests, and may change in any release.
#[doc(hidden)]
pub use self::{
    assemble::{CONTEXT_TAGS, SYSTEM_TOOL, Selection, lost_tags, static_prefix_end},
    authoring::{
        Draft, Effect, FieldEdit, HiddenBy, Impact, PersonaField, Reach, Shadowed, Target, Warning,
        Writer, edits_of_sources, histories, init, line_of_entry, next_to_step,
    },
    files::SETTINGS,
    formats::{
        Bot, Key, Settings, Skill, ToolSpec, covers,
        front_matter::{line_of_body, split as split_front_matter},
    },
    names::unknown,
    prompts::{CONTEXT_PREFIX, JinjaDoubt, Layers, REQUEST_PREFIX, Winner, comes_from_bot, slots},
    prompty::role_opened_by,
    watch::Watcher,
};
#[doc(hidden)]
pub use crate::{
    edit::Saved,
    template::{Bindings, Slot, Syntax, Unresolved},
};

use crate::{Error, Result};
use files::Files;
use formats::{Content, Pipeline};

/// A workspace as it was when read. Cloning is free, and a clone can go to another thread.
#[derive(Debug, Clone)]
pub struct Workspace {
    root: Arc<Path>,
    files: Arc<Files>,
    content: Arc<Content>,
}

impl Workspace {
    /// Reads the folder, or the one that holds the given `promptscope.toml`. A broken file does not
    /// stop it: see [`Workspace::problems`].
    pub fn open(path: &Path) -> Result<Workspace> {
        let folder = if path.ends_with(SETTINGS) {
            path.with_file_name(".")
        } else {
            path.to_owned()
        };
        if !folder.join(SETTINGS).is_file() {
            let advice =
                format!("is not a workspace: it has no {SETTINGS}; `promptscope init` makes one");
            return Err(Error::invalid(&folder, None, advice));
        }
        let root = folder.canonicalize().map_err(Error::io("open", &folder))?;
        Ok(Workspace::of(Files::read(&root), root.into()))
    }

    /// The same folder as it is now.
    pub fn reload(&self) -> Workspace {
        let files = match &self.files.lone {
            Some(lone) => Files::read_lone(&self.root, lone),
            None => Files::read(&self.root),
        };
        if files == *self.files {
            return self.clone();
        }
        Workspace::of(files, self.root.clone())
    }

    /// What is wrong in its files.
    pub fn problems(&self) -> &[Problem] {
        &self.content.problems
    }

    /// The files in `scenarios/`, by name.
    pub fn scenarios(&self) -> &[Scenario] {
        &self.content.scenarios
    }

    /// The scenario with this name, in any letter case. The error says which there are.
    pub fn scenario(&self, name: &str) -> Result<&Scenario> {
        names::pick("scenario", name, self.scenarios(), |scenario| {
            &scenario.name
        })
    }
}

#[doc(hidden)]
impl Workspace {
    /// The nearest folder, from `start` upwards, that holds a `promptscope.toml`.
    pub fn find(start: &Path) -> Option<PathBuf> {
        let start = start.canonicalize().ok()?;
        start
            .ancestors()
            .find(|folder| folder.join(SETTINGS).is_file())
            .map(Path::to_owned)
    }

    /// The workspace that `-w` names, or else the nearest one.
    pub fn require(named: Option<&Path>) -> Result<Workspace> {
        let folder = named
            .map(Path::to_owned)
            .or_else(|| Workspace::find(Path::new(".")));
        Workspace::open(&folder.ok_or(Error::NoWorkspace)?)
    }

    fn of(files: Files, root: Arc<Path>) -> Workspace {
        Workspace {
            root,
            content: Arc::new(Content::parse(&files)),
            files: Arc::new(files),
        }
    }

    /// An absolute path, with symbolic links resolved.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn settings(&self) -> &Settings {
        &self.content.settings
    }

    /// In the order of their folders' names. A bot whose file is broken has default settings.
    pub fn bots(&self) -> &[Bot] {
        &self.content.bots
    }

    pub fn skills(&self) -> &[Skill] {
        &self.content.skills
    }

    pub fn memories(&self) -> &[Memory] {
        &self.content.memories
    }

    /// The registry.
    pub fn tools(&self) -> &[ToolSpec] {
        &self.content.tools
    }

    /// The built-in keys, then the workspace's own.
    pub fn keys(&self) -> &[Key] {
        &self.settings().keys
    }

    /// The built-in pipelines, then the workspace's own.
    pub fn modes(&self) -> impl Iterator<Item = &Name> {
        self.settings()
            .pipelines
            .iter()
            .map(|pipeline| &pipeline.name)
    }

    /// The modes that are no internal call, each with the ids of its sections.
    pub fn modes_for_bots(&self) -> impl Iterator<Item = (&str, Vec<&str>)> {
        let pipelines = self.settings().pipelines.iter();
        pipelines.filter(|it| !it.internal).map(|it| {
            let ids = it.sections.iter().map(|step| &*step.id);
            (&*it.name, ids.collect())
        })
    }

    /// Every file that was read, relative to the root.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.texts.keys().map(String::as_str)
    }

    /// The text of one of [`Workspace::paths`], with `\n` for every line ending.
    pub fn text(&self, path: &str) -> Option<&str> {
        self.files.texts.get(path).map(|text| text.as_str())
    }

    /// A mode that uses all of these keys. `None` if the bot's own mode does, or if no mode does.
    pub fn mode_using(&self, keys: &[&str], bot: Option<&str>) -> Option<&Name> {
        let fits = |pipeline: &&Pipeline| {
            keys.iter()
                .all(|key| self.key(key).is_err() || pipeline.uses(key))
        };
        let stand_in = Bot::default();
        let bot = bot.and_then(|bot| self.bot(bot).ok()).unwrap_or(&stand_in);
        if self
            .settings()
            .pipeline(bot.mode())
            .is_ok_and(|own| fits(&own))
        {
            return None;
        }
        let other = self.settings().pipelines.iter().find(fits)?;
        Some(&other.name)
    }

    pub fn bot(&self, id: &str) -> Result<&Bot> {
        names::pick("bot", id, self.bots(), |bot| &bot.id)
    }

    pub fn key(&self, name: &str) -> Result<&Key> {
        names::pick("key", name, self.keys(), |key| &key.name)
    }
}
