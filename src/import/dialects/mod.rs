//! Providers' APIs. A dialect reads one API's requests and responses into neutral messages.

mod anthropic;
mod media;
mod openai_chat;
mod stream;

use serde_json::Value;

use super::call::Call;
use crate::model::{CallLink, Form, Json, Message, Name, Part, Role, Tool, Usage};

/// Ties between dialects go to the earlier one.
const ALL: &[&dyn Dialect] = &[&openai_chat::OpenAiChat, &anthropic::Anthropic];

/// What a top-level field of a request holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Field {
    System,
    Tools,
    Messages,
    Setting,
}

/// What a response says.
#[derive(Default)]
pub struct Answer {
    pub parts: Vec<Part>,
    pub usage: Usage,
    pub model: Option<Name>,
    pub time: Option<Name>,
    /// Why the model stopped, in the API's word.
    pub stop: Option<Name>,
}

pub trait Dialect: Sync {
    fn name(&self) -> &'static str;

    /// Whether a URL with this path belongs to this API.
    fn serves(&self, path: &str) -> bool;

    /// How many signs of this API a call shows, for calls logged without their URL.
    fn signs(&self, call: &Call, request: &Json) -> usize;

    fn field(&self, key: &str) -> Field;

    /// The parts of a [`Field::System`].
    fn system(&self, value: &Value) -> Vec<Part>;

    /// The definitions in a [`Field::Tools`].
    fn tools(&self, value: &Value) -> Vec<Part>;

    /// One item of a [`Field::Messages`].
    fn message(&self, value: &Value) -> Message;

    /// The response body that a stream's events stand for.
    fn join_stream(&self, events: Vec<Value>) -> Value;

    fn answer(&self, body: &Value) -> Answer;
}

/// Whether a body is a call to a model.
pub fn is_request(body: &Json) -> bool {
    let holds_messages = |key: &str| ALL.iter().any(|dialect| dialect.field(key) == Field::Messages);
    body.fields().iter().any(|(key, value)| holds_messages(key) && matches!(value, Json::List(_)))
}

/// The call's API, or `None` if its URL is one that does not call a model.
pub fn choose(call: &Call) -> Option<&'static dyn Dialect> {
    let path = call.path.as_deref().unwrap_or_default();
    if path.ends_with("/count_tokens") {
        return None;
    }
    let no_request = Json::Object(Vec::new());
    let request = call.request.as_ref().unwrap_or(&no_request);
    let by_signs = || ALL.iter().rev().max_by_key(|dialect| dialect.signs(call, request));
    ALL.iter().find(|dialect| dialect.serves(path)).or_else(by_signs).copied()
}

/// A response as one value, whether or not it was streamed.
pub fn whole_response(dialect: &dyn Dialect, response: Value) -> Value {
    match stream::unpack(response) {
        Value::Array(events) => dialect.join_stream(events),
        body => body,
    }
}

/// The message of an `error` field, in any of the shapes that APIs and loggers give it.
pub fn error_message(error: &Value) -> Option<String> {
    match error.get("message").unwrap_or(error) {
        Value::Null | Value::Bool(false) => None,
        Value::String(message) => (!message.is_empty()).then(|| message.clone()),
        other => Some(other.to_string()),
    }
}

/// Whether the raw JSON of a request's field holds any of `marks`.
fn mentions(request: &Json, key: &str, marks: &[&str]) -> bool {
    let Some(field) = request.get(key) else { return false };
    let mut pieces = field.raw().into_iter().chain(field.items());
    pieces.any(|piece| marks.iter().any(|mark| memchr::memmem::find(piece.as_bytes(), mark.as_bytes()).is_some()))
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn name(value: &Value) -> Option<Name> {
    value.as_str().map(Name::from)
}

/// A string as it is, and anything else as JSON.
fn text_or_json(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn role(value: &Value) -> Role {
    match value.as_str().unwrap_or_default().to_ascii_lowercase().as_str() {
        "model" | "ai" => Role::Assistant,
        "function" => Role::Tool,
        word => word.parse().unwrap_or(Role::User),
    }
}

/// Content that is a string, a block, a list of blocks or absent.
fn content(value: &Value, block: fn(&Value) -> Vec<Part>) -> Vec<Part> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => vec![Part::text(text.as_str())],
        Value::Array(blocks) => blocks.iter().flat_map(|item| content(item, block)).collect(),
        other => block(other),
    }
}

/// A block that we cannot read is kept as JSON, never dropped.
fn unknown(block: &Value) -> Part {
    Part::new(
        Form::Unknown(name(&block["type"]).unwrap_or_else(|| "unknown".into())),
        without_marker(block).to_string(),
    )
}

fn tool_call(id: &Value, tool: &Value, arguments: &Value) -> Part {
    let link = CallLink { id: name(id).unwrap_or_default(), tool: name(tool), failed: false };
    let arguments = if arguments.is_null() { String::new() } else { text_or_json(arguments) };
    Part { call: Some(link), ..Part::new(Form::ToolCall, arguments) }
}

/// Marks `parts` as the answer to a call. An empty result still gets a row.
fn tool_result(link: CallLink, mut parts: Vec<Part>) -> Vec<Part> {
    if parts.is_empty() {
        parts.push(Part::default());
    }
    parts.iter_mut().for_each(|part| part.call = Some(link.clone()));
    parts
}

/// `function` is the object with the name; for flat definitions it is `whole` itself.
fn definition(whole: &Value, function: &Value, parameters: &Value) -> Part {
    let tool = Tool {
        name: name(&function["name"]).or_else(|| name(&whole["type"])).unwrap_or_else(|| "tool".into()),
        description: function["description"].as_str().unwrap_or_default().to_owned(),
        parameters: parameters.clone(),
        definition: without_marker(whole),
    };
    let text = tool.definition.to_string();
    Part { cache_marker: has_marker(whole), ..Part::new(Form::Definition(Box::new(tool)), text) }
}

const MARKERS: [&str; 2] = ["cache_control", "prompt_cache_breakpoint"];

fn has_marker(block: &Value) -> bool {
    MARKERS.iter().any(|key| !block[key].is_null())
}

/// Cache markers are not content.
fn without_marker(block: &Value) -> Value {
    let mut block = block.clone();
    if let Some(fields) = block.as_object_mut() {
        fields.retain(|key, _| !MARKERS.contains(&key.as_str()));
    }
    block
}

/// Puts the block's cache marker, if it has one, on the last of its parts.
fn marked(block: &Value, mut parts: Vec<Part>) -> Vec<Part> {
    if let Some(last) = parts.last_mut() {
        last.cache_marker |= has_marker(block);
    }
    parts
}
