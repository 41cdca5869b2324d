//! Server-sent events, and the joining of their fragments.

use serde_json::{Map, Value};

use crate::model::parse_json;

/// Reads a body that was logged as text. A stream becomes the array of its events.
pub fn unpack(response: Value) -> Value {
    match response {
        Value::String(text) => parse_json(&text)
            .ok()
            .or_else(|| events(&text))
            .unwrap_or(Value::String(text)),
        Value::Array(events) => events
            .into_iter()
            .map(unwrap_event)
            .filter(Value::is_object)
            .collect(),
        body => body,
    }
}

/// Some proxies log each event as `{event, data}`, or as the text of its line.
fn unwrap_event(mut event: Value) -> Value {
    match event.get_mut("data").map(Value::take).unwrap_or(event) {
        Value::String(text) => {
            parse_json(text.strip_prefix("data:").unwrap_or(&text)).unwrap_or_default()
        }
        data => data,
    }
}

fn events(text: &str) -> Option<Value> {
    let data = text.lines().filter_map(|line| line.strip_prefix("data:"));
    let events: Vec<Value> = data.filter_map(|json| parse_json(json).ok()).collect();
    (!events.is_empty()).then_some(Value::Array(events))
}

/// A tool call's arguments, joined. A stream that was cut off leaves some that do not parse.
pub fn arguments(json: String) -> Value {
    parse_json(&json).unwrap_or(Value::String(json))
}

/// Appends a text fragment to `object[key]`.
pub fn append(object: &mut Map<String, Value>, key: &str, fragment: &Value) {
    let Some(fragment) = fragment.as_str() else {
        return;
    };
    match object.get_mut(key) {
        Some(Value::String(text)) => text.push_str(fragment),
        _ => {
            object.insert(key.to_owned(), fragment.into());
        }
    }
}

/// Copies the fields of `newer` that say anything.
pub fn overlay(object: &mut Map<String, Value>, newer: &Value) {
    let fields = newer.as_object().into_iter().flatten();
    object.extend(
        fields
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key.clone(), value.clone())),
    );
}
