//! The cassettes in which test suites keep HTTP calls: VCR.py's, Ruby's, Go's and Betamax's.
//! Only version and beta headers are kept.

use serde_json::Value;

use super::{Container, Outcome, body};
use crate::compression::Expanded;
use crate::import::call::Call;
use crate::import::read::{Parser, is_cassette};
use crate::model::Json;
use crate::provider::{items, mentions, raw_field};
use crate::text::escapes::from_base64;

const LISTS: [&str; 2] = ["interactions", "http_interactions"];

#[derive(Default)]
pub struct Vcr {
    parser: Parser,
}

impl Container for Vcr {
    fn suspects(&self, start: &str) -> Option<&'static str> {
        let in_json = mentions(start, &LISTS) && mentions(start, &["uri"]);
        let has_model = start.contains("model") || start.contains("!!binary");
        (has_model && (in_json || is_cassette(start.as_bytes()))).then_some("VCR cassette")
    }

    fn claims(&self, record: &Json) -> bool {
        let mut lists = LISTS.iter().map(|key| raw_field(record, key));
        lists.any(|list| mentions(list, &["request"]) && mentions(list, &["uri", "url"]))
    }

    fn read(&mut self, line: usize, json: Json, calls: &mut Vec<Call>) -> Outcome {
        let cassette: Value = json.parse()?;
        let mut outcome = Ok(());
        for interaction in LISTS.iter().flat_map(|key| items(&cassette[key])) {
            match self.call(interaction, line) {
                Ok(call) => calls.extend(call),
                Err(cause) => outcome = Err(cause.into()),
            }
        }
        outcome
    }
}

impl Vcr {
    fn call(&mut self, interaction: &Value, line: usize) -> Result<Option<Call>, String> {
        let request = &interaction["request"];
        let response = &interaction["response"];
        if !body::may_ask(request["method"].as_str()) {
            return Ok(None);
        }
        let statuses = [
            &response["status"]["code"],
            &response["status_code"],
            &response["code"],
        ];
        let mut call = Call {
            line,
            http_status: statuses.into_iter().find_map(body::status),
            ..Call::default()
        };
        body::set_response(&mut call, body_in(response));
        if let Some(url) = request["uri"].as_str().or(request["url"].as_str()) {
            call.set_url(url, body::headers_in(&request["headers"]));
        }
        body::with_request(call, &body_in(request).bytes, &mut self.parser)
    }
}

fn body_in(message: &Value) -> Expanded {
    let bytes = match message.get("parsed_body") {
        // Pydantic AI's cassettes keep JSON as a YAML tree.
        Some(parsed) => Some(parsed.to_string().into()),
        None => (message.get("body").or(message.get("content"))).and_then(bytes_of),
    };
    let headers = body::headers_in(&message["headers"]);
    body::expanded(bytes.unwrap_or_default(), headers)
}

fn bytes_of(body: &Value) -> Option<Vec<u8>> {
    if let Some(text) = body.as_str() {
        return Some(text.into());
    }
    match body["base64_string"].as_str() {
        Some(base64) => from_base64(base64),
        None => bytes_of(body.get("string")?),
    }
}
