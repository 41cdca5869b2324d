//! Finds a line's request: a whole body, a list of messages, or the text of a prompt.

use serde_json::Value;

use super::fields::Fields;
use super::messages::message;
use super::names::{self, plain};
use super::{facts, prompt, reply, search};
use crate::import::call::{Call, history_key};
use crate::import::formats::body;
use crate::import::read::{Parser, log_line};
use crate::model::{Json, Name, Sequence, Text};
use crate::provider::{self, mentions, raw_field};

/// Takes a request's body out of a record, and says where it was.
pub fn take_body(record: &mut Json, parser: &mut Parser) -> Option<(String, Json)> {
    search::find(record, parser, &mut |object, _| {
        // This is a group that holds the request, not the `input` of OpenAI's Responses.
        let input = raw_field(object, "input");
        let holds_request = input.starts_with('{') && mentions(input, &["messages", "prompt"]);
        if holds_request && !object.has("messages") {
            return None;
        }
        // A log may have the user's `input` before the `messages` that were made of it.
        let mut body = object.clone();
        let beside = if matches!(body.get("messages"), Some(Json::List(_))) {
            body.take("input")
        } else {
            None
        };
        if !provider::is_request(&body) || is_prompt_beside_input(&body) {
            return None;
        }
        let mut rest = split_off_log_fields(&mut body);
        // A log may give the messages of OpenAI Chat the name that they have in Responses.
        let has_chat_tools = || raw_field(&body, "tools").contains("\"function\":");
        if !rest.is_empty()
            && matches!(body.get("input"), Some(Json::List(_)))
            && has_chat_tools()
            && let Some(messages) = body.take("input")
        {
            body.set("messages", messages);
        }
        rest.extend(beside.map(|input| ("input".into(), input)));
        *object = Json::Object(rest);
        Some(body)
    })
}

/// In `{"input": "a question", "prompt": "all that was sent"}`, the input is not the request.
fn is_prompt_beside_input(object: &Json) -> bool {
    raw_field(object, "input").starts_with('"')
        && !object.has("response")
        && object.fields().iter().any(is_prompt_text)
}

fn is_prompt_text((name, value): &(Name, Json)) -> bool {
    value.raw().is_some_and(|raw| raw.starts_with('"')) && names::PROMPT.contains(&&*plain(name))
}

/// A body that is only a request keeps every field, known to us or not. One that a log has mixed
/// with its own fields keeps those that requests have.
fn split_off_log_fields(body: &mut Json) -> Vec<(Name, Json)> {
    let Json::Object(fields) = body else {
        return Vec::new();
    };
    let is_other =
        |name: &str, value: &Json| name != "messages" && !names::is_request_field(name, value);
    let is_mixed = fields
        .iter()
        .any(|(name, value)| is_other(name, value) && names::is_log_field(name));
    if !is_mixed {
        return Vec::new();
    }
    fields
        .extract_if(.., |(name, value)| is_other(name, value))
        .collect()
}

/// Opens the object that holds a prompt or a list of messages, so that its fields are the line's.
/// False if there is none.
pub fn open_prompt(record: &mut Json, parser: &mut Parser) -> bool {
    let found = search::find(record, parser, &mut |object, parser| {
        let is_pair = object.has("system") && object.has("user");
        let mut fields = object.fields().iter();
        let holds_prompt = fields
            .any(|field| is_prompt_text(field) || search::as_messages(&field.1, parser).is_some());
        (is_pair || holds_prompt).then_some(())
    });
    found.is_some()
}

