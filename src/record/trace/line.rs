//! One call as a line of the trace format.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{Call, Ending, OtherRequest};
use crate::compression::Expanded;
use crate::model::{FORMAT_VERSION, Rerun, SentTo};
use crate::provider::{has_ended, is_call, is_kept_beside};
use crate::secrets::redact;
use crate::secrets::request::{BodyKeys, taken_out};

pub const PROGRAM_HUNG_UP: &str = "the program hung up before the reply was complete";

#[derive(Serialize)]
struct Line {
    promptscope: u64,
    time: String,
    duration_ms: u128,
    sent_to: SentTo,
    #[serde(skip_serializing_if = "Option::is_none")]
    rerun: Option<Rerun>,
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

/// A line, with its line break.
pub enum Kept {
    Call(Vec<u8>),
    /// For the file beside the trace.
    Other(Vec<u8>),
}

/// `None` for any other request to the same host, such as a sign-in, which must not reach the disk.
pub fn of(mut call: Call) -> Option<Kept> {
    let request = Expanded::of_sent(call.request.concat(), &call.request_encoding);
    let request = text_of(request.bytes);
    if !is_call(&call.path, &request) {
        return other(call, &request);
    }
    let in_body = BodyKeys::of_body(&request);
    let request = in_body.taken_out_of(request);
    call.keys.extend(in_body.unmistakable());
    let reply = Expanded::of_sent(call.response, &call.response_encoding);
    let error = match call.ending {
        Ending::Failed(cause) => Some(cause),
        // SDKs close a stream as soon as they have its last event.
        Ending::HungUp if has_ended(&reply.bytes) => None,
        Ending::HungUp => Some(PROGRAM_HUNG_UP.to_owned()),
        Ending::Complete => reply.error_of_reply(),
    };
    let line = Line {
        promptscope: FORMAT_VERSION,
        time: format!("{:.3}", call.started),
        duration_ms: call.duration.as_millis(),
        sent_to: call.sent_to,
        rerun: call.rerun,
        request: Request {
            url: taken_out(redact::url_path(&call.path), &call.keys),
            body: Body::of(request),
        },
        response: call
            .status
            .map(|status| response(status, reply.bytes, &call.keys)),
        error,
    };
    as_line(&line).map(Kept::Call)
}

fn other(call: Call, request: &str) -> Option<Kept> {
    let status_code = call.status.filter(|_| is_kept_beside(&call.path))?;
    let reply = Expanded::of_sent(call.response, &call.response_encoding);
    let reply = taken_out(text_of(reply.bytes), &call.keys);
    // Only a success is worth serving again, and only JSON can be searched for keys.
    let (200..300, Body::Json(body)) = (status_code, Body::of(reply)) else {
        return None;
    };
    let line = OtherRequest {
        request: OtherRequest::key(&call.path, request.as_bytes()),
        service: call.sent_to.service,
        status_code,
        body,
    };
    as_line(&line).map(Kept::Other)
}

fn as_line(value: &impl Serialize) -> Option<Vec<u8>> {
    let mut bytes = serde_json::to_vec(value).ok()?;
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
