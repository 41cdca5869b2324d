//! History that a provider keeps for the caller, put back from earlier calls in the file.

use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::model::{Json, Name, Sequence, Text};
use crate::provider::{Api, Field};

#[derive(Default)]
pub struct ServerHistory {
    /// What the server holds after each response, by the names that later requests can give it.
    held: FxHashMap<Name, Restored>,
    /// Each item of a response by its id. A request may send the id in place of the item.
    pub items: FxHashMap<Name, Text>,
}

#[derive(Clone, Default)]
pub struct Restored {
    /// What the server put before the request's own input.
    pub items: Sequence<Text>,
    /// The file lacks a call of the chain, or a reply.
    pub is_cut: bool,
    /// `items` start with the instructions of a stored prompt.
    pub has_stored_prompt: bool,
}

impl Restored {
    /// For an extract, whose request has all that the server put before its input.
    pub fn written_out(api: &dyn Api, request: &Json, response: &Value) -> Restored {
        let continuation = api.continuation(request, response);
        Restored {
            has_stored_prompt: continuation.is_some_and(|it| !it.stored_prompt.is_empty()),
            ..Restored::default()
        }
    }
}

impl ServerHistory {
    /// What the call continued. The call is remembered for those that continue it, with a gap if the
    /// log `lacks_reply`.
    pub fn follow(
        &mut self,
        api: &dyn Api,
        request: &Json,
        response: &Value,
        lacks_reply: bool,
    ) -> Restored {
        let Some(continuation) = api.continuation(request, response) else {
            return Restored::default();
        };
        let mut restored = Restored::default();
        // Go's clients write an empty string for an id that is not set.
        if let Some(previous) = continuation.previous.filter(|id| !id.is_empty()) {
            match self.held.get(&previous) {
                Some(held) => restored = held.clone(),
                None => restored.is_cut = true,
            }
        }
        if response["error"].is_null() {
            let mut after = restored.clone();
            after.is_cut |= lacks_reply;
            for (key, input) in request.fields() {
                if api.field(key) == Field::Messages && !input.is_null() {
                    after
                        .items
                        .extend(input.raw().into_iter().chain(input.items()).cloned());
                }
            }
            for item in &continuation.output {
                let json = Text::of_json(item);
                if let Some(id) = item["id"].as_str() {
                    self.items.insert(id.into(), json.clone());
                }
                after.items.push(json);
            }
            for name in continuation.names {
                self.held.insert(name, after.clone());
            }
        }
        if !continuation.stored_prompt.is_empty() {
            let stored = continuation
                .stored_prompt
                .iter()
                .map(|message| message.to_string().into());
            restored.items = stored.chain(restored.items.iter().cloned()).collect();
            restored.has_stored_prompt = true;
        }
        restored
    }
}
