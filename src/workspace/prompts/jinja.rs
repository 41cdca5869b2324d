//! Jinja overrides: the values that they get, and their replay.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use super::filling::Filled;
use super::values::with_own_trust;
use super::{Filling, REQUEST_PREFIX, SUFFIX, Winner, comes_from_bot};
use crate::Result;
use crate::model::{JinjaUse, TemplateUse, Text, Trust, Values};
use crate::template::jinja::{self, ValuePath, value_at};
use crate::template::{Engine, TagKind, names_in, scan};
use crate::workspace::{Key, PersonaField, Workspace};

const REQUEST: &str = "request";

/// Why today's Jinja template cannot be tried on a recorded turn.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum JinjaDoubt {
    Unrecorded(String),
    Fails(String),
}

impl Filling<'_> {
    pub(in crate::workspace) fn fill_jinja(&self, path: &str, text: &Text) -> Result<Filled> {
        let Filling {
            workspace,
            key,
            scenario,
            ..
        } = *self;
        let mut variables = self.values();
        let mut untrusted = Vec::new();
        let mut values = typed_table(&scenario.context, &[], &mut untrusted);
        values[REQUEST] = typed_table(&scenario.request, &[REQUEST.to_owned()], &mut untrusted);
        for (name, variable) in variables.iter().filter(|(name, _)| is_own(key, name)) {
            // A declared variable that the context gives keeps its type.
            if comes_from_bot(name) || values.get(name).is_none() {
                values[name] = variable.value.as_str().into();
            }
            if variable.trust >= Some(Trust::Untrusted) {
                untrusted.push(vec![name.clone()]);
            }
        }
        let mut output = jinja::render(path, text, &workspace.files.library(), &values)?;
        key.add_plain_variables(text, &mut output);
        let read = &output.used.read;
        let uses_untrusted = untrusted.iter().any(|path| is_covered(path, read));
        let mut first_names = read.iter().filter_map(|path| path.first());
        let uses_scenario = first_names.any(|name| !comes_from_bot(name));
        variables.retain(|name, _| {
            let path: ValuePath = name.split('.').map(str::to_owned).collect();
            !name.starts_with(REQUEST_PREFIX) || is_covered(&path, read)
        });
        keep_read(&mut values[REQUEST], &[REQUEST.to_owned()], read);
        output.used.values = values;
        Ok(Filled {
            text: output.text,
            unresolved: output.undefined,
            variables,
            jinja: Some(Arc::new(output.used)),
            uses_scenario,
            uses_untrusted,
        })
    }
}

#[doc(hidden)]
impl Workspace {
    /// Today's Jinja `winner` with the values that a turn recorded.
    pub fn replay_jinja(
        &self,
        winner: &Winner,
        recorded: &TemplateUse,
    ) -> Result<jinja::Output, JinjaDoubt> {
        let values = match &recorded.jinja {
            Some(then) => then.values.clone(),
            // A plain template records every value as text, and Jinja takes the text "false" as
            // true. So only the variables that are always text are passed on.
            None => {
                let all = recorded.variables.iter();
                let texts = all.filter(|(name, _)| self.is_always_text(&recorded.key, name));
                texts
                    .map(|(name, variable)| (name.as_str(), variable.value.as_str()))
                    .collect()
            }
        };
        let rendered = jinja::render(
            &winner.source(),
            &winner.text,
            &self.files.library(),
            &values,
        );
        let mut output = rendered.map_err(|error| JinjaDoubt::Fails(error.to_string()))?;
        let is_known = |path: &ValuePath| match &recorded.jinja {
            Some(then) => {
                path.first().is_some_and(|name| name != REQUEST) || is_covered(path, &then.read)
            }
            None => value_at(&values, path).is_some(),
        };
        if let Some(unknown) = output.used.read.iter().find(|path| !is_known(path)) {
            return Err(JinjaDoubt::Unrecorded(unknown.join(".")));
        }
        if let Ok(key) = self.key(&recorded.key) {
            key.add_plain_variables(&winner.text, &mut output);
        }
        output.used.values = values;
        Ok(output)
    }

