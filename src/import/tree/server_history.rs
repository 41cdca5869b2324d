//! History that OpenAI's Responses API keeps for the caller, put back from earlier calls in the file.

use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::model::{Json, Sequence, Text};

#[derive(Default)]
pub struct ServerHistory {
    /// What the server holds after each response, by the response's id and by its conversation's.
    held: FxHashMap<String, Restored>,
}

#[derive(Clone, Default)]
pub struct Restored {
    /// What the server put before the request's own input.
    pub items: Sequence<Text>,
    /// The chain starts at a call that the file does not have.
    pub is_cut: bool,
}

impl ServerHistory {
    /// What the call continued. The call is remembered for those that continue it.
    pub fn follow(&mut self, request: &Json, response: &Value) -> Restored {
        let conversation = request.field::<Value>("conversation");
        let conversation = conversation
            .as_ref()
            .and_then(|named| named.get("id").unwrap_or(named).as_str());
        let previous = request.field::<String>("previous_response_id");
        let restored = match previous.as_deref().or(conversation) {
            Some(id) => self.held.get(id).cloned().unwrap_or(Restored {
                items: Sequence::new(),
                is_cut: true,
            }),
            None => Restored::default(),
        };
        if response["error"].is_null() {
            let mut after = restored.clone();
            if let Some(input) = request.get("input") {
                after
                    .items
                    .extend(input.raw().into_iter().chain(input.items()).cloned());
            }
            let output = response["output"].as_array().into_iter().flatten();
            after
                .items
                .extend(output.map(|item| item.to_string().into()));
            for id in response["id"].as_str().into_iter().chain(conversation) {
                self.held.insert(id.to_owned(), after.clone());
            }
        }
        restored
    }
}
