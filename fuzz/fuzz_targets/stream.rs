//! Any text as the streamed response of each API.

#![no_main]

use std::sync::LazyLock;

use promptscope::internals::import::load_lines;
use promptscope::tokens::Models;
use serde_json::json;

static MODELS: LazyLock<Models> = LazyLock::new(Models::builtin);

libfuzzer_sys::fuzz_target!(|stream: &str| {
    let messages = json!([{"role": "user", "content": "Hello."}]);
    let requests = [
        (
            "/v1/chat/completions",
            json!({"model": "m", "messages": messages}),
        ),
        ("/v1/messages", json!({"model": "m", "messages": messages})),
        ("/api/chat", json!({"model": "m", "messages": messages})),
        ("/model/m/converse-stream", json!({"messages": messages})),
        ("/v1/responses", json!({"model": "m", "input": messages})),
        (
            "/v1beta/models/m:streamGenerateContent",
            json!({"contents": [{"parts": [{"text": "Hello."}]}]}),
        ),
    ];
    for (url, body) in requests {
        let line = json!({"request": {"url": url, "body": body}, "response": {"body": stream}});
        let trace = load_lines("log", &line.to_string(), &MODELS).unwrap();
        assert_eq!(trace.turns.len(), 1, "a call is a turn whatever came back");
    }
});
