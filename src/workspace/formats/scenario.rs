//! `scenarios/<name>.toml`: one turn's inputs.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use toml::Table;

use super::{Memory, Rule, list};
use crate::model::{Name, Role};
use crate::workspace::files::scenario_file;

/// One turn's inputs: a file in `scenarios/`, or one that an application makes for a request.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    /// The name of its file. Empty for one that an application makes.
    #[serde(skip)]
    pub name: Name,
    /// For people. It is never sent.
    pub description: String,
    /// The name of a folder in `bots/`. Without one, no bot's overrides, skills or tools apply.
    pub bot: Option<Name>,
    /// The pipeline, in the place of the bot's.
    pub mode: Option<Name>,
    /// The model, in the place of the bot's or the workspace's.
    pub model: Option<Name>,
    /// The most tokens that the input may take, in the place of the bot's or the workspace's.
    pub budget: Option<u32>,
    /// Whether this is a group chat.
    pub group: bool,
    /// What skills and memories are chosen for. Without messages, it is sent as the user's message.
    pub task: String,
    /// The user's own rules, which `agent` mode sends.
    #[serde(deserialize_with = "list")]
    pub constraints: Vec<Rule>,
    /// The conversation, oldest first.
    #[serde(deserialize_with = "list")]
    pub messages: Vec<ChatMessage>,
    /// What `{{ name }}` reads. All of it is recorded in the trace line.
    pub context: Table,
    /// What `{{ request.name }}` reads, with `user` trust. Only what is used is recorded.
    pub request: Table,
    /// State, which `agent` mode sends as a list.
    pub runtime: Table,
    /// Memories of this turn alone, beside the workspace's. One with the same id takes that one's place.
    #[serde(deserialize_with = "list")]
    pub memories: Vec<Memory>,
    /// Fields of the request body, such as `temperature`.
    pub settings: Map<String, Value>,
    /// A step's `when` that a preview takes as met.
    #[doc(hidden)]
    #[serde(skip)]
    pub assumed: Option<String>,
    /// What `promptscope test` checks.
    pub expect: Option<Expect>,
}

/// What must hold of the assembled turn.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expect {
    /// Ids of sections that are sent whole.
    #[serde(deserialize_with = "list")]
    pub present: Vec<String>,
    /// Ids of sections that are not sent.
    #[serde(deserialize_with = "list")]
    pub absent: Vec<String>,
    /// Texts that are in what is sent.
    #[serde(deserialize_with = "list")]
    pub contains: Vec<String>,
    /// Texts that are not in what is sent.
    #[serde(deserialize_with = "list")]
    pub lacks: Vec<String>,
    /// As `lacks`, for the system prompt alone.
    #[serde(deserialize_with = "list")]
    pub system_lacks: Vec<String>,
    /// Exactly the tools that are offered, in any order.
    pub tools: Option<Vec<String>>,
    /// The most tokens that the input takes.
    pub max_tokens: Option<i64>,
    /// A filter that the model's replies match, such as `calls:lookup`. Only `test --ask` sends.
    pub reply: Option<String>,
    /// The percentage of the replies that must match. Without it, all must.
    pub reply_percent: Option<u8>,
}

/// One message of the conversation.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChatMessage {
    /// The user, the assistant or a tool. The pipeline writes the system prompt.
    pub role: Role,
    /// Its text.
    #[serde(default, alias = "text")]
    pub content: String,
    /// The images of a user's message, each as an `https:` or `data:` URL.
    #[serde(default, deserialize_with = "list")]
    pub images: Vec<String>,
    /// Texts and images in an order of their own. They are sent after `content` and `images`.
    #[serde(default, deserialize_with = "list")]
    pub parts: Vec<Part>,
    /// Who is speaking in a group chat, or which tool is answering.
    pub name: Option<String>,
    /// The calls that an assistant's message makes.
    #[serde(default)]
    pub tool_calls: Vec<ToolCall>,
    /// Left out, a result answers the first call that is still open.
    pub tool_call_id: Option<String>,
}

