//! A whole run under today's templates, a row for each turn that changes or cannot be replayed.

use crate::display;
use crate::replay::{Replayed, ReplayedTrace};
use crate::text::{signed, thousands};
use crate::ui::documents;
use crate::ui::state::{Choice, Item, Jump, Tab, Table};
use crate::ui::theme::Tone;

/// Past this many rows, Enter still shows a turn's changes, but the list does not.
const MOST_PREVIEWS: usize = 500;

pub fn replay(
    run: &ReplayedTrace,
    mut summary: Vec<(String, Tone)>,
    current: usize,
    cells: usize,
) -> Table {
    if run
        .turns
        .iter()
        .all(|turn| turn.proven == 0 && turn.unproven.is_empty())
    {
        summary.push((
            "No section of this trace records a template, or matches one of the workspace.".into(),
            Tone::Warning,
        ));
    }
    let listed: Vec<_> = run
        .turns
        .iter()
        .filter(|turn| !turn.changed.is_empty() || !turn.unproven.is_empty())
        .collect();
    let item = |(index, turn): (usize, &&Replayed)| {
        let changed: Vec<_> = turn
            .changed
            .iter()
            .map(|changed| changed.recorded.id.clone())
            .collect();
        let unproven: Vec<_> = turn
            .unproven
            .iter()
            .map(|unproven| unproven.section.clone())
            .collect();
        let cells_of_row = [
            (turn.recorded.id.number().to_string(), Tone::Text),
            (changed.join(", "), Tone::Changed),
            (
                display::tokens(&turn.recorded, turn.recorded.tokens()),
                Tone::Dim,
            ),
            (display::tokens(&turn.turn, turn.turn.tokens()), Tone::Text),
            (signed(turn.token_delta()), Tone::Text),
            (
                turn.overflow().map(thousands).unwrap_or_default(),
                Tone::Error,
            ),
            (unproven.join(", "), Tone::Warning),
        ];
        let section = changed.first().or(unproven.first()).cloned();
        let jump = Jump {
            turn: turn.recorded.id.number(),
            section,
            range: None,
            tab: Some(Tab::Replay),
        };
        Item {
            preview: (index < MOST_PREVIEWS).then(|| documents::replayed_turn(turn, cells)),
            ..Item::new(cells_of_row, Choice::Jump(jump))
        }
    };
    Table {
        headings: vec![
            ">TURN",
            "CHANGED",
            ">RECORDED",
            ">REPLAYED",
            ">CHANGE",
            ">OVER BY",
            "NOT REPLAYED",
        ],
        items: listed.iter().enumerate().map(item).collect(),
        selected: listed
            .iter()
            .position(|turn| turn.recorded.id.number() >= current)
            .unwrap_or(0),
        summary,
    }
}
