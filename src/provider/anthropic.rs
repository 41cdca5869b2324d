//! Anthropic Messages.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::api::Grammar;
use super::node::Node;
use super::parts::{
    answering, content, definition, marked, string, text, tool_call, tool_result, unknown,
};
use super::recognise::{field_mentions, mentions};
use super::stream::{append, arguments, overlay};
use super::values::{count, name, role, sum};
use super::{Answer, Api, Field, Sign, media};
use crate::model::{CallLink, Form, Message, Part, Role, Usage};

pub struct Anthropic;

const GRAMMAR: Grammar = Grammar {
    model_field: Some("model"),
    blocks_field: "content",
    required: &["source"],
    tool_choice: &["tool_choice"],
    tool_settings: &[],
    empty_result: r#""""#,
    cache_point: None,
    alternates: false,
    calls_need_tools: false,
};

impl Api for Anthropic {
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

    fn system(&self, field: Node) -> Vec<Part> {
        content(field, block)
    }

    fn tools(&self, field: Node) -> Vec<Part> {
        let read = |tool: Node| definition(tool, tool, tool.field("input_schema"));
        field.items().map(read).collect()
    }

    fn message(&self, item: Node) -> Message {
        let blocks = item.field("content");
        let parts = if blocks.exists() {
            content(blocks, block)
        } else {
            vec![unknown(item)]
        };
        Message::new(role(&item["role"]), parts)
    }

    fn join_stream(&self, events: Vec<Value>) -> Value {
        let mut body = Map::new();
        let mut usage = Map::new();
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
                "error" => {
                    body.insert("error".into(), event["error"].clone());
                }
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

    fn response(&self, body: Node) -> Answer {
        let usage = &body["usage"];
        Answer {
            parts: content(body.field("content"), block),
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

    fn grammar(&self) -> &'static Grammar {
        &GRAMMAR
    }

    fn text_message(&self, role: Role, text: &str) -> Option<Value> {
        matches!(role, Role::User | Role::Assistant).then(|| json!({"role": role, "content": text}))
    }

    fn system_field(&self, text: &str) -> Option<(&'static str, Value)> {
        Some(("system", text.into()))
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

fn block(block: Node) -> Vec<Part> {
    let parts = known_block(block).unwrap_or_else(|| vec![unknown(block)]);
    marked(block, parts)
}

fn known_block(block: Node) -> Option<Vec<Part>> {
    let part = match block["type"].as_str().unwrap_or("text") {
        "text" => text(block.field("text"))?,
        "thinking" => string(Form::Thinking, block.field("thinking"))?,
        "redacted_thinking" => media::inline("redacted thinking", "", block.field("data"))?,
        "tool_use" | "server_tool_use" | "mcp_tool_use" => tool_call(
            block,
            &block["id"],
            name(&block["name"]),
            block.field("input"),
        ),
        kind if kind.ends_with("tool_result") && block["tool_use_id"].is_string() => {
            return Some(result(block));
        }
        kind @ ("image" | "document") => return attachment(kind, block),
        _ => return None,
    };
    Some(vec![part])
}

fn result(result: Node) -> Vec<Part> {
    let link = CallLink {
        failed: result["is_error"] == true,
        ..answering(result, &result["tool_use_id"])
    };
    tool_result(link, content(result.field("content"), block))
}

/// An image or a document, after its title and context, which the model also reads.
fn attachment(kind: &str, block: Node) -> Option<Vec<Part>> {
    let source = block.field("source");
    let body = match source["type"].as_str()? {
        "base64" => media::inline(kind, source["media_type"].as_str()?, source.field("data"))?,
        "text" => text(source.field("data"))?,
        _ => media::linked(kind, source.first_of(&["url", "file_id"]))?,
    };
    let labels = ["title", "context"].map(|key| text(block.field(key)));
    Some(labels.into_iter().flatten().chain([body]).collect())
}
