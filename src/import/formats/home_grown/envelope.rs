//! Tells what a model said from what a log put around it: an HTTP response, an API's body, or an
//! application's own object.

use serde_json::{Map, Value, json};

use super::names;
use crate::import::call::Call;
use crate::import::formats::body;
use crate::model::{Usage, parse_json};
use crate::provider::{self, OpenAiChat, mentions};
use crate::text::escapes::from_base64;

/// Where an HTTP response keeps its body.
const BODIES: [&str; 4] = ["body", "body_raw", "sse_events", "ws_events"];
/// An object with any of these is left to the API's reader.
const API_FIELDS: [&str; 10] = [
    "Error",
    "__type",
    "choices",
    "candidates",
    "output",
    "content",
    "message",
    "error",
    "steps",
    "tool_calls",
];
/// Where an application's own object keeps the reply's text.
const TEXTS: [&str; 8] = [
    "text",
    "output_text",
    "completion",
    "response",
    "reply",
    "generated_text",
    "generation",
    "message",
];
/// What an error may have beside its `message`.
const ERROR_FIELDS: [&str; 8] = [
    "message", "object", "type", "code", "status", "name", "stack", "param",
];

/// Whether a reply on a line of its own has something that a model said. A web server's `response`
/// has only a status and headers.
pub fn has_words(reply: &Value) -> bool {
    let has = |keys: &[&str]| keys.iter().any(|key| !reply[key].is_null());
    !reply.is_object() || has(&API_FIELDS) || has(&TEXTS)
}

/// Gives the call its response, which may be an HTTP response around the body.
pub fn set_response(call: &mut Call, mut response: Value) {
    let statuses = ["status_code", "status", "statusCode"];
    call.http_status = statuses.iter().find_map(|key| body::status(&response[key]));
    // An email that a model drafted has a body too.
    let has_body = BODIES.iter().any(|key| response.get(key).is_some())
        && (call.http_status.is_some() || response.get("subject").is_none());
    if !has_body && call.http_status.is_some() && response["data"].is_object() {
        // axios
        response = response["data"].take();
    } else if has_body {
        call.error = call
            .error
            .take()
            .or_else(|| provider::error_message(&response["error"]));
        let is_base64 = response["encoding"] == "base64";
        let mut bodies = BODIES
            .iter()
            .filter_map(|key| response.get_mut(key).map(Value::take));
        match bodies.find(|body| !body.is_null()) {
            Some(Value::String(text)) if is_base64 => {
                let bytes = from_base64(&text).unwrap_or_default();
                let headers = body::headers_in(&response["headers"]);
                body::set_response(call, body::expanded(bytes, headers));
            }
            Some(Value::String(text)) => call.response = Some(body::response_text(text)),
            other => call.response = other,
        }
        return;
    }
    if let Some(fields) = response.as_object_mut() {
        // boto3 and Google's SDK return the headers within the response.
        let transport = [
            "headers",
            "ResponseMetadata",
            "sdk_http_response",
            "_hidden_params",
            "_response_headers",
        ];
        fields.retain(|key, _| !transport.contains(&key.as_str()));
    }
    let mut response = readable(response, call);
    // Only the readers of APIs with `messages` take a bare message for a response.
    let is_chat = call.request.as_ref().is_none_or(|it| it.has("messages"));
    if !is_chat && response["role"].is_string() && provider::of_response(&response).is_none() {
        response = json!({"choices": [{"message": response}]});
    }
    call.response = Some(response);
}

