//! From a whole run to the bad call: filters, the list of prompts, and rules.

use crossterm::event::{Event, KeyCode};
use serde_json::json;

use super::*;

/// Twelve conversations of one call. The limit is blank in `visit-7`.
fn visits() -> Vec<Value> {
    let visit = |index: usize| {
        let limit = if index == 7 { "" } else { "14" };
        let system = format!("You lend books.\nLend for {limit} days at most.");
        let mut turn = chat(&system, &[&format!("Book {index}, please.")]);
        turn["promptscope"] = json!(1);
        turn["thread"] = json!(format!("visit-{index}"));
        turn
    };
    (0..12).map(visit).collect()
}

fn press(ui: &mut Headless, key: KeyCode) {
    ui.send(Event::Key(key.into()));
    ui.settle();
}

fn type_after(ui: &mut Headless, key: char, text: &str) {
    press(ui, KeyCode::Char(key));
    ui.send(Event::Paste(text.to_owned()));
    ui.settle();
}

#[test]
fn a_filter_narrows_the_turns_and_a_mistake_is_named() {
    let sandbox = Sandbox::new();
    let mut ui = open_lines(&sandbox, &visits());
    ui.press("Esc");
    type_after(&mut ui, '|', r"-system:\d+");
    assert_shows(&mut ui, &["visit-7", "1 turn in 1 conversation"]);
    ui.send(Event::Paste(" is:odd".to_owned()));
    ui.settle();
    assert_shows(&mut ui, &["in `is:odd`: use is:failed"]);
}

#[test]
fn searching_for_a_conversation_goes_to_it() {
    let sandbox = Sandbox::new();
    let mut ui = open_lines(&sandbox, &visits());
    type_after(&mut ui, '/', "visit-9");
    press(&mut ui, KeyCode::Enter);
    assert_shows(&mut ui, &["Book 9", "visit-9 is a conversation of 1 turn"]);
}

#[test]
fn an_odd_value_leads_to_its_conversation_and_to_a_rule_that_fails_there() {
    let sandbox = Sandbox::new();
    let mut ui = open_lines(&sandbox, &visits());
    press(&mut ui, KeyCode::Char('I'));
    assert_shows(
        &mut ui,
        &["Lend for {1} days at most.", "(blank)", "! odd: visit-7"],
    );
    press(&mut ui, KeyCode::Enter);
    assert_shows(&mut ui, &["turn 8/12"]);
    for key in [KeyCode::Char('S'), KeyCode::Enter] {
        press(&mut ui, key);
    }
    sandbox.write_lines("again.jsonl", &visits());
    let findings = sandbox.json(&["check", "again.jsonl", "--expect", "expect.toml"]);
    let mut findings = findings.as_array().unwrap().iter();
    let broken = findings.find(|it| it["check"] == "expectation").unwrap();
    assert_eq!(json!([broken["turn"], broken["last_turn"]]), json!([8, 8]));
}

#[test]
fn the_overview_is_filtered_until_the_filter_is_emptied() {
    let sandbox = Sandbox::new();
    let mut ui = open_lines(&sandbox, &visits());
    assert_shows(
        ui.press("| turn:4 Enter"),
        &["visit-3", "No findings", "1 turn in 1 conversation"],
    );
    assert_lacks(&mut ui, "visit-7");
    ui.press("|").press(&"Backspace ".repeat(6));
    assert_shows(
        ui.press("Enter"),
        &["visit-7", "odd-value", "12 conversations"],
    );
}

#[test]
fn costs_and_a_search_cover_only_the_filtered_turns() {
    let sandbox = Sandbox::new();
    let mut ui = open_lines(&sandbox, &visits());
    assert_shows(
        ui.press("c | turn:2-4 Enter"),
        &["Only turn:2-4", "tokens in 3 turns"],
    );
    ui.press("Esc");
    type_after(&mut ui, '/', "14 days | thread:visit-7");
    assert_shows(&mut ui, &["Only thread:visit-7: never sent"]);
}

#[test]
fn the_rules_beside_a_trace_are_findings_and_a_broken_file_is_not() {
    let sandbox = Sandbox::new();
    sandbox.write("expect.toml", "[[expect]]\nmust = '-turn:4'");
    let mut ui = open_lines(&sandbox, &visits());
    assert_shows(&mut ui, &["expectation", "expect.toml:2", "2 findings"]);
    assert_shows(
        ui.press("| finding:expectation Enter"),
        &["visit-3", "1 turn in 1 conversation"],
    );
    assert_shows(ui.press("Enter"), &["turn 4/12"]);
    assert_shows(ui.press("S Space -turn:4 Enter C"), &["3 findings"]);

    sandbox.write("expect.toml", "[[expect]]\nmust = 'call:lend'");
    assert_shows(ui.press("j"), &["No rule was tested", "1 finding"]);

    let waiver = "[[waive]]\ncheck = 'odd-value'\nabout = 'blank'\nreason = 'known'";
    sandbox.write("expect.toml", waiver);
    assert_lacks(ui.press("j"), "1 finding");
}

#[test]
fn the_open_run_is_compared_with_a_picked_trace() {
    let sandbox = Sandbox::new();
    let run = |rule: &str| [chat(&format!("You lend books.\n{rule}"), &["Hello."])];
    sandbox.write_lines("earlier.jsonl", &run("Always ask for a library card."));
    let mut ui = open_lines(&sandbox, &run("Never ask for a library card."));
    assert_shows(
        ui.press("D / earlier Enter"),
        &[
            "since earlier.jsonl",
            "[-Always-]{+Never+} ask",
            "input tokens a turn",
        ],
    );
}

#[test]
fn a_slip_in_a_filter_s_key_is_named() {
    let sandbox = Sandbox::new();
    let mut ui = open_lines(&sandbox, &[chat("Help.", &["Hi"])]);
    assert_shows(ui.press("| cals:refund"), &["did you mean `calls:`?"]);
}
