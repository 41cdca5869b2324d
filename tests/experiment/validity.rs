//! Every change that `ask` and `blame` can make leaves a request that its provider accepts.

use std::sync::Arc;

use fastrand::Rng;
use promptscope::Error;
use promptscope::internals::config::{Folders, Server};
use promptscope::internals::experiment::{Candidates, Change, Request, Setup};
use promptscope::internals::import::load_lines;
use promptscope::internals::model::walk;
use promptscope::tokens::Models;
use serde_json::{Value, json};

use crate::apis::{Api, HOSTED};
use crate::{QUESTION, strict};

const SEEDS: u64 = 24;
const SYSTEM: &str = "You help a team.\nBe brief. Never guess.";
const RESULT: &str = r#"{"state": "Tests fail. Wait.", "count": 2}"#;

fn push(list: &mut Value, item: Value) {
    list.as_array_mut().unwrap().push(item);
}

fn schema() -> Value {
    let total = json!({"anyOf": [{"type": "number", "description": "The sum. Before tax."}]});
    json!({"type": "object", "properties": {"total": total}})
}

/// A request of the API with a seeded choice of thinking, schemas and server tools, in mid-task.
pub fn recorded(api: Api, random: &mut Rng) -> Value {
    let mut body = api.request(SYSTEM);
    match api {
        Api::Chat | Api::Ollama => chat(&mut body, random),
        Api::Responses => responses(&mut body, random),
        Api::Anthropic => anthropic(&mut body, random),
        Api::Gemini => gemini(&mut body, random),
    }
    body
}

fn chat(body: &mut Value, random: &mut Rng) {
    for id in ["c1", "c2"].iter().take(random.usize(0..3)) {
        let call = json!({"id": id, "type": "function", "function": {"name": "deploy", "arguments": "{}"}});
        push(
            &mut body["messages"],
            json!({"role": "assistant", "content": "Looking.", "tool_calls": [call]}),
        );
        push(
            &mut body["messages"],
            json!({"role": "tool", "tool_call_id": id, "content": RESULT}),
        );
    }
    if random.bool() {
        body["messages"][0]["content"] = json!("Be brief. Reply in JSON. Never guess.");
        body["response_format"] = json!({"type": "json_object"});
    } else {
        body["response_format"] =
            json!({"type": "json_schema", "json_schema": {"name": "a", "schema": schema()}});
    }
    if random.bool() {
        body["tool_choice"] = json!({"type": "function", "function": {"name": "deploy"}});
        body["parallel_tool_calls"] = json!(false);
    }
    if random.bool() {
        body["store"] = json!(true);
        body["metadata"] = json!({"team": "release"});
    }
}

fn responses(body: &mut Value, random: &mut Rng) {
    for id in ["c1", "c2"].iter().take(random.usize(0..3)) {
        let items = [
            json!({"type": "reasoning", "id": format!("rs_{id}"), "summary": [], "encrypted_content": "sealed"}),
            json!({"type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": "deploy", "arguments": "{}"}),
            json!({"type": "function_call_output", "call_id": id, "output": RESULT}),
        ];
        items
            .into_iter()
            .for_each(|item| push(&mut body["input"], item));
    }
    if random.bool() {
        body["input"][0]["content"] = json!("Good morning. Reply in JSON.");
        body["text"] = json!({"format": {"type": "json_object"}});
    } else {
        body["text"] = json!({"format": {"type": "json_schema", "name": "a", "schema": schema()}});
    }
    if random.bool() {
        body["tools"][0]["defer_loading"] = json!(true);
        push(&mut body["tools"], json!({"type": "tool_search"}));
    }
    if random.bool() {
        body["tools"][0]["allowed_callers"] = json!(["programmatic"]);
        push(
            &mut body["tools"],
            json!({"type": "programmatic_tool_calling"}),
        );
    }
    body["background"] = json!(random.bool());
}

