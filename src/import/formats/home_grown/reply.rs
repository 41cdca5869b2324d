//! Finds a line's reply: an API's response, or only the text of one.

use serde_json::Value;

use super::fields::{Field, Fields};
use super::names::{self, Names, plain};
use super::search;
use crate::import::read::Parser;
use crate::model::Json;
use crate::provider::raw_field;

/// Whether an object is the response of an API, or an event of one.
fn is_body(object: &Json) -> bool {
    let is = |key: &str, word: &str| object.field::<String>(key).is_some_and(|own| own == word);
    let is_list = |key: &str| {
        let raw = raw_field(object, key);
        raw.starts_with('[') && raw.contains('{')
    };
    is_list("choices")
        || is_list("candidates")
        || (is_list("content") && (object.has("stop_reason") || is("role", "assistant")))
        || (object.has("output") && (object.has("stopReason") || is("object", "response")))
        || (object.has("done") && object.has("model"))
}

/// Takes an API's response out of a record, wherever it is, and says where it was.
pub fn take_body(record: &mut Json, parser: &mut Parser) -> Option<(String, Value)> {
    search::find(record, parser, &mut |object, _| {
        if !is_body(object) {
            return None;
        }
        let Json::Object(fields) = object else {
            return None;
        };
        let own = [
            "id",
            "responseId",
            "created",
            "created_at",
            "choices",
            "usage",
            "error",
            "output",
            "content",
            "response",
            "prompt_eval_count",
            "instructions",
            "text",
            "previous_response_id",
        ];
        let is_of_log = |name: &str| {
            let is_sent = name == "sections" || names::PROMPT.contains(&&*plain(name));
            is_sent || (names::is_log_field(name) && !own.contains(&name))
        };
        let body = fields.extract_if(.., |(name, _)| !is_of_log(name));
        Json::Object(body.collect()).parse().ok()
    })
}

/// Opens the object that holds a reply by name, so that its fields are the line's.
pub fn open_reply(record: &mut Json, parser: &mut Parser) {
    search::find(record, parser, &mut |object, _| {
        let mut names = object.fields().iter().map(|(name, _)| plain(name));
        names
            .any(|name| names::REPLY.contains(&&*name))
            .then_some(())
    });
}

/// Whether a field with this plain name holds what came back.
pub fn is_named_as_one(name: &str) -> bool {
    let starts = ["output", "response", "result"];
    names::REPLY.contains(&name) || starts.iter().any(|word| name.starts_with(word))
}

/// Takes the reply from the best-named field that can be one, and says where it was.
pub fn take_named(fields: &mut Fields, lists: &[Names]) -> Option<(String, Value)> {
    let read = |field: &Field| {
        let value: Value = field.value.parse().ok()?;
        let is_reply = match &value {
            Value::String(text) => {
                let is_status = ["ok", "success", "error", "failed", "failure"]
                    .contains(&&*text.to_lowercase());
                !text.is_empty() && (names::REPLY.contains(&&*field.plain) || !is_status)
            }
            Value::Object(fields) => !fields.is_empty(),
            Value::Array(items) => !items.is_empty(),
            // Under other names, such as `completion` or `result`, it may count tokens or mean success.
            _ => ["answer", "reply", "response"]
                .iter()
                .any(|it| field.plain.ends_with(it)),
        };
        is_reply.then(|| (field.path.clone(), value))
    };
    lists.iter().find_map(|names| fields.take(names, read))
}
