//! The ids by which a request continues what the provider holds.

use serde_json::Value;

use crate::import::call::id_of;
use crate::model::{Json, Name};

/// How a request names history that the provider holds.
pub struct KeptByProvider {
    /// The id of the response that it follows.
    pub previous: Option<Name>,
    pub conversation: Option<Name>,
}

pub fn kept_by_provider(request: &Json) -> KeptByProvider {
    let conversation: Option<Value> = request.field("conversation");
    KeptByProvider {
        previous: ["previous_response_id", "previous_interaction_id"]
            .iter()
            .find_map(|key| id_of(&request.field(key)?)),
        conversation: conversation.and_then(|named| id_of(named.get("id").unwrap_or(&named))),
    }
}
