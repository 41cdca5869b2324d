//! Seeing what the model saw: the tree, the tabs, stepping and the mouse.

use crossterm::event::{Event, KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use insta::assert_snapshot;

use super::*;

#[test]
fn the_first_screen() {
    let sandbox = samples();
    assert_snapshot!(incident(&sandbox).screen());
}

#[test]
fn a_wide_screen_puts_the_panes_side_by_side() {
    let sandbox = samples();
    let mut ui = incident(&sandbox);
    ui.resize(160, 34);
    assert_snapshot!(ui.press(": 14 Enter j j 2").screen());
}

#[test]
fn a_plain_log_shows_its_text_in_place_of_guesses() {
    let mut ui = open_lines(
        &Sandbox::new(),
        &[chat(
            "# Роль\nТы помощник.\n\n# 记忆\n客户偏好简短回复。",
            &["Hi"],
        )],
    );
    assert_snapshot!(ui.screen());
}

#[test]
fn a_guess_is_slanted_and_a_record_is_not() {
    let section = json!({"id": "rules", "source": "wiki", "text": "Be brief."});
    let mut ui = open_lines(&Sandbox::new(), &[json!({"sections": [section]})]);
    assert_shows(ui.press("j"), &["from wiki", "new this turn"]);
    let buffer = ui.draw();
    let slanted = buffer
        .content
        .iter()
        .filter(|cell| cell.modifier.contains(ratatui::style::Modifier::ITALIC));
    let slanted: String = slanted.map(|cell| cell.symbol()).collect();
    assert!(
        slanted.contains("new this turn") && !slanted.contains("wiki"),
        "{slanted}"
    );
}

#[test]
fn stepping_keeps_the_selection_and_the_folds() {
    let sandbox = Sandbox::new();
    let with = "# A\na\n# B\nb\n## C\nc\n# D\nd";
    let without = "# A\na\n# B\nb\n## C\nc";
    let turns = [
        chat(with, &["1"]),
        chat(without, &["1", "2", "3"]),
        chat(with, &["1", "2", "3", "4", "5"]),
    ];
    let mut ui = open_lines(&sandbox, &turns);
    ui.press("j j h j ]");
    assert!(selected(&mut ui).contains("removed"));
    ui.press("]");
    assert!(selected(&mut ui).contains(" D "));
    assert_shows(&mut ui, &["turn 3/3", "▸ B (2)"]);
}

#[test]
fn stepping_can_stay_in_a_thread_and_find_failures() {
    let call = |thread: &str, response: Value| json!({"thread": thread, "request": chat("S", &["Hi"]), "response": response});
    let failure = json!({"status_code": 429, "body": {"error": {"message": "slow down"}}});
    let turns = [
        call("a", json!({})),
        call("b", json!({})),
        call("a", json!({})),
        call("b", failure),
    ];
    let mut ui = open_lines(&Sandbox::new(), &turns);
    assert_shows(ui.press("T ]"), &["turn 3/4", "staying in a"]);
    assert_shows(ui.press("]"), &["no later turn in this conversation"]);
    assert_shows(
        ui.press("T x"),
        &["turn 4/4", "This call failed: HTTP 429: slow down"],
    );
    assert_shows(ui.press("t g Enter"), &["turn 1/4"]);
    assert_shows(ui.press(": 9 Enter"), &["there is no turn 9"]);
}

#[test]
fn the_tree_sorts_and_filters() {
    let sandbox = samples();
    let mut ui = incident(&sandbox);
    assert!(selected(ui.press(": 14 Enter s g")).contains("messages"));
    assert_shows(
        ui.press("s f / dropped Enter"),
        &["dropped only", "skill/approve"],
    );
    assert_lacks(&mut ui, "skill/deploy");
    assert_shows(
        ui.press("f / untrusted Enter"),
        &["untrusted only", "mem_188"],
    );
    assert_snapshot!(ui.press("Esc a").screen());
}

#[test]
fn a_truncated_section_shows_where_it_was_cut() {
    let section = json!({"id": "notes", "status": "truncated", "text": "kept\n", "original": "kept\nlost\n", "reason": "too long"});
    let mut ui = open_lines(&Sandbox::new(), &[json!({"sections": [section]})]);
    assert_shows(
        ui.press("j"),
        &["cut ~3", "kept", "the rest was not sent", "lost"],
    );
}

#[test]
fn raw_json_and_settings_are_shown_but_never_headers() {
    let mut body = chat("S", &["Hi"]);
    body["temperature"] = json!(0.25);
    let line = json!({"request": {"headers": {"authorization": "Bearer hush"}, "body": body}});
    let mut ui = open_lines(&Sandbox::new(), &[line]);
    ui.resize(100, 70);
    assert_shows(
        ui.press("5"),
        &["\"role\": \"system\"", "\"temperature\": 0.25"],
    );
    assert_lacks(&mut ui, "hush");
    assert_shows(ui.press("i"), &["o200k_base", "temperature  0.25"]);
}

#[test]
fn a_skipped_line_is_reported_by_number() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "log.jsonl",
        format!("{}\n{{\"messages\": [", chat("S", &["Hi"])),
    );
    assert_shows(
        &mut open(&sandbox, Some("log.jsonl"), None),
        &["turn 1/1", "Skipped line 2: cut off"],
    );
}

