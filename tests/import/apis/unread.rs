//! Text in a request is "sent" only if the provider showed it to the model.

use promptscope::internals::analysis::{Delta, Found};
use promptscope::internals::checks::Checks;
use promptscope::internals::model::{Status, Turn};
use serde_json::{Value, json};

use super::calls::{MARK, claude, found, says};
use crate::load;

fn unread(turn: &Turn) -> Vec<&str> {
    let leaves = turn.leaves().filter(|leaf| leaf.status == Status::Unread);
    leaves.map(|leaf| leaf.text.as_str()).collect()
}

#[test]
fn a_deferred_tool_is_unread_until_it_is_loaded() {
    let offering = |messages: &[Value]| {
        let mut call = claude(messages);
        call["request"]["tools"] = json!([{"name": "lend", "description": MARK, "defer_loading": true, "input_schema": {}}]);
        load(&[call])
    };
    let hi = says("user", "Hi.");
    assert_eq!(found(&offering(std::slice::from_ref(&hi))), [Found::Unread]);
    let result = json!({"type": "tool_result", "tool_use_id": "s", "content": [{"type": "tool_reference", "tool_name": "lend"}]});
    assert_eq!(
        found(&offering(&[hi, says("user", vec![result])])),
        [Found::Sent]
    );
}

#[test]
fn history_before_a_compaction_is_unread_and_not_counted() {
    let history = |summary: Value| {
        let blocks =
            json!([{"type": "text", "text": "Full."}, {"type": "compaction", "content": summary}]);
        [
            says("user", MARK),
            says("assistant", blocks),
            says("user", "Go on."),
        ]
    };
    let compacted = history(json!("A greeting."));
    let trace = load(&[claude(&compacted[..1]), claude(&compacted)]);
    assert_eq!(unread(&trace.turns[0]), [""; 0]);
    assert_eq!(unread(&trace.turns[1]), [MARK, "Full."]);
    let summary_only = load(&[claude(&[
        says("assistant", "A greeting."),
        says("user", "Go on."),
    ])]);
    assert_eq!(trace.turns[1].tokens(), summary_only.turns[0].tokens());
    assert_eq!(
        found(&load(&[claude(&history(Value::Null))])),
        [Found::Sent]
    );
}

#[test]
fn a_system_message_that_expires_is_unread_after_the_next_question() {
    let notice = json!({"role": "system", "content": MARK, "clear_at": "next_user_message"});
    let history = [
        says("user", "Hi."),
        notice,
        says("assistant", "Hello."),
        says("user", "Again."),
    ];
    assert_eq!(found(&load(&[claude(&history[..2])])), [Found::Sent]);
    assert_eq!(found(&load(&[claude(&history)])), [Found::Unread]);
}

#[test]
fn what_the_response_says_was_cleared_is_unread() {
    let mut history = vec![says("user", "Look.")];
    for (id, tool) in [("1", "remember"), ("2", "find"), ("3", "find")] {
        let thinking = json!({"type": "thinking", "thinking": format!("thought {id}")});
        history.push(says(
            "assistant",
            json!([thinking, {"type": "tool_use", "id": id, "name": tool, "input": {}}]),
        ));
        history.push(says(
            "user",
            json!([{"type": "tool_result", "tool_use_id": id, "content": format!("result {id}")}]),
        ));
    }
    let mut call = claude(&history);
    call["request"]["context_management"] =
        json!({"edits": [{"type": "clear_tool_uses_20250919", "exclude_tools": ["remember"]}]});
    call["response"]["context_management"] =
        json!({"applied_edits": [{"type": "clear_tool_uses_20250919", "cleared_tool_uses": 1}]});
    call["response"]["input_transformations"] =
        json!([{"type": "thinking_dropped", "path": "messages.1.content.0"}]);
    assert_eq!(unread(&load(&[call]).turns[0]), ["thought 1", "result 2"]);
}

fn thinks(thought: &str) -> Value {
    let thought = json!({"type": "thinking", "thinking": thought, "signature": "s"});
    says(
        "assistant",
        vec![thought, json!({"type": "text", "text": "Yes."})],
    )
}

fn forgetful(messages: &[Value]) -> Value {
    let mut call = claude(messages);
    call["request"]["model"] = json!("claude-sonnet-4-5");
    call
}

