//! Saved conversations: a list of messages, in which each of the assistant's is the reply to a call
//! that saw all before it.

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};

use super::home_grown::HomeGrown;
use super::{Container, Fit, Record, Rejection};
use crate::import::call::{Call, Half, history_key};
use crate::model::{Gaps, Json, Name, Sequence, Text, Usage, hash_of};
use crate::provider::{self, Field, Seen, items, mentions};

/// A message's other fields are the application's, and were not sent.
const MESSAGE_FIELDS: [&str; 11] = [
    "role",
    "content",
    "parts",
    "name",
    "tool_calls",
    "tool_call_id",
    "function_call",
    "reasoning_content",
    "thinking",
    "images",
    "refusal",
];
/// Where an object keeps a conversation, when it is not a request.
const LISTS: [&str; 4] = ["conversation", "conversations", "history", "chat_history"];
/// The fields that name the conversation, in a log with one message a line.
const THREADS: [&str; 6] = [
    "conversation_id",
    "session_id",
    "thread_id",
    "conversationId",
    "sessionId",
    "chat_id",
];

#[derive(Default)]
pub struct Conversation {
    line_reader: HomeGrown,
    open: FxHashMap<Option<Name>, History>,
    /// Hashes of the lists that were read as requests. When a later list starts with one, the reply
    /// after it must not become a second call.
    requests: FxHashSet<u64>,
}

#[derive(Default)]
struct History {
    line: usize,
    messages: Sequence<Text>,
    hash: u64,
    has_system: bool,
    /// Some content is a list of blocks, so the messages must tell which API they are in.
    has_blocks: bool,
    has_call: bool,
    ends_in_reply: bool,
}

impl Container for Conversation {
    fn suspects(&self, start: &str) -> Option<&'static str> {
        let is_bare =
            mentions(start, &["role"]) && !mentions(start, &["messages", "input", "contents"]);
        let is_json = start.trim_start().starts_with(['{', '[']);
        let is_saved = mentions(start, &["trajectory_format"])
            || (is_bare && mentions(start, &["assistant", "model"]));
        (is_json && is_saved).then_some("conversation")
    }

    fn fit(&self) -> Fit {
        Fit::Guess
    }

    fn claims(&self, record: &Json) -> bool {
        if !record.has("role") {
            return saved_list(record).is_some();
        }
        let has_content = ["content", "parts", "tool_calls"]
            .iter()
            .any(|key| record.has(key));
        let is_call = ["messages", "prompt", "request", "response"]
            .iter()
            .any(|key| record.has(key));
        // A reply that follows no message may answer a request on an earlier line.
        has_content && !is_call && (!is_reply(record) || !self.open.is_empty())
    }

    fn read(
        &mut self,
        Record { line, mut json }: Record,
        calls: &mut Vec<Call>,
    ) -> Result<(), Rejection> {
        if json.has("role") {
            let thread = thread_of(&json);
            self.add(line, thread, json, calls);
            return Ok(());
        }
        let Some((key, messages)) = saved_list(&json) else {
            return Ok(());
        };
        let trajectory = trajectory_of(&json, &messages);
        json.take(key);
        let thread = thread_of(&json);
        let first = calls.len();
        if let Some(system) = json
            .field::<String>("system")
            .or(json.field("system_prompt"))
        {
            let message = json!({"role": "system", "content": system});
            self.add(line, thread.clone(), Json::from_value(&message), calls);
        }
        for message in messages {
            self.add(
                line,
                thread.clone(),
                Json::from_value(&with_role(message)),
                calls,
            );
        }
        self.end_list(calls);
        if let Some(last) = calls[first..].last_mut() {
            last.exchange.trajectory = trajectory;
        }
        for call in &mut calls[first..] {
            call.model = call.model.take().or(json.field("model"));
            if let Some(Json::Object(request)) = &mut call.request {
                request.extend(
                    json.get("tools")
                        .map(|tools| ("tools".into(), tools.clone())),
                );
            }
        }
        Ok(())
    }

    /// A list that gave no call and ends in no reply was logged as a request.
    fn end_list(&mut self, calls: &mut Vec<Call>) {
        for (thread, history) in self.open.drain() {
            if !history.has_call && !history.ends_in_reply && !history.messages.is_empty() {
                self.requests.insert(history.hash);
                calls.push(Call {
                    half: Half::Request(Vec::new()),
                    ..history.call(history.line, thread)
                });
            }
        }
    }
}

