//! Many short runs of random keys, clicks and pastes, at random sizes, through every screen. After
//! each, Esc must lead back to the screen, and `u` must give every file its first bytes again. A
//! failure shrinks to the few steps that cause it. `MONKEY_CASES=2000` makes a long run.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::PathBuf;

use crossterm::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::TestRunner;

use super::*;

/// Text that takes no cell, or fewer cells than it has characters.
const HIDDEN: [&str; 6] = [
    "\u{200B}",
    "\u{202E}",
    "👩‍👩‍👧",
    "❤\u{FE0F}",
    "\u{301}",
    "\u{E0041}",
];

/// Keys that change a file, or lead to where others do. Chance alone would seldom find them.
const ROUTES: [&str; 16] = [
    "j e x Ctrl-S",
    "t Enter x Ctrl-S",
    "t r y",
    "j e x",
    "a new Enter",
    "b G Enter new Enter",
    "S G Enter new Enter",
    "c G Enter y",
    "c G k Enter 2 Enter",
    "m x",
    "c / tools Enter Space",
    "B l e x Ctrl-S",
    "Ctrl-N Enter x Enter",
    "Ctrl-N / expectation Enter Enter",
    "Ctrl-N / Jinja Enter Enter",
    "Ctrl-N / include Enter Enter x Enter",
];
const MOST_STEPS: usize = 24;

#[derive(Debug, Clone)]
enum Gesture {
    Resize(u16, u16),
    /// Sizes that the window takes one after another, each while a frame is being made.
    Drag(Vec<(u16, u16)>),
    /// The column and the row are picked from those that the screen has at that moment.
    Mouse(MouseEventKind, Index, Index),
    Paste,
    Press(String),
}

/// Every key of the reference, so that a new binding is tried without being listed here.
fn keys() -> Vec<String> {
    let reference = promptscope::internals::ui::key_reference();
    let cells = reference
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split_once("` |"));

    cells
        .flat_map(|(keys, _)| keys.split("` `"))
        .chain(["Backspace", "部", "İ"])
        .map(str::to_owned)
        .collect()
}

fn step() -> impl Strategy<Value = Gesture> {
    let mouse = select(vec![
        MouseEventKind::Down(MouseButton::Left),
        MouseEventKind::ScrollUp,
        MouseEventKind::ScrollDown,
    ]);
    prop_oneof![
        30 => select(keys()).prop_map(Gesture::Press),
        2 => Just(Gesture::Press("Esc".into())),
        2 => Just(Gesture::Paste),
        4 => select(&ROUTES[..]).prop_map(|keys| Gesture::Press(keys.into())),
        4 => select(&HIDDEN[..]).prop_map(|text| Gesture::Press(text.into())),
        3 => prop::collection::vec((1..200_u16, 1..50_u16), 1..4).prop_map(Gesture::Drag),
        4 => (mouse, any::<Index>(), any::<Index>()).prop_map(|(kind, column, row)| Gesture::Mouse(kind, column, row)),
        1 => (1..40_u16, 1..14_u16).prop_map(|(columns, rows)| Gesture::Resize(columns, rows)),
        1 => (24..200_u16, 8..50_u16).prop_map(|(columns, rows)| Gesture::Resize(columns, rows)),
    ]
}

/// The bytes of every file at or under `path`.
fn files(path: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries
            .flat_map(|entry| files(&entry.unwrap().path()))
            .collect(),
        Err(_) => [(path.to_owned(), std::fs::read(path).unwrap())].into(),
    }
}

/// Whether the key would send a request, or write an export to the folder that the tests run in.
fn leaves_the_sandbox(ui: &mut Headless, key: &str) -> bool {
    let question = match key {
        "y" => " Send? ",
        "Enter" => " Write to ",
        _ => return false,
    };
    ui.resize(80, 24);
    ui.screen().contains(question)
}

