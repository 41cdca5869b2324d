//! Messages as tracing libraries write them, turned into OpenAI Chat messages, which hold the same.

use serde_json::{Map, Value, json};

use super::attributes::unquoted;
use crate::provider::{items, text_or_json};

/// One message or a list of them. A tool's result becomes a message of its own.
pub fn messages(value: &Value, default_role: &str) -> Vec<Value> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(list) => list
            .iter()
            .flat_map(|item| messages(item, default_role))
            .collect(),
        // OpenInference and LangChain each wrap the message.
        _ => of_message(
            first(value, &["message", "kwargs"])
                .filter(|inner| inner.is_object())
                .unwrap_or(value),
            default_role,
        ),
    }
}

/// A definition in any library's shape, which may be JSON inside a string.
pub fn tool(written: &Value) -> Value {
    let tool = unquoted(
        written["tool"]
            .get("json_schema")
            .unwrap_or(written)
            .clone(),
    );
    if tool["function"].is_object() || !tool["name"].is_string() {
        return tool;
    }
    let schema = first(
        &tool,
        &[
            "parameters",
            "input_schema",
            "inputSchema",
            "parameters_json_schema",
        ],
    )
    .cloned();
    let function = object([
        ("name", tool["name"].clone()),
        ("description", tool["description"].clone()),
        ("parameters", schema.map(unquoted).into()),
    ]);
    json!({"type": "function", "function": function})
}

#[derive(Default)]
struct Draft {
    results: Vec<Value>,
    content: Vec<Value>,
    thinking: String,
    calls: Vec<Value>,
}

fn of_message(message: &Value, default_role: &str) -> Vec<Value> {
    let mut draft = Draft::default();
    let content = first(message, &["parts", "content", "contents"]);
    let calls = first(message, &["tool_calls"]).or(message["additional_kwargs"].get("tool_calls"));
    let role = match first(message, &["role", "type"]).and_then(Value::as_str) {
        Some("human") => "user",
        Some("ai" | "model") => "assistant",
        Some(role @ ("system" | "developer" | "user" | "assistant" | "tool")) => role,
        _ => default_role,
    };
    match content {
        // A bare part, or text.
        _ if !is_message(message) => draft.add(message),
        Some(Value::Array(parts)) => parts.iter().for_each(|part| draft.add(part)),
        // Flattened attributes hold a list of parts as a string.
        Some(text) => match unquoted(text.clone()) {
            Value::Array(parts) if role != "tool" && are_parts(&parts) => {
                parts.iter().for_each(|part| draft.add(part))
            }
            _ => draft.add(text),
        },
        None => {}
    }
    draft
        .calls
        .extend(calls.map_or(&[][..], items).iter().map(call));
    let answers = first(message, &["tool_call_id", "id"]).filter(|_| role == "tool");
    draft.finish(role, answers, &message["name"])
}

fn is_message(value: &Value) -> bool {
    let is_part = matches!(
        value["type"].as_str(),
        Some("text" | "reasoning" | "thinking" | "blob")
    );
    value["role"].is_string()
        || (!is_part && first(value, &["parts", "content", "contents", "tool_calls"]).is_some())
}

fn are_parts(list: &[Value]) -> bool {
    let known = ["text", "image_url", "tool_use", "tool_result", "thinking"];
    !list.is_empty()
        && list
            .iter()
            .all(|part| known.iter().any(|kind| part["type"] == *kind))
}