/// A piece of a message. It is read from OpenAI's `text` and `image_url` parts.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Value")]
pub enum Part {
    /// Some of its text.
    Text(String),
    /// An image, which only a user's message can have.
    Image {
        /// An `https:` or `data:` URL.
        url: String,
        /// How closely OpenAI's models look at it, such as `low`.
        detail: Option<String>,
    },
}

impl TryFrom<Value> for Part {
    type Error = String;

    fn try_from(part: Value) -> Result<Part, String> {
        let image = &part["image_url"];
        if let Some(text) = part["text"].as_str() {
            Ok(text.into())
        } else if let Some(url) = image["url"].as_str() {
            Ok(Part::Image {
                url: url.to_owned(),
                detail: image["detail"].as_str().map(str::to_owned),
            })
        } else {
            Err(format!(
                "a message has a part of type {}; give text and image_url parts only",
                part["type"]
            ))
        }
    }
}

impl From<&str> for Part {
    fn from(text: &str) -> Part {
        Part::Text(text.to_owned())
    }
}

/// An assistant's call to a tool. A later message with the `tool` role must answer it.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "Value")]
pub struct ToolCall {
    /// Left empty, one is made up.
    pub id: String,
    /// The tool.
    pub name: String,
    /// A JSON object.
    pub arguments: Value,
}

impl TryFrom<Value> for ToolCall {
    type Error = &'static str;

    /// Reads `{id, name, arguments}`, and OpenAI's form with the last two under `function`.
    fn try_from(call: Value) -> Result<ToolCall, &'static str> {
        let function = call.get("function").unwrap_or(&call);
        let arguments = match &function["arguments"] {
            Value::Null => json!({}),
            Value::String(text) => serde_json::from_str(text).unwrap_or_default(),
            other => other.clone(),
        };
        if !arguments.is_object() {
            return Err("a tool call's `arguments` must be a table, or a JSON object in a string");
        }
        let name = function["name"]
            .as_str()
            .ok_or("a tool call needs a `name`")?
            .to_owned();
        Ok(ToolCall {
            id: call["id"].as_str().unwrap_or_default().to_owned(),
            name,
            arguments,
        })
    }
}

impl ChatMessage {
    /// A message from the user.
    pub fn user(content: &str) -> ChatMessage {
        ChatMessage {
            role: Role::User,
            content: content.to_owned(),
            ..ChatMessage::default()
        }
    }

    /// Its content, images and parts, in the order in which they are sent.
    pub(in crate::workspace) fn all_parts(&self) -> Vec<Part> {
        let mut parts = Vec::new();
        if !self.content.is_empty() {
            parts.push(self.content.as_str().into());
        }
        parts.extend(self.images.iter().map(|url| Part::Image {
            url: url.clone(),
            detail: None,
        }));
        parts.extend_from_slice(&self.parts);
        parts
    }

    /// All its texts, joined by blank lines.
    pub(in crate::workspace) fn text(&self) -> String {
        let texts = self.all_parts().into_iter().filter_map(|part| match part {
            Part::Text(text) => Some(text),
            Part::Image { .. } => None,
        });
        texts.collect::<Vec<_>>().join("\n\n")
    }
}

impl From<&str> for ChatMessage {
    fn from(content: &str) -> ChatMessage {
        ChatMessage::user(content)
    }
}

impl Scenario {
    /// What its sections give as their source.
    #[doc(hidden)]
    pub fn source(&self) -> String {
        if self.name.is_empty() {
            "scenario".to_owned()
        } else {
            scenario_file(&self.name)
        }
    }

    /// What may state the task, the newest first: `task`, or else the user's messages.
    pub(in crate::workspace) fn task_statements(&self) -> impl Iterator<Item = String> {
        let is_given = !self.task.trim().is_empty();
        let messages = self.messages.iter().rev();
        let said = messages.filter(move |message| !is_given && message.role == Role::User);
        let given = is_given.then(|| self.task.clone());
        given.into_iter().chain(said.map(ChatMessage::text))
    }
}
