//! From a call's response to its reply, and to its error if it failed.

use std::sync::Arc;

use serde_json::Value;

use super::infer;
use crate::import::call::Call;
use crate::model::{Ending, Message, Name, Part, Reply, Role, SectionId};
use crate::provider::{self, Answer, Api, Choice};

#[derive(Default)]
pub struct Response {
    /// A stream is joined into the object that it stands for. Null if there is no response.
    pub body: Value,
    pub answer: Answer,
    pub error: Option<String>,
}

impl Response {
    /// Takes the response out of the call, and finds the call's API. `None` if the call turns out not
    /// to ask a model for an answer.
    pub fn take(call: &mut Call) -> Option<(&'static dyn Api, Response)> {
        let text = call.response.as_ref().and_then(Value::as_str);
        let says_done = text.is_some_and(|text| text.trim_end().ends_with("[DONE]"));
        call.response = call.response.take().map(provider::unpack);
        let api = call.api()?;
        let events = call.response.as_ref().and_then(Value::as_array);
        let was_streamed = events.is_some_and(|events| !events.is_empty());
        let has_body = was_streamed || events.is_none();
        let mut response = call
            .response
            .take()
            .map(|body| Response::read(body, api))
            .unwrap_or_default();

        response.error = call.error.take().or_else(|| {
            failure(
                call.http_status,
                &response.body,
                response.answer.error.take(),
            )
        });
        let stop = response.answer.stop.as_deref();
        let has_stopped = !matches!(stop, None | Some("queued" | "in_progress"));
        let says_nothing = response.answer.parts.is_empty();
        let choices = response.body["choices"].as_array();
        let sign = if matches!(stop, Some("error" | "failed")) {
            Some("the response says that the call failed")
        } else if was_streamed && !says_done && !has_stopped {
            Some("the stream ends before the reply does")
        } else if says_nothing && response.body["error"].is_object() {
            // JavaScript writes any `Error` as `{}`.
            Some("the response has an error and no reply")
        } else if says_nothing && has_body && choices.is_some_and(Vec::is_empty) {
            Some("the response has no choices")
        } else {
            None
        };
        response.error = response.error.or(sign.map(str::to_owned));
        Some((api, response))
    }

    fn read(response: Value, asked_in: &dyn Api) -> Response {
        let api = provider::of_response(&response).unwrap_or(asked_in);
        let body = match response {
            Value::Array(events) => api.join(&events),
            body => body,
        };
        let answer = match &body {
            // An application may log only the text of the reply.
            Value::String(text) => Answer {
                parts: vec![Part::text(text.as_str())],
                ..Answer::default()
            },
            _ => api.answer(&body),
        };
        Response {
            body,
            answer,
            error: None,
        }
    }
}

/// The reply's section, which for a failed call without one holds the error.
pub fn reply(
    answer: &Message,
    stop: Option<Name>,
    ending: Ending,
    others: Vec<Choice>,
    error: Option<&str>,
) -> Option<Reply> {
    let stop = if error.is_some() {
        Some("the call failed".into())
    } else {
        stop
    };
    let has_choices = !others.is_empty();
    let section = if has_choices {
        let mut choices = vec![(answer.clone(), stop)];
        for choice in others {
            let mut message = Message::new(Role::Assistant, choice.parts);
            message.raw = answer.raw.clone();
            choices.push((message, choice.stop));
        }
        infer::choices(&choices)
    } else if let Some(error) = error
        && answer.parts.is_empty()
    {
        let mut failed = answer.clone();
        failed.parts = vec![Arc::new(Part::text(error))];
        infer::reply(SectionId::REPLY, &failed, stop)
    } else if answer.parts.is_empty() && answer.raw.is_empty() {
        return None;
    } else {
        infer::reply(SectionId::REPLY, answer, stop)
    };
    Some(Reply {
        section,
        raw: answer.raw.clone(),
        ending,
        has_choices,
        is_error: error.is_some_and(|error| answer.parts.iter().all(|part| &*part.text == error)),
        model: None,
    })
}

fn failure(http_status: Option<u64>, body: &Value, told: Option<String>) -> Option<String> {
    let message = provider::error_message(&body["error"]).or(told);
    let Some(status) = http_status.filter(|status| *status >= 400) else {
        return message;
    };
    let message = message.or_else(|| body["message"].as_str().map(str::to_owned));
    Some(message.map_or_else(
        || format!("HTTP {status}"),
        |message| format!("HTTP {status}: {message}"),
    ))
}
