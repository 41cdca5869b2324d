//! The input of OpenAI's and Anthropic's batch APIs: unrelated requests, each with an id.

use super::{Container, Record, Rejection};
use crate::import::call::{Call, body_of, path_of};
use crate::model::Json;
use crate::provider::{self, mentions};

pub struct Batch;

impl Container for Batch {
    fn suspects(&self, start: &str) -> Option<&'static str> {
        (mentions(start, &["custom_id"]) && mentions(start, &["messages", "input"]))
            .then_some("batch")
    }

    fn claims(&self, record: &Json) -> bool {
        record.has("custom_id") && (record.has("body") || record.has("params"))
    }

    fn read(
        &mut self,
        Record { line, mut json }: Record,
        calls: &mut Vec<Call>,
    ) -> Result<(), Rejection> {
        let request = json
            .take("body")
            .or_else(|| Some(Json::from_value(&json.field("params")?)));
        if let Some(request) = request.map(body_of).filter(provider::is_request) {
            let path = json.field::<String>("url").map(|url| path_of(&url));
            calls.push(Call {
                line,
                path,
                request: Some(request),
                thread: json.field("custom_id"),
                ..Call::default()
            });
        }
        Ok(())
    }
}
