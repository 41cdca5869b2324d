//! The file formats of a workspace, each in its own module.

mod bot;
pub mod front_matter;
mod input;
mod memory;
mod pipeline;
mod scenario;
mod settings;
mod skill;
mod tools;

use std::path::Path;

use rustc_hash::FxHashSet;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer};

pub use bot::Bot;
pub use memory::Memory;
pub use pipeline::{Key, OwnFile, Pipeline, Producer, Step};
pub use scenario::{ChatMessage, Expect, Part, Scenario, ToolCall};
pub use settings::Settings;
pub use skill::Skill;
pub use tools::ToolSpec;

use super::files::{BOT, Files, JINJA, Problem, REGISTRY, SETTINGS, bot_file};
use super::{Target, names};
use crate::model::Name;
use crate::template::jinja;
use crate::text::{line_of, parse_toml};
use crate::{Error, Result};

#[derive(Debug, Default)]
pub struct Content {
    pub settings: Settings,
    pub bots: Vec<Bot>,
    pub scenarios: Vec<Scenario>,
    pub skills: Vec<Skill>,
    pub memories: Vec<Memory>,
    pub tools: Vec<ToolSpec>,
    pub problems: Vec<Problem>,
}

impl Content {
    pub fn parse(files: &Files) -> Content {
        let mut parser = Parser {
            files,
            problems: files.problems.clone(),
        };
        if files.lone.is_some() {
            return Content {
                settings: Settings::builtin(),
                problems: parser.problems,
                ..Content::default()
            };
        }
        let mut content = Content {
            settings: parser
                .parse(SETTINGS, Settings::parse)
                .unwrap_or_else(Settings::builtin),
            tools: parser.parse(REGISTRY, tools::parse).unwrap_or_default(),
            ..Content::default()
        };
        for id in &files.bots {
            let bot = parser
                .parse(&bot_file(id, BOT), parse_toml)
                .unwrap_or_default();
            content.bots.push(Bot {
                id: id.as_str().into(),
                ..bot
            });
        }
        for (path, _) in files.under("scenarios/") {
            let scenario: Scenario = parser.parse(path, parse_toml).unwrap_or_default();
            content.scenarios.push(Scenario {
                name: stem(path).into(),
                bot: scenario.bot.map(|bot| id_of(bot, &content.bots)),
                ..scenario
            });
        }
        content.skills.extend(
            files
                .under("skills/")
                .filter_map(|(path, _)| parser.parse(path, Skill::parse)),
        );
        let memories = files
            .under("memory/")
            .filter_map(|(path, _)| parser.parse(path, memory::parse));
        content
            .memories
            .extend(memories.flatten().map(|memory| Memory {
                bot: memory.bot.map(|bot| id_of(bot, &content.bots)),
                ..memory
            }));
        parser.check_jinja();
        parser.check_references(&content);
        Content {
            problems: parser.problems,
            ..content
        }
    }
}

/// A file may name a bot in any letter case. From here on, it is spelt as its folder is.
fn id_of(named: Name, bots: &[Bot]) -> Name {
    let bot = names::pick("bot", &named, bots, |bot| &bot.id);
    bot.map_or(named, |bot| bot.id.clone())
}

fn stem(path: &str) -> &str {
    Path::new(path)
        .file_stem()
        .and_then(|stem| stem.to_str())
        .unwrap_or(path)
}

/// A file, and the byte from which to look for a name in it: several entries may have the same one.
type Place<'a> = (&'a str, usize);

struct Parser<'a> {
    files: &'a Files,
    problems: Vec<Problem>,
}

