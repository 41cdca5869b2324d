//! `promptscope.toml`.

use std::collections::BTreeMap;
use std::path::Path;

use include_dir::{Dir, include_dir};
use serde::Deserialize;
use toml::Spanned;

use super::{Key, Pipeline, Resource, Rule, line_with, list};
use crate::model::{Name, Role};
use crate::text::parse_toml;
use crate::workspace::names;
use crate::{Error, Result};

static BUILTIN: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/workspace/builtin");

/// Kinds of section, highest priority first.
const PRIORITY: [&str; 11] = [
    "policy",
    "role",
    "constraints",
    "task",
    "state",
    "permission",
    "tools",
    "skill",
    "memory",
    "preference",
    "message",
];

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub model: Option<Name>,
    /// Stand in for `model` in a request body for that API.
    pub openai_model: Option<Name>,
    pub anthropic_model: Option<Name>,
    pub max_output_tokens: Option<u32>,
    pub budget: Option<u32>,
    pub max_memories: Option<usize>,
    /// What makes the suffix of the context tags impossible to guess.
    salt: String,
    priority: Vec<String>,
    #[serde(deserialize_with = "list")]
    pub rules: Vec<Rule>,
    pub resources: Vec<Resource>,
    #[serde(deserialize_with = "in_order")]
    pub(in crate::workspace) keys: Vec<Key>,
    #[serde(deserialize_with = "in_order", rename = "modes", alias = "pipelines")]
    pub(in crate::workspace) pipelines: Vec<Pipeline>,
}

trait Named {
    fn name(&mut self) -> &mut Name;
}

impl Named for Key {
    fn name(&mut self) -> &mut Name {
        &mut self.name
    }
}

impl Named for Pipeline {
    fn name(&mut self) -> &mut Name {
        &mut self.name
    }
}

/// The entries of a table in the order of the file, each named after its key.
fn in_order<'de, D: serde::Deserializer<'de>, T: Deserialize<'de> + Named>(
    table: D,
) -> Result<Vec<T>, D::Error> {
    let mut entries: Vec<_> = BTreeMap::<Spanned<String>, T>::deserialize(table)?
        .into_iter()
        .collect();
    entries.sort_by_key(|(name, _)| name.span().start);
    let named = entries.into_iter().map(|(name, mut entry)| {
        *entry.name() = name.into_inner().into();
        entry
    });
    Ok(named.collect())
}

/// Adds `own` to `builtin`. An entry replaces the built-in one of the same name.
fn merge<T: Named>(mut builtin: Vec<T>, own: Vec<T>) -> Vec<T> {
    for mut entry in own {
        match builtin
            .iter_mut()
            .position(|known| known.name() == entry.name())
        {
            Some(at) => builtin[at] = entry,
            None => builtin.push(entry),
        }
    }
    builtin
}

impl Key {
    /// The keys that every workspace has.
    pub fn builtin() -> Vec<Key> {
        Settings::builtin().keys
    }

    /// Those of a workspace with this text in its settings.
    pub(in crate::workspace) fn declared_in(settings: &str) -> Vec<Key> {
        Settings::parse(settings, Path::new("")).map_or_else(|_| Key::builtin(), |it| it.keys)
    }
}

impl Settings {
    pub(in crate::workspace) fn builtin() -> Settings {
        let file = |name: &str| {
            BUILTIN
                .get_file(name)
                .and_then(|file| file.contents_utf8())
                .unwrap_or_default()
        };
        let mut settings: Settings =
            parse_toml(file("pipelines.toml"), Path::new("built-in")).expect("it is tested");
        for key in &mut settings.keys {
            key.default = file(&format!("{}.md", key.name)).trim_end().into();
        }
        Settings {
            priority: PRIORITY.map(str::to_owned).into(),
            ..settings
        }
    }

