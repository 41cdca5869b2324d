//! One call a record: a bare request body, or `{request, response}` with the bodies inline or under
//! `body`, as claude-trace and most proxies write it. Only version and beta headers are kept.

use serde_json::Value;

use super::home_grown::HomeGrown;
use super::{Container, Fit, Outcome, body};
use crate::import::call::Call;
use crate::model::{Json, parse_json};
use crate::provider;

#[derive(Default)]
pub struct RequestLog {
    /// Reads a line's other fields, and the lines whose `request` is not a body.
    pub line_reader: HomeGrown,
}

impl Container for RequestLog {
    fn suspects(&self, start: &str) -> Option<&'static str> {
        let holds_messages = Json::HISTORIES.iter().any(|key| start.contains(key));
        let is_json = start.trim_start().starts_with(['{', '[']);
        (is_json && holds_messages && (start.contains("role") || start.contains("model")))
            .then_some(RequestLog::NAME)
    }

    fn fit(&self) -> Fit {
        Fit::Plain
    }

    fn holds_back(&self) -> bool {
        false
    }

    fn claims(&self, record: &Json) -> bool {
        record.has("request") || provider::is_request(record)
    }

    fn read(&mut self, line: usize, mut json: Json, calls: &mut Vec<Call>) -> Outcome {
        let mut call = Call {
            line,
            bot: json
                .take("bot")
                .and_then(|bot| bot.parse().ok())
                .map(|bot| provider::text_or_json(&bot).into()),
            budget: json.take("budget").as_ref().map(budget_of).transpose()?,
            sections: json.take("sections"),
            ..Call::default()
        };
        let is_bare = !json.has("request");
        let mut rest = json.clone();
        let has_request = if is_bare {
            self.line_reader
                .take_request(&mut call, &mut rest)
                .is_some_and(|path| path.is_empty())
        } else {
            self.take_request(&mut call, &mut rest)
        };
        if has_request || call.sections.is_some() {
            return Ok(self.line_reader.finish_record(call, rest, calls)?);
        }
        let before = calls.len();
        self.line_reader.read(line, json, calls)?;
        let has_call = calls[before..].iter().any(|call| call.request.is_some());
        if !has_call && is_lost_call(call.path.as_deref(), &rest) && may_ask(&rest) {
            calls.truncate(before);
            return Err(body::NO_REQUEST.into());
        }
        Ok(())
    }
}

impl RequestLog {
    pub const NAME: &str = "request log";

    /// Moves the body from the record's `request` to the call. What stood around it stays.
    fn take_request(&mut self, call: &mut Call, record: &mut Json) -> bool {
        let Some(mut request) = record.get("request").cloned() else {
            return false;
        };
        let url = ["url", "path"]
            .iter()
            .find_map(|key| request.field::<String>(key));
        if let Some(url) = url.or_else(|| record.field("url")) {
            let headers = request.field("headers").unwrap_or_default();
            call.set_url(&url, body::headers_in(&headers));
        }
        let (body, mut around) = match request.take("body") {
            Some(body) => (body, request),
            None => {
                let around = Json::object([("timestamp", request.get("timestamp").cloned())]);
                (request, around)
            }
        };
        let Some(body) = self.out_of_string(body) else {
            return false;
        };
        // A bare `prompt` may be recognised as Ollama's only by its response.
        if body.has("prompt") {
            call.response = record.field::<Value>("response");
        }
        let is_request = body::set_request(call, body);
        call.response = None;
        if !is_request {
            return false;
        }
        around.take("ws_events");
        if let Some((_, request)) = record
            .fields_mut()
            .iter_mut()
            .rfind(|(key, _)| &**key == "request")
        {
            *request = around;
        }
        true
    }

    fn out_of_string(&mut self, body: Json) -> Option<Json> {
        if body.raw().is_none() {
            return Some(body);
        }
        self.line_reader
            .parser
            .parse(body.parse::<String>().ok()?.as_bytes())
            .ok()
    }
}

/// Applications have paths such as `/api/chat` too, so there the body must be JSON that was cut.
fn is_lost_call(path: Option<&str>, record: &Json) -> bool {
    let body = record
        .get("request")
        .and_then(|it| it.field::<String>("body"));
    let cut = body.filter(|body| body.starts_with('{') && parse_json::<Value>(body).is_err());
    provider::looks_like_call(path, None)
        || path
            .zip(cut)
            .is_some_and(|(path, body)| provider::is_call(path, &body))
}

fn may_ask(record: &Json) -> bool {
    let method = record
        .get("request")
        .and_then(|request| request.field::<String>("method"));
    body::may_ask(method.as_deref())
}

fn budget_of(json: &Json) -> Result<i64, String> {
    match json.to_string().trim_matches('"').parse::<f64>() {
        Ok(number) if number >= 0.0 => Ok(number as i64),
        _ => Err("`budget` must be a number of tokens".to_owned()),
    }
}
