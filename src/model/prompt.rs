//! A request as it went over the wire, in terms that are the same for every provider.

use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::schema::descriptions_in;
use super::{Json, Name, Role, SchemaPlace, Sequence, Source, Text, Trust, hash_of};

/// What was sent. Token rules read this; people read the sections made from it.
#[derive(Debug, Clone, Default)]
pub struct Prompt {
    /// The API's name, such as `openai-chat`. Empty if only sections were recorded.
    pub api: &'static str,
    /// The system field, then the instruction messages that open the conversation.
    pub system: Vec<Arc<Message>>,
    /// The tool definitions, one part each.
    pub tools: Option<Arc<Message>>,
    /// The JSON of those lists of tools that open the history, and are no field of the request.
    pub opening_tools: Sequence<Text>,
    /// The output schema, as one definition. Its JSON is that of the setting which holds it.
    pub schema: Option<Arc<Message>>,
    pub messages: Sequence<Arc<Message>>,
    /// Every other field of the request body.
    pub settings: Arc<[(Name, Json)]>,
}

impl Prompt {
    pub const OPENAI_CHAT: &str = "openai-chat";

    pub fn setting(&self, key: &str) -> Option<Value> {
        self.settings
            .iter()
            .find(|(name, _)| &**name == key)?
            .1
            .parse()
            .ok()
    }

    /// A setting without the output schema, which is a section. Null if nothing else is in it.
    pub fn setting_beside_schema(&self, key: &str) -> Value {
        let setting = self.setting(key).unwrap_or_default();
        match self.schema_place() {
            Some(place) if place.setting == key => place.rest_of(setting),
            _ => setting,
        }
    }

    pub fn schema_place(&self) -> Option<&'static SchemaPlace> {
        self.schema.as_ref()?.parts.first()?.schema_place()
    }

    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.tools
            .iter()
            .flat_map(|tools| &tools.parts)
            .filter_map(|part| part.definition())
    }

    /// How many messages at the start of its history are the very ones that `before` has.
    pub fn shared_messages(&self, before: &Prompt) -> usize {
        self.messages.common_start(&before.messages, Arc::ptr_eq)
    }

    pub fn message(&self, at: MessageAt) -> Option<&Arc<Message>> {
        match at {
            MessageAt::System(index) => self.system.get(index),
            MessageAt::Tools => self.tools.as_ref(),
            MessageAt::Schema => self.schema.as_ref(),
            MessageAt::History(index) => self.messages.get(index),
        }
    }

    pub fn part(&self, at: PartAt) -> Option<&Arc<Part>> {
        self.message(at.message)?.parts.get(at.index)
    }

    /// Every part with its place: the system prompt, the tools, the output schema, then the history.
    pub fn parts(&self) -> impl Iterator<Item = (PartAt, &Arc<Part>)> {
        let system = (0..).map(MessageAt::System).zip(&self.system);
        let tools = self.tools.iter().map(|tools| (MessageAt::Tools, tools));
        let schema = self.schema.iter().map(|it| (MessageAt::Schema, it));
        let history = (0..).map(MessageAt::History).zip(&self.messages);
        system
            .chain(tools)
            .chain(schema)
            .chain(history)
            .flat_map(|(at, message)| {
                let parts = message.parts.iter().enumerate();
                parts.map(move |(index, part)| (PartAt { message: at, index }, part))
            })
    }
}

/// Where a message is in one [`Prompt`]. Turns share messages, so a message cannot know this itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum MessageAt {
    System(usize),
    Tools,
    Schema,
    History(usize),
}

/// Where a part is in one [`Prompt`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PartAt {
    pub message: MessageAt,
    pub index: usize,
}

impl PartAt {
    pub fn in_history(message: usize, index: usize) -> PartAt {
        PartAt {
            message: MessageAt::History(message),
            index,
        }
    }
}

/// Names one value of a message's JSON, by counting the values in the order in which they are
/// written. In `{"role": "user", "content": ["Hi"]}` the object is 0 and `"Hi"` is 3.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position(u32);

impl Position {
    /// For what was not read from JSON.
    pub const NOWHERE: Position = Position(u32::MAX);

    pub fn at(index: usize) -> Position {
        u32::try_from(index).map_or(Position::NOWHERE, Position)
    }

    pub fn index(self) -> Option<usize> {
        (self != Position::NOWHERE).then_some(self.0 as usize)
    }
}

impl Default for Position {
    fn default() -> Position {
        Position::NOWHERE
    }
}

#[derive(Debug, Clone)]
pub struct Message {
    /// The role on the wire. Some APIs file tool results under `user`.
    pub role: Role,
    pub name: Option<Name>,
    pub parts: Vec<Arc<Part>>,
    /// The JSON it was read from.
    pub raw: Text,
    /// If that only refers to an item of an earlier response, the JSON of the item.
    pub referred: Option<Text>,
    /// Equal for equal content, wherever the cache markers are.
    pub content: u64,
    /// Counted when it is first needed. Messages are shared only within one model.
    pub cost: OnceLock<MessageCost>,
    /// The fields of its JSON that no reader knows.
    pub extras: Box<[Extra]>,
    pub effect: Option<Effect>,
    /// The JSON names a role that we do not know, so `role` is a guess and gives no trust.
    pub has_unknown_role: bool,
}

