//! The logs that applications write for themselves.

use std::time::Duration;

use promptscope::internals::model::Turn;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::fixtures::ask;
use crate::support::{Sandbox, seeded, shown};
use crate::{MODELS, completion, lines, load, load_lines, load_text, pairs, replied, sent};

fn metadata(turn: &Turn) -> Vec<String> {
    let fields = turn.exchange.metadata.iter();
    fields
        .map(|(name, value)| format!("{name}={value}"))
        .collect()
}

#[test]
fn every_way_of_logging_a_call_gives_that_call() {
    let request = ask("Be brief.", "High tide?");
    let messages = &request["messages"];
    let reply = completion("At six.");
    let both = json!({"request": request, "response": reply});
    let records = [
        json!({"payload": request, "result": reply}),
        json!({"request_body": request.to_string(), "response_body": reply.to_string()}),
        json!({"level": 30, "msg": "llm", "llm": {"req": request, "res": {"status": 200, "data": reply}}}),
        json!({"model": "gpt-4o", "messages": messages, "raw_response": "At six."}),
        json!({"model": "gpt-4o", "input": {"messages": messages}, "output": {"text": "At six."}}),
        json!({"model": "gpt-4o", "input": "tide", "messages": messages, "completion": "At six."}),
        json!({"messages": messages, "content": "At six.", "finish_reason": "stop"}),
        json!({"messages": messages.to_string(), "reply": "At six."}),
        json!({"prompt": messages, "response": {"role": "assistant", "content": "At six."}}),
        json!({"system": "Be brief.", "prompt": "High tide?", "response": "At six."}),
        json!({"systemPrompt": "Be brief.", "userPrompt": "High tide?", "output": "At six."}),
        json!({"system_prompt": "Be brief.", "messages": [messages[1]], "answer": "At six."}),
        json!({"model": "m", "request": {"system": "Be brief.", "user": "High tide?"}, "response": {"text": "At six."}}),
        json!({"levelname": "INFO", "message": format!("calling the model: {both}")}),
        json!({"log": format!("2026-05-01T10:00:00Z INFO {both}\n"), "stream": "stdout"}),
        json!({"text": format!("INFO {both}"), "record": {"elapsed": {"seconds": 1}, "message": both.to_string()}}),
        json!({"model": "gpt-4o", "system_prompt": "Be brief.", "input": "High tide?", "output": "At six."}),
        json!({"Model": "m", "Messages": [{"Role": "system", "Content": "Be brief."}, {"Role": "user", "Content": "High tide?"}], "Response": "At six."}),
        json!({"model": "m", "messages": [{"type": "system", "content": "Be brief."}, {"type": "human", "content": "High tide?"}], "response": "At six."}),
        json!({"run": 7, "calls": [both]}),
        json!(both.to_string()),
        json!([both.to_string()]),
        json!({"data": {"result": [{"stream": {}, "values": [["1", both.to_string()]]}]}}),
        json!({"model": "m", "messages": [["system", "Be brief."], ["human", "High tide?"]], "response": "At six."}),
        json!({"model": "m", "developer_prompt": "Be brief.", "prompts": ["High tide?"], "response": "At six."}),
        json!({"request": {"model": "m", "preamble": "Be brief.", "message": "High tide?"}, "response": {"text": "At six."}}),
        json!({"user": "ann@h.test", "model": "m", "system": "Be brief.", "message": "High tide?", "response": "At six."}),
    ];
    let texts = [
        format!("2026-05-01 10:00:00,120 - app - INFO - call: {both}"),
        format!("[2026-05-01 10:00:00] [info] call request={request} response={reply} user=7"),
        format!(
            "time=2026-05-01T10:00:00Z level=INFO sent={} got={}",
            json!(request.to_string()),
            json!(reply.to_string())
        ),
        format!("\x1B[32minfo\x1B[39m: asked {request} and got {reply}"),
        format!(
            "Starting.\nINFO request: {request:#}\nTraceback:\n  File \"x\"\nINFO response: {reply:#}"
        ),
        format!("INFO messages: {messages}\nINFO {reply}"),
        format!("INFO Request:\n{request:#}\nINFO Response:\n{reply:#}"),
    ];
    for text in records.iter().map(Value::to_string).chain(texts) {
        let trace =
            load_lines("log", &text, &MODELS).unwrap_or_else(|error| panic!("{text}: {error}"));
        assert!(
            trace.problems.is_empty() && trace.turns.len() == 1,
            "{text}: {:?}",
            trace.problems
        );
        assert_eq!(
            sent(&trace.turns[0]),
            ["system: Be brief.", "user: High tide?"],
            "{text}"
        );
        assert_eq!(replied(&trace.turns[0]), ["assistant: At six."], "{text}");
    }
}