impl Conversation {
    fn add(&mut self, line: usize, thread: Option<Name>, record: Json, calls: &mut Vec<Call>) {
        let role: String = record.field("role").unwrap_or_default();
        // mini-swe-agent ends with a note to itself.
        if role == "exit" {
            return;
        }
        let is_reply = is_reply(&record);
        let fields = record.fields().iter().cloned();
        let (sent, rest): (Vec<_>, Vec<_>) =
            fields.partition(|(key, _)| MESSAGE_FIELDS.contains(&&**key));
        let message = Json::Object(sent);
        let history = self.open.entry(thread.clone()).or_default();
        // In a log of one message a line, a system prompt after a reply starts the next conversation.
        if role == "system" && history.has_system && history.ends_in_reply {
            *history = History::default();
        }
        if history.messages.is_empty() {
            history.line = line;
        }
        history.has_system |= role == "system" || role == "developer";
        history.has_blocks |= message
            .get("content")
            .and_then(Json::raw)
            .is_some_and(|raw| raw.starts_with('['));
        if is_reply && !history.messages.is_empty() && !self.requests.contains(&history.hash) {
            let mut call = history.call(line, thread);
            call.response = history.response(&message);
            call.exchange.taken =
                vec!["each of the assistant's messages as the reply to all before it".into()];
            read_rest(&mut self.line_reader, &mut call, Json::Object(rest));
            history.has_call = true;
            calls.push(call);
        }
        let text = Text::from(message.to_string());
        history.hash = hash_of((history.hash, text.fingerprint()));
        history.ends_in_reply = is_reply;
        history.messages.push(text);
    }
}

impl History {
    fn call(&self, line: usize, thread: Option<Name>) -> Call {
        let key = history_key(&self.messages);
        Call {
            line,
            request: Some(Json::object([(
                key,
                Some(Json::List(self.messages.clone())),
            )])),
            thread,
            gaps: Gaps {
                system: !self.has_system,
                ..Gaps::default()
            },
            rebuilt: true,
            ..Call::default()
        }
    }

    fn response(&self, message: &Json) -> Option<Value> {
        let message: Value = message.parse().ok()?;
        Some(if message["parts"].is_array() {
            json!({"candidates": [{"content": message}]})
        } else if self.has_blocks && message["tool_calls"].is_null() {
            message
        } else {
            json!({"choices": [{"message": message}]})
        })
    }
}

/// Reads a reply's time, model, counts and metadata.
fn read_rest(line_reader: &mut HomeGrown, call: &mut Call, mut rest: Json) {
    // mini-swe-agent keeps the whole response here.
    let extra: Value = rest
        .take("extra")
        .and_then(|extra| extra.parse().ok())
        .unwrap_or_default();
    let response = &extra["response"];
    line_reader.describe(call, &rest);
    if let Some(api) = provider::of_response(response) {
        let answer = api.answer(response);
        call.usage = Some(answer.usage).filter(|usage| *usage != Usage::default());
        call.model = answer.model;
    }
}

fn is_reply(message: &Json) -> bool {
    let role = message
        .field::<String>("role")
        .unwrap_or_default()
        .to_lowercase();
    ["assistant", "model", "ai"].contains(&role.as_str())
}

fn thread_of(record: &Json) -> Option<Name> {
    let id = THREADS.iter().find_map(|key| record.field::<Value>(key))?;
    Some(provider::text_or_json(&id).into())
}

/// The field that holds a whole conversation, and its messages.
fn saved_list(record: &Json) -> Option<(&'static str, Vec<Value>)> {
    if record.has("trajectory_format") {
        return Some(("messages", record.field("messages")?));
    }
    let key = LISTS.into_iter().find(|key| record.has(key))?;
    let is_call = [
        "messages", "prompt", "request", "response", "input", "question", "query", "reply",
        "output", "answer",
    ];
    if is_call.iter().any(|key| record.has(key)) {
        return None;
    }
    let list: Value = record.field(key)?;
    let is_reply = |message: &Value| is_reply(&Json::from_value(&with_role(message.clone())));
    items(&list)
        .iter()
        .any(is_reply)
        .then(|| (key, items(&list).to_vec()))
}

/// See [`Exchange::trajectory`](crate::model::Exchange::trajectory). Empty for any other list.
fn trajectory_of(record: &Json, messages: &[Value]) -> Box<[u64]> {
    let as_request = Seen {
        path: None,
        api: None,
        request: Some(record),
        response: None,
    };
    let mut anchors = Vec::new();
    if record.has("trajectory_format")
        && let Some(api) = provider::of_call(as_request)
    {
        for message in messages {
            let message = api.read(Field::Messages, message);
            anchors.extend(message.parts.iter().filter_map(|part| part.anchor()));
        }
    }
    anchors.into()
}

/// ShareGPT's `{from, value}` as a message.
fn with_role(message: Value) -> Value {
    let Some(from) = message["from"].as_str() else {
        return message;
    };
    let role = match from {
        "human" => "user",
        "gpt" | "function_call" => "assistant",
        "observation" => "tool",
        other => other,
    };
    json!({"role": role, "content": message["value"]})
}
