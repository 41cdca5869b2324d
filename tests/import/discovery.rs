//! Finding traces for the picker.

use std::fs::File;
use std::time::{Duration, SystemTime};

use crate::fixtures::{self, QUESTION, ask};
use crate::formats::gzipped;
use crate::lines;
use crate::support::Sandbox;
use promptscope::internals::import::discover;
use serde_json::json;

#[test]
fn every_format_is_named_by_its_content_and_titled() {
    for (format, records) in fixtures::all() {
        let sandbox = Sandbox::new();
        sandbox.write("logs/a.bin", gzipped(lines(&records)));
        let found: Vec<_> = discover(sandbox.root(), None)
            .into_iter()
            .map(|trace| (trace.format, trace.title))
            .collect();
        assert_eq!(found, [(format, Some(QUESTION.to_owned()))]);
    }
}

#[test]
fn the_folder_and_the_agents_sessions_come_newest_first_and_once() {
    let sandbox = Sandbox::new();
    let files = [
        (
            "home/.codex/sessions/2026/12/01/rollout.jsonl",
            fixtures::codex(),
        ),
        ("home/shop/.claude-trace/log.jsonl", vec![fixtures::chat()]),
        (
            "home/.claude/projects/shop/session.jsonl",
            fixtures::claude_code(),
        ),
        (
            "home/shop/large.jsonl",
            vec![ask("s", &"long ".repeat(100_000))],
        ),
    ];
    for (age, (name, records)) in (0..).zip(&files) {
        sandbox.write_lines(name, records);
        let file = File::options()
            .write(true)
            .open(sandbox.path(name))
            .unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(60 * age))
            .unwrap();
    }
    sandbox.write("home/shop/.gitignore", "*.jsonl");
    sandbox.write("home/shop/notes.jsonl", "messages for a model");
    sandbox.write_lines(
        "home/shop/strings.json",
        &[json!({"messages": {"role": "Your role", "model": "Model"}})],
    );
    sandbox.write_lines("home/shop/node_modules/x/log.jsonl", &[fixtures::chat()]);

    let home = sandbox.path("home");
    let paths = |folder: &str| -> Vec<_> {
        discover(&sandbox.path(folder), Some(&home))
            .into_iter()
            .map(|trace| trace.path)
            .collect()
    };
    assert_eq!(
        paths("home/shop"),
        files.each_ref().map(|(name, _)| sandbox.path(name))
    );
    assert_eq!(paths("home/.claude/projects").len(), 2);
}

#[test]
fn logs_that_are_not_requests_in_json_are_found_too() {
    let request = ask("s", QUESTION);
    let messages =
        json!([{"role": "user", "content": QUESTION}, {"role": "assistant", "content": "a"}]);
    let steps =
        json!([{"source": "user", "message": QUESTION}, {"source": "agent", "message": "a"}]);
    for (format, content) in [
        (
            "application log",
            format!("2026-05-01 10:00:00 INFO asking {request}\n"),
        ),
        (
            "application log",
            lines(&[json!({"prompt": QUESTION, "response": "a"})]),
        ),
        ("application log", lines(&[json!({"payload": request})])),
        ("conversation", messages.to_string()),
        (
            "ATIF",
            json!({"schema_version": "ATIF-v1.6", "steps": steps}).to_string(),
        ),
        (
            "LiteLLM",
            json!({"call_type": "completion", "startTime": 1, "messages": [messages[0]]})
                .to_string(),
        ),
        (
            "Bedrock log",
            json!({"schemaType": "ModelInvocationLog", "input": {"inputBodyJson": request}})
                .to_string(),
        ),
        (
            "VCR cassette",
            format!(
                "interactions:\n- request:\n    uri: /v1/chat/completions\n    parsed_body: {request}\n"
            ),
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("calls", crate::formats::zstd(&content));
        sandbox.write("server.log", "INFO the model is loaded\n");
        sandbox.write("app.py", format!("request = {request}\n"));
        let found = discover(sandbox.root(), None).into_iter();
        let found: Vec<_> = found.map(|trace| (trace.format, trace.title)).collect();
        assert_eq!(found, [(format, Some(QUESTION.to_owned()))]);
    }
}
