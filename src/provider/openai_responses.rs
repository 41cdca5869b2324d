//! OpenAI Responses. Messages, reasoning, calls and results are all items of one list.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::api::Grammar;
use super::node::Node;
use super::parts::{
    answering, content, data, definition, marked, string, text, tool_call, tool_result, unknown,
};
use super::stream::{append, overlay};
use super::values::{count, items, name, role};
use super::{Answer, Api, Field, Sign, media};
use crate::model::{CallLink, Form, Gaps, Json, Message, Part, Role, Time, Usage};

pub struct OpenAiResponses;

const GRAMMAR: Grammar = Grammar {
    model_field: Some("model"),
    blocks_field: "content",
    required: &["summary"],
    tool_choice: &["tool_choice"],
    tool_settings: &[],
    empty_result: r#""""#,
    cache_point: None,
    alternates: false,
    calls_need_tools: false,
};

impl Api for OpenAiResponses {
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

    fn system(&self, field: Node) -> Vec<Part> {
        if field.string() == Some("") {
            Vec::new()
        } else {
            content(field, block)
        }
    }

    fn tools(&self, field: Node) -> Vec<Part> {
        let read = |tool: Node| {
            if items(&tool["tools"]).is_empty() {
                vec![definition(tool, tool, tool.field("parameters"))]
            } else {
                self.tools(tool.field("tools"))
            }
        };
        field.items().flat_map(read).collect()
    }

    fn message(&self, item: Node) -> Message {
        if item.is_string() {
            return Message::new(Role::User, vec![data(item)]);
        }
        match item["type"].as_str().unwrap_or("message") {
            "message" if item.field("content").exists() => {
                Message::new(role(&item["role"]), content(item.field("content"), block))
            }
            "additional_tools" => Message::new(Role::System, self.tools(item.field("tools"))),
            "reasoning" => Message::new(Role::Assistant, reasoning(item)),
            "compaction" => {
                Message::new(Role::Assistant, vec![encrypted("encrypted summary", item)])
            }
            kind if kind.ends_with("_call") => Message::new(Role::Assistant, call(kind, item)),
            kind if kind.ends_with("_output") => Message::new(Role::Tool, output(item)),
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
                    body.insert("error".into(), event.get("error").unwrap_or(event).clone());
                }
                _ => {}
            }
        }
        // The last event repeats the whole output, unless the stream was cut or the server
        // leaves it out.
        if body
            .get("output")
            .is_none_or(|whole| items(whole).is_empty())
        {
            body.insert("output".into(), output.into_values().collect());
        }
        body.into()
    }

    fn response(&self, body: Node) -> Answer {
        let usage = &body["usage"];
        let parts = body
            .field("output")
            .items()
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

    fn grammar(&self) -> &'static Grammar {
        &GRAMMAR
    }

    fn text_message(&self, role: Role, text: &str) -> Option<Value> {
        (role != Role::Tool).then(|| json!({"role": role, "content": text}))
    }

    fn system_field(&self, text: &str) -> Option<(&'static str, Value)> {
        Some(("instructions", text.into()))
    }
}

/// A call to one of the application's tools or, named by its type, to one of the provider's.
fn call(kind: &str, item: Node) -> Vec<Part> {
    let tool = name(&item["name"]).or_else(|| Some(kind.trim_end_matches("_call").into()));
    let arguments = ["arguments", "input", "action", "queries", "code"].map(|key| item.field(key));
    let Some(arguments) = arguments.into_iter().find(|field| field.exists()) else {
        let image = media::inline("image", "", item.field("result"));
        return vec![image.unwrap_or_else(|| unknown(item))];
    };
    let mut parts = vec![tool_call(item, &item["call_id"], tool.clone(), arguments)];
    // A tool that the provider runs has its result in the same item.
    let result = item.first_of(&["output", "results", "outputs"]);
    if result.exists() {
        let link = CallLink {
            tool,
            ..answering(item, &Value::Null)
        };
        parts.extend(tool_result(link, content(result, block)));
    }
    parts
}

fn output(item: Node) -> Vec<Part> {
    let parts = if item.field("output").exists() {
        content(item.field("output"), block)
    } else if item.field("tools").exists() {
        vec![data(item.field("tools"))]
    } else {
        vec![unknown(item)]
    };
    tool_result(answering(item, &item["call_id"]), parts)
}

fn reasoning(item: Node) -> Vec<Part> {
    let blocks = item
        .field("summary")
        .items()
        .chain(item.field("content").items());
    let parts: Vec<Part> = blocks
        .filter_map(|block| string(Form::Thinking, block.field("text")))
        .collect();
    if parts.is_empty() {
        vec![encrypted("encrypted reasoning", item)]
    } else {
        parts
    }
}

fn encrypted(kind: &str, item: Node) -> Part {
    let data = item.field("encrypted_content");
    media::of_base64(kind, "", data.string().unwrap_or_default()).at(data.or(item).position())
}

fn block(block: Node) -> Vec<Part> {
    let part = known_block(block).unwrap_or_else(|| unknown(block));
    marked(block, vec![part])
}

fn known_block(block: Node) -> Option<Part> {
    match block["type"].as_str()? {
        "input_text" | "output_text" | "text" => text(block.field("text")),
        "refusal" => text(block.field("refusal")),
        "input_image" | "computer_screenshot" => {
            media::image(block.first_of(&["image_url", "file_id"]), &block["detail"])
        }
        "input_file" => media::linked(
            "file",
            block.first_of(&["file_data", "file_url", "file_id"]),
        ),
        _ => None,
    }
}
