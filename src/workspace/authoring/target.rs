//! Everything that can be edited as text, and the text that it has.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::toml_field;
use crate::edit::{self, Editable};
use crate::model::{Name, Section, Text, Turn};
use crate::text::{parse_toml, read_plain};
use crate::workspace::files::{
    ADVANCED, BOT, JINJA, SYSTEM, bot_file, jinja_file, override_file, scenario_file,
};
use crate::workspace::formats::OwnFile;
use crate::workspace::{Bot, Key, Winner, Workspace, names};
use crate::{Error, Result};

/// An edit of a target. Its texts have no final newline.
pub type Draft = edit::Draft<Target>;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Target {
    /// A key at a bot's layer, or at the workspace's.
    Key {
        key: Name,
        bot: Option<Name>,
    },
    /// The same, in a `.j2` file.
    Jinja {
        key: Name,
        bot: Option<Name>,
    },
    System {
        bot: Name,
    },
    Advanced {
        bot: Name,
    },
    /// One field of `bot.toml`.
    Persona {
        bot: Name,
        field: PersonaField,
    },
    Scenario {
        name: Name,
    },
    /// A skill, a memory file or any other, by its path in the workspace.
    File {
        path: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PersonaField {
    Role,
    Goal,
    Instructions,
}

impl PersonaField {
    pub const ALL: [PersonaField; 3] = [
        PersonaField::Role,
        PersonaField::Goal,
        PersonaField::Instructions,
    ];

    pub const NAMES: [&str; 3] = ["role", "goal", "instructions"];

    pub fn as_str(self) -> &'static str {
        PersonaField::NAMES[self as usize]
    }

    pub fn named(name: &str) -> Option<PersonaField> {
        PersonaField::ALL
            .into_iter()
            .find(|field| field.as_str() == name)
    }

    pub fn of(self, bot: &Bot) -> &str {
        match self {
            PersonaField::Role => &bot.role,
            PersonaField::Goal => &bot.goal,
            PersonaField::Instructions => &bot.instructions,
        }
    }
}

impl Target {
    pub fn key(key: &str, bot: Option<&str>) -> Target {
        Target::Key {
            key: key.into(),
            bot: bot.map(Name::from),
        }
    }

    pub fn jinja(key: &str, bot: Option<&str>) -> Target {
        Target::Jinja {
            key: key.into(),
            bot: bot.map(Name::from),
        }
    }

    /// The key that it is a layer of, in either language.
    pub fn overridden_key(&self) -> Option<&str> {
        match self {
            Target::Key { key, .. } | Target::Jinja { key, .. } => Some(key),
            _ => None,
        }
    }

    pub fn is_jinja(&self) -> bool {
        matches!(self, Target::Jinja { .. })
    }

    /// The most specific target that has this relative path.
    pub fn at(path: &str) -> Target {
        let stem = |name: &str, extension| name.strip_suffix(extension).map(Name::from);
        let key = |name: &str, bot: Option<&str>| match stem(name, JINJA) {
            Some(key) => Some(Target::jinja(&key, bot)),
            None => stem(name, ".md").map(|key| Target::key(&key, bot)),
        };
        let known = match path.split('/').collect::<Vec<_>>()[..] {
            ["prompts", name] => key(name, None),
            ["bots", bot, "prompts", name] => key(name, Some(bot)),
            ["bots", bot, SYSTEM] => Some(Target::System { bot: bot.into() }),
            ["bots", bot, ADVANCED] => Some(Target::Advanced { bot: bot.into() }),
            ["scenarios", name] => stem(name, ".toml").map(|name| Target::Scenario { name }),
            _ => None,
        };
        known.unwrap_or_else(|| Target::File {
            path: path.to_owned(),
        })
    }

    /// The file that a save writes, relative to the workspace.
    pub fn path(&self) -> String {
        match self {
            Target::Key { key, bot } => override_file(key, bot.as_deref()),
            Target::Jinja { key, bot } => jinja_file(key, bot.as_deref()),
            Target::System { bot } => bot_file(bot, SYSTEM),
            Target::Advanced { bot } => bot_file(bot, ADVANCED),
            Target::Persona { bot, .. } => bot_file(bot, BOT),
            Target::Scenario { name } => scenario_file(name),
            Target::File { path } => path.clone(),
        }
    }

    /// Such as "role, for ops".
    pub fn label(&self) -> String {
        match self {
            Target::Key { key, bot } | Target::Jinja { key, bot } => {
                format!("{key}, for {}", bot.as_deref().unwrap_or("the workspace"))
            }
            Target::System { bot } => format!("system prompt of {bot}"),
            Target::Advanced { bot } => format!("advanced prompt of {bot}"),
            Target::Persona { bot, field } => format!("persona {} of {bot}", field.as_str()),
            Target::Scenario { name } => format!("scenario {name}"),
            Target::File { path } => path.clone(),
        }
    }

    pub fn bot(&self) -> Option<&str> {
        match self {
            Target::Key { bot, .. } | Target::Jinja { bot, .. } => bot.as_deref(),
            Target::System { bot } | Target::Advanced { bot } | Target::Persona { bot, .. } => {
                Some(bot)
            }
            Target::Scenario { .. } | Target::File { .. } => None,
        }
    }

    /// Whether it lies over other text, so that it can be reset.
    pub fn is_override(&self) -> bool {
        matches!(
            self,
            Target::Key { .. }
                | Target::Jinja { .. }
                | Target::System { .. }
                | Target::Advanced { .. }
        )
    }

    /// Refuses a name that would make its path lead somewhere else.
    pub(super) fn check(&self) -> Result<()> {
        if let Some(bot) = self.bot() {
            names::check("bot", bot)?;
        }
        match self {
            Target::Key { key, .. } | Target::Jinja { key, .. } => names::check("key", key),
            Target::Scenario { name } => names::check("scenario", name),
            Target::File { path } => path
                .split('/')
                .try_for_each(|part| names::check("file", part)),
            _ => Ok(()),
        }
    }
}

impl Editable for Target {
    const HIDDEN_ENDING: &str = "\n";

    fn path(&self) -> String {
        Target::path(self)
    }

    fn file_name(&self) -> String {
        if let Target::Persona { field, .. } = self {
            return format!("{}.md", field.as_str());
        }
        let path = self.path();
        path.rsplit('/').next().unwrap_or(&path).to_owned()
    }

    fn extract(&self, file: &str) -> Result<String> {
        let text = match self {
            Target::Persona { field, .. } => field
                .of(&parse_toml(file, Path::new(&self.path()))?)
                .to_owned(),
            _ => file.to_owned(),
        };
        Ok(text.strip_suffix('\n').unwrap_or(&text).to_owned())
    }

    /// A file that had no final newline gets none.
    fn embed(&self, text: &str, file: Option<&str>) -> Result<String> {
        if let Target::Persona { field, .. } = self {
            let file = file.unwrap_or_default();
            if self.extract(file).is_ok_and(|old| old == text) {
                return Ok(file.to_owned());
            }
            return toml_field::set(file, &self.path(), field.as_str(), text.into());
        }
        let needs_newline =
            !text.is_empty() && file.is_none_or(|file| file.is_empty() || file.ends_with('\n'));
        if needs_newline {
            Ok(format!("{text}\n"))
        } else {
            Ok(text.to_owned())
        }
    }

    fn read(&self, root: &Path) -> Result<Option<String>> {
        self.check()?;
        read_plain(&root.join(self.path()))?
            .map(|file| self.extract(&file))
            .transpose()
    }
}

#[doc(hidden)]
impl Workspace {
    /// What `e` edits on a section of an assembled or recorded turn: its template at the layer of the
    /// turn's bot, or else the file of this workspace that it names as its source.
    pub fn target_of(&self, turn: &Turn, section: &Section) -> Option<Target> {
        let Some(key) = section
            .template()
            .and_then(|template| self.key(&template.key).ok())
        else {
            let path = section.source.value.path().unwrap_or_default();
            return self.text(path).map(|_| Target::at(path));
        };
        let bot = self.bot_of(turn, section);
        let own = self
            .winner(key, bot)
            .target
            .filter(|target| target.overridden_key().is_none());
        Some(own.unwrap_or_else(|| self.editable_layer(&key.name, bot)))
    }

    /// Everything that can be edited for a bot, or for the workspace itself, keys first.
    pub fn targets(&self, bot: Option<&str>) -> Vec<Target> {
        if self.is_lone() {
            return self.paths().map(Target::at).collect();
        }
        let mut targets: Vec<_> = self
            .keys()
            .iter()
            .map(|key| self.editable_layer(&key.name, bot))
            .collect();
        if let Some(bot) = bot {
            targets.extend([
                Target::System { bot: bot.into() },
                Target::Advanced { bot: bot.into() },
            ]);
            targets.extend(PersonaField::ALL.map(|field| Target::Persona {
                bot: bot.into(),
                field,
            }));
            targets.push(Target::at(&bot_file(bot, BOT)));
        }
        let shared = self.paths().filter(|path| {
            let is_layer = path.starts_with("bots/") || path.starts_with("prompts/");
            let is_partial = path.ends_with(JINJA) || self.files.included.contains(*path);
            !is_layer || (is_partial && self.key_of(&Target::at(path)).is_none())
        });
        targets.extend(shared.map(Target::at));
        targets
    }

    /// The key whose variables a target has. For `system.md`, that is the base of the bot's mode.
    pub fn key_of(&self, target: &Target) -> Option<&Key> {
        let file = match target {
            Target::Key { key, .. } | Target::Jinja { key, .. } => return self.key(key).ok(),
            Target::System { .. } => OwnFile::System,
            Target::Advanced { .. } => OwnFile::Advanced,
            _ => return None,
        };
        let pipeline = self
            .bot(target.bot()?)
            .and_then(|bot| self.settings().pipeline(bot.mode()))
            .ok();
        let replaced = self
            .keys()
            .iter()
            .filter(|key| key.replaced_by == Some(file));
        replaced.min_by_key(|key| !pipeline.is_some_and(|pipeline| pipeline.uses(&key.name)))
    }

    /// Whether its file exists: for an override, whether there is anything to reset.
    pub fn has(&self, target: &Target) -> bool {
        self.files.texts.contains_key(&target.path())
    }

    /// What shows through where an override does not exist, and so what a reset reveals.
    pub fn beneath(&self, target: &Target) -> Option<Winner> {
        let key = self.key_of(target)?;
        let mut layers = self.layers(key, target.bot());
        match (target.overridden_key(), target.bot()) {
            (Some(_), Some(_)) => layers.bot = None,
            (Some(_), None) => layers.workspace = None,
            (None, _) => {}
        }
        let mut winner = self.winner_of(&layers, key, target.bot());
        if let Target::Advanced { bot } = target {
            winner.text = self.unfilled(key, bot);
        }
        Some(winner)
    }

    /// What an edit starts from where the target's file does not exist.
    pub(super) fn text_beneath(&self, target: &Target) -> Text {
        self.beneath(target)
            .map(|winner| winner.text)
            .unwrap_or_default()
    }

    /// Begins an edit from the text that wins now. [`Writer::resume`](super::Writer::resume)
    /// continues a kept one.
    pub fn begin(&self, target: &Target) -> Result<Draft> {
        Draft::begin(target, &self.root, &self.text_beneath(target))
    }

    /// This workspace with a draft laid over its files, for a preview.
    pub fn with_draft(&self, draft: &Draft) -> Result<Workspace> {
        if draft.is_changed() {
            self.with_text(&draft.target, &draft.text)
        } else {
            Ok(self.clone())
        }
    }

    /// What [`Draft::conflict_with`] says of the target's file in this copy of the workspace.
    pub fn conflict(&self, draft: &Draft) -> Option<Option<String>> {
        draft.conflict_with(self.text(&draft.target.path()))
    }

    /// This workspace as it would be with `text` saved to `target`. Nothing is written.
    pub fn with_text(&self, target: &Target, text: &str) -> Result<Workspace> {
        let file = target.embed(text, self.files.texts.get(&target.path()).map(Text::as_str))?;
        Ok(self.with_file(&target.path(), Some(file.replace("\r\n", "\n").into())))
    }

    /// This workspace with another text in one file, or without that file.
    pub(in crate::workspace) fn with_file(&self, path: &str, text: Option<Text>) -> Workspace {
        let mut files = (*self.files).clone();
        files.problems.retain(|problem| problem.path != path);
        match text {
            Some(text) => files.texts.insert(path.to_owned(), text),
            None => files.texts.remove(path),
        };
        Workspace::of(files, self.root.clone())
    }

    /// The override that a command names, spelt as the workspace spells it.
    pub fn named_override(&self, key: &str, bot: Option<&str>) -> Result<Target> {
        let bot = bot
            .map(|bot| self.bot(bot))
            .transpose()?
            .map(|bot| bot.id.clone());
        if let Ok(found) = self.key(key.trim_end_matches(".md").trim_end_matches(JINJA)) {
            let existing = self.layer(&found.name, bot.as_deref());
            let named = if key.ends_with(JINJA) {
                Target::jinja(&found.name, bot.as_deref())
            } else if key.ends_with(".md") {
                Target::key(&found.name, bot.as_deref())
            } else {
                return Ok(existing);
            };
            if self.has(&existing) && !self.has(&named) {
                return Err(Error::Usage(format!(
                    "the override is {}; name that, or reset it first",
                    existing.path()
                )));
            }
            return Ok(named);
        }
        match (key.trim_end_matches(".md"), bot) {
            ("system", Some(bot)) => Ok(Target::System { bot }),
            ("advanced", Some(bot)) => Ok(Target::Advanced { bot }),
            ("system" | "advanced", None) => {
                Err(Error::Usage(format!("`{key}` belongs to a bot; add --bot")))
            }
            _ => Err(names::unknown(
                "key",
                key,
                self.keys().iter().map(|key| &*key.name),
            )),
        }
    }
}
