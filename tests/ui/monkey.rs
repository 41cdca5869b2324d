//! Random keys, clicks and pastes, at random sizes, through every screen. A failure shrinks to the
//! few steps that cause it. `MONKEY_CASES=500` makes a long run.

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

#[derive(Debug, Clone)]
enum Step {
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
    // An export would be written to the folder that the tests run in.
    cells
        .flat_map(|(keys, _)| keys.split("` `"))
        .chain(["Backspace", "部", "İ"])
        .filter(|key| *key != "O")
        .map(str::to_owned)
        .collect()
}

fn step() -> impl Strategy<Value = Step> {
    let mouse = select(vec![
        MouseEventKind::Down(MouseButton::Left),
        MouseEventKind::ScrollUp,
        MouseEventKind::ScrollDown,
    ]);
    prop_oneof![
        30 => select(keys()).prop_map(Step::Press),
        2 => Just(Step::Press("Esc".into())),
        2 => Just(Step::Paste),
        4 => select(&HIDDEN[..]).prop_map(|text| Step::Press(text.into())),
        3 => prop::collection::vec((1..200_u16, 1..50_u16), 1..4).prop_map(Step::Drag),
        4 => (mouse, any::<Index>(), any::<Index>()).prop_map(|(kind, column, row)| Step::Mouse(kind, column, row)),
        1 => (1..40_u16, 1..14_u16).prop_map(|(columns, rows)| Step::Resize(columns, rows)),
        1 => (24..200_u16, 8..50_u16).prop_map(|(columns, rows)| Step::Resize(columns, rows)),
    ]
}

fn play(
    trace: Option<&str>,
    workspace: Option<&str>,
    steps: Vec<Step>,
) -> Result<(), TestCaseError> {
    let sandbox = samples();
    let mut ui = open(&sandbox, trace, workspace);
    let mut size = (80, 24);
    for step in steps {
        match step {
            Step::Resize(columns, rows) => {
                size = (usize::from(columns), usize::from(rows));
                ui.resize(columns, rows);
            }
            Step::Drag(sizes) => {
                for (columns, rows) in sizes {
                    size = (usize::from(columns), usize::from(rows));
                    ui.draw_while_resizing(columns, rows);
                }
            }
            Step::Mouse(kind, column, row) => ui.send(Event::Mouse(MouseEvent {
                kind,
                column: column.index(size.0) as u16,
                row: row.index(size.1) as u16,
                modifiers: KeyModifiers::NONE,
            })),
            Step::Paste => ui.send(Event::Paste("部署 👩‍👩‍👧\r{İ}\t\x1b{{ a.b".into())),
            Step::Press(key) => {
                ui.press(&key);
            }
        }
        let screen = ui.screen();
        prop_assert_eq!(screen.lines().count(), size.1);
        prop_assert!(
            !screen.contains(|c: char| c.is_control() && c != '\n'),
            "{screen:?}"
        );
    }
    ui.close().unwrap();
    prop_assert_eq!(
        sandbox.read(INCIDENT),
        std::fs::read_to_string(support::sample(INCIDENT)).unwrap()
    );
    Ok(())
}

fn no_input_breaks_the_screen_or_touches_the_trace(trace: Option<&str>, workspace: Option<&str>) {
    let cases = std::env::var("MONKEY_CASES").map_or(3, |count| count.parse().unwrap());
    let steps = prop::collection::vec(step(), 0..300);
    TestRunner::new(support::seeded(cases))
        .run(&steps, |steps| play(trace, workspace, steps))
        .unwrap();
}

#[test]
fn in_a_trace_with_its_workspace() {
    no_input_breaks_the_screen_or_touches_the_trace(Some(INCIDENT), Some("workspace"));
}

#[test]
fn in_a_plain_log() {
    no_input_breaks_the_screen_or_touches_the_trace(
        Some("anthropic-support.jsonl"),
        Some("workspace"),
    );
}

#[test]
fn in_a_workspace() {
    no_input_breaks_the_screen_or_touches_the_trace(None, Some("workspace"));
}

#[test]
fn in_the_picker() {
    no_input_breaks_the_screen_or_touches_the_trace(None, None);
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
