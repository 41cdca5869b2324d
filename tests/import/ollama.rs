//! Ollama's own API.

use promptscope::internals::provider::{Edit, write};
use serde_json::{Value, json};

use crate::{lines, load, replied, sent};

fn call(path: &str, body: Value, events: &[Value]) -> Value {
    json!({"request": {"url": path, "body": body}, "response": {"status_code": 200, "body": lines(events)}})
}

#[test]
fn a_chat_has_thinking_images_and_tools_and_its_stream_is_joined() {
    let body = json!({"model": "qwen3", "messages": [
        {"role": "user", "content": "This?", "images": ["AAAA"]},
        {"role": "assistant", "content": "Looking.", "thinking": "A map.", "tool_calls": [{"function": {"name": "find", "arguments": {"at": 1}}}]},
        {"role": "tool", "tool_name": "find", "content": "A bay."},
    ]});
    let piece = |message: Value| json!({"model": "qwen3", "message": message, "done": false});
    let events = [
        piece(json!({"thinking": "So."})),
        piece(json!({"content": "A "})),
        piece(json!({"content": "bay."})),
        json!({"model": "qwen3", "message": {"content": ""}, "done": true, "prompt_eval_count": 60}),
    ];
    let trace = load(&[
        call("/api/chat", body.clone(), &events),
        call("/api/chat", body, &events[..2]),
    ]);
    let turn = &trace.turns[0];
    assert_eq!(
        sent(turn),
        [
            "user: This?",
            "user: [image: 3 B]",
            "assistant: A map.",
            "assistant: Looking.",
            r#"calls find: {"at":1}"#,
            "find gives: A bay."
        ]
    );
    assert_eq!(replied(turn), ["assistant: So.", "assistant: A bay."]);
    assert_eq!((turn.usage.input, &turn.error), (Some(60), &None));
    assert!(trace.turns[1].error.is_some());
}

#[test]
fn a_generation_is_read_and_written_in_its_own_shape() {
    let body = json!({"model": "qwen3", "prompt": "High tide?", "context": [1, 2]});
    let events = [
        json!({"model": "qwen3", "response": "At ", "done": false}),
        json!({"model": "qwen3", "response": "six.", "done": true}),
    ];
    let trace = load(&[
        call("/api/generate", body.clone(), &events),
        json!({"request": body, "response": events}),
    ]);
    for turn in &trace.turns {
        assert_eq!(sent(turn), ["user: High tide?"]);
        assert_eq!(replied(turn), ["assistant: At six."]);
        assert!(turn.gaps.history);
        let edit = Edit::AddInstructions("Be brief.".into());
        assert_eq!(
            write(turn, &[edit]).unwrap().parse::<Value>().unwrap(),
            json!({"model": "qwen3", "context": [1, 2], "prompt": "High tide?", "system": "Be brief."})
        );
    }
}

#[test]
fn a_prompt_is_edited_whether_its_images_come_before_or_after_it() {
    for mut body in [
        json!({"model": "qwen3", "prompt": "High tide?", "images": ["AAAA"]}),
        json!({"model": "qwen3", "images": ["AAAA"], "prompt": "High tide?"}),
    ] {
        let turn = &load(&[call("/api/generate", body.clone(), &[])]).turns[0];
        let mut parts = turn.prompt.parts();
        let (part, _) = parts
            .find(|(_, part)| part.text.starts_with("High"))
            .unwrap();
        let edit = Edit::ReplaceText {
            part,
            range: 0..4,
            text: "Low".into(),
        };
        body["prompt"] = json!("Low tide?");
        assert_eq!(
            write(turn, &[edit]).unwrap().parse::<Value>().unwrap(),
            body
        );
    }
}
