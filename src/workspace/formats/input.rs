//! A scenario as an application writes it, in JSON.

use serde_json::{Map, Value};

use super::Scenario;
use crate::{Error, Result};

impl Scenario {
    /// Reads the fields of a scenario's file from a JSON object. `null` counts as not given, and a
    /// message may be written as OpenAI's are, with a list of text and image parts.
    pub fn from_json(text: &str) -> Result<Scenario> {
        let value = serde_json::from_str(text)
            .map_err(|error| Error::Usage(format!("the scenario is not JSON: {error}")))?;
        let Value::Object(mut fields) = value else {
            return Err(Error::Usage("a scenario must be a JSON object".into()));
        };
        drop_nulls(&mut fields);
        for (name, value) in &mut fields {
            match name.as_str() {
                "context" | "request" | "runtime" => drop_nested_nulls(value),
                "messages" => objects_in(value).for_each(simplify_message),
                "memories" => objects_in(value).for_each(|memory| {
                    drop_nulls(memory);
                    memory.entry("id").or_insert("".into());
                }),
                _ => {}
            }
        }
        serde_json::from_value(fields.into())
            .map_err(|error| Error::Usage(format!("the scenario cannot be read: {error}")))
    }
}

fn objects_in(list: &mut Value) -> impl Iterator<Item = &mut Map<String, Value>> {
    let items = list.as_array_mut().into_iter().flatten();
    items.filter_map(Value::as_object_mut)
}

fn drop_nulls(fields: &mut Map<String, Value>) {
    fields.retain(|_, value| !value.is_null());
}

fn drop_nested_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            drop_nulls(fields);
            fields.values_mut().for_each(drop_nested_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nested_nulls),
        _ => {}
    }
}

/// Moves a list in `content` to `parts`, or joins it if it holds only texts.
fn simplify_message(message: &mut Map<String, Value>) {
    drop_nulls(message);
    // OpenAI's replies have this field, and applications send replies back unchanged.
    message.remove("annotations");
    let Some(Value::Array(parts)) = message.get_mut("content") else {
        return;
    };
    let texts: Option<Vec<&str>> = parts.iter().map(|part| part["text"].as_str()).collect();
    match texts.map(|texts| texts.join("\n\n")) {
        Some(text) => message["content"] = text.into(),
        None => {
            let parts = std::mem::take(parts);
            message.insert("parts".into(), parts.into());
            message.remove("content");
        }
    }
}
