//! The fields of a file's first records, by the paths that a map would use.

use serde_json::{Map, Value};

use crate::import::formats::{names, scrub};
use crate::model::Json;
use crate::secrets::redact;
use crate::text::{clip, pad, width};

/// How many items of one list are looked at, and how many lists and fields.
const MOST_ITEMS: usize = 50;
const MOST_LISTS: usize = 50;
const MOST_FIELDS: usize = 200;
const MOST_FIELDS_SHOWN: usize = 24;
const LONGEST_PATH: usize = 60;
const LONGEST_EXAMPLE: usize = 48;

/// The file's records, and the lists within them.
pub struct Survey(pub Vec<List>);

pub struct List {
    /// The path of each item, such as `.rows[]`. It is empty for the records themselves.
    pub path: String,
    pub fields: Vec<Field>,
}

pub struct Field {
    /// From the item.
    pub path: String,
    /// Its last key, in the plain form.
    pub name: String,
    pub values: Vec<Value>,
}

impl Field {
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.values.iter().filter_map(Value::as_str)
    }
}

impl Survey {
    /// Headers and credentials are left out.
    pub fn of(records: &[Json]) -> Survey {
        let mut survey = Survey(Vec::new());
        for mut record in records.iter().filter_map(|it| it.parse::<Value>().ok()) {
            scrub(&mut record);
            survey.add("", "", "", &record);
        }
        survey
    }

    fn add(&mut self, list: &str, path: &str, key: &str, value: &Value) {
        let items: Vec<&Value> = match value {
            Value::Null => return,
            Value::Array(items) => items.iter().take(MOST_ITEMS).collect(),
            Value::Object(fields) if is_by_id(fields) => fields.values().take(MOST_ITEMS).collect(),
            Value::Object(fields) => {
                for (key, value) in fields {
                    self.add(list, &format!("{path}{}", step(key)), key, value);
                }
                return;
            }
            _ => return self.add_value(list, path, key, value),
        };
        let outer = format!("{list}{path}");
        let inner = format!("{}[]", if outer.is_empty() { "." } else { &outer });
        for item in items {
            self.add(&inner, "", key, item);
        }
    }

    fn add_value(&mut self, list: &str, path: &str, key: &str, value: &Value) {
        if self.0.len() < MOST_LISTS && !self.0.iter().any(|it| it.path == list) {
            self.0.push(List {
                path: list.to_owned(),
                fields: Vec::new(),
            });
        }
        let Some(List { fields, .. }) = self.0.iter_mut().find(|it| it.path == list) else {
            return;
        };
        if let Some(field) = fields.iter_mut().find(|it| it.path == path) {
            if field.values.len() < MOST_ITEMS {
                field.values.push(value.clone());
            }
        } else if fields.len() < MOST_FIELDS {
            fields.push(Field {
                path: path.to_owned(),
                name: names::plain(key),
                values: vec![value.clone()],
            });
        }
    }

    /// A line for each field, with the start of its first value.
    pub fn lines(&self) -> Vec<String> {
        let all = self.0.iter().flat_map(|list| {
            let fields = list.fields.iter();
            fields.map(|field| (format!("{}{}", list.path, field.path), &field.values[0]))
        });
        let shown: Vec<_> = (all.clone().take(MOST_FIELDS_SHOWN))
            .map(|(path, value)| (short(&path, LONGEST_PATH), example(value)))
            .collect();
        let widest = shown.iter().map(|(path, _)| width(path)).max().unwrap_or(0);
        let line =
            |(path, example): &(String, String)| format!("  {}  {example}", pad(path, widest));
        let mut lines: Vec<_> = shown.iter().map(line).collect();
        let more = all.count() - shown.len();
        lines.extend((more > 0).then(|| format!("  and {more} more")));
        lines
    }
}

fn example(value: &Value) -> String {
    match value {
        Value::String(text) => Value::from(short(text, LONGEST_EXAMPLE)).to_string(),
        other => other.to_string(),
    }
}

fn short(text: &str, most: usize) -> String {
    clip(&redact::text(text), most).to_string()
}

/// Whether an object's keys are data, so that it stands for a list.
fn is_by_id(fields: &Map<String, Value>) -> bool {
    let mut entries = fields.iter();
    entries.all(|(key, value)| names::is_data(key) && (value.is_object() || value.is_array()))
}

/// A key as jq writes it.
fn step(key: &str) -> String {
    let is_bare = key.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_bare {
        format!(".{key}")
    } else {
        format!(".{}", Value::from(key))
    }
}
