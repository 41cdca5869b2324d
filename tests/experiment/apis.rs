//! Both commands in each API, against a server that often fails.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::mock::{Mock, Reply};
use crate::support::Sandbox;
use crate::{CAUSE, QUESTION, RULES, hits, send_json};

#[derive(Debug, Clone, Copy)]
pub enum Api {
    Chat,
    Responses,
    Anthropic,
    Gemini,
    Ollama,
}

pub const HOSTED: [Api; 4] = [Api::Chat, Api::Responses, Api::Anthropic, Api::Gemini];

impl Api {
    pub fn path(self) -> &'static str {
        match self {
            Api::Chat => "/v1/chat/completions",
            Api::Responses => "/v1/responses",
            Api::Anthropic => "/v1/messages",
            Api::Gemini => "/v1beta/models/gemini-2.5-flash:generateContent",
            Api::Ollama => "/api/chat",
        }
    }

    /// With a short history, and the tool `deploy`.
    pub fn request(self, system: &str) -> Value {
        let schema = json!({"type": "object", "properties": {"env": {"type": "string", "description": "Where to."}}});
        let tool = json!({"name": "deploy", "description": "Ships a build.", "parameters": schema});
        let said = [
            ("user", "Good morning."),
            ("assistant", "Hello."),
            ("user", QUESTION),
        ];
        let mut messages = said
            .map(|(role, text)| json!({"role": role, "content": text}))
            .to_vec();
        match self {
            Api::Chat | Api::Ollama => {
                messages.insert(0, json!({"role": "system", "content": system}));
                json!({"model": "gpt-4o", "messages": messages, "tools": [{"type": "function", "function": tool}]})
            }
            Api::Responses => {
                let mut tool = tool;
                tool["type"] = json!("function");
                json!({"model": "gpt-4o", "instructions": system, "input": messages, "tools": [tool]})
            }
            Api::Anthropic => json!({
                "model": "claude-sonnet-4-5", "max_tokens": 99, "system": system, "messages": messages,
                "tools": [{"name": "deploy", "description": "Ships a build.", "input_schema": schema}],
            }),
            Api::Gemini => json!({
                "systemInstruction": {"parts": [{"text": system}]},
                "contents": said.map(|(role, text)| json!({"role": role.replace("assistant", "model"), "parts": [{"text": text}]})),
                "tools": [{"functionDeclarations": [tool]}],
            }),
        }
    }

    pub fn logged(self, body: Value) -> Sandbox {
        let request =
            json!({"url": format!("https://recorded.invalid{}", self.path()), "body": body});
        let sandbox = Sandbox::new();
        sandbox.write_lines(
            "t.jsonl",
            &[json!({"request": request, "response": self.reply(true)})],
        );
        sandbox
    }

    /// A call to `deploy`, or else some words.
    pub fn reply(self, deploys: bool) -> Value {
        let text = "Not yet.";
        let pick = |call: Value, words: Value| if deploys { call } else { words };
        match self {
            Api::Chat => {
                let call = json!({"id": "c", "type": "function", "function": {"name": "deploy", "arguments": "{}"}});
                let message = pick(
                    json!({"role": "assistant", "tool_calls": [call]}),
                    json!({"role": "assistant", "content": text}),
                );
                json!({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})
            }
            Api::Responses => {
                let call = json!({"type": "function_call", "call_id": "c", "name": "deploy", "arguments": "{}"});
                let words = json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]});
                json!({"id": "r1", "status": "completed", "output": [pick(call, words)]})
            }
            Api::Anthropic => {
                let call = json!({"type": "tool_use", "id": "c", "name": "deploy", "input": {}});
                json!({"role": "assistant", "stop_reason": "end_turn", "content": [pick(call, json!({"type": "text", "text": text}))]})
            }
            Api::Gemini => {
                let part = pick(
                    json!({"functionCall": {"name": "deploy", "args": {}}}),
                    json!({"text": text}),
                );
                json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]})
            }
            Api::Ollama => {
                let calls = pick(
                    json!([{"function": {"name": "deploy", "arguments": {}}}]),
                    json!([]),
                );
                let message = json!({"role": "assistant", "content": text, "tool_calls": calls});
                json!({"model": "m", "message": message, "done": true, "done_reason": "stop"})
            }
        }
    }

    /// The same reply as a stream. Only its last event says that it is whole.
    fn events(self, deploys: bool) -> Vec<Value> {
        let reply = self.reply(deploys);
        match self {
            Api::Chat => vec![
                json!({"choices": [{"index": 0, "delta": reply["choices"][0]["message"]}]}),
                json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}),
            ],
            Api::Responses => vec![
                json!({"type": "response.created", "response": {"status": "in_progress", "output": []}}),
                json!({"type": "response.completed", "response": reply}),
            ],
            Api::Anthropic => vec![
                json!({"type": "message_start", "message": {"role": "assistant", "content": []}}),
                json!({"type": "content_block_start", "index": 0, "content_block": reply["content"][0]}),
                json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}}),
            ],
            Api::Gemini => vec![
                json!({"candidates": [{"content": {"parts": [{"text": ""}]}}]}),
                reply,
            ],
            Api::Ollama => vec![
                json!({"model": "m", "message": {"role": "assistant", "content": ""}, "done": false}),
                reply,
            ],
        }
    }

    fn stream(self, events: &[Value]) -> Reply {
        match self {
            Api::Ollama => Reply::stream(
                events
                    .iter()
                    .map(|event| format!("{event}\n"))
                    .collect::<Vec<_>>(),
            ),
            _ => Reply::events(events.to_vec()),
        }
    }

    /// A broken reply always says the opposite, so one that was counted would show.
    fn flaky(self) -> Mock {
        let count = AtomicUsize::new(0);
        Mock::start(move |request| {
            let deploys = request.text().contains(CAUSE);
            let broken = || self.stream(&self.events(!deploys)[..1]);
            match count.fetch_add(1, Ordering::SeqCst) % 30 {
                1 => Reply::bytes("slow down")
                    .status(429)
                    .header("Retry-After", "0"),
                3 => Reply::json(&json!({"error": {"message": "oops"}})).status(500),
                5 => broken().cut(),
                7 => broken(),
                even if even % 2 == 0 => self.stream(&self.events(deploys)),
                _ => Reply::json(&self.reply(deploys)),
            }
        })
    }
}

