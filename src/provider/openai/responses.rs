//! OpenAI Responses. Messages, reasoning, calls and results are all items of one list.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::model::{
    CallLink, Effect, Form, Gaps, Injected, Json, Message, Name, Part, PartAt, Role, SchemaPlace,
    Time, Trust,
};
use crate::provider::api::{Grammar, Spec};
use crate::provider::node::Node;
use crate::provider::parts::{
    RESULT_FIELDS, answering, content, data, definition, marked, or_unknown, string, text,
    tool_call, tool_result, unknown,
};
use crate::provider::rules::{self, Submitted, Violation};
use crate::provider::stream::{append, overlay};
use crate::provider::values::{items, name, role};
use crate::provider::wire::Wire;
use crate::provider::{Answer, Api, Continuation, Sign, media};

pub struct OpenAiResponses;

const SPEC: Spec = Spec {
    name: "openai-responses",
    prompt_fields: [&["instructions"], &["tools"], &["input"]],
    history_fields: &["conversation", "previous_response_id"],
    wire: WIRE,
    grammar: GRAMMAR,
    endpoint: Some(&super::sending::RESPONSES),
    cache_rules: None,
    schema_places: &[SchemaPlace::new("text", "/format", "/schema")],
    known_fields: "call_id annotations logprobs encrypted_content summary phase namespace caller \
        detail server_label approval_request_id container_id execution fingerprint filename format \
        prompt_cache_breakpoint output incomplete_details instructions tools input prompt \
        previous_response_id conversation reasoning truncation include prompt_cache_key \
        prompt_cache_options prompt_cache_retention safety_identifier context_management billing \
        moderation output_text content_filters stream_options client_metadata background size \
        quality output_format internal_chat_message_metadata_passthrough",
};

const WIRE: Wire = Wire {
    calls: &["/responses", "/responses/compact"],
    other_jobs: &["/input_tokens"],
    lookups: &["/conversations", "/search"],
    last_event: r#""response\.(completed|incomplete|failed)""#,
    cut: "max_output_tokens max_messages incomplete cancelled",
    pending: "queued in_progress",
    ..Wire::BARE
};

const GRAMMAR: Grammar = Grammar {
    required: &[
        "summary",
        "tools",
        "description",
        "file_data",
        "file_url",
        "file_id",
        "filename",
    ],
    tool_choice: &["tool_choice"],
    ..Grammar::USUAL
};

