//! Streams that break off, fail, or come from a server with habits of its own.

use serde_json::{Value, json};

use promptscope::internals::model::Trace;

use crate::{found_as, load, replied};

fn answered(request: Value, response: impl Into<Value>) -> Trace {
    load(&[json!({"request": request, "response": response.into()})])
}

fn chat(events: &[Value]) -> Trace {
    let mut text: String = events
        .iter()
        .map(|event| format!("data: {event}\n\n"))
        .collect();
    text.push_str("data: [DONE]\n\n");
    answered(
        json!({"model": "m", "messages": [{"role": "user", "content": "Any Austen?"}]}),
        text,
    )
}

fn delta(delta: Value) -> Value {
    json!({"choices": [{"index": 0, "delta": delta}]})
}

fn fragment(id: &str, function: Value) -> Value {
    delta(json!({"tool_calls": [{"index": 0, "id": id, "function": function}]}))
}

fn gemini(response: impl Into<Value>) -> Trace {
    answered(
        json!({"contents": [{"role": "user", "parts": [{"text": "Any Austen?"}]}]}),
        response,
    )
}

#[test]
fn calls_that_share_an_index_are_told_apart_by_their_ids() {
    let trace = chat(&[
        fragment("a", json!({"name": "find", "arguments": "{\"n\":"})),
        fragment("made up", json!({"arguments": "1}"})),
        fragment("b", json!({"name": "lend", "arguments": {"n": 2}})),
    ]);
    assert_eq!(
        replied(&trace.turns[0]),
        ["calls find: {\"n\":1}", "calls lend: {\"n\":2}"]
    );
}

#[test]
fn content_may_be_streamed_as_blocks() {
    let thought = |text: &str| {
        delta(
            json!({"content": [{"type": "thinking", "thinking": [{"type": "text", "text": text}]}]}),
        )
    };
    let trace = chat(&[
        delta(json!({"content": ""})),
        thought("Shelf "),
        thought("nine."),
        delta(json!({"content": [{"type": "text", "text": "We have"}]})),
        delta(json!({"content": " Emma."})),
    ]);
    assert_eq!(
        replied(&trace.turns[0]),
        ["assistant: Shelf nine.", "assistant: We have Emma."]
    );
}

#[test]
fn a_failure_is_seen_however_it_is_reported() {
    let said = delta(json!({"content": "We"}));
    let responses = json!({"model": "gpt-5", "input": "Any Austen?"});
    let queued = json!([{"type": "response.created", "response": {"status": "queued"}}]);
    let start = json!({"candidates": [{"content": {"parts": [{"text": "We"}]}}]});
    let bare = format!(
        "data: {start}\n\n{:#}\n",
        json!({"error": {"message": "Overloaded"}})
    );
    let failures = [
        (
            chat(&[
                said.clone(),
                json!({"choices": [{"finish_reason": "error"}]}),
            ]),
            "failed",
        ),
        (
            chat(&[said, json!({"object": "error", "message": "No memory"})]),
            "No memory",
        ),
        (
            answered(responses.clone(), json!({"status": "failed", "output": []})),
            "failed",
        ),
        (answered(responses, queued), "ends before"),
        (gemini(bare), "Overloaded"),
    ];
    for (trace, error) in failures {
        assert!(
            trace.turns[0].error.as_ref().unwrap().contains(error),
            "{error}"
        );
    }
}

#[test]
fn a_responses_stream_that_breaks_off_keeps_every_kind_of_delta() {
    let added = |index: usize, item: Value| json!({"type": "response.output_item.added", "output_index": index, "item": item});
    let more = |index: usize, kind: &str, text: &str| json!({"type": format!("response.{kind}.delta"), "output_index": index, "delta": text});
    let events = vec![
        added(0, json!({"type": "reasoning", "summary": []})),
        more(0, "reasoning_summary_text", "Count "),
        more(0, "reasoning_summary_text", "them."),
        added(
            1,
            json!({"type": "message", "role": "assistant", "content": []}),
        ),
        more(1, "output_text", "Let me count the shelf."),
        added(2, json!({"type": "code_interpreter_call", "code": null})),
        more(2, "code_interpreter_call_code", "len(shelf)"),
        more(3, "next_year", "PLATYPUS"),
    ];
    let trace = answered(json!({"model": "gpt-5", "input": "Any Austen?"}), events);
    for text in ["Count them.", "Let me count", "len(shelf)"] {
        assert_eq!(found_as(&trace, text), ["reply"], "{text}");
    }
    assert_eq!(found_as(&trace, "PLATYPUS"), ["setting"]);
}

#[test]
fn a_reply_may_come_whole_in_the_first_event() {
    let call = json!({"type": "tool_use", "id": "c1", "name": "find", "input": {"n": 1}});
    let start =
        json!({"type": "message_start", "message": {"content": [call], "stop_reason": "tool_use"}});
    let request = json!({"model": "claude-opus-4-6", "messages": [{"role": "user", "content": "Any Austen?"}]});
    let trace = answered(request, vec![start, json!({"type": "message_stop"})]);
    assert_eq!(replied(&trace.turns[0]), ["calls find: {\"n\":1}"]);
}

#[test]
fn the_passages_of_every_event_were_read() {
    let event = |passages: &[&str]| {
        let chunk = |text: &&str| json!({"retrievedContext": {"text": text}});
        let chunks: Vec<Value> = passages.iter().map(chunk).collect();
        json!({"candidates": [{"groundingMetadata": {"groundingChunks": chunks}}]})
    };
    for second in [event(&["Persuasion"]), event(&["Emma", "Persuasion"])] {
        let trace = gemini(vec![event(&["Emma"]), second, event(&[])]);
        assert_eq!(
            replied(&trace.turns[0])[..2],
            ["tool: Emma", "tool: Persuasion"]
        );
        assert_eq!(found_as(&trace, "Emma"), ["sent"]);
    }
}

#[test]
fn events_are_read_whatever_their_lines_look_like() {
    let read = |rest: &str| {
        let first = delta(json!({"content": "We"}));
        let request = json!({"model": "m", "messages": [{"role": "user", "content": "Hi."}]});
        answered(request, format!("data: {first}\r\n\r\n{rest}"))
    };
    let pretty = format!("data: {:#}", delta(json!({"content": " do."}))).replace('\n', "\ndata: ");
    assert_eq!(replied(&read(&pretty).turns[0]), ["assistant: We do."]);
    for error in ["Upstream is down", r#"{"message": "Upstream is down"}"#] {
        let trace = read(&format!("event: error\ndata: {error}\n\ndata: [DONE]\n\n"));
        assert_eq!(trace.turns[0].error.as_deref(), Some("Upstream is down"));
    }
    let cut = read(r#"data: {"choices": [{"delta": {"content": "PLATYPUS"#);
    assert_eq!(found_as(&cut, "PLATYPUS"), ["setting"]);
}

#[test]
fn an_empty_text_beside_a_call_does_not_hide_it() {
    let event = |part: Value| json!({"candidates": [{"content": {"parts": [part]}}]});
    let trace = gemini(vec![
        event(json!({"text": "One moment."})),
        event(json!({"text": "", "functionCall": {"name": "find", "args": {}}})),
    ]);
    assert_eq!(
        replied(&trace.turns[0]),
        ["assistant: One moment.", "calls find: {}"]
    );
}
