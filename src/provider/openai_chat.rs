//! OpenAI Chat Completions, which many other providers copy.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::recognise::{field_mentions, mentions};
use super::stream::{append, overlay};
use super::{
    Answer, Dialect, Field, Sign, content, count, definition, items, marked, media, name, role,
    tool_call, tool_result, unknown,
};
use crate::model::{CallLink, Form, Message, Part, Prompt, Role, Time, Usage};

pub struct OpenAiChat;

impl Dialect for OpenAiChat {
    fn name(&self) -> &'static str {
        Prompt::OPENAI_CHAT
    }

    fn shows(&self, sign: Sign) -> bool {
        match sign {
            Sign::Path(path) => path.ends_with("/chat/completions"),
            Sign::Fields(request) => {
                !request.has("system") && field_mentions(request, "tools", &["function"])
            }
            Sign::Response(body) => {
                body["choices"].is_array() || body["usage"]["prompt_tokens"].is_number()
            }
            Sign::Message(json) => mentions(
                json,
                &[
                    "tool_calls",
                    "tool_call_id",
                    "image_url",
                    "system",
                    "developer",
                ],
            ),
            Sign::Model(_) => false,
        }
    }

    fn field(&self, key: &str) -> Field {
        match key {
            "messages" => Field::Messages,
            "tools" | "functions" => Field::Tools,
            // Not part of this API, but gateways take it, and it must not hide among the settings.
            "system" => Field::System,
            _ => Field::Setting,
        }
    }

    fn system(&self, value: &Value) -> Vec<Part> {
        content(value, block)
    }

    fn tools(&self, value: &Value) -> Vec<Part> {
        let read = |tool: &Value| {
            let function = tool.get("function").or(tool.get("custom")).unwrap_or(tool);
            definition(tool, function, &function["parameters"])
        };
        items(value).iter().map(read).collect()
    }

    fn message(&self, value: &Value) -> Message {
        let role = role(&value["role"]);
        if role == Role::Tool {
            let id = name(&value["tool_call_id"]).unwrap_or_default();
            let link = CallLink {
                id,
                tool: name(&value["name"]),
                failed: false,
            };
            return Message::new(role, marked(value, tool_result(link, parts(value))));
        }
        Message {
            name: name(&value["name"]),
            ..Message::new(role, marked(value, parts(value)))
        }
    }

    fn join_stream(&self, events: Vec<Value>) -> Value {
        let mut body = Map::new();
        let mut choices: BTreeMap<u64, Choice> = BTreeMap::new();
        for event in &events {
            overlay(&mut body, event);
            for choice in items(&event["choices"]) {
                choices
                    .entry(choice["index"].as_u64().unwrap_or(0))
                    .or_default()
                    .add(choice);
            }
        }
        body.insert(
            "choices".into(),
            choices
                .into_iter()
                .map(|(index, choice)| choice.finish(index))
                .collect(),
        );
        body.into()
    }

    fn answer(&self, body: &Value) -> Answer {
        let usage = &body["usage"];
        let cached = count(&usage["prompt_tokens_details"]["cached_tokens"]);
        // Applications also log just the message, and Ollama answers with one.
        let alone = Some(body.get("message").unwrap_or(body))
            .filter(|message| message.get("content").is_some());
        let messages = items(&body["choices"])
            .iter()
            .map(|choice| &choice["message"])
            .chain(alone);
        Answer {
            parts: messages.flat_map(parts).collect(),
            usage: Usage {
                input: count(&usage["prompt_tokens"]).or(count(&usage["input_tokens"])),
                cached: cached.or(count(&usage["prompt_cache_hit_tokens"])),
                output: count(&usage["completion_tokens"]).or(count(&usage["output_tokens"])),
            },
            model: name(&body["model"]),
            time: Time::from_json(&body["created"]),
            stop: name(&body["choices"][0]["finish_reason"]),
        }
    }
}

