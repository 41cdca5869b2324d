//! History that OpenAI's Responses API keeps for the caller, put back from earlier calls in the file.

use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::model::{Json, Text};

#[derive(Default)]
pub struct ServerHistory {
    steps: Vec<Step>,
    /// By response id, and for a conversation's newest step by its id.
    by_id: FxHashMap<String, usize>,
}

/// What one call added: its input, then its output.
struct Step {
    earlier: Earlier,
    items: Vec<Text>,
}

#[derive(Clone, Copy)]
struct Earlier {
    step: Option<usize>,
    is_cut: bool,
}

#[derive(Default)]
pub struct Restored {
    /// What the server put before the request's own input.
    pub items: Vec<Text>,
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
        let named = previous.as_deref().or(conversation);
        let step = named.and_then(|id| self.by_id.get(id)).copied();
        let earlier = Earlier {
            step,
            is_cut: step.map_or(named.is_some(), |step| self.steps[step].earlier.is_cut),
        };

        if response["error"].is_null() {
            let input = request
                .get("input")
                .into_iter()
                .flat_map(|input| input.raw().into_iter().chain(input.items()));
            let output = response["output"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|item| item.to_string().into());
            for id in response["id"].as_str().into_iter().chain(conversation) {
                self.by_id.insert(id.to_owned(), self.steps.len());
            }
            self.steps.push(Step {
                earlier,
                items: input.cloned().chain(output).collect(),
            });
        }

        let chain: Vec<_> =
            std::iter::successors(step, |step| self.steps[*step].earlier.step).collect();
        let items = chain.iter().rev().flat_map(|step| &self.steps[*step].items);
        Restored {
            items: items.cloned().collect(),
            is_cut: earlier.is_cut,
        }
    }
}
