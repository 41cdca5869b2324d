//! HTTP archives, as browsers, proxies and test recorders write them.
//! Only version and beta headers are kept.
//!
//! An archive comes entry by entry, unless it has another field before `log`.

use std::time::Duration;

use serde_json::Value;

use super::{Container, Outcome, body, metadata};
use crate::compression::Expanded;
use crate::import::call::Call;
use crate::import::read::Parser;
use crate::model::{Json, Time, parse_json};
use crate::provider::{items, mentions, raw_field};
use crate::text::escapes::from_base64;

#[derive(Default)]
pub struct Har {
    parser: Parser,
    /// Recorders write an entry when it ends, or in no order, so calls wait to be sorted.
    calls: Vec<Call>,
}

impl Container for Har {
    fn suspects(&self, start: &str) -> Option<&'static str> {
        ["log", "creator", "entries"]
            .iter()
            .all(|key| mentions(start, &[key]))
            .then_some("HAR")
    }

    fn claims(&self, record: &Json) -> bool {
        if let Some(request) = record.get("request") {
            return record.has("startedDateTime") || request.has("postData");
        }
        let log = raw_field(record, "log");
        log.starts_with('{') && mentions(log, &["entries"])
    }

    fn read(&mut self, line: usize, json: Json, _: &mut Vec<Call>) -> Outcome {
        let record: Value = json.parse()?;
        if json.has("request") {
            return Ok(self.read_entry(&record, line)?);
        }
        let mut outcome = Ok(());
        for entry in items(&record["log"]["entries"]) {
            if let Err(cause) = self.read_entry(entry, line) {
                outcome = Err(cause.into());
            }
        }
        outcome
    }

    fn flush(&mut self, calls: &mut Vec<Call>) -> Outcome {
        let instant = |call: &Call| call.time.as_ref()?.instant();
        if self.calls.iter().all(|call| instant(call).is_some()) {
            self.calls.sort_by_key(instant);
        }
        calls.append(&mut self.calls);
        Ok(())
    }
}

impl Har {
    fn read_entry(&mut self, entry: &Value, line: usize) -> Result<(), String> {
        let request = &entry["request"];
        let response = &entry["response"];
        if !body::may_ask(request["method"].as_str()) {
            return Ok(());
        }
        let http_status = body::status(&response["status"]);
        let mut call = Call {
            line,
            http_status,
            error: (http_status == Some(0)).then(|| "no response was received".into()),
            time: Time::from_json(&entry["startedDateTime"]),
            ..Call::default()
        };
        body::set_response(&mut call, body_in(response, "content"));
        if let Some(url) = request["url"].as_str() {
            call.set_url(url, headers_of(request));
        }
        let milliseconds = entry["time"].as_f64();
        call.exchange.duration =
            milliseconds.and_then(|count| Duration::try_from_secs_f64(count / 1e3).ok());
        // The objects of an entry are about its transport, and hold addresses with their queries.
        let fields = entry.as_object().into_iter().flatten();
        call.exchange.metadata = fields
            .filter(|(key, value)| {
                !value.is_object() && !["time", "startedDateTime"].contains(&key.as_str())
            })
            .filter_map(|(key, value)| metadata::entry(key, value.clone()))
            .collect();
        let sent = body_in(request, "postData");
        match body::with_request(call, &sent.bytes, &mut self.parser) {
            Ok(call) => self.calls.extend(call),
            // Many archives are one line, so the time is what finds the entry.
            Err(cause) => match entry["startedDateTime"].as_str() {
                Some(time) => return Err(format!("the entry of {time}: {cause}")),
                None => return Err(cause),
            },
        }
        Ok(())
    }
}

fn headers_of(message: &Value) -> impl Iterator<Item = (&str, &str)> {
    let headers = items(&message["headers"]).iter();
    headers.filter_map(|it| Some((it["name"].as_str()?, it["value"].as_str()?)))
}

fn body_in(message: &Value, field: &str) -> Expanded {
    let bytes = bytes_of(&message[field]).unwrap_or_default();
    body::expanded(bytes, headers_of(message))
}

fn bytes_of(content: &Value) -> Option<Vec<u8>> {
    let text = content["text"].as_str()?;
    // Polly.js writes a list of base64 chunks.
    if let Ok(chunks) = parse_json::<Vec<String>>(text) {
        let chunks: Option<Vec<_>> = chunks.iter().map(|chunk| from_base64(chunk)).collect();
        return Some(chunks?.concat());
    }
    if content["encoding"] == "base64" {
        return from_base64(text);
    }
    Some(text.into())
}
