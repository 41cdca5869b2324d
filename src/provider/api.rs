//! What every API provides, and the list of APIs.

use serde_json::Value;

use super::node::{Node, Outline};
use super::{Anthropic, OpenAiChat, OpenAiResponses, Sign, bedrock, gemini};
use crate::model::{Gaps, Json, Message, Name, Part, Role, Time, Usage};

/// Where two APIs show the same sign, the earlier one is taken.
pub(super) const ALL: &[&dyn Api] = &[
    &OpenAiChat,
    &bedrock::Bedrock,
    &Anthropic,
    &OpenAiResponses,
    &gemini::Gemini,
];

/// The API whose [`Api::name`] this is.
pub fn named(name: &str) -> Option<&'static dyn Api> {
    ALL.iter().copied().find(|api| api.name() == name)
}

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

/// What an API demands of a request. [`Writer`](super::Writer) keeps to it.
pub struct Grammar {
    /// The field that names the model. `None` if only the URL does.
    pub model_field: Option<&'static str>,
    /// The field of a message that holds its blocks.
    pub blocks_field: &'static str,
    /// Fields that a block cannot do without. When one is removed, its block goes too.
    pub required: &'static [&'static str],
    /// The field that can force the model to call a tool.
    pub tool_choice: &'static [&'static str],
    /// Other settings that are refused when no tool is offered.
    pub tool_settings: &'static [&'static str],
    /// The JSON of a tool's result that says nothing.
    pub empty_result: &'static str,
    /// The key of a block that is only a cache marker for the block before it.
    pub cache_point: Option<&'static str>,
    /// The user speaks first, and then the two sides take turns.
    pub alternates: bool,
    /// A history with tool calls is refused when no tool is offered.
    pub calls_need_tools: bool,
}

/// One provider's API.
pub trait Api: Sync {
    fn name(&self) -> &'static str;

    /// Whether this tells the API from others that keep their messages under the same key.
    fn shows(&self, sign: Sign) -> bool;

    fn field(&self, key: &str) -> Field;

    /// What the request refers to that only the provider has.
    fn gaps(&self, _request: &Json) -> Gaps {
        Gaps::default()
    }

    /// The parts of a [`Field::System`].
    fn system(&self, field: Node) -> Vec<Part>;

    /// The definitions in a [`Field::Tools`].
    fn tools(&self, field: Node) -> Vec<Part>;

    /// One item of a [`Field::Messages`].
    fn message(&self, item: Node) -> Message;

    /// The response body that a stream's events stand for.
    fn join_stream(&self, events: Vec<Value>) -> Value;

    /// What a whole response body says.
    fn response(&self, body: Node) -> Answer;

    fn grammar(&self) -> &'static Grammar;

    /// A message that holds only `text`. `None` if the API's history has no such role.
    fn text_message(&self, role: Role, text: &str) -> Option<Value>;

    /// The field that gives `text` as instructions. `None` if they are the first message.
    fn system_field(&self, text: &str) -> Option<(&'static str, Value)>;
}

impl dyn Api + '_ {
    /// Reads a field of a request or, for [`Field::Messages`], one of its items.
    pub fn read(&self, field: Field, value: &Value) -> Message {
        let outline = Outline::of(value);
        match field {
            Field::System => Message::new(Role::System, self.system(outline.root())),
            Field::Tools => Message::new(Role::System, self.tools(outline.root())),
            Field::Messages | Field::Setting => self.message(outline.root()),
        }
    }

    /// Reads a response body. Join a stream first.
    pub fn answer(&self, body: &Value) -> Answer {
        self.response(Outline::of(body).root())
    }
}
