//! Which text a key has: the bot's override, else the workspace's, else the default.

use std::path::Path;

use super::slots;
use crate::model::{Layer, Section, TemplateUse, Text, Turn, hash_of};
use crate::template::Syntax;
use crate::workspace::files::{JINJA, SETTINGS, bot_file, override_file};
use crate::workspace::formats::{OwnFile, Pipeline};
use crate::workspace::{Key, PersonaField, Problem, Target, Workspace};

/// A key's three layers, for the workspace or for one bot. An empty file is an override too.
#[derive(Debug, Clone)]
pub struct Layers {
    pub default: Text,
    pub workspace: Option<Text>,
    pub bot: Option<Text>,
}

impl Layers {
    pub fn winner(&self) -> (Layer, &Text) {
        match (&self.bot, &self.workspace) {
            (Some(text), _) => (Layer::Bot, text),
            (_, Some(text)) => (Layer::Workspace, text),
            _ => (Layer::Default, &self.default),
        }
    }
}

/// The text that a bot is really given for a key, `system.md` and advanced mode included.
#[derive(Debug, Clone)]
pub struct Winner {
    pub text: Text,
    pub layer: Layer,
    /// Where the text is kept. `None` for the default.
    pub target: Option<Target>,
    /// It is a default that the workspace's settings have.
    is_in_settings: bool,
}

impl Winner {
    /// A path, or "built-in".
    pub fn source(&self) -> String {
        match &self.target {
            Some(target) => target.path(),
            None if self.is_in_settings => SETTINGS.to_owned(),
            None => "built-in".to_owned(),
        }
    }

    pub fn is_advanced(&self) -> bool {
        matches!(self.target, Some(Target::Advanced { .. }))
    }

    pub fn is_jinja(&self) -> bool {
        self.target.as_ref().is_some_and(Target::is_jinja)
    }

    /// Such as "bot override".
    pub fn reason(&self) -> String {
        match self.target {
            None if self.is_in_settings => "the workspace's default".to_owned(),
            None => "built-in default".to_owned(),
            Some(Target::System { .. }) => "the bot's own system prompt".to_owned(),
            Some(Target::Advanced { .. }) => "advanced mode".to_owned(),
            Some(_) => format!("{} override", self.layer),
        }
    }
}

#[doc(hidden)]
impl Workspace {
    pub fn layers(&self, key: &Key, bot: Option<&str>) -> Layers {
        Layers {
            default: key.default.clone(),
            workspace: self.files.prompt(&self.layer(&key.name, None).path()),
            bot: bot.and_then(|bot| self.files.prompt(&self.layer(&key.name, Some(bot)).path())),
        }
    }

    pub fn winner(&self, key: &Key, bot: Option<&str>) -> Winner {
        if let Some(own) = bot.and_then(|bot| self.own_prompt(key, bot)) {
            return own;
        }
        self.winner_of(&self.layers(key, bot), key, bot)
    }

    /// The layers that have a text for a key, highest first.
    pub fn stack(&self, key: &Key, bot: Option<&str>) -> Vec<Winner> {
        let mut layers = self.layers(key, bot);
        let mut stack = vec![self.winner_of(&layers, key, bot)];
        while layers
            .bot
            .take()
            .or_else(|| layers.workspace.take())
            .is_some()
        {
            stack.push(self.winner_of(&layers, key, bot));
        }
        stack
    }

    /// The layers that lost to a template that was sent, and the words for what hid them.
    pub fn hidden_by(
        &self,
        sent: &TemplateUse,
        bot: Option<&str>,
    ) -> Option<(Vec<Winner>, String)> {
        let key = self.key(&sent.key).ok()?;
        let bot = bot.and_then(|bot| self.recorded_bot(bot));
        let (mut stack, today) = (self.stack(key, bot), self.winner(key, bot));
        match sent.layer.filter(|layer| *layer != today.layer) {
            Some(layer) => {
                stack.retain(|lower| lower.layer < layer);
                Some((stack, format!("the {layer} layer")))
            }
            None => {
                stack.retain(|lower| lower.target != today.target);
                Some((stack, today.source()))
            }
        }
    }

    pub(in crate::workspace) fn winner_of(
        &self,
        layers: &Layers,
        key: &Key,
        bot: Option<&str>,
    ) -> Winner {
        let (layer, text) = layers.winner();
        let target = match layer {
            Layer::Default => None,
            Layer::Workspace => Some(self.layer(&key.name, None)),
            Layer::Bot => Some(self.layer(&key.name, bot)),
        };
        Winner {
            text: text.clone(),
            layer,
            is_in_settings: target.is_none() && key.has_own_default,
            target,
        }
    }

    /// A key's override at one layer: its `.j2` file if there is one, and else its `.md` file.
    pub fn layer(&self, key: &str, bot: Option<&str>) -> Target {
        let jinja = Target::jinja(key, bot);
        if self.has(&jinja) {
            jinja
        } else {
            Target::key(key, bot)
        }
    }

