//! Files that hold a conversation, from which its calls are rebuilt.

use serde_json::{Value, json};

use crate::{lines, load, load_text, replied, sent};

fn says(role: &str, text: &str) -> Value {
    json!({"role": role, "content": text})
}

#[test]
fn each_message_of_the_assistant_is_a_call() {
    let messages = [
        says("system", "s"),
        says("user", "q1"),
        says("assistant", "a1"),
        says("user", "q2"),
        says("assistant", "a2"),
    ];
    let mut with_exit = messages.to_vec();
    with_exit.push(says("exit", "done"));
    for text in [
        format!("{:#}", json!(messages)),
        lines(&messages),
        json!({"trajectory_format": "mini-swe-agent-1", "messages": with_exit}).to_string(),
        json!({"title": "t", "conversation": messages}).to_string(),
    ] {
        let trace = load_text(&text);
        assert_eq!(trace.turns.len(), 2, "{text}");
        assert_eq!(
            sent(&trace.turns[1]),
            ["system: s", "user: q1", "assistant: a1", "user: q2"]
        );
        assert_eq!(replied(&trace.turns[1]), ["assistant: a2"]);
        assert!(trace.turns[1].rebuilt && trace.turns[1].predecessor.is_some());
    }
}

#[test]
fn a_log_of_lists_that_grow_has_each_call_once() {
    let messages = [
        says("user", "q1"),
        says("assistant", "a1"),
        says("user", "q2"),
    ];
    let trace = load(&[
        json!(messages[..1]),
        json!(messages),
        json!([says("user", "other")]),
    ]);
    let lengths: Vec<_> = trace.turns.iter().map(|turn| sent(turn).len()).collect();
    assert_eq!(lengths, [1, 3, 1]);
}

#[test]
fn a_step_s_observation_goes_to_the_next_call_until_the_context_is_replaced() {
    let trace = load(&[
        json!({"schema_version": "ATIF-v1.7", "agent": {"model_name": "gpt-4o"}, "steps": [
            {"source": "user", "message": "q"},
            {"source": "agent", "message": "copied", "is_copied_context": true},
            {"source": "agent", "message": "Looking.", "tool_calls": [{"tool_call_id": "c", "function_name": "ls", "arguments": {}}],
                "observation": {"results": [{"source_call_id": "c", "content": "a.txt"}]}},
            {"source": "agent", "message": "Found.", "metrics": {"prompt_tokens": 70}},
            {"source": "system", "message": "Summarised.", "extra": {"context_management": {"boundary": "replace"}}},
            {"source": "user", "message": "So far."},
            {"source": "agent", "message": "Done."},
        ]}),
    ]);
    assert_eq!(trace.turns.len(), 3);
    assert_eq!(sent(&trace.turns[0]), ["user: q", "assistant: copied"]);
    assert_eq!(
        sent(&trace.turns[1])[3..],
        ["calls ls: {}", "ls gives: a.txt"]
    );
    assert_eq!(trace.turns[1].usage.input, Some(70));
    assert_eq!(sent(&trace.turns[2]), ["user: So far."]);
}
