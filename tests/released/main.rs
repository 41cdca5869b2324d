//! What earlier releases stored opens whole. The files are frozen: see `version-1/README.md`.

mod notes;
mod second;
#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::{Path, PathBuf};

use promptscope::internals::config::Folders;
use promptscope::internals::filter::test_scenario;
use promptscope::internals::import::load_lines;
use promptscope::internals::model::Trace;
use promptscope::internals::notes::{Anchors, Bookmark, Notebook};
use promptscope::tokens::Models;
use promptscope::workspace::{Saved, Target, Workspace, Writer};
use serde_json::Value;
use support::{Sandbox, leaf, leaves};
use twox_hash::XxHash3_64;

/// A copy of the files, with the drafts, history and position where version 1 kept them.
fn installed() -> Sandbox {
    let frozen = frozen("version-1");
    let sandbox = Sandbox::new();
    for name in ["workspace", "trace.jsonl", "trace.jsonl.notes"] {
        copy(&frozen.join(name), &sandbox.path(name));
    }
    let id = |name: &str| id_of(&sandbox, name);
    let data = folders(&sandbox).data;
    for name in ["drafts", "undo"] {
        copy(
            &frozen.join(name),
            &data.join("workspaces").join(id("workspace")).join(name),
        );
    }
    let position = data.join(format!("positions/{}.json", id("trace.jsonl")));
    copy(&frozen.join("position.json"), &position);
    sandbox
}

fn frozen(release: &str) -> PathBuf {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released");
    tests.join(release)
}

/// The name under which the data folder knows a path.
fn id_of(sandbox: &Sandbox, name: &str) -> String {
    let path = sandbox.path(name).canonicalize().unwrap();
    format!(
        "{:016x}",
        XxHash3_64::oneshot(path.as_os_str().as_encoded_bytes())
    )
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to.parent().unwrap()).unwrap();
    if from.is_file() {
        fs::copy(from, to).unwrap();
        return;
    }
    for entry in from.read_dir().unwrap() {
        let name = entry.unwrap().file_name();
        copy(&from.join(&name), &to.join(&name));
    }
}

fn folders(sandbox: &Sandbox) -> Folders {
    Folders {
        config: PathBuf::new(),
        data: sandbox.path("data/promptscope"),
    }
}

fn trace(sandbox: &Sandbox) -> Trace {
    load_lines(
        "trace.jsonl",
        &sandbox.read("trace.jsonl"),
        &Models::builtin(),
    )
    .unwrap()
}

fn stored_lines(sandbox: &Sandbox) -> Vec<Value> {
    let text = sandbox.read("trace.jsonl");
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn the_trace_has_every_turn_and_every_recorded_section() {
    let sandbox = installed();
    let trace = trace(&sandbox);
    assert_eq!(trace.turns.len(), 4);
    assert!(trace.problems.is_empty());
    let show = |turn: &str| sandbox.json(&["show", "trace.jsonl", "--turn", turn]);
    for (turn, stored) in ["1", "2"].into_iter().zip(stored_lines(&sandbox)) {
        let shown = show(turn);
        for section in leaves(&stored) {
            let found = leaf(&shown, section["id"].as_str().unwrap());
            for field in ["kind", "source", "trust", "reason", "status", "text"] {
                if !section[field].is_null() {
                    assert_eq!(found[field], section[field], "{field} of {}", section["id"]);
                }
            }
        }
    }
    let last = show("4").to_string();
    for text in [
        "Never quote a price.",
        "How much is it?",
        "Nine euros a tin.",
    ] {
        assert!(last.contains(text), "{text}");
    }
}

#[test]
fn the_workspace_passes_its_tests_and_assembles_the_requests_that_it_did() {
    let sandbox = installed();
    let workspace = Workspace::open(&sandbox.path("workspace")).unwrap();
    assert_eq!(workspace.problems(), []);
    let models = Models::builtin();
    for (name, stored) in ["order", "visit"].into_iter().zip(stored_lines(&sandbox)) {
        let scenario = workspace.scenario(name).unwrap();
        let assembly = workspace
            .assemble_scenario(scenario, None, &models)
            .unwrap();
        assert_eq!(assembly.line["request"], stored["request"]);
        assert_eq!(
            test_scenario(&workspace, scenario, &models).unwrap(),
            [""; 0]
        );
    }
}

#[test]
fn the_notes_are_on_their_turns() {
    let sandbox = installed();
    let notes = Notebook::beside(&sandbox.path("trace.jsonl"))
        .read()
        .unwrap();
    assert!(notes.problems.is_empty());
    let placed = notes.resolve(&trace(&sandbox));
    let found: Vec<_> = placed
        .iter()
        .map(|placed| {
            (
                placed.place(),
                placed.note.text.as_str(),
                placed.note.flagged,
            )
        })
        .collect();
    assert_eq!(
        found,
        [
            ("turn 1, policy".into(), "The role is too short.", false),
            ("turn 4".into(), "It quoted a price all the same.", true)
        ]
    );
}

#[test]
fn the_position_is_found() {
    let sandbox = installed();
    let bookmark = Bookmark::of(&sandbox.path("trace.jsonl"), &folders(&sandbox));
    let spot = Anchors::of(&trace(&sandbox))
        .resolve(&bookmark.load().unwrap())
        .unwrap();
    assert_eq!(spot.turn.number(), 4);
    assert_eq!(spot.section.as_deref(), Some("messages"));
}

#[test]
fn the_draft_is_resumed_and_saved() {
    let sandbox = installed();
    let workspace = Workspace::open(&sandbox.path("workspace")).unwrap();
    let writer = Writer::new(&workspace, &folders(&sandbox));
    let draft = writer
        .resume(&workspace, &Target::key("group_chat", Some("assistant")))
        .unwrap();
    assert_eq!(draft.text, format!("Unsaved: {}", draft.start));
    assert_eq!(writer.save(&draft).unwrap(), Saved::Written);
    let saved = sandbox.read("workspace/bots/assistant/prompts/group_chat.md");
    assert!(saved.starts_with("Unsaved: Several people") && saved.ends_with("in private.\n"));
    assert_eq!(writer.drafts(), []);
}

#[test]
fn the_history_is_shown_first_then_undone_to_its_start_and_redone() {
    let sandbox = installed();
    let run = |command: &str| sandbox.run(&[command, "--yes", "-w", "workspace"]).code;
    let text = |path: &str| fs::read_to_string(sandbox.path("workspace").join(path)).ok();
    let steps = [
        (
            "bots/clerk/prompts/role.md",
            Some("You are the clerk. Be exact.\n"),
        ),
        ("bots/clerk/prompts/role.md", None),
        (
            "prompts/role.md",
            Some("You are {bot_name}. Answer in one paragraph.\n"),
        ),
        ("prompts/role.md", None),
    ];
    let unasked = sandbox.run(&["undo", "-w", "workspace"]);
    assert!(
        unasked.stdout.contains("+You are the clerk.")
            && unasked.stderr.contains("earlier release")
    );
    for (path, expected) in steps {
        assert_eq!(run("undo"), 0);
        assert_eq!(text(path).as_deref(), expected);
    }
    assert_eq!(run("undo"), 2);
    assert_eq!([(); 5].map(|()| run("redo")), [0, 0, 0, 0, 2]);
    assert!(text("prompts/role.md").unwrap().contains("two sentences"));
    assert_eq!(text("bots/clerk/prompts/role.md"), None);
}
