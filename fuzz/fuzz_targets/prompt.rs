//! Any text as a system prompt and a user's message: splitting loses nothing, and the checks cope.

#![no_main]

use std::sync::LazyLock;

use promptscope::internals::checks::Checks;
use promptscope::internals::import::load_lines;
use promptscope::tokens::Models;
use serde_json::json;

static MODELS: LazyLock<Models> = LazyLock::new(Models::builtin);

libfuzzer_sys::fuzz_target!(|text: &str| {
    let messages = ["system", "user"].map(|role| json!({"role": role, "content": text}));
    let line = json!({"model": "gpt-4o", "messages": messages}).to_string();
    let trace = load_lines("log", &line, &MODELS).unwrap();
    let joined: String = trace.turns[0]
        .leaves()
        .map(|leaf| leaf.text.as_str())
        .collect();
    assert_eq!(joined, text.repeat(2));
    Checks::default().trace(&trace, None);
});
