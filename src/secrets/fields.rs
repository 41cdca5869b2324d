//! What the place of a string in JSON says about it.

use serde_json::{Map, Value};

use super::credentials::names_harmless_key;
use super::request::{holds_key, lists_keys};
use crate::text::escapes::{base64_text, is_base64};

/// Fields that hold a request together.
const STRUCTURE: [&str; 12] = [
    "model",
    "role",
    "type",
    "tool_call_id",
    "call_id",
    "tool_use_id",
    "toolUseId",
    "previous_response_id",
    "media_type",
    "mime_type",
    "mimeType",
    "required",
];
/// Beside one of these, `id` and `name` are those of a tool or a call.
const OF_A_TOOL: [&str; 9] = [
    "function",
    "arguments",
    "args",
    "input",
    "response",
    "parameters",
    "input_schema",
    "inputSchema",
    "tool_call_id",
];
/// Fields in which APIs carry files, and reasoning that only they can read.
const ENCODED: [&str; 12] = [
    "data",
    "bytes",
    "file_data",
    "b64_json",
    "result",
    "image",
    "images",
    "signature",
    "thoughtSignature",
    "thought_signature",
    "encrypted_content",
    "redactedContent",
];
/// Fields whose numbers an export needs in order to be read again.
const BOOKKEEPING: [&str; 13] = [
    "promptscope",
    "duration_ms",
    "status_code",
    "budget",
    "input",
    "cached",
    "output",
    "sent",
    "index",
    "created",
    "created_at",
    "temperature",
    "top_p",
];
/// No key that we would know by its shape is this long.
const SHORTEST_ENCODED: usize = 512;

/// The field that a value stands in.
#[derive(Clone, Copy, Default)]
pub struct Field<'a> {
    /// The name that may say that the value is a credential.
    pub label: &'a str,
    /// The value names a model, a role, a tool or a call, and other parts of the request rely on it.
    pub is_structure: bool,
}

impl<'a> Field<'a> {
    pub fn named(name: &'a str) -> Field<'a> {
        Field {
            label: name,
            is_structure: STRUCTURE.contains(&name),
        }
    }

    /// The field `key` of `object`, which is itself the value of this field.
    pub fn child(self, object: &'a Map<String, Value>, key: &'a str) -> Field<'a> {
        // Settings may be written `{"name": …, "value": …}`, or `"name": {"value": …}`.
        // A schema gives a property's value as its `default` or `const`.
        let name = if ["value", "default", "const"].contains(&key) {
            let beside = ["name", "key", "selector"]
                .iter()
                .find_map(|it| object.get(*it));
            beside.and_then(Value::as_str).unwrap_or(self.label)
        } else if key == "text" {
            // What a browser's tool types into the field that a selector names.
            object
                .get("selector")
                .and_then(Value::as_str)
                .unwrap_or(key)
        } else {
            key
        };
        if lists_keys(self.label) && is_secret_header(name) {
            return Field::named("secret");
        }
        let is_tool = || OF_A_TOOL.iter().any(|field| object.contains_key(*field));
        Field {
            label: name,
            is_structure: STRUCTURE.contains(&key) || (matches!(key, "id" | "name") && is_tool()),
        }
    }

    /// Whether its number says nothing of anybody, and a reader of the export needs it.
    pub fn is_bookkeeping(self) -> bool {
        let counts_tokens = self.label.ends_with("tokens") || self.label.ends_with("TokenCount");
        counts_tokens || BOOKKEEPING.contains(&self.label)
    }

    /// The base64 that `text` ends in, if as this field's value it is an image, a file or the like.
    pub fn file_in(self, text: &str) -> Option<&str> {
        let is_encoded = || is_laid_out_as_base64(text) || base64_text(text).is_some();
        let url = text.strip_prefix("data:");
        let data = match url.and_then(|url| url.split_once(',')) {
            Some((header, data)) if header.ends_with(";base64") => data,
            _ if ENCODED.contains(&self.label) && is_encoded() => text,
            _ => return None,
        };
        let mut bytes = data.trim_end_matches(['=', '\r', '\n']).bytes();
        let is_base64 = bytes.all(|byte| is_base64(byte) || b"\r\n".contains(&byte));
        is_base64.then_some(data)
    }
}

/// Base64 is one long line, or is wrapped at 64 or 76 characters. A list of keys is neither.
fn is_laid_out_as_base64(text: &str) -> bool {
    let first = text.lines().next().unwrap_or_default();
    text.len() >= SHORTEST_ENCODED
        && (first.len() >= SHORTEST_ENCODED || [64, 76].contains(&first.len()))
}

/// A session's id may open it. It is no key to [`holds_key`], since a recording must keep the
/// replies that name it.
fn is_secret_header(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let is_harmless = names_harmless_key(&name) || name.contains("ratelimit");
    (holds_key(&name) || name.contains("session")) && !is_harmless
}