    /// As [`Workspace::layer`], but a new override is in the language of the text that it starts from.
    pub fn editable_layer(&self, key: &str, bot: Option<&str>) -> Target {
        let own = self.layer(key, bot);
        if !self.has(&own) && self.layer(key, None).is_jinja() {
            return Target::jinja(key, bot);
        }
        own
    }

    fn own_prompt(&self, key: &Key, bot: &str) -> Option<Winner> {
        let file = key.replaced_by?;
        let text = self.files.prompt(&bot_file(bot, file.name()));
        let (text, target) = match file {
            OwnFile::System => (text?, Target::System { bot: bot.into() }),
            OwnFile::Advanced if !self.bot(bot).ok()?.advanced => return None,
            OwnFile::Advanced => (
                text.unwrap_or_else(|| self.unfilled(key, bot)),
                Target::Advanced { bot: bot.into() },
            ),
        };
        Some(Winner {
            text,
            layer: Layer::Bot,
            target: Some(target),
            is_in_settings: false,
        })
    }

    /// What advanced mode starts from: the standard prompt, with the persona fields as placeholders.
    pub(in crate::workspace) fn unfilled(&self, key: &Key, bot: &str) -> Text {
        let standard = self.layers(key, Some(bot)).winner().1.clone();
        let mut text = standard.to_string();
        // `{role}` and `[role]` are equally long, so no position moves.
        for slot in slots(&standard).filter(|slot| slot.syntax == Syntax::Single) {
            if PersonaField::named(slot.name).is_some() {
                text.replace_range(slot.range, &Syntax::Square.write(slot.name));
            }
        }
        text.into()
    }

    /// The mode that an assembled turn names, as it is today.
    pub fn mode_of(&self, turn: &Turn) -> Option<&Pipeline> {
        self.settings().pipeline(turn.mode()?).ok()
    }

    /// A hash of all that [`Workspace::today`] goes by besides the leaf's template.
    pub fn place_of(&self, turn: &Turn, leaf: &Section) -> u64 {
        hash_of((self.bot_of(turn, leaf), turn.mode(), &leaf.id))
    }

    /// Today's text for a recorded template, or `None` if this workspace does not have its key or
    /// cannot tell which bot's it was. The text has the recorded line endings and final newline, so it
    /// equals the recorded text unless somebody has edited it.
    pub fn today(&self, turn: &Turn, leaf: &Section) -> Option<Winner> {
        let template = leaf.template()?;
        let inline;
        let key = if template.key.is_empty() {
            let mut steps = self.mode_of(turn)?.sections.iter();
            inline = steps
                .find(|it| *it.id == *leaf.id && it.text.is_some())?
                .inline_key();
            &inline
        } else {
            self.key(&template.key).ok()?
        };
        let bot = self.bot_of(turn, leaf);
        if (bot.is_none() && template.layer == Some(Layer::Bot))
            || self.unreadable(key, bot).next().is_some()
        {
            return None;
        }
        let mut winner = self.winner(key, bot);
        if let Some(recorded) = &template.text {
            let body = recorded.trim_end_matches(['\r', '\n']);
            if body.replace("\r\n", "\n") == *winner.text {
                winner.text = recorded.clone();
            } else if !winner.text.is_empty() {
                let ending = if body.contains("\r\n") { "\r\n" } else { "\n" };
                winner.text = (winner.text.replace('\n', ending) + &recorded[body.len()..]).into();
            }
        }
        Some(winner)
    }

    /// The id of the bot that a trace names, by its folder or by its name.
    pub fn recorded_bot(&self, name: &str) -> Option<&str> {
        self.bot(name)
            .ok()
            .or_else(|| self.bots().iter().find(|bot| bot.name() == name))
            .map(|bot| &*bot.id)
    }

    /// The broken files without which it is not known what text a key has.
    pub(in crate::workspace) fn unreadable(
        &self,
        key: &Key,
        bot: Option<&str>,
    ) -> impl Iterator<Item = &Problem> {
        let mut paths = vec![
            override_file(&key.name, ".md", None),
            override_file(&key.name, ".md", bot),
            override_file(&key.name, JINJA, None),
            override_file(&key.name, JINJA, bot),
        ];
        if let (Some(bot), Some(file)) = (bot, key.replaced_by) {
            paths.push(bot_file(bot, file.name()));
        }
        self.problems().iter().filter(move |problem| {
            problem.broken
                && paths
                    .iter()
                    .any(|at| Path::new(at).starts_with(&problem.path))
        })
    }

    /// The bot that a section was made for: the turn's, or else the one whose file is its source.
    pub fn bot_of(&self, turn: &Turn, section: &Section) -> Option<&str> {
        let from_source = || {
            section
                .source
                .value
                .path()?
                .strip_prefix("bots/")?
                .split('/')
                .next()
        };
        self.recorded_bot(turn.bot.as_deref().or_else(from_source)?)
    }
}
