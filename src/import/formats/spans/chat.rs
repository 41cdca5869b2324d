//! Messages as tracing libraries write them, turned into OpenAI Chat messages, which hold the same.

use serde_json::{Value, json};

use super::attributes::unquoted;
use super::blocks::{self, Block};
use super::fields::{first, object, with_unclaimed};
use crate::provider::{items, role_named};

/// What is read from a message, and what libraries note on it without sending it.
const MESSAGE_FIELDS: &str = "role type id name parts content contents tool_calls tool_call_id \
    additional_kwargs response_metadata usage_metadata finish_reason index status";
/// The same, for the object that a library wraps a message in.
const WRAPPER_FIELDS: &str = "message kwargs data lc type id index finish_reason";
const SCHEMAS: [&str; 4] = [
    "parameters",
    "input_schema",
    "inputSchema",
    "parameters_json_schema",
];
/// What is read from a definition, and what Pydantic AI notes on it.
const TOOL_FIELDS: &str = "type name description parameters input_schema inputSchema \
    parameters_json_schema kind toolset_id outer_typed_dict_key";

/// One message or a list of them. A tool's result becomes a message of its own.
pub fn messages(value: &Value, default_role: &str) -> Vec<Value> {
    let mut messages = Vec::new();
    add_messages(value, default_role, &mut messages);
    messages
}

fn add_messages(value: &Value, default_role: &str, messages: &mut Vec<Value>) {
    match value {
        Value::Null => {}
        Value::Array(list) => {
            for item in list {
                add_messages(item, default_role, messages);
            }
        }
        _ => add_message(&unwrapped(value), default_role, messages),
    }
}

/// OpenInference and LangChain each wrap the message. LangChain names the role by its class.
fn unwrapped(written: &Value) -> Value {
    let inner = first(written, &["message", "kwargs", "data"]).filter(|inner| inner.is_object());
    let Some(inner) = inner else {
        return written.clone();
    };
    let mut message = with_unclaimed(inner.clone(), written, WRAPPER_FIELDS);
    if first(&message, &["role", "type"]).is_none() {
        let class = items(&written["id"]).last().unwrap_or(&written["type"]);
        if let Some(class) = class.as_str() {
            message["type"] = class
                .trim_end_matches("Chunk")
                .trim_end_matches("Message")
                .into();
        }
    }
    message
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
    let function = object([
        ("name", tool["name"].clone()),
        ("description", tool["description"].clone()),
        (
            "parameters",
            first(&tool, &SCHEMAS).cloned().map(unquoted).into(),
        ),
    ]);
    json!({"type": "function", "function": with_unclaimed(function, &tool, TOOL_FIELDS)})
}

/// One message, sorted into what OpenAI Chat keeps apart.
#[derive(Default)]
struct Draft {
    results: Vec<Value>,
    content: Vec<Value>,
    thinking: String,
    /// The blocks that `thinking` came from, without their text.
    thoughts: Vec<Value>,
    calls: Vec<Value>,
}

fn add_message(written: &Value, default_role: &str, messages: &mut Vec<Value>) {
    let mut draft = Draft::default();
    if !is_message(written) {
        draft.add(written);
        let is_from_model = !draft.calls.is_empty() || !draft.thinking.is_empty();
        let role = if is_from_model {
            "assistant"
        } else {
            default_role
        };
        let message = draft.message(role, &Value::Null);
        messages.append(&mut draft.results);
        messages.extend(message);
        return;
    }
    let mut written = with_unclaimed(written.clone(), &written["additional_kwargs"], "");
    if is_a_result(&written, messages) {
        // LangChain's handler for Langfuse writes the tool's name in place of the role.
        if written["name"].is_null() {
            written["name"] = written["role"].clone();
        }
        written["role"] = "tool".into();
    }
    let named = first(&written, &["role", "type"]).and_then(Value::as_str);
    // A role that we do not know is passed on, so that it is given no trust.
    let role = named.and_then(role_named).or(written["role"].as_str());
    let role = role.unwrap_or(default_role);
    for key in ["parts", "content", "contents"] {
        draft.add_other_content(&written[key], role);
    }
    if role == "assistant" {
        draft.open_quoted_items();
    }
    draft.add_listed_calls(items(&written["tool_calls"]));
    let message = draft.message(role, &written);
    if message.is_none()
        && let Some(last) = draft.results.last_mut()
    {
        *last = with_unclaimed(last.take(), &written, MESSAGE_FIELDS);
    }
    messages.append(&mut draft.results);
    messages.extend(message);
}

fn is_message(value: &Value) -> bool {
    let is_block = matches!(
        value["type"].as_str(),
        Some("text" | "reasoning" | "thinking" | "blob" | "tool_result")
    );
    value["role"].is_string()
        || (!is_block && first(value, &["parts", "content", "contents", "tool_calls"]).is_some())
}

