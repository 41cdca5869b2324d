//! Everything that can be edited as text.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::toml_field;
use crate::Result;
use crate::edit::{self, Editable};
use crate::model::Name;
use crate::text::{parse_toml, read_plain};
use crate::workspace::files::{
    ADVANCED, BOT, JINJA, SYSTEM, bot_file, override_file, scenario_file,
};
use crate::workspace::{Bot, names};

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
            Target::Key { key, bot } => override_file(key, ".md", bot.as_deref()),
            Target::Jinja { key, bot } => override_file(key, JINJA, bot.as_deref()),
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

    fn label(&self) -> String {
        Target::label(self)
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
