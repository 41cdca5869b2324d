//! Finds the conversations that an application has saved, under whatever keys.
//!
//! A list of messages may be one request or a whole conversation. It is taken for a conversation
//! only if nothing in its record is named as a call's prompt or reply, and it ends in a reply, has
//! a title, or is filed under an id.

use serde_json::{Map, Value};

use super::LISTS;
use crate::import::call::id_of;
use crate::import::formats::home_grown::{CONTENT_FIELDS, names, with_role};
use crate::import::order::{self, Timing};
use crate::model::{Json, Name, parse_json};
use crate::provider::{mentions, role_named};

/// What a saved conversation may share with a request.
const SHARED_WITH_REQUESTS: [&str; 7] = [
    "model", "modelid", "messages", "contents", "system", "tools", "user",
];

pub struct Saved {
    pub messages: Vec<Value>,
    /// The fields beside the list.
    pub around: Json,
    /// What it is filed under, within a record of several.
    pub id: Option<Name>,
    /// The application's own name for the assistant.
    pub own_role: Option<String>,
    pub timing: Timing,
    is_sure: bool,
}

/// A quick test, which the records of a request log fail.
pub fn may_be_in(record: &Json) -> bool {
    if record.has("request") || record.has("response") {
        return false;
    }
    let fields = record.fields();
    let has_messages = match record.get("messages").and_then(|it| it.items().last()) {
        Some(last) => {
            let is_bare = || {
                fields
                    .iter()
                    .all(|(name, it)| names::is_request_field(name, it))
            };
            (record.has("title") || !mentions(last, &["user", "tool"])) && !is_bare()
        }
        None => fields.iter().any(|(_, value)| {
            let is_speech = |raw: &str| ["role", "from", "human"].iter().any(|it| raw.contains(it));
            value
                .raw()
                .is_some_and(|raw| raw.contains('[') && is_speech(raw))
        }),
    };
    has_messages
        && !fields
            .iter()
            .any(|(name, it)| !it.is_null() && is_of_call(name))
}

/// All of a record's conversations, or none if it may hold a call.
pub fn within(record: &Json) -> Vec<Saved> {
    let mut found = Vec::new();
    let record = record.parse().unwrap_or_default();
    let holds_no_call = gather(&record, None, &mut found).is_some();
    if !holds_no_call || !found.iter().any(|it| it.is_sure) {
        found.clear();
    }
    found
}

/// `None` on meeting a part of a call. `id` is the key that the value is under, if that is data.
fn gather(value: &Value, id: Option<&str>, found: &mut Vec<Saved>) -> Option<()> {
    match value {
        Value::Object(fields) => gather_fields(fields, id, found),
        Value::Array(items) => match conversation(items) {
            Some(mut saved) => {
                saved.is_sure |= id.is_some() && saved.messages.iter().any(is_reply);
                saved.id = id.map(Name::from);
                found.push(saved);
                Some(())
            }
            None => items.iter().try_for_each(|item| gather(item, None, found)),
        },
        Value::String(text) if text.starts_with(['{', '[']) => {
            gather(&parse_json(text).unwrap_or_default(), id, found)
        }
        _ => Some(()),
    }
}

fn gather_fields(
    fields: &Map<String, Value>,
    id: Option<&str>,
    found: &mut Vec<Saved>,
) -> Option<()> {
    let first = found.len();
    let mut around = Map::new();
    let mut is_named = fields.contains_key("title");
    for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
        if is_of_call(name) {
            return None;
        }
        let before = found.len();
        if name != "tools" && !names::is_of_examples(name) {
            gather(
                value,
                Some(name.as_str()).filter(|it| names::is_data(it)),
                found,
            )?;
        }
        if found.len() == before {
            around.insert(name.clone(), value.clone());
        } else {
            is_named |= LISTS.contains(&name.as_str());
        }
    }
    // The fields around several conversations are none's own.
    let [saved] = &mut found[first..] else {
        return Some(());
    };
    let around = Json::from_value(&around.into());
    let has_setting = around.fields().iter().any(|(name, value)| {
        names::is_request_field(name, value)
            && !SHARED_WITH_REQUESTS.contains(&&*names::plain(name))
    });
    if has_setting && !is_named {
        return None;
    }
    saved.is_sure |= is_named && saved.messages.iter().any(is_reply);
    let own_id = || id_of(fields.get("id")?);
    saved.id = saved
        .id
        .take()
        .or_else(|| id.map(Name::from))
        .or_else(own_id);
    if let Json::Object(own) = &mut saved.around {
        own.splice(..0, around.fields().iter().cloned());
    }
    Some(())
}

fn is_of_call(name: &str) -> bool {
    let lists = [
        names::PROMPT,
        names::MAYBE_PROMPT,
        names::REPLY,
        names::LIKELY_REPLY,
        &[
            "message",
            "choices",
            "candidates",
            "finishreason",
            "stopreason",
        ],
    ];
    names::is_among(name, &lists)
}

/// `None` if the items are not messages.
fn conversation(items: &[Value]) -> Option<Saved> {
    let is_message = |item: &Value| {
        let has_any = |keys: &[&str]| keys.iter().any(|key| item.get(key).is_some());
        (item["role"].is_string() && has_any(&CONTENT_FIELDS))
            || (item["from"].is_string() && has_any(&["value"]))
    };
    let own_role = own_role(items);
    let spelled = |item: &Value| {
        let mut item = item.clone();
        if own_role.is_some_and(|role| item["role"] == role) {
            item["role"] = "assistant".into();
        }
        let mut item = with_role(&item).unwrap_or(item);
        if let Some(role) = item["role"].as_str().and_then(role_named)
            && item.get("parts").is_none()
        {
            item["role"] = role.into();
        }
        is_message(&item).then_some(item)
    };
    let messages: Vec<_> = items.iter().map(spelled).collect::<Option<_>>()?;
    let (messages, timing) = in_order(messages);
    Some(Saved {
        timing,
        is_sure: is_reply(messages.last()?) && messages.len() > 1,
        messages,
        around: Json::Object(Vec::new()),
        id: None,
        own_role: own_role.map(str::to_owned),
    })
}

/// An API may list the newest message first. A list that ends in a reply is in order, whatever its
/// times say.
pub fn in_order(messages: Vec<Value>) -> (Vec<Value>, Timing) {
    if messages.last().is_some_and(is_reply) {
        return (messages, Timing::default());
    }
    order::sorted(messages)
}

fn is_reply(message: &Value) -> bool {
    let role = message["role"].as_str().or(message["from"].as_str());
    role.is_some_and(|role| role == "gpt" || role_named(role) == Some("assistant"))
}

/// The one role that we do not know, if it alone takes turns with the user.
fn own_role(items: &[Value]) -> Option<&str> {
    let roles = items.iter().filter_map(|item| item["role"].as_str());
    let speakers: Vec<_> = roles
        .filter(|it| role_named(it) != Some("system"))
        .collect();
    let is_user = |role: &str| role_named(role) == Some("user");
    let own = *speakers.iter().find(|role| !is_user(role))?;
    let take_turns = speakers.len() > 1
        && speakers.iter().all(|role| is_user(role) || *role == own)
        && speakers.windows(2).all(|pair| pair != [own, own]);
    (take_turns && role_named(own).is_none()).then_some(own)
}
