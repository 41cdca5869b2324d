//! One call as a line of the trace format.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::encoding::decode;
use super::{Call, Ending};
use crate::http::keys::taken_out;
use crate::model::{FORMAT_VERSION, SentTo};
use crate::provider::{has_ended, is_call};
use crate::secrets::redact;

#[derive(Serialize)]
struct Line {
    promptscope: u64,
    time: String,
    duration_ms: u128,
    sent_to: SentTo,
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
    if !is_call(&call.path, &request) {
        return None;
    }
    let (reply, unreadable) = decode(call.response, &call.response_encoding);
    let error = match call.ending {
        Ending::Failed(cause) => Some(cause),
        // SDKs close a stream as soon as they have its last event.
        Ending::HungUp if has_ended(&reply) => None,
        Ending::HungUp => Some("the program hung up before the reply was complete".to_owned()),
        Ending::Complete => unreadable.map(|cause| format!("the reply cannot be read: {cause}")),
    };
    let line = Line {
        promptscope: FORMAT_VERSION,
        time: format!("{:.3}", call.started),
        duration_ms: call.duration.as_millis(),
        sent_to: call.sent_to,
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
