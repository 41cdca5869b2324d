//! OpenAI Chat Completions, which many other providers copy.

mod streamed;

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::LONGEST_TOOL_NAME;
use crate::model::{CallLink, Effect, Form, Json, Message, Part, Prompt, Role, SchemaPlace, Time};
use crate::provider::api::{Grammar, Spec};
use crate::provider::node::Node;
use crate::provider::parts::{
    answering, content, definition, marked, or_unknown, string, text, tool_call, tool_result,
    unknown,
};
use crate::provider::recognise::{field_mentions, mentions};
use crate::provider::rules::{self, Submitted, Violation};
use crate::provider::serving::with;
use crate::provider::stream::overlay;
use crate::provider::values::{error_message, items, name, raw_field, role};
use crate::provider::wire::Wire;
use crate::provider::{Answer, Api, Choice, Sign, media};
use streamed::StreamedChoice;

pub struct OpenAiChat;

const SPEC: Spec = Spec {
    name: Prompt::OPENAI_CHAT,
    // `system` is not part of this API, but gateways take it, and it must not hide among the settings.
    prompt_fields: [&["system"], &["tools", "functions"], &["messages"]],
    history_fields: &[],
    wire: WIRE,
    grammar: GRAMMAR,
    endpoint: Some(&super::sending::CHAT),
    cache_rules: Some(&super::CACHE),
    schema_places: &[
        SchemaPlace::new("response_format", "", "/json_schema/schema"),
        // As llama.cpp takes it.
        SchemaPlace::new("response_format", "", "/schema").outside_the_prompt(),
    ],
    known_fields: "tool_call_id finish_reason native_finish_reason detail format refusal \
        annotations logprobs system_fingerprint obfuscation provider prompt_cache_breakpoint \
        filename audio function_call reasoning reasoning_details signature content_filter_results \
        prompt_filter_results moderation modalities prediction prompt_cache_key \
        prompt_cache_options prompt_cache_retention stop reasoning_effort response_format \
        safety_identifier stream_options verbosity options web_search_options created_at \
        done_reason keep_alive x_groq is_error",
};

const WIRE: Wire = Wire {
    calls: &["/completions"],
    common_calls: &["/invocations"],
    other_jobs: &["/embeddings", "/moderations", "/speech"],
    lookups: &["/models", "/rerank", "/embed"],
    headers: &["openai-beta", "api-version"],
    last_event: r"(?m:^data: ?\[DONE\])",
    cut: "length model_length insufficient_system_resource",
    withheld: "content_filter sensitive",
    ..Wire::BARE
};

const GRAMMAR: Grammar = Grammar {
    required: &["file_data", "file_id", "filename"],
    tool_choice: &["tool_choice", "function_call"],
    tool_settings: &["parallel_tool_calls"],
    ..Grammar::USUAL
};

