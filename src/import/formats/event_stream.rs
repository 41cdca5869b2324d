//! AWS's binary event stream, in which Bedrock sends a streamed reply.
//!
//! A frame is its length, its headers' length, a checksum of those two, the headers, the payload and
//! another checksum. The numbers are four bytes each, big-endian.

use serde_json::{Value, json};

use crate::text::escapes::from_base64;

const PRELUDE: usize = 12;
const CHECKSUM: usize = 4;

/// The events as an SDK gives them, up to any damage. `None` if the bytes are not such a stream.
pub fn events(mut bytes: &[u8]) -> Option<Vec<Value>> {
    let mut events = Vec::new();
    while let Some((headers, payload)) = take_frame(&mut bytes) {
        events.extend(event(headers, payload));
    }
    (!events.is_empty()).then_some(events)
}

/// The headers and the payload of the first frame.
fn take_frame<'a>(bytes: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let number = |at: usize| Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?));
    let mut checksum = flate2::Crc::new();
    checksum.update(bytes.get(..PRELUDE - CHECKSUM)?);
    if checksum.sum() != number(PRELUDE - CHECKSUM)? {
        return None;
    }
    let headers = number(4)? as usize;
    let frame = bytes.split_off(..number(0)? as usize)?;
    frame
        .get(PRELUDE..frame.len().checked_sub(CHECKSUM)?)?
        .split_at_checked(headers)
}

fn event(headers: &[u8], payload: &[u8]) -> Option<Value> {
    let payload: Value = serde_json::from_slice(payload).ok()?;
    if let Some(kind) = header(headers, b":exception-type") {
        let message = payload["message"].as_str().unwrap_or_default();
        // The reader of Converse looks for the first field, and those of other APIs for the rest.
        let error = json!({"message": format!("{kind}: {message}")});
        return Some(json!({kind: payload, "type": "error", "error": error}));
    }
    match header(headers, b":event-type")? {
        // `InvokeModel` passes on the events of the model's own API.
        "chunk" => serde_json::from_slice(&from_base64(payload["bytes"].as_str()?)?).ok(),
        kind => Some(json!({kind: payload})),
    }
}

/// A header is its name's length, the name, a type and a value.
fn header<'a>(mut headers: &'a [u8], wanted: &[u8]) -> Option<&'a str> {
    loop {
        let length = *headers.split_off_first()?;
        let name = headers.split_off(..usize::from(length))?;
        let length = match headers.split_off_first()? {
            0 | 1 => 0,
            2 => 1,
            3 => 2,
            4 => 4,
            5 | 8 => 8,
            9 => 16,
            _ => u16::from_be_bytes(*headers.split_off(..2)?.first_chunk()?),
        };
        let value = headers.split_off(..usize::from(length))?;
        if name == wanted {
            return str::from_utf8(value).ok();
        }
    }
}
