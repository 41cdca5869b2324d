//! OpenAI Responses. Messages, reasoning, calls and results are all items of one list.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::stream::{append, overlay};
use super::{
    Answer, Dialect, Field, Sign, content, count, definition, items, marked, media, name, role,
    tool_call, tool_result, unknown,
};
use crate::model::{CallLink, Form, Gaps, Json, Message, Part, Role, Time, Usage};

pub struct OpenAiResponses;

impl Dialect for OpenAiResponses {
    fn name(&self) -> &'static str {
        "openai-responses"
    }

    fn shows(&self, sign: Sign) -> bool {
        match sign {
            Sign::Response(body) => {
                body["output"].is_array()
                    || body["type"]
                        .as_str()
                        .is_some_and(|kind| kind.starts_with("response."))
            }
            _ => false,
        }
    }

    fn field(&self, key: &str) -> Field {
        match key {
            "instructions" => Field::System,
            "tools" => Field::Tools,
            "input" => Field::Messages,
            _ => Field::Setting,
        }
    }

    fn gaps(&self, request: &Json) -> Gaps {
        // `prompt` names a template that is stored with the provider.
        Gaps {
            system: request.has("prompt"),
            ..Gaps::default()
        }
    }

    fn system(&self, value: &Value) -> Vec<Part> {
        if value == "" {
            Vec::new()
        } else {
            content(value, block)
        }
    }

    fn tools(&self, value: &Value) -> Vec<Part> {
        let read = |tool: &Value| match tool["tools"].as_array() {
            Some(namespace) if !namespace.is_empty() => self.tools(&tool["tools"]),
            _ => vec![definition(tool, tool, &tool["parameters"])],
        };
        items(value).iter().flat_map(read).collect()
    }

    fn message(&self, item: &Value) -> Message {
        let link = || CallLink {
            id: name(&item["call_id"]).unwrap_or_default(),
            tool: None,
            failed: false,
        };
        match item["type"].as_str().unwrap_or("message") {
            _ if item.is_string() => Message::new(Role::User, content(item, block)),
            "message" if item.get("content").is_some() => {
                Message::new(role(&item["role"]), content(&item["content"], block))
            }
            "additional_tools" => Message::new(Role::System, self.tools(&item["tools"])),
            "reasoning" => Message::new(Role::Assistant, reasoning(item)),
            "compaction" => {
                Message::new(Role::Assistant, vec![encrypted("encrypted summary", item)])
            }
            kind if kind.ends_with("_call") => Message::new(Role::Assistant, call(kind, item)),
            kind if kind.ends_with("_output") => {
                let parts = match (item.get("output"), item.get("tools")) {
                    (Some(output), _) => content(output, block),
                    (_, Some(found)) => vec![Part::text(found.to_string())],
                    _ => vec![unknown(item)],
                };
                Message::new(Role::Tool, tool_result(link(), parts))
            }
            _ => Message::new(role(&item["role"]), vec![unknown(item)]),
        }
    }

    fn join_stream(&self, events: Vec<Value>) -> Value {
        let mut body = Map::new();
        let mut output: BTreeMap<u64, Map<String, Value>> = BTreeMap::new();
        let mut finished = 0;
        for event in &events {
            overlay(&mut body, &event["response"]);
            let index = event["output_index"].as_u64().unwrap_or(finished);
            match event["type"].as_str().unwrap_or_default() {
                "response.output_item.added" => {
                    overlay(output.entry(index).or_default(), &event["item"])
                }
                "response.output_item.done" => {
                    overlay(output.entry(index).or_default(), &event["item"]);
                    finished += 1;
                }
                "response.output_text.delta" => {
                    append(output.entry(index).or_default(), "content", &event["delta"])
                }
                "response.function_call_arguments.delta" => {
                    append(
                        output.entry(index).or_default(),
                        "arguments",
                        &event["delta"],
                    );
                }
                "error" => {
                    drop(body.insert("error".into(), event.get("error").unwrap_or(event).clone()))
                }
                _ => {}
            }
        }
        // The last event repeats the whole output, unless the stream was cut or the server saves itself that.
        if body
            .get("output")
            .is_none_or(|whole| items(whole).is_empty())
        {
            body.insert("output".into(), output.into_values().collect());
        }
        body.into()
    }

    fn answer(&self, body: &Value) -> Answer {
        let usage = &body["usage"];
        let parts = items(&body["output"])
            .iter()
            .flat_map(|item| self.message(item).parts);
        Answer {
            parts: parts.map(std::sync::Arc::unwrap_or_clone).collect(),
            usage: Usage {
                input: count(&usage["input_tokens"]),
                cached: count(&usage["input_tokens_details"]["cached_tokens"]),
                output: count(&usage["output_tokens"]),
            },
            model: name(&body["model"]),
            time: Time::from_json(&body["created_at"]),
            stop: name(&body["incomplete_details"]["reason"]).or_else(|| name(&body["status"])),
        }
    }
}

/// A call to one of the application's tools or, named by its type, to one of the provider's.
fn call(kind: &str, item: &Value) -> Vec<Part> {
    let tool = item
        .get("name")
        .cloned()
        .unwrap_or_else(|| json!(kind.trim_end_matches("_call")));
    let Some(arguments) = ["arguments", "input", "action", "queries", "code"]
        .iter()
        .find_map(|key| item.get(key))
    else {
        return vec![
            item["result"]
                .as_str()
                .map_or_else(|| unknown(item), |image| media::inline("image", "", image)),
        ];
    };
    let mut parts = vec![tool_call(&item["call_id"], &tool, arguments)];
    // A tool that the provider runs has its result in the same item.
    if let Some(result) = ["output", "results", "outputs"]
        .iter()
        .map(|key| &item[key])
        .find(|value| !value.is_null())
    {
        parts.extend(tool_result(
            CallLink {
                tool: name(&tool),
                ..CallLink::default()
            },
            content(result, block),
        ));
    }
    parts
}

fn reasoning(item: &Value) -> Vec<Part> {
    let texts = items(&item["summary"])
        .iter()
        .chain(items(&item["content"]))
        .filter_map(|part| part["text"].as_str());
    let parts: Vec<_> = texts.map(|text| Part::new(Form::Thinking, text)).collect();
    if parts.is_empty() {
        vec![encrypted("encrypted reasoning", item)]
    } else {
        parts
    }
}

fn encrypted(kind: &str, item: &Value) -> Part {
    media::inline(
        kind,
        "",
        item["encrypted_content"].as_str().unwrap_or_default(),
    )
}

fn block(block: &Value) -> Vec<Part> {
    marked(
        block,
        vec![known_block(block).unwrap_or_else(|| unknown(block))],
    )
}

fn known_block(block: &Value) -> Option<Part> {
    let link = |keys: &[&str]| keys.iter().find_map(|key| block[key].as_str());
    Some(match block["type"].as_str()? {
        "input_text" | "output_text" | "text" => Part::text(block["text"].as_str()?),
        "refusal" => Part::text(block["refusal"].as_str()?),
        "input_image" | "computer_screenshot" => {
            media::image(link(&["image_url", "file_id"])?, &block["detail"])
        }
        "input_file" => media::linked("file", link(&["file_data", "file_url", "file_id"])?),
        _ => return None,
    })
}
