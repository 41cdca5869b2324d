//! The ids that an application puts into the request itself.

use serde_json::{Map, Value};

use super::call::{Call, id_of};
use super::formats::names;
use crate::model::{Json, Name};
use crate::provider::TAG_SETTINGS;

/// Fills in the call's conversation and user from its request, where the log did not name them.
pub fn read_ids(call: &mut Call) {
    let Some(request) = &call.request else { return };
    let metadata = tags(request);
    if call.thread.is_none() {
        // Gateways such as OpenRouter take the session beside the messages.
        let beside = || id_of(&request.field("session_id")?);
        call.thread = thread_in(&metadata, names::THREAD).or_else(beside);
    }
    if call.exchange.ids.user.is_none() {
        let named = ["user", "safety_identifier", "user_id"]
            .iter()
            .find_map(|key| id_of(&request.field(key)?));
        call.exchange.ids.user = named.or_else(|| user_in(&metadata));
    }
}

/// The application's own metadata in a request.
pub fn tags(request: &Json) -> Map<String, Value> {
    let found = TAG_SETTINGS.iter().find_map(|key| request.field(key));
    found.unwrap_or_default()
}

/// The conversation that such metadata has under one of these names, the best first.
pub fn thread_in(metadata: &Map<String, Value>, names: &[&str]) -> Option<Name> {
    let mut ids = names.iter().filter(|name| name.ends_with("id"));
    ids.find_map(|name| id_named(metadata, name))
}

pub fn user_in(metadata: &Map<String, Value>) -> Option<Name> {
    id_named(metadata, "userid")
}

fn id_named(metadata: &Map<String, Value>, wanted: &str) -> Option<Name> {
    let mut named = metadata
        .iter()
        .filter(|(key, _)| key.replace(['_', '-'], "").eq_ignore_ascii_case(wanted));
    named.find_map(|(_, value)| id_of(value))
}
