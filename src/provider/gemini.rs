//! Gemini's `generateContent`. The REST API spells its keys in camelCase, and the SDKs in snake_case.

use serde_json::{Map, Value, json};

use super::api::Grammar;
use super::node::Node;
use super::parts::{
    answering, content, data, definition, named_definition, string, tool_call, tool_result, unknown,
};
use super::stream::overlay;
use super::values::{count, first_key, items, name, role};
use super::{Answer, Api, Field, Sign, media};
use crate::model::{CallLink, Form, Gaps, Json, Message, Name, Part, Role, Time, Usage};

pub struct Gemini;

const GRAMMAR: Grammar = Grammar {
    model_field: None,
    blocks_field: "parts",
    required: &["response"],
    tool_choice: &["toolConfig", "tool_config"],
    tool_settings: &[],
    empty_result: "{}",
    cache_point: None,
    alternates: true,
    calls_need_tools: false,
};

impl Api for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn shows(&self, sign: Sign) -> bool {
        let Sign::Response(body) = sign else {
            return false;
        };
        let keys = [
            "candidates",
            "usageMetadata",
            "usage_metadata",
            "promptFeedback",
            "prompt_feedback",
        ];
        keys.iter().any(|key| !unwrapped(body)[key].is_null())
    }

    fn field(&self, key: &str) -> Field {
        match key {
            "systemInstruction" | "system_instruction" => Field::System,
            "tools" => Field::Tools,
            "contents" => Field::Messages,
            _ => Field::Setting,
        }
    }

    fn gaps(&self, request: &Json) -> Gaps {
        let cached = request.has("cachedContent") || request.has("cached_content");
        Gaps {
            system: cached,
            tools: cached,
            history: cached,
        }
    }

    fn system(&self, field: Node) -> Vec<Part> {
        content(field.field("parts").or(field), block)
    }

    fn tools(&self, field: Node) -> Vec<Part> {
        field.one_or_many().into_iter().flat_map(tool).collect()
    }

    fn message(&self, item: Node) -> Message {
        Message::new(role(&item["role"]), self.system(item))
    }

    fn join_stream(&self, events: Vec<Value>) -> Value {
        let mut body = Map::new();
        let mut candidate = Map::new();
        let mut parts: Vec<Value> = Vec::new();
        for event in events.iter().map(unwrapped) {
            overlay(&mut body, event);
            overlay(&mut candidate, &event["candidates"][0]);
            for part in items(&event["candidates"][0]["content"]["parts"]) {
                let open = parts
                    .last_mut()
                    .filter(|last| last["thought"] == part["thought"]);
                match (
                    open.and_then(|last| last.get_mut("text")),
                    part["text"].as_str(),
                ) {
                    (Some(Value::String(text)), Some(more)) => text.push_str(more),
                    (_, Some("")) => {}
                    _ => parts.push(part.clone()),
                }
            }
        }
        candidate.insert("content".into(), json!({"role": "model", "parts": parts}));
        body.insert("candidates".into(), json!([candidate]));
        body.into()
    }

    fn response(&self, body: Node) -> Answer {
        let body = body.field("response").or(body);
        // The Agent Development Kit logs the one candidate and the usage side by side.
        let candidates = if body["candidates"].is_array() {
            body.field("candidates").items().collect()
        } else {
            vec![body]
        };
        let usage = get(body, "usageMetadata");
        let finish = candidates
            .first()
            .and_then(|first| name(&get(*first, "finishReason")));
        Answer {
            parts: candidates
                .iter()
                .flat_map(|candidate| content(candidate.field("content").field("parts"), block))
                .collect(),
            usage: Usage {
                input: count(&get(usage, "promptTokenCount")),
                cached: count(&get(usage, "cachedContentTokenCount")),
                output: count(&get(usage, "candidatesTokenCount")),
            },
            model: name(&get(body, "modelVersion")),
            time: Time::from_json(&get(body, "createTime")),
            stop: finish.or_else(|| name(&get(get(body, "promptFeedback"), "blockReason"))),
        }
    }

    fn grammar(&self) -> &'static Grammar {
        &GRAMMAR
    }

    fn text_message(&self, role: Role, text: &str) -> Option<Value> {
        let role = match role {
            Role::User => "user",
            Role::Assistant => "model",
            _ => return None,
        };
        Some(json!({"role": role, "parts": [{"text": text}]}))
    }

    fn system_field(&self, text: &str) -> Option<(&'static str, Value)> {
        Some(("systemInstruction", json!({"parts": [{"text": text}]})))
    }
}

/// Gemini CLI's own endpoint wraps each response.
fn unwrapped(body: &Value) -> &Value {
    body.get("response").unwrap_or(body)
}

/// A field under either spelling.
fn get<'a>(object: Node<'a>, camel_case: &str) -> Node<'a> {
    let is_snake_case = |key: &str| {
        let letters = key.bytes().filter(|byte| *byte != b'_');
        letters.eq(camel_case.bytes().map(|byte| byte.to_ascii_lowercase()))
    };
    object
        .field(camel_case)
        .or(object.field_where(is_snake_case))
}

/// An entry of `tools`: a list of functions, or one of Google's own, such as `{"googleSearch": {}}`.
fn tool(tool: Node) -> Vec<Part> {
    let functions = get(tool, "functionDeclarations");
    if !functions.is_array() {
        let name = first_key(&tool).map(Name::from);
        return vec![named_definition(name, tool, tool, tool.field("parameters"))];
    }
    let read = |function: Node| {
        let schema = get(function, "parametersJsonSchema");
        if schema.is_null() {
            definition(function, function, function.field("parameters"))
        } else {
            definition(function, function, schema)
        }
    };
    functions.items().map(read).collect()
}

fn block(part: Node) -> Vec<Part> {
    known_block(part).unwrap_or_else(|| vec![unknown(part)])
}

fn known_block(part: Node) -> Option<Vec<Part>> {
    let form = if part["thought"] == true {
        Form::Thinking
    } else {
        Form::Text
    };
    if let Some(text) = string(form, part.field("text")) {
        return Some(vec![text]);
    }
    let call = get(part, "functionCall");
    if call.is_object() {
        return Some(vec![tool_call(
            call,
            &call["id"],
            name(&call["name"]),
            call.field("args"),
        )]);
    }
    let result = get(part, "functionResponse");
    if result.is_object() {
        let link = CallLink {
            tool: name(&result["name"]),
            ..answering(result, &result["id"])
        };
        let mut parts = vec![data(result.field("response"))];
        parts.extend(content(result.field("parts"), block));
        return Some(tool_result(link, parts));
    }
    let inline = get(part, "inlineData");
    let file = get(part, "fileData");
    let media_type = get(inline, "mimeType")
        .string()
        .or(get(file, "mimeType").string());
    let media_type = media_type.unwrap_or_default();
    let kind = media::kind_of(media_type);
    let media = media::inline(kind, media_type, inline.field("data"))
        .or_else(|| media::linked(kind, get(file, "fileUri")))?;
    Some(vec![media])
}
