//! Which target a section or a command means, and the text that it has or would have.

use super::{Draft, PersonaField, Target};
use crate::model::{Section, Text, Turn};
use crate::workspace::files::{BOT, JINJA, bot_file};
use crate::workspace::formats::OwnFile;
use crate::workspace::{Key, Winner, Workspace, names};
use crate::{Error, Result};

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
        Some(self.editable(key, self.bot_of(turn, section)))
    }

    /// Where a key's text is edited for a bot: in its own prompt, if that takes the key's place.
    pub fn editable(&self, key: &Key, bot: Option<&str>) -> Target {
        let own = self.winner(key, bot).target;
        let own = own.filter(|target| target.overridden_key().is_none());
        own.unwrap_or_else(|| self.editable_layer(&key.name, bot))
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

    /// The text that would win without this override, which is what a reset reveals.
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
                    "the override is {}; name that, or rename it to {} and write its variables in that syntax ({{name}} in .md, {{{{ name }}}} in .j2)",
                    existing.path(),
                    named.path()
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
