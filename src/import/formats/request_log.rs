//! One call a record: a bare request body, or `{request, response}` with the bodies inline or under
//! `body`, as claude-trace and most proxies write it. Headers are never taken from the record.

use serde_json::Value;

use super::{Container, Record, Rejection};
use crate::import::call::{Call, body_of, path_of};
use crate::import::read::Parser;
use crate::model::{Json, Name, Time};
use crate::provider;

#[derive(Default)]
pub struct RequestLog {
    /// For bodies that were logged as a string.
    parser: Parser,
}

impl Container for RequestLog {
    fn suspects(&self, start: &str) -> Option<&'static str> {
        let holds_messages = ["messages", "input", "contents"]
            .iter()
            .any(|key| start.contains(key));
        (holds_messages && (start.contains("role") || start.contains("model")))
            .then_some("request log")
    }

    fn claims(&self, record: &Json) -> bool {
        record.has("request") || provider::is_request(record)
    }

    fn read(
        &mut self,
        Record { line, mut json }: Record,
        calls: &mut Vec<Call>,
    ) -> Result<(), Rejection> {
        let mut call = Call {
            line,
            // In a bare body of Anthropic's, an object under this name is a setting.
            thread: json
                .get("thread")
                .filter(|thread| !thread.to_string().starts_with('{'))
                .and_then(name_of),
            bot: json.get("bot").and_then(name_of),
            model: json.field("model"),
            budget: json.get("budget").map(budget_of).transpose()?,
            time: ["time", "timestamp"]
                .iter()
                .find_map(|key| Time::from_json(&json.field(key)?)),
            error: json
                .field("error")
                .as_ref()
                .and_then(provider::error_message),
            sections: json.take("sections"),
            ..Call::default()
        };
        if let Some(response) = json.take("response") {
            read_response(response.parse()?, &mut call);
        }
        let request = json.take("request").unwrap_or(json);
        call.time = call
            .time
            .or_else(|| Time::from_json(&request.field("timestamp")?));
        call.path = ["url", "path"]
            .iter()
            .find_map(|key| request.field::<String>(key))
            .map(|url| path_of(&url));
        call.request = self.body(request).map(body_of).filter(provider::is_request);
        if call.request.is_some() || call.sections.is_some() {
            calls.push(call);
        } else if provider::looks_like_call(
            call.path.as_deref(),
            call.response.map(provider::unpack).as_ref(),
        ) {
            let why = "this looks like a call to a model, but its request is missing, cut short or in an unknown API";
            return Err(why.to_owned().into());
        }
        Ok(())
    }
}

/// Ids are often numbers.
fn name_of(json: &Json) -> Option<Name> {
    json.parse().ok().or_else(|| Some(json.to_string().into()))
}

fn budget_of(json: &Json) -> Result<i64, String> {
    let number = json
        .to_string()
        .trim_matches('"')
        .parse::<f64>()
        .ok()
        .filter(|number| *number >= 0.0);
    number
        .map(|number| number as i64)
        .ok_or_else(|| "`budget` must be a number of tokens".to_owned())
}

impl RequestLog {
    /// The request itself or its `body`, either of which may be JSON inside a string.
    fn body(&mut self, mut request: Json) -> Option<Json> {
        match request.take("body").unwrap_or(request) {
            text @ Json::Raw(_) => self
                .parser
                .parse(text.parse::<String>().ok()?.as_bytes())
                .ok(),
            body => Some(body),
        }
    }
}

fn read_response(mut response: Value, call: &mut Call) {
    call.http_status = ["status_code", "status", "statusCode"]
        .iter()
        .find_map(|key| response[key].as_u64());
    let body_keys = ["body", "body_raw", "sse_events", "ws_events"];
    if body_keys.iter().any(|key| response.get(key).is_some()) {
        call.error = call
            .error
            .take()
            .or_else(|| provider::error_message(&response["error"]));
        let mut bodies = body_keys
            .iter()
            .filter_map(|key| response.get_mut(key).map(Value::take));
        call.response = bodies.find(|body| !body.is_null());
    } else {
        if let Some(fields) = response.as_object_mut() {
            // boto3 and Google's SDK return the headers within the response.
            fields.retain(|key, _| {
                !matches!(
                    key.as_str(),
                    "headers" | "ResponseMetadata" | "sdk_http_response"
                )
            });
        }
        call.response = Some(response);
    }
}