/// Puts a request together from a line's fields. False if they hold no prompt.
pub fn rebuild(
    call: &mut Call,
    fields: &mut Fields,
    reply: Option<&Value>,
    is_told: bool,
    parser: &mut Parser,
) -> bool {
    if take_ollama_generate(call, fields, reply) {
        return true;
    }
    let has_reply = reply.is_some()
        || [names::REPLY, names::LIKELY_REPLY]
            .iter()
            .any(|names| fields.has(names));
    let is_about_model =
        fields.are_about_a_model() || reply.and_then(provider::of_response).is_some();
    let list = take_messages(call, fields, parser);
    let is_history = list
        .as_ref()
        .is_none_or(|(name, _)| names::HISTORY.contains(&name.as_str()));
    let mut messages = list
        .map(|(_, list)| list.items().clone())
        .or_else(|| prompt::take_history(call, fields))
        .unwrap_or_default();
    if is_history {
        let has_sign =
            has_reply || is_about_model || fields.has(names::ERROR) || has_call_id(fields);
        let is_plain = !messages.is_empty()
            || is_failed_row(fields)
            || (is_about_model && (has_reply || fields.are_labelled(&["request"])))
            || (has_reply && (fields.has(names::SYSTEM) || fields.has(names::USER_TEXT)));
        let mut text = None;
        if is_told || has_sign || fields.are_labelled(&["llm", "request"]) {
            text = prompt::take_named(fields);
        }
        if text.is_none() && is_plain {
            text = prompt::take_likely(fields, !messages.is_empty());
        }
        if text.is_none() && (is_told || has_reply) && messages.is_empty() {
            text = prompt::take_json(fields);
        }
        match text {
            // A request that was cut off or printed is no prompt, and is reported.
            Some((_, text))
                if text.starts_with('{') && log_line::unread_request(&text).is_some() =>
            {
                return false;
            }
            Some((path, text)) => {
                // A history is often logged once the question has been added to it.
                if is_told || !prompt::ends_in(&messages, &text) {
                    messages.push(prompt::as_message(call, &text));
                }
                call.took(&path, "the user's message");
                call.rebuilt = true;
                call.exchange.from_text = true;
            }
            None if messages.is_empty() || !has_reply => return false,
            None => call.rebuilt |= !call.injected.is_empty(),
        }
    }
    let key = history_key(&messages);
    let mut request = take_request_fields(
        fields,
        &[
            "system",
            "instructions",
            "user",
            "input",
            "messages",
            "conversation",
        ],
    );
    request.push((key.into(), Json::List(messages)));
    call.request = Some(Json::Object(request));
    true
}

/// Whether it is a question with a failure in place of its reply. A logger's own line about an error
/// may repeat a question that never reached the model, or that has a line of its own.
fn is_failed_row(fields: &Fields) -> bool {
    let asks =
        fields.has(names::USER_TEXT) || (fields.has(&["question"]) && fields.are_about_a_model());
    asks && facts::tells_of_failure(fields)
        && !fields.has(names::LEVEL)
        && !fields.has(names::LABEL)
}

fn has_call_id(fields: &Fields) -> bool {
    fields.has(&["requestid", "reqid", "callid", "correlationid", "runid"])
}

fn take_ollama_generate(call: &mut Call, fields: &mut Fields, reply: Option<&Value>) -> bool {
    let Some(prompt) = fields.named(&["prompt"]).find(|field| field.is_text()) else {
        return false;
    };
    let mut probe = vec![("prompt".into(), prompt.value.clone())];
    probe.extend(
        fields
            .named(&["model", "options", "keepalive"])
            .map(|field| (Name::from(&*field.name), field.value.clone())),
    );
    facts::take_url(call, fields);
    if !provider::is_ollama_generate(call.path.as_deref(), &Json::Object(probe), reply) {
        return false;
    }
    let mut request = take_request_fields(fields, &["user", "input"]);
    request.extend(fields.take(&["prompt"], |field| {
        call.took(&field.path, "the prompt");
        Some(("prompt".into(), field.value.clone()))
    }));
    call.path.get_or_insert_with(|| "/api/generate".into());
    body::set_request(call, Json::Object(request))
}

