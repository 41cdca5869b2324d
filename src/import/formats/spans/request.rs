//! The request that a span reports: as it was sent if the span has that, or else rebuilt.

use rustc_hash::FxHashMap;
use serde_json::{Map, Value, json};

use super::fields::first;
use super::settings::{self, FLAT_TOOLS, TOOLS};
use super::{Attributes, Span, chat, losses, script};
use crate::import::call::body_of;
use crate::model::{Gaps, Json, Store, Text, holds_text, parse_json};
use crate::provider::{self, Api, OpenAiChat, items};

/// Attributes that hold whatever the library was called with.
const ARGUMENTS: [&str; 6] = [
    "gcp.vertex.agent.llm_request",
    "input.value",
    "gen_ai.prompt",
    "langfuse.observation.input",
    "mlflow.spanInputs",
    "request_data",
];
const MESSAGES: [&str; 2] = ["gen_ai.input.messages", "ai.prompt.messages"];
const FLAT_MESSAGES: [&str; 2] = ["llm.input_messages", "gen_ai.prompt"];
const SYSTEM: [&str; 1] = ["gen_ai.system_instructions"];

#[derive(Clone)]
pub struct Request {
    pub body: Json,
    pub api: Option<&'static dyn Api>,
    pub gaps: Gaps,
    /// Texts that stand in some role, although the span does not say who wrote them.
    pub unattributed: Vec<Text>,
}

/// Reads the request, if the attributes hold one, and removes those that did.
pub fn take(attributes: &mut Attributes, store: &mut Store) -> Option<Request> {
    let arguments = attributes.json(&ARGUMENTS).unwrap_or_default();
    let mut request = as_sent(&arguments)
        .or_else(|| of_listed_messages(attributes, &arguments))
        .or_else(|| of_arguments(attributes, arguments))?;
    request.body.share(store);
    let read = [
        &ARGUMENTS[..],
        &MESSAGES,
        &FLAT_MESSAGES,
        &SYSTEM,
        &TOOLS,
        &FLAT_TOOLS,
    ]
    .concat();
    let is_read = |key: &str| read.iter().any(|prefix| key.starts_with(prefix));
    attributes.0.retain(|key, _| !is_read(key));
    Some(request)
}

/// What the model said beside its tool calls, by the id of the first call. Events record that
/// with the reply, but leave it out of later histories.
pub type Remarks = FxHashMap<String, Value>;

/// The request of a span whose messages were each logged as an event.
pub fn of_events(span: &Span, remarks: &Remarks, store: &mut Store) -> Option<Request> {
    let mut messages = Vec::new();
    for (name, body) in &span.events {
        let role = name
            .strip_prefix("gen_ai.")
            .and_then(|rest| rest.strip_suffix(".message"));
        // With capture turned off, the events are still there, but empty.
        if let Some(role) = role
            && first(body, &["content", "tool_calls"]).is_some()
        {
            messages.extend(chat::messages(body, role));
        }
    }
    if messages.is_empty() {
        return None;
    }
    for message in &mut messages {
        if message["content"].is_null()
            && let Some(remark) = first_call(message).and_then(|id| remarks.get(id))
        {
            message["content"] = remark.clone();
        }
    }
    let mut request = rebuilt(messages, &span.attributes, &Value::Null);
    request.body.share(store);
    Some(request)
}

pub fn remarks_in(span: &Span) -> impl Iterator<Item = (String, Value)> {
    let replies = span
        .events
        .iter()
        .map(|(_, body)| &body["message"])
        .filter(|reply| reply["content"].is_string());
    replies.filter_map(|reply| Some((first_call(reply)?.to_owned(), reply["content"].clone())))
}

fn first_call(message: &Value) -> Option<&str> {
    message["tool_calls"][0]["id"].as_str()
}

/// Stands in for the request of a span that has no messages. What it has as input is kept in a field.
/// `results` are the tools' messages that it must have been sent.
pub fn unrecorded(attributes: &Attributes, results: &[Text]) -> Request {
    let mut kept = Map::new();
    if let Some(input) = attributes.json(&ARGUMENTS) {
        kept.insert("logged_input".into(), input);
    }
    let results = results.iter().filter_map(|it| parse_json(it).ok());
    let mut request = rebuilt(results.collect(), attributes, &kept.into());
    request.gaps.system = attributes.get(&SYSTEM).is_none();
    request.gaps.tools = !request.body.has("tools");
    request.gaps.history = true;
    request
}

fn as_sent(arguments: &Value) -> Option<Request> {
    first(arguments, &["model", "modelId", "contents"])?;
    let has_library_shape =
        |message: &Value| message.get("content").is_none() && message.get("tool_calls").is_none();
    if items(&arguments["messages"]).iter().any(has_library_shape) {
        return None;
    }
    let body = body_of(Json::from_value(arguments));
    provider::is_request(&body).then(|| Request {
        body,
        api: None,
        gaps: losses::of_strings(arguments, None),
        unattributed: Vec::new(),
    })
}

