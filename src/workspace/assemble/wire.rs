//! Request bodies, as each API wants them.

use serde_json::{Value, json};

use super::item::{Form, Item};
use crate::model::Role;
use crate::workspace::ToolSpec;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    /// Chat Completions.
    OpenAi,
    /// Messages.
    Anthropic,
}

/// The sections of one role, joined by blank lines. The history is no part of it.
pub fn joined(items: &[Item], role: Role) -> String {
    let is_text = |item: &&Item| item.unit.is_none() && !matches!(item.form, Form::Tool(..));
    let texts = items
        .iter()
        .filter(|item| item.is_sent() && item.role() == role)
        .filter(is_text)
        .map(Item::text);
    texts.collect::<Vec<_>>().join("\n\n")
}

pub fn offered(items: &[Item]) -> impl Iterator<Item = &ToolSpec> {
    items
        .iter()
        .filter(|item| item.is_sent())
        .filter_map(|item| match &item.form {
            Form::Tool(tool, _) => Some(tool),
            _ => None,
        })
}

impl Api {
    pub(super) fn body(self, model: &str, max_output: Option<u32>, items: &[Item]) -> Value {
        let mut body = json!({"model": model});
        if let Some(most) = max_output {
            body[if self == Api::OpenAi {
                "max_completion_tokens"
            } else {
                "max_tokens"
            }] = most.into();
        }
        let mut messages = Vec::new();
        for role in [Role::System, Role::User] {
            match (joined(items, role), self, role) {
                (text, ..) if text.is_empty() => {}
                (text, Api::Anthropic, Role::System) => body["system"] = text.into(),
                (text, ..) => messages.push(json!({"role": role, "content": text})),
            }
        }
        for item in items
            .iter()
            .filter(|item| item.is_sent() && item.unit.is_some())
        {
            match self {
                Api::OpenAi => add_for_openai(item, &mut messages),
                Api::Anthropic => add_for_anthropic(item, &mut messages),
            }
        }
        body["messages"] = messages.into();
        let tools: Vec<Value> = offered(items).map(|tool| self.definition(tool)).collect();
        if !tools.is_empty() {
            body["tools"] = tools.into();
        }
        body
    }

    pub(super) fn definition(self, tool: &ToolSpec) -> Value {
        let mut definition = json!({"name": tool.name});
        if !tool.description.is_empty() {
            definition["description"] = tool.description.as_str().into();
        }
        if self == Api::Anthropic {
            definition["input_schema"] = tool.parameters.clone();
            return definition;
        }
        definition["parameters"] = tool.parameters.clone();
        if tool.strict {
            definition["strict"] = true.into();
        }
        json!({"type": "function", "function": definition})
    }
}

fn add_for_openai(item: &Item, messages: &mut Vec<Value>) {
    let mut message = json!({"role": item.role(), "content": item.text()});
    match &item.form {
        Form::Call(call) => {
            let call = json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": item.text()}});
            if let Some(last) = messages
                .last_mut()
                .filter(|last| last["role"] == "assistant")
            {
                return append(&mut last["tool_calls"], call);
            }
            (message["content"], message["tool_calls"]) = (Value::Null, json!([call]));
        }
        Form::Result { call } => message["tool_call_id"] = call.as_str().into(),
        _ => {}
    }
    messages.push(message);
}

/// Blocks of one role share a message, and tool results are filed under `user`.
fn add_for_anthropic(item: &Item, messages: &mut Vec<Value>) {
    let role = if item.role() == Role::Assistant {
        "assistant"
    } else {
        "user"
    };
    let block = match &item.form {
        Form::Call(call) => {
            json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments})
        }
        Form::Result { call } => {
            json!({"type": "tool_result", "tool_use_id": call, "content": item.text()})
        }
        _ => json!({"type": "text", "text": item.text()}),
    };
    match messages.last_mut().filter(|last| last["role"] == role) {
        Some(last) => {
            if last["content"].is_string() {
                last["content"] = json!([{"type": "text", "text": last["content"]}]);
            }
            append(&mut last["content"], block);
        }
        None if block["type"] == "text" => {
            messages.push(json!({"role": role, "content": block["text"]}))
        }
        None => messages.push(json!({"role": role, "content": [block]})),
    }
}

fn append(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        _ => *list = json!([item]),
    }
}
