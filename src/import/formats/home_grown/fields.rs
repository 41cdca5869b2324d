//! The fields of a line that are not its request, in one flat list from which each is taken once.

use serde_json::Value;

use super::names::{self, Names, plain};
use super::search::joined;
use crate::import::formats::metadata::is_private;
use crate::import::read::Parser;
use crate::model::Json;
use crate::provider::holds_no_conversation;

/// How far objects are taken apart into names such as `customer.plan`.
const MOST_DOTS: usize = 2;

pub struct Field {
    /// Where it is in the record.
    pub path: String,
    /// What it is called as metadata, and that name in its plain form.
    pub name: String,
    pub plain: String,
    pub value: Json,
}

impl Field {
    pub fn text(&self) -> Option<String> {
        self.value.parse().ok()
    }

    /// A string, or a number as its digits.
    pub fn word(&self) -> Option<String> {
        match self.value.parse().ok()? {
            Value::String(text) if !text.is_empty() => Some(text),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }

    pub fn is_text(&self) -> bool {
        self.value
            .raw()
            .is_some_and(|raw| raw.starts_with('"') && raw.len() > "\"\"".len())
    }

    fn is_object(&self) -> bool {
        self.value.raw().is_some_and(|raw| raw.starts_with('{'))
    }
}

#[derive(Default)]
pub struct Fields(pub Vec<Field>);

impl Fields {
    /// The record's own fields, then those of its open objects and its [`names::GROUPS`].
    pub fn of(record: &Json, parser: &mut Parser) -> Fields {
        let mut fields = Fields::default();
        fields.add("", record, parser);
        fields
    }

    fn add(&mut self, path: &str, object: &Json, parser: &mut Parser) {
        let mut groups = Vec::new();
        for (name, value) in object.fields() {
            let field = Field {
                path: joined(path, name),
                name: name.to_string(),
                plain: plain(name),
                value: value.clone(),
            };
            let is_group =
                names::GROUPS.contains(&&*field.plain) && path.matches('.').count() <= MOST_DOTS;
            match value {
                Json::Object(_) => groups.push((field.path, field.value)),
                Json::Raw(raw) if is_group && field.is_object() => {
                    groups.extend(
                        parser
                            .parse(raw.as_bytes())
                            .map(|group| (field.path, group)),
                    );
                }
                _ if value.is_null() => {}
                _ => self.0.push(field),
            }
        }
        for (path, group) in groups {
            self.add(&path, &group, parser);
        }
    }

    /// Replaces each object by its fields: `{"user": {"id": 7}}` gives `user.id`.
    pub fn take_objects_apart(&mut self, parser: &mut Parser) {
        for _ in 0..MOST_DOTS {
            if !self.0.iter().any(Field::is_object) {
                return;
            }
            for field in std::mem::take(&mut self.0) {
                let raw = field
                    .value
                    .raw()
                    .filter(|raw| raw.starts_with('{') && !is_private(&field.name));
                let Some(Ok(object)) = raw.map(|raw| parser.parse(raw.as_bytes())) else {
                    self.0.push(field);
                    continue;
                };
                for (key, value) in object.fields() {
                    let name = joined(&field.name, key);
                    self.0.push(Field {
                        path: joined(&field.path, key),
                        plain: plain(&name),
                        name,
                        value: value.clone(),
                    });
                }
            }
        }
    }

    pub fn named(&self, names: Names) -> impl Iterator<Item = &Field> {
        self.0
            .iter()
            .filter(move |field| names.contains(&&*field.plain))
    }

    pub fn has(&self, names: Names) -> bool {
        self.named(names).next().is_some()
    }

    /// Removes the best-named field that `read` can make something of.
    pub fn take<T>(
        &mut self,
        names: Names,
        mut read: impl FnMut(&Field) -> Option<T>,
    ) -> Option<T> {
        for name in names {
            for index in 0..self.0.len() {
                if self.0[index].plain == *name
                    && let Some(found) = read(&self.0[index])
                {
                    self.0.remove(index);
                    return Some(found);
                }
            }
        }
        None
    }

    /// The path and the text of a string.
    pub fn take_text(&mut self, names: Names) -> Option<(String, String)> {
        self.take(names, |field| {
            Some((
                field.path.clone(),
                field.text().filter(|text| !text.is_empty())?,
            ))
        })
    }

    /// Whether the line names a model, or has what only a model's answer has.
    pub fn are_about_a_model(&self) -> bool {
        [
            names::MODEL,
            names::INPUT_TOKENS,
            names::OUTPUT_TOKENS,
            &["finishreason", "stopreason", "systemprompt"],
        ]
        .iter()
        .any(|names| self.has(names))
    }

    /// Whether the line names a model that holds no conversation.
    pub fn are_about_another_job(&self) -> bool {
        let mut models = self.named(names::MODEL).filter_map(Field::text);
        models.any(|model| holds_no_conversation(&model))
    }

    /// Whether what the line calls itself has any of these words in it.
    pub fn are_labelled(&self, words: &[&str]) -> bool {
        let mut labels = self.named(names::LABEL).filter_map(Field::text);
        labels.any(|label| words.iter().any(|word| label.to_lowercase().contains(word)))
    }
}
