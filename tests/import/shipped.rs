//! The formats that are read by a map of our own.

use serde_json::{Value, json};

use crate::support::shown;
use crate::{found_as, load, pairs, replied, sent};

#[test]
fn promptfoo_s_failed_assertion_is_no_failed_call() {
    let chat = json!([{"role": "system", "content": "s"}, {"role": "user", "content": "q1"}]);
    let row = |prompt: &str, response: Value, error: &str| {
        json!({"promptIdx": 0, "testIdx": 0, "provider": {"id": "openai:chat:gpt-4o"}, "prompt": {"raw": prompt, "label": "{{q}}"},
            "vars": {"prompt": "p", "answer": "a"}, "response": response, "error": error, "success": false, "gradingResult": {"reason": error}})
    };
    let rows = [
        row(
            &chat.to_string(),
            json!({"output": "a1", "tokenUsage": {"prompt": 30, "completion": 2}}),
            "Expected a tide",
        ),
        row("q2", Value::Null, "rate limit"),
    ];
    let whole = json!({"evalId": "e", "results": {"version": 3, "results": rows}});
    for trace in [load(&[whole]), load(&rows)] {
        let [first, second] = &trace.turns.iter().collect::<Vec<_>>()[..] else {
            panic!("{:?}", pairs(&trace));
        };
        assert_eq!(sent(first), ["system: s", "user: q1"]);
        assert_eq!(replied(first), ["assistant: a1"]);
        assert_eq!(
            (first.model.as_deref(), first.usage.input),
            (Some("gpt-4o"), Some(30))
        );
        assert_eq!(
            (&first.error, second.error.as_deref()),
            (&None, Some("rate limit"))
        );
        assert_eq!(found_as(&trace, "Expected a tide"), ["setting"]);
    }
}

#[test]
fn inspect_s_pooled_messages_and_attachments_are_put_back() {
    let call = json!({"role": "assistant", "content": "", "tool_calls": [{"id": "c", "function": "tide", "arguments": {}}]});
    let pool = json!([
        {"id": "1", "role": "user", "content": "attachment://h1"},
        call,
        {"role": "tool", "content": "", "tool_call_id": "c", "error": {"message": "no such port"}},
    ]);
    let event = |input: Value, refs: Value, reply: &Value| {
        json!({"event": "model", "model": "openai/gpt-4o", "input": input, "input_refs": refs, "config": {},
            "tools": [{"name": "tide", "description": "Gives it.", "parameters": {}}],
            "output": {"choices": [{"message": reply, "stop_reason": "stop"}], "usage": {"input_tokens": 90, "output_tokens": 2}}})
    };
    let answer = json!({"role": "assistant", "content": [{"type": "text", "text": "a"}]});
    let trace = load(&[json!({"eval": {}, "samples": [{
        "id": 7, "epoch": 1, "scores": {"match": {"value": "I"}}, "attachments": {"h1": "q"}, "events_data": {"messages": pool},
        "events": [{"event": "step"}, event(json!([pool[0]]), Value::Null, &call), event(json!([]), json!([[0, 3]]), &answer)],
    }]})]);
    assert_eq!(
        pairs(&trace),
        ["q > calls tide: {}", "tide gives: Error: no such port > a"]
    );
    let last = &trace.turns[1];
    assert_eq!(sent(last)[..2], ["offers tide", "user: q"]);
    assert_eq!((shown(&last.thread), last.usage.input), ("7/1", Some(90)));
}

#[test]
fn chatgpt_s_export_is_read_along_its_last_branch() {
    let node = |parent: &str, role: &str, content: Value| json!({"parent": parent, "message": {"id": parent, "author": {"role": role}, "content": content, "metadata": {"model_slug": "gpt-4o"}}});
    let text = |text: &str| json!({"content_type": "text", "parts": [text]});
    let mut call = node(
        "3",
        "assistant",
        json!({"content_type": "code", "text": "6 + 1"}),
    );
    call["message"]["recipient"] = "python".into();
    let trace = load(&[
        json!([{"id": "c", "title": "Tides", "current_node": "6", "mapping": {
            "0": {"parent": null, "message": null},
            "1": node("0", "system", text("")),
            "2": node("1", "user", text("q")),
            "x": node("2", "assistant", text("abandoned")),
            "3": node("2", "assistant", json!({"content_type": "thoughts", "thoughts": [{"content": "Add."}]})),
            "4": call,
            "5": node("4", "tool", json!({"content_type": "execution_output", "text": "7"})),
            "6": node("5", "assistant", text("At seven.")),
        }}]),
    ]);
    assert_eq!(
        pairs(&trace),
        ["q > Add.calls python: 6 + 1", "python gives: 7 > At seven."]
    );
    assert_eq!(trace.turns[1].model.as_deref(), Some("gpt-4o"));
}

#[test]
fn gemini_cli_s_results_follow_their_calls() {
    let result = json!([{"functionResponse": {"response": {"output": "low"}}}]);
    let trace = load(&[json!({"sessionId": "s", "projectHash": "h", "messages": [
        {"type": "user", "content": [{"text": "q"}]},
        {"type": "info", "content": "Signed in."},
        {"type": "gemini", "content": "", "toolCalls": [{"id": "c", "name": "tide", "args": {}, "result": result}]},
        {"type": "gemini", "content": "a", "model": "gemini-2.5-pro", "tokens": {"input": 900, "output": 1}},
    ]})]);
    assert_eq!(pairs(&trace), ["q > calls tide: {}", "tide gives: low > a"]);
    assert_eq!(trace.turns[1].usage.input, Some(900));
}
