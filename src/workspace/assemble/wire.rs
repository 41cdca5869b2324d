//! Request bodies, as each API wants them.

use serde_json::{Value, json};

use super::proposal::{Payload, Proposal};
use crate::model::Role;
use crate::workspace::ToolSpec;

/// The API that a request body is written for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    /// OpenAI's Chat Completions, which many other providers also serve.
    OpenAi,
    /// Anthropic's Messages.
    Anthropic,
}

/// The sections of one role, joined by blank lines. The history is no part of it.
pub fn joined(proposals: &[Proposal], role: Role) -> String {
    let is_text = |proposal: &&Proposal| {
        proposal.exchange.is_none() && !matches!(proposal.payload, Payload::Tool(..))
    };
    let texts = proposals
        .iter()
        .filter(|proposal| proposal.is_sent() && proposal.role() == role)
        .filter(is_text)
        .map(Proposal::text);
    texts.collect::<Vec<_>>().join("\n\n")
}

pub fn offered(proposals: &[Proposal]) -> impl Iterator<Item = &ToolSpec> {
    proposals
        .iter()
        .filter(|proposal| proposal.is_sent())
        .filter_map(|proposal| match &proposal.payload {
            Payload::Tool(tool, _) => Some(tool),
            _ => None,
        })
}

impl Api {
    pub(super) fn body(
        self,
        model: &str,
        max_output: Option<u32>,
        proposals: &[Proposal],
    ) -> Value {
        let mut body = json!({"model": model});
        if let Some(most) = max_output {
            let field = match self {
                Api::OpenAi => "max_completion_tokens",
                Api::Anthropic => "max_tokens",
            };
            body[field] = most.into();
        }
        let mut messages = Vec::new();
        for role in [Role::System, Role::User] {
            let text = joined(proposals, role);
            if text.is_empty() {
                continue;
            }
            if self == Api::Anthropic && role == Role::System {
                body["system"] = text.into();
            } else {
                messages.push(json!({"role": role, "content": text}));
            }
        }
        for proposal in proposals
            .iter()
            .filter(|proposal| proposal.is_sent() && proposal.exchange.is_some())
        {
            match self {
                Api::OpenAi => add_for_openai(proposal, &mut messages),
                Api::Anthropic => add_for_anthropic(proposal, &mut messages),
            }
        }
        body["messages"] = messages.into();
        let tools: Vec<Value> = offered(proposals)
            .map(|tool| self.definition(tool))
            .collect();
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
        let schema = match self {
            Api::OpenAi => "parameters",
            Api::Anthropic => "input_schema",
        };
        definition[schema] = tool.parameters.clone();
        if tool.strict {
            definition["strict"] = true.into();
        }
        match self {
            Api::OpenAi => json!({"type": "function", "function": definition}),
            Api::Anthropic => definition,
        }
    }
}

fn add_for_openai(proposal: &Proposal, messages: &mut Vec<Value>) {
    let mut message = json!({"role": proposal.role(), "content": proposal.text()});
    match &proposal.payload {
        Payload::MoreText => {
            if let Some(last) = messages.last_mut() {
                return add_block(last, json!({"type": "text", "text": proposal.text()}));
            }
        }
        Payload::Image {
            url,
            detail,
            follows,
        } => {
            let mut part = json!({"type": "image_url", "image_url": {"url": url}});
            if let Some(detail) = detail {
                part["image_url"]["detail"] = detail.as_str().into();
            }
            if *follows && let Some(last) = messages.last_mut() {
                return add_block(last, part);
            }
            message["content"] = json!([part]);
        }
        Payload::Call(call) => {
            let call = json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": proposal.text()}});
            if let Some(last) = messages
                .last_mut()
                .filter(|last| last["role"] == "assistant")
            {
                return append(&mut last["tool_calls"], call);
            }
            message["content"] = Value::Null;
            message["tool_calls"] = json!([call]);
        }
        Payload::Result { call } => message["tool_call_id"] = call.as_str().into(),
        _ => {}
    }
    messages.push(message);
}

/// Blocks of one role share a message, and tool results are filed under `user`.
fn add_for_anthropic(proposal: &Proposal, messages: &mut Vec<Value>) {
    let role = if proposal.role() == Role::Assistant {
        "assistant"
    } else {
        "user"
    };
    let block = match &proposal.payload {
        Payload::Call(call) => {
            json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments})
        }
        Payload::Result { call } => {
            json!({"type": "tool_result", "tool_use_id": call, "content": proposal.text()})
        }
        Payload::Image { url, .. } => {
            let source = match inline_image(url) {
                Some((kind, data)) => json!({"type": "base64", "media_type": kind, "data": data}),
                None => json!({"type": "url", "url": url}),
            };
            json!({"type": "image", "source": source})
        }
        _ => json!({"type": "text", "text": proposal.text()}),
    };
    match messages.last_mut().filter(|last| last["role"] == role) {
        Some(last) => add_block(last, block),
        None if block["type"] == "text" => {
            messages.push(json!({"role": role, "content": block["text"]}))
        }
        None => messages.push(json!({"role": role, "content": [block]})),
    }
}

/// The media type and the base64 of a `data:` URL.
pub fn inline_image(url: &str) -> Option<(&str, &str)> {
    url.strip_prefix("data:")?.split_once(";base64,")
}

fn add_block(message: &mut Value, block: Value) {
    if message["content"].is_string() {
        message["content"] = json!([{"type": "text", "text": message["content"]}]);
    }
    append(&mut message["content"], block);
}

fn append(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        _ => *list = json!([item]),
    }
}