/// The first list of messages that is not the reply, and its plain name.
fn take_messages(
    call: &mut Call,
    fields: &mut Fields,
    parser: &mut Parser,
) -> Option<(String, Json)> {
    let (index, list) = fields.0.iter().enumerate().find_map(|(index, field)| {
        if reply::is_named_as_one(&field.plain) {
            return None;
        }
        Some((index, search::as_messages(&field.value, parser)?))
    })?;
    let field = fields.0.remove(index);
    call.took(&field.path, "the messages");
    Some((field.plain, list))
}

fn take_request_fields(fields: &mut Fields, except: &[&str]) -> Vec<(Name, Json)> {
    let taken = fields.0.extract_if(.., |field| {
        names::is_request_field(&field.name, &field.value) && !except.contains(&&*field.plain)
    });
    let mut request: Vec<(Name, Json)> = Vec::new();
    for field in taken {
        if !request.iter().any(|(name, _)| **name == field.name) {
            // Go and C# write `Model`.
            let name = if field.plain == "model" {
                field.plain
            } else {
                field.name
            };
            request.push((name.into(), field.value));
        }
    }
    request
}

/// Adds the settings and tools that a log keeps in a group beside the messages.
pub fn add_settings(call: &mut Call, fields: &mut Fields, parser: &mut Parser) {
    let Some(Json::Object(request)) = &mut call.request else {
        return;
    };
    while let Some(group) = fields.take(names::SETTINGS, |field| {
        let group = search::as_object(&field.name, &field.value, parser)?;
        let has_setting = group
            .fields()
            .iter()
            .any(|(name, value)| names::is_request_field(name, value));
        has_setting.then_some(group)
    }) {
        for (name, value) in group.fields() {
            let is_new = !request.iter().any(|(own, _)| own == name);
            if is_new && !value.is_null() {
                request.push((name.clone(), value.clone()));
            }
        }
    }
}

/// Adds the definitions of tools that a log keeps beside a request without any.
pub fn add_tools(call: &mut Call, fields: &mut Fields) {
    let Some(request) = call.request.as_mut().filter(|body| !body.has("tools")) else {
        return;
    };
    // The same name is used for a list of the tools that were called.
    let schemas = [
        "parameters",
        "input_schema",
        "description",
        "functionDeclarations",
    ];
    let tools = fields.take(&["tools", "tooldefinitions", "toolschemas"], |field| {
        let raw = field.value.raw()?;
        let are_offered = raw.starts_with('[')
            && mentions(raw, &schemas)
            && !mentions(raw, &["arguments", "args", "result", "output"]);
        are_offered.then(|| (field.path.clone(), field.value.clone()))
    });
    if let (Json::Object(request), Some((path, tools))) = (request, tools) {
        request.push(("tools".into(), tools));
        call.took(&path, "the tools");
        call.rebuilt = true;
    }
}

/// Adds the system prompt that a log keeps beside the messages, unless the request has its own.
pub fn add_system_prompt(call: &mut Call, fields: &mut Fields) {
    let Some(request) = &mut call.request else {
        return;
    };
    if !fields.has(names::SYSTEM) {
        return;
    }
    let has_field = request
        .fields()
        .iter()
        .any(|(name, _)| names::SYSTEM.contains(&&*plain(name)));
    let first = ["messages", "input"]
        .iter()
        .find_map(|key| request.get(key)?.items().first());
    if has_field || first.is_some_and(|first| mentions(first, &["system", "developer"])) {
        return;
    }
    let key = if request.has("contents") {
        "systemInstruction"
    } else {
        "instructions"
    };
    let (Json::Object(request), Some((path, text))) = (request, fields.take_text(names::SYSTEM))
    else {
        return;
    };
    match request.iter_mut().find(|(name, _)| &**name == "messages") {
        Some((_, Json::List(messages))) => {
            let opening = std::iter::once(message("system", &text));
            *messages = opening
                .chain(messages.iter().cloned())
                .collect::<Sequence<Text>>();
        }
        _ => request.push((key.into(), Json::from_value(&text.into()))),
    }
    call.took(&path, "the system prompt");
    call.rebuilt = true;
}
