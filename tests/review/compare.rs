//! `compare`: what differs between two runs, and what does not count.

use serde_json::{Value, json};

use crate::prompts::library;
use crate::support::Sandbox;

/// The exit code, and each change as `[section, change, before, after]`.
fn compare(old: &[Value], new: &[Value]) -> (i32, Value) {
    let sandbox = Sandbox::new();
    sandbox.write_lines("old.jsonl", old);
    sandbox.write_lines("new.jsonl", new);
    let run = sandbox.run(&["compare", "old.jsonl", "new.jsonl", "--json"]);
    let json: Value = serde_json::from_str(&run.stdout).unwrap();
    let row = |it: &Value| json!([it["section"], it["change"], it["before"], it["after"]]);
    (
        run.code,
        json["changes"]
            .as_array()
            .unwrap()
            .iter()
            .map(row)
            .collect(),
    )
}

fn day(count: usize, day: usize) -> Vec<Value> {
    library(count, day, |index| ["14", "28"][index % 2])
}

fn edited(mut log: Vec<Value>, from: &str, to: &str) -> Vec<Value> {
    for turn in &mut log {
        let system = &mut turn["request"]["messages"][0]["content"];
        *system = json!(system.as_str().unwrap().replace(from, to));
    }
    log
}

#[test]
fn other_users_on_another_day_are_no_change() {
    for (old, new) in [(30, 30), (30, 1), (1, 30), (2, 3)] {
        assert_eq!(
            compare(&day(old, 1), &day(new, 2)),
            (0, json!([])),
            "{old} {new}"
        );
    }
}

#[test]
fn each_edit_of_the_instructions_is_one_change() {
    let loans = "system/Loans";
    let cases = [
        (
            "17:00",
            "18:00",
            json!([
                loans,
                "changed",
                "The desk closes at 17:00.",
                "The desk closes at 18:00."
            ]),
        ),
        (
            " days at",
            " working days at",
            json!([
                loans,
                "changed",
                "Lend books for {} days at most.",
                "Lend books for {} working days at most."
            ]),
        ),
        (
            "\nNever waive a fine.",
            "",
            json!([loans, "removed", "Never waive a fine.", null]),
        ),
        (
            "a fine.",
            "a fine.\nSmile.",
            json!([loans, "added", null, "Smile."]),
        ),
        (
            "overdue",
            "late",
            json!([
                "system/Reader",
                "changed",
                "Remind {} of the overdue book.",
                "Remind {} of the late book."
            ]),
        ),
    ];
    for (from, to, change) in cases {
        assert_eq!(
            compare(&day(30, 1), &edited(day(30, 2), from, to)),
            (1, json!([change]))
        );
    }
}

#[test]
fn tools_the_model_and_settings_are_compared_without_their_credentials() {
    let mut new = day(4, 2);
    for turn in &mut new {
        let request = &mut turn["request"];
        request["model"] = json!("gpt-4.1");
        request["mcp_servers"] = json!([{"authorization_token": "x9Kq2Lm7Zp4wB7Tr5Nc1"}]);
        request["tools"][0]["function"]["description"] = json!("Lends a book.");
        request["tools"].as_array_mut().unwrap().pop();
    }
    let (code, changes) = compare(&day(4, 1), &new);
    let listed: Vec<_> = changes
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it[0], it[1]]))
        .collect();
    let expected = json!([
        ["tools/lend", "changed"],
        ["tools/waive", "removed"],
        ["settings/mcp_servers", "added"],
        ["settings/model", "changed"],
    ]);
    assert_eq!((code, json!(listed)), (1, expected));
    assert!(!changes.to_string().contains("x9Kq"), "{changes}");
}

#[test]
fn a_shift_in_behaviour_alone_is_shown_but_does_not_fail() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("old.jsonl", &day(12, 1));
    sandbox.write_lines(
        "new.jsonl",
        &library(12, 2, |index| ["14", "28", "", "14"][index % 4]),
    );
    let run = sandbox.run(&["compare", "old.jsonl", "new.jsonl"]);
    let row = run
        .stdout
        .lines()
        .find(|line| line.contains("call waive"))
        .unwrap();
    assert!(
        run.code == 0 && row.contains(" 0.0%") && row.ends_with("25.0%"),
        "{run:?}"
    );
}
