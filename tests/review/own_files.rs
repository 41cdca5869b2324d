//! Reviewing a run together with the files that wrote its prompts.

use serde_json::{Value, json};

use crate::logs::user;
use crate::support::Sandbox;

const TEMPLATE: &str = "You are Wren, the assistant of a made-up library.\nYou may lend a book for {{ days }} days without asking anybody.\n";

/// Twelve conversations of one call. The period is blank in `visit-7`.
fn library() -> Sandbox {
    let visit = |index: usize| {
        let days = if index == 7 { "" } else { "14" };
        let system = TEMPLATE.replace("{{ days }}", days);
        let request = json!({"model": "gpt-4o", "messages": [{"role": "system", "content": system}, user("Hello.")]});
        json!({"session_id": format!("visit-{index}"), "request": request})
    };
    let sandbox = Sandbox::new();
    sandbox.write("app/system.j2", TEMPLATE);
    sandbox.write_lines("t.jsonl", &(0..12).map(visit).collect::<Vec<_>>());
    sandbox
}

fn column(sandbox: &Sandbox, command: &str, flags: &[&str], name: &str) -> Value {
    let rows = sandbox.json(&[&[command, "t.jsonl", "--sources", "app"][..], flags].concat());
    let rows = rows.as_array().unwrap().iter();
    rows.map(|row| row[name].clone()).collect()
}

#[test]
fn replay_takes_a_selection() {
    let sandbox = library();
    let turns = |flags: &[&str]| column(&sandbox, "replay", flags, "turn");
    assert_eq!(turns(&["--turn", "2"]), json!([2]));
    assert_eq!(turns(&["--turn", "2-3"]), json!([2, 3]));
    assert_eq!(turns(&["--thread", "visit-4"]), json!([5]));
    assert_eq!(turns(&["--where", "-system:14"]), json!([8]));
}

#[test]
fn a_value_that_is_both_broken_and_odd_is_one_finding() {
    let sandbox = library();
    let checks = |flags: &[&str]| column(&sandbox, "check", flags, "check");
    assert_eq!(checks(&[]), json!(["odd-value"]));
    assert_eq!(checks(&["--silence", "odd-value"]), json!(["broken-value"]));
}
