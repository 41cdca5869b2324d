//! A reply as its server would send it, streamed or whole, for a recording that stands in for one.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::Api;
use super::sending::remove_field;
use crate::model::Json;

/// How a reply is laid out in the response's body.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    Whole,
    /// Server-sent events.
    Events,
    /// One JSON value a line.
    Lines,
    /// One JSON list of all the events.
    List,
    /// AWS's binary event stream.
    Frames,
}

impl Framing {
    /// What a request asks for.
    pub fn asked(api: &dyn Api, path: &str, query: &str, body: &Json) -> Framing {
        let stream = body.field::<bool>("stream");
        if path.ends_with("-stream") {
            Framing::Frames
        } else if path.ends_with(":streamGenerateContent") && !query.contains("alt=sse") {
            Framing::List
        } else if api.wire().streams_lines && stream != Some(false) {
            Framing::Lines
        } else if path.contains(":stream") || stream == Some(true) {
            Framing::Events
        } else {
            Framing::Whole
        }
    }

    /// What a recorded body has. A stream of one line cannot be told from a whole reply.
    pub fn of(body: &[u8]) -> Framing {
        match body.trim_ascii() {
            _ if body.contains(&0) => Framing::Frames,
            [b'[', ..] => Framing::List,
            text @ [b'{', ..] if text.contains(&b'\n') => Framing::Lines,
            [b'{', ..] => Framing::Whole,
            _ => Framing::Events,
        }
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Framing::Whole | Framing::List => "application/json",
            Framing::Events => "text/event-stream",
            Framing::Lines => "application/x-ndjson",
            Framing::Frames => "application/vnd.amazon.eventstream",
        }
    }

    /// The body for a reply, which may have been joined from a stream.
    pub fn write(self, api: &dyn Api, mut reply: Value) -> Vec<u8> {
        remove_field(&mut reply, "unjoined");
        if self == Framing::Whole {
            return api.as_whole(reply).to_string().into();
        }
        let events = api.as_events(api.as_whole(reply));
        match self {
            Framing::Whole | Framing::List => json!(events).to_string().into(),
            Framing::Lines => (events.iter().map(|event| format!("{event}\n")))
                .collect::<String>()
                .into(),
            Framing::Events => events.iter().map(server_sent).collect::<String>().into(),
            Framing::Frames => events.iter().flat_map(frame).collect(),
        }
    }
}

/// A string is sent as it is, as `[DONE]` must be.
fn server_sent(event: &Value) -> String {
    match (
        event,
        event["type"].as_str().or(event["event_type"].as_str()),
    ) {
        (Value::String(text), _) => format!("data: {text}\n\n"),
        (_, Some(name)) => format!("event: {name}\ndata: {event}\n\n"),
        (_, None) => format!("data: {event}\n\n"),
    }
}

/// Converse names an event by its one key. Any other API's event is wrapped in a `chunk`.
fn frame(event: &Value) -> Vec<u8> {
    const STRING: u8 = 7;
    const PRELUDE_AND_CHECKSUM: usize = 16;
    let only = event.as_object().filter(|fields| fields.len() == 1);
    let only = only.and_then(|fields| fields.iter().find(|(_, value)| value.is_object()));
    let (kind, payload) = match only {
        Some((kind, payload)) => (kind.as_str(), payload.to_string()),
        None => {
            let bytes = STANDARD.encode(event.to_string());
            ("chunk", json!({"bytes": bytes}).to_string())
        }
    };
    let mut headers = Vec::new();
    for (name, value) in [
        (":event-type", kind),
        (":content-type", "application/json"),
        (":message-type", "event"),
    ] {
        headers.push(name.len() as u8);
        headers.extend(name.bytes().chain([STRING]));
        headers.extend((value.len() as u16).to_be_bytes());
        headers.extend(value.bytes());
    }
    let length = headers.len() + payload.len() + PRELUDE_AND_CHECKSUM;
    let mut frame = Vec::from((length as u32).to_be_bytes());
    frame.extend((headers.len() as u32).to_be_bytes());
    add_checksum(&mut frame);
    frame.extend(headers.into_iter().chain(payload.bytes()));
    add_checksum(&mut frame);
    frame
}

fn add_checksum(bytes: &mut Vec<u8>) {
    let mut checksum = flate2::Crc::new();
    checksum.update(bytes);
    bytes.extend(checksum.sum().to_be_bytes());
}

/// A copy of an object with some fields set.
pub(super) fn with(object: &Value, fields: Value) -> Value {
    let mut object = object.as_object().cloned().unwrap_or_default();
    if let Value::Object(fields) = fields {
        object.extend(fields);
    }
    object.into()
}