fn parts(message: &Value) -> Vec<Part> {
    if !message.is_object() {
        return content(message, block);
    }
    let filled = |key: &str| message[key].as_str().filter(|text| !text.is_empty());
    let thinking = filled("reasoning_content").or(filled("reasoning"));
    let mut parts: Vec<Part> = thinking
        .map(|text| Part::new(Form::Thinking, text))
        .into_iter()
        .collect();
    parts.extend(content(&message["content"], block));
    parts.extend(filled("refusal").map(Part::text));
    for call in items(&message["tool_calls"]) {
        parts.push(match (call.get("function"), call.get("custom")) {
            (Some(function), _) => {
                tool_call(&call["id"], &function["name"], &function["arguments"])
            }
            (_, Some(custom)) => tool_call(&call["id"], &custom["name"], &custom["input"]),
            _ => unknown(call),
        });
    }
    if let Some(call) = message.get("function_call").filter(|call| call.is_object()) {
        parts.push(tool_call(&Value::Null, &call["name"], &call["arguments"]));
    }
    if parts.is_empty() && message.get("content").is_none() {
        parts.push(unknown(message));
    }
    parts
}

fn block(block: &Value) -> Vec<Part> {
    marked(
        block,
        vec![known_block(block).unwrap_or_else(|| unknown(block))],
    )
}

fn known_block(block: &Value) -> Option<Part> {
    Some(match block["type"].as_str().unwrap_or("text") {
        "text" => Part::text(block["text"].as_str()?),
        "refusal" => Part::text(block["refusal"].as_str()?),
        "image_url" => {
            let image = &block["image_url"];
            media::image(image["url"].as_str().or(image.as_str())?, &image["detail"])
        }
        "input_audio" => {
            let audio = &block["input_audio"];
            media::inline(
                "audio",
                audio["format"].as_str().unwrap_or_default(),
                audio["data"].as_str()?,
            )
        }
        "file" => media::linked(
            "file",
            block["file"]["file_data"]
                .as_str()
                .or(block["file"]["file_id"].as_str())?,
        ),
        _ => return None,
    })
}

/// One choice of a stream, as its deltas arrive.
#[derive(Default)]
struct Choice {
    message: Map<String, Value>,
    /// Each call's id and `function`, by index.
    calls: BTreeMap<u64, (Value, Map<String, Value>)>,
    legacy_call: Map<String, Value>,
    finish_reason: Value,
}

impl Choice {
    fn add(&mut self, choice: &Value) {
        let delta = &choice["delta"];
        for key in ["content", "refusal", "reasoning_content", "reasoning"] {
            append(&mut self.message, key, &delta[key]);
        }
        for call in items(&delta["tool_calls"]) {
            let (id, function) = self.calls.entry(self.index_of(call)).or_default();
            if id.is_null() {
                *id = call["id"].clone();
            }
            add_fragment(function, &call["function"]);
        }
        add_fragment(&mut self.legacy_call, &delta["function_call"]);
        if !choice["finish_reason"].is_null() {
            self.finish_reason = choice["finish_reason"].clone();
        }
    }

    /// Some providers leave the index out; a new id then starts a new call.
    fn index_of(&self, call: &Value) -> u64 {
        call["index"]
            .as_u64()
            .unwrap_or_else(|| match self.calls.last_key_value() {
                Some((last, (id, _))) => {
                    last.saturating_add(u64::from(call["id"].is_string() && call["id"] != *id))
                }
                None => 0,
            })
    }

    fn finish(mut self, index: u64) -> Value {
        self.message.insert("role".into(), "assistant".into());
        self.message.entry("content").or_insert(Value::Null);
        if !self.calls.is_empty() {
            let call = |(id, function)| json!({"id": id, "type": "function", "function": function});
            self.message.insert(
                "tool_calls".into(),
                self.calls.into_values().map(call).collect(),
            );
        }
        if !self.legacy_call.is_empty() {
            self.message
                .insert("function_call".into(), self.legacy_call.into());
        }
        json!({"index": index, "message": self.message, "finish_reason": self.finish_reason})
    }
}

fn add_fragment(function: &mut Map<String, Value>, fragment: &Value) {
    // The name comes whole, and some providers repeat it in every chunk.
    if let Some(name) = fragment["name"].as_str().filter(|name| !name.is_empty()) {
        function.insert("name".into(), name.into());
    }
    append(function, "arguments", &fragment["arguments"]);
}
