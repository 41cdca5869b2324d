//! Every format gives the same conversation, less what it does not record.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::{Compression, write::GzEncoder};
use serde_json::json;

use crate::fixtures::{self, ANSWER, QUESTION, ask, chat, har, item, whole};
use crate::support::Sandbox;
use crate::{load, replied, sent};
use promptscope::internals::display;
use promptscope::internals::model::TurnId;

pub fn gzipped(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    zstd::encode_all(bytes.as_ref(), 1).unwrap()
}

#[test]
fn every_format_gives_the_same_call() {
    for (format, records) in fixtures::all() {
        let trace = load(&records);
        let turn = trace.turns.last().unwrap();
        let mut expected = whole();
        expected.retain(|leaf| {
            !(turn.gaps.system && leaf.starts_with("system")
                || turn.gaps.tools && leaf.starts_with("offers"))
        });
        assert_eq!(sent(turn), expected, "{format}");
        assert_eq!(replied(turn), [format!("assistant: {ANSWER}")], "{format}");
        assert_eq!(turn.usage.input, Some(90), "{format}");
        let unrecorded = match format {
            "Claude Code" => Some("system prompt, tool schemas"),
            "Codex" => Some("tool schemas"),
            _ => None,
        };
        assert_eq!(display::gaps(turn.gaps).as_deref(), unrecorded, "{format}");
        assert_eq!(
            turn.predecessor.is_some(),
            trace.turns.len() > 1,
            "{format}"
        );
    }
}

#[test]
fn an_extract_of_any_format_keeps_what_that_format_knew() {
    let summary = fixtures::entry(
        "s",
        "",
        json!({"type": "user", "isCompactSummary": true, "message": {"content": "So far."}}),
    );
    let compacted = vec![
        summary,
        fixtures::entry("a", "s", fixtures::says("m", "Go on.")),
    ];
    for (format, records) in fixtures::all()
        .into_iter()
        .chain([("compacted", compacted)])
    {
        let sandbox = Sandbox::new();
        sandbox.write_lines("log", &records);
        sandbox.write(
            "extract",
            sandbox.run(&["export", "log", "--format", "trace"]).stdout,
        );
        let [mut before, after] = ["log", "extract"].map(|file| sandbox.json(&["show", file]));
        // A link to history that the provider kept gives way to that history.
        for field in ["line", "settings"] {
            before[field] = after[field].clone();
        }
        assert_eq!(before, after, "{format}");
    }
}

#[test]
fn headers_and_keys_in_urls_are_never_kept() {
    let mut keyword_arguments = ask("s", "q");
    keyword_arguments["extra_headers"] = json!({"Authorization": "SECRET"});
    keyword_arguments["api_key"] = json!("SECRET");
    let google = json!({"model": "gemini-2.5-pro", "contents": "q", "config": {"system_instruction": "s", "http_options": {"headers": {"k": "SECRET"}}}});
    assert_eq!(
        sent(&load(std::slice::from_ref(&google)).turns[0]),
        ["system: s", "user: q"]
    );
    for (format, records) in fixtures::all()
        .into_iter()
        .chain([("arguments", vec![keyword_arguments, google])])
    {
        assert!(
            !format!("{:?}", load(&records)).contains("SECRET"),
            "{format}"
        );
    }
}

#[test]
fn a_har_response_is_read_however_it_is_wrapped() {
    let body = chat()["response"].to_string();
    let packed = gzipped(&body);
    let chunks: Vec<_> = packed
        .chunks(20)
        .map(|chunk| STANDARD.encode(chunk))
        .collect();
    for content in [
        json!({"encoding": "base64", "text": STANDARD.encode(&body)}),
        json!({"encoding": "base64", "text": STANDARD.encode(&packed)}),
        json!({"text": json!(chunks).to_string()}),
    ] {
        let trace = load(&[har(content)]);
        assert_eq!(
            trace
                .turns
                .iter()
                .map(|turn| turn.usage.input)
                .collect::<Vec<_>>(),
            [Some(90)]
        );
    }
}

#[test]
fn a_batch_is_unrelated_requests() {
    let trace = load(&[
        json!({"custom_id": "a", "method": "POST", "url": "/v1/chat/completions", "body": ask("s", "q")}),
        json!({"custom_id": "b", "method": "POST", "url": "/v1/embeddings", "body": {"model": "e", "input": "q"}}),
        json!({"custom_id": "c", "params": {"model": "claude-haiku-4-5", "system": "s", "messages": [{"role": "user", "content": "q"}]}}),
    ]);
    let turns: Vec<_> = trace
        .turns
        .iter()
        .map(|turn| {
            (
                crate::support::shown(&turn.thread),
                turn.predecessor.map(TurnId::number),
                sent(turn).len(),
            )
        })
        .collect();
    assert_eq!(turns, [("a", None, 2), ("c", None, 2)]);
}

#[test]
fn a_fine_tuning_target_is_the_reply_but_a_prefill_is_sent() {
    let messages = json!([{"role": "user", "content": "q"}, {"role": "assistant", "content": "a"}]);
    let trace = load(&[
        json!({"messages": messages}),
        json!({"model": "claude-haiku-4-5", "messages": messages}),
    ]);
    assert_eq!(
        (sent(&trace.turns[0]), replied(&trace.turns[0])),
        (vec!["user: q".into()], vec!["assistant: a".into()])
    );
    assert_eq!(sent(&trace.turns[1]), ["user: q", "assistant: a"]);
}

#[test]
fn a_socket_holds_several_calls_and_its_warm_up_is_history() {
    let done =
        |id: &str| json!({"type": "response.completed", "response": {"id": id, "output": []}});
    let trace = load(&[json!({
        "request": {"method": "WEBSOCKET", "ws_events": [
            {"type": "response.create", "model": "gpt-5", "generate": false, "input": [item("developer", "Be brief.")]},
            {"type": "response.create", "model": "gpt-5", "previous_response_id": "warm", "input": [item("user", QUESTION)]},
        ]},
        "response": {"ws_events": [done("warm"), {"type": "response.output_item.done", "item": item("assistant", ANSWER)}, done("r")]},
    })]);
    assert_eq!(trace.turns.len(), 1);
    assert_eq!(
        sent(&trace.turns[0]),
        [
            "developer: Be brief.".to_owned(),
            format!("user: {QUESTION}")
        ]
    );
    assert_eq!(replied(&trace.turns[0]), [format!("assistant: {ANSWER}")]);
}

#[test]
fn a_compact_export_has_its_values_put_back() {
    let mut record =
        json!({"request": {"path": "/v1/chat/completions", "body": chat()["request"]}});
    let tools = record["request"]["body"]["tools"].take();
    let trace = load(&[json!({
        "__claude_tap_compact_trace__": {"version": 1},
        "blobs": {"h": {"kind": "json", "payload": tools}},
        "records": [{"__claude_tap_compact_record__": {"refs": [{"path": "/request/body/tools", "hash": "h"}]}, "record": record}],
    })]);
    assert_eq!(sent(&trace.turns[0]), whole());
}
