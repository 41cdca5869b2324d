//! The keys that a request carries, so that they can be taken out of a reply that repeats them.

use std::sync::LazyLock;

use hyper::HeaderMap;
use hyper::header::COOKIE;
use percent_encoding::percent_decode_str;
use regex::Regex;
use serde_json::Value;

use crate::provider::{is_prompt_field, items};
use crate::secrets::is_credential_field;
use crate::secrets::redact::MARK;
use crate::text::pattern;

/// A header or query parameter with one of these in its name holds a key.
const KEY_WORDS: [&str; 6] = ["auth", "key", "token", "secret", "password", "signature"];
/// Azure's names for a key in a query. They are too short to look for inside other names.
const KEY_NAMES: [&str; 2] = ["code", "sig"];

/// Local servers take stand-ins such as `ollama` or `not-needed`, which may be words of a reply.
pub fn may_be_real(key: &str) -> bool {
    const SHORTEST: usize = 12;
    const SHORTEST_OF_LETTERS_AND_DIGITS: usize = 8;
    let is_mixed = key.contains(char::is_numeric) && key.contains(char::is_alphabetic);
    key.len() >= SHORTEST || (is_mixed && key.len() >= SHORTEST_OF_LETTERS_AND_DIGITS)
}

/// Some gateways take the provider's key in the body, and a server's tool or a data source has its own.
/// What the model reads is left alone.
pub fn in_body(body: &str) -> Vec<String> {
    static SIGN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(?i-u)(?:key|token|authorization|secret|password|_string)"\s*:\s*""#)
    });
    let mut keys = Vec::new();
    if SIGN.is_match(body)
        && let Ok(Value::Object(fields)) = serde_json::from_str(body)
    {
        // Of the prompt, only the tools that name a server have a key.
        let tools = fields.get("tools").into_iter().flat_map(items);
        for tool in tools.filter(|tool| tool.get("server_label").is_some()) {
            add_keys(["", "tools"], tool, &mut keys);
        }
        for (name, value) in fields.iter().filter(|(name, _)| !is_prompt_field(name)) {
            add_keys(["", name], value, &mut keys);
        }
    }
    keys.retain(|key| may_be_real(key));
    keys
}

fn add_keys([outer, name]: [&str; 2], value: &Value, keys: &mut Vec<String>) {
    let is_among_keys = matches!(outer, "headers" | "authentication") && holds_key(name);
    match value {
        Value::String(text) if is_among_keys || is_credential_field(name) => {
            keys.extend(text.rsplit(' ').next().map(str::to_owned));
        }
        Value::Array(items) => items
            .iter()
            .for_each(|item| add_keys([outer, name], item, keys)),
        Value::Object(fields) => {
            (fields.iter()).for_each(|(inner, it)| add_keys([name, inner], it, keys))
        }
        _ => {}
    }
}

/// Without a scheme such as `Bearer`. Each cookie counts as a key.
pub fn in_headers(headers: &HeaderMap) -> Vec<String> {
    let mut keys = Vec::new();
    for (name, value) in headers {
        let Ok(value) = value.to_str() else { continue };
        if name == COOKIE {
            let cookies = value.split(';').filter_map(|cookie| cookie.split_once('='));
            keys.extend(cookies.map(|(_, value)| value.to_owned()));
        } else if holds_key(name.as_str()) {
            keys.extend(value.rsplit(' ').next().map(str::to_owned));
        }
    }
    keys
}

/// The whole query comes first, since any parameter may be a key. A value alone counts only if its
/// name says so: it could be a model's name, which the reply must keep.
pub fn in_query(query: &str) -> Vec<String> {
    let mut keys = vec![query.to_owned()];
    for (name, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
        if holds_key(name) {
            keys.extend(spellings(value));
        }
    }
    keys
}

/// A part of a URL as it is written, and as a server reads it.
pub fn spellings(value: &str) -> [String; 2] {
    let decoded = percent_decode_str(value).decode_utf8_lossy();
    [value.to_owned(), decoded.into_owned()]
}

pub fn taken_out(mut text: String, keys: &[String]) -> String {
    for key in keys {
        if text.contains(key) {
            text = text.replace(key, MARK);
        }
    }
    text
}

fn holds_key(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    KEY_NAMES.contains(&name.as_str()) || KEY_WORDS.iter().any(|word| name.contains(word))
}