impl Api for OpenAiResponses {
    fn spec(&self) -> &'static Spec {
        &SPEC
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
                let mut parts = self.tools(tool.field("tools"));
                parts.extend(namespace_description(tool));
                parts
            }
        };
        field.items().flat_map(read).collect()
    }

    fn message(&self, item: Node) -> Message {
        if item.is_string() {
            return Message::new(Role::User, vec![data(item)]);
        }
        if self.reference(&item).is_some() {
            return Message {
                effect: Some(Effect::RefersElsewhere),
                ..Message::new(Role::User, vec![unknown(item)])
            };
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
            "program" => {
                let call = tool_call(
                    item,
                    &item["call_id"],
                    Some("program".into()),
                    item.field("code"),
                );
                Message::new(Role::Assistant, vec![call])
            }
            "mcp_list_tools" => Message::new(Role::Tool, vec![unknown(item)]),
            "mcp_approval_request" => Message::new(Role::Assistant, vec![unknown(item)]),
            kind if kind.ends_with("_call") => Message::new(Role::Assistant, call(kind, item)),
            kind if kind.ends_with("_output") => Message::new(Role::Tool, output(item)),
            _ => Message::new(role(&item["role"]), vec![unknown(item)]),
        }
    }

    fn join_stream(&self, events: &[Value]) -> Value {
        let mut body = Map::new();
        let mut output: BTreeMap<u64, Map<String, Value>> = BTreeMap::new();
        let mut finished = 0;
        for event in events {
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
                "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                    add_thought(output.entry(index).or_default(), event)
                }
                kind if let Some(key) = continued_field(kind) => {
                    append(output.entry(index).or_default(), key, &event["delta"])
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

    fn as_events(&self, body: Value) -> Vec<Value> {
        super::events::of_response(&body)
    }

    fn response(&self, body: Node) -> Answer {
        let parts = body
            .field("output")
            .items()
            .flat_map(|item| self.message(item).parts);
        Answer {
            parts: parts.map(std::sync::Arc::unwrap_or_clone).collect(),
            usage: super::usage(&body["usage"]),
            model: name(&body["model"]),
            time: Time::from_json(&body["created_at"]),
            stop: name(&body["incomplete_details"]["reason"]).or_else(|| name(&body["status"])),
            is_refusal: (items(&body["output"]).iter())
                .flat_map(|item| items(&item["content"]))
                .any(|block| block["type"] == "refusal"),
            ..Answer::default()
        }
    }

    fn continuation(&self, request: &Json, response: &Value) -> Option<Continuation> {
        let conversation = request.field::<Value>("conversation").unwrap_or_default();
        let conversation = name(conversation.get("id").unwrap_or(&conversation));
        let mut stored_prompt = Vec::new();
        if request.has("prompt") && !request.has("instructions") {
            match &response["instructions"] {
                Value::String(text) => {
                    stored_prompt.extend(self.text_message(Role::Developer, text))
                }
                messages => stored_prompt.extend_from_slice(items(messages)),
            }
        }
        Some(Continuation {
            previous: request
                .field::<Name>("previous_response_id")
                .filter(|id| !id.is_empty())
                .or(conversation.clone()),
            names: name(&response["id"])
                .into_iter()
                .chain(conversation)
                .collect(),
            output: items(&response["output"]).to_vec(),
            stored_prompt,
        })
    }

    fn reference<'a>(&self, item: &'a Value) -> Option<&'a str> {
        let is_only_an_id =
            item["type"].is_null() && item["content"].is_null() && item["role"].is_null();
        if item["type"] == "item_reference" || is_only_an_id {
            item["id"].as_str()
        } else {
            None
        }
    }

    fn keeps_thinking(&self, request: &Json) -> Option<bool> {
        match request.field::<Value>("reasoning")?["context"].as_str()? {
            "all_turns" => Some(true),
            "current_turn" => Some(false),
            _ => None,
        }
    }

    fn violations(&self, request: &Submitted) -> Vec<Violation> {
        let mut all = Vec::from_iter(reasoning_alone(request));
        // Tools of different namespaces can share a name.
        if request.was_refused_for("name") {
            all.extend(rules::bad_tool_name(
                request.prompt,
                super::LONGEST_TOOL_NAME,
            ));
        }
        if request.was_refused_for("required 'reasoning' item") {
            let messages = &request.prompt.messages;
            let mut calls = rules::calls_in_progress(request.prompt);
            let bare = calls
                .find(|(number, _)| *number == 0 || messages[number - 1].role != Role::Assistant);
            all.extend(bare.map(|(number, _)| rules::without_reasoning(number, "reasoning item")));
        }
        all
    }

    fn runs_calls_of(&self, message: &Message) -> bool {
        let callers = [
            "function_call",
            "custom_tool_call",
            "computer_call",
            "local_shell_call",
            "apply_patch_call",
        ];
        !rules::has_word(message, &callers)
    }

    fn text_message(&self, role: Role, text: &str) -> Option<Value> {
        (role != Role::Tool).then(|| json!({"role": role, "content": text}))
    }

    fn system_field(&self, text: &str) -> Option<(&'static str, Value)> {
        Some(("instructions", text.into()))
    }
}

/// The field of an item that an event of this type has more of.
fn continued_field(event: &str) -> Option<&'static str> {
    match event {
        "response.output_text.delta" | "response.refusal.delta" => Some("content"),
        "response.code_interpreter_call_code.delta" => Some("code"),
        "response.custom_tool_call_input.delta" => Some("input"),
        "response.function_call_arguments.delta" | "response.mcp_call_arguments.delta" => {
            Some("arguments")
        }
        _ => None,
    }
}