fn of_listed_messages(attributes: &Attributes, arguments: &Value) -> Option<Request> {
    let flattened = || attributes.list(&FLAT_MESSAGES);
    let listed = attributes.json(&MESSAGES).or_else(flattened)?;
    let mut lost = losses::of_attribute(&listed);
    // A length limit cuts every attribute at the same length. The cut arguments show what it is.
    if losses::is_cut_json(arguments) {
        let limit = arguments.as_str().map(|text| text.chars().count());
        lost = lost | losses::of_strings(&listed, limit);
    }
    // A user or a tool always says something, so the library left out a kind of part that it does not know.
    let is_emptied =
        |it: &Value| it["parts"] == json!([]) && (it["role"] == "user" || it["role"] == "tool");
    lost.dropped = items(&listed).iter().any(is_emptied)
        || FLAT_MESSAGES
            .iter()
            .any(|prefix| attributes.list_lacks_its_start(prefix));
    let mut request = of_messages(
        &losses::mended(listed),
        attributes,
        &prompt_fields(arguments),
    );
    request.gaps = request.gaps | lost;
    Some(request)
}

/// The parts of the prompt that a library may keep beside its list of messages.
fn prompt_fields(arguments: &Value) -> Value {
    let field = |key: &'static str| Some((key, arguments.get(key)?.clone()));
    ["system", "tools"].into_iter().filter_map(field).collect()
}

/// The request in a library's arguments. Anything else that was logged as input is not the prompt.
fn of_arguments(attributes: &Attributes, arguments: Value) -> Option<Request> {
    let is_cut = losses::is_cut_json(&arguments);
    let mut arguments = out_of_call(losses::mended(arguments));
    let mut request = if let Some(messages) = first(&arguments, &["messages", "prompt", "prompts"])
    {
        of_messages(messages, attributes, &arguments)
    } else if arguments.is_array() || arguments.is_string() || arguments["role"].is_string() {
        of_messages(&arguments, attributes, &Value::Null)
    } else {
        // A body whose model the library has moved to a field of its own.
        let model = attributes.model().unwrap_or("unknown");
        arguments
            .as_object_mut()?
            .entry("model")
            .or_insert(model.into());
        as_sent(&arguments)?
    };
    request.gaps.cut |= is_cut;
    Some(request)
}

/// A decorator logs a function's input as `args` and `kwargs`. The prompt is the one that is named
/// as such, or else the only argument.
fn out_of_call(mut input: Value) -> Value {
    if first(&input["kwargs"], &["messages", "prompt"]).is_some() {
        return input["kwargs"].take();
    }
    let has_named = holds_text(&input["kwargs"]);
    match items(&input["args"]) {
        [only] if !has_named => only.clone(),
        _ => input,
    }
}

fn of_messages(written: &Value, attributes: &Attributes, arguments: &Value) -> Request {
    let only = match items(written) {
        [only] => only,
        _ => written,
    };
    if let Some(messages) = only.as_str().and_then(script::messages) {
        let unattributed = script::after_a_tool(&messages).map(Text::from).collect();
        // A script has no place for the calls that a tool answers.
        let lacks_calls = messages.iter().any(|message| message["role"] == "tool");
        let mut request = rebuilt(messages, attributes, arguments);
        request.gaps.dropped |= lacks_calls;
        request.unattributed = unattributed;
        return request;
    }
    let bare_texts = items(written)
        .iter()
        .chain([written])
        .filter_map(Value::as_str);
    Request {
        unattributed: bare_texts.map(Text::from).collect(),
        ..rebuilt(chat::messages(written, "user"), attributes, arguments)
    }
}

fn rebuilt(conversation: Vec<Value>, attributes: &Attributes, arguments: &Value) -> Request {
    let system = attributes
        .json(&SYSTEM)
        .or_else(|| first(arguments, &["system", "instructions"]).cloned())
        .unwrap_or_default();
    let mut gaps = losses::of_attribute(&system) | losses::of_attribute(attributes.value(&TOOLS));
    let mut messages = chat::messages(&losses::mended(system), "system");
    // Some libraries write the instructions in both places.
    if conversation.starts_with(&messages) {
        messages.clear();
    }
    // LangChain lists each tool as one more message.
    let is_definition = |message: &Value| {
        message["role"] == "tool" && message["content"][0]["function"].is_object()
    };
    let (definitions, conversation): (Vec<_>, Vec<_>) =
        conversation.into_iter().partition(is_definition);
    let mut tools = settings::tools(attributes, arguments);
    if tools.is_empty() {
        tools.extend(
            definitions
                .iter()
                .map(|message| message["content"][0].clone()),
        );
    }

    let opening = conversation
        .iter()
        .find(|message| message["role"] != "system" && message["role"] != "developer");
    gaps.tools = tools.is_empty() && conversation.iter().any(|message| message["role"] == "tool");
    gaps.history = opening.is_some_and(|first| first["role"] == "tool")
        || settings::parameters(attributes)["previous_response_id"].is_string();
    messages.extend(conversation);

    let mut body = Map::new();
    if let Some(model) = attributes.model() {
        body.insert("model".into(), model.into());
    }
    body.extend(settings::of(attributes, arguments));
    body.insert("messages".into(), messages.into());
    if !tools.is_empty() {
        body.insert("tools".into(), tools.into());
    }
    let body = Value::from(body);
    Request {
        gaps: gaps | losses::of_strings(&body["messages"], None),
        body: body_of(Json::from_value(&body)),
        api: Some(&OpenAiChat),
        unattributed: Vec::new(),
    }
}