#[test]
fn ask_compares_in_every_api() {
    for api in HOSTED.into_iter().chain([Api::Ollama]) {
        let mock = api.flaky();
        let sandbox = api.logged(api.request(RULES));
        let rows = send_json(
            &sandbox,
            &mock,
            "ask t.jsonl --without system --when calls:deploy -n 5",
        );
        assert_eq!(hits(&rows), [5, 0], "{api:?}");
        assert_eq!(rows[0]["replies"][0]["calls"][0]["name"], "deploy");
        assert_eq!(rows[1]["replies"][4]["text"], "Not yet.");
        assert_eq!(rows[1]["variant"], "changed");
        let received = mock.received();
        assert_eq!(received.len(), 14, "{api:?}");
        assert_eq!(received[0].target(), api.path());
    }
}

#[test]
fn blame_names_the_line_in_every_api() {
    for api in HOSTED {
        let mock = api.flaky();
        let sandbox = api.logged(api.request(RULES));
        sandbox.write("app/rules.md", RULES);
        let found = send_json(
            &sandbox,
            &mock,
            "blame t.jsonl --turn 1 --when calls:deploy --sources app",
        );
        assert_eq!(found["verdict"], "found", "{api:?}");
        assert_eq!(found["calls"], mock.received().len());
        assert_eq!(found["baseline"], json!({"hits": 10, "of": 10}));
        let cause = &found["causes"][0];
        assert_eq!(cause["text"], CAUSE);
        assert!(
            cause["source"].as_str().unwrap().ends_with("rules.md:3"),
            "{cause}"
        );
        assert_eq!(
            json!([cause["effect"], cause["hits"], cause["of"]]),
            json!(["causes", 0, 10])
        );
        for request in mock.received() {
            let body = request.text();
            assert!(
                body.contains(QUESTION) && body.contains("\"deploy\""),
                "{body}"
            );
            assert!(!body.contains(":\"\""), "{body}");
        }
    }
}
