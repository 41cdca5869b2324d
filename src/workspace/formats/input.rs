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
                "messages" => objects_in(value).try_for_each(simplify_message)?,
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

/// Turns a list of parts into `content` and `images`.
fn simplify_message(message: &mut Map<String, Value>) -> Result<()> {
    drop_nulls(message);
    // OpenAI's replies have this field, and applications send replies back unchanged.
    message.remove("annotations");
    let Some(Value::Array(parts)) = message.get("content") else {
        return Ok(());
    };
    let mut texts = Vec::new();
    let mut images = Vec::from_iter(message.get("images").cloned());
    for part in parts {
        if let Some(text) = part["text"].as_str() {
            texts.push(text);
        } else if let Some(url) = part["image_url"]["url"].as_str() {
            images.push(url.into());
        } else {
            return Err(Error::Usage(format!(
                "a message has a part of type {}; give text and image_url parts only",
                part["type"]
            )));
        }
    }
    let content = texts.join("\n\n");
    message.insert("content".into(), content.into());
    message.insert("images".into(), images.into());
    Ok(())
}
