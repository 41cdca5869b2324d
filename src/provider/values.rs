//! Small readers of JSON values that tolerate what loggers make of them.

use serde_json::Value;

use crate::model::{Json, Name, Role};

/// How a logger or a table writes that there was none.
const NO_ERROR: [&str; 10] = [
    "", "false", "f", "0", "no", "none", "null", "nan", "n/a", "-",
];

/// The message of an `error` field, in any of the shapes that APIs and loggers give it.
pub fn error_message(error: &Value) -> Option<String> {
    match error.get("message").unwrap_or(error) {
        Value::Null | Value::Bool(false) => None,
        Value::Number(number) if number.as_f64() == Some(0.0) => None,
        Value::Object(fields) if fields.is_empty() => None,
        Value::Array(items) if items.is_empty() => None,
        Value::String(word) if NO_ERROR.iter().any(|it| word.eq_ignore_ascii_case(it)) => None,
        other => Some(text_or_json(other)),
    }
}

/// A count, also as `325.0` or `"325"`, which data frames and protobuf make of it.
pub fn count(value: &Value) -> Option<i64> {
    match value {
        Value::String(digits) => digits.parse::<f64>().ok().map(|number| number as i64),
        _ => value
            .as_i64()
            .or(value.as_f64().map(|number| number as i64)),
    }
}

/// The sum of the counts under `keys`, or `None` if there is none.
pub fn sum(usage: &Value, keys: &[&str]) -> Option<i64> {
    keys.iter()
        .filter_map(|key| count(&usage[key]))
        .reduce(i64::saturating_add)
}

/// The items of an array. Anything else has none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn name(value: &Value) -> Option<Name> {
    value.as_str().map(Name::from)
}

/// A field's JSON as it was written. Empty if the field is absent, or has been cut into pieces.
pub fn raw_field<'a>(object: &'a Json, key: &str) -> &'a str {
    let raw = object.get(key).and_then(Json::raw);
    raw.map_or("", |raw| raw.as_str())
}

pub fn has_any(object: &Json, keys: &[&str]) -> bool {
    keys.iter().any(|key| object.has(key))
}

/// A response or, of a stream, its first event.
pub fn first_event(response: &Value) -> &Value {
    response.get(0).unwrap_or(response)
}

/// A string as it is, and anything else as JSON.
pub fn text_or_json(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// The role that a message names. One that we do not know is taken for the user's.
pub fn role(value: &Value) -> Role {
    value.as_str().and_then(known_role).unwrap_or(Role::User)
}

pub fn known_role(word: &str) -> Option<Role> {
    if let Some(role) = Role::ALL.iter().find(|role| role.as_str() == word) {
        return Some(*role);
    }
    let word = word.trim().to_ascii_lowercase();
    let names_a_tool = ["tool", "function", "ipython", "observation", "retriev"]
        .iter()
        .any(|piece| word.contains(piece));
    match role_named(&word) {
        Some(role) => role.parse().ok(),
        None if word.is_empty() => Some(Role::User),
        None => names_a_tool.then_some(Role::Tool),
    }
}

/// The role that a word names, in any library's spelling.
pub fn role_named(word: &str) -> Option<&'static str> {
    match word.trim().to_ascii_lowercase().as_str() {
        "system" => Some("system"),
        "developer" => Some("developer"),
        "user" | "human" => Some("user"),
        "assistant" | "ai" | "model" | "chatbot" => Some("assistant"),
        "tool" | "function" | "ipython" | "tool-response" | "tool_response" => Some("tool"),
        _ => None,
    }
}

/// Whether `word` is in a list of words with spaces between them.
pub fn is_listed(list: &str, word: &str) -> bool {
    let mut listed = list.as_bytes().split(|byte| *byte == b' ');
    list.contains(word) && listed.any(|listed| listed == word.as_bytes())
}

/// The first key whose value is not `null`. In Gemini and Bedrock, it says what kind of object this
/// is.
pub fn first_key(object: &Value) -> Option<&str> {
    object
        .as_object()?
        .iter()
        .find(|(_, value)| !value.is_null())
        .map(|(key, _)| key.as_str())
}
