//! Exports that overlap, or that the end of the program overtakes.

use crossterm::event::{Event, KeyCode};

use super::*;

/// Starts an export of the run's report, without waiting for it.
fn start_export(ui: &mut Headless, path: &Path) {
    let key = |code: KeyCode| Event::Key(code.into());
    let clear = crossterm::event::KeyEvent::new(
        KeyCode::Char('u'),
        crossterm::event::KeyModifiers::CONTROL,
    );
    ui.send(key(KeyCode::Char('O')));
    ui.send(key(KeyCode::Enter));
    ui.send(Event::Key(clear));
    ui.send(Event::Paste(path.display().to_string()));
    ui.send(key(KeyCode::Enter));
}

#[test]
fn exports_in_quick_succession_are_all_written_whole_however_the_program_ends() {
    let sandbox = samples();
    let mut ui = incident(&sandbox);
    start_export(&mut ui, &sandbox.path("alone"));
    ui.settle();
    let names = ["first", "second", "third"];
    for name in names {
        start_export(&mut ui, &sandbox.path(name));
    }
    assert_shows(&mut ui, &["writing 3 files 0%"]);
    // This is what a hang-up leads to.
    ui.close().unwrap();
    for name in names {
        assert_eq!(sandbox.read(name), sandbox.read("alone"));
    }
}

#[test]
fn the_overviews_filter_is_offered_first() {
    let sandbox = Sandbox::new();
    let lines = ["Ada", "Bo"]
        .map(|name| json!({"thread": name, "request": chat("Help.", &[&format!("I am {name}.")])}));
    let mut ui = open_lines(&sandbox, &lines);
    assert_shows(
        ui.press("C | thread:Bo Enter O"),
        &["the turns with thread:Bo"],
    );
    ui.press("Enter Enter Ctrl-U");
    ui.send(Event::Paste(sandbox.path("page").display().to_string()));
    ui.press("Enter");
    let page = sandbox.read("page");
    assert!(page.contains("I am Bo.") && !page.contains("Ada"));
}

#[test]
fn the_palette_finds_export_by_its_names() {
    let mut ui = incident(&samples());
    for word in ["export", "html"] {
        assert_shows(ui.press(&format!("Ctrl-P {word}")), &["a report"]);
        assert_shows(ui.press("zz"), &["Nothing matches."]);
        ui.press("Esc");
    }
}

#[test]
fn a_failed_export_is_not_hidden_by_a_later_one() {
    let sandbox = samples();
    let mut ui = incident(&sandbox);
    ui.resize(200, 30);
    start_export(&mut ui, &sandbox.path(INCIDENT).join("impossible"));
    start_export(&mut ui, &sandbox.path("possible"));
    assert_shows(ui.settle(), &["impossible", "wrote "]);
}

#[cfg(unix)]
#[test]
fn a_hang_up_waits_for_the_export() {
    let sandbox = Sandbox::new();
    let calls: Vec<_> = (1..=2000)
        .map(|number| chat("Be brief.", &[&format!("Parcel {number}?")]))
        .collect();
    sandbox.write_lines("log.jsonl", &calls);
    let mut pty = shell(&sandbox, "exec promptscope log.jsonl --turn 2000");
    pty.wait_for("turn 2000/2000")
        .send("O")
        .wait_for("Export")
        .send("\r")
        .wait_for("Write to")
        .send("\r");
    pty.wait_for_no("Write to").signal("HUP");
    pty.finish();
    assert!(sandbox.read("log-report.md").contains("Parcel 2000?"));
}
