//! Ollama's own API: `/api/chat`, and `/api/generate`, which takes one text for its prompt.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::api::{Grammar, Spec};
use super::node::Node;
use super::parts::{data, string};
use super::recognise::field_mentions;
use super::sending::{Endpoint, Outgoing, remove_field};
use super::stream::{append, overlay};
use super::values::{count, first_event, items, name, raw_field};
use super::wire::Wire;
use super::{Answer, Api, OpenAiChat, Seen, Sign, media};
use crate::model::{Form, Gaps, Json, Message, Part, Role, SchemaPlace, Time, Usage};

#[derive(PartialEq, Eq)]
pub enum Ollama {
    Chat,
    Generate,
}

const CHAT: Spec = Spec {
    name: "ollama-chat",
    prompt_fields: [&["system"], &["tools"], &["messages"]],
    history_fields: &[],
    wire: WIRE,
    grammar: Grammar::USUAL,
    endpoint: Some(&CHAT_ENDPOINT),
    cache_rules: None,
    schema_places: &[SchemaPlace::new("format", "", "").outside_the_prompt()],
    known_fields: "options format keep_alive think created_at done_reason tool_name tool_call_id \
        response thinking remote_model remote_host logprobs",
};

const GENERATE: Spec = Spec {
    name: "ollama-generate",
    prompt_fields: [&["system"], &[], &["prompt", "images"]],
    endpoint: Some(&GENERATE_ENDPOINT),
    ..CHAT
};

const WIRE: Wire = Wire {
    common_calls: &["/api/chat", "/api/generate"],
    other_jobs: &["/api/embed"],
    lookups: &["/api/tags", "/api/show", "/api/version"],
    streams_lines: true,
    last_event: r#""done": ?true"#,
    cut: "length",
    ..Wire::BARE
};

const CHAT_ENDPOINT: Endpoint = Endpoint {
    maker: "ollama",
    prepare: |request| prepare(request, "/chat"),
};

const GENERATE_ENDPOINT: Endpoint = Endpoint {
    prepare: |request| prepare(request, "/generate"),
    ..CHAT_ENDPOINT
};

fn prepare(request: &mut Outgoing, path: &str) {
    request.route("/api", path);
    request.take_out_of("options", &["seed"]);
    if request.is_compared {
        let mut has_removed = false;
        for message in request.items("messages") {
            has_removed |= remove_field(message, "thinking");
        }
        if has_removed {
            request.note_reasoning_taken_out();
        }
    }
}

/// Ollama's requests look like OpenAI's, so this test runs before those of the other APIs.
pub fn of_call(call: Seen) -> Option<&'static dyn Api> {
    let request = call.request?;
    if is_ollama_generate(call.path, request, call.response) {
        return Some(&Ollama::Generate);
    }
    (request.has("messages") && is_shown(&Ollama::Chat, call.path, request, call.response))
        .then_some(&Ollama::Chat)
}

/// Whether a body is a call to `/api/generate`. Many logs have a `prompt` too.
pub fn is_ollama_generate(path: Option<&str>, body: &Json, response: Option<&Value>) -> bool {
    raw_field(body, "prompt").starts_with('"')
        && body.has("model")
        && !body.has("messages")
        && is_shown(&Ollama::Generate, path, body, response)
}

fn is_shown(api: &Ollama, path: Option<&str>, request: &Json, response: Option<&Value>) -> bool {
    if let Some(path) = path {
        // Many applications have an `/api/chat` of their own, which answers in another API.
        let answered_in = response.and_then(super::of_response);
        let is_other = answered_in.is_some_and(|other| other.name() != CHAT.name);
        return api.shows(Sign::Path(path)) && request.has("model") && !is_other;
    }
    match response {
        Some(response) if !response.is_string() => api.shows(Sign::Response(first_event(response))),
        _ => api.shows(Sign::Fields(request)),
    }
}

