//! A stream's events, and the joining of their fragments.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::extras::is_known;
use super::values::is_listed;
use super::{Api, sse};
use crate::model::{parse_json, strings};

/// Reads a body that was logged as text. A stream becomes the array of its events.
pub fn unpack(response: Value) -> Value {
    match response {
        Value::String(text) => parse_json(&text)
            .ok()
            .or_else(|| sse::events(&text))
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
    let data = event.get_mut("data").filter(|data| !data.is_null());
    match data.map(Value::take).unwrap_or(event) {
        Value::String(text) => {
            parse_json(text.strip_prefix("data:").unwrap_or(&text)).unwrap_or_default()
        }
        data => data,
    }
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

/// Copies the fields of `newer` that are not `null`.
pub fn overlay(object: &mut Map<String, Value>, newer: &Value) {
    let fields = newer.as_object().into_iter().flatten();
    object.extend(
        fields
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key.clone(), value.clone())),
    );
}

/// Fields that only events have. Fragments of arguments are joined, but not kept as they were written.
const EVENT_FIELDS: &str =
    "event event_type event_id item_id obfuscation p partial_json input arguments";

/// Saves any text of `events` that joining left out in the body's `unjoined` field, keyed by its
/// path.
pub fn keep_the_rest(api: &dyn Api, events: &[Value], body: &mut Value) {
    let mut by_path: BTreeMap<Vec<&str>, Vec<&str>> = BTreeMap::new();
    for event in events {
        // A path starts with the event's type: in Responses, text and code are both a `delta`.
        each_string(
            event,
            &mut vec![event["type"].as_str().unwrap_or_default()],
            &mut |path, text| match by_path.get_mut(path) {
                Some(texts) => texts.push(text),
                None => {
                    by_path.insert(path.to_vec(), vec![text]);
                }
            },
        );
    }
    let joined = String::from_iter(strings(body));
    let mut rest = Map::new();
    for (path, mut texts) in by_path {
        let key = path.last().copied().unwrap_or_default();
        let holds_fragments = matches!(key, "text" | "content");
        if is_listed(EVENT_FIELDS, key) || (is_known(api, key) && !holds_fragments) {
            continue;
        }
        // A path is joined whole or not at all, so it is enough to look for its longest text.
        let longest = texts
            .iter()
            .copied()
            .max_by_key(|text| text.len())
            .unwrap_or_default();
        if !joined.contains(longest) {
            texts.dedup();
            append(&mut rest, &path[1..].join("."), &texts.concat().into());
        }
    }
    if let Some(fields) = body.as_object_mut()
        && !rest.is_empty()
    {
        fields.insert("unjoined".into(), rest.into());
    }
}

/// Visits each string with the keys that lead to it.
fn each_string<'a>(
    value: &'a Value,
    path: &mut Vec<&'a str>,
    visit: &mut impl FnMut(&[&'a str], &'a str),
) {
    match value {
        Value::String(text) => visit(path, text),
        Value::Array(items) => {
            for item in items {
                each_string(item, path, visit);
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                path.push(key);
                each_string(field, path, visit);
                path.pop();
            }
        }
        _ => {}
    }
}
