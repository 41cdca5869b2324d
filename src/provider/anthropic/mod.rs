//! Anthropic Messages.

mod cleared;
mod events;
mod refusals;
mod sending;

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::api::{Grammar, Spec};
use super::cache::{CacheRules, asks_for_ttl};
use super::node::Node;
use super::parts::{
    answering, content, definition, labels, marked, or_unknown, retrieved, string, text, tool_call,
    tool_result, unknown,
};
use super::recognise::{field_mentions, mentions};
use super::rules::{self, Submitted, Violation};
use super::stream::{append, arguments, overlay};
use super::values::{count, name, raw_field, role, sum};
use super::wire::Wire;
use super::{Answer, Api, Continuation, Sign, UnreadParts, media};
use crate::model::{
    Area, CallLink, Effect, Form, Injected, Json, Message, Part, Prompt, Role, SchemaPlace, Trust,
    Usage,
};

pub struct Anthropic;

const SPEC: Spec = Spec {
    name: "anthropic",
    prompt_fields: [&["system"], &["tools"], &["messages"]],
    history_fields: &["thread"],
    wire: WIRE,
    grammar: GRAMMAR,
    endpoint: Some(&sending::ENDPOINT),
    cache_rules: Some(&CACHE),
    schema_places: &[
        SchemaPlace::new("output_config", "/format", "/schema"),
        SchemaPlace::new("output_format", "", "/schema"),
    ],
    known_fields: "tool_use_id signature media_type citations caller server_name toolset_name \
        clear_at stop_reason stop_sequence stop_details container context_management diagnostics \
        thinking input_transformations encrypted_content retrieved_at transformations \
        output_config output_format stop_sequences speed inference_geo mcp_servers betas \
        anthropic_version anthropic_beta compaction fallbacks billing_policy user_profile_id \
        workspace_id",
};

const WIRE: Wire = Wire {
    calls: &["/v1/messages", ":rawPredict", ":streamRawPredict"],
    other_jobs: &["/count_tokens", "/count-tokens:rawPredict"],
    headers: &["anthropic-version", "anthropic-beta"],
    last_event: r#""message_stop""#,
    cut: "max_tokens model_context_window_exceeded server_timeout",
    pending: "pause_turn compaction",
    withheld: "refusal",
    malformed: "schema_enforcement_failed",
    ..Wire::BARE
};

const GRAMMAR: Grammar = Grammar {
    required: &["source", "content", "url"],
    tool_choice: &["tool_choice"],
    ..Grammar::USUAL
};

/// The setting that puts a cache marker after the last block.
pub const AUTOMATIC_MARKER: &str = "cache_control";

