//! What a provider adds to the system prompt for tools, an output schema and thinking.

use super::Profile;
use super::profile::Style;
use super::request::message_cost;
use crate::model::{Prompt, Turn};

const OPENAI_RESPONSES: &str = "openai-responses";

pub fn cost(turn: &Turn, profile: &Profile) -> i64 {
    let prompt = &turn.prompt;
    let schema = prompt.schema.as_ref();
    let mut tokens: i64 = schema.map_or(0, |schema| message_cost(schema, profile).whole.into());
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