impl Api for OpenAiChat {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn shows(&self, sign: Sign) -> bool {
        match sign {
            Sign::Path(path) => path.ends_with("/chat/completions"),
            Sign::Fields(request) => {
                !request.has("system") && field_mentions(request, "tools", &["function"])
            }
            Sign::Response(body) => {
                (body["choices"].is_array() && !body["choices"][0].is_string())
                    || (body["usage"]["prompt_tokens"].is_number() && !body["output"].is_array())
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

    fn system(&self, field: Node) -> Vec<Part> {
        content(field, block)
    }

    fn tools(&self, field: Node) -> Vec<Part> {
        let read = |tool: Node| {
            let function = tool.field("function").or(tool.field("custom")).or(tool);
            definition(tool, function, function.field("parameters"))
        };
        field.items().map(read).collect()
    }

    fn message(&self, item: Node) -> Message {
        let role = role(&item["role"]);
        if role == Role::Tool
            || (role != Role::Assistant
                && item["tool_call_id"]
                    .as_str()
                    .is_some_and(|id| !id.is_empty()))
        {
            let link = CallLink {
                tool: name(&item["name"]),
                // Not part of this API, but rebuilt requests have no other place for it.
                failed: item["is_error"] == true,
                ..answering(item, &item["tool_call_id"])
            };
            return Message::new(Role::Tool, marked(item, tool_result(link, parts(item))));
        }
        // A spoken reply is sent back by its id alone.
        let is_reference = item["audio"]["id"].is_string() && item["audio"]["transcript"].is_null();
        Message {
            effect: is_reference.then_some(Effect::RefersElsewhere),
            name: name(&item["name"]),
            ..Message::new(role, marked(item, parts(item)))
        }
    }

    fn join_stream(&self, events: &[Value]) -> Value {
        let mut body = Map::new();
        let mut choices: BTreeMap<u64, StreamedChoice> = BTreeMap::new();
        for event in events {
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

    fn as_events(&self, body: Value) -> Vec<Value> {
        super::events::of_chat(&body)
    }

    fn as_whole(&self, body: Value) -> Value {
        with(&body, json!({"object": "chat.completion"}))
    }

    fn response(&self, body: Node) -> Answer {
        // Groq ends a stream with the usage in a field of its own.
        let usage = match &body["usage"] {
            Value::Null => &body["x_groq"]["usage"],
            usage => usage,
        };
        let read = |choice: Node| Choice {
            parts: parts(choice.field("message").or(choice.field("text"))),
            stop: name(&choice["finish_reason"]),
        };
        let mut choices: Vec<Choice> = body.field("choices").items().map(read).collect();
        // Applications also log just the message, and Ollama answers with one.
        let alone = body.field("message").or(body);
        let is_message = alone.field("content").exists() || alone.field("tool_calls").exists();
        if choices.is_empty() && is_message {
            choices.push(Choice {
                parts: parts(alone),
                stop: None,
            });
        }
        Answer {
            usage: super::usage(usage),
            model: name(&body["model"]),
            time: Time::from_json(&body["created"]),
            error: failure(&body),
            is_refusal: (body["choices"][0]["message"]["refusal"].as_str())
                .is_some_and(|words| !words.is_empty()),
            ..Answer::of_choices(choices)
        }
    }

    fn keeps_thinking(&self, request: &Json) -> Option<bool> {
        /// Qwen's switch.
        const PRESERVE: &str = "preserve_thinking";
        let in_template = || request.field::<Value>("chat_template_kwargs")?[PRESERVE].as_bool();
        let is_deepseek = raw_field(request, "model").contains("deepseek");
        let said = request.field(PRESERVE).or_else(in_template);
        said.or((is_deepseek && request.has("tools")).then_some(true))
    }

    fn violations(&self, request: &Submitted) -> Vec<Violation> {
        let mut all = Vec::from_iter(lost_reasoning(request));
        // Servers that copy this API accept more than OpenAI does.
        if request.model.starts_with("gpt-") || request.was_refused_for("tool") {
            all.extend(rules::late_result(request.prompt));
            all.extend(rules::bad_tool_name(request.prompt, LONGEST_TOOL_NAME));
            all.extend(too_many_tools(request.prompt));
        }
        if request.was_refused_for("empty") {
            all.extend(rules::empty_block(request.prompt, str::is_empty));
        }
        if request.was_refused_for("cache_control") {
            all.extend(rules::too_many_cache_markers(request.prompt, 4));
        }
        all
    }

    fn text_message(&self, role: Role, text: &str) -> Option<Value> {
        (role != Role::Tool).then(|| json!({"role": role, "content": text}))
    }

    fn system_field(&self, _text: &str) -> Option<(&'static str, Value)> {
        None
    }
}

/// DeepSeek's and Moonshot's thinking models want their reasoning back while they call tools.
fn lost_reasoning(request: &Submitted) -> Option<Violation> {
    let thinks = ["deepseek-reasoner", "kimi-k2-thinking"].contains(&request.model);
    if !thinks && !request.was_refused_for("reasoning_content") {
        return None;
    }
    let mut calls = rules::calls_in_progress(request.prompt);
    let (number, _) =
        calls.find(|(_, message)| !rules::has_word(message, &["reasoning_content"]))?;
    Some(rules::without_reasoning(number, "reasoning_content"))
}

fn too_many_tools(prompt: &Prompt) -> Option<Violation> {
    const MOST: usize = 128;
    let count = prompt.tools().count();
    (count > MOST).then(|| Violation {
        at: None,
        problem: format!("{count} tools are offered, and {MOST} are allowed"),
        advice: "offer only those that the task needs",
    })
}

/// OpenRouter puts an error into the choice, and vLLM sends one in place of a chunk.
fn failure(body: &Value) -> Option<String> {
    if body["object"] == "error" {
        return error_message(&body["message"]);
    }
    error_message(&body["choices"][0]["error"])
}

/// Reasoning as a list of blocks, which is how OpenRouter and LiteLLM take it back.
fn listed_thoughts(message: Node) -> impl Iterator<Item = Part> {
    let blocks = message.first_of(&["reasoning_details", "thinking_blocks"]);
    let texts = blocks
        .items()
        .map(|block| block.first_of(&["text", "summary", "thinking"]));
    texts.filter_map(|text| string(Form::Thinking, text))
}

fn parts(message: Node) -> Vec<Part> {
    if !message.is_object() {
        return content(message, block);
    }
    let filled = |form: Form, key: &str| {
        string(form, message.field(key)).filter(|part| !part.text.is_empty())
    };
    let thinking =
        filled(Form::Thinking, "reasoning_content").or_else(|| filled(Form::Thinking, "reasoning"));
    let mut parts = Vec::with_capacity(4);
    parts.extend(thinking);
    if parts.is_empty() {
        parts.extend(listed_thoughts(message));
    }
    parts.extend(content(message.field("content"), block));
    parts.extend(filled(Form::Text, "refusal"));
    parts.extend(message.field("tool_calls").items().map(call));
    let legacy = message.field("function_call");
    if legacy.is_object() {
        let arguments = legacy.field("arguments");
        parts.push(tool_call(
            legacy,
            &Value::Null,
            name(&legacy["name"]),
            arguments,
        ));
    }
    if parts.is_empty() && !message.field("content").exists() {
        parts.push(unknown(message));
    }
    let audio = message.field("audio");
    let spoken = [
        media::inline("audio", "", audio.field("data")),
        text(audio.field("transcript")),
    ];
    parts.extend(spoken.into_iter().flatten());
    parts
}

fn call(call: Node) -> Part {
    for (kind, arguments) in [("function", "arguments"), ("custom", "input")] {
        let tool = call.field(kind);
        if tool.exists() {
            return tool_call(
                call,
                &call["id"],
                name(&tool["name"]),
                tool.field(arguments),
            );
        }
    }
    unknown(call)
}

fn block(block: Node) -> Vec<Part> {
    // Mistral's reasoning is a list of text blocks.
    if block["type"] == "thinking" && block["thinking"].is_array() {
        let texts = block.field("thinking").items();
        let thoughts = texts.filter_map(|text| string(Form::Thinking, text.field("text")));
        return marked(block, or_unknown(block, thoughts.collect()));
    }
    let part = known_block(block).unwrap_or_else(|| unknown(block));
    // The model is told a file's name.
    let file_name = text(block.field("file").field("filename"));
    marked(block, file_name.into_iter().chain([part]).collect())
}

fn known_block(block: Node) -> Option<Part> {
    match block["type"].as_str().unwrap_or("text") {
        kind @ ("text" | "refusal") => text(block.field(kind)),
        "image_url" => {
            let image = block.field("image_url");
            media::image(image.field("url").or(image), &image["detail"])
        }
        "input_audio" => {
            let audio = block.field("input_audio");
            let format = audio["format"].as_str().unwrap_or_default();
            media::inline("audio", format, audio.field("data"))
        }
        "file" => media::linked(
            "file",
            block.field("file").first_of(&["file_data", "file_id"]),
        ),
        _ => None,
    }
}
