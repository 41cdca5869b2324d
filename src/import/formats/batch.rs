//! The input of OpenAI's and Anthropic's batch APIs: unrelated requests, each with an id.

use super::body::{NO_REQUEST, set_request};
use super::{Container, Fit, Outcome};
use crate::import::call::{Call, id_of};
use crate::model::Json;
use crate::provider::{self, mentions};

pub struct Batch;

impl Container for Batch {
    fn suspects(&self, start: &str) -> Option<&'static str> {
        (mentions(start, &["custom_id"]) && mentions(start, &["messages", "input"]))
            .then_some("batch")
    }

    fn fit(&self) -> Fit {
        Fit::Line
    }

    fn claims(&self, record: &Json) -> bool {
        record.has("custom_id") && (record.has("body") || record.has("params"))
    }

    fn read(&mut self, line: usize, mut json: Json, calls: &mut Vec<Call>) -> Outcome {
        let request = json
            .take("body")
            .or_else(|| Some(Json::from_value(&json.field("params")?)));
        let mut call = Call {
            line,
            thread: json.field("custom_id").and_then(|id| id_of(&id)),
            ..Call::default()
        };
        if let Some(url) = json.field::<String>("url") {
            call.set_url(&url, []);
        }
        if request.is_some_and(|request| set_request(&mut call, request)) {
            calls.push(call);
        } else if provider::looks_like_call(call.path.as_deref(), None) {
            return Err(NO_REQUEST.into());
        }
        Ok(())
    }
}
