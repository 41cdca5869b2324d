//! The texts that describe a tool, a parameter or a field of the output.

use std::collections::BTreeMap;

use serde_json::Value;

use super::GONE;
use crate::model::{Name, PartAt, Text, Turn};
use crate::provider::Edit;

pub struct Description {
    of: Described,
    pub text: String,
}

enum Described {
    Tool(PartAt),
    /// By its pointer in the tool's schema.
    Parameter(PartAt, String),
    /// By its pointer in a setting of the request, such as the schema of the output.
    Setting(Name, String),
}

impl Description {
    pub fn all(turn: &Turn) -> Vec<Description> {
        let mut all = Vec::new();
        let mut add = |of, text: &str| {
            let text = text.to_owned();
            all.push(Description { of, text });
        };
        for (at, part) in turn.prompt.parts() {
            let Some(tool) = part.definition() else {
                continue;
            };
            add(Described::Tool(at), &tool.description);
            for (pointer, text) in descriptions_in(&tool.parameters, "") {
                add(Described::Parameter(at, pointer), text);
            }
        }
        // Every API keeps the output's schema among the settings, where nothing else has descriptions.
        for (key, setting) in turn.prompt.settings.iter() {
            let setting: Value = setting.parse().unwrap_or_default();
            for (pointer, text) in descriptions_in(&setting, "") {
                add(Described::Setting(key.clone(), pointer), text);
            }
        }
        all
    }

    /// The tool that it belongs to, if any.
    pub fn tool(&self) -> Option<PartAt> {
        match self.of {
            Described::Tool(tool) | Described::Parameter(tool, _) => Some(tool),
            Described::Setting(..) => None,
        }
    }
}

/// The edits that give these descriptions new texts.
pub fn edits<'a>(
    turn: &Turn,
    reworded: impl IntoIterator<Item = (&'a Description, String)>,
) -> Vec<Edit> {
    let mut edits = Vec::new();
    let mut settings: BTreeMap<&Name, Value> = BTreeMap::new();
    for (description, text) in reworded {
        // Some APIs refuse an empty description.
        let text: Text = match text.trim() {
            "" => GONE.into(),
            text => text.into(),
        };
        match &description.of {
            &Described::Tool(tool) => edits.push(Edit::DescribeTool { tool, text }),
            Described::Parameter(tool, pointer) => edits.push(Edit::DescribeParameter {
                tool: *tool,
                pointer: pointer.clone(),
                text,
            }),
            Described::Setting(key, pointer) => {
                let recorded = || turn.prompt.setting(key).unwrap_or_default();
                let setting = settings.entry(key).or_insert_with(recorded);
                if let Some(described) = setting.pointer_mut(pointer) {
                    described["description"] = text.as_str().into();
                }
            }
        }
    }
    edits.extend(settings.into_iter().map(|(key, value)| Edit::SetSetting {
        path: vec![key.to_string()],
        value: Some(value),
    }));
    edits
}

/// Each description in a schema, with the pointer to what it describes.
fn descriptions_in<'a>(schema: &'a Value, pointer: &str) -> Vec<(String, &'a str)> {
    let inner: Vec<(String, &Value)> = match schema {
        Value::Object(fields) => {
            let escaped = |key: &String| key.replace('~', "~0").replace('/', "~1");
            let each = fields.iter().map(|(key, value)| (escaped(key), value));
            each.collect()
        }
        Value::Array(items) => (0..).map(|at: usize| at.to_string()).zip(items).collect(),
        _ => Vec::new(),
    };
    let own = schema["description"].as_str();
    let mut all = Vec::from_iter(own.map(|text| (pointer.to_owned(), text)));
    for (key, value) in inner {
        all.extend(descriptions_in(value, &format!("{pointer}/{key}")));
    }
    all
}
