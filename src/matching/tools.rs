//! The descriptions in a tool's definition.

use std::ops::Range;

use serde_json::Value;

use crate::model::{Text, Tool};

/// The tool's own description and its parameters', each with the pointer to its parameter.
pub fn descriptions(tool: &Tool) -> Vec<(Option<String>, Text)> {
    let mut found = vec![(None, Text::from(tool.description.as_str()))];
    add_parameters(&tool.parameters, "", &mut found);
    found.retain(|(_, text)| !text.is_empty());
    found
}

fn add_parameters(schema: &Value, pointer: &str, found: &mut Vec<(Option<String>, Text)>) {
    match schema {
        Value::Object(fields) => {
            for (key, value) in fields {
                match value {
                    Value::String(text) if key == "description" => {
                        found.push((Some(pointer.to_owned()), text.as_str().into()));
                    }
                    Value::Object(_) | Value::Array(_) => {
                        let key = key.replace('~', "~0").replace('/', "~1");
                        add_parameters(value, &format!("{pointer}/{key}"), found);
                    }
                    _ => {}
                }
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                add_parameters(item, &format!("{pointer}/{index}"), found);
            }
        }
        _ => {}
    }
}

/// Where `json` spells the description, other than in the places that are `taken`.
pub fn spelled(json: &str, description: &str, taken: &[Range<usize>]) -> Option<Range<usize>> {
    let quoted = Value::from(description).to_string();
    let mut places = json
        .match_indices(&quoted)
        .map(|(at, _)| at + 1..at + quoted.len() - 1);
    places.find(|place| !taken.contains(place))
}
