//! Users' text stays text: verbatim, aligned, and harmless to the terminal.

use super::*;
use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use promptscope::internals::text::width;
use ratatui::style::Color;

const HOSTILE: &str = "a\tb\rc\0d\x1b[31me\u{200B}f\u{202E}g";

#[test]
fn markdown_is_never_rendered() {
    let mut ui = open_lines(
        &Sandbox::new(),
        &[chat("<rules>\none\ntwo\n**x**\n</rules>", &["Hi"])],
    );
    let screen = ui.screen();
    let lines: Vec<_> = screen
        .lines()
        .map(|line| line.trim_matches(['│', ' ']))
        .collect();
    assert!(
        lines
            .windows(5)
            .any(|run| run == ["<rules>", "one", "two", "**x**", "</rules>"]),
        "{screen}"
    );
}

#[test]
fn borders_align_and_the_highlight_is_on_the_match_at_every_width() {
    let mut ui = open_lines(
        &Sandbox::new(),
        &[chat("# 部署 👩‍👩‍👧 İ\nİİ 👩‍👩‍👧 部署到生产 Привет", &["İ"])],
    );
    ui.press("/").send(Event::Paste("生产".into()));
    ui.press("Enter");
    for cells in 1..=120 {
        ui.resize(cells, 24);
        for line in ui
            .settle()
            .screen()
            .lines()
            .filter(|line| line.starts_with(['│', '╭', '├', '╰']))
        {
            assert_eq!(width(line), usize::from(cells), "{line}");
            assert!(line.ends_with(['│', '╮', '┤', '╯']), "{line}");
        }
        let buffer = ui.draw();
        let lit: String = buffer
            .content
            .iter()
            .filter(|cell| cell.bg == Color::Indexed(221))
            .map(|cell| cell.symbol())
            .collect();
        assert!(
            cells < 24 || lit.replace(' ', "") == "生产",
            "{lit:?} at {cells}"
        );
    }
}

#[test]
fn hidden_characters_are_visible_in_every_field() {
    let template = json!({"key": HOSTILE, "text": HOSTILE, "variables": {HOSTILE: HOSTILE}});
    let section = json!({"id": HOSTILE, "kind": HOSTILE, "source": HOSTILE, "reason": HOSTILE, "text": HOSTILE, "template": template});
    let line = json!({"bot": HOSTILE, "thread": HOSTILE, "model": HOSTILE, "time": HOSTILE, "error": HOSTILE, "sections": [section]});
    let mut ui = open_lines(&Sandbox::new(), &[line]);
    ui.resize(220, 40);
    assert_shows(
        ui.press("j"),
        &[
            "a␉b␍c␀d␛[31me<U+200B>f<U+202E>g",
            "a␉  b␍c␀d␛[31me<U+200B>f<U+202E>g",
        ],
    );
    for keys in [
        "2", "3", "4", "5", "i", "Esc t", "Esc c", "Esc / d", "Esc m",
    ] {
        ui.press(keys).send(Event::Paste(HOSTILE.into()));
        let screen = ui.settle().screen().replace('\n', "");
        assert!(
            !screen.contains(|c: char| c.is_control() || "\u{200B}\u{202E}".contains(c)),
            "after {keys}: {screen:?}"
        );
    }
}

#[test]
fn the_end_of_seventy_thousand_rows_and_of_a_megabyte_line_can_be_reached() {
    let mut sections: Vec<_> = (1..=70_000)
        .map(|n| json!({"id": format!("row{n}"), "text": "x"}))
        .collect();
    sections.push(json!({"id": "long", "text": "line\n".repeat(70_000) + &"word ".repeat(200_000) + "THE-END"}));
    let mut ui = open_lines(&Sandbox::new(), &[json!({"sections": sections})]);
    assert_shows(ui.press("G k"), &["row70000", "├ long"]);
    assert_shows(ui.press("Tab G"), &["THE-END", "100%"]);
    assert_lacks(ui.press("PgUp PgUp"), "THE-END");
}

#[test]
fn altgr_types_and_a_release_does_not_act_again() {
    let sandbox = samples();
    let mut ui = incident(&sandbox);
    let altgr = |c, kind| {
        Event::Key(KeyEvent::new_with_kind(
            KeyCode::Char(c),
            KeyModifiers::CONTROL | KeyModifiers::ALT,
            kind,
        ))
    };
    ui.send(altgr(']', KeyEventKind::Press));
    ui.send(altgr(']', KeyEventKind::Release));
    assert_shows(&mut ui, &["turn 2/"]);
    ui.press("e");
    ui.send(altgr('{', KeyEventKind::Press));
    ui.send(altgr('{', KeyEventKind::Release));
    assert_shows(ui.settle(), &["│ {You work"]);
}

#[test]
fn a_paste_is_ignored_in_the_tree_and_is_one_step_in_the_editor() {
    let sandbox = samples();
    let mut ui = open(&sandbox, None, Some("workspace"));
    let before = ui.screen();
    ui.send(Event::Paste("q\rjq\r".into()));
    assert_eq!(ui.settle().screen(), before);
    ui.press("e").send(Event::Paste("q\rjq\r".into()));
    assert_shows(ui.settle(), &["│ q ", "│ jq ", "unsaved"]);
    assert_lacks(ui.press("Ctrl-U"), "unsaved");
}
