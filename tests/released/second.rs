//! The files that commit b33992a wrote: see `b33992a/README.md`.

use promptscope::internals::import::load_lines;
use promptscope::internals::notes::{Anchors, Bookmark, Notebook};
use promptscope::tokens::Models;
use serde_json::Value;

use crate::support::Sandbox;
use crate::{copy, folders, frozen, id_of};

fn installed() -> Sandbox {
    let frozen = frozen("b33992a");
    let sandbox = Sandbox::new();
    copy(&frozen, sandbox.root());
    let data = folders(&sandbox).data;
    for name in ["replies", "results"] {
        copy(&frozen.join(name), &data.join(name));
    }
    let workspace = data.join("workspaces").join(id_of(&sandbox, "workspace"));
    copy(&frozen.join("undo"), &workspace.join("undo"));
    let position = format!("positions/{}.json", id_of(&sandbox, "recording.jsonl"));
    copy(&frozen.join("position.json"), &data.join(position));
    sandbox
}

#[test]
fn the_recording_has_its_notes_and_its_position() {
    let sandbox = installed();
    let text = sandbox.read("recording.jsonl");
    let trace = load_lines("recording.jsonl", &text, &Models::builtin()).unwrap();
    assert_eq!((trace.turns.len(), trace.problems.len()), (2, 0));

    let path = sandbox.path("recording.jsonl");
    let placed = Notebook::beside(&path).read().unwrap().resolve(&trace);
    let notes: Vec<_> = placed
        .iter()
        .map(|placed| format!("{}: {}", placed.place(), placed.note.text))
        .collect();
    assert_eq!(
        notes,
        [
            "turn 1, system/text: The hour is wrong.",
            "turn 2, reply: It said so again."
        ]
    );
    let position = Bookmark::of(&path, &folders(&sandbox)).load().unwrap();
    let spot = Anchors::of(&trace).resolve(&position).unwrap();
    assert_eq!(spot.turn.number(), 2);
}

#[test]
fn the_rule_still_fails() {
    let run = installed().run(&["check", "recording.jsonl", "--expect", "expect.toml"]);
    assert_eq!(run.code, 1, "{run:?}");
    assert!(run.stdout.contains("not again as in turn 1"), "{run:?}");
}

#[test]
fn the_stored_replies_cost_no_call() {
    let line = "ask recording.jsonl --turn 1 --when says:midnight --max-calls 0 --url http://127.0.0.1:47613/v1";
    let rows = installed().json(&line.split(' ').collect::<Vec<_>>());
    assert_eq!([&rows[0]["hits"], &rows[0]["of"]], [10, 10]);
}

#[test]
fn the_results_are_in_the_report() {
    let report = installed().run(&["export", "recording.jsonl"]).stdout;
    for text in [
        "> The shop opens at midnight.",
        "10 of 10 as recorded, 0 of 10 without it",
        "3 of 3 before, 3 of 3 after",
    ] {
        assert!(report.contains(text), "{text} in {report}");
    }
}

#[test]
fn the_jinja_workspace_renders_as_it_did_and_its_history_is_undone() {
    let sandbox = installed();
    assert_eq!(sandbox.run(&["test", "-w", "workspace"]).code, 0);
    let line = "render -w workspace --scenario regular --format trace";
    let rendered = sandbox.run(&line.split(' ').collect::<Vec<_>>()).stdout;
    let [today, stored] = [rendered, sandbox.read("jinja.jsonl")]
        .map(|line| serde_json::from_str::<Value>(&line).unwrap());
    assert_eq!(today["request"], stored["request"]);

    sandbox.write("workspace/prompts/parts/tone.j2", "Be formal.\n");
    let replayed = sandbox.run(&["replay", "jinja.jsonl", "-w", "workspace"]);
    assert!(replayed.stdout.contains("Be formal."), "{replayed:?}");

    assert_eq!(sandbox.run(&["undo", "--yes", "-w", "workspace"]).code, 0);
    assert!(!sandbox.path("workspace/prompts/role.j2").exists());
}
