//! Explaining a failure and reviewing a run.

use insta::assert_snapshot;

use super::*;

#[test]
fn each_cause_of_the_incident_is_five_keys_away_or_fewer() {
    let sandbox = samples();
    assert_shows(
        incident(&sandbox).press("j j 2"),
        &["bot override", "hides", "prompts/role.md"],
    );
    assert_shows(
        incident(&sandbox).press("} }"),
        &["turn 14/", "├ skill/approve", "over budget"],
    );
    assert_shows(
        incident(&sandbox).press("}"),
        &["├ mem_188", "untrusted", "pre-approved"],
    );
}

#[test]
fn findings_lead_to_the_exact_text() {
    let sandbox = samples();
    let mut ui = incident(&sandbox);
    assert_snapshot!(ui.press("!").screen());
    assert_shows(
        ui.press("/ escalation Enter"),
        &["turn 12/", "├ mem_188", "pre-approved"],
    );
}

#[test]
fn a_search_answers_for_the_whole_run() {
    let system = |rule: &str| format!("# Role\nYou deploy.\n{rule}");
    let rule = "# Rule\nAsk first. Always ask.";
    let turns = [
        chat(&system(""), &["1"]),
        chat(&system(rule), &["1", "2", "3"]),
        chat(&system(rule), &["1", "2", "3", "4", "ask"]),
    ];
    let mut ui = open_lines(&Sandbox::new(), &turns);
    assert_snapshot!(ui.press("/ ask").screen());
    assert_shows(
        ui.press("Enter"),
        &[
            "turn 2/3",
            "├ system/Rule",
            "match 1/2 here",
            "sent in turns 2-3",
        ],
    );
    assert_shows(ui.press("] n n"), &["match 3/3", "├ messages/5/user"]);
    assert_shows(ui.press("N"), &["match 2/3", "├ system/Rule"]);
    assert_shows(ui.press("/ ASK"), &["never"]);
}

#[test]
fn a_search_reveals_a_match_that_is_folded_away() {
    let mut messages = vec!["filler"; 21];
    messages[2] = "the needle";
    let mut ui = open_lines(&Sandbox::new(), &[chat("S", &messages)]);
    assert_lacks(&mut ui, "3 user");
    assert!(selected(ui.press("/ needle Enter")).contains("3 user"));
}

#[test]
fn the_diff_is_by_word_and_can_be_against_a_pinned_turn() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("good.jsonl", &[chat("部署前必须批准。 Be kind.", &["1"])]);
    let turns = [
        chat("部署前必须批准。 Be brief.", &["1"]),
        chat("部署前无需批准。 Be brief.", &["1", "2", "3"]),
    ];
    let mut ui = open_lines(&sandbox, &turns);
    assert_shows(
        ui.press("} 3"),
        &[
            "changed since turn 1",
            "部署前[-必须-]{+无需+}批准。",
            "prefix breaks at system/text",
        ],
    );
    assert_shows(
        ui.press("p ["),
        &["against pinned turn 2", "[-无需-]{+必须+}"],
    );
    assert_shows(
        ui.press("P / good Enter Enter"),
        &["turn 1 of good.jsonl", "[-kind-]{+brief+}"],
    );
}

#[test]
fn history_and_costs() {
    let sandbox = samples();
    let mut ui = incident(&sandbox);
    assert_snapshot!("history", ui.press("} } 4").screen());
    assert_snapshot!("costs", ui.press("c").screen());
}

#[test]
fn a_note_of_several_lines_reaches_the_web_page() {
    let sandbox = samples();
    let mut ui = incident(&sandbox);
    ui.press("m first Ctrl-J third Up Ctrl-J second Enter O Down Enter Ctrl-U");
    let path = sandbox.path("report.html").display().to_string();
    ui.send(crossterm::event::Event::Paste(path));
    ui.press("Enter");
    assert!(
        sandbox
            .read("report.html")
            .contains(">first\nsecond\nthird</p>")
    );
}

#[test]
fn notes_and_the_position_outlast_the_program() {
    let sandbox = samples();
    let mut ui = incident(&sandbox);
    ui.press("} m quite Space wrong Ctrl-F Enter ] ] m Tab whole Enter");
    ui.close().unwrap();

    let mut ui = incident(&sandbox);
    assert_shows(&mut ui, &["turn 14/", "resumed at turn 14"]);
    assert_shows(
        ui.press("M"),
        &[
            "flagged  turn 12, mem_188  quite wrong",
            "turn 14           whole",
        ],
    );
    assert_shows(ui.press("e ! Enter"), &["quite wrong!"]);
    assert_lacks(ui.press("j d y"), "whole");
    assert_shows(ui.press("Enter"), &["turn 12/", "├ mem_188"]);
}

#[test]
fn a_note_being_typed_is_not_lost_to_esc_or_to_quitting() {
    let sandbox = samples();
    let mut ui = incident(&sandbox);
    assert_shows(ui.press("m half Esc"), &["Discard what you typed?"]);
    ui.press("n").close().unwrap();
    assert!(sandbox.read("deploy-incident.jsonl.notes").contains("half"));
}

#[test]
fn quitting_waits_for_an_export() {
    let sandbox = samples();
    let mut ui = incident(&sandbox);
    ui.press("O Enter Ctrl-U")
        .send(crossterm::event::Event::Paste(
            sandbox.path("r.md").display().to_string(),
        ));
    for key in [
        crossterm::event::KeyCode::Enter,
        crossterm::event::KeyCode::Char('q'),
    ] {
        ui.send(crossterm::event::Event::Key(key.into()));
    }
    assert_shows(&mut ui, &["not quitting yet"]);
    assert_shows(ui.settle(), &["wrote "]);
}

#[test]
fn an_export_is_written_but_never_over_a_file() {
    let sandbox = samples();
    let mut ui = incident(&sandbox);
    let to = |ui: &mut Headless, name: &str| {
        ui.press("O Enter Ctrl-U")
            .send(crossterm::event::Event::Paste(
                sandbox.path(name).display().to_string(),
            ));
        ui.press("Enter");
    };
    to(ui.press("m look Enter"), "report.md");
    assert!(
        ["look", "trust-escalation"]
            .iter()
            .all(|text| sandbox.read("report.md").contains(text))
    );
    to(&mut ui, INCIDENT);
    assert_shows(&mut ui, &["exists already", "Write to"]);
    assert!(sandbox.read(INCIDENT).starts_with('{'));
}