fn take(step: &Gesture, ui: &mut Headless, size: &mut (u16, u16)) {
    match step {
        Gesture::Resize(columns, rows) => *size = (*columns, *rows),
        Gesture::Drag(sizes) => {
            for &(columns, rows) in sizes {
                *size = (columns, rows);
                ui.draw_while_resizing(columns, rows);
            }
        }
        Gesture::Mouse(kind, column, row) => ui.send(Event::Mouse(MouseEvent {
            kind: *kind,
            column: column.index(size.0.into()) as u16,
            row: row.index(size.1.into()) as u16,
            modifiers: KeyModifiers::NONE,
        })),
        Gesture::Paste => ui.send(Event::Paste("部署 👩‍👩‍👧\r{İ}\t\x1b{{ a.b".into())),
        Gesture::Press(keys) => {
            for key in keys.split(' ') {
                let is_safe = !leaves_the_sandbox(ui, key);
                ui.resize(size.0, size.1);
                ui.press(if is_safe { key } else { "Esc" });
            }
        }
    }
    ui.resize(size.0, size.1);
}

/// Presses Esc until a screen has the keys, which its help shows by how it begins.
fn back_out(ui: &mut Headless) -> bool {
    ui.resize(80, 24);
    (0..MOST_STEPS).any(|_| {
        let is_out = ui.press("F1").screen().contains("To start with");
        ui.press("F1 Esc");
        if ui.screen().contains("Discard what you typed?") {
            ui.press("y");
        }
        is_out
    })
}

/// Returns whether the steps changed a file.
fn play(
    trace: Option<&str>,
    workspace: Option<&str>,
    steps: &[Gesture],
) -> Result<bool, TestCaseError> {
    let sandbox = samples();
    let watched =
        || [trace.unwrap_or(INCIDENT), "workspace"].map(|name| files(&sandbox.path(name)));
    let at_first = watched();
    let mut ui = open(&sandbox, trace, workspace);
    let mut size = (80, 24);
    for step in steps {
        take(step, &mut ui, &mut size);
        let screen = ui.screen();
        prop_assert_eq!(screen.lines().count(), usize::from(size.1));
        prop_assert!(
            !screen.contains(|c: char| c.is_control() && c != '\n'),
            "{screen:?}"
        );
    }
    prop_assert!(back_out(&mut ui), "no way out of:\n{}", ui.screen());
    let has_changed = watched() != at_first;
    let is_undone = !has_changed
        || (0..2 * MOST_STEPS).any(|_| {
            ui.press("u");
            watched() == at_first
        });
    prop_assert!(is_undone, "not all was undone:\n{}", ui.screen());
    ui.close().unwrap();
    Ok(has_changed)
}

fn any_input_can_be_left_and_undone(trace: Option<&str>, workspace: Option<&str>) {
    let cases = std::env::var("MONKEY_CASES").map_or(32, |count| count.parse().unwrap());
    let steps = prop::collection::vec(step(), 1..MOST_STEPS);
    let has_changed = Cell::new(false);
    let case = |steps: Vec<Gesture>| {
        let changed = play(trace, workspace, &steps)?;
        has_changed.set(has_changed.get() || changed);
        Ok(())
    };
    TestRunner::new(support::seeded(cases))
        .run(&steps, case)
        .unwrap();
    // Undoing proves nothing if no case got as far as a save.
    assert!(has_changed.get() || trace.is_some() || workspace.is_none());
}

#[test]
fn in_a_trace_with_its_workspace() {
    any_input_can_be_left_and_undone(Some(INCIDENT), Some("workspace"));
}

#[test]
fn in_a_plain_log() {
    any_input_can_be_left_and_undone(Some("anthropic-support.jsonl"), Some("workspace"));
}

#[test]
fn in_a_workspace() {
    any_input_can_be_left_and_undone(None, Some("workspace"));
}

#[test]
fn in_the_picker() {
    any_input_can_be_left_and_undone(None, None);
}

#[test]
fn every_field_keeps_hidden_characters_while_the_window_shrinks() {
    for opening in ["m", "/", ":", "t /", "O Enter", "w j e"] {
        let sandbox = samples();
        let mut ui = incident(&sandbox);
        ui.press(opening).press(&HIDDEN.join(" ")).press("kept");
        for (columns, rows) in [(60, 20), (30, 9), (24, 8), (3, 2), (120, 40)] {
            ui.draw_while_resizing(columns, rows);
        }
        assert_shows(&mut ui, &["kept"]);
    }
}
