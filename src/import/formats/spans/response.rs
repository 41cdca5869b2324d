//! The response that a span reports: as it was received if the span has that, or else rebuilt.

use serde_json::{Value, json};

use super::{Attributes, Span, chat};
use crate::provider;

/// Attributes that hold whatever the library returned.
const RETURNED: [&str; 3] = [
    "gcp.vertex.agent.llm_response",
    "output.value",
    "gen_ai.completion",
];

pub fn of(span: &Span) -> Option<Value> {
    let attributes = &span.attributes;
    let returned = attributes.json(&RETURNED);
    if returned
        .as_ref()
        .is_some_and(|body| body.is_object() && provider::of_response(body).is_some())
    {
        return returned;
    }
    let choices = span
        .events
        .iter()
        .filter(|(name, _)| name == "gen_ai.choice")
        .map(|(_, body)| body.clone());
    let written = attributes
        .json(&["gen_ai.output.messages"])
        .or_else(|| {
            ["llm.output_messages", "gen_ai.completion"]
                .iter()
                .find_map(|prefix| attributes.list(prefix))
        })
        .or_else(|| {
            Some(choices.collect::<Vec<_>>())
                .filter(|choices| !choices.is_empty())
                .map(Value::from)
        })
        .or_else(|| of_vercel(attributes))
        .or(returned.map(generations))?;
    let reasons = attributes
        .json(&["gen_ai.response.finish_reasons", "llm.finish_reason"])
        .unwrap_or_default();
    let reason = [&reasons[0], &reasons, &written[0]["finish_reason"]]
        .into_iter()
        .find_map(Value::as_str);
    let choice = |message| json!({"message": message, "finish_reason": reason});
    Some(
        json!({"choices": chat::messages(&written, "assistant").into_iter().map(choice).collect::<Vec<_>>()}),
    )
}

/// The messages in LangChain's result. Anything else is left as it is.
fn generations(returned: Value) -> Value {
    let lists = provider::items(&returned["generations"]);
    let Some(first) = lists.first() else {
        return returned;
    };
    let message = |generation: &Value| {
        generation
            .get("message")
            .unwrap_or(&generation["text"])
            .clone()
    };
    first
        .as_array()
        .map_or(lists, Vec::as_slice)
        .iter()
        .map(message)
        .collect()
}

fn of_vercel(attributes: &Attributes) -> Option<Value> {
    let text = attributes.get(&["ai.response.text", "ai.response.object"]);
    let calls = attributes.json(&["ai.response.toolCalls"]);
    (text.is_some() || calls.is_some())
        .then(|| json!({"role": "assistant", "content": text, "tool_calls": calls}))
}
