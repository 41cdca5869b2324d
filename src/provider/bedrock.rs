//! Amazon Bedrock's Converse API. A block is an object with one key, which says what it is.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::recognise::mentions;
use super::stream::{append, arguments, overlay};
use super::{
    Answer, Dialect, Field, Sign, content, count, definition, items, media, name, role, sum,
};
use super::{tool_call, tool_result, unknown};
use crate::model::{CallLink, Form, Message, Part, Usage};

pub struct Bedrock;

impl Dialect for Bedrock {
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

    fn system(&self, value: &Value) -> Vec<Part> {
        blocks(value, block)
    }

    fn tools(&self, value: &Value) -> Vec<Part> {
        blocks(&value["tools"], |tool| {
            let spec = tool
                .get("toolSpec")
                .or(tool.get("systemTool"))
                .unwrap_or(tool);
            vec![definition(tool, spec, &spec["inputSchema"]["json"])]
        })
    }

    fn message(&self, value: &Value) -> Message {
        let parts = value
            .get("content")
            .map_or_else(|| vec![unknown(value)], |content| blocks(content, block));
        Message::new(role(&value["role"]), parts)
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

    fn answer(&self, body: &Value) -> Answer {
        let usage = &body["usage"];
        Answer {
            parts: blocks(&body["output"]["message"]["content"], block),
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
fn blocks(value: &Value, read: fn(&Value) -> Vec<Part>) -> Vec<Part> {
    if !value.is_array() {
        return content(value, read);
    }
    let mut parts: Vec<Part> = Vec::new();
    for block in items(value) {
        match block.get("cachePoint") {
            Some(_) => parts
                .last_mut()
                .into_iter()
                .for_each(|last| last.cache_marker = true),
            None => parts.extend(content(block, read)),
        }
    }
    parts
}

fn block(block: &Value) -> Vec<Part> {
    known_block(block).unwrap_or_else(|| vec![unknown(block)])
}

fn known_block(value: &Value) -> Option<Vec<Part>> {
    let (kind, inner) = value.as_object()?.iter().find(|(key, _)| *key != "type")?;
    let part = match kind.as_str() {
        "text" => Part::text(inner.as_str()?),
        "json" => Part::text(inner.to_string()),
        "guardContent" => Part::text(inner["text"]["text"].as_str()?),
        "reasoningContent" => match inner["redactedContent"].as_str() {
            Some(data) => media::inline("redacted thinking", "", data),
            None => Part::new(Form::Thinking, inner["reasoningText"]["text"].as_str()?),
        },
        "toolUse" => tool_call(&inner["toolUseId"], &inner["name"], &inner["input"]),
        "toolResult" => {
            let link = CallLink {
                id: name(&inner["toolUseId"])?,
                tool: None,
                failed: inner["status"] == "error",
            };
            return Some(tool_result(link, content(&inner["content"], block)));
        }
        "image" | "document" | "video" | "audio" => match inner["source"]["bytes"].as_str() {
            Some(data) => media::inline(kind, inner["format"].as_str().unwrap_or_default(), data),
            None => media::linked(kind, inner["source"]["s3Location"]["uri"].as_str()?),
        },
        _ => return None,
    };
    Some(vec![part])
}
