//! The stream that stands for a whole reply.

use serde_json::{Value, json};

use crate::provider::values::items;

pub fn of(reply: &Value) -> Vec<Value> {
    let mut events = vec![json!({"messageStart": {"role": "assistant"}})];
    let blocks = items(&reply["output"]["message"]["content"]);
    for (index, block) in blocks.iter().enumerate() {
        let (call, thought) = (
            &block["toolUse"],
            &block["reasoningContent"]["reasoningText"],
        );
        let mut deltas = vec![block.clone()];
        if call.is_object() {
            let start = json!({"toolUse": {"toolUseId": call["toolUseId"], "name": call["name"]}});
            events.push(json!({"contentBlockStart": {"contentBlockIndex": index, "start": start}}));
            deltas = vec![json!({"toolUse": {"input": call["input"].to_string()}})];
        } else if let Some(fields) = thought.as_object() {
            let each = fields.iter();
            deltas = (each.map(|(key, value)| json!({"reasoningContent": {key: value}}))).collect();
        }
        for delta in deltas {
            events.push(json!({"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}}));
        }
        events.push(json!({"contentBlockStop": {"contentBlockIndex": index}}));
    }
    events.push(json!({"messageStop": {"stopReason": reply["stopReason"]}}));
    events.push(json!({"metadata": {"usage": reply["usage"], "metrics": reply["metrics"]}}));
    events
}