impl Api for Ollama {
    fn spec(&self) -> &'static Spec {
        match self {
            Ollama::Chat => &CHAT,
            Ollama::Generate => &GENERATE,
        }
    }

    fn shows(&self, sign: Sign) -> bool {
        match sign {
            Sign::Path(path) if *self == Ollama::Chat => path.ends_with("/api/chat"),
            Sign::Path(path) => path.ends_with("/api/generate"),
            Sign::Fields(request) => {
                request.has("keep_alive")
                    || request.has("think")
                    || field_mentions(
                        request,
                        "options",
                        &["num_ctx", "num_predict", "repeat_penalty", "temperature"],
                    )
            }
            Sign::Response(body) => body["done"].is_boolean() && !body["model"].is_null(),
            Sign::Message(_) | Sign::Model(_) => false,
        }
    }

    /// `context` is an earlier exchange, as token ids.
    fn gaps(&self, request: &Json) -> Gaps {
        Gaps {
            history: request
                .field::<Vec<u64>>("context")
                .is_some_and(|ids| !ids.is_empty()),
            ..Gaps::default()
        }
    }

    fn system(&self, field: Node) -> Vec<Part> {
        OpenAiChat.system(field)
    }

    fn tools(&self, field: Node) -> Vec<Part> {
        OpenAiChat.tools(field)
    }

    fn message(&self, item: Node) -> Message {
        if item.is_string() {
            return Message::new(Role::User, vec![data(item)]);
        }
        if item.is_array() {
            return Message::new(Role::User, images(item).collect::<Vec<_>>());
        }
        let read = OpenAiChat.message(item);
        let mut parts = Vec::from_iter(thinking(item));
        for part in &read.parts {
            let mut part = Part::clone(part);
            if let Some(link) = &mut part.call {
                link.tool = link.tool.take().or_else(|| name(&item["tool_name"]));
            }
            parts.push(part);
        }
        parts.extend(images(item.field("images")));
        Message {
            name: read.name,
            ..Message::new(read.role, parts)
        }
    }

    fn join_stream(&self, events: &[Value]) -> Value {
        let mut body = Map::new();
        let mut said = Map::new();
        let mut calls = Vec::new();
        for event in events {
            overlay(&mut body, event);
            let piece = event.get("message").unwrap_or(event);
            for key in ["content", "response", "thinking"] {
                append(&mut said, key, &piece[key]);
            }
            calls.extend_from_slice(items(&piece["tool_calls"]));
        }
        if !calls.is_empty() {
            said.insert("tool_calls".into(), calls.into());
        }
        match body.get_mut("message").and_then(Value::as_object_mut) {
            Some(message) => message.extend(said),
            None => body.extend(said),
        }
        body.into()
    }

    fn response(&self, body: Node) -> Answer {
        let message = body.field("message");
        let parts = if message.is_object() {
            let parts = self.message(message).parts.into_iter();
            parts.map(Arc::unwrap_or_clone).collect()
        } else {
            thinking(body)
                .into_iter()
                .chain(string(Form::Text, body.field("response")))
                .collect()
        };
        // Older servers give no reason.
        let finished = (body["done"] == true).then(|| "stop".into());
        Answer {
            parts,
            usage: Usage {
                input: count(&body["prompt_eval_count"]),
                cached: None,
                output: count(&body["eval_count"]),
            },
            model: name(&body["model"]),
            time: Time::from_json(&body["created_at"]),
            stop: name(&body["done_reason"]).or(finished),
            ..Answer::default()
        }
    }

    fn text_message(&self, role: Role, text: &str) -> Option<Value> {
        (*self == Ollama::Chat && role != Role::Tool)
            .then(|| json!({"role": role, "content": text}))
    }

    fn system_field(&self, text: &str) -> Option<(&'static str, Value)> {
        (*self == Ollama::Generate).then(|| ("system", text.into()))
    }
}

fn thinking(object: Node) -> Option<Part> {
    let part = string(Form::Thinking, object.field("thinking"))?;
    (!part.text.is_empty()).then_some(part)
}

fn images(list: Node) -> impl Iterator<Item = Part> {
    list.items()
        .filter_map(|image| media::inline("image", "", image))
}
