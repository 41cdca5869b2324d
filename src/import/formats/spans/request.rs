//! The request that a span reports: as it was sent if the span has that, or else rebuilt.

use rustc_hash::FxHashMap;
use serde_json::{Map, Value};

use super::{Attributes, Span, chat};
use crate::import::call::body_of;
use crate::model::{Gaps, Json, Store};
use crate::provider::{self, Api, OpenAiChat, items};

/// Attributes that hold whatever the library was called with.
const ARGUMENTS: [&str; 3] = [
    "gcp.vertex.agent.llm_request",
    "input.value",
    "gen_ai.prompt",
];
const MESSAGES: [&str; 2] = ["gen_ai.input.messages", "ai.prompt.messages"];
const FLAT_MESSAGES: [&str; 2] = ["llm.input_messages", "gen_ai.prompt"];
const SYSTEM: &str = "gen_ai.system_instructions";
const TOOLS: [&str; 2] = ["gen_ai.tool.definitions", "ai.prompt.tools"];
const FLAT_TOOLS: [&str; 2] = ["llm.tools", "llm.request.functions"];
const SETTINGS: [&str; 7] = [
    "temperature",
    "top_p",
    "max_tokens",
    "frequency_penalty",
    "presence_penalty",
    "seed",
    "tool_choice",
];

#[derive(Clone)]
pub struct Request {
    pub body: Json,
    pub api: Option<&'static dyn Api>,
    pub gaps: Gaps,
}

/// Reads the request, if the attributes hold one, and removes those that did.
pub fn take(attributes: &mut Attributes, store: &mut Store) -> Option<Request> {
    let arguments = attributes.json(&ARGUMENTS).unwrap_or_default();
    let mut request = as_sent(&arguments).or_else(|| {
        let listed = attributes.json(&MESSAGES).or_else(|| {
            FLAT_MESSAGES
                .iter()
                .find_map(|prefix| attributes.list(prefix))
        });
        let messages = listed.or_else(|| messages_in(arguments.clone()))?;
        Some(rebuilt(
            chat::messages(&messages, "user"),
            &arguments,
            attributes,
        ))
    })?;
    request.body.share(store);
    let read = [
        &ARGUMENTS[..],
        &MESSAGES,
        &FLAT_MESSAGES,
        &[SYSTEM],
        &TOOLS,
        &FLAT_TOOLS,
    ]
    .concat();
    attributes
        .0
        .retain(|key, _| !read.iter().any(|prefix| key.starts_with(prefix)));
    Some(request)
}

/// What the model said beside its tool calls, by the id of the first call. Events record that
/// with the reply, but leave it out of later histories.
pub type Remarks = FxHashMap<String, Value>;

/// The request of a span whose messages were each logged as an event.
pub fn of_events(span: &Span, remarks: &Remarks, store: &mut Store) -> Option<Request> {
    let messages = span.events.iter().filter_map(|(name, body)| {
        let role = name.strip_prefix("gen_ai.")?.strip_suffix(".message")?;
        // With capture turned off, the events are still there, but empty.
        body.get("content")
            .or(body.get("tool_calls"))
            .map(|_| chat::messages(body, role))
    });
    let mut messages: Vec<_> = messages.flatten().collect();
    for message in messages
        .iter_mut()
        .filter(|message| message["content"].is_null())
    {
        if let Some(remark) = first_call(message).and_then(|id| remarks.get(id)) {
            message["content"] = remark.clone();
        }
    }
    let mut request =
        (!messages.is_empty()).then(|| rebuilt(messages, &Value::Null, &span.attributes))?;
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

/// Stands in for the request of a span that was recorded without content.
pub fn unrecorded(attributes: &Attributes) -> Request {
    let request = rebuilt(Vec::new(), &Value::Null, attributes);
    let gaps = Gaps {
        system: attributes.get(&[SYSTEM]).is_none(),
        tools: !request.body.has("tools"),
        history: true,
    };
    Request { gaps, ..request }
}

fn as_sent(arguments: &Value) -> Option<Request> {
    let names_model = ["model", "modelId", "contents"]
        .iter()
        .any(|key| arguments.get(key).is_some());
    let in_library_s_shape = items(&arguments["messages"])
        .iter()
        .any(|message| message.get("content").is_none() && message.get("tool_calls").is_none());
    let body =
        (names_model && !in_library_s_shape).then(|| body_of(Json::from_value(arguments)))?;
    provider::is_request(&body).then_some(Request {
        body,
        api: None,
        gaps: Gaps::default(),
    })
}

/// The messages in a library's arguments. Anything else that was logged as input is not the prompt.
fn messages_in(mut arguments: Value) -> Option<Value> {
    if let Some(inner) = ["messages", "prompt"]
        .iter()
        .find(|key| arguments.get(key).is_some())
    {
        return Some(arguments[inner].take());
    }
    (arguments.is_array() || arguments.is_string() || arguments["role"].is_string())
        .then_some(arguments)
}

fn rebuilt(conversation: Vec<Value>, arguments: &Value, attributes: &Attributes) -> Request {
    let system = attributes
        .json(&[SYSTEM])
        .unwrap_or_else(|| arguments["system"].clone());
    let mut messages = chat::messages(&system, "system");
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
    let mut tools = tools(arguments, attributes);
    if tools.is_empty() {
        tools.extend(
            definitions
                .iter()
                .map(|message| message["content"][0].clone()),
        );
    }

    let parameters = attributes
        .json(&["llm.invocation_parameters"])
        .unwrap_or_default();
    let opening = conversation
        .iter()
        .find(|message| message["role"] != "system" && message["role"] != "developer");
    let gaps = Gaps {
        system: false,
        tools: tools.is_empty() && conversation.iter().any(|message| message["role"] == "tool"),
        history: opening.is_some_and(|first| first["role"] == "tool")
            || parameters["previous_response_id"].is_string(),
    };
    messages.extend(conversation);

    let mut body = Map::new();
    body.extend(
        attributes
            .model()
            .map(|model| ("model".into(), model.into())),
    );
    for key in SETTINGS {
        let value = attributes
            .get(&[&format!("gen_ai.request.{key}")])
            .unwrap_or(&parameters[key]);
        body.extend((!value.is_null()).then(|| (key.into(), value.clone())));
    }
    body.insert("messages".into(), messages.into());
    body.extend((!tools.is_empty()).then(|| ("tools".into(), tools.into())));
    Request {
        body: Json::from_value(&body.into()),
        api: Some(&OpenAiChat),
        gaps,
    }
}

fn tools(arguments: &Value, attributes: &Attributes) -> Vec<Value> {
    let listed = attributes
        .json(&TOOLS)
        .or_else(|| FLAT_TOOLS.iter().find_map(|prefix| attributes.list(prefix)));
    let pydantic = attributes
        .json(&["model_request_parameters"])
        .unwrap_or_default();
    let parameters = attributes
        .json(&["llm.invocation_parameters"])
        .unwrap_or_default();
    let lists = match &listed {
        Some(listed) => vec![listed],
        None => vec![
            arguments.get("tools").unwrap_or(&parameters["tools"]),
            &pydantic["function_tools"],
            &pydantic["output_tools"],
        ],
    };
    lists.into_iter().flat_map(items).map(chat::tool).collect()
}
