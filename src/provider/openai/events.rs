//! The stream that stands for a whole reply.

use serde_json::{Value, json};

use crate::provider::serving::with;
use crate::provider::values::items;

pub fn of_chat(reply: &Value) -> Vec<Value> {
    let chunk = |choices: Value, usage: &Value| {
        let fields = json!({"object": "chat.completion.chunk", "choices": choices, "usage": usage});
        with(reply, fields)
    };
    let mut events = Vec::new();
    let choices = items(&reply["choices"]);
    for (index, choice) in choices.iter().enumerate() {
        let mut delta = choice["message"].clone();
        if let Some(Value::Array(calls)) = delta.get_mut("tool_calls") {
            for (index, call) in calls.iter_mut().enumerate() {
                *call = with(call, json!({"index": index}));
            }
        }
        let said = json!([{"index": index, "delta": delta, "finish_reason": null}]);
        events.push(chunk(said, &Value::Null));
        let end = json!([{"index": index, "delta": {}, "finish_reason": choice["finish_reason"]}]);
        // A chunk with no choice would break a caller that did not ask for the usage.
        let is_last = index + 1 == choices.len();
        let usage = if is_last {
            &reply["usage"]
        } else {
            &Value::Null
        };
        events.push(chunk(end, usage));
    }
    events.push("[DONE]".into());
    events
}

pub fn of_response(reply: &Value) -> Vec<Value> {
    let begun = with(
        reply,
        json!({"status": "in_progress", "output": [], "usage": null}),
    );
    let mut events = vec![json!({"type": "response.created", "response": begun})];
    for (index, item) in items(&reply["output"]).iter().enumerate() {
        let place = json!({"output_index": index, "item_id": item["id"]});
        events.extend(of_item(item).into_iter().map(|event| with(&place, event)));
    }
    let end = match reply["status"].as_str() {
        Some("incomplete") => "response.incomplete",
        Some("failed") => "response.failed",
        _ => "response.completed",
    };
    events.push(json!({"type": end, "response": reply}));
    let numbered =
        |(number, event): (usize, &Value)| with(event, json!({"sequence_number": number}));
    events.iter().enumerate().map(numbered).collect()
}

fn of_item(item: &Value) -> Vec<Value> {
    let mut begun = item.clone();
    let mut between = Vec::new();
    if item["type"] == "message" {
        begun = with(item, json!({"content": []}));
        for (index, part) in items(&item["content"]).iter().enumerate() {
            let place = json!({"content_index": index});
            between.extend(of_part(part).into_iter().map(|event| with(&place, event)));
        }
    } else if item["type"] == "function_call" {
        begun = with(item, json!({"arguments": ""}));
        let arguments = &item["arguments"];
        between = vec![
            json!({"type": "response.function_call_arguments.delta", "delta": arguments}),
            json!({"type": "response.function_call_arguments.done", "arguments": arguments, "name": item["name"]}),
        ];
    }
    let added = json!({"type": "response.output_item.added", "item": begun});
    let done = json!({"type": "response.output_item.done", "item": item});
    [vec![added], between, vec![done]].concat()
}

fn of_part(part: &Value) -> Vec<Value> {
    let done = json!({"type": "response.content_part.done", "part": part});
    if part["type"] != "output_text" {
        return vec![
            with(&done, json!({"type": "response.content_part.added"})),
            done,
        ];
    }
    vec![
        json!({"type": "response.content_part.added", "part": with(part, json!({"text": ""}))}),
        json!({"type": "response.output_text.delta", "delta": part["text"], "logprobs": []}),
        json!({"type": "response.output_text.done", "text": part["text"], "logprobs": []}),
        done,
    ]
}
