//! Gemini's Interactions API. Input, thoughts, calls and results are all steps of one list.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::model::{CallLink, Form, Gaps, Json, Message, Part, Role, SchemaPlace, Time, Usage};
use crate::provider::api::{Grammar, Spec};
use crate::provider::node::Node;
use crate::provider::parts::{
    answering, content, data, definition, or_unknown, string, text, tool_call, tool_result, unknown,
};
use crate::provider::recognise::mentions;
use crate::provider::stream::{append, arguments, overlay};
use crate::provider::values::{count, error_message, has_any, items, name, role};
use crate::provider::wire::Wire;
use crate::provider::{Answer, Api, Continuation, Sign, media};

pub struct GeminiInteractions;

const SPEC: Spec = Spec {
    name: "gemini-interactions",
    prompt_fields: [&["system_instruction"], &["tools"], &["input"]],
    history_fields: &["previous_interaction_id"],
    wire: WIRE,
    grammar: Grammar::USUAL,
    endpoint: None,
    cache_rules: None,
    schema_places: &[
        SchemaPlace::new("response_format", "", "/schema").outside_the_prompt(),
        SchemaPlace::new("response_format", "/0", "/schema").outside_the_prompt(),
        SchemaPlace::new("response_format", "", "").outside_the_prompt(),
    ],
    known_fields: "call_id signature mime_type resolution annotations server_name summary updated \
        errors input tools system_instruction agent agent_config environment environment_id labels \
        generation_config previous_interaction_id cached_content continuation_token input_mode \
        response_format response_mime_type response_modalities safety_settings output_text \
        search_type retrieval_type",
};

const WIRE: Wire = Wire {
    calls: &["/interactions"],
    last_event: r#""interaction\.completed?""#,
    cut: "incomplete",
    pending: "in_progress",
    ..Wire::BARE
};

const OWN_SETTINGS: [&str; 4] = [
    "previous_interaction_id",
    "system_instruction",
    "generation_config",
    "agent_config",
];

impl Api for GeminiInteractions {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn shows(&self, sign: Sign) -> bool {
        let steps = ["user_input", "model_output", "function_result"];
        match sign {
            Sign::Path(path) => path.ends_with("/interactions"),
            Sign::Fields(request) => {
                let first_input = request.get("input").and_then(|input| input.items().first());
                has_any(request, &OWN_SETTINGS)
                    || first_input.is_some_and(|json| mentions(json, &steps))
            }
            Sign::Response(body) => {
                let event = body["event_type"].as_str().unwrap_or_default();
                body["usage"]["total_input_tokens"].is_number()
                    || (body["status"].is_string()
                        && (body["steps"].is_array() || body["outputs"].is_array()))
                    || event.starts_with("interaction.")
            }
            Sign::Message(_) | Sign::Model(_) => false,
        }
    }

    fn gaps(&self, request: &Json) -> Gaps {
        let is_cached = request.has("cached_content");
        // An agent's instructions and tools are the provider's.
        let is_elsewhere = is_cached || request.has("agent");
        Gaps {
            system: is_elsewhere,
            tools: is_elsewhere,
            history: is_cached,
            ..Gaps::default()
        }
    }

    fn system(&self, field: Node) -> Vec<Part> {
        content(field, block)
    }

    fn tools(&self, field: Node) -> Vec<Part> {
        let read = |tool: Node| definition(tool, tool, tool.field("parameters"));
        field.items().map(read).collect()
    }

    fn message(&self, item: Node) -> Message {
        if item.is_string() {
            return Message::new(Role::User, vec![data(item)]);
        }
        let Some(kind) = item["type"].as_str() else {
            return Message::new(role(&item["role"]), content(item.field("content"), block));
        };
        let speaker = match kind {
            "system_input" => Role::System,
            "model_output" | "thought" => Role::Assistant,
            _ if kind.ends_with("_call") => Role::Assistant,
            _ if kind.ends_with("_result") => Role::Tool,
            _ => Role::User,
        };
        Message::new(speaker, or_unknown(item, block(item)))
    }

    fn join_stream(&self, events: &[Value]) -> Value {
        let mut body = Map::new();
        let mut steps: BTreeMap<u64, Map<String, Value>> = BTreeMap::new();
        for event in events {
            overlay(&mut body, &event["interaction"]);
            let index = event["index"].as_u64().unwrap_or(0);
            match event["event_type"].as_str().unwrap_or_default() {
                "step.start" | "content.start" => {
                    let step = event.get("step").unwrap_or(&event["content"]);
                    overlay(steps.entry(index).or_default(), step);
                }
                "step.delta" | "content.delta" => {
                    add_delta(steps.entry(index).or_default(), &event["delta"])
                }
                "error" => {
                    body.insert("error".into(), event["error"].clone());
                }
                _ => {}
            }
        }
        if !steps.is_empty() {
            body.insert(
                "steps".into(),
                steps.into_values().map(finish_step).collect(),
            );
        }
        body.into()
    }

    fn as_events(&self, body: Value) -> Vec<Value> {
        super::events::of_interaction(&body)
    }