    fn is_always_text(&self, key: &str, name: &str) -> bool {
        let is_derived = [
            "task",
            "conversation",
            "conversation_text",
            "current_section",
        ]
        .contains(&name);
        self.key(key).is_ok_and(|key| is_own(key, name)) && (is_derived || comes_from_bot(name))
    }

    /// A Jinja file's text, followed by that of every file that it may include by name.
    pub fn with_includes(&self, path: &str) -> String {
        let mut paths = vec![path.to_owned()];
        let mut all = String::new();
        let mut next = 0;
        while let Some(parent) = paths.get(next).cloned() {
            let text = self.text(&parent).unwrap_or_default();
            all += text;
            for name in jinja::named_files(text) {
                let mut places = jinja::places(name, &parent).into_iter();
                let found = places.find(|path| self.text(path).is_some());
                paths.extend(found.filter(|path| !paths.contains(path)));
            }
            next += 1;
        }
        all
    }
}

impl JinjaUse {
    /// What the recorded template gives with its recorded includes and values.
    pub fn render_again(&self, text: &Text) -> Option<String> {
        let output = jinja::render(&self.file, text, &self.includes, &self.values);
        Some(output.ok()?.text)
    }
}

impl Key {
    /// A `.md` file that was only renamed still has `{bot_name}`, which Jinja does not fill in.
    fn add_plain_variables(&self, text: &str, output: &mut jinja::Output) {
        let bindings = self.bindings(false, &Values::new());
        output.add_plain_variables(text, &PersonaField::NAMES, |slot| bindings.declares(slot));
    }

    /// The required variables that no tag of a Jinja `text` names.
    pub fn missing_from_jinja<'a>(&'a self, text: &str) -> Vec<&'a str> {
        let tags = scan(text, Engine::Jinja).filter(|tag| tag.kind != TagKind::Comment);
        let named: BTreeSet<&str> = tags.flat_map(|tag| names_in(tag.inner)).collect();
        let required = self.required.iter().map(String::as_str);
        required.filter(|name| !named.contains(name)).collect()
    }
}

fn is_own(key: &Key, name: &str) -> bool {
    name == SUFFIX || key.variables.iter().any(|own| own == name)
}

/// Whether the value at `path`, or a table that holds it, was read.
fn is_covered(path: &[String], read: &BTreeSet<ValuePath>) -> bool {
    (0..=path.len()).any(|length| read.contains(&path[..length]))
}

fn keep_read(value: &mut Value, path: &[String], read: &BTreeSet<ValuePath>) {
    if let Value::Object(table) = value {
        table.retain(|name, inner| {
            let path = [path, std::slice::from_ref(name)].concat();
            keep_read(inner, &path, read);
            is_covered(&path, read) || read.iter().any(|other| other.starts_with(&path))
        });
    }
}

fn typed_table(table: &toml::Table, path: &[String], untrusted: &mut Vec<ValuePath>) -> Value {
    let field = |(name, value): (&String, &toml::Value)| {
        let path = [path, std::slice::from_ref(name)].concat();
        (name.clone(), typed(value, &path, untrusted))
    };
    table.iter().map(field).collect()
}

/// The value as JSON. `{ value = …, trust = … }` is unwrapped, and noted if it is untrusted.
fn typed(value: &toml::Value, path: &[String], untrusted: &mut Vec<ValuePath>) -> Value {
    if let Some((inner, trust)) = with_own_trust(value) {
        if trust >= Trust::Untrusted {
            taint(inner, path, untrusted);
        }
        return typed(inner, path, untrusted);
    }
    match value {
        toml::Value::Table(table) => typed_table(table, path, untrusted),
        toml::Value::Array(items) => items
            .iter()
            .map(|item| typed(item, path, untrusted))
            .collect(),
        toml::Value::Datetime(time) => time.to_string().into(),
        scalar => json!(scalar),
    }
}

fn taint(value: &toml::Value, path: &[String], untrusted: &mut Vec<ValuePath>) {
    untrusted.push(path.to_vec());
    for (name, inner) in value.as_table().into_iter().flatten() {
        taint(
            inner,
            &[path, std::slice::from_ref(name)].concat(),
            untrusted,
        );
    }
}
