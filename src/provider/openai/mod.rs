//! OpenAI's two APIs, which Azure and many other services speak too.

mod chat;
mod events;
mod responses;
mod sending;

use std::time::Duration;

use serde_json::Value;

pub use chat::OpenAiChat;
pub use responses::OpenAiResponses;

use super::cache::{CacheRules, asks_for_ttl};
use super::values::count;
use crate::model::{Area, Prompt, Usage};

const LONGEST_TOOL_NAME: usize = 64;

/// These hold for both APIs.
const CACHE: CacheRules = CacheRules {
    minimums: &[
        ("gpt-4", 1024),
        ("chatgpt", 1024),
        ("gpt-5", 1024),
        ("gpt-6", 1024),
        ("o1", 1024),
        ("o3", 1024),
        ("o4-mini", 1024),
    ],
    needs_marker: |prompt| {
        prompt
            .setting("prompt_cache_options")
            .is_some_and(|options| options["mode"] == "explicit")
    },
    lifetime: cache_lifetime,
    // An output schema is written before the system prompt.
    settings: &[
        ("/prompt_cache_key", Area::Tools, "null"),
        ("/response_format", Area::System, r#"{"type":"text"}"#),
        ("/text/format", Area::System, r#"{"type":"text"}"#),
    ],
    images_invalidate: false,
};

/// The longest that OpenAI may keep a prompt cached. A `ttl` in the request is only a minimum.
fn cache_lifetime(prompt: &Prompt) -> Option<Duration> {
    let in_memory = prompt
        .setting("prompt_cache_retention")
        .is_some_and(|kept| kept == "in_memory");
    let hours = if in_memory && !asks_for_ttl(prompt, "12h") {
        1
    } else {
        24
    };
    Some(Duration::from_hours(hours))
}

/// The counts in either API's names, since gateways mix them, or as agents and frameworks copy those.
pub fn usage(counts: &Value) -> Usage {
    let at = |path: &&str| count(path.split('.').try_fold(counts, Value::get)?);
    let first = |paths: &[&str]| paths.iter().find_map(at);
    Usage {
        input: first(&["prompt_tokens", "input_tokens"]),
        cached: first(&[
            "prompt_tokens_details.cached_tokens",
            "input_tokens_details.cached_tokens",
            "prompt_cache_hit_tokens",
            "input_token_details.cache_read",
            "cached_input_tokens",
            "cached_tokens",
        ]),
        output: first(&["completion_tokens", "output_tokens"]),
    }
}
