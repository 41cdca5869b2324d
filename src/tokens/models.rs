//! The model table, and the user's changes to it.
//!
//! A model's fields are laid over each other: the family `other`, the model's family, its built-in
//! entry, the user's changes to those families, and the user's entry.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use toml::{Spanned, Table, Value};

use super::Profile;
use crate::config::Folders;
use crate::text::{line_of, parse_toml, read_file};
use crate::{Error, Result};

const BASE_FAMILY: &str = "other";

/// A user's changes to `other` apply to these too, since any server may run them.
const OPEN_FAMILIES: [&str; 4] = ["deepseek", "llama", "mistral", "qwen"];

#[derive(Debug, Clone)]
pub struct Models {
    builtin: Names,
    users: Names,
    /// By built-in entry, then by the user's entry. Index 0 stands for no entry.
    profiles: Vec<Vec<Profile>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Layer {
    family: BTreeMap<String, Spanned<Table>>,
    model: Vec<Spanned<Table>>,
}

/// A mistake, and the byte at which its table starts.
type Mistake = (usize, String);

impl Models {
    pub fn builtin() -> Models {
        Models::under(&Layer::default()).expect("the built-in table is tested")
    }

    /// The built-in table, under the user's `models.toml`.
    pub fn load(folders: &Folders) -> Result<Models> {
        let path = folders.config.join("models.toml");
        if !path.exists() {
            return Ok(Models::builtin());
        }
        let text = read_file(&path)?;
        Models::under(&parse_toml(&text, &path)?).map_err(|(at, message)| {
            Error::invalid(&path, Some(line_of(text.as_bytes(), at)), message)
        })
    }

    pub fn profile(&self, model: &str) -> &Profile {
        &self.profiles[self.builtin.entry_for(model)][self.users.entry_for(model)]
    }

    fn under(user: &Layer) -> Result<Models, Mistake> {
        let builtin: Layer = parse_toml(include_str!("models.toml"), Path::new("models.toml"))
            .expect("it is tested");
        // A family that no model uses is checked too.
        for changes in user.family.values() {
            profile_of([&builtin.family[BASE_FAMILY], changes])?;
        }
        let row = |entry| {
            user.entries()
                .map(|own| resolve(&builtin, entry, user, own))
                .collect()
        };
        let profiles = builtin.entries().map(row).collect::<Result<_, _>>()?;
        Ok(Models {
            builtin: Names::of(&builtin)?,
            users: Names::of(user)?,
            profiles,
        })
    }
}

impl Layer {
    fn entries(&self) -> impl Iterator<Item = Option<&Spanned<Table>>> {
        [None].into_iter().chain(self.model.iter().map(Some))
    }
}

fn resolve(
    builtin: &Layer,
    mut entry: Option<&Spanned<Table>>,
    user: &Layer,
    own: Option<&Spanned<Table>>,
) -> Result<Profile, Mistake> {
    let family_of = |entry: Option<&Spanned<Table>>| {
        entry?.get_ref().get("family").map(|name| {
            name.as_str()
                .map_or_else(|| name.to_string(), str::to_owned)
        })
    };
    let family = family_of(own)
        .or(family_of(entry))
        .unwrap_or(BASE_FAMILY.into());
    if !builtin.family.contains_key(&family) && !user.family.contains_key(&family) {
        let known: Vec<_> = builtin
            .family
            .keys()
            .chain(user.family.keys())
            .map(String::as_str)
            .collect();
        let message = format!(
            "unknown family `{family}`; use one of: {}",
            known.join(", ")
        );
        return Err((own.map_or(0, |own| own.span().start), message));
    }
    if family_of(entry).as_ref() != Some(&family) {
        // The user has moved the model to another family.
        entry = None;
    }
    let changes_to_base = if OPEN_FAMILIES.contains(&family.as_str()) {
        user.family.get(BASE_FAMILY)
    } else {
        None
    };
    let built_in = [
        builtin.family.get(BASE_FAMILY),
        builtin.family.get(&family),
        entry,
    ];
    let changes = [changes_to_base, user.family.get(&family), own];
    let mut profile = profile_of(built_in.into_iter().chain(changes).flatten())?;
    // A window that the user sets is their server's real one.
    let names_window = |layer: &Spanned<Table>| layer.get_ref().contains_key("window");
    if changes.into_iter().flatten().any(names_window) {
        profile.window_varies = false;
    }
    Ok(profile)
}

fn profile_of<'a>(
    layers: impl IntoIterator<Item = &'a Spanned<Table>>,
) -> Result<Profile, Mistake> {
    let mut fields = Table::new();
    let mut last = 0;
    for layer in layers {
        lay_over(&mut fields, layer.get_ref());
        last = layer.span().start;
    }
    fields.retain(|key, _| !matches!(key, "names" | "family"));
    let profile = Profile::deserialize(fields)
        .map_err(|error| error.to_string().trim_end().replace('\n', " "));
    profile
        .and_then(Profile::complete)
        .map_err(|message| (last, message))
}

