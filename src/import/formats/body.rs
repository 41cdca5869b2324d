//! The bodies of HTTP messages, out of whatever a recorder wrapped them in.

use serde_json::Value;

use super::event_stream;
use crate::compression::Expanded;
use crate::import::call::{Call, body_of};
use crate::import::read::{Parser, log_line};
use crate::model::{Json, parse_json};
use crate::provider;

pub const NO_REQUEST: &str =
    "this looks like a call to a model, but its request is missing, cut short or in an unknown API";

/// Whether a request with this HTTP method can be a model call. A browser sends `OPTIONS` to the
/// same URL first.
pub fn may_ask(method: Option<&str>) -> bool {
    let others = [
        "GET", "HEAD", "OPTIONS", "PUT", "PATCH", "DELETE", "CONNECT",
    ];
    !method.is_some_and(|method| {
        others
            .iter()
            .any(|other| method.eq_ignore_ascii_case(other))
    })
}

/// An HTTP status, which some logs write as text.
pub fn status(value: &Value) -> Option<u64> {
    provider::count(value)?.try_into().ok()
}

/// As [`status`], for a field that may hold another number.
pub fn likely_status(value: &Value) -> Option<u64> {
    status(value).filter(|number| (100..600).contains(number))
}

/// A body, whatever compression its message's headers name.
pub fn expanded<'a>(
    bytes: Vec<u8>,
    headers: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Expanded {
    let mut headers = headers.into_iter();
    let encoding = headers.find(|(name, _)| name.eq_ignore_ascii_case("content-encoding"));
    Expanded::of_logged(bytes, encoding.map_or("", |(_, value)| value))
}

/// Gives the call its response: the body's text, or the events of a binary stream.
pub fn set_response(call: &mut Call, body: Expanded) {
    call.error = call.error.take().or_else(|| body.error_of_reply());
    call.response = match event_stream::events(&body.bytes) {
        _ if body.bytes.is_empty() => None,
        Some(events) => Some(events.into()),
        None => Some(response_text(String::from_utf8_lossy(&body.bytes).into())),
    };
}

/// Ollama streams a JSON object a line, where other APIs send server-sent events.
pub fn response_text(text: String) -> Value {
    let mut lines = text.lines().filter(|line| !line.trim().is_empty());
    let first = lines
        .next()
        .filter(|line| line.starts_with('{') && provider::mentions(line, &["done"]));
    let Some(Ok(first)) = first.map(parse_json::<Value>) else {
        return text.into();
    };
    let mut events = vec![first];
    events.extend(lines.filter_map(|line| parse_json::<Value>(line).ok()));
    if events.len() == 1 && events[0]["done"] == true {
        return text.into();
    }
    events.into()
}

/// Completes a captured call with its request. `None` if the exchange was about something else.
pub fn with_request(
    mut call: Call,
    bytes: &[u8],
    parser: &mut Parser,
) -> Result<Option<Call>, String> {
    let parsed = parser.parse(bytes).ok();
    let is_cut =
        parsed.is_none() && log_line::unread_request(&String::from_utf8_lossy(bytes)).is_some();
    if parsed.is_some_and(|body| set_request(&mut call, body)) {
        return Ok(Some(call));
    }
    let response = call.response.map(provider::unpack);
    if is_cut || provider::looks_like_call(call.path.as_deref(), response.as_ref()) {
        return Err(NO_REQUEST.into());
    }
    Ok(None)
}

/// Gives the call this request, if it is one. The call's path and response help to tell.
pub fn set_request(call: &mut Call, body: Json) -> bool {
    let mut body = body_of(body);
    if provider::is_ollama_generate(call.path.as_deref(), &body, call.response.as_ref()) {
        // The prompt goes last, since the model is given the images before it.
        if let Some(prompt) = body.take("prompt")
            && let Json::Object(fields) = &mut body
        {
            fields.push(("prompt".into(), prompt));
        }
    } else if !provider::is_request(&body) {
        return false;
    }
    call.request = Some(body);
    true
}

/// The headers in an object whose values are strings, or lists of them.
pub fn headers_in(object: &Value) -> impl Iterator<Item = (&str, &str)> {
    let fields = object.as_object().into_iter().flatten();
    fields.flat_map(|(name, value)| {
        let values = provider::items(value).iter().chain([value]);
        values.filter_map(|value| Some((name.as_str(), value.as_str()?)))
    })
}