impl Parser<'_> {
    fn parse<T>(&mut self, path: &str, parse: impl Fn(&str, &Path) -> Result<T>) -> Option<T> {
        match parse(self.files.texts.get(path)?, Path::new(path)) {
            Ok(parsed) => Some(parsed),
            Err(error) => {
                self.problems.push(Problem::broken(path, error));
                None
            }
        }
    }

    fn check_jinja(&mut self) {
        let files = self.files;
        for path in files.texts.keys().filter(|path| path.ends_with(JINJA)) {
            self.parse(path, jinja::check);
            if let Target::Jinja { key, bot } = Target::at(path) {
                let plain = Target::Key { key, bot }.path();
                if files.texts.contains_key(&plain) {
                    let fault = format!("and {plain} override the same key; remove one");
                    let error = Error::invalid(Path::new(path), None, fault);
                    self.problems.push(Problem::broken(path, error));
                }
            }
        }
    }

    /// Warns of unknown keys, tools, skills and bots, which would otherwise be ignored silently.
    fn check_references(&mut self, content: &Content) {
        let keys: Vec<&str> = content.settings.keys.iter().map(|key| &*key.name).collect();
        let tools: Vec<&str> = content.tools.iter().map(|tool| &*tool.name).collect();
        let skills: Vec<&str> = content.skills.iter().map(|skill| &*skill.name).collect();
        let bots: Vec<&str> = content.bots.iter().map(|bot| &*bot.id).collect();
        let files = self.files;
        for path in files.texts.keys() {
            if let Some(key) = Target::at(path).overridden_key()
                && !files.included.contains(path)
            {
                self.check_names((path, 0), "key", [key], &keys);
            }
        }
        for bot in &content.bots {
            self.check_names(
                (&bot.path(), 0),
                "tool",
                bot.tools.iter().map(String::as_str),
                &tools,
            );
            self.check_names(
                (&bot.path(), 0),
                "skill",
                bot.skills.iter().flatten().map(String::as_str),
                &skills,
            );
        }
        for skill in &content.skills {
            self.check_names(
                (&skill.path, 0),
                "tool",
                skill.tools.iter().map(String::as_str),
                &tools,
            );
        }
        let mut ids = FxHashSet::default();
        for memory in &content.memories {
            let entry = (memory.path.as_str(), memory.start);
            self.check_names(entry, "bot", memory.bot.as_deref(), &bots);
            if !ids.insert(&memory.id) {
                self.warn(
                    entry,
                    &memory.id,
                    format!("another memory has the id `{}`; rename one", memory.id),
                );
            }
        }
    }

    /// Warns of each `used` name that is not `known`.
    fn check_names<'a>(
        &mut self,
        place: Place,
        what: &'static str,
        used: impl IntoIterator<Item = &'a str>,
        known: &[&str],
    ) {
        // The name may well be in a file that is broken, which is reported already.
        let home = match what {
            "skill" => "skills/",
            "tool" => REGISTRY,
            _ => SETTINGS,
        };
        if self
            .problems
            .iter()
            .any(|problem| problem.broken && problem.path.starts_with(home))
        {
            return;
        }
        for name in used
            .into_iter()
            .filter(|name| !known.iter().any(|known| covers(name, known)))
        {
            self.warn(
                place,
                name,
                names::unknown(what, name, known.iter().copied()).to_string(),
            );
        }
    }

    fn warn(&mut self, (path, start): Place, name: &str, message: String) {
        let line = self
            .files
            .texts
            .get(path)
            .and_then(|text| line_with(text, start, name));
        self.problems.push(Problem {
            path: path.to_owned(),
            line,
            message,
            broken: false,
        });
    }
}

/// The first line from `start` on that holds `name` in quotes, for a mistake that only shows after
/// parsing.
fn line_with(text: &str, start: usize, name: &str) -> Option<usize> {
    let rest = text.get(start..)?;
    let quoted = ['"', '\''].map(|quote| rest.find(&format!("{quote}{name}{quote}")));
    let at = quoted.into_iter().flatten().min()?;
    Some(line_of(text.as_bytes(), start + at))
}

/// Whether an entry of a list of names, which may end in `*`, stands for `name`.
pub fn covers(entry: &str, name: &str) -> bool {
    entry
        .strip_suffix('*')
        .map_or(entry == name, |start| name.starts_with(start))
}

/// One instruction. Among rules with the same `topic`, only the one with the highest priority is sent.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// What the model is told.
    pub text: String,
    /// What it is about, in any words.
    pub topic: Option<String>,
}

impl Rule {
    /// As it is sent. `None` if it is blank.
    pub(crate) fn line(&self) -> Option<String> {
        let text = self.text.trim();
        (!text.is_empty()).then(|| format!("- {text}"))
    }
}

impl From<&str> for Rule {
    fn from(text: &str) -> Rule {
        Rule {
            text: text.to_owned(),
            topic: None,
        }
    }
}

/// Something besides a tool that a bot can draw on, such as a knowledge base.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Resource {
    pub name: String,
    #[serde(default)]
    pub description: String,
}

/// Reads a list leniently: a string can stand for an item, and a single item for a list of one.
fn list<'de, D, T>(deserializer: D) -> Result<Vec<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + for<'a> From<&'a str>,
{
    List::deserialize(deserializer).map(|list| list.0)
}

struct List<T>(Vec<T>);

impl<'de, T: Deserialize<'de> + for<'a> From<&'a str>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<List<T>, D::Error> {
        deserializer.deserialize_any(List(Vec::new()))
    }
}

// An untagged enum would do the same, but its errors name neither the field nor the line.
impl<'de, T: Deserialize<'de> + for<'a> From<&'a str>> Visitor<'de> for List<T> {
    type Value = List<T>;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a string or a list")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<List<T>, E> {
        Ok(List(vec![text.into()]))
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<List<T>, A::Error> {
        Ok(List(vec![T::deserialize(MapAccessDeserializer::new(map))?]))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<List<T>, A::Error> {
        let lists = Vec::<List<T>>::deserialize(SeqAccessDeserializer::new(items))?;
        Ok(List(lists.into_iter().flat_map(|list| list.0).collect()))
    }
}
