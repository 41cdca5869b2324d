//! The sessions of pi and Copilot CLI, which maps turn into steps.

use promptscope::internals::analysis::has_tool_error;
use promptscope::internals::import::discover;
use promptscope::internals::model::Trust;
use promptscope::internals::transcript::person_said;
use serde_json::{Value, json};

use crate::support::{Sandbox, shown};
use crate::{load, load_mapped, pairs, replied, sent, trust_of};

const TIME: &str = "2026-12-01T09:30:00Z";

fn pi(id: &str, parent: &str, mut entry: Value) -> Value {
    if entry["role"].is_string() {
        entry["timestamp"] = 1.into();
        entry = json!({"type": "message", "message": entry});
    }
    entry["id"] = id.into();
    entry["parentId"] = json!(Some(parent).filter(|id| !id.is_empty()));
    entry["timestamp"] = TIME.into();
    entry
}

fn asks(text: &str) -> Value {
    json!({"role": "user", "content": [{"type": "text", "text": text}]})
}

fn says(text: &str) -> Value {
    json!({"role": "assistant", "model": "gpt-5", "content": [{"type": "text", "text": text}], "stopReason": "stop",
        "usage": {"input": 10, "cacheRead": 80, "cacheWrite": 0, "output": 2}})
}

fn pi_session() -> Vec<Value> {
    let mut calls = says("");
    calls["content"] =
        json!([{"type": "toolCall", "id": "c", "name": "read", "arguments": {"path": "a.md"}}]);
    vec![
        json!({"type": "session", "version": 3, "id": "0100-aa", "timestamp": TIME, "cwd": "/app"}),
        pi("1", "", json!({"type": "model_change", "modelId": "gpt-5"})),
        pi("2", "1", asks("q1")),
        pi("3", "2", calls),
        pi(
            "4",
            "3",
            json!({"role": "toolResult", "toolCallId": "c", "content": [{"type": "text", "text": "gone"}], "isError": true}),
        ),
        pi("5", "4", says("a1")),
    ]
}

#[test]
fn pi_s_calls_have_their_history_counts_and_failed_tools() {
    let mut first_version = pi_session();
    first_version.remove(1);
    for entry in first_version.iter_mut().skip(1) {
        entry
            .as_object_mut()
            .unwrap()
            .retain(|key, _| key != "id" && key != "parentId");
    }
    for trace in [load(&pi_session()), load(&first_version)] {
        let last = &trace.turns[1];
        assert_eq!(
            sent(last),
            [
                "user: q1",
                r#"calls read: {"path":"a.md"}"#,
                "read gives: gone"
            ]
        );
        assert_eq!(replied(last), ["assistant: a1"]);
        assert_eq!((last.usage.input, last.usage.cached), (Some(90), Some(80)));
        assert_eq!(
            (shown(&last.thread), last.model.as_deref()),
            ("0100-aa", Some("gpt-5"))
        );
        assert!(has_tool_error(last) && last.gaps.system && !last.gaps.history);
    }
}

#[test]
fn pi_s_history_follows_branches_failures_and_compactions() {
    let failed = json!({"role": "assistant", "content": [], "stopReason": "error", "errorMessage": "overloaded"});
    let shell = |is_hidden| json!({"role": "bashExecution", "command": "ls", "output": "a.md", "exitCode": 0, "excludeFromContext": is_hidden});
    let more = [
        pi("6", "", asks("q2")),
        pi("7", "6", failed),
        pi("8", "7", says("a2")),
        pi("9", "8", shell(true)),
        pi("10", "9", shell(false)),
        pi(
            "11",
            "10",
            json!({"type": "compaction", "summary": "Tides.", "firstKeptEntryId": "8", "tokensBefore": 9}),
        ),
        pi("12", "11", asks("q3")),
        pi("13", "12", says("a3")),
    ];
    let trace = load(&[&pi_session()[..], &more].concat());
    assert_eq!(trace.turns[2].error.as_deref(), Some("overloaded"));
    assert_eq!(sent(&trace.turns[3]), ["user: q2"]);
    let last = &trace.turns[4];
    let blocks = last
        .prompt
        .messages
        .iter()
        .map(|it| it.parts[0].text.as_str());
    let blocks = Vec::from_iter(blocks);
    assert!(blocks[0].ends_with("<summary>\nTides.\n</summary>"));
    assert_eq!(blocks[1..], ["a2", "Ran `ls`\n```\na.md\n```", "q3"]);
    assert_eq!(trust_of(last, "Ran `ls`"), Trust::Untrusted);
}

fn event(kind: &str, data: Value) -> Value {
    json!({"type": kind, "data": data, "id": "e", "parentId": null, "timestamp": TIME})
}