fn anthropic(body: &mut Value, random: &mut Rng) {
    body["system"] =
        json!([{"type": "text", "text": "You help a team."}, {"type": "text", "text": SYSTEM}]);
    push(
        &mut body["tools"],
        json!({"type": "computer_toolset_20260801"}),
    );
    if random.bool() {
        body["tools"][0]["defer_loading"] = json!(true);
        push(
            &mut body["tools"],
            json!({"type": "tool_search_tool_regex_20251119", "name": "tool_search_tool_regex"}),
        );
    }
    let runs_code = random.bool();
    if runs_code {
        body["tools"][0]["allowed_callers"] = json!(["code_execution_20250825"]);
        push(
            &mut body["tools"],
            json!({"type": "code_execution_20250825", "name": "code_execution"}),
        );
        let upload = json!({"type": "container_upload", "file_id": "f"});
        body["messages"][2]["content"] = json!([upload, {"type": "text", "text": QUESTION}]);
    }
    if random.bool() {
        body["mcp_servers"] =
            json!([{"type": "url", "name": "wiki", "url": "https://wiki.invalid"}]);
        push(
            &mut body["tools"],
            json!({"type": "mcp_toolset", "mcp_server_name": "wiki"}),
        );
    }
    if random.bool() {
        body["output_config"] = json!({"format": {"type": "json_schema", "schema": schema()}});
    }
    body["thinking"] = match random.bool() {
        true => json!({"type": "enabled", "budget_tokens": 1024}),
        false => json!({"type": "adaptive"}),
    };
    if random.bool() {
        body["context_management"] = json!({"edits": [{"type": "clear_thinking_20251015"}]});
    }
    let steps = random.usize(0..3);
    for id in ["c1", "c2"].iter().take(steps) {
        let signature = strict::signature(body, body["messages"].as_array().unwrap().len());
        let thought =
            json!({"type": "thinking", "thinking": "I should look.", "signature": signature});
        let mut call = json!({"type": "tool_use", "id": id, "name": "deploy", "input": {}});
        if runs_code {
            call["caller"] = json!({"type": "code_execution_20250825", "tool_id": "s1"});
        }
        let result = json!({"type": "tool_result", "tool_use_id": id, "is_error": random.bool(), "content": "No disk. Wait."});
        push(
            &mut body["messages"],
            json!({"role": "assistant", "content": [thought, {"type": "text", "text": "Looking."}, call]}),
        );
        push(
            &mut body["messages"],
            json!({"role": "user", "content": [result]}),
        );
    }
    if steps == 0 && random.bool() {
        push(
            &mut body["messages"],
            json!({"role": "assistant", "content": "Well. The answer is"}),
        );
    }
}

fn gemini(body: &mut Value, random: &mut Rng) {
    for _ in 0..random.usize(0..3) {
        let call =
            json!({"functionCall": {"name": "deploy", "args": {}}, "thoughtSignature": "c2lnbmVk"});
        let result = json!({"functionResponse": {"name": "deploy", "response": {"state": "Tests fail. Wait."}}});
        push(
            &mut body["contents"],
            json!({"role": "model", "parts": [{"text": "Looking."}, call]}),
        );
        push(
            &mut body["contents"],
            json!({"role": "user", "parts": [result]}),
        );
    }
    if random.bool() {
        body["tools"][0]["googleSearch"] = json!({});
        body["toolConfig"] = json!({"functionCallingConfig": {"mode": "AUTO"}});
    }
    body["generationConfig"] = json!({"seed": 1, "responseSchema": schema()});
}

#[track_caller]
fn assert_accepted(request: &Request, what: &str) {
    let body: Value = serde_json::from_slice(&request.body).unwrap();
    let mut headers = request.headers.iter();
    let beta = headers.find(|(name, _)| *name == "anthropic-beta");
    let target = request.url.trim_start_matches("http://127.0.0.1:9");
    let verdict = strict::judge(target, beta.map_or("", |(_, value)| value), &body);
    assert_eq!(verdict, Ok(()), "{what}: {body}");
}

#[test]
fn every_change_leaves_a_valid_request() {
    let models = Arc::new(Models::builtin());
    let folders = Folders::under("unused".as_ref());
    let mut setup = Setup::new(folders, models.clone(), Default::default(), |_| None);
    setup.server = Some(Server {
        url: "http://127.0.0.1:9".into(),
        key_variable: None,
        model: None,
    });
    let apis = HOSTED.into_iter().chain([Api::Ollama]);
    for (api, seed) in apis.flat_map(|api| (0..SEEDS).map(move |seed| (api, seed))) {
        let mut random = Rng::with_seed(seed);
        let body = recorded(api, &mut random);
        assert_eq!(
            strict::judge(api.path(), "context-management", &body),
            Ok(())
        );
        let line = json!({"request": {"url": api.path(), "body": body}});
        let trace = load_lines("t.jsonl", &line.to_string(), &models).unwrap();
        let turn = trace.numbered(1).unwrap();
        assert_accepted(&Request::alone(turn, &setup).unwrap(), "as recorded");

        let candidates = Candidates::of(&trace, turn);
        for change in 0..candidates.count() {
            let some = (0..candidates.count()).filter(|_| random.bool()).collect();
            for changes in [vec![change], (0..=change).collect(), some] {
                let what = format!("{api:?} {seed} {changes:?}");
                let request = Request::compared(turn, &candidates.edits(&changes), &setup);
                assert_accepted(&request.expect(&what), &what);
            }
        }
        for section in walk(&turn.sections) {
            let change = Change {
                without: vec![section.id.to_string()],
                ..Change::default()
            };
            let Some(changed) = change.apply(&trace, turn, None) else {
                continue;
            };
            // `ask` may decline a change, but must not send one that is refused.
            match Request::compared(turn, &changed.edits, &setup) {
                Err(Error::Unsendable(_)) => {}
                request => assert_accepted(&request.unwrap(), &changed.label),
            }
        }
    }
}
