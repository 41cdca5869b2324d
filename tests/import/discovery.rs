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