fn lay_over(fields: &mut Table, layer: &Table) {
    // Inherited weights suit only their own encoding, and would override a new scale.
    if layer.contains_key("scale") || layer.contains_key("encoding") {
        fields.remove("weights");
        fields.remove("word_discount");
    }
    for (key, value) in layer {
        match (fields.get_mut(key), value) {
            (Some(Value::Table(weights)), Value::Table(changed)) if key == "weights" => {
                weights.extend(changed.clone());
            }
            _ => {
                fields.insert(key.clone(), value.clone());
            }
        }
    }
}

/// Each name with the number of its entry, longest first.
#[derive(Debug, Clone)]
struct Names(Vec<(String, usize)>);

impl Names {
    fn of(layer: &Layer) -> Result<Names, Mistake> {
        let mut names = Vec::new();
        for (number, entry) in (1..).zip(&layer.model) {
            let listed = entry
                .get_ref()
                .get("names")
                .cloned()
                .map(Value::try_into::<Vec<String>>);
            let Some(Ok(listed)) = listed else {
                return Err((
                    entry.span().start,
                    r#"a model needs `names`, such as names = ["my-model"]"#.into(),
                ));
            };
            names.extend(listed.iter().map(|name| (normalised(name), number)));
        }
        names.sort_by_key(|(name, number)| std::cmp::Reverse((name.len(), *number)));
        Ok(Names(names))
    }

    fn entry_for(&self, model: &str) -> usize {
        let plain = normalised(model);
        let holds = |name: &str| {
            plain.contains(name)
                && plain
                    .match_indices(name)
                    .any(|(at, _)| stands_alone(model, at, at + name.len()))
        };
        self.0
            .iter()
            .find(|(name, _)| holds(name))
            .map_or(0, |(_, number)| *number)
    }
}

/// Gateways write `claude-opus-4.6` for `claude-opus-4-6`.
fn normalised(name: &str) -> String {
    name.to_ascii_lowercase().replace('.', "-")
}

/// Whether `model[start..end]` is not part of a longer word or version, as `gpt-4` is in `gpt-4o`
/// and `gpt-4.1`. A version may follow a word directly, as in `llama3`.
fn stands_alone(model: &str, start: usize, end: usize) -> bool {
    let rest = &model[end..];
    let continues = if model[..end].ends_with(char::is_numeric) {
        rest.starts_with(char::is_alphanumeric)
            || rest
                .strip_prefix('.')
                .is_some_and(|rest| rest.starts_with(char::is_numeric))
    } else {
        rest.starts_with(char::is_alphabetic)
    };
    !continues && !model[..start].ends_with(char::is_alphanumeric)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tokens::Encoding::{Cl100k, O200k};

    #[test]
    fn a_model_is_found_under_any_gateway_s_spelling() {
        let models = Models::builtin();
        for (model, encoding, window, estimated) in [
            ("gpt-4-0613", Cl100k, Some(8192), false),
            ("gpt-4-1106-preview", Cl100k, Some(128_000), false),
            ("ft:GPT-4o-mini:acme::7", O200k, Some(128_000), false),
            ("openai/gpt-4.1", O200k, Some(1_047_576), false),
            (
                "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
                Cl100k,
                Some(200_000),
                true,
            ),
            ("anthropic/claude-opus-4.6", Cl100k, Some(1_000_000), true),
            ("gpt-4.9", O200k, None, true),
            ("solo1", O200k, None, true),
            ("", O200k, None, true),
        ] {
            let profile = models.profile(model);
            assert_eq!(
                (profile.encoding, profile.window, profile.estimated),
                (encoding, window, estimated),
                "{model}"
            );
        }
    }
}
