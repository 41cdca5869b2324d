//! What every API provides, and the list of APIs.

use std::sync::Arc;

use serde_json::Value;

use super::cache::CacheRules;
use super::google::{Gemini, GeminiInteractions};
use super::node::{Node, Outline};
use super::ollama::Ollama;
use super::parts::or_unknown;
use super::rules::{Submitted, Violation};
use super::sending::Endpoint;
use super::values::known_role;
use super::wire::Wire;
use super::{Anthropic, OpenAiChat, OpenAiResponses, Sign, UnreadParts, bedrock, extras, stream};
use crate::model::{
    Ending, Extra, Gaps, Json, Message, Name, Part, Position, Prompt, Role, SchemaPlace, Time,
    Usage,
};

/// Where two APIs show the same sign, the earlier one is taken.
pub(super) const ALL: &[&dyn Api] = &[
    &OpenAiChat,
    &bedrock::Bedrock,
    &Anthropic,
    &OpenAiResponses,
    &Gemini,
    &GeminiInteractions,
];

/// These are known only by their own signs. See [`super::ollama::of_call`].
pub(super) const OLLAMA: &[&dyn Api] = &[&Ollama::Chat, &Ollama::Generate];

pub fn every() -> impl Iterator<Item = &'static dyn Api> {
    ALL.iter().chain(OLLAMA).copied()
}

/// The API whose [`Api::name`] this is.
pub fn named(name: &str) -> Option<&'static dyn Api> {
    every().find(|api| api.name() == name)
}

/// Whether the model reads a request's field of this name, in any API.
pub fn is_prompt_field(key: &str) -> bool {
    every().any(|api| api.field(key) != Field::Setting)
}

/// How a request goes on from history that a provider keeps. One that was rebuilt in another API's
/// shape still has its own API's fields for that.
pub fn continuation_in(request: &Json) -> Option<Continuation> {
    let mut all = every().filter_map(|api| api.continuation(request, &Value::Null));
    all.find(|it| it.previous.as_ref().is_some_and(|id| !id.is_empty()))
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
    /// The reply or, where several were asked for, the first.
    pub parts: Vec<Part>,
    pub usage: Usage,
    pub model: Option<Name>,
    pub time: Option<Time>,
    /// Why the model stopped, in the API's word.
    pub stop: Option<Name>,
    /// The reply is a refusal, whatever the reason to stop says.
    pub is_refusal: bool,
    pub other_choices: Vec<Choice>,
    /// A failure that the body tells in another way than by an `error` field.
    pub error: Option<String>,
    pub extras: Box<[Extra]>,
}

/// One of several replies to a request.
#[derive(Default)]
pub struct Choice {
    pub parts: Vec<Part>,
    pub stop: Option<Name>,
}

impl Answer {
    pub fn ending(&self) -> Ending {
        if self.is_refusal {
            return Ending::Withheld;
        }
        super::ending(self.stop.as_deref().unwrap_or_default())
    }

    pub(super) fn of_choices(choices: impl IntoIterator<Item = Choice>) -> Answer {
        let mut choices = choices.into_iter();
        let first = choices.next().unwrap_or_default();
        Answer {
            parts: first.parts,
            stop: first.stop,
            other_choices: choices.collect(),
            ..Answer::default()
        }
    }
}

/// How a call ties into history that the provider keeps for the caller.
#[derive(Default)]
pub struct Continuation {
    /// The name of the history that the request goes on from.
    pub previous: Option<Name>,
    /// The names under which later requests can go on from this call.
    pub names: Vec<Name>,
    /// What the reply adds to that history, as items of a request.
    pub output: Vec<Value>,
    /// The messages of a stored prompt, if the response repeats them. They hold for this call alone.
    pub stored_prompt: Vec<Value>,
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

impl Grammar {
    pub(super) const USUAL: Grammar = Grammar {
        model_field: Some("model"),
        blocks_field: "content",
        required: &[],
        tool_choice: &[],
        tool_settings: &[],
        empty_result: r#""""#,
        cache_point: None,
        alternates: false,
        calls_need_tools: false,
    };
}

/// The facts about an API that take no code.
pub struct Spec {
    pub name: &'static str,
    /// The fields of a request that hold its system prompt, its tools and its messages.
    pub prompt_fields: [&'static [&'static str]; 3],
    /// The fields by which a request goes on from history that the provider keeps.
    pub history_fields: &'static [&'static str],
    pub wire: Wire,
    pub grammar: Grammar,
    /// `None` if we cannot send its requests.
    pub endpoint: Option<&'static Endpoint>,
    /// How its provider caches the prompts of its own models. One of the provider's APIs gives them.
    pub cache_rules: Option<&'static CacheRules>,
    /// Where among the settings it takes an output schema. The first that has one counts.
    pub schema_places: &'static [SchemaPlace],
    /// The names of its settings, ids and other bookkeeping, with spaces between them. Such a field
    /// can be searched, but gets no row.
    pub known_fields: &'static str,
}