/// These hold for Claude on Bedrock and Vertex AI too.
const CACHE: CacheRules = CacheRules {
    minimums: &[
        ("claude", 1024),
        ("claude-fable", 512),
        ("claude-mythos", 512),
        ("claude-opus-5", 512),
        ("claude-sonnet-5-5", 512),
        ("claude-haiku-5-5", 512),
        ("claude-opus-4-7", 2048),
        ("claude-3-haiku", 2048),
        ("claude-3-5-haiku", 2048),
        ("claude-opus-4-5", 4096),
        ("claude-opus-4-6", 4096),
        ("claude-haiku-4-5", 4096),
    ],
    needs_marker: |_| true,
    lifetime: cache_lifetime,
    settings: &[
        ("/speed", Area::System, r#""standard""#),
        ("/output_config/format", Area::System, "null"),
        ("/output_format", Area::System, "null"),
        ("/tool_choice", Area::Messages, r#"{"type":"auto"}"#),
        ("/thinking", Area::Messages, r#"{"type":"disabled"}"#),
        ("/output_config/effort", Area::Messages, r#""high""#),
        ("/toolConfig/toolChoice", Area::Messages, r#"{"auto":{}}"#),
        (
            "/additionalModelRequestFields/thinking",
            Area::Messages,
            r#"{"type":"disabled"}"#,
        ),
    ],
    images_invalidate: true,
};

pub fn cache_lifetime(prompt: &Prompt) -> Option<Duration> {
    let minutes = if asks_for_ttl(prompt, "1h") { 60 } else { 5 };
    Some(Duration::from_mins(minutes))
}

impl Api for Anthropic {
    fn spec(&self) -> &'static Spec {
        &SPEC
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
        let summary = blocks.items().filter(|block| is_summary(block)).last();
        let summary = summary.and_then(|block| {
            parts
                .iter()
                .position(|part| block.extent().contains(&part.position))
        });
        let effect = match summary {
            Some(index) => Some(Effect::Compacts {
                before_part: index as u32,
            }),
            None if item["clear_at"] == "next_user_message" => Some(Effect::Expires),
            None => None,
        };
        Message {
            effect,
            ..Message::new(role(&item["role"]), parts)
        }
    }

    fn join_stream(&self, events: &[Value]) -> Value {
        let mut body = Map::new();
        let mut usage = Map::new();
        let mut blocks: BTreeMap<u64, Map<String, Value>> = BTreeMap::new();
        for event in events {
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
                    add_delta(blocks.entry(index).or_default(), &event["delta"]);
                }
                "message_delta" => {
                    overlay(&mut body, &event["delta"]);
                    for key in ["context_management", "input_transformations"] {
                        if !event[key].is_null() {
                            body.insert(key.into(), event[key].clone());
                        }
                    }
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
        // A call made from the model's own code arrives whole in `message_start`.
        if !blocks.is_empty() || !body.contains_key("content") {
            body.insert(
                "content".into(),
                blocks.into_values().map(finish_block).collect(),
            );
        }
        body.insert("usage".into(), usage.into());
        body.into()
    }

    fn as_events(&self, body: Value) -> Vec<Value> {
        events::of(&body)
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
            stop: name(&body["stop_reason"]),
            ..Answer::default()
        }
    }

    fn continuation(&self, request: &Json, response: &Value) -> Option<Continuation> {
        let thread = request.field::<Value>("thread").filter(Value::is_object)?;
        let reply = response.get("content");
        Some(Continuation {
            previous: name(&thread["previous_message_id"]),
            names: Vec::from_iter(name(&response["id"])),
            output: Vec::from_iter(
                reply.map(|blocks| json!({"role": "assistant", "content": blocks})),
            ),
            ..Continuation::default()
        })
    }

    fn cleared(&self, prompt: &Prompt, response: &Value) -> UnreadParts {
        cleared::parts(prompt, response)
    }

    fn keeps_thinking(&self, request: &Json) -> Option<bool> {
        // The response then says how much of it was cleared.
        let rules = raw_field(request, "context_management");
        rules.contains("clear_thinking").then_some(true)
    }

    fn violations(&self, request: &Submitted) -> Vec<Violation> {
        refusals::violations(request)
    }

    fn runs_calls_of(&self, message: &Message) -> bool {
        rules::has_word(message, &["server_tool_use", "mcp_tool_use"])
    }

    fn is_sealed(&self, message: &Message, part: &Part) -> bool {
        let origin = part.injected.as_ref();
        origin.is_some_and(|origin| &*origin.label == "compaction")
            && rules::has_word(message, &["signature"])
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

fn add_delta(block: &mut Map<String, Value>, delta: &Value) {
    for key in [
        "text",
        "thinking",
        "signature",
        "partial_json",
        "content",
        "encrypted_content",
    ] {
        append(block, key, &delta[key]);
    }
    if let Some(citation) = delta.get("citation")
        && let Value::Array(citations) = block.entry("citations").or_insert(json!([]))
    {
        citations.push(citation.clone());
    }
}

fn finish_block(mut block: Map<String, Value>) -> Value {
    if let Some(Value::String(json)) = block.shift_remove("partial_json")
        && !json.is_empty()
    {
        block.insert("input".into(), arguments(json));
    }
    block.into()
}

fn block(block: Node) -> Vec<Part> {
    let parts = known_block(block).unwrap_or_default();
    marked(block, or_unknown(block, parts))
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
        "search_result" | "web_fetch_result" => return Some(found(block)),
        "compaction" => Part {
            injected: Some(Box::new(Injected::new(
                "compaction",
                "summary",
                Trust::Contextual,
            ))),
            ..text(block.field("content"))?
        },
        _ => return None,
    };
    Some(vec![part])
}

/// What a search or a fetch found: its title, where it is from, and its content.
fn found(result: Node) -> Vec<Part> {
    let labels = [result.field("title"), result.first_of(&["source", "url"])];
    let labels = labels.into_iter().filter_map(text);
    let parts = labels.chain(content(result.field("content"), block));
    parts.map(retrieved).collect()
}

/// Whether the block is a compaction that worked. A failed one has no content, and is ignored.
fn is_summary(block: &Value) -> bool {
    block["type"] == "compaction" && block["content"].is_string()
}

fn result(result: Node) -> Vec<Part> {
    let link = CallLink {
        failed: result["is_error"] == true
            || result["status"] == "failed"
            || result["content"]["type"]
                .as_str()
                .is_some_and(|kind| kind.ends_with("_error")),
        ..answering(result, &result["tool_use_id"])
    };
    tool_result(link, content(result.field("content"), block))
}

/// An image or a document, after its title and context, which the model also reads.
fn attachment(kind: &str, file: Node) -> Option<Vec<Part>> {
    let labels = labels(file, ["title", "context"]);
    let source = file.field("source");
    let body = match source["type"].as_str()? {
        "base64" => media::inline(kind, source["media_type"].as_str()?, source.field("data"))?,
        "text" => retrieved(text(source.field("data"))?),
        "content" if kind == "document" => {
            let body = content(source.field("content"), block);
            return Some(labels.chain(body.into_iter().map(retrieved)).collect());
        }
        _ => media::linked(kind, source.first_of(&["url", "file_id"]))?,
    };
    Some(labels.chain([body]).collect())
}