fn copilot_session() -> Vec<Value> {
    let task = json!([{"toolCallId": "c", "name": "task", "arguments": {"prompt": "b"}}]);
    let inner = |kind: &str, data: Value| {
        let mut event = event(kind, data);
        event["agentId"] = "x".into();
        event
    };
    vec![
        event(
            "session.start",
            json!({"sessionId": "s", "copilotVersion": "1", "selectedModel": "gpt-5"}),
        ),
        event(
            "user.message",
            json!({"content": "q", "transformedContent": "It is noon.\n\nq"}),
        ),
        event(
            "system.message",
            json!({"role": "system", "content": "Help."}),
        ),
        event(
            "assistant.message",
            json!({"content": "Asking.", "chunkIndex": 0, "chunkCount": 2}),
        ),
        event(
            "assistant.message",
            json!({"content": "", "toolRequests": task, "chunkIndex": 1, "chunkCount": 2}),
        ),
        inner(
            "subagent.started",
            json!({"toolCallId": "c", "agentName": "explore"}),
        ),
        inner("user.message", json!({"content": "b", "source": "agent-s"})),
        inner("assistant.message", json!({"content": "r"})),
        event(
            "tool.execution_complete",
            json!({"toolCallId": "c", "success": true, "result": {"content": "r", "detailedContent": "not sent"}}),
        ),
        event(
            "assistant.message",
            json!({"content": "a", "toolRequests": []}),
        ),
    ]
}

#[test]
fn copilot_s_subagent_and_split_reply_are_put_in_their_places() {
    let trace = load(&copilot_session());
    assert_eq!(
        pairs(&trace),
        [
            r#"q > Asking.calls task: {"prompt":"b"}"#,
            "b > r",
            "task gives: r > a"
        ]
    );
    let [first, inner, last] = [0, 1, 2].map(|index| &trace.turns[index]);
    assert_eq!(person_said(first).unwrap().text.as_str(), "q");
    assert_eq!(
        sent(last)[..3],
        ["system: Help.", "user: It is noon.\n\n", "user: q"]
    );
    assert_eq!(
        (inner.started_by().unwrap().turn, inner.bot.as_deref()),
        (first.id, Some("explore"))
    );
    assert_eq!(
        (last.predecessor, last.model.as_deref()),
        (Some(first.id), Some("gpt-5"))
    );
}

#[test]
fn copilot_s_failed_call_is_a_turn_and_its_compaction_is_not_passed_off_as_whole() {
    let more = [
        event("user.message", json!({"content": "q2"})),
        event("session.error", json!({"message": "quota"})),
        event(
            "session.compaction_complete",
            json!({"success": true, "summaryContent": "Tides."}),
        ),
        event("assistant.message", json!({"content": "a3"})),
    ];
    let trace = load(&[&copilot_session()[..], &more].concat());
    assert_eq!(trace.turns[3].error.as_deref(), Some("quota"));
    assert_eq!(sent(&trace.turns[4]), ["system: Help.", "user: Tides."]);
    assert!(trace.turns[4].gaps.history && !trace.turns[3].gaps.history);
}

#[test]
fn results_are_sent_in_the_order_of_their_calls() {
    let ids = ["a", "b", "c"];
    let calls = ids.map(|id| json!({"toolCallId": id, "name": id}));
    let ends = |id| {
        event(
            "tool.execution_complete",
            json!({"toolCallId": id, "result": {"content": "r"}}),
        )
    };
    let mut log = copilot_session()[..2].to_vec();
    log.push(event("assistant.message", json!({"toolRequests": calls})));
    log.extend(["c", "a", "b"].map(ends));
    log.push(event("assistant.message", json!({"content": "Done."})));
    let results = ids.map(|id| format!("{id} gives: r"));
    assert!(sent(&load(&log).turns[1]).ends_with(&results));
}

#[test]
fn the_picker_names_them() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("home/.pi/agent/sessions/app/1.jsonl", &pi_session());
    sandbox.write_lines(
        "home/.copilot/session-state/s/events.jsonl",
        &copilot_session(),
    );
    let found = discover(&sandbox.path("none"), Some(&sandbox.path("home")));
    let mut found = Vec::from_iter(found.iter().map(|it| (it.format, it.title.as_deref())));
    found.sort();
    assert_eq!(found, [("Copilot CLI", Some("q")), ("pi", Some("q1"))]);
}

#[test]
fn a_user_s_map_may_yield_steps_and_is_told_of_a_wrong_field() {
    let log = "{\"who\": \"user\", \"says\": \"q\"}\n{\"who\": \"assistant\", \"says\": \"a\"}\n";
    let trace = load_mapped(
        log,
        "{session_step: {message: {role: .who, content: .says}}}",
    );
    assert_eq!(pairs(&trace.unwrap()), ["q > a"]);
    let refusal = load_mapped(log, "{session_step: {mesage: .}}").unwrap_err();
    assert!(refusal.to_string().contains("mesage"), "{refusal}");
}