    pub(super) fn parse(text: &str, path: &Path) -> Result<Settings> {
        let mut own: Settings = parse_toml(text, path)?;
        let builtin = Settings::builtin();
        for key in &mut own.keys {
            key.default = key.default.trim_end_matches('\n').into();
            key.has_own_default = true;
            // Declaring a built-in key again adds to it.
            if let Some(known) = builtin.keys.iter().find(|known| known.name == key.name) {
                key.variables.extend(known.variables.clone());
                key.required.extend(known.required.clone());
                key.replaced_by = key.replaced_by.or(known.replaced_by);
                if key.default.is_empty() {
                    key.default = known.default.clone();
                    key.has_own_default = false;
                }
            }
        }
        for mode in &mut own.pipelines {
            mode.is_own = true;
        }
        let mut settings = Settings {
            keys: merge(builtin.keys, own.keys),
            pipelines: merge(builtin.pipelines, own.pipelines),
            ..own
        };
        settings.complete_priority();
        settings.spell_keys_as_declared();
        settings
            .check()
            .map_err(|(name, message)| Error::invalid(path, line_with(text, 0, &name), message))?;
        Ok(settings)
    }

    /// A kind that the list leaves out goes before the first one that it outranks by default.
    fn complete_priority(&mut self) {
        for kind in &mut self.priority {
            *kind = match kind.to_lowercase().replace(['_', '-'], " ").as_str() {
                "user constraint" | "constraint" => "constraints".to_owned(),
                "task state" => "task".to_owned(),
                "history" => "message".to_owned(),
                known if PRIORITY.contains(&known) => known.to_owned(),
                _ => continue,
            };
        }
        for (rank, kind) in PRIORITY.iter().enumerate() {
            if !self.priority.iter().any(|listed| listed == kind) {
                let below = self
                    .priority
                    .iter()
                    .position(|listed| PRIORITY[rank..].contains(&listed.as_str()));
                self.priority
                    .insert(below.unwrap_or(self.priority.len()), (*kind).to_owned());
            }
        }
    }

    fn spell_keys_as_declared(&mut self) {
        let steps = self.pipelines.iter_mut().flat_map(|it| &mut it.sections);
        for named in steps.filter_map(|step| step.key.as_mut()) {
            if let Ok(key) = names::pick("key", named, &self.keys, |key| &key.name) {
                *named = key.name.clone();
            }
        }
    }

    /// Fails at the first mistake, with the name to look for in the file and a message.
    fn check(&self) -> Result<(), (String, String)> {
        for key in &self.keys {
            names::check("key", &key.name)
                .map_err(|error| (key.name.to_string(), error.to_string()))?;
        }
        let steps = || {
            self.pipelines
                .iter()
                .flat_map(|pipeline| &pipeline.sections)
        };
        for step in steps() {
            let fault = |advice: &str| {
                Err((
                    step.id.to_string(),
                    format!("section `{}` {advice}", step.id),
                ))
            };
            let origins = [step.key.is_some(), step.text.is_some(), step.from.is_some()];
            if origins.into_iter().filter(|is_set| *is_set).count() != 1 {
                return fault("needs exactly one of `key`, `text` and `from`");
            }
            if !matches!(step.role, Role::System | Role::User) {
                return fault("must have the role `system` or `user`");
            }
            if let Some(key) = &step.key {
                let known = names::pick("key", key, &self.keys, |key| &key.name);
                known.map_err(|error| (key.to_string(), error.to_string()))?;
            }
        }
        let kinds: Vec<&str> = steps()
            .map(|step| &**step.kind.as_ref().unwrap_or(&step.id))
            .chain(PRIORITY)
            .collect();
        match self
            .priority
            .iter()
            .find(|kind| !kinds.contains(&kind.as_str()))
        {
            Some(kind) => Err((
                kind.clone(),
                names::unknown("kind", kind, PRIORITY.into_iter()).to_string(),
            )),
            None => Ok(()),
        }
    }

    /// 1 is the highest. A kind of the user's own that `priority` does not list comes last.
    pub fn rank(&self, kind: &str) -> usize {
        self.priority
            .iter()
            .position(|listed| listed == kind)
            .unwrap_or(self.priority.len())
            + 1
    }

    pub fn salt(&self) -> Option<&str> {
        Some(self.salt.as_str()).filter(|salt| !salt.is_empty())
    }

    pub(in crate::workspace) fn pipeline(&self, mode: &str) -> Result<&Pipeline> {
        names::pick("mode", mode, &self.pipelines, |pipeline| &pipeline.name)
    }
}
