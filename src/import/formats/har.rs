//! HTTP archives, as browsers, proxies and test recorders write them. Headers are never read.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::read::MultiGzDecoder;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Container, Record, Rejection};
use crate::import::call::{Call, body_of, path_of};
use crate::import::read::Parser;
use crate::limits;
use crate::model::{Json, Time, parse_json};
use crate::provider::{self, mentions};

pub struct Har;

#[derive(Deserialize)]
struct Log<'a> {
    #[serde(borrow)]
    entries: Vec<&'a RawValue>,
}

impl Container for Har {
    fn suspects(&self, start: &str) -> Option<&'static str> {
        ["log", "creator", "entries"]
            .iter()
            .all(|key| mentions(start, &[key]))
            .then_some("HAR")
    }

    fn claims(&self, record: &Json) -> bool {
        record
            .get("log")
            .and_then(Json::raw)
            .is_some_and(|log| log.starts_with('{') && mentions(log, &["entries"]))
    }

    fn read(&mut self, record: Record, calls: &mut Vec<Call>) -> Result<(), Rejection> {
        let Some(text) = record.json.get("log").and_then(Json::raw) else {
            return Ok(());
        };
        let log: Log = serde_json::from_str(text)
            .map_err(|_| "a HAR file needs a list `log.entries`".to_owned())?;
        let mut parser = Parser::default();
        let mut outcome = Ok(());
        for (index, entry) in log.entries.iter().enumerate() {
            match parse_json(entry.get()) {
                Ok(entry) => calls.extend(call(&entry, &mut parser).map(|call| Call {
                    line: record.line,
                    ..call
                })),
                Err(cause) => outcome = Err(format!("entry {}: {cause}", index + 1).into()),
            }
        }
        outcome
    }
}

fn call(entry: &Value, parser: &mut Parser) -> Option<Call> {
    let (request, response) = (&entry["request"], &entry["response"]);
    let body = body_of(
        parser
            .parse(text_of(&request["postData"])?.as_bytes())
            .ok()?,
    );
    let http_status = response["status"].as_u64();
    provider::is_request(&body).then(|| Call {
        path: request["url"].as_str().map(path_of),
        request: Some(body),
        response: text_of(&response["content"]).map(Value::String),
        http_status,
        error: (http_status == Some(0)).then(|| "no response was received".into()),
        time: Time::from_json(&entry["startedDateTime"]),
        ..Call::default()
    })
}

/// A body, out of whatever the recorder wrapped it in. Headers may say gzip when it no longer is.
fn text_of(content: &Value) -> Option<String> {
    let text = content["text"].as_str().filter(|text| !text.is_empty())?;
    // Polly.js writes a list of base64 chunks.
    let chunks = match parse_json::<Vec<String>>(text) {
        Ok(chunks) => chunks,
        Err(_) if content["encoding"] == "base64" => vec![text.to_owned()],
        Err(_) => return Some(text.to_owned()),
    };
    let bytes = chunks
        .iter()
        .map(|chunk| STANDARD.decode(chunk).ok())
        .collect::<Option<Vec<_>>>()?
        .concat();
    if !bytes.starts_with(&[0x1F, 0x8B]) {
        return String::from_utf8(bytes).ok();
    }
    let mut text = String::new();
    MultiGzDecoder::new(&bytes[..])
        .take(limits::FREELY_DECOMPRESSED_BYTES)
        .read_to_string(&mut text)
        .ok()
        .map(|_| text)
}
