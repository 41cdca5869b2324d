//! Requests that providers refuse, and calls that failed.

use promptscope::internals::checks::Checks;
use serde_json::{Value, json};

use crate::logs::*;

fn failed(status: u16, error: &str, mut turn: Value) -> Value {
    turn["status"] = status.into();
    turn["response"] = json!({"error": {"message": error}});
    turn
}

fn to_claude(messages: Value) -> Value {
    json!({"request": {"model": "claude-sonnet-4-5", "max_tokens": 99, "system": "Be kind.", "messages": messages}})
}

fn to_gemini(model: &str, contents: Value) -> Value {
    json!({"request": {"model": model, "contents": contents}})
}

#[test]
fn a_result_without_its_call_in_every_api() {
    let logs = [
        plain("Hi.", &[result("07:10"), user("Thanks")]),
        to_claude(
            json!([{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t1", "content": "07:10"}]}]),
        ),
        json!({"request": {"model": "gpt-4o", "input": [{"type": "function_call_output", "call_id": "c1", "output": "07:10"}]}}),
        to_gemini(
            "gemini-2.5-pro",
            json!([{"role": "user", "parts": [{"functionResponse": {"name": "times", "response": {}}}]}]),
        ),
        json!({"request": {"modelId": "amazon.nova-pro-v1:0", "messages": [{"role": "user", "content": [{"toolResult": {"toolUseId": "t1", "content": [{"text": "07:10"}]}}]}]}}),
    ];
    for log in logs {
        let (finding, _) = fires("unpaired-tool-call", &[log]);
        assert!(finding.message.contains("answers no call"), "{finding:?}");
    }
}

#[test]
fn a_call_is_unpaired_until_its_result_comes() {
    let asked = [user("When?"), call("times")];
    let (finding, _) = fires(
        "unpaired-tool-call",
        &[
            plain("Hi.", &asked),
            plain("Hi.", &[&asked[..], &[result("07:10")]].concat()),
        ],
    );
    assert_eq!(numbers(&finding.turns), [1]);
}

#[test]
fn calls_without_ids_are_paired_by_their_order() {
    let call = json!({"functionCall": {"name": "times", "args": {}}});
    let result = json!({"functionResponse": {"name": "times", "response": {}}});
    let log = |results: Value| {
        let contents = json!([
            {"role": "user", "parts": [{"text": "When?"}]},
            {"role": "model", "parts": [call, call]},
            {"role": "user", "parts": results},
        ]);
        [to_gemini("gemini-2.5-pro", contents)]
    };
    is_clean(&log(json!([result, result])));
    fires("unpaired-tool-call", &log(json!([result])));
}

#[test]
fn the_providers_own_tools_and_history_need_no_partner() {
    let search = json!({"type": "web_search_call", "id": "ws_1", "action": {"query": "tides"}});
    is_clean(&[
        json!({"request": {"model": "gpt-4o", "input": [user("Tides?"), search, user("More")]}}),
    ]);
    let output = json!({"type": "function_call_output", "call_id": "c1", "output": "07:10"});
    is_clean(&[
        json!({"request": {"model": "gpt-4o", "previous_response_id": "resp_0", "input": [output]}}),
    ]);
    let mut rebuilt = plain("Hi.", &[result("07:10")]);
    rebuilt["promptscope"] = 1.into();
    rebuilt["rebuilt"] = true.into();
    is_clean(&[rebuilt]);
}

#[test]
fn a_rule_is_broken_only_if_the_call_was_not_answered() {
    let mut log = to_claude(
        json!([{"role": "user", "content": [{"type": "text", "text": " "}, {"type": "text", "text": "Go"}]}]),
    );
    let (finding, _) = fires("invalid-request", &[failed(400, "bad block", log.clone())]);
    assert!(
        finding
            .message
            .starts_with("a text block is empty (the call failed: \"HTTP 400: bad block\")")
    );
    log["response"] = json!({"content": [{"type": "text", "text": "Gone."}]});
    is_clean(&[log]);
}

#[test]
fn four_cache_markers_are_allowed() {
    let log = |count: usize| {
        let block = |n| json!({"type": "text", "text": format!("Part {n}"), "cache_control": {"type": "ephemeral"}});
        [to_claude(
            json!([{"role": "user", "content": (0..count).map(block).collect::<Value>()}]),
        )]
    };
    is_clean(&log(4));
    assert!(
        fires("invalid-request", &log(5))
            .0
            .message
            .starts_with("5 blocks")
    );
}

#[test]
fn reasoning_must_come_back_to_the_models_that_want_it() {
    let mut chat = plain("Hi.", &[user("When?"), call("times"), result("07:10")]);
    is_clean(std::slice::from_ref(&chat));
    chat["request"]["model"] = "deepseek-reasoner".into();
    fires("invalid-request", std::slice::from_ref(&chat));
    chat["request"]["messages"][2]["reasoning_content"] = "Look it up.".into();
    is_clean(&[chat]);

    let contents = json!([
        {"role": "user", "parts": [{"text": "When?"}]},
        {"role": "model", "parts": [{"functionCall": {"name": "times", "args": {}}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "times", "response": {}}}]},
    ]);
    is_clean(&[to_gemini("gemini-2.5-pro", contents.clone())]);
    fires("invalid-request", &[to_gemini("gemini-3-pro", contents)]);
}

#[test]
fn a_late_result_and_a_bad_tool_name_are_invalid() {
    let late = plain(
        "Hi.",
        &[user("When?"), call("times"), user("Hurry"), result("07:10")],
    );
    fires("invalid-request", &[late]);
    for names in [&["ferry.times"][..], &["times", "times"]] {
        fires(
            "invalid-request",
            &[offering(names, plain("Hi.", &[user("Go")]))],
        );
    }
}

#[test]
fn a_failed_call_points_at_what_its_error_is_about() {
    let mut calling = call("times");
    calling["tool_calls"][0]["id"] = "call_77".into();
    let answer = json!({"role": "tool", "tool_call_id": "call_77", "content": rules(50)});
    let log = offering(
        &["times", "book_seat"],
        plain("Hi.", &[user("When?"), calling, answer]),
    );
    for (error, section) in [
        ("messages[0].content is odd", "system/text"),
        ("messages.1.content.0: odd", "messages/1/user"),
        ("call_77 has odd arguments", "messages/2/call times"),
        ("Invalid schema for function 'book_seat'", "tools/book_seat"),
        ("tools[1].function is odd", "tools/book_seat"),
        (
            "This model's maximum context length is 8 tokens",
            "messages/3/times",
        ),
    ] {
        let (finding, _) = fires("failed-call", &[failed(400, error, log.clone())]);
        assert_eq!(finding.section.as_deref(), Some(section), "{error}");
        assert!(finding.is_error());
    }
    for error in ["messages[9] is odd", "tried three times", "tools[7] is odd"] {
        let findings = Checks::default().trace(&load(&[failed(400, error, log.clone())]), None);
        assert_eq!(
            (findings.len(), &findings[0].section),
            (1, &None),
            "{error}"
        );
    }
}

#[test]
fn rate_limits_are_one_note() {
    let limited = |seconds| {
        failed(
            429,
            &format!("Wait {seconds}s"),
            plain("Hi.", &[user("Go")]),
        )
    };
    let findings = Checks::default().trace(&load(&[limited(1), limited(20)]), None);
    assert_eq!(findings.len(), 1);
    assert!(!findings[0].is_error());
}

#[test]
fn truncated_input_needs_more_than_a_high_estimate() {
    let log = |model: &str, read: i64| {
        let mut turn = answered(
            json!({"role": "assistant", "content": "Yes."}),
            plain(&rules(1000), &[user("Go")]),
        );
        turn["request"]["model"] = model.into();
        turn["response"]["usage"] = json!({"prompt_tokens": read});
        [turn]
    };
    fires("truncated-input", &log("llama3", 2048));
    fires("truncated-input", &log("llama3", 1500));
    let ours = load(&log("llama3", 1)).turns[0].tokens();
    is_clean(&log("llama3", ours * 7 / 10));
    is_clean(&log("llama3", 12));

    let mut in_tamil = log("llama3", 700);
    in_tamil[0]["request"]["messages"][0]["content"] = "படகு எப்போது? ".repeat(900).into();
    is_clean(&in_tamil);
}
