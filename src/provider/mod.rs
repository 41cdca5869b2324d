//! Providers' APIs. A dialect reads one API's requests and responses into neutral messages.

mod anthropic;
mod bedrock;
mod gemini;
mod media;
mod openai_chat;
mod openai_responses;
mod recognise;
mod stream;

use serde_json::Value;

use crate::model::{CallLink, Form, Gaps, Json, Message, Name, Part, Role, Time, Tool, Usage};
pub use anthropic::Anthropic;
pub use openai_chat::OpenAiChat;
pub use openai_responses::OpenAiResponses;
pub use recognise::{Seen, Sign, is_request, mentions, of_call, of_response};
pub use stream::unpack;

/// Where two dialects show the same sign, the earlier one is taken.
const ALL: &[&dyn Dialect] = &[
    &OpenAiChat,
    &bedrock::Bedrock,
    &Anthropic,
    &OpenAiResponses,
    &gemini::Gemini,
];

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
    pub time: Option<Time>,
    /// Why the model stopped, in the API's word.
    pub stop: Option<Name>,
}

pub trait Dialect: Sync {
    fn name(&self) -> &'static str;

    /// Whether this tells the API from others that keep their messages under the same key.
    fn shows(&self, sign: Sign) -> bool;

    fn field(&self, key: &str) -> Field;

    /// What the request refers to that only the provider has.
    fn gaps(&self, _request: &Json) -> Gaps {
        Gaps::default()
    }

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

pub fn named(name: &str) -> Option<&'static dyn Dialect> {
    ALL.iter().copied().find(|dialect| dialect.name() == name)
}

/// The message of an `error` field, in any of the shapes that APIs and loggers give it.
pub fn error_message(error: &Value) -> Option<String> {
    match error.get("message").unwrap_or(error) {
        Value::Null | Value::Bool(false) => None,
        Value::String(message) => (!message.is_empty()).then(|| message.clone()),
        other => Some(other.to_string()),
    }
}

/// A count, also as `325.0` or `"325"`, which data frames and protobuf make of it.
pub fn count(value: &Value) -> Option<i64> {
    value
        .as_i64()
        .or_else(|| Some(value.as_f64().or_else(|| value.as_str()?.parse().ok())? as i64))
}

/// The sum of those counts that are there.
fn sum(usage: &Value, keys: &[&str]) -> Option<i64> {
    keys.iter()
        .filter_map(|key| count(&usage[key]))
        .reduce(i64::saturating_add)
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn name(value: &Value) -> Option<Name> {
    value.as_str().map(Name::from)
}

/// A string as it is, and anything else as JSON.
pub fn text_or_json(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

fn role(value: &Value) -> Role {
    match value
        .as_str()
        .unwrap_or_default()
        .to_ascii_lowercase()
        .as_str()
    {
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
        Value::Array(blocks) => blocks
            .iter()
            .flat_map(|item| content(item, block))
            .collect(),
        other => block(other),
    }
}

/// A block that we cannot read is kept as JSON, never dropped.
fn unknown(block: &Value) -> Part {
    let kind = name(&block["type"]).or_else(|| first_key(block).map(Name::from));
    Part::new(
        Form::Unknown(kind.unwrap_or_else(|| "unknown".into())),
        without_marker(block).to_string(),
    )
}

/// Gemini and Bedrock say what an object is by its key.
fn first_key(object: &Value) -> Option<&str> {
    object
        .as_object()?
        .iter()
        .find(|(_, value)| !value.is_null())
        .map(|(key, _)| key.as_str())
}

fn tool_call(id: &Value, tool: &Value, arguments: &Value) -> Part {
    let link = CallLink {
        id: name(id).unwrap_or_default(),
        tool: name(tool),
        failed: false,
    };
    let arguments = if arguments.is_null() {
        String::new()
    } else {
        text_or_json(arguments)
    };
    Part {
        call: Some(link),
        ..Part::new(Form::ToolCall, arguments)
    }
}

/// Marks `parts` as the answer to a call. An empty result still gets a row.
fn tool_result(link: CallLink, mut parts: Vec<Part>) -> Vec<Part> {
    if parts.is_empty() {
        parts.push(Part::default());
    }
    parts
        .iter_mut()
        .for_each(|part| part.call = Some(link.clone()));
    parts
}

/// `function` is the object with the name; for flat definitions it is `whole` itself.
fn definition(whole: &Value, function: &Value, parameters: &Value) -> Part {
    let tool = Tool {
        name: name(&function["name"])
            .or_else(|| name(&whole["type"]))
            .unwrap_or_else(|| "tool".into()),
        description: function["description"]
            .as_str()
            .unwrap_or_default()
            .to_owned(),
        parameters: parameters.clone(),
        definition: without_marker(whole),
    };
    let text = tool.definition.to_string();
    Part {
        cache_marker: has_marker(whole),
        ..Part::new(Form::Definition(Box::new(tool)), text)
    }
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
