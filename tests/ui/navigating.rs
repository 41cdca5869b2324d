//! Finding one's way in a run: the overview, the side list and the room that the text gets.

use insta::assert_snapshot;

use super::*;

/// Twelve customers, whose two turns each are interleaved. The seventh's second call fails.
fn support_day() -> Vec<Value> {
    let mut lines = Vec::new();
    for sent in [1, 3] {
        for number in 1..=12 {
            let question = format!("Where is parcel {number}?");
            let request = chat("Be brief.", &[&question, "On its way.", "Thanks."][..sent]);
            lines.push(json!({"thread": format!("conv-{number}"), "request": request}));
        }
    }
    lines[18]["error"] = json!("overloaded");
    lines
}

#[test]
fn many_conversations_open_on_an_overview_with_the_troubled_first() {
    let mut ui = open_lines(&Sandbox::new(), &support_day());
    assert_shows(
        &mut ui,
        &["Findings", "12 conversations · 24 turns", "1 failed call"],
    );
    let screen = ui.screen();
    assert!(screen.find("conv-7 ") < screen.find("conv-1 "), "{screen}");
    assert_shows(ui.press("]"), &["turn 2/24", "Sections"]);
    assert_shows(ui.press("C"), &["12 conversations"]);
    assert_lacks(ui.press("Esc"), "12 conversations");
}

#[test]
fn a_conversation_of_the_overview_opens_as_a_transcript() {
    let mut lines = support_day();
    lines.truncate(18);
    let mut ui = open_lines(&Sandbox::new(), &lines);
    assert_shows(
        ui.press("j Enter"),
        &["Transcript · conv-2", "Where is parcel 2?", "Thanks."],
    );
    assert_shows(ui.press("]"), &["turn 14/18"]);
}

#[test]
fn the_side_list_walks_a_conversation_and_then_the_next() {
    let mut ui = open_lines(&Sandbox::new(), &support_day()[..18]);
    ui.resize(140, 30);
    assert_shows(ui.press("Esc Tab Tab j"), &["turn 13/18"]);
    assert_snapshot!(ui.press("j").screen());
    assert_shows(ui.press("k"), &["turn 1/18"]);
}

#[test]
fn a_workspace_lists_its_bots_and_scenarios() {
    let sandbox = samples();
    let mut ui = open(&sandbox, None, Some("workspace"));
    ui.resize(140, 40);
    assert_shows(ui.settle(), &["Bots and scenarios", "▸ no bot"]);
    assert_shows(ui.press("Tab Tab G"), &["▾ no bot"]);
}

#[test]
fn the_smallest_usual_screen_shows_ten_lines_of_text() {
    let rules: String = (1..=30).map(|number| format!("rule {number}.\n")).collect();
    let failed = json!({"request": chat(&rules, &["Hi"]), "error": "overloaded"});
    assert_shows(
        &mut open_lines(&Sandbox::new(), &[failed]),
        &["│ rule 1. ", "│ rule 10. "],
    );
}

#[test]
fn what_is_not_in_the_prompt_is_quietly_marked() {
    let mut request = chat("S", &["Hi"]);
    request["ticket"] = json!("T-1");
    let mut ui = open_lines(&Sandbox::new(), &[request]);
    ui.resize(100, 40);
    let row = selected(ui.press("/ T-1 Enter"));
    assert!(row.contains("ticket") && row.contains("setting"), "{row}");
}