#[test]
fn earlier_thinking_is_unread_unless_the_model_or_the_request_keeps_it() {
    let history = [says("user", "Hi."), thinks(MARK), says("user", "Why?")];
    let trace = load(&[forgetful(&history)]);
    assert_eq!(found(&trace), [Found::Unread]);
    assert!(trace.turns[0].tally.as_ref().unwrap().framing > 0);
    let mut keeping = forgetful(&history);
    let edit = json!({"type": "clear_thinking_20251015", "keep": "all"});
    keeping["request"]["context_management"] = json!({"edits": [edit]});
    let (mut retold, mut unknown) = (forgetful(&history), claude(&history));
    (retold["promptscope"], retold["rebuilt"]) = (json!(1), json!(true));
    unknown["request"]["model"] = json!("claude-made-up");
    let thought = json!({"role": "assistant", "reasoning_content": MARK, "content": "Yes."});
    let mut qwen = json!({"model": "qwen3", "messages": [history[0], thought, history[2]]});
    assert_eq!(found(&load(std::slice::from_ref(&qwen))), [Found::Unread]);
    qwen["chat_template_kwargs"] = json!({"preserve_thinking": true});
    for call in [
        keeping,
        retold,
        unknown,
        qwen,
        claude(&history),
        forgetful(&history[..2]),
    ] {
        assert_eq!(found(&load(&[call])), [Found::Sent]);
    }
}

#[test]
fn thinking_that_goes_is_no_cut_and_its_credential_is_still_found() {
    let result = json!([{"type": "tool_result", "tool_use_id": "c", "content": "Done."}]);
    let history = [
        says("user", "Lend me a book on tides."),
        thinks("Try postgres://ops:Hx7madeUp9Lw4@db.example/main"),
        says("user", result),
        says("assistant", "Here."),
        says("user", "Why?"),
    ];
    let trace = load(&[forgetful(&history[..3]), forgetful(&history)]);
    let delta = Delta::of(&trace, &trace.turns[1]).unwrap();
    assert!(!delta.drops_history());
    let findings = Checks::default().trace(&load(&[forgetful(&history)]), None);
    assert!(findings.iter().any(|finding| finding.check == "secret"));
}

#[test]
fn openai_s_reasoning_is_read_as_long_as_the_request_or_its_model_says() {
    let summary = json!([{"type": "summary_text", "text": MARK}]);
    let reasoning = json!({"type": "reasoning", "summary": summary});
    let answer = says("assistant", "Yes.");
    let result = json!({"type": "function_call_output", "call_id": "c", "output": "7"});
    for (model, context, last, expected) in [
        ("gpt-5.4", "auto", &answer, Found::Unread),
        ("gpt-5.4", "auto", &result, Found::Sent),
        ("gpt-5.4", "all_turns", &answer, Found::Sent),
        ("gpt-5.6", "auto", &answer, Found::Sent),
        ("gpt-5.6", "current_turn", &answer, Found::Unread),
        ("made-up", "auto", &answer, Found::Sent),
    ] {
        let input = json!([says("user", "Hi."), reasoning, last, says("user", "Why?")]);
        let call = json!({"model": model, "reasoning": {"context": context}, "input": input});
        assert_eq!(found(&load(&[call])), [expected], "{model} {context}");
    }
}

#[test]
fn a_long_history_hides_the_same_thinking_as_when_it_is_read_alone() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut history = vec![says("user", "Hi.")];
    let mut calls = Vec::new();
    for step in 0..120 {
        if history.len() > 40 && random.u8(..4) == 0 {
            history.truncate(history.len() - random.usize(1..8));
        }
        let result = json!({"type": "tool_result", "tool_use_id": "c", "content": "Done."});
        let next = match random.u8(..4) {
            0 => json!(format!("Question {step}")),
            _ => json!([result]),
        };
        history.extend([thinks(&format!("Thought {step}")), says("user", next)]);
        calls.push(forgetful(&history));
    }
    for (turn, call) in load(&calls).turns.iter().zip(calls) {
        let alone = &load(&[call]).turns[0];
        assert_eq!(
            (unread(turn), turn.tokens()),
            (unread(alone), alone.tokens())
        );
    }
}
