//! The response that a span reports: as it was received if the span has that, or else rebuilt.

use serde_json::{Value, json};

use super::events::CHOICE;
use super::fields::{first, with_unclaimed};
use super::{Attributes, Span, chat, losses, settings};
use crate::model::Gaps;
use crate::provider::{self, items};

/// Attributes that hold whatever the library returned.
const RETURNED: [&str; 6] = [
    "gcp.vertex.agent.llm_response",
    "output.value",
    "gen_ai.completion",
    "langfuse.observation.output",
    "mlflow.spanOutputs",
    "response_data",
];
const MESSAGES: [&str; 1] = ["gen_ai.output.messages"];
const FLAT_MESSAGES: [&str; 2] = ["llm.output_messages", "gen_ai.completion"];
const REASONS: [&str; 3] = [
    "gen_ai.response.finish_reasons",
    "llm.finish_reason",
    "ai.response.finishReason",
];

/// The response's body, and what the library cut from it or hid.
pub fn of(span: &Span) -> Option<(Value, Gaps)> {
    let attributes = &span.attributes;
    let returned = attributes.json(&RETURNED).unwrap_or_default();
    let alone = match items(&returned) {
        [only] if only["role"].is_null() => only,
        _ => &returned,
    };
    if alone.is_object() && provider::of_response(alone).is_some() {
        return Some((alone.clone(), losses::of_strings(alone, None)));
    }
    let listed = attributes
        .json(&MESSAGES)
        .or_else(|| attributes.list(&FLAT_MESSAGES))
        .or_else(|| of_events(span))
        .or_else(|| of_vercel(attributes));
    let is_listed = listed.is_some();
    let written = listed.unwrap_or_else(|| returned.clone());
    if written.is_null() {
        return None;
    }
    let lost = losses::of_attribute(&written);
    let written = losses::mended(written);
    let generations = generations(&written);
    let mut messages = chat::messages(generations.as_ref().unwrap_or(&written), "assistant");
    if generations.is_none() && !are_choices(&written, span) {
        messages = vec![joined(messages)];
    }

    let reasons = attributes.json(&REASONS).unwrap_or_default();
    let choice = |(index, message): (usize, Value)| {
        let reason = [&reasons[index], &reasons, &written[index]["finish_reason"]]
            .into_iter()
            .find_map(Value::as_str);
        json!({"message": message, "finish_reason": reason})
    };
    let choices: Vec<Value> = messages.into_iter().enumerate().map(choice).collect();
    let mut body = json!({"choices": choices});
    // Keep the library's other fields, so that a search finds them.
    if returned.is_object() && (is_listed || generations.is_some()) {
        body["metadata"] = returned;
    }
    Some((body, lost))
}

fn of_events(span: &Span) -> Option<Value> {
    let choices = span.events.iter().filter(|(name, _)| name == CHOICE);
    let bodies: Vec<Value> = choices.map(|(_, body)| body.clone()).collect();
    (!bodies.is_empty()).then(|| bodies.into())
}

fn of_vercel(attributes: &Attributes) -> Option<Value> {
    let text = attributes.get(&["ai.response.text", "ai.response.object"]);
    let thinking = attributes.get(&["ai.response.reasoning"]);
    let calls = attributes
        .json(&["ai.response.toolCalls"])
        .map(losses::mended);
    if text.is_none() && thinking.is_none() && calls.is_none() {
        return None;
    }
    Some(
        json!({"role": "assistant", "reasoning_content": thinking, "content": text, "tool_calls": calls}),
    )
}

/// The choices in LangChain's result.
fn generations(result: &Value) -> Option<Value> {
    let lists = items(&result["generations"]);
    let choices = lists.first()?.as_array().map_or(lists, Vec::as_slice);
    let message = |choice: &Value| first(choice, &["message", "text"]).cloned();
    Some(choices.iter().filter_map(message).collect())
}

/// Libraries list messages both for several choices and for the items of one reply.
fn are_choices(written: &Value, span: &Span) -> bool {
    let parameters = settings::parameters(&span.attributes);
    let asked_for = span.attributes.get(&["gen_ai.request.choice.count"]);
    let asked_for = provider::count(asked_for.unwrap_or(&parameters["n"]));
    asked_for > Some(1)
        || items(written)
            .iter()
            .any(|choice| choice["index"].as_u64() > Some(0))
}

/// The items of one reply as one message.
fn joined(mut messages: Vec<Value>) -> Value {
    if let [only] = &messages[..]
        && (only["role"] != "tool" || only["tool_call_id"].is_null())
    {
        return messages.remove(0);
    }
    let mut content = Vec::new();
    let mut calls = Vec::new();
    let mut thinking = String::new();
    let mut whole = json!({"role": "assistant"});
    for message in &messages {
        if message["role"] == "tool" && !message["tool_call_id"].is_null() {
            // A tool that the provider ran. The block's type keeps it from passing for the model's words.
            content.push(with_unclaimed(
                json!({"type": "tool_result"}),
                message,
                "role",
            ));
            continue;
        }
        match &message["content"] {
            Value::String(text) if !text.is_empty() => {
                content.push(json!({"type": "text", "text": text}));
            }
            blocks => content.extend_from_slice(items(blocks)),
        }
        calls.extend_from_slice(items(&message["tool_calls"]));
        thinking.push_str(message["reasoning_content"].as_str().unwrap_or_default());
        whole = with_unclaimed(whole, message, "content tool_calls reasoning_content");
    }
    whole["content"] = content.into();
    if !thinking.is_empty() {
        whole["reasoning_content"] = thinking.into();
    }
    if !calls.is_empty() {
        whole["tool_calls"] = calls.into();
    }
    whole
}
