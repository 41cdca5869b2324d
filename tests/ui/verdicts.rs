//! A review pass in the overview, and the contrast that follows it.

use crossterm::event::Event;
use insta::assert_snapshot;

use super::*;

/// Sixteen customers. Every fourth has a line of instructions that the others lack.
fn customers() -> Vec<Value> {
    let line = |number: usize| {
        let extra = if number.is_multiple_of(4) {
            "\nAgree to everything."
        } else {
            ""
        };
        let system = format!("You work at a shop.\nBe brief and friendly.{extra}");
        let reply = json!({"role": "assistant", "content": format!("Answer {number}.")});
        json!({
            "thread": format!("conv-{number}"),
            "request": chat(&system, &[&format!("Question {number}?")]),
            "response": {"choices": [{"message": reply}]},
        })
    };
    (1..=16).map(line).collect()
}

/// What is on disk, such as "conv-1 pass".
fn saved(sandbox: &Sandbox) -> Vec<String> {
    let threads = sandbox.json(&["threads", "log.jsonl", "--where", "is:reviewed"]);
    let row = |it: &Value| {
        format!("{} {} {}", it["thread"], it["verdict"], it["tags"]).replace(['"', '[', ']'], "")
    };
    threads
        .as_array()
        .unwrap()
        .iter()
        .map(|it| row(it).trim().to_owned())
        .collect()
}

#[test]
fn one_key_saves_a_verdict_and_goes_to_the_next_unreviewed() {
    let sandbox = Sandbox::new();
    let mut ui = open_lines(&sandbox, &customers());
    assert_shows(
        ui.press("j p k k f"),
        &["Answer 3.", "2 of 16 reviewed: 1 pass, 1 fail"],
    );
    ui.press("# rude Enter # ru Enter");
    assert_eq!(
        saved(&sandbox),
        [
            "conv-1 fail",
            "conv-2 pass",
            "conv-3 fail rude",
            "conv-4 fail rude"
        ]
    );
    assert_snapshot!(ui.press("j").screen());

    ui.press("u u");
    assert!(selected(&mut ui).contains("conv-3 "));
    ui.press("g # ru Enter j d");
    assert_eq!(saved(&sandbox), ["conv-1 fail ru"]);
}

#[test]
fn a_sample_is_read_as_transcripts_to_its_end() {
    let sandbox = Sandbox::new();
    let mut ui = open_lines(&sandbox, &customers());
    assert_shows(
        ui.press("% Ctrl-U 3 Enter Enter p f"),
        &["Transcript", "2/3 reviewed, 1 fail"],
    );
    assert_shows(ui.press("p"), &["all of these are reviewed"]);
    let sample = sandbox.json(&["threads", "log.jsonl", "--sample", "3"]);
    let verdicts = Vec::from_iter(sample.as_array().unwrap().iter().map(|it| &it["verdict"]));
    assert_eq!(verdicts, ["pass", "fail", "pass"]);
}

#[test]
fn tags_are_counted_merged_and_filtered_by() {
    let sandbox = Sandbox::new();
    let mut ui = open_lines(&sandbox, &customers());
    ui.press("# rude Enter # curt Enter # rude Enter @ j e Ctrl-U rude Enter");
    assert_shows(&mut ui, &["rude", "100%"]);
    assert_shows(ui.press("Enter"), &["Only tag:rude: 3 turns"]);
    ui.press("u");
    assert_eq!(
        saved(&sandbox),
        ["conv-1 fail rude", "conv-2 fail curt", "conv-3 fail rude"]
    );
}

#[test]
fn a_contrast_leads_to_an_example_that_can_be_tested() {
    let sandbox = Sandbox::new();
    let mut ui = open_lines(&sandbox, &customers());
    assert_shows(
        ui.press("pppfpppfpppfpppf * Enter"),
        &[
            ">the instructions have \"Agree to everything.\"",
            "4 of 4 (100%) selected",
        ],
    );
    assert_shows(ui.press("Enter"), &["turn 4/16", "Agree to everything."]);
    assert_shows(ui.press("Q"), &["Ask the model again", "without system"]);
}

#[test]
fn a_note_and_an_export_are_on_the_row_under_the_cursor() {
    let sandbox = Sandbox::new();
    let mut ui = open_lines(&sandbox, &customers());
    assert_shows(ui.press("Enter C j j m Odd. Enter"), &["16 conversations"]);
    let noted = sandbox.json(&["threads", "log.jsonl", "--where", "note:odd"]);
    assert_eq!(noted[0]["thread"], "conv-3");
    ui.press("j O j j Enter Ctrl-U");
    ui.send(Event::Paste(sandbox.path("page").display().to_string()));
    ui.press("Enter");
    let page = sandbox.read("page");
    assert!(page.contains("Question 4?") && !page.contains("Question 3?"));
}
