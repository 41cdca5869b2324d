//! Gemini's `generateContent`. The REST API spells its keys in camelCase, and the SDKs in snake_case.

use serde_json::{Map, Value, json};

use super::stream::overlay;
use super::{
    Answer, Dialect, Field, Sign, content, count, definition, first_key, items, media, name, role,
    text_or_json, tool_call, tool_result, unknown,
};
use crate::model::{CallLink, Form, Gaps, Json, Message, Part, Time, Usage};

pub struct Gemini;

impl Dialect for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn shows(&self, sign: Sign) -> bool {
        let Sign::Response(body) = sign else {
            return false;
        };
        ["candidates", "usageMetadata", "promptFeedback"]
            .iter()
            .any(|key| !get(unwrapped(body), key).is_null())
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

    fn system(&self, value: &Value) -> Vec<Part> {
        content(value.get("parts").unwrap_or(value), block)
    }

    fn tools(&self, value: &Value) -> Vec<Part> {
        let function = |tool: &Value| {
            let schema = Some(get(tool, "parametersJsonSchema")).filter(|schema| !schema.is_null());
            definition(tool, tool, schema.unwrap_or(&tool["parameters"]))
        };
        let read = |tool: &Value| match get(tool, "functionDeclarations") {
            Value::Array(functions) => functions.iter().map(function).collect(),
            // One of Google's own, such as `{"googleSearch": {}}`.
            _ => vec![definition(
                tool,
                &json!({"name": first_key(tool)}),
                &Value::Null,
            )],
        };
        value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice)
            .iter()
            .flat_map(read)
            .collect()
    }

    fn message(&self, value: &Value) -> Message {
        Message::new(role(&value["role"]), self.system(value))
    }

    fn join_stream(&self, events: Vec<Value>) -> Value {
        let (mut body, mut candidate) = (Map::new(), Map::new());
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

    fn answer(&self, body: &Value) -> Answer {
        let body = unwrapped(body);
        // The Agent Development Kit logs the one candidate and the usage side by side.
        let candidates = body["candidates"]
            .as_array()
            .map_or(std::slice::from_ref(body), Vec::as_slice);
        let usage = get(body, "usageMetadata");
        let finish = candidates
            .first()
            .and_then(|first| name(get(first, "finishReason")));
        Answer {
            parts: candidates
                .iter()
                .flat_map(|candidate| content(&candidate["content"]["parts"], block))
                .collect(),
            usage: Usage {
                input: count(get(usage, "promptTokenCount")),
                cached: count(get(usage, "cachedContentTokenCount")),
                output: count(get(usage, "candidatesTokenCount")),
            },
            model: name(get(body, "modelVersion")),
            time: Time::from_json(get(body, "createTime")),
            stop: finish.or_else(|| name(get(get(body, "promptFeedback"), "blockReason"))),
        }
    }
}

/// Gemini CLI's own endpoint wraps each response.
fn unwrapped(body: &Value) -> &Value {
    body.get("response").unwrap_or(body)
}

/// A field under either spelling.
fn get<'a>(object: &'a Value, camel_case: &str) -> &'a Value {
    let same = |key: &str| {
        key.bytes()
            .filter(|byte| *byte != b'_')
            .eq(camel_case.bytes().map(|b| b.to_ascii_lowercase()))
    };
    let in_snake_case = || {
        object
            .as_object()?
            .iter()
            .find(|(key, _)| same(key))
            .map(|(_, value)| value)
    };
    object
        .get(camel_case)
        .or_else(in_snake_case)
        .unwrap_or(&Value::Null)
}

fn block(part: &Value) -> Vec<Part> {
    known_block(part).unwrap_or_else(|| vec![unknown(part)])
}

fn known_block(part: &Value) -> Option<Vec<Part>> {
    if let Some(text) = part["text"].as_str() {
        return Some(vec![Part::new(
            if part["thought"] == true {
                Form::Thinking
            } else {
                Form::Text
            },
            text,
        )]);
    }
    let [call, result, inline, file] =
        ["functionCall", "functionResponse", "inlineData", "fileData"].map(|key| get(part, key));
    if call.is_object() {
        return Some(vec![tool_call(&call["id"], &call["name"], &call["args"])]);
    }
    if result.is_object() {
        let link = CallLink {
            id: name(&result["id"]).unwrap_or_default(),
            tool: name(&result["name"]),
            failed: false,
        };
        let parts = [Part::text(text_or_json(&result["response"]))]
            .into_iter()
            .chain(content(&result["parts"], block));
        return Some(tool_result(link, parts.collect()));
    }
    let media_type = [inline, file]
        .iter()
        .find_map(|data| get(data, "mimeType").as_str())
        .unwrap_or_default();
    let kind = media::kind_of(media_type);
    let inline = inline["data"]
        .as_str()
        .map(|data| media::inline(kind, media_type, data));
    Some(vec![inline.or_else(|| {
        Some(media::linked(kind, get(file, "fileUri").as_str()?))
    })?])
}
