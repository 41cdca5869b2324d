//! Notes on calls that are now read otherwise than when the notes were written.

use std::fs;

use promptscope::internals::import::load_lines;
use promptscope::internals::model::Trace;
use promptscope::internals::notes::{Anchor, Anchors, Notebook};
use promptscope::tokens::Models;
use serde_json::{Value, json};

use crate::frozen;

fn load(text: &str) -> Trace {
    load_lines("log", text, &Models::builtin()).unwrap()
}

/// For each note, the turn that its text names and the turn that it is on, after a change to the log.
fn written_and_found(release: &str, name: &str, change: fn(String) -> String) -> Vec<[usize; 2]> {
    let path = frozen(release).join(name);
    let trace = load(&change(fs::read_to_string(&path).unwrap()));
    let placed = Notebook::beside(&path).read().unwrap().resolve(&trace);
    assert_eq!(placed.len(), trace.turns.len());
    let pairs = placed.iter().map(|placed| {
        let written = placed.note.text.trim_start_matches("turn ");
        let found = placed.turn().map_or(0, |turn| turn.number());
        [written.parse().unwrap(), found]
    });
    pairs.collect()
}

#[test]
fn every_note_is_on_its_turn() {
    for (release, name) in [
        ("version-1", "blocks.jsonl"),
        ("version-1", "spans.jsonl"),
        ("b33992a", "blocks.jsonl"),
    ] {
        for [written, found] in written_and_found(release, name, |log| log) {
            assert_eq!(found, written, "{release}/{name}");
        }
    }
}

#[test]
fn notes_follow_their_turns_into_another_order() {
    let last_first = |log: String| {
        let (others, last) = log.trim_end().rsplit_once('\n').unwrap();
        format!("{last}\n{others}\n")
    };
    let notes = written_and_found("b33992a", "blocks.jsonl", last_first);
    for [written, found] in &notes {
        assert_eq!(*found, written % notes.len() + 1);
    }
}

#[test]
fn a_note_on_a_bare_request_is_found_once_the_rest_of_its_line_is_read() {
    let bare = json!({"model": "gpt-4o", "messages": [{"role": "user", "content": "q"}]});
    let mut whole = bare.clone();
    whole["ts"] = json!(1_777_000_000);
    whole["system_prompt"] = json!("s");
    whole["raw_response"] = json!("a");
    let [before, now] = [bare, whole].map(|line| load(&format!("{line}\n{line}\n")));
    let mut stored = json!(Anchor::new(&before, &before.turns[1], None));
    stored["record"] = Value::Null;
    let spot = Anchors::of(&now).resolve(&serde_json::from_value(stored).unwrap());
    assert_eq!(spot.unwrap().turn.number(), 2);
}

#[test]
fn notes_on_a_trajectory_that_was_one_turn_are_on_its_last() {
    let path = frozen("version-1").join("trajectory.json");
    let saved = fs::read_to_string(&path).unwrap();
    let notes = Notebook::beside(&path).read().unwrap();
    let places = |text: &str| -> Vec<String> {
        let trace = load(text);
        notes
            .resolve(&trace)
            .iter()
            .map(|placed| placed.place())
            .collect()
    };
    assert_eq!(
        places(&saved),
        [
            "turn 2",
            "turn 2, messages/5/user (no longer there)",
            "turn 2, messages/3/user",
            "turn 2, reply",
            "turn 2, system/text"
        ]
    );
    let other = places(&saved.replace("Count", "Delete"));
    assert!(other.iter().all(|place| place.contains("not in the trace")));
}