/// A field that no reader knows. It is shown and searched, but not taken for text that the model read.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Extra {
    pub name: Name,
    /// A JSON object of this field alone. Redaction needs the name to know a credential.
    pub text: Text,
}

/// What a message does besides saying something.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// Its part with this index is a summary, which the model reads in place of all history before it.
    Compacts { before_part: u32 },
    /// The model is shown it only until the next user message.
    Expires,
    /// It stands for something that the provider holds and the file does not.
    RefersElsewhere,
}

/// Why the provider kept a part of the request from the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Unread {
    Deferred,
    Compacted,
    Expired,
    Cleared,
    Withheld,
    EarlierThinking,
}

impl Unread {
    pub fn reason(self) -> &'static str {
        match self {
            Unread::Deferred => "deferred until a tool search finds it",
            Unread::Compacted => "replaced by a later compaction block",
            Unread::Expired => "shown only until the next user message",
            Unread::Cleared => "cleared by the provider",
            Unread::Withheld => "left out by the agent",
            Unread::EarlierThinking => "this model is not shown its earlier thinking",
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct MessageCost {
    pub whole: i32,
    pub has_image: bool,
    /// It holds an image whose cost we cannot know exactly.
    pub is_rough: bool,
}

impl Message {
    pub fn new(role: Role, parts: Vec<Part>) -> Message {
        let with_part = |hash: u64, part: &Part| hash_of((hash, part.content()));
        let content = parts.iter().fold(hash_of(role), with_part);
        // Collecting would keep the room of the parts, which is several times that of their pointers.
        let mut shared = Vec::with_capacity(parts.len());
        shared.extend(parts.into_iter().map(Arc::new));
        Message {
            role,
            name: None,
            content,
            parts: shared,
            raw: Text::default(),
            referred: None,
            cost: OnceLock::new(),
            extras: Box::default(),
            effect: None,
            has_unknown_role: false,
        }
    }

    /// Whether the user speaks, and does not just return a tool's result.
    pub fn is_question(&self) -> bool {
        self.role == Role::User && !self.parts.iter().any(|part| part.is_result())
    }

    /// Its parts, with those together that were cut from one string.
    pub fn blocks(&self) -> impl Iterator<Item = &[Arc<Part>]> {
        self.parts.chunk_by(|one, next| {
            one.position == next.position && one.position != Position::NOWHERE
        })
    }

    pub fn lists_tools(&self) -> bool {
        self.parts
            .first()
            .is_some_and(|part| part.definition().is_some())
    }
}

/// One block of a message, or one tool definition. A run has millions, so what few have is boxed.
#[derive(Debug, Clone, Default)]
pub struct Part {
    pub form: Form,
    /// The text as sent; a placeholder for media; JSON for definitions and unknown blocks.
    pub text: Text,
    /// The call that this part makes or, in any form but `ToolCall`, answers.
    pub call: Option<Box<CallLink>>,
    pub cache_marker: bool,
    /// The value that holds the text. Parts that were cut from one string share it, and their texts
    /// join to that string.
    pub position: Position,
    pub injected: Option<Box<Injected>>,
    /// A tool or a retriever supplied it, although it answers no call.
    pub retrieved: bool,
    pub unread: Option<Unread>,
}

#[derive(Debug, Clone, Default)]
pub enum Form {
    #[default]
    Text,
    Thinking,
    /// The text is the call's arguments.
    ToolCall,
    Definition(Box<Tool>),
    /// Anything that is not counted as text: an image, a file, encrypted reasoning.
    Media(Box<Media>),
    /// A kind of block we do not know, with its type. The text is its JSON.
    Unknown(Name),
}

#[derive(Debug, Clone, Default)]
pub struct CallLink {
    pub id: Name,
    /// A result often leaves this out; it is then found from the call.
    pub tool: Option<Name>,
    pub failed: bool,
    /// The object that is the whole call or result.
    pub position: Position,
}

/// The definition of a tool or, with `output`, of the reply.
#[derive(Debug, Clone, Default)]
pub struct Tool {
    pub name: Name,
    pub description: String,
    /// The JSON Schema of its arguments, or null.
    pub parameters: Value,
    /// The whole definition, as sent.
    pub definition: Value,
    /// The object that holds the name and the description.
    pub function_position: Position,
    pub parameters_position: Position,
    /// Where the request has it, if it is the output schema.
    pub output: Option<&'static SchemaPlace>,
}

#[derive(Debug, Clone, Default)]
pub struct Media {
    /// `image`, `audio`, `file` and the like.
    pub kind: Name,
    pub pixels: Option<(u32, u32)>,
    /// The level of detail that was asked for.
    pub detail: Option<Name>,
    /// It is a text file, and the part's text has its content after the placeholder.
    pub is_text: bool,
    /// Tells apart two images whose placeholders read the same.
    pub fingerprint: u64,
}

/// Text that an agent's harness put into a message, and where it really came from.
#[derive(Debug, Clone)]
pub struct Injected {
    pub label: Name,
    pub source: Source,
    pub trust: Trust,
    /// A span recorded that a retriever or a tool returned it.
    pub retrieval: Option<Arc<Retrieval>>,
}

#[derive(Debug, Default)]
pub struct Retrieval {
    /// Null if there is none.
    pub score: Value,
}

impl Retrieval {
    pub fn reason(&self) -> String {
        if self.score.is_null() {
            "retrieved earlier".to_owned()
        } else {
            format!("retrieved with score {}", self.score)
        }
    }
}

impl Media {
    /// The kinds that stand for reasoning which only the provider can read.
    const REASONING: [&str; 2] = ["redacted thinking", "encrypted reasoning"];
}

impl Tool {
    /// Its own description, then each in its schema with the pointer to what that describes.
    pub fn descriptions(&self) -> Vec<(Option<String>, &str)> {
        let mut found = vec![(None, self.description.as_str())];
        descriptions_in(&self.parameters, "", &mut found);
        found.retain(|(_, text)| !text.is_empty());
        found
    }

    /// A deferred tool is in the request, but not in the prompt until a search finds it.
    pub fn is_deferred(&self) -> bool {
        self.definition["defer_loading"] == true
    }
}

impl Injected {
    /// Whether a person typed the text all the same, and an agent only wrapped it.
    pub fn is_typed(&self) -> bool {
        ["command-name", "command-args", "queued_command"].contains(&&*self.label)
    }

    /// The text without the tag that it is labelled after.
    pub fn untagged<'a>(&self, text: &'a str) -> &'a str {
        let inside = || {
            let rest = text.trim().strip_prefix(&format!("<{}>", self.label))?;
            rest.strip_suffix(&format!("</{}>", self.label))
        };
        inside().unwrap_or(text)
    }

