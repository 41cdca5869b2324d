//! The stream that stands for a whole reply.

use serde_json::{Value, json};

use crate::provider::serving::with;
use crate::provider::values::items;

pub fn of(reply: &Value) -> Vec<Value> {
    let begun = with(reply, json!({"content": [], "stop_reason": null}));
    let mut events = vec![json!({"type": "message_start", "message": begun})];
    for (index, block) in items(&reply["content"]).iter().enumerate() {
        let (emptied, deltas) = in_pieces(block);
        let start = with(block, emptied);
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        for delta in deltas {
            events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        }
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let end = json!({"stop_reason": reply["stop_reason"], "stop_sequence": reply["stop_sequence"]});
    events.push(json!({"type": "message_delta", "delta": end, "usage": reply["usage"]}));
    events.push(json!({"type": "message_stop"}));
    events
}

/// The fields that a block starts without, and the deltas that fill them.
fn in_pieces(block: &Value) -> (Value, Vec<Value>) {
    match block["type"].as_str().unwrap_or_default() {
        "text" => (
            json!({"text": ""}),
            vec![json!({"type": "text_delta", "text": block["text"]})],
        ),
        "thinking" => (
            json!({"thinking": "", "signature": ""}),
            vec![
                json!({"type": "thinking_delta", "thinking": block["thinking"]}),
                json!({"type": "signature_delta", "signature": block["signature"]}),
            ],
        ),
        "tool_use" | "server_tool_use" => (
            json!({"input": {}}),
            vec![json!({"type": "input_json_delta", "partial_json": block["input"].to_string()})],
        ),
        _ => (json!({}), Vec::new()),
    }
}