impl Draft {
    fn add(&mut self, part: &Value) {
        let part = part.get("message_content").unwrap_or(part);
        let text = part
            .as_str()
            .or_else(|| first(part, &["text", "content", "thinking"])?.as_str());
        let media = |url: &str| json!({"type": "image_url", "image_url": {"url": url}});
        match (
            part["type"]
                .as_str()
                .unwrap_or_default()
                .replace('-', "_")
                .as_str(),
            text,
        ) {
            ("" | "text" | "input_text" | "output_text", Some("")) => {}
            ("" | "text" | "input_text" | "output_text", Some(text)) => {
                self.content.push(json!({"type": "text", "text": text}))
            }
            ("reasoning" | "thinking", Some(text)) => self.thinking.push_str(text),
            ("tool_call" | "tool_use" | "function_call", _) => self.calls.push(call(part)),
            ("tool_call_response" | "tool_result" | "function_call_output", _) => {
                self.results.push(result(part))
            }
            ("", _) if part["toolName"].is_string() => self.calls.push(call(part)),
            ("blob", Some(data)) => self.content.push(file(&part["mime_type"], data)),
            ("file" | "image", _)
                if let Some(data) = first(part, &["data", "image"]).and_then(Value::as_str) =>
            {
                self.content.push(file(&part["mediaType"], data));
            }
            ("image", _) if let Some(url) = part["image"]["image"]["url"].as_str() => {
                self.content.push(media(url))
            }
            ("uri", _)
                if let Some(url) = part["uri"].as_str().filter(|_| part["modality"] == "image") =>
            {
                self.content.push(media(url))
            }
            _ => self.content.push(part.clone()),
        }
    }

    fn finish(mut self, role: &str, answers: Option<&Value>, name: &Value) -> Vec<Value> {
        if self.content.is_empty()
            && self.calls.is_empty()
            && self.thinking.is_empty()
            && !self.results.is_empty()
        {
            return self.results;
        }
        let content = match &self.content[..] {
            [] if self.calls.is_empty() => json!(""),
            [] => Value::Null,
            [only] if only["type"] == "text" && only["text"].is_string() => only["text"].clone(),
            _ => self.content.into(),
        };
        self.results.push(object([
            ("role", role.into()),
            (
                "name",
                name.as_str().filter(|_| self.calls.is_empty()).into(),
            ),
            ("tool_call_id", answers.cloned().into()),
            (
                "reasoning_content",
                Some(self.thinking).filter(|text| !text.is_empty()).into(),
            ),
            ("content", content),
            (
                "tool_calls",
                Some(self.calls).filter(|calls| !calls.is_empty()).into(),
            ),
        ]));
        self.results
    }
}

fn call(written: &Value) -> Value {
    let call = written.get("tool_call").unwrap_or(written);
    let function = call.get("function").unwrap_or(call);
    let arguments = first(function, &["arguments", "input", "args"])
        .map(text_or_json)
        .unwrap_or_default();
    let function = json!({"name": first(function, &["name", "toolName"]), "arguments": arguments});
    json!({"id": first(call, &["call_id", "toolCallId", "id"]), "type": "function", "function": function})
}

fn result(part: &Value) -> Value {
    let output = first(part, &["response", "result", "output", "content"]);
    // Vercel's AI SDK tags the output with its type.
    let output = output.map(|output| {
        output
            .get("value")
            .filter(|_| part["type"] == "tool-result")
            .unwrap_or(output)
    });
    object([
        ("role", "tool".into()),
        ("name", first(part, &["name", "toolName"]).cloned().into()),
        (
            "tool_call_id",
            first(part, &["call_id", "toolCallId", "tool_use_id", "id"])
                .cloned()
                .into(),
        ),
        (
            "content",
            output.map(text_or_json).unwrap_or_default().into(),
        ),
    ])
}

/// `data` is base64 or a URL.
fn file(media_type: &Value, data: &str) -> Value {
    let media_type = media_type.as_str().unwrap_or("image/*");
    let url = if data.contains(':') {
        data.to_owned()
    } else {
        format!("data:{media_type};base64,{data}")
    };
    if media_type.starts_with("image") {
        json!({"type": "image_url", "image_url": {"url": url}})
    } else {
        json!({"type": "file", "file": {"file_data": url}})
    }
}

fn first<'a>(object: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    keys.iter()
        .map(|key| &object[key])
        .find(|value| !value.is_null())
}

/// An object of the fields that are not null.
fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let filled = fields.into_iter().filter(|(_, value)| !value.is_null());
    filled
        .map(|(key, value)| (key.to_owned(), value))
        .collect::<Map<_, _>>()
        .into()
}
