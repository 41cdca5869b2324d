//! Anthropic Messages.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::recognise::{field_mentions, mentions};
use super::stream::{append, arguments, overlay};
use super::{
    Answer, Dialect, Field, Sign, content, count, definition, items, marked, media, name, role, sum,
};
use super::{tool_call, tool_result, unknown};
use crate::model::{CallLink, Form, Message, Part, Usage};

pub struct Anthropic;

impl Dialect for Anthropic {
    fn name(&self) -> &'static str {
        "anthropic"
    }

    fn shows(&self, sign: Sign) -> bool {
        match sign {
            Sign::Path(path) => path.ends_with("/v1/messages"),
            Sign::Fields(request) => {
                request.has("anthropic_version")
                    || field_mentions(request, "tools", &["input_schema"])
            }
            Sign::Response(body) => {
                body["content"].is_array()
                    || body["type"] == "message_start"
                    || INPUT_KEYS[1..]
                        .iter()
                        .any(|key| body["usage"][key].is_number())
            }
            Sign::Message(json) => mentions(
                json,
                &[
                    "tool_use",
                    "tool_result",
                    "media_type",
                    "thinking",
                    "source",
                ],
            ),
            Sign::Model(model) => model.starts_with("claude"),
        }
    }

    fn field(&self, key: &str) -> Field {
        match key {
            "system" => Field::System,
            "tools" => Field::Tools,
            "messages" => Field::Messages,
            _ => Field::Setting,
        }
    }

    fn system(&self, value: &Value) -> Vec<Part> {
        content(value, block)
    }

    fn tools(&self, value: &Value) -> Vec<Part> {
        items(value)
            .iter()
            .map(|tool| definition(tool, tool, &tool["input_schema"]))
            .collect()
    }

    fn message(&self, value: &Value) -> Message {
        let parts = value
            .get("content")
            .map_or_else(|| vec![unknown(value)], |blocks| content(blocks, block));
        Message::new(role(&value["role"]), parts)
    }

    fn join_stream(&self, events: Vec<Value>) -> Value {
        let (mut body, mut usage) = (Map::new(), Map::new());
        let mut blocks: BTreeMap<u64, Map<String, Value>> = BTreeMap::new();
        for event in &events {
            let index = event["index"].as_u64().unwrap_or(0);
            match event["type"].as_str().unwrap_or_default() {
                "message_start" => {
                    overlay(&mut body, &event["message"]);
                    overlay(&mut usage, &event["message"]["usage"]);
                }
                "content_block_start" => {
                    overlay(blocks.entry(index).or_default(), &event["content_block"])
                }
                "content_block_delta" => {
                    for key in ["text", "thinking", "signature", "partial_json"] {
                        append(blocks.entry(index).or_default(), key, &event["delta"][key]);
                    }
                }
                "message_delta" => {
                    overlay(&mut body, &event["delta"]);
                    // Server tools inflate the final input count. The first one describes the request.
                    let first = Value::Object(usage.clone());
                    overlay(&mut usage, &event["usage"]);
                    if sum(&first, &INPUT_KEYS).is_some_and(|count| count > 0) {
                        for key in INPUT_KEYS {
                            usage.insert(key.into(), first[key].clone());
                        }
                    }
                }
                "error" => drop(body.insert("error".into(), event["error"].clone())),
                _ => {}
            }
        }
        body.insert(
            "content".into(),
            blocks.into_values().map(finish_block).collect(),
        );
        body.insert("usage".into(), usage.into());
        body.into()
    }

    fn answer(&self, body: &Value) -> Answer {
        let usage = &body["usage"];
        Answer {
            parts: content(&body["content"], block),
            usage: Usage {
                input: sum(usage, &INPUT_KEYS),
                cached: count(&usage["cache_read_input_tokens"]),
                output: count(&usage["output_tokens"]),
            },
            model: name(&body["model"]),
            time: None,
            stop: name(&body["stop_reason"]),
        }
    }
}

/// Cached tokens are reported beside the input, not within it.
const INPUT_KEYS: [&str; 3] = [
    "input_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
];

fn finish_block(mut block: Map<String, Value>) -> Value {
    if let Some(Value::String(json)) = block.shift_remove("partial_json")
        && !json.is_empty()
    {
        block.insert("input".into(), arguments(json));
    }
    block.into()
}

fn block(block: &Value) -> Vec<Part> {
    marked(
        block,
        known_block(block).unwrap_or_else(|| vec![unknown(block)]),
    )
}

fn known_block(value: &Value) -> Option<Vec<Part>> {
    let part = match value["type"].as_str().unwrap_or("text") {
        "text" => Part::text(value["text"].as_str()?),
        "thinking" => Part::new(Form::Thinking, value["thinking"].as_str()?),
        "redacted_thinking" => media::inline("redacted thinking", "", value["data"].as_str()?),
        "tool_use" | "server_tool_use" | "mcp_tool_use" => {
            tool_call(&value["id"], &value["name"], &value["input"])
        }
        kind if kind.ends_with("tool_result") => {
            let link = CallLink {
                id: name(&value["tool_use_id"])?,
                tool: None,
                failed: value["is_error"] == true,
            };
            return Some(tool_result(link, content(&value["content"], block)));
        }
        kind @ ("image" | "document") => {
            let source = &value["source"];
            let body = match source["type"].as_str()? {
                "base64" => media::inline(
                    kind,
                    source["media_type"].as_str()?,
                    source["data"].as_str()?,
                ),
                "text" => Part::text(source["data"].as_str()?),
                _ => media::linked(kind, source["url"].as_str().or(source["file_id"].as_str())?),
            };
            // The model also reads these.
            let labels = ["title", "context"]
                .iter()
                .filter_map(|key| value[key].as_str())
                .map(Part::text);
            return Some(labels.chain([body]).collect());
        }
        _ => return None,
    };
    Some(vec![part])
}
