//! `scenarios/<name>.toml`: one turn's inputs.

use serde::Deserialize;
use serde_json::{Value, json};
use toml::Table;

use super::{Rule, list};
use crate::model::{Name, Role};
use crate::workspace::files::scenario_file;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    /// The name of its file. Empty for one that an application makes.
    #[serde(skip)]
    pub name: Name,
    pub description: String,
    pub bot: Option<Name>,
    pub mode: Option<Name>,
    pub model: Option<Name>,
    pub budget: Option<u32>,
    pub group: bool,
    pub task: String,
    #[serde(deserialize_with = "list")]
    pub constraints: Vec<Rule>,
    #[serde(deserialize_with = "list")]
    pub messages: Vec<ChatMessage>,
    pub context: Table,
    pub request: Table,
    pub runtime: Table,
    pub expect: Option<Expect>,
}

/// What must hold of the assembled turn.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expect {
    #[serde(deserialize_with = "list")]
    pub present: Vec<String>,
    #[serde(deserialize_with = "list")]
    pub absent: Vec<String>,
    #[serde(deserialize_with = "list")]
    pub contains: Vec<String>,
    #[serde(deserialize_with = "list")]
    pub lacks: Vec<String>,
    /// As `lacks`, for the system prompt alone.
    #[serde(deserialize_with = "list")]
    pub system_lacks: Vec<String>,
    /// Exactly the tools that are offered, in any order.
    pub tools: Option<Vec<String>>,
    pub max_tokens: Option<i64>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChatMessage {
    pub role: Role,
    #[serde(default, alias = "text")]
    pub content: String,
    /// Who is speaking in a group chat, or which tool is answering.
    pub name: Option<String>,
    #[serde(default)]
    pub tool_calls: Vec<ToolCall>,
    /// Left out, a result answers the first call that is still open.
    pub tool_call_id: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "Value")]
pub struct ToolCall {
    /// Left empty, one is made up.
    pub id: String,
    pub name: String,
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
    pub fn user(content: &str) -> ChatMessage {
        ChatMessage {
            role: Role::User,
            content: content.to_owned(),
            ..ChatMessage::default()
        }
    }
}

impl From<&str> for ChatMessage {
    fn from(content: &str) -> ChatMessage {
        ChatMessage::user(content)
    }
}

impl Scenario {
    /// What its sections give as their source.
    pub fn source(&self) -> String {
        if self.name.is_empty() {
            "scenario".to_owned()
        } else {
            scenario_file(&self.name)
        }
    }

    /// What skills and memories are chosen for: the task, or else the newest user message.
    pub(in crate::workspace) fn query(&self) -> &str {
        let newest = self
            .messages
            .iter()
            .rfind(|message| message.role == Role::User);
        newest
            .filter(|_| self.task.trim().is_empty())
            .map_or(&self.task, |message| &message.content)
    }
}
