//! One call as a line of the trace format.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::bytes::Regex;
use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::encoding::decode;
use super::{Call, Ending};
use crate::http::keys::taken_out;
use crate::model::FORMAT_VERSION;
use crate::secrets::redact;

/// How the paths of model calls end.
const CALL_PATHS: [&str; 16] = [
    "/completions",
    "/responses",
    "/responses/compact",
    "/v1/messages",
    ":generateContent",
    ":streamGenerateContent",
    ":rawPredict",
    ":streamRawPredict",
    "/interactions",
    "/api/chat",
    "/api/generate",
    "/converse",
    "/converse-stream",
    "/invoke",
    "/invoke-with-response-stream",
    "/invocations",
];
/// These take a prompt, but ask no model for an answer.
const COUNTING_PATHS: [&str; 4] = [
    "count_tokens",
    "count-tokens",
    "countTokens",
    "input_tokens",
];
const PROMPT_FIELDS: [&str; 5] = ["messages", "input", "contents", "prompt", "request"];
/// What the last event of each API's stream says, with the white space that servers vary. The quotes
/// and the line's start keep a reply's own text from matching.
static LAST_EVENT: LazyLock<Regex> = LazyLock::new(|| {
    let events = [
        r"(?m)^data: ?\[DONE\]",
        r#""message_stop""#,
        r#""response\.(completed|incomplete|failed)""#,
        r#""(finishReason|stopReason)""#,
        r#""done": ?true"#,
    ];
    Regex::new(&events.join("|")).expect("the pattern is valid")
});

#[derive(Serialize)]
struct Line {
    promptscope: u64,
    time: String,
    duration_ms: u128,
    request: Request,
    #[serde(skip_serializing_if = "Option::is_none")]
    response: Option<Response>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize)]
struct Request {
    url: String,
    body: Body,
}

#[derive(Serialize)]
struct Response {
    status_code: u16,
    body: Body,
    /// `base64` for a body that is not text.
    #[serde(skip_serializing_if = "Option::is_none")]
    encoding: Option<&'static str>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Body {
    Json(Box<RawValue>),
    Text(String),
}

impl Body {
    /// JSON keeps its bytes, apart from line breaks between its tokens.
    fn of(text: String) -> Body {
        if serde_json::from_str::<IgnoredAny>(&text).is_err() {
            return Body::Text(text);
        }
        match RawValue::from_string(text.replace(['\n', '\r'], "")) {
            Ok(json) => Body::Json(json),
            Err(_) => Body::Text(text),
        }
    }
}

/// The line with its line break, or `None` if the request was no call to a model. Other requests
/// to the same host, such as a sign-in, must not reach the disk.
pub fn of(call: Call) -> Option<Vec<u8>> {
    let (request, _) = decode(call.request.concat(), &call.request_encoding);
    let request = text_of(request);
    if !is_model_call(&call.path, &request) {
        return None;
    }
    let (reply, unreadable) = decode(call.response, &call.response_encoding);
    let error = match call.ending {
        Ending::Failed(cause) => Some(cause),
        // SDKs close a stream as soon as they have its last event.
        Ending::HungUp if is_finished(&reply) => None,
        Ending::HungUp => Some("the program hung up before the reply was complete".to_owned()),
        Ending::Complete => unreadable.map(|cause| format!("the reply cannot be read: {cause}")),
    };
    let line = Line {
        promptscope: FORMAT_VERSION,
        time: format!("{:.3}", call.started),
        duration_ms: call.duration.as_millis(),
        request: Request {
            url: taken_out(redact::url_path(&call.path), &call.keys),
            body: Body::of(request),
        },
        response: call
            .status
            .map(|status| response(status, reply, &call.keys)),
        error,
    };
    let mut bytes = serde_json::to_vec(&line).ok()?;
    bytes.push(b'\n');
    Some(bytes)
}

fn is_model_call(path: &str, body: &str) -> bool {
    let path = path.trim_end_matches('/');
    if COUNTING_PATHS.iter().any(|end| path.contains(end)) {
        return false;
    }
    let is_known_path = CALL_PATHS.iter().any(|end| path.ends_with(end));
    match serde_json::from_str::<BTreeMap<String, IgnoredAny>>(body) {
        Ok(fields) if is_known_path => PROMPT_FIELDS.iter().any(|name| fields.contains_key(*name)),
        Ok(fields) => fields.contains_key("model") && fields.contains_key("messages"),
        // Invalid JSON, such as Python's `NaN`, is still recorded: it may be why the call failed.
        Err(_) => is_known_path && body.trim_start().starts_with('{'),
    }
}

/// Whether the reply is a stream with its last event, or a whole JSON value. One that ends with a
/// line break may be the first of many, as Ollama streams them.
fn is_finished(reply: &[u8]) -> bool {
    LAST_EVENT.is_match(reply)
        || (!reply.ends_with(b"}\n") && serde_json::from_slice::<IgnoredAny>(reply).is_ok())
}

fn response(status_code: u16, reply: Vec<u8>, keys: &[String]) -> Response {
    // Bedrock's stream is made of binary frames.
    if reply.contains(&0) {
        return Response {
            status_code,
            body: Body::Text(STANDARD.encode(reply)),
            encoding: Some("base64"),
        };
    }
    Response {
        status_code,
        body: Body::of(taken_out(text_of(reply), keys)),
        encoding: None,
    }
}

/// Decodes lossily, since a stream can be cut in the middle of a character.
fn text_of(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
}
