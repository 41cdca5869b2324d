//! The records of claude-tap that are more than a request log: a WebSocket with several calls, and
//! the compact export, which stores each repeated value once.

use serde_json::{Value, json};

use super::request_log::RequestLog;
use super::{Container, Outcome};
use crate::import::call::Call;
use crate::limits;
use crate::model::{Json, Store};
use crate::provider::{items, mentions};

const COMPACT_EXPORT: &str = "__claude_tap_compact_trace__";
const COMPACT_RECORD: &str = "__claude_tap_compact_record__";
const LAST_EVENTS: [&str; 4] = [
    "response.completed",
    "response.failed",
    "response.incomplete",
    "error",
];

#[derive(Default)]
pub struct ClaudeTap {
    log: RequestLog,
    store: Store,
}

impl Container for ClaudeTap {
    fn suspects(&self, start: &str) -> Option<&'static str> {
        mentions(start, &[COMPACT_EXPORT, "sse_events", "ws_events"]).then_some("claude-tap")
    }

    fn claims(&self, record: &Json) -> bool {
        record.has(COMPACT_EXPORT)
            || record
                .get("request")
                .is_some_and(|request| request.has("ws_events"))
    }

    fn read(&mut self, line: usize, json: Json, calls: &mut Vec<Call>) -> Outcome {
        let whole: Value = json.parse()?;
        let records = if json.has(COMPACT_EXPORT) {
            items(&whole["records"])
        } else {
            std::slice::from_ref(&whole)
        };
        for record in records {
            for exchange in exchanges(expanded(record, &whole["blobs"])?) {
                let mut json = Json::from_value(&exchange);
                json.share(&mut self.store);
                self.log.read(line, json, calls)?;
            }
        }
        Ok(())
    }
}

/// A record with the values that it refers to put back.
fn expanded(stored: &Value, blobs: &Value) -> Result<Value, String> {
    let Some(compact) = stored.get(COMPACT_RECORD) else {
        return Ok(stored.clone());
    };
    let mut record = stored["record"].clone();
    let mut size = 0;
    for reference in items(&compact["refs"]) {
        let blob = reference["hash"]
            .as_str()
            .and_then(|hash| blobs[hash].get("payload"));
        let place = reference["path"]
            .as_str()
            .and_then(|path| record.pointer_mut(path));
        let (blob, place) = blob
            .zip(place)
            .ok_or("the export refers to a value that it does not hold")?;
        size += blob.to_string().len();
        if size > limits::RECORD_BYTES {
            return Err(format!(
                "a call expands past the limit of {}",
                limits::in_mib(limits::RECORD_BYTES)
            ));
        }
        *place = blob.clone();
    }
    Ok(record)
}

/// Each request that went over a socket, with the events up to the end of its response.
fn exchanges(record: Value) -> Vec<Value> {
    let Some(sent) = record["request"]["ws_events"].as_array() else {
        return vec![record];
    };
    let is_last = |event: &Value| LAST_EVENTS.iter().any(|kind| event["type"] == *kind);
    let mut responses = items(&record["response"]["ws_events"]).split_inclusive(is_last);
    let exchange = |request| json!({"time": record["timestamp"], "request": request, "response": responses.next()});
    sent.iter()
        .filter(|event| event["type"] == "response.create")
        .map(exchange)
        .collect()
}
