//! The ids that an application puts into the request itself.

use serde_json::{Map, Value};

use super::call::{Call, id_of};
use super::formats::names;
use crate::provider::TAG_SETTINGS;

/// Fills in the call's conversation and user from its request, where the log did not name them.
pub fn read_ids(call: &mut Call) {
    let Some(request) = &call.request else { return };
    let metadata: Map<String, Value> = TAG_SETTINGS
        .iter()
        .find_map(|key| request.field(key))
        .unwrap_or_default();
    let in_metadata = |wanted: &str| {
        let (_, value) = metadata
            .iter()
            .find(|(key, _)| key.replace(['_', '-'], "").eq_ignore_ascii_case(wanted))?;
        id_of(value)
    };
    if call.thread.is_none() {
        let mut ids = names::THREAD.iter().filter(|name| name.ends_with("id"));
        // Gateways such as OpenRouter take the session beside the messages.
        let beside = || id_of(&request.field("session_id")?);
        call.thread = ids.find_map(|name| in_metadata(name)).or_else(beside);
    }
    if call.exchange.ids.user.is_none() {
        let named = ["user", "safety_identifier", "user_id"]
            .iter()
            .find_map(|key| id_of(&request.field(key)?));
        call.exchange.ids.user = named.or_else(|| in_metadata("userid"));
    }
}
