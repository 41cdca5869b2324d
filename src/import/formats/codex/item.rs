//! What an item of a rollout is, and how much of it Codex sends.

use serde_json::{Value, json};

use crate::model::{Text, parse_json};
use crate::provider::items;

/// How Codex estimates tokens when it shortens a tool's output.
const BYTES_PER_TOKEN: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Tools,
    BaseInstructions,
    /// What the user typed.
    Prompt,
    /// What another agent wrote to this one.
    FromAgent,
    Model,
    /// A record of the working tree, which Codex keeps for undo and never sends.
    Snapshot,
    Other,
}

impl Kind {
    /// `origins` is what Codex noted about each part of the item's content.
    pub fn of(item: &Value, origins: &[Value]) -> Kind {
        let kind = item["type"].as_str().unwrap_or_default();
        let text = item["content"][0]["text"].as_str().unwrap_or_default();
        let has_origin = |name: &str| origins.iter().any(|origin| origin == name);
        match (kind, item["role"].as_str()) {
            ("additional_tools", _) => Kind::Tools,
            ("ghost_snapshot", _) => Kind::Snapshot,
            ("agent_message", _) => Kind::FromAgent,
            _ if has_origin("model.base_instructions") => Kind::BaseInstructions,
            (_, Some("assistant")) if is_between_agents(text) => Kind::FromAgent,
            ("reasoning", _) | (_, Some("assistant")) => Kind::Model,
            _ if kind.ends_with("_call") => Kind::Model,
            (_, Some("user")) if has_origin("user.text") || !is_context(text) => Kind::Prompt,
            _ => Kind::Other,
        }
    }

    /// Whether a roll-back counts it as the start of a turn.
    pub fn starts_a_turn(self) -> bool {
        matches!(self, Kind::Prompt | Kind::FromAgent)
    }
}

/// Some releases file another agent's message as the model's own, written as JSON.
fn is_between_agents(text: &str) -> bool {
    text.starts_with('{')
        && parse_json::<Value>(text).is_ok_and(|message| {
            ["author", "recipient", "trigger_turn"]
                .iter()
                .all(|key| message.get(key).is_some())
        })
}

/// Codex wraps all that it adds in a tag such as `<environment_context>`. A user may paste HTML.
fn is_context(text: &str) -> bool {
    let text = text.trim();
    let Some(rest) = text.strip_prefix('<') else {
        return text.starts_with("# AGENTS.md");
    };
    let tag = rest.split(['>', ' ', '\n']).next().unwrap_or_default();
    (tag.contains('_') || tag == "skill") && text.ends_with(&format!("</{tag}>"))
}

/// The item that Codex sends for an `inter_agent_communication` record.
pub fn from_agent(record: &Value) -> Value {
    let content = match record["encrypted_content"].as_str() {
        Some(data) => json!({"type": "encrypted_content", "encrypted_content": data}),
        None => json!({"type": "input_text", "text": record["content"]}),
    };
    json!({"type": "agent_message", "author": record["author"], "recipient": record["recipient"], "content": [content]})
}

/// How many bytes of a tool's output Codex sends under a turn's `truncation_policy`.
pub fn output_limit(policy: &Value) -> Option<usize> {
    let limit = usize::try_from(policy["limit"].as_u64()?).ok()?;
    // It allows a fifth more, for the JSON around the output.
    let limit = limit.saturating_add(limit.div_ceil(5));
    if policy["mode"] == "tokens" {
        Some(limit.saturating_mul(BYTES_PER_TOKEN))
    } else {
        Some(limit)
    }
}

/// Each text of a tool's output that goes past the limit, with how many of its bytes are sent.
pub fn shortened(item: &Value, limit: usize) -> Vec<(Text, usize)> {
    let output = &item["output"];
    let in_blocks = items(output).iter().map(|block| &block["text"]);
    let mut room = limit;
    let mut shortened = Vec::new();
    for text in in_blocks.chain([output]).filter_map(Value::as_str) {
        if text.len() > room {
            shortened.push((text.into(), room));
        }
        room = room.saturating_sub(text.len());
    }
    shortened
}
