//! Messages as frameworks and applications write them, in the spelling of an API.

use serde_json::{Map, Value, json};

use crate::import::call::Call;
use crate::import::formats::spans::chat_messages;
use crate::model::{Json, Sequence, Text, parse_json};
use crate::provider::{items, mentions, role_named};

/// A message has something to say in one of these.
pub const CONTENT_FIELDS: [&str; 3] = ["content", "parts", "tool_calls"];

/// Rewrites a request's messages if they were logged as a framework's own objects.
pub fn spell(call: &mut Call) {
    let fields = call.request.iter_mut().flat_map(Json::fields_mut);
    let Some((_, Json::List(messages))) =
        fields.into_iter().find(|(name, _)| &**name == "messages")
    else {
        return;
    };
    let is_spelled = |first: &Text| mentions(first, &["role"]) && mentions(first, &CONTENT_FIELDS);
    // LangChain takes pairs among its other messages, and a logger prints an object as a string.
    let is_object = |raw: &Text| raw.starts_with('{');
    if messages.first().is_none_or(is_spelled) && messages.iter().all(is_object) {
        return;
    }
    let Ok(written) = Json::List(messages.clone()).parse::<Vec<Value>>() else {
        return;
    };
    let spelled: Vec<Value> = written.iter().flat_map(spelled).collect();
    if spelled != written {
        *messages = spelled.iter().map(|one| one.to_string().into()).collect();
        call.rebuilt = true;
        call.gaps.dropped |= written.iter().any(is_printed_reply);
    }
}

/// Whether it is an SDK's object as Python prints it, such as `Message(content='Hi', role='assistant')`.
fn is_printed_reply(written: &Value) -> bool {
    written
        .as_str()
        .is_some_and(|text| text.contains("role='assistant'"))
}

fn spelled(written: &Value) -> Vec<Value> {
    if is_printed_reply(written) {
        return vec![json!({"role": "assistant", "content": written})];
    }
    if let Value::Array(list) = written {
        return match &list[..] {
            [Value::String(role), content] => {
                vec![json!({"role": role_named(role).unwrap_or(role), "content": content})]
            }
            batch => batch.iter().flat_map(spelled).collect(),
        };
    }
    let has_own_calls = written["role"].is_null() && !items(&written["tool_calls"]).is_empty();
    match with_role(written).filter(|_| !has_own_calls || written["type"].is_null()) {
        Some(message) if !message["data"].is_object() => vec![message],
        // A class that we do not know may be a tool's, so it must not pass for the user.
        _ if written["type"].is_string() => chat_messages(written, "unknown"),
        _ => vec![written.clone()],
    }
}

/// LangChain's messages have a `type` for their role, those of Go and C# have capitals, and Cohere's
/// have their text under `message`. `None` if it has no role.
pub fn with_role(written: &Value) -> Option<Value> {
    let has_content = CONTENT_FIELDS.iter().any(|key| written.get(key).is_some());
    if written["role"].is_string() && has_content {
        return Some(written.clone());
    }
    let mut fields: Map<String, Value> = written
        .as_object()?
        .iter()
        .map(|(name, value)| (name.to_lowercase(), value.clone()))
        .collect();
    if !fields.contains_key("role") {
        let role = role_named(fields.shift_remove("type")?.as_str()?)?;
        fields.shift_insert(0, "role".into(), role.into());
    }
    let mut texts = ["message", "text"].into_iter();
    if !fields.contains_key("content")
        && let Some(key) = texts.find(|key| fields.get(*key).is_some_and(Value::is_string))
    {
        let role = role_named(fields["role"].as_str()?)?;
        let text = fields.shift_remove(key)?;
        fields.extend([("role".into(), role.into()), ("content".into(), text)]);
    }
    Some(fields.into())
}

/// Whether raw JSON is a message with something in it.
pub fn is_message(raw: &str) -> bool {
    let message = parse_json(raw).ok().and_then(|written| with_role(&written));
    message.is_some_and(|message| message.get("content").or(message.get("parts")).is_some())
}

/// A history as pairs: `[role, text]`, or Gradio's `[question, answer]`.
pub fn of_pairs(history: &Value) -> Option<Sequence<Text>> {
    let pairs = history.as_array().filter(|pairs| !pairs.is_empty())?;
    let has_roles = pairs[0][0].as_str().and_then(role_named).is_some();
    let mut messages = Sequence::new();
    for pair in pairs {
        let [first, second] = items(pair) else {
            return None;
        };
        if has_roles {
            messages.push(pair.to_string().into());
            continue;
        }
        for (role, said) in [("user", first), ("assistant", second)] {
            if !said.is_null() {
                messages.push(message(role, said.as_str()?));
            }
        }
    }
    Some(messages)
}

pub fn message(role: &str, text: &str) -> Text {
    json!({"role": role, "content": text}).to_string().into()
}