    pub fn new(label: &str, source: &str, trust: Trust) -> Injected {
        Injected {
            label: label.into(),
            source: source.into(),
            trust,
            retrieval: None,
        }
    }
}

impl Part {
    pub fn new(form: Form, text: impl Into<Text>) -> Part {
        Part {
            form,
            text: text.into(),
            ..Part::default()
        }
    }

    pub fn text(text: impl Into<Text>) -> Part {
        Part::new(Form::Text, text)
    }

    pub fn at(self, position: Position) -> Part {
        Part { position, ..self }
    }

    /// Whether the log says that it stands for history that was taken out.
    pub fn is_summary(&self) -> bool {
        self.injected
            .as_ref()
            .is_some_and(|it| &*it.label == "summary")
    }

    /// The model's reasoning, readable or not.
    pub fn is_reasoning(&self) -> bool {
        match &self.form {
            Form::Thinking => true,
            Form::Media(media) => Media::REASONING.contains(&&*media.kind),
            _ => false,
        }
    }

    pub fn is_call(&self) -> bool {
        matches!(self.form, Form::ToolCall)
    }

    /// Empty if it is no call or result, or its API gives calls no ids.
    pub fn call_id(&self) -> &str {
        self.call.as_ref().map_or("", |call| &call.id)
    }

    pub fn is_result(&self) -> bool {
        self.call.is_some() && !self.is_call()
    }

    /// Its words, if it is in a user's message and a person may have typed it.
    pub fn typed(&self) -> Option<&str> {
        if !matches!(self.form, Form::Text) || self.is_tool_output() {
            return None;
        }
        match &self.injected {
            Some(injected) => injected.is_typed().then(|| injected.untagged(&self.text)),
            None => Some(&self.text),
        }
    }

    /// Whether a tool or a retriever wrote it, in whichever role it was sent.
    pub fn is_tool_output(&self) -> bool {
        self.is_result() || self.retrieved
    }

    /// A tool's output in a kind of block that we do not know. Its text is that block's JSON.
    pub fn is_unknown_output(&self) -> bool {
        matches!(self.form, Form::Unknown(_)) && self.is_tool_output()
    }

    /// Whether it is a result that the log marks as an error.
    pub fn has_failed(&self) -> bool {
        self.call.as_ref().is_some_and(|call| call.failed)
    }

    pub fn definition(&self) -> Option<&Tool> {
        if let Form::Definition(tool) = &self.form {
            Some(tool)
        } else {
            None
        }
    }

    /// `None` unless it is the output schema.
    pub fn schema_place(&self) -> Option<&'static SchemaPlace> {
        self.definition()?.output
    }

    pub fn media(&self) -> Option<&Media> {
        if let Form::Media(media) = &self.form {
            Some(media)
        } else {
            None
        }
    }

    /// Equal for parts that say the same, wherever the cache markers are.
    pub fn content(&self) -> impl std::hash::Hash {
        let call = self.call.as_ref().map(|call| (&call.id, &call.tool));
        (
            &self.text,
            call,
            self.media().map(|media| media.fingerprint),
        )
    }
}
