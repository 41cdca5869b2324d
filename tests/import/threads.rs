//! Which turn comes before which, and ids that last.

use crate::fixtures::ask;
use crate::load;
use promptscope::internals::analysis::{Change, Delta, PrefixBreak};
use promptscope::internals::model::{Trace, TurnId};
use serde_json::{Value, json};

/// A request whose last message has the cache marker.
fn call(system: &str, texts: &[&str]) -> Value {
    let message = |(index, text): (usize, &&str)| {
        let marker = (index + 1 == texts.len()).then(|| json!({"type": "ephemeral"}));
        json!({"role": (["user", "assistant"][index % 2]), "content": [{"type": "text", "text": text, "cache_control": marker}]})
    };
    json!({"model": "claude-haiku-4-5", "system": system, "messages": texts.iter().enumerate().map(message).collect::<Vec<_>>()})
}

fn predecessors(trace: &Trace) -> Vec<Option<usize>> {
    trace
        .turns
        .iter()
        .map(|turn| turn.predecessor.map(TurnId::number))
        .collect()
}

#[test]
fn a_helper_between_two_calls_is_not_the_predecessor_and_a_moved_marker_is_no_change() {
    let preamble = "You work for the library.";
    let trace = load(&[
        call(preamble, &["Find a book."]),
        call(preamble, &["Title this chat."]),
        call(preamble, &["Find a book.", "Which?", "Emma."]),
    ]);
    assert_eq!(predecessors(&trace), [None, None, Some(1)]);
    assert!(
        Delta::of(&trace, &trace.turns[2])
            .unwrap()
            .changes
            .iter()
            .all(|(_, change)| *change == Change::Added)
    );
    assert!(PrefixBreak::between(&trace.turns[0], &trace.turns[2]).is_none());
}

#[test]
fn a_recorded_thread_wins_over_shared_history() {
    let records = [json!("a"), json!(7), json!("a")]
        .map(|thread| json!({"thread": thread, "request": ask("s", "q")}));
    assert_eq!(predecessors(&load(&records)), [None, None, Some(1)]);
}

#[test]
fn a_sliding_window_keeps_its_thread_and_its_ids() {
    let trace = load(&[
        call("s", &["1", "2", "3", "4", "5"]),
        call("s", &["3", "4", "5", "6", "7"]),
    ]);
    assert_eq!(predecessors(&trace), [None, Some(1)]);
    let id_of_five = |number: usize| {
        &trace.turns[number]
            .leaves()
            .find(|leaf| leaf.text.as_str() == "5")
            .unwrap()
            .id
    };
    assert_eq!(id_of_five(0), id_of_five(1));
}

#[test]
fn a_clock_changes_one_section() {
    let at = |time: &str| format!("# Role\nHelp.\n\n# Now\n{time}\n\n# Tone\nKind.");
    let trace = load(&[
        call(&at("09:30:01"), &["q"]),
        call(&at("09:30:02"), &["q", "a", "more"]),
    ]);
    assert_eq!(
        &*PrefixBreak::between(&trace.turns[0], &trace.turns[1])
            .unwrap()
            .section
            .id,
        "system/Now"
    );
}

#[test]
fn an_opening_that_was_answered_starts_another_conversation_when_it_comes_again() {
    let answered = |request, text| json!({"request": request, "response": {"content": [{"type": "text", "text": text}]}});
    let trace = load(&[
        answered(call("s", &["Hi"]), "Hello, you."),
        answered(call("s", &["Hi"]), "Good day."),
        call("s", &["Hi", "Hello, you.", "More"]),
        call("s", &["Hi", "Good day.", "More"]),
        call("s", &["Hi", "Good day.", "More"]),
    ]);
    assert_eq!(
        predecessors(&trace),
        [None, None, Some(1), Some(2), Some(4)]
    );
}
