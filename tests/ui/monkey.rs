//! Seeded random keys, clicks and pastes, at random sizes, through every screen.

use crossterm::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

use super::*;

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

#[test]
fn no_sequence_of_input_breaks_the_screen_or_touches_the_trace() {
    let keys = keys();
    let seeds = std::env::var("MONKEY_SEEDS").map_or(4, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let (sandbox, mut rng) = (samples(), fastrand::Rng::with_seed(seed));
        let trace =
            [Some(INCIDENT), None, Some("anthropic-support.jsonl"), None][seed as usize % 4];
        let mut ui = open(&sandbox, trace, (seed % 4 < 3).then_some("workspace"));
        let (mut columns, mut rows) = (80, 24);
        for _ in 0..500 {
            match rng.usize(..20) {
                0 => {
                    (columns, rows) = if rng.bool() {
                        (rng.u16(1..40), rng.u16(1..14))
                    } else {
                        (rng.u16(24..200), rng.u16(8..50))
                    };
                    ui.resize(columns, rows);
                }
                1 | 2 => {
                    let kinds = [
                        MouseEventKind::Down(MouseButton::Left),
                        MouseEventKind::ScrollUp,
                        MouseEventKind::ScrollDown,
                    ];
                    let (column, row) = (rng.u16(..columns), rng.u16(..rows));
                    ui.send(Event::Mouse(MouseEvent {
                        kind: kinds[rng.usize(..3)],
                        column,
                        row,
                        modifiers: KeyModifiers::NONE,
                    }));
                }
                3 => ui.send(Event::Paste("部署 👩‍👩‍👧\r{İ}\t\x1b{{ a.b".into())),
                4 => _ = ui.press("Esc"),
                _ => _ = ui.press(&keys[rng.usize(..keys.len())]),
            }
            let screen = ui.screen();
            assert_eq!(screen.lines().count(), usize::from(rows), "seed {seed}");
            assert!(
                !screen.contains(|c: char| c.is_control() && c != '\n'),
                "seed {seed}: {screen:?}"
            );
        }
        ui.close().unwrap();
        assert_eq!(
            sandbox.read(INCIDENT),
            std::fs::read_to_string(support::sample(INCIDENT)).unwrap()
        );
    }
}