/// The reply in a form that an API's reader takes. A model that was asked for JSON answers in
/// JSON, and that answer must not be taken for a response.
fn readable(reply: Value, call: &Call) -> Value {
    let said =
        |text: &str| json!({"choices": [{"message": {"role": "assistant", "content": text}}]});
    match reply {
        Value::String(text) => match parse_json::<Value>(&text) {
            Err(_) => body::response_text(text),
            Ok(inner) if provider::of_response(&inner).is_some() || inner["error"].is_object() => {
                text.into()
            }
            Ok(_) => said(&text),
        },
        Value::Array(mut items) if items.len() == 1 && items[0]["role"].is_string() => {
            items.remove(0)
        }
        Value::Array(blocks) if blocks.first().is_some_and(is_block) => {
            json!({"type": "message", "role": "assistant", "content": blocks})
        }
        Value::Array(ref items) if !items.iter().any(is_event) => said(&reply.to_string()),
        Value::Object(ref fields) => match own_text(&reply, call.http_status.is_some()) {
            Some((key, text)) => {
                let mut body = said(text);
                for (name, value) in fields.iter().filter(|(name, _)| *name != key) {
                    body[name] = value.clone();
                }
                body
            }
            None if is_response(&reply, call) => reply,
            None => said(&reply.to_string()),
        },
        // Beside a whole request, `"response": 200` is how it went.
        Value::Number(_) if body::likely_status(&reply).is_some() && !call.exchange.from_text => {
            reply
        }
        Value::Number(_) | Value::Bool(_) => said(&reply.to_string()),
        other => other,
    }
}

/// Whether an object tells of the call, or an API's reader finds a reply in it. Any other object is
/// what the model said, whatever its fields are called.
fn is_response(reply: &Value, call: &Call) -> bool {
    let of_call = ["usage", "error", "Error", "__type"];
    let tells_of_call = call.http_status.is_some() || of_call.iter().any(|it| !reply[it].is_null());
    if tells_of_call || has_frame(reply, call) || is_like_error(reply) {
        return true;
    }
    // No API answers with a list of plain values.
    let mut firsts = API_FIELDS.iter().filter_map(|key| reply[key].get(0));
    if firsts.any(|first| !first.is_object()) {
        return false;
    }
    let api = provider::of_response(reply);
    let answer = api.unwrap_or(&OpenAiChat).answer(reply);
    !answer.parts.is_empty()
        || answer.stop.is_some()
        || answer.usage != Usage::default()
        || (api.is_some() && API_FIELDS.iter().any(|key| reply[key] == json!([])))
}

/// Whether it has what stands around a reply.
fn has_frame(reply: &Value, call: &Call) -> bool {
    let is_asked = |answered: &str| {
        let asked: Option<String> = call.request.as_ref().and_then(|it| it.field("model"));
        asked.is_some_and(|asked| answered.starts_with(&asked))
    };
    let mut names = reply.as_object().into_iter().flat_map(Map::keys).peekable();
    names.peek().is_none()
        || reply.get("message").unwrap_or(reply)["role"] == "assistant"
        || reply["choices"][0]["message"].is_object()
        || reply["model"].as_str().is_some_and(is_asked)
        || (reply.get("id").is_some() && names.all(|name| names::is_bookkeeping(name)))
}

/// No API answers with a `message` that is text, unless it reports an error.
fn is_like_error(reply: &Value) -> bool {
    let is_of_error = |name: &String| ERROR_FIELDS.contains(&name.as_str());
    let has_others = |it: &Map<_, _>| it.len() > 1 && it.keys().all(is_of_error);
    reply["message"].is_string() && reply.as_object().is_some_and(has_others)
}

/// Whether an item of a list is from an API's stream, which may have lost its start.
fn is_event(item: &Value) -> bool {
    let event = &provider::unpack(json!([item]))[0];
    provider::of_response(event).is_some() || mentions(&event.to_string(), &["delta", "error"])
}

/// A block of Anthropic's `content`, as opposed to an event of a stream.
fn is_block(item: &Value) -> bool {
    ["text", "thinking", "tool_use"]
        .iter()
        .any(|kind| item["type"] == *kind)
}

/// The field in which an application's own object keeps the reply's text, and that text.
fn own_text(reply: &Value, is_http: bool) -> Option<(&'static str, &str)> {
    let has_own_message = reply["message"].is_string() && !is_http && !is_like_error(reply);
    let is_own = |key: &&str| reply[key].is_null() || (*key == "message" && has_own_message);
    if reply.get("done").is_some() || !API_FIELDS.iter().all(is_own) {
        return None;
    }
    TEXTS
        .into_iter()
        .find_map(|key| Some((key, reply[key].as_str()?)))
}