    fn response(&self, body: Node) -> Answer {
        let usage = &body["usage"];
        // Earlier versions call the steps `outputs`.
        let steps = body.first_of(&["steps", "outputs"]).items();
        let parts = steps.filter(|step| is_output(step)).flat_map(block);
        Answer {
            parts: parts.collect(),
            usage: Usage {
                input: count(&usage["total_input_tokens"]),
                cached: count(&usage["total_cached_tokens"]),
                output: count(&usage["total_output_tokens"]),
            },
            model: name(&body["model"]),
            time: Time::from_json(&body["created"]),
            stop: name(&body["status"]),
            error: error_message(&body["errors"][0]),
            ..Answer::default()
        }
    }

    fn continuation(&self, request: &Json, response: &Value) -> Option<Continuation> {
        let steps = items(response.get("steps").unwrap_or(&response["outputs"]));
        Some(Continuation {
            previous: request.field("previous_interaction_id"),
            names: Vec::from_iter(name(&response["id"])),
            output: steps
                .iter()
                .filter(|step| is_output(step))
                .map(as_step)
                .collect(),
            ..Continuation::default()
        })
    }

    fn text_message(&self, role: Role, text: &str) -> Option<Value> {
        let kind = match role {
            Role::User => "user_input",
            Role::Assistant => "model_output",
            _ => return None,
        };
        Some(json!({"type": kind, "content": [{"type": "text", "text": text}]}))
    }

    fn system_field(&self, text: &str) -> Option<(&'static str, Value)> {
        Some(("system_instruction", text.into()))
    }
}

/// A stored interaction lists its input among its steps.
fn is_output(step: &Value) -> bool {
    step["type"] != "user_input"
}

/// Wraps bare output in a `model_output` step. In a request, bare content would be read as the
/// user's.
fn as_step(output: &Value) -> Value {
    match output["type"].as_str() {
        Some("text" | "image" | "audio") => json!({"type": "model_output", "content": [output]}),
        _ => output.clone(),
    }
}

/// A step, or a piece of a step's content.
fn block(block: Node) -> Vec<Part> {
    known_block(block).unwrap_or_else(|| vec![unknown(block)])
}

fn known_block(step: Node) -> Option<Vec<Part>> {
    let kind = step["type"].as_str()?;
    if let Some(tool) = kind.strip_suffix("_call") {
        let tool = name(&step["name"]).or_else(|| Some(tool.into()));
        return Some(vec![tool_call(
            step,
            &step["id"],
            tool,
            step.field("arguments"),
        )]);
    }
    if kind.ends_with("_result") {
        let link = CallLink {
            tool: name(&step["name"]),
            failed: step["is_error"] == true,
            ..answering(step, &step["call_id"])
        };
        return Some(tool_result(link, content(step.field("result"), block)));
    }
    let part = match kind {
        "user_input" | "model_output" | "system_input" => {
            return Some(content(step.field("content"), block));
        }
        "thought" => return Some(thought(step)),
        "text" => text(step.field("text"))?,
        "image" | "audio" | "video" | "document" => {
            let media_type = step["mime_type"].as_str().unwrap_or_default();
            media::inline(kind, media_type, step.field("data"))
                .or_else(|| media::linked(kind, step.field("uri")))?
        }
        _ => return None,
    };
    Some(vec![part])
}

fn thought(step: Node) -> Vec<Part> {
    let summary = step.field("summary").items();
    let mut parts: Vec<Part> = summary
        .filter_map(|piece| string(Form::Thinking, piece.field("text")))
        .collect();
    if parts.is_empty() {
        parts.extend(media::inline(
            "encrypted reasoning",
            "",
            step.field("signature"),
        ));
    }
    parts
}

/// Text and arguments arrive in fragments, which `finish_step` puts in their places.
fn add_delta(step: &mut Map<String, Value>, delta: &Value) {
    match delta["type"].as_str().unwrap_or_default() {
        "text" => append(step, "text", &delta["text"]),
        "thought_summary" => append(step, "text", &delta["content"]["text"]),
        "thought_signature" => append(step, "signature", &delta["signature"]),
        "arguments_delta" => append(step, "partial_json", &delta["arguments"]),
        _ if step.get("type").is_some_and(|kind| kind == "model_output") => {
            if let Value::Array(content) = step.entry("content").or_insert(json!([])) {
                content.push(delta.clone());
            }
        }
        _ => overlay(step, delta),
    }
}

fn finish_step(mut step: Map<String, Value>) -> Value {
    if let Some(Value::String(json)) = step.shift_remove("partial_json") {
        step.insert("arguments".into(), arguments(json));
    }
    let list = match step.get("type").and_then(Value::as_str) {
        Some("thought") => "summary",
        Some("model_output") => "content",
        _ => return step.into(),
    };
    if let Some(text) = step.shift_remove("text")
        && let Value::Array(pieces) = step.entry(list).or_insert(json!([]))
    {
        pieces.push(json!({"type": "text", "text": text}));
    }
    step.into()
}