/// One provider's API.
pub trait Api: Sync {
    fn spec(&self) -> &'static Spec;

    fn name(&self) -> &'static str {
        self.spec().name
    }

    fn wire(&self) -> &'static Wire {
        &self.spec().wire
    }

    fn endpoint(&self) -> Option<&'static Endpoint> {
        self.spec().endpoint
    }

    /// Whether `sign` points to this API, among those that keep their messages under the same key.
    fn shows(&self, sign: Sign) -> bool;

    fn field(&self, key: &str) -> Field {
        let mut kinds = [Field::System, Field::Tools, Field::Messages]
            .into_iter()
            .zip(self.spec().prompt_fields);
        let found = kinds.find(|(_, keys)| keys.contains(&key));
        found.map_or(Field::Setting, |(kind, _)| kind)
    }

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
    fn join_stream(&self, events: &[Value]) -> Value;

    /// The events of a stream that says the same as a whole response body.
    fn as_events(&self, body: Value) -> Vec<Value> {
        vec![body]
    }

    /// A body that may have been joined from a stream, as the API sends a whole one.
    fn as_whole(&self, body: Value) -> Value {
        body
    }

    /// What a whole response body says.
    fn response(&self, body: Node) -> Answer;

    /// `None` if the provider keeps no history for this request.
    fn continuation(&self, _request: &Json, _response: &Value) -> Option<Continuation> {
        None
    }

    /// The id of the earlier item that an item of the history stands for.
    fn reference<'a>(&self, _item: &'a Value) -> Option<&'a str> {
        None
    }

    /// The parts that the response says the provider took out of the prompt.
    fn cleared(&self, _prompt: &Prompt, _response: &Value) -> UnreadParts {
        UnreadParts::new()
    }

    /// Whether the model is shown its earlier thinking. `None` if the request leaves that to the model.
    fn keeps_thinking(&self, _request: &Json) -> Option<bool> {
        None
    }

    /// The documented rules that a request breaks, apart from the pairing of calls and results.
    fn violations(&self, _request: &Submitted) -> Vec<Violation> {
        Vec::new()
    }

    /// Whether the provider runs a tool that this message calls, so that the caller owes no result.
    fn runs_calls_of(&self, _message: &Message) -> bool {
        false
    }

    /// Whether the provider signed this text, and so refuses any change to it.
    fn is_sealed(&self, _message: &Message, _part: &Part) -> bool {
        false
    }

    /// A message that holds only `text`. `None` if the API's history has no such role.
    fn text_message(&self, role: Role, text: &str) -> Option<Value>;

    /// The field that gives `text` as instructions. `None` if they are the first message.
    fn system_field(&self, text: &str) -> Option<(&'static str, Value)>;
}

impl dyn Api + '_ {
    /// Reads a field of a request or, for [`Field::Messages`], one of its items.
    pub fn read(&self, field: Field, value: &Value) -> Message {
        let outline = Outline::of(value);
        let mut message = match field {
            Field::System => Message::new(Role::System, self.system(outline.root())),
            Field::Tools => Message::new(Role::System, self.tools(outline.root())),
            Field::Messages | Field::Setting => self.message(outline.root()),
        };
        let parts = message.parts.iter().map(|part| &**part);
        message.extras = extras::beside(self, &outline, parts);
        message.has_unknown_role = outline.root()["role"]
            .as_str()
            .is_some_and(|word| known_role(word).is_none());
        message
    }

    /// Reads `item` in the place of the `reference` that stands for it in a request.
    pub fn read_referred(&self, reference: &Value, item: &Value) -> Message {
        let mut message = self.read(Field::Messages, item);
        let outline = Outline::of(reference);
        let parts = message
            .parts
            .iter()
            .map(|part| Part::clone(part).at(Position::NOWHERE));
        let parts = or_unknown(outline.root(), parts.collect());
        message.parts = parts.into_iter().map(Arc::new).collect();
        message
    }

    /// The response body that a stream's events stand for, with whatever else they say.
    pub fn join(&self, events: &[Value]) -> Value {
        let mut body = self.join_stream(events);
        stream::keep_the_rest(self, events, &mut body);
        body
    }

    /// Reads a response body. Join a stream first.
    pub fn answer(&self, body: &Value) -> Answer {
        let outline = Outline::of(body);
        let mut answer = self.response(outline.root());
        let others = answer.other_choices.iter().flat_map(|choice| &choice.parts);
        answer.extras = extras::beside(self, &outline, answer.parts.iter().chain(others));
        answer
    }
}
