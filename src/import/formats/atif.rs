//! ATIF, the trajectory format of agent benchmarks. It records an agent's steps and not its
//! requests, so each call is rebuilt from the steps before it, in the shape of OpenAI Chat.

use serde_json::{Value, json};

use super::{Container, Outcome, metadata};
use crate::import::call::{Call, Caller, id_of};
use crate::model::{Exchange, Gaps, Json, Name, Sequence, Text, Time};
use crate::provider::{self, OpenAiChat, items, name, raw_field, text_or_json};

const VERSION_PREFIX: &str = "\"ATIF-";

/// The fields of a step that are read, or that only number it.
const STEP_FIELDS: [&str; 11] = [
    "step_id",
    "timestamp",
    "source",
    "model_name",
    "message",
    "reasoning_content",
    "tool_calls",
    "observation",
    "metrics",
    "is_copied_context",
    "llm_call_count",
];

pub struct Atif;

impl Container for Atif {
    fn suspects(&self, start: &str) -> Option<&'static str> {
        start.contains(VERSION_PREFIX).then_some("ATIF")
    }

    fn claims(&self, record: &Json) -> bool {
        raw_field(record, "schema_version").starts_with(VERSION_PREFIX) && record.has("steps")
    }

    fn read(&mut self, line: usize, json: Json, calls: &mut Vec<Call>) -> Outcome {
        read_trajectory(&json.parse()?, &Caller::Unsaid, line, calls);
        Ok(())
    }
}

fn read_trajectory(trajectory: &Value, caller: &Caller, line: usize, calls: &mut Vec<Call>) {
    let agent = &trajectory["agent"];
    let tools = agent
        .get("tool_definitions")
        .filter(|tools| !items(tools).is_empty())
        .map(Json::from_value);
    let steps = items(&trajectory["steps"]);
    let has_system = steps.first().is_some_and(|step| step["source"] == "system");
    let gaps = Gaps {
        system: !has_system,
        tools: tools.is_none()
            && steps
                .iter()
                .any(|step| !items(&step["tool_calls"]).is_empty()),
        ..Gaps::default()
    };
    let mut history: Sequence<Text> = Sequence::new();
    // What the steps since the last call hold besides their messages.
    let mut others = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        others.extend(other_fields(step));
        let message = message_of(step);
        let is_call = step["source"] == "agent"
            && step["is_copied_context"] != true
            && step["llm_call_count"] != 0;
        if is_call {
            let metrics = &step["metrics"];
            calls.push(Call {
                line,
                api: Some(&OpenAiChat),
                request: Some(Json::object([
                    ("messages", Some(Json::List(history.clone()))),
                    ("tools", tools.clone()),
                ])),
                response: Some(json!({"choices": [{"message": message}]})),
                usage: Some(provider::usage(metrics)),
                thread: id_of(&trajectory["trajectory_id"]).or(id_of(&trajectory["session_id"])),
                caller: caller.clone(),
                time: Time::from_json(&step["timestamp"]),
                model: name(&step["model_name"]).or(name(&agent["model_name"])),
                gaps,
                rebuilt: true,
                exchange: Exchange {
                    metadata: std::mem::take(&mut others).into(),
                    ..Exchange::default()
                },
                ..Call::default()
            });
        }
        if step["extra"]["context_management"]["boundary"] == "replace" {
            // The step's message is a notice. What it observed is the new context.
            history = history.start(usize::from(has_system && index > 0));
        } else {
            history.push(message.to_string().into());
        }
        for result in items(&step["observation"]["results"]) {
            if !result["content"].is_null() {
                history.push(result_of(result, step).to_string().into());
            }
        }
    }
    for subagent in items(&trajectory["subagent_trajectories"]) {
        read_trajectory(subagent, &Caller::Agent, line, calls);
    }
}

fn other_fields(step: &Value) -> impl Iterator<Item = (Name, Text)> {
    let fields = step.as_object().into_iter().flatten();
    fields
        .filter(|(key, _)| !STEP_FIELDS.contains(&key.as_str()))
        .filter_map(|(key, value)| metadata::entry(key, value.clone()))
}

fn message_of(step: &Value) -> Value {
    let role = match step["source"].as_str() {
        Some("agent") => "assistant",
        // A source that we do not know is passed on, so that it is not given the user's trust.
        Some(source) => source,
        None => "user",
    };
    let mut message = json!({"role": role, "content": content_of(&step["message"])});
    if step["reasoning_content"].is_string() {
        message["reasoning_content"] = step["reasoning_content"].clone();
    }
    let call = |call: &Value| {
        let function =
            json!({"name": call["function_name"], "arguments": text_or_json(&call["arguments"])});
        json!({"id": call["tool_call_id"], "type": "function", "function": function})
    };
    if !items(&step["tool_calls"]).is_empty() {
        message["tool_calls"] = items(&step["tool_calls"]).iter().map(call).collect();
    }
    message
}

/// What the environment gave back is a tool's output, even where the step names no call.
fn result_of(result: &Value, step: &Value) -> Value {
    let mut message = json!({"role": "tool", "content": content_of(&result["content"])});
    if result["source_call_id"].is_string() {
        message["tool_call_id"] = result["source_call_id"].clone();
    } else if let [only] = items(&step["tool_calls"]) {
        message["tool_call_id"] = only["tool_call_id"].clone();
    }
    message
}

fn content_of(content: &Value) -> Value {
    let Some(parts) = content.as_array() else {
        return content.clone();
    };
    let part = |part: &Value| match part["source"]["path"].as_str() {
        Some(path) if part["type"] == "image" => {
            json!({"type": "image_url", "image_url": {"url": path}})
        }
        _ => part.clone(),
    };
    parts.iter().map(part).collect()
}
