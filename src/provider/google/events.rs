//! The stream that stands for a whole interaction.

use serde_json::{Value, json};

use crate::provider::serving::with;
use crate::provider::values::items;

pub fn of_interaction(reply: &Value) -> Vec<Value> {
    let begun = with(reply, json!({"status": "in_progress", "steps": []}));
    let mut events = vec![json!({"event_type": "interaction.created", "interaction": begun})];
    for (index, step) in items(&reply["steps"]).iter().enumerate() {
        let (start, deltas) = match step["type"].as_str() {
            Some("model_output") => (with(step, json!({"content": []})), items(&step["content"])),
            _ => (step.clone(), &[][..]),
        };
        events.push(json!({"event_type": "step.start", "index": index, "step": start}));
        for delta in deltas {
            events.push(json!({"event_type": "step.delta", "index": index, "delta": delta}));
        }
        events.push(json!({"event_type": "step.stop", "index": index}));
    }
    events.push(json!({"event_type": "interaction.completed", "interaction": reply}));
    events
}
