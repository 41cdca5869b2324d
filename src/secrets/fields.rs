//! What the place of a string in JSON says about it.

use serde_json::{Map, Value};

use super::credentials::looks::is_base64;
use super::credentials::names_harmless_key;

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
/// No key that we would know by its shape is this long.
const SHORTEST_ENCODED: usize = 512;
/// A header with one of these words in its name carries a credential.
const SECRET_HEADERS: [&str; 10] = [
    "auth",
    "authentication",
    "key",
    "apikey",
    "token",
    "secret",
    "signature",
    "session",
    "jwt",
    "pat",
];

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
        let is_headers = self.label.to_ascii_lowercase().ends_with("headers");
        // Settings may be written `{"name": …, "value": …}`, or `"name": {"value": …}`.
        let name = if key == "value" {
            let beside = object.get("name").or(object.get("key"));
            beside.and_then(Value::as_str).unwrap_or(self.label)
        } else {
            key
        };
        if is_headers && is_secret_header(name) {
            return Field::named("secret");
        }
        let is_tool = || OF_A_TOOL.iter().any(|field| object.contains_key(*field));
        Field {
            label: name,
            is_structure: STRUCTURE.contains(&key) || (matches!(key, "id" | "name") && is_tool()),
        }
    }

    /// Whether `text`, as this field's value, is an image, a file or the like in base64.
    pub fn holds_media(self, text: &str) -> bool {
        let data = match text
            .strip_prefix("data:")
            .and_then(|url| url.split_once(','))
        {
            Some((header, data)) if header.ends_with(";base64") => data,
            _ if ENCODED.contains(&self.label) && is_laid_out_as_base64(text) => text,
            _ => return false,
        };
        let mut bytes = data.trim_end_matches(['=', '\r', '\n']).bytes();
        bytes.all(|byte| is_base64(byte) || b"\r\n".contains(&byte))
    }
}

/// `Field::holds_media`, for a field that is known only by its name.
pub fn holds_media(name: &str, text: &str) -> bool {
    Field::named(name).holds_media(text)
}

/// Base64 is one long line, or is wrapped at 64 or 76 characters. A list of keys is neither.
fn is_laid_out_as_base64(text: &str) -> bool {
    let first = text.lines().next().unwrap_or_default();
    text.len() >= SHORTEST_ENCODED
        && (first.len() >= SHORTEST_ENCODED || [64, 76].contains(&first.len()))
}

fn is_secret_header(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let mut words = lower.split(['-', '_']);
    words.any(|word| SECRET_HEADERS.contains(&word)) && !names_harmless_key(name)
}
