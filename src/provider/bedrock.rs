//! Amazon Bedrock's Converse API. A block is an object with one key, which says what it is.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::api::Grammar;
use super::node::Node;
use super::parts::{answering, content, definition, string, text, tool_call, tool_result, unknown};
use super::recognise::mentions;
use super::stream::{append, arguments, overlay};
use super::values::{count, name, role, sum};
use super::{Answer, Api, Field, Sign, media};
use crate::model::{CallLink, Form, Message, Part, Role, Usage};

pub struct Bedrock;

const GRAMMAR: Grammar = Grammar {
    model_field: None,
    blocks_field: "content",
    required: &["source"],
    tool_choice: &["toolChoice"],
    tool_settings: &[],
    empty_result: "[]",
    cache_point: Some("cachePoint"),
    alternates: true,
    calls_need_tools: true,
};

impl Api for Bedrock {
    fn name(&self) -> &'static str {
        "bedrock"
    }

    fn shows(&self, sign: Sign) -> bool {
        match sign {
            Sign::Path(path) => path.ends_with("/converse") || path.ends_with("/converse-stream"),
            Sign::Fields(request) => ["modelId", "toolConfig", "inferenceConfig"]
                .iter()
                .any(|key| request.has(key)),
            Sign::Response(body) => {
                body["output"]["message"].is_object() || body["messageStart"].is_object()
            }
            Sign::Message(json) => mentions(json, &["toolUseId"]),
            Sign::Model(_) => false,
        }
    }

    fn field(&self, key: &str) -> Field {
        match key {
            "system" => Field::System,
            "toolConfig" => Field::Tools,
            "messages" => Field::Messages,
            _ => Field::Setting,
        }
    }

    fn system(&self, field: Node) -> Vec<Part> {
        blocks(field, block)
    }

    fn tools(&self, field: Node) -> Vec<Part> {
        blocks(field.field("tools"), |tool| {
            let spec = tool.field("toolSpec").or(tool.field("systemTool")).or(tool);
            vec![definition(
                tool,
                spec,
                spec.field("inputSchema").field("json"),
            )]
        })
    }

    fn message(&self, item: Node) -> Message {
        let parts = if item.field("content").exists() {
            blocks(item.field("content"), block)
        } else {
            vec![unknown(item)]
        };
        Message::new(role(&item["role"]), parts)
    }

    fn join_stream(&self, events: Vec<Value>) -> Value {
        let mut body = Map::new();
        let mut fragments: BTreeMap<u64, Map<String, Value>> = BTreeMap::new();
        for event in &events {
            overlay(&mut body, &event["messageStop"]);
            overlay(&mut body, &event["metadata"]);
            if let Some(piece) = event
                .get("contentBlockStart")
                .or(event.get("contentBlockDelta"))
            {
                let block = fragments
                    .entry(piece["contentBlockIndex"].as_u64().unwrap_or(0))
                    .or_default();
                overlay(block, &piece["start"]["toolUse"]);
                append(block, "text", &piece["delta"]["text"]);
                append(block, "input", &piece["delta"]["toolUse"]["input"]);
                append(
                    block,
                    "reasoning",
                    &piece["delta"]["reasoningContent"]["text"],
                );
            }
        }
        let content: Vec<_> = fragments.into_values().map(finish_block).collect();
        body.insert(
            "output".into(),
            json!({"message": {"role": "assistant", "content": content}}),
        );
        body.into()
    }

    fn response(&self, body: Node) -> Answer {
        let usage = &body["usage"];
        Answer {
            parts: blocks(
                body.field("output").field("message").field("content"),
                block,
            ),
            usage: Usage {
                input: sum(
                    usage,
                    &[
                        "inputTokens",
                        "cacheReadInputTokens",
                        "cacheWriteInputTokens",
                    ],
                ),
                cached: count(&usage["cacheReadInputTokens"]),
                output: count(&usage["outputTokens"]),
            },
            stop: name(&body["stopReason"]),
            ..Answer::default()
        }
    }

    fn grammar(&self) -> &'static Grammar {
        &GRAMMAR
    }

    fn text_message(&self, role: Role, text: &str) -> Option<Value> {
        matches!(role, Role::User | Role::Assistant)
            .then(|| json!({"role": role, "content": [{"text": text}]}))
    }

    fn system_field(&self, text: &str) -> Option<(&'static str, Value)> {
        Some(("system", json!([{"text": text}])))
    }
}

fn finish_block(mut block: Map<String, Value>) -> Value {
    if let Some(text) = block.get("reasoning") {
        return json!({"reasoningContent": {"reasoningText": {"text": text}}});
    }
    if let Some(Value::String(json)) = block.shift_remove("input") {
        block.insert("input".into(), arguments(json));
    }
    if block.contains_key("toolUseId") {
        json!({"toolUse": block})
    } else {
        block.into()
    }
}

/// A cache point is a block of its own here. It marks the part before it.
fn blocks(list: Node, read: fn(Node) -> Vec<Part>) -> Vec<Part> {
    let mut parts: Vec<Part> = Vec::new();
    for block in list.one_or_many() {
        if !block.field("cachePoint").exists() {
            parts.extend(content(block, read));
        } else if let Some(last) = parts.last_mut() {
            last.cache_marker = true;
        }
    }
    parts
}

fn block(block: Node) -> Vec<Part> {
    known_block(block).unwrap_or_else(|| vec![unknown(block)])
}

fn known_block(block: Node) -> Option<Vec<Part>> {
    let inner = block.field_where(|key| key != "type");
    let part = match inner.key()? {
        "text" => text(inner)?,
        "json" => Part::text(inner.to_string()).at(inner.position()),
        "guardContent" => text(inner.field("text").field("text"))?,
        "reasoningContent" => {
            media::inline("redacted thinking", "", inner.field("redactedContent"))
                .or_else(|| string(Form::Thinking, inner.field("reasoningText").field("text")))?
        }
        "toolUse" => tool_call(
            inner,
            &inner["toolUseId"],
            name(&inner["name"]),
            inner.field("input"),
        ),
        "toolResult" if inner["toolUseId"].is_string() => return Some(result(inner)),
        kind @ ("image" | "document" | "video" | "audio") => {
            let source = inner.field("source");
            let format = inner["format"].as_str().unwrap_or_default();
            media::inline(kind, format, source.field("bytes"))
                .or_else(|| media::linked(kind, source.field("s3Location").field("uri")))?
        }
        _ => return None,
    };
    Some(vec![part])
}

fn result(result: Node) -> Vec<Part> {
    let link = CallLink {
        failed: result["status"] == "error",
        ..answering(result, &result["toolUseId"])
    };
    tool_result(link, content(result.field("content"), block))
}