/// Adds a fragment to a reasoning item's summary or content, each a list of texts.
fn add_thought(item: &mut Map<String, Value>, event: &Value) {
    let (list, kind, index) = if event["type"] == "response.reasoning_text.delta" {
        ("content", "reasoning_text", &event["content_index"])
    } else {
        ("summary", "summary_text", &event["summary_index"])
    };
    let Value::Array(texts) = item.entry(list).or_insert(json!([])) else {
        return;
    };
    if index.as_u64().unwrap_or(0) >= texts.len() as u64 {
        texts.push(json!({"type": kind}));
    }
    if let Some(Value::Object(text)) = texts.last_mut() {
        append(text, "text", &event["delta"]);
    }
}

/// A reasoning item must be followed by the message or call that it led to.
fn reasoning_alone(request: &Submitted) -> Option<Violation> {
    if !request.was_refused_for("following item") {
        return None;
    }
    let messages = &request.prompt.messages;
    let number = (0..messages.len()).find(|number| {
        let next = messages.get(number + 1);
        rules::has_reasoning(&messages[*number])
            && next.is_none_or(|next| next.role != Role::Assistant)
    })?;
    Some(Violation::new(
        PartAt::in_history(number, 0),
        "a reasoning item is sent without the item that followed it",
        "keep or drop the two together",
    ))
}

/// The model reads what a namespace says about its tools.
fn namespace_description(namespace: Node) -> Option<Part> {
    let description = text(namespace.field("description")).filter(|part| !part.text.is_empty())?;
    let label = namespace["name"].as_str().unwrap_or("namespace");
    Some(Part {
        injected: Some(Box::new(Injected::new(label, "namespace", Trust::Trusted))),
        ..description
    })
}

/// A call to one of the application's tools or, named by its type, to one of the provider's.
fn call(kind: &str, item: Node) -> Vec<Part> {
    let tool = name(&item["name"]).or_else(|| Some(kind.trim_end_matches("_call").into()));
    let calling = |arguments: Node| tool_call(item, &item["call_id"], tool.clone(), arguments);
    let arguments = ["arguments", "input", "action", "queries", "code"].map(|key| item.field(key));
    let arguments = arguments.into_iter().find(|field| field.exists());
    let image = media::inline("image", "", item.field("result"));
    let prompt = text(item.field("revised_prompt"));
    let mut parts = match (arguments, image) {
        (Some(arguments), image) => {
            let mut parts = vec![calling(arguments)];
            parts.extend(prompt);
            parts.extend(image);
            parts
        }
        (None, Some(image)) => prompt.into_iter().chain([image]).collect(),
        (None, None) => {
            let call = calling(item.first_of(&["operation", "actions", "revised_prompt"]));
            return vec![call];
        }
    };
    // A tool that the provider runs has its result in the same item.
    let link = CallLink {
        tool,
        failed: item["status"] == "failed" || !item["error"].is_null(),
        ..answering(item, &item["call_id"])
    };
    let result = item.first_of(&RESULT_FIELDS);
    if result.exists() {
        parts.extend(tool_result(link.clone(), content(result, block)));
    }
    if !item["error"].is_null() {
        parts.extend(tool_result(link, vec![data(item.field("error"))]));
    }
    parts
}

fn output(item: Node) -> Vec<Part> {
    let parts = if item.field("output").exists() {
        content(item.field("output"), block)
    } else if item.field("tools").exists() {
        let form = Form::Unknown("tool_search_output".into());
        vec![Part {
            form,
            ..data(item.field("tools"))
        }]
    } else {
        or_unknown(item, content(item.field("result"), block))
    };
    let link = CallLink {
        failed: item["status"] == "failed",
        ..answering(item, &item.first_of(&["call_id", "id"]))
    };
    tool_result(link, parts)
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
    let mut parts = Vec::new();
    // The model is told a file's name.
    if block["type"] == "input_file" {
        parts.extend(text(block.field("filename")));
    }
    let known = known_block(block).or_else(|| audio(block));
    parts.push(known.unwrap_or_else(|| unknown(block)));
    marked(block, parts)
}

fn audio(block: Node) -> Option<Part> {
    let inline = block.field("input_audio");
    let format = inline["format"].as_str().unwrap_or_default();
    media::inline("audio", format, inline.field("data"))
        .or_else(|| media::linked("audio", block.field("audio_url")))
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
