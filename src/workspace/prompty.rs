//! Prompty's conventions: the lines that start messages, and the model's part of the front matter.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use crate::model::Role;
use crate::template::jinja::Output;
use crate::text;

const DEFAULT_MODEL: &str = "gpt-4o";

static MARKER: LazyLock<Regex> = LazyLock::new(|| {
    let roles = "system|developer|user|assistant|tool|function";
    let pattern = format!(r"(?im)^[ \t]*#?[ \t]*({roles})[ \t]*(\[[^\n]*\])?[ \t]*:[ \t]*$");
    text::pattern(&pattern)
});

pub struct Message {
    pub role: Role,
    /// Its text in the output.
    pub range: Range<usize>,
    /// From `user[name="Seth"]:`.
    pub fields: Map<String, Value>,
}

impl Message {
    pub fn whole(output: &Output) -> Message {
        Message {
            role: Role::System,
            range: 0..output.text.len(),
            fields: Map::new(),
        }
    }
}

/// The role whose message this line of a template starts.
pub fn role_opened_by(line: &str) -> Option<String> {
    Some(MARKER.captures(line)?[1].to_lowercase())
}

/// A line such as `user:` starts a message. It does not if its colon came from a value, so that a
/// value cannot start a message of its own.
pub fn messages(output: &Output) -> Vec<Message> {
    let text = &output.text;
    let mut messages = vec![Message::whole(output)];
    let mut parts = output.used.parts.iter();
    let mut part_end = 0;
    let mut is_value = false;
    for found in MARKER.captures_iter(text) {
        let marker = found.get_match();
        let colon = marker.start() + marker.as_str().trim_end().len() - 1;
        while part_end <= colon
            && let Some(part) = parts.next()
        {
            part_end += part.bytes;
            is_value = part.expression.is_some();
        }
        if !is_value && let Some(previous) = messages.last_mut() {
            previous.range.end = marker.start();
            messages.push(Message {
                // `function` is the old name of `tool`.
                role: found[1].to_lowercase().parse().unwrap_or(Role::Tool),
                range: marker.end()..text.len(),
                fields: fields(found.get(2).map_or("", |list| list.as_str())),
            });
        }
    }
    if messages.len() > 1 {
        messages.retain(|message| !text[message.range.clone()].trim().is_empty());
    }
    messages
}

/// Of a marker's attributes, those that a message of the API has.
fn fields(attributes: &str) -> Map<String, Value> {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"\b(name|tool_call_id)\s*=\s*("[^"]*"|'[^']*'|[^,\]\s]+)"#;
        text::pattern(pattern)
    });
    FIELD
        .captures_iter(attributes)
        .map(|found| {
            let value = found[2].trim_matches(['"', '\'']);
            (found[1].to_owned(), value.into())
        })
        .collect()
}

/// The model that the front matter names.
pub fn model(front: &Value) -> &str {
    let places = [
        "",
        "/id",
        "/configuration/name",
        "/configuration/azure_deployment",
    ];
    let mut names = places
        .iter()
        .filter_map(|place| front["model"].pointer(place)?.as_str());
    names
        .find(|name| !is_placeholder(name))
        .unwrap_or(DEFAULT_MODEL)
}

/// Fields of the request body: the model's `parameters`, or its `options` in newer files.
pub fn settings(front: &Value) -> Map<String, Value> {
    let places = ["/parameters", "/options", "/options/additionalProperties"];
    let tables = places
        .iter()
        .filter_map(|place| front["model"].pointer(place)?.as_object());
    let mut settings = Map::new();
    for (name, value) in tables.flatten() {
        let name = match name.as_str() {
            "additionalProperties" | "model" | "messages" | "system" => continue,
            "maxOutputTokens" => "max_completion_tokens",
            "stopSequences" => "stop",
            "topP" => "top_p",
            "topK" => "top_k",
            "frequencyPenalty" => "frequency_penalty",
            "presencePenalty" => "presence_penalty",
            other => other,
        };
        if !value.as_str().is_some_and(is_placeholder) {
            settings.insert(name.to_owned(), value.clone());
        }
    }
    settings
}

/// Such as `${env:MODEL}`, which Prompty fills in as it runs.
fn is_placeholder(text: &str) -> bool {
    text.starts_with("${")
}
