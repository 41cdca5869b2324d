//! Each provider's own rules for a request, its address and its errors.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::apis::Api;
use crate::mock::{Message, Mock, Reply};
use crate::support::Sandbox;
use crate::{CAUSE, RULES, logged, send, send_json, strict};

const BLAME: &str = "blame t.jsonl --turn 1 --when calls:deploy";
const VERTEX: &str = "/v1/projects/p/locations/global";

fn strict_model(api: Api) -> Mock {
    Mock::start(move |request| {
        let beta = request.header("anthropic-beta").unwrap_or_default();
        match strict::judge(request.target(), beta, &request.json()) {
            Ok(()) => Reply::json(&api.reply(request.text().contains(CAUSE))),
            Err(rule) => Reply::json(&json!({"error": {"message": rule}})).status(400),
        }
    })
}

fn logged_at(url: &str, body: Value) -> Sandbox {
    logged(&[json!({"url": url, "body": body})])
}

/// What a server gets from `ask` at an address with this path.
fn sent(sandbox: &Sandbox, api: Api, path: &str, variables: &[(&str, &str)]) -> Message {
    let mock = Mock::start(move |_| Reply::json(&api.reply(true)));
    let url = mock.url() + path;
    let mut command = sandbox.command(&["ask", "t.jsonl", "-n", "1", "--yes", "--url", &url]);
    let output = command.envs(variables.iter().copied()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    mock.received().remove(0)
}

#[test]
fn claudes_thinking_is_taken_out_on_both_sides_but_not_of_a_plain_ask() {
    let mut body = Api::Anthropic.request(RULES);
    let thought =
        json!({"type": "thinking", "thinking": "Hm.", "signature": strict::signature(&body, 1)});
    body["messages"][1]["content"] = json!([thought, {"type": "text", "text": "Hello."}]);
    let (sandbox, mock) = (Api::Anthropic.logged(body), strict_model(Api::Anthropic));
    let found = send_json(&sandbox, &mock, BLAME);
    assert_eq!(found["causes"][0]["text"], CAUSE, "{found}");
    assert!(found["notes"].to_string().contains("thinking is taken out"));
    send_json(&sandbox, &mock, "ask t.jsonl -n 1");
    let has_thought = |request: &&Message| request.text().contains("Hm.");
    assert_eq!(mock.received().iter().filter(has_thought).count(), 1);
}

#[test]
fn a_cause_is_found_beside_the_word_that_json_mode_needs() {
    let mut body = Api::Chat.request(&format!("Reply in JSON. {RULES}"));
    body["response_format"] = json!({"type": "json_object"});
    let found = send_json(&logged(&[body]), &strict_model(Api::Chat), BLAME);
    assert_eq!(found["causes"][0]["text"], CAUSE, "{found}");
}

#[test]
fn version_and_beta_headers_go_as_they_were_recorded_also_from_an_extract() {
    let headers = json!({"anthropic-beta": "a-1,b-2", "anthropic-version": "2027-01-01", "x-api-key": "OKAPI"});
    let request = json!({"url": "https://api.anthropic.com/v1/messages", "headers": headers, "body": Api::Anthropic.request(RULES)});
    let sandbox = logged(&[request]);
    let extract = sandbox
        .run(&["export", "t.jsonl", "--format", "trace"])
        .stdout;
    sandbox.write("t.jsonl", extract);
    let request = sent(&sandbox, Api::Anthropic, "", &[]);
    let headers = ["anthropic-beta", "anthropic-version", "x-api-key"].map(|it| request.header(it));
    assert_eq!(headers, [Some("a-1,b-2"), Some("2027-01-01"), None]);
}

#[test]
fn the_callers_toolsets_stay_and_a_thread_does_not() {
    let mut body = Api::Anthropic.request(RULES);
    let kept =
        ["computer_toolset_20260801", "browser_toolset_20260801"].map(|it| json!({"type": it}));
    body["tools"] =
        json!([kept[0], kept[1], {"type": "web_search_20250305", "name": "web_search"}]);
    body["thread"] = json!({"type": "create"});
    let body = sent(&Api::Anthropic.logged(body), Api::Anthropic, "", &[]).json();
    assert_eq!(
        [&body["tools"], &body["thread"]],
        [&json!(kept), &Value::Null]
    );
}

#[test]
fn a_turn_never_defaults_to_another_service_than_it_went_to() {
    let mut llama = Api::Chat.request(RULES);
    llama["model"] = json!("llama-3.3-70b");
    let [chat, claude] = [Api::Chat, Api::Anthropic].map(|api| api.request(RULES));
    for (url, body, advice) in [
        (
            "https://api.groq.com/openai/v1/chat/completions",
            &chat,
            "--url https://api.groq.com/openai/v1 --key-variable GROQ_API_KEY",
        ),
        (
            "/openai/deployments/d/chat/completions",
            &chat,
            "AZURE_OPENAI_API_KEY",
        ),
        (
            "https://gateway.test/v1/chat/completions",
            &chat,
            "a gateway",
        ),
        ("/v1/chat/completions", &llama, "a gateway"),
        (
            "/model/anthropic.claude-v9/invoke",
            &claude,
            "Amazon Bedrock",
        ),
        (
            "/v1/projects/p/locations/l/publishers/anthropic/models/claude:rawPredict",
            &claude,
            "Vertex AI",
        ),
    ] {
        // Without consent nothing is sent, whatever it would choose.
        let run = logged_at(url, body.clone()).run(&["ask", "t.jsonl"]);
        assert!(run.code == 2 && run.stderr.contains(advice), "{run:?}");
    }
}

#[test]
fn a_request_takes_the_form_that_its_destination_wants() {
    let mut body = Api::Anthropic.request(RULES);
    body.as_object_mut().unwrap().shift_remove("model");
    body["anthropic_version"] = json!("vertex-2023-10-16");
    let path = format!("{VERTEX}/publishers/anthropic/models/claude-opus-5:rawPredict");
    let sandbox = logged_at(&path, body.clone());
    let direct = sent(&sandbox, Api::Anthropic, "", &[]).json();
    assert_eq!(
        [&direct["model"], &direct["anthropic_version"]],
        [&json!("claude-opus-5"), &Value::Null]
    );
    let at_vertex = sent(&sandbox, Api::Anthropic, VERTEX, &[]);
    assert_eq!((at_vertex.target(), at_vertex.json()), (&*path, body));

    let gemini = Api::Gemini.logged(Api::Gemini.request(RULES));
    assert_eq!(
        sent(
            &gemini,
            Api::Gemini,
            &format!("{VERTEX}/publishers/google"),
            &[]
        )
        .target(),
        format!("{VERTEX}/publishers/google/models/gemini-2.5-flash:generateContent")
    );
    let path = "/openai/deployments/d/chat/completions?api-version=2026-01-01";
    let azure = logged_at(path, Api::Chat.request(RULES));
    assert_eq!(
        sent(&azure, Api::Chat, "/openai/deployments/d", &[]).target(),
        path
    );
}

#[test]
fn variables_are_read_as_the_sdks_read_them() {
    let openai = [
        ("OPENAI_API_KEY", "k"),
        ("OPENAI_ORG_ID", "o"),
        ("OPENAI_PROJECT_ID", "p"),
    ];
    let google = [("GEMINI_API_KEY", "second"), ("GOOGLE_API_KEY", "first")];
    for (api, variables, header, value) in [
        (
            Api::Anthropic,
            &[("ANTHROPIC_AUTH_TOKEN", "t")][..],
            "authorization",
            "Bearer t",
        ),
        (Api::Chat, &openai, "openai-organization", "o"),
        (Api::Responses, &openai, "openai-project", "p"),
        (Api::Gemini, &google, "x-goog-api-key", "first"),
    ] {
        let request = sent(&api.logged(api.request(RULES)), api, "", variables);
        assert_eq!(request.header(header), Some(value));
    }
}

#[test]
fn a_wait_in_the_body_is_kept() {
    let count = AtomicUsize::new(0);
    let mock = Mock::start(move |_| match count.fetch_add(1, Ordering::SeqCst) {
        0 => Reply::json(&json!({"error": {"details": [{}, {"retryDelay": "1.1s"}]}})).status(429),
        _ => Reply::json(&Api::Gemini.reply(true)),
    });
    let start = Instant::now();
    send_json(
        &Api::Gemini.logged(Api::Gemini.request(RULES)),
        &mock,
        "ask t.jsonl -n 1",
    );
    assert!(start.elapsed() >= Duration::from_millis(1100));
}

#[test]
fn an_error_that_lasts_ends_the_run_with_its_reason() {
    for (status, error, retry, calls) in [
        (
            400,
            json!({"message": "Your credit balance is too low."}),
            None,
            1,
        ),
        (
            429,
            json!({"message": "Enough.", "details": {"error_code": "spend_limit_reached"}}),
            None,
            1,
        ),
        (
            429,
            json!({"message": "Enough.", "details": [{"quotaId": "RequestsPerDayPerModel"}]}),
            None,
            1,
        ),
        (429, json!({"message": "Enough."}), Some("false"), 1),
        (400, json!({"message": "The account is closed."}), None, 3),
    ] {
        let count = AtomicUsize::new(0);
        let reason = error["message"].as_str().unwrap().to_owned();
        let mock = Mock::start(move |_| {
            if count.fetch_add(1, Ordering::SeqCst) < 10 {
                return Reply::json(&Api::Anthropic.reply(true));
            }
            let reply = Reply::json(&json!({"error": error})).status(status);
            retry
                .iter()
                .fold(reply, |reply, value| reply.header("x-should-retry", value))
        });
        let sandbox = Api::Anthropic.logged(Api::Anthropic.request(RULES));
        let run = send(&sandbox, &mock, &format!("{BLAME} --concurrency 1"));
        assert!(run.code == 2 && run.stderr.contains(&reason), "{run:?}");
        assert!(mock.received().len() <= 10 + calls);
    }
}

#[test]
fn check_knows_what_claude_accepts_and_why_it_refuses_thinking() {
    let mut body = Api::Anthropic.request(RULES);
    let effort = json!({"role": "system", "content": [], "output_config": {"effort": "low"}});
    body["messages"].as_array_mut().unwrap().push(effort);
    let sandbox = logged_at("/v1/messages", body.clone());
    assert!(
        !sandbox
            .run(&["check", "t.jsonl"])
            .stdout
            .contains("invalid-request")
    );

    body["messages"][1]["content"] = json!([{"type": "thinking", "thinking": "Hm.", "signature": "s"}, {"type": "text", "text": "Hi."}]);
    let error = json!({"error": {"message": "Invalid `signature` in `thinking` block."}});
    let line = json!({"request": {"url": "/v1/messages", "body": body}, "response": {"status_code": 400, "body": error}});
    sandbox.write_lines("t.jsonl", &[line]);
    let run = sandbox.run(&["check", "t.jsonl"]);
    assert!(
        run.stdout
            .contains("after the prompt before it has changed"),
        "{run:?}"
    );
}

#[test]
fn an_address_may_have_its_version_or_its_whole_path() {
    for (api, given, whole) in [
        (Api::Chat, "", "/v1/chat/completions"),
        (Api::Chat, "/v1/chat/completions", "/v1/chat/completions"),
        (Api::Responses, "/openai/?v=2", "/openai/responses?v=2"),
        (Api::Anthropic, "/team/v1/", "/team/v1/messages"),
        (Api::Gemini, "/v1beta", Api::Gemini.path()),
        (Api::Ollama, "/v1", "/api/chat"),
    ] {
        let sandbox = api.logged(api.request(RULES));
        assert_eq!(sent(&sandbox, api, given, &[]).target(), whole);
    }
}
