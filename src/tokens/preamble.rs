//! What a provider adds to the system prompt for tools, an output schema and thinking.

use serde_json::{Value, json};

use super::profile::Style;
use super::{Profile, schema};
use crate::model::{Prompt, Turn};

const OPENAI_RESPONSES: &str = "openai-responses";

pub fn cost(turn: &Turn, profile: &Profile) -> i64 {
    let prompt = &turn.prompt;
    let mut tokens = for_output_schema(prompt, profile);
    if shows_tools(prompt, profile) {
        tokens += for_tools(turn, profile);
    }
    let opens_a_message = matches!(profile.style, Style::OpenAi | Style::Json);
    if tokens > 0 && prompt.system.is_empty() && opens_a_message {
        tokens += profile.system_framing();
    }
    let setting = |key: &str| prompt.setting(key).unwrap_or_default();
    if setting("thinking")["type"] == "enabled"
        || setting("additionalModelRequestFields")["thinking"]["type"] == "enabled"
    {
        tokens += i64::from(profile.per_thinking);
    }
    tokens
}

/// Some servers leave the tools out of the prompt when the model may not call them.
pub fn shows_tools(prompt: &Prompt, profile: &Profile) -> bool {
    prompt.tools.is_some() && (profile.keeps_forbidden_tools || tool_choice(prompt) != "none")
}

fn tool_choice(prompt: &Prompt) -> String {
    let choice = prompt.setting("tool_choice").unwrap_or_default();
    let kind = choice["type"].as_str().or(choice.as_str());
    kind.unwrap_or("auto").to_owned()
}

fn for_tools(turn: &Turn, profile: &Profile) -> i64 {
    let is_forced = matches!(
        tool_choice(&turn.prompt).as_str(),
        "any" | "tool" | "required" | "function"
    );
    let for_api = match turn.prompt.api {
        // A span is rebuilt as a chat whichever API it went to.
        Prompt::OPENAI_CHAT if !turn.rebuilt => i64::from(profile.chat_preamble),
        OPENAI_RESPONSES => i64::from(profile.responses_preamble),
        _ => 0,
    };
    i64::from(profile.tool_preamble[usize::from(is_forced)]) + for_api
}

fn for_output_schema(prompt: &Prompt, profile: &Profile) -> i64 {
    if !profile.reads_output_schema {
        return 0;
    }
    let Some(format) = output_format(prompt) else {
        return 0;
    };
    i64::from(profile.per_output_schema) + profile.text(&schema::output(&format, profile.style))
}

/// The object that holds the output's `schema`, wherever the API keeps it.
fn output_format(prompt: &Prompt) -> Option<Value> {
    let places = [
        ("response_format", "/json_schema"),
        ("text", "/format"),
        ("output_config", "/format"),
        ("output_format", ""),
    ];
    let named = places
        .iter()
        .find_map(|(key, path)| prompt.setting(key)?.pointer(path).cloned());
    if let Some(format) = named
        && format["schema"].is_object()
    {
        return Some(format);
    }
    if let Some(config) = prompt.setting("outputConfig") {
        // Bedrock takes the schema as JSON in a string.
        let schema = config.pointer("/textFormat/structure/jsonSchema/schema")?;
        return Some(json!({"schema": schema.as_str()?.parse::<Value>().ok()?}));
    }
    let config = prompt.setting("generationConfig")?;
    let schema = config
        .get("responseSchema")
        .or(config.get("responseJsonSchema"))?;
    Some(json!({"schema": schema}))
}
