//! Spans: one call is one turn, however many of them report it.

use serde_json::{Value, json};

use crate::fixtures::{chat, flat_span, gen_ai, otlp, span, whole};
use crate::{load, replied, sent};
use promptscope::internals::display;
use promptscope::internals::model::Time;

fn without_content() -> Value {
    json!({"gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4o", "gen_ai.usage.input_tokens": 90})
}

fn with_response(mut attributes: Value, id: &str) -> Value {
    attributes["gen_ai.response.id"] = json!(id);
    attributes
}

#[test]
fn wrappers_and_twins_are_one_turn_with_the_content() {
    let agent = json!({"gen_ai.operation.name": "invoke_agent", "gen_ai.request.model": "gpt-4o", "gen_ai.usage.input_tokens": 90});
    for spans in [
        vec![
            span("in", "mid", 3, gen_ai()),
            span("mid", "out", 2, json!({})),
            span("out", "", 1, without_content()),
        ],
        vec![
            span("in", "out", 2, without_content()),
            span("out", "", 1, gen_ai()),
        ],
        vec![
            span("a", "up", 1, with_response(without_content(), "r")),
            span("b", "up", 1, with_response(gen_ai(), "r")),
            span("up", "", 0, agent),
        ],
    ] {
        let one_a_line: Vec<_> = spans.chunks(1).map(otlp).collect();
        for records in [vec![otlp(&spans)], one_a_line] {
            assert_eq!(
                load(&records)
                    .turns
                    .iter()
                    .map(|turn| sent(turn))
                    .collect::<Vec<_>>(),
                [whole()]
            );
        }
    }
}

#[test]
fn a_call_made_during_another_is_its_own_turn_and_turns_go_by_start_time() {
    let trace = load(&[otlp(&[
        span("in", "out", 2, with_response(gen_ai(), "b")),
        span("out", "", 1, with_response(without_content(), "a")),
    ])]);
    assert_eq!(
        trace
            .turns
            .iter()
            .map(|turn| sent(turn).len())
            .collect::<Vec<_>>(),
        [0, 5]
    );
}

#[test]
fn a_span_without_content_is_all_unrecorded() {
    let mut failed = span("1", "", 1, without_content());
    failed["status"] = json!({"code": 2, "message": "timed out"});
    let turn = &load(&[otlp(&[failed])]).turns[0];
    assert_eq!(
        display::gaps(turn.gaps).unwrap(),
        "system prompt, tool schemas, earlier history"
    );
    assert_eq!(
        (
            &*display::rows(turn).last().unwrap().id,
            turn.error.as_deref()
        ),
        ("unrecorded", Some("timed out"))
    );
}

#[test]
fn log_events_join_their_span_and_history_gets_back_what_they_leave_out() {
    let call = json!([{"id": "c1", "function": {"name": "find", "arguments": "{}"}}]);
    let event = |span: &str, name: &str, body: Value| json!({"traceId": "t", "spanId": span, "eventName": name, "body": body});
    let logs = json!({"resourceLogs": [{"scopeLogs": [{"logRecords": [
        event("1", "gen_ai.user.message", json!({"kvlistValue": {"values": [{"key": "content", "value": {"stringValue": "q"}}]}})),
        event("1", "gen_ai.choice", json!({"message": {"content": "Looking.", "tool_calls": call}})),
        event("2", "gen_ai.user.message", json!({"content": "q"})),
        event("2", "gen_ai.assistant.message", json!({"tool_calls": call})),
        event("2", "gen_ai.tool.message", json!({"id": "c1", "content": "2"})),
    ]}]}]});
    let trace = load(&[
        otlp(&[span("1", "", 1, without_content())]),
        logs,
        otlp(&[span("2", "", 2, without_content())]),
    ]);
    assert_eq!(
        replied(&trace.turns[0]),
        ["assistant: Looking.", "calls find: {}"]
    );
    assert_eq!(
        sent(&trace.turns[1]),
        [
            "user: q",
            "assistant: Looking.",
            "calls find: {}",
            "find gives: 2"
        ]
    );
    assert!(
        trace
            .turns
            .iter()
            .all(|turn| turn.gaps.tools && turn.usage.input == Some(90))
    );
}

#[test]
fn the_request_as_it_was_sent_is_preferred() {
    let attributes = json!({
        "openinference.span.kind": "LLM",
        "input.value": chat()["request"].to_string(),
        "llm.input_messages.0.message.content": "an abridged copy",
    });
    assert_eq!(sent(&load(&[flat_span(attributes)]).turns[0]), whole());
}

#[test]
fn jaeger_and_older_attribute_names_are_read() {
    let tags = [
        ("gen_ai.prompt.0.role", "user"),
        ("gen_ai.prompt.0.content", "q"),
        ("gen_ai.completion.0.content", "a"),
    ];
    let tags = tags.map(|(key, value)| json!({"key": key, "type": "string", "value": value}));
    let trace = load(&[
        json!({"data": [{"spans": [{"traceID": "t", "spanID": "1", "startTime": 1_790_000_000_000_000_i64, "tags": tags}]}]}),
    ]);
    let turn = &trace.turns[0];
    assert_eq!(
        [sent(turn), replied(turn)].concat(),
        ["user: q", "assistant: a"]
    );
    assert_eq!(
        turn.time.as_ref().map(Time::as_str),
        Some("2026-09-21T14:13:20Z")
    );
}