/// Whether a message with a role that we do not know answers a call of the newest assistant message.
fn is_a_result(written: &Value, earlier: &[Value]) -> bool {
    let Some(role) = written["role"].as_str() else {
        return false;
    };
    if role_named(role).is_some() {
        return false;
    }
    let asking = earlier.iter().rfind(|message| message["role"] != "tool");
    written["tool_call_id"].is_string()
        || asking.is_some_and(|message| message["tool_calls"].is_array())
}

fn are_blocks(list: &[Value]) -> bool {
    let known = ["text", "image_url", "tool_use", "tool_result", "thinking"];
    let is_known = |block: &Value| known.iter().any(|kind| block["type"] == *kind);
    // A result among blocks that we do not know must still be told from the user's words.
    let has_result = list.iter().any(|block| block["type"] == "tool_result");
    has_result || (!list.is_empty() && list.iter().all(is_known))
}

impl Draft {
    fn add_content(&mut self, content: &Value, role: &str) {
        match content {
            Value::Null => {}
            Value::Array(blocks) => blocks.iter().for_each(|block| self.add(block)),
            // Flattened attributes hold a list of blocks as a string.
            _ => match unquoted(content.clone()) {
                Value::Array(blocks) if role != "tool" && are_blocks(&blocks) => {
                    blocks.iter().for_each(|block| self.add(block));
                }
                _ => self.add(content),
            },
        }
    }

    /// A message may have its content under two names, as a copy or in two parts.
    fn add_other_content(&mut self, content: &Value, role: &str) {
        let is_first = self.content.is_empty()
            && self.calls.is_empty()
            && self.results.is_empty()
            && self.thinking.is_empty();
        if is_first {
            return self.add_content(content, role);
        }
        let mut other = Draft::default();
        other.add_content(content, role);
        let texts = self.content.iter().filter_map(|it| it["text"].as_str());
        let said: String = texts.collect();
        other.content.retain(|block| match block["text"].as_str() {
            Some(text) => !said.contains(text),
            None => !self.content.contains(block),
        });
        self.content.append(&mut other.content);
    }

    /// A library may write the items of OpenAI's Responses that it does not know as text. They have
    /// the provider's ids, which a model does not write itself.
    fn open_quoted_items(&mut self) {
        for block in std::mem::take(&mut self.content) {
            let item = unquoted(block["text"].clone());
            let id = item["id"].as_str().unwrap_or_default();
            if item["type"] == "reasoning" && id.starts_with("rs_") {
                let summary = items(&item["summary"]).iter();
                self.thinking
                    .extend(summary.filter_map(|it| it["text"].as_str()));
            } else if !self
                .calls
                .iter()
                .any(|call| call["id"].is_string() && call["id"] == item["call_id"])
            {
                self.content.push(block);
            }
        }
    }

    /// LangChain keeps a call both as a block of the content and in `tool_calls`. It was sent once,
    /// and only the list is sure to have its whole arguments.
    fn add_listed_calls(&mut self, listed: &[Value]) {
        let mut in_content = self.calls.len();
        for call in listed.iter().map(blocks::call) {
            let is_same = |block: &Value| call["id"].is_string() && block["id"] == call["id"];
            match self.calls[..in_content].iter().position(is_same) {
                Some(at) => {
                    let block = self.calls.remove(at);
                    in_content -= 1;
                    self.calls
                        .push(with_unclaimed(call, &block, "partial_json"));
                }
                None => self.calls.push(call),
            }
        }
    }

    fn add(&mut self, written: &Value) {
        match blocks::read(written) {
            Block::Empty => {}
            Block::Content(block) => self.content.push(block),
            Block::Thinking { text, rest } => {
                self.thinking.push_str(&text);
                self.thoughts.push(rest);
            }
            Block::Call(call) => self.calls.push(call),
            Block::Result(result) => self.results.push(result),
        }
    }

    /// All but the results as a message. `None` if there are only results.
    fn message(&self, role: &str, written: &Value) -> Option<Value> {
        let is_empty = self.content.is_empty() && self.calls.is_empty() && self.thinking.is_empty();
        if is_empty && !self.results.is_empty() {
            return None;
        }
        let mut message = json!({"role": role});
        if self.calls.is_empty() && written["name"].is_string() {
            message["name"] = written["name"].clone();
        }
        if role == "tool"
            && let Some(id) = first(written, &["tool_call_id", "id"])
        {
            message["tool_call_id"] = id.clone();
        }
        if !self.thinking.is_empty() {
            message["reasoning_content"] = self.thinking.as_str().into();
        }
        match &self.content[..] {
            [] if self.calls.is_empty() => message["content"] = "".into(),
            [] => {}
            [only] if is_only_text(only) => message["content"] = only["text"].clone(),
            blocks => message["content"] = blocks.into(),
        }
        if !self.calls.is_empty() {
            message["tool_calls"] = self.calls.clone().into();
        }
        for thought in &self.thoughts {
            message = with_unclaimed(message, thought, "");
        }
        Some(with_unclaimed(message, written, MESSAGE_FIELDS))
    }
}

fn is_only_text(block: &Value) -> bool {
    block["type"] == "text"
        && block["text"].is_string()
        && block.as_object().is_some_and(|fields| fields.len() == 2)
}
