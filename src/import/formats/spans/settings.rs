//! The tools and the settings of a request that is rebuilt.

use serde_json::{Map, Value};

use super::attributes::unquoted;
use super::{Attributes, chat, losses};
use crate::provider::{is_listed, items};

pub const TOOLS: [&str; 2] = ["gen_ai.tool.definitions", "ai.prompt.tools"];
pub const FLAT_TOOLS: [&str; 2] = ["llm.tools", "llm.request.functions"];
const PARAMETERS: [&str; 2] = [
    "llm.invocation_parameters",
    "langfuse.observation.model.parameters",
];

/// Settings that OpenAI Chat has under the same name.
const COMMON: &str =
    "temperature top_p max_tokens frequency_penalty presence_penalty seed tool_choice";
/// Parameters that are read as the prompt, or that libraries list although they do not send them.
const NOT_SETTINGS: &str = "model model_name messages prompt input contents system instructions tools \
    functions stream _type maxRetries maxSteps finishReason mode choice.count";

/// The parameters that the library says the model was called with.
pub fn parameters(attributes: &Attributes) -> Value {
    attributes.json(&PARAMETERS).unwrap_or_default()
}

/// Every setting that the span records. `arguments` is what the library was called with, if the
/// messages were taken from there.
pub fn of(attributes: &Attributes, arguments: &Value) -> Map<String, Value> {
    let parameters = parameters(attributes);
    // One library lists the fields of the response as the parameters.
    let is_response = parameters["object"] == "response";
    let in_attributes = attributes
        .0
        .iter()
        .filter_map(|(key, value)| Some((key.strip_prefix("gen_ai.request.")?, value)));
    let listed = [&parameters, arguments]
        .into_iter()
        .filter_map(Value::as_object)
        .flatten()
        .map(|(key, value)| (key.as_str(), value));
    let mut settings = Map::new();
    for (key, value) in listed.chain(in_attributes) {
        let is_setting = is_listed(COMMON, key) || !(is_response || is_listed(NOT_SETTINGS, key));
        if is_setting && !value.is_null() && value != "null" {
            settings.insert(key.to_owned(), unquoted(value.clone()));
        }
    }
    settings
}

pub fn tools(attributes: &Attributes, arguments: &Value) -> Vec<Value> {
    let listed = attributes
        .json(&TOOLS)
        .map(losses::mended)
        .or_else(|| attributes.list(&FLAT_TOOLS));
    if let Some(listed) = listed {
        return items(&listed).iter().map(chat::tool).collect();
    }
    let pydantic = attributes
        .json(&["model_request_parameters"])
        .unwrap_or_default();
    let parameters = parameters(attributes);
    let given = [arguments, &parameters]
        .into_iter()
        .find_map(|holder| holder.get("tools").or(holder.get("functions")));
    let given = unquoted(given.cloned().unwrap_or_default());
    [
        &given,
        &pydantic["function_tools"],
        &pydantic["output_tools"],
    ]
    .into_iter()
    .flat_map(items)
    .map(chat::tool)
    .collect()
}
