//! Joins the deltas of a Chat Completions stream.

use serde_json::{Map, Value, json};

use crate::provider::stream::append;
use crate::provider::values::items;

/// One choice of a stream, as its deltas arrive.
#[derive(Default)]
pub struct StreamedChoice {
    message: Map<String, Value>,
    /// The content, if it came as blocks.
    blocks: Vec<Value>,
    calls: Vec<StreamedCall>,
    legacy_call: Map<String, Value>,
    audio: Map<String, Value>,
    finish_reason: Value,
    error: Value,
}

#[derive(Default)]
struct StreamedCall {
    index: u64,
    id: Option<String>,
    function: Map<String, Value>,
}

impl StreamedChoice {
    pub fn add(&mut self, choice: &Value) {
        let delta = &choice["delta"];
        self.add_content(&delta["content"]);
        for key in ["refusal", "reasoning_content", "reasoning"] {
            append(&mut self.message, key, &delta[key]);
        }
        for call in items(&delta["tool_calls"]) {
            let function = &mut self.call_of(call).function;
            add_fragment(function, &call["function"]);
            add_fragment(function, &call["custom"]);
        }
        for key in ["data", "transcript"] {
            append(&mut self.audio, key, &delta["audio"][key]);
        }
        if !choice["error"].is_null() {
            self.error = choice["error"].clone();
        }
        add_fragment(&mut self.legacy_call, &delta["function_call"]);
        if !choice["finish_reason"].is_null() {
            self.finish_reason = choice["finish_reason"].clone();
        }
    }

    /// Once any content has come as blocks, text is a block too.
    fn add_content(&mut self, content: &Value) {
        if content.is_array() || !self.blocks.is_empty() {
            if let Some(earlier) = self.message.shift_remove("content") {
                add_blocks(&mut self.blocks, &earlier);
            }
            add_blocks(&mut self.blocks, content);
        } else {
            append(&mut self.message, "content", content);
        }
    }

    /// The call that a fragment belongs to. Some providers give every call the same index, or none.
    fn call_of(&mut self, fragment: &Value) -> &mut StreamedCall {
        let index = fragment["index"].as_u64();
        let id = fragment["id"].as_str().filter(|id| !id.is_empty());
        // Others make up an id for each fragment, so with an index a new call needs a name too.
        let is_named = fragment["function"]["name"]
            .as_str()
            .is_some_and(|name| !name.is_empty());
        let may_start = id.is_some() && (is_named || index.is_none());
        let open = self
            .calls
            .iter()
            .rposition(|call| index.is_none_or(|index| index == call.index));
        let goes_on = |at: &usize| {
            let known = self.calls[*at].id.as_deref();
            !may_start || known.is_none() || known == id
        };
        let at = open.filter(goes_on).unwrap_or(self.calls.len());
        if at == self.calls.len() {
            let last = self.calls.last().map_or(0, |call| call.index);
            self.calls.push(StreamedCall {
                index: index.unwrap_or(last),
                ..StreamedCall::default()
            });
        }
        let call = &mut self.calls[at];
        if call.id.is_none() {
            call.id = id.map(str::to_owned);
        }
        call
    }

    pub fn finish(mut self, index: u64) -> Value {
        self.message.insert("role".into(), "assistant".into());
        self.message.entry("content").or_insert(Value::Null);
        if !self.blocks.is_empty() {
            self.message.insert("content".into(), self.blocks.into());
        }
        if !self.calls.is_empty() {
            self.calls.sort_by_key(|call| call.index);
            let call = |call: StreamedCall| json!({"id": call.id, "type": "function", "function": call.function});
            self.message.insert(
                "tool_calls".into(),
                self.calls.into_iter().map(call).collect(),
            );
        }
        if !self.legacy_call.is_empty() {
            self.message
                .insert("function_call".into(), self.legacy_call.into());
        }
        if !self.audio.is_empty() {
            self.message.insert("audio".into(), self.audio.into());
        }
        let mut choice =
            json!({"index": index, "message": self.message, "finish_reason": self.finish_reason});
        if !self.error.is_null() {
            choice["error"] = self.error;
        }
        choice
    }
}

fn add_fragment(function: &mut Map<String, Value>, fragment: &Value) {
    // The name comes whole, and some providers repeat it in every chunk.
    if let Some(name) = fragment["name"].as_str().filter(|name| !name.is_empty()) {
        function.insert("name".into(), name.into());
    }
    let arguments = fragment.get("input").unwrap_or(&fragment["arguments"]);
    if arguments.is_object() {
        function.insert("arguments".into(), arguments.clone());
    } else {
        append(function, "arguments", arguments);
    }
}

/// Adds text or blocks. Text goes on from the text before it, also inside a `thinking` block.
fn add_blocks(blocks: &mut Vec<Value>, content: &Value) {
    let block = match content {
        Value::Array(list) => return list.iter().for_each(|block| add_blocks(blocks, block)),
        Value::String(text) if !text.is_empty() => json!({"type": "text", "text": text}),
        Value::Object(_) => content.clone(),
        _ => return,
    };
    if let Some(Value::Object(last)) = blocks.last_mut()
        && last.get("type") == block.get("type")
    {
        if block["text"].is_string() {
            return append(last, "text", &block["text"]);
        }
        if let Some(Value::Array(thoughts)) = last.get_mut("thinking") {
            return add_blocks(thoughts, &block["thinking"]);
        }
    }
    blocks.push(block);
}