#[test]
fn the_mouse_selects_rows_tabs_and_turns() {
    let sandbox = samples();
    let mut ui = incident(&sandbox);
    let click = |ui: &mut Headless, text: &str, below: u16| {
        let screen = ui.screen();
        let (row, line) = screen
            .lines()
            .enumerate()
            .find(|(_, line)| line.contains(text))
            .unwrap();
        let column = line[..line.find(text).unwrap()].chars().count() as u16;
        let kind = MouseEventKind::Down(MouseButton::Left);
        ui.send(Event::Mouse(MouseEvent {
            kind,
            column,
            row: row as u16 + below,
            modifiers: KeyModifiers::NONE,
        }));
        ui.settle();
    };
    click(&mut ui, "ticket 481", 0);
    assert!(selected(&mut ui).contains("task"));
    click(&mut ui, "Why", 0);
    assert_shows(&mut ui, &["(recorded)"]);
    click(&mut ui, "✗", 0);
    assert_shows(&mut ui, &["This call failed"]);
}

#[test]
fn the_picker_lists_a_folder_and_the_coding_agents_sessions() {
    let sandbox = Sandbox::new();
    let user = json!({"type": "user", "uuid": "u", "parentUuid": null, "sessionId": "s", "message": {"role": "user", "content": "Fix the build"}});
    let message = json!({"id": "m", "role": "assistant", "model": "claude-sonnet-4-5", "content": [{"type": "text", "text": "Done."}]});
    let reply = json!({"type": "assistant", "uuid": "a", "parentUuid": "u", "sessionId": "s", "message": message});
    sandbox.write_lines("home/.claude/projects/shop/session.jsonl", &[user, reply]);
    sandbox.write_lines("logs/calls.txt", &[chat("S", &["Hi"])]);
    let mut ui = open(&sandbox, None, None);
    assert_shows(&mut ui, &["session.jsonl", "Claude Code", "calls.txt"]);
    assert_shows(
        ui.press("/ build Enter"),
        &["turn 1/1", "rebuilt from log", "not in the log"],
    );
}

#[test]
fn help_and_the_key_reference_come_from_the_key_table() {
    let sandbox = samples();
    assert_shows(
        incident(&sandbox).press("?"),
        &["In a trace", "previous turn"],
    );
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/keys.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, promptscope::internals::ui::key_reference()).unwrap();
    }
    assert_eq!(
        std::fs::read_to_string(path).unwrap(),
        promptscope::internals::ui::key_reference(),
        "run with UPDATE_DOCS=1"
    );
}

#[test]
fn enter_waits_for_a_long_list_to_be_narrowed() {
    let sandbox = Sandbox::new();
    let calls: Vec<_> = (1..=1500)
        .map(|number| chat("Be brief.", &[&format!("Where is parcel {number}?")]))
        .collect();
    let mut ui = open_lines(&sandbox, &calls);
    ui.press("t G");
    assert_shows(&mut ui, &["1500/1500", "parcel 1500?"]);
    ui.press("/").send(Event::Paste("PARCEL 700?".into()));
    ui.send(Event::Key(KeyCode::Enter.into()));
    assert_shows(ui.settle(), &["turn 700/1500"]);
}

#[test]
fn a_cut_is_marked_even_where_the_instructions_change_too() {
    let sandbox = Sandbox::new();
    let history = [
        "I am allergic.",
        "Noted.",
        "A soup?",
        "Lentil.",
        "How long?",
    ];
    let mut lines = [
        chat("Context: one.", &history[..1]),
        chat("Context: two.", &history[..3]),
        chat("Context: three.", &history[2..]),
    ];
    for line in &mut lines {
        *line = json!({"thread": "one", "request": line});
    }
    let mut ui = open_lines(&sandbox, &lines);
    assert_shows(&mut ui, &["▼"]);
    assert_shows(ui.press("t"), &["▼Δ"]);
}

#[test]
fn in_a_narrowed_list_the_exact_name_wins() {
    let sandbox = Sandbox::new();
    let lines = [
        chat("Be brief.", &["Is it 2 or 12?"]),
        chat("Be kind.", &["Hello."]),
    ];
    let mut ui = open_lines(&sandbox, &lines);
    assert_shows(ui.press("t / 2 Enter"), &["turn 2/2"]);

    let sandbox = samples();
    let mut ui = open(&sandbox, None, Some("workspace"));
    ui.press("t / memory_extraction");
    let row = selected(&mut ui);
    assert!(row.contains(">memory_extraction "), "{row}");
}

#[test]
fn the_diff_of_a_message_is_against_itself_wherever_it_stood() {
    let sandbox = Sandbox::new();
    let long = "Which of the ferries to the islands take bicycles in the winter months?";
    let turns = [
        [long, "A", "Why?", "B", "So?"],
        ["Why?", "B", long, "A", "So?"],
    ]
    .map(|messages| json!({"thread": "one", "request": chat("Help.", &messages)}));
    let mut ui = open_lines(&sandbox, &turns);
    ui.resize(160, 40);
    assert_shows(
        ui.press("] / Why? Enter Enter 3"),
        &["moved since turn 1, +0 tokens"],
    );
}