#[test]
fn a_reply_in_plain_text_ends_at_the_logger_s_next_line() {
    let trace = load_text(&format!(
        "INFO {}\nINFO LLM response: At six,\n\nor so.\nINFO done\n",
        ask("s", "q")
    ));
    assert_eq!(pairs(&trace), ["q > At six,\n\nor so."]);
}

#[test]
fn what_is_not_about_a_model_is_no_call() {
    let quoted = format!("Explain {}", ask("s", "inner"));
    let trace = load(&[
        json!({"request": "GET /", "response": "200"}),
        json!({"query": "SELECT 1", "result": "1"}),
        json!({"prompt": "Password:"}),
        json!({"prompt": quoted, "response": r#"{"verdict": "a request"}"#}),
    ]);
    assert_eq!(
        pairs(&trace),
        [format!(r#"{quoted} > {{"verdict": "a request"}}"#)]
    );
}

#[test]
fn other_fields_are_facts_or_metadata_and_an_extract_keeps_them() {
    let sandbox = Sandbox::new();
    let record = json!({
        "ts": "2026-05-01T10:00:00Z", "session_id": 7, "user": {"id": "u1", "plan": "pro"}, "trace_id": "t1",
        "latency_ms": 250, "latency": 3, "usage": {"prompt_tokens": 40}, "url": "https://h.test/v1/chat/completions?k=SECRET",
        "headers": {"x": "SECRET"}, "client": {"apiKey": "SECRET", "proxy": "https://me:SECRET@p.test/a?k=SECRET"},
        "hops": [{"access_token": "SECRET", "to": "eu"}], "payload": ask("s", "q"), "reply": "a",
    });
    sandbox.write_lines("log", std::slice::from_ref(&record));
    let extract = sandbox.run(&["export", "log", "--format", "trace"]).stdout;
    for trace in [load(&[record]), load_text(&extract)] {
        assert!(!format!("{trace:?}").contains("SECRET"));
        let turn = &trace.turns[0];
        let exchange = &turn.exchange;
        assert_eq!(
            metadata(turn),
            [
                "user.plan=pro",
                "latency=3",
                "client.proxy=https://p.test/a",
                r#"hops=[{"to":"eu"}]"#
            ]
        );
        assert_eq!((shown(&turn.thread), turn.usage.input), ("7", Some(40)));
        assert_eq!(turn.time.as_ref().unwrap().as_str(), "2026-05-01T10:00:00Z");
        assert_eq!(exchange.duration, Some(Duration::from_millis(250)));
        assert_eq!(exchange.endpoint.as_deref(), Some("/v1/chat/completions"));
        assert_eq!(
            (exchange.ids.user.as_deref(), exchange.ids.trace.as_deref()),
            (Some("u1"), Some("t1"))
        );
    }
}

#[test]
fn a_guess_is_said_once_and_a_known_format_is_silent() {
    let sandbox = Sandbox::new();
    let guessed = json!({"data": {"payload": ask("s", "q")}, "answer": "a"});
    sandbox.write_lines("guessed", &[guessed.clone(), guessed]);
    let said = sandbox.run(&["turns", "guessed"]).stderr;
    assert!(
        said.lines().count() == 1
            && said.contains("read `data.payload` as the request, `answer` as the reply"),
        "{said}"
    );
    sandbox.write_lines(
        "known",
        &[json!({"request": ask("s", "q"), "response": "a", "team": "x"})],
    );
    assert_eq!(sandbox.run(&["turns", "known"]).stderr, "");
}

#[test]
fn without_ids_only_a_lone_request_gets_the_next_reply() {
    let trace = load_lines(
        "log",
        &lines(&[
            ask("s", "failed"),
            json!({"level": "error", "msg": "timed out"}),
            ask("s", "retried"),
            ask("s", "retried"),
            completion("1"),
            ask("s", "a"),
            ask("s", "b"),
            completion("2"),
            completion("3"),
        ]),
        &MODELS,
    )
    .unwrap();
    assert_eq!(
        pairs(&trace),
        ["failed > ", "retried > ", "retried > 1", "a > ", "b > "]
    );
    let skipped: Vec<_> = trace
        .problems
        .iter()
        .map(|problem| problem.place.line)
        .collect();
    assert_eq!(skipped, [8, 9]);
}

#[test]
fn a_tag_before_the_text_pairs_a_reply_with_its_request() {
    let (one, two) = (ask("s", "one"), ask("s", "two"));
    let trace = load_text(&format!(
        "INFO [pool-1] [req-x] {one}\nINFO [pool-1] [req-y] {two}\nINFO [pool-2] [req-y] {}\nINFO [pool-2] [req-x] {}\n",
        completion("2"),
        completion("1")
    ));
    assert_eq!(pairs(&trace), ["one > 1", "two > 2"]);
}

#[test]
fn an_error_with_the_id_of_a_request_fails_that_call() {
    let trace = load(&[
        json!({"request_id": "a", "prompt": "one"}),
        json!({"request_id": "b", "prompt": "two"}),
        json!({"request_id": "b", "msg": "stock checked", "result": "3 left"}),
        json!({"request_id": "a", "error": "rate limit"}),
        json!({"request_id": "b", "event": "llm_response", "content": "2", "duration_ms": 9}),
    ]);
    assert_eq!(trace.turns[0].error.as_deref(), Some("rate limit"));
    assert_eq!(pairs(&trace)[1], "two > 2");
    assert_eq!(
        trace.turns[1].exchange.duration,
        Some(Duration::from_millis(9))
    );
}

#[test]
fn a_request_that_cannot_be_read_is_reported() {
    let whole = ask("s", "q").to_string();
    let cut = &whole[..whole.len() - 8];
    for lost in [
        format!("INFO sending {cut}"),
        "INFO sending {'messages': [{'role': 'user', 'content': 'q'}]}".to_owned(),
        json!({"message": format!("sending {cut}")}).to_string(),
        json!({"model": "m", "request": cut, "response": "a"}).to_string(),
        json!({"request": {"url": "/v1/messages"}}).to_string(),
        json!({"model": "m", "prompts": ["one", "two"], "response": "a"}).to_string(),
        json!(cut).to_string(),
        json!({"request": {"unheard_of": "q"}, "response": completion("a")}).to_string(),
    ] {
        let trace = load_lines("log", &format!("{whole}\n{lost}\n"), &MODELS).unwrap();
        assert_eq!(
            (pairs(&trace), trace.problems.len()),
            (vec!["q > ".to_owned()], 1),
            "{lost}"
        );
    }
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn replies_find_their_requests_by_id_in_any_order(order in Just(vec![0, 0, 1, 1, 2, 2, 3, 3]).prop_shuffle()) {
        let mut asked = Vec::new();
        let mut records = Vec::new();
        for call in order {
            let mut record = json!({"session_id": "s", "callId": call, "id": format!("line {}", records.len())});
            if asked.contains(&call) {
                record["response"] = completion(&format!("a{call}"));
            } else {
                record["body"] = ask("s", &format!("q{call}"));
                asked.push(call);
            }
            records.push(record);
        }
        let expected: Vec<_> = asked.iter().map(|call| format!("q{call} > a{call}")).collect();
        prop_assert_eq!(pairs(&load(&records)), expected);
    }

    #[test]
    fn a_request_is_found_under_any_keys(wrappers in prop::collection::vec(("x[a-d]{1,6}", any::<bool>()), 1..6)) {
        let mut record = ask("s", "q");
        for (key, in_string) in wrappers {
            record = if in_string { json!({key: record.to_string()}) } else { json!({key: record}) };
        }
        prop_assert_eq!(sent(&load(&[record]).turns[0]), ["system: s", "user: q"]);
    }
}

#[test]
fn an_error_body_that_names_its_kind_is_no_answer() {
    let request = json!({"model": "qwen3", "messages": [{"role": "user", "content": "Hi"}]});
    let response =
        json!({"object": "error", "message": "Too long.", "type": "BadRequestError", "code": 400});
    let turn = &load(&[json!({"request": request, "response": response})]).turns[0];
    assert_eq!(turn.error.as_deref(), Some("Too long."));
    assert!(!turn.is_answered());
}
